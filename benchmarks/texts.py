"""Labelled texts for benchmarks and tests: fastText's files, typos, and made-up tasks."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

PREFIX = "__label__"
#: A text with its labels.
Labelled = tuple[list[str], str]

LATIN = "abcdefghijklmnopqrstuvwxyz"


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


#: The letters of each script, the lengths of its words, and what stands between them.
SCRIPTS = {
    "English": (LATIN, range(3, 9), " "),
    "German": (LATIN + "äöüß", range(4, 13), " "),
    "Chinese": (_span(0x4E00, 0x59FF), range(2, 4), ""),
    "Thai": (_span(0xE01, 0xE2E) + _span(0xE30, 0xE32) + _span(0xE34, 0xE39), range(3, 8), ""),
    "Khmer": (_span(0x1780, 0x17A2) + _span(0x17B6, 0x17C5), range(3, 8), ""),
}


def read_labelled(path: Path) -> list[Labelled]:
    rows = []
    for line in path.read_text().rstrip("\n").split("\n"):
        words = line.split()
        labels = [word.removeprefix(PREFIX) for word in words if word.startswith(PREFIX)]
        rows.append((labels, " ".join(word for word in words if not word.startswith(PREFIX))))
    return rows


def write_labelled(path: Path, rows: Iterable[Labelled]) -> Path:
    with path.open("w") as file:
        for labels, text in rows:
            print(*(PREFIX + label for label in labels), text, file=file)
    return path


def with_typos(rows: Sequence[Labelled], share: float = 0.2) -> list[Labelled]:
    """That share of the words of four letters or more lose, gain, change or swap a letter."""
    draw = random.Random(1)

    def mistyped(word: str) -> str:
        if len(word) < 4 or draw.random() >= share:
            return word
        at, letter = draw.randrange(len(word) - 1), draw.choice(LATIN)
        one, two = word[at], word[at + 1]
        middle = draw.choice([two, one + letter + two, letter + two, two + one])
        return word[:at] + middle + word[at + 2 :]

    return [(labels, " ".join(map(mistyped, text.split()))) for labels, text in rows]


def made_up(
    rows: int, labels: int, script: str = "English", *, words: int = 2000, most: int = 1
) -> list[Labelled]:
    """Texts of ten words. For each of up to `most` labels, three come from its twelve favourites.

    The task is the same in every script. The other words, and the labels, follow Zipf's law.
    """
    letters, lengths, space = SCRIPTS[script]
    spell = random.Random(1)
    vocabulary = ["".join(spell.choices(letters, k=spell.choice(lengths))) for _ in range(words)]
    draw = np.random.default_rng(1)

    def zipf(count: int, shape: tuple[int, ...], power: float = 1) -> np.ndarray:
        chances = np.arange(1, count + 1) ** -float(power)
        return draw.choice(count, shape, p=chances / chances.sum())

    favourites = draw.integers(20, words // 4, (labels, 12))
    chosen, counts = zipf(labels, (rows, most), 0.5), draw.integers(1, most + 1, rows)
    texts = zipf(words, (rows, 10))
    for i in range(most):
        own = favourites[chosen[:, i, None], zipf(12, (rows, 3))]
        texts[counts > i, 3 * i : 3 * i + 3] = own[counts > i]
    texts = draw.permuted(texts, axis=1)
    return [
        (sorted({f"t{k}" for k in own[:count]}), space.join([vocabulary[word] for word in text]))
        for own, count, text in zip(chosen.tolist(), counts.tolist(), texts.tolist(), strict=True)
    ]
