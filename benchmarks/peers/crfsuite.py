"""CRFsuite with the features that its users write by hand, from a CoNLL file to a saved model."""

import gzip
import re
from pathlib import Path
from typing import Any

import pycrfsuite

Tagged = tuple[list[list[str]], list[list[str]]]


def read(path: Path) -> Tagged:
    """The words and the tags of each sentence. Those of CoNLL-U are FORM and UPOS."""
    universal = ".conllu" in path.suffixes
    word, tag = (1, 3) if universal else (0, -1)
    words, tags = [], []
    for block in re.split(r"\n\s*\n", gzip.decompress(path.read_bytes()).decode().strip()):
        rows = [line.split("\t") for line in block.split("\n")]
        rows = [row for row in rows if not universal or row[0].isdigit()]
        words.append([row[word] for row in rows])
        tags.append([row[tag] for row in rows])
    return words, tags


def shape(word: str) -> str:
    marks = (
        "A" if c.isupper() else "a" if c.islower() else "0" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(marks))


def features(words: list[str]) -> list[list[str]]:
    """Prefixes, suffixes and shapes, and the words and shapes two places either way."""
    lower = ["<s>", "<s>", *(word.lower() for word in words), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *map(shape, words), "</s>", "</s>"]
    return [
        [
            "bias",
            *(f"w{i}={lower[t + i]}" for i in range(-2, 3)),
            *(f"shape{i}={shapes[t + i]}" for i in range(-1, 2)),
            *(f"prefix{n}={lower[t][:n]}" for n in range(1, 5)),
            *(f"suffix{n}={lower[t][-n:]}" for n in range(1, 5)),
            *(f"suffix3{i:+}={lower[t + i][-3:]}" for i in (-1, 1)),
        ]
        for t in range(2, len(words) + 2)
    ]


def train(data: Path, algorithm: str, settings: dict[str, Any], model: Path) -> None:
    settings = {"feature.possible_transitions": True, **settings}
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for words, tags in zip(*read(data), strict=True):
        trainer.append(features(words), tags)
    trainer.train(str(model))


def tag(model: Path, sentences: list[list[str]]) -> list[list[str]]:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return [tagger.tag(features(words)) for words in sentences]
