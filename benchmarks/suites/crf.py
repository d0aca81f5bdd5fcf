"""Chunking on CoNLL-2000 (Tjong Kim Sang and Buchholz 2000), beside CRFsuite.

There are 8,936 training sentences and 2,012 test sentences. The usual template of 19 patterns gives
1,679,700 parameters. schuss is timed on whole commands, with reading and evaluation. CRFsuite
(`l2sgd`, 30 epochs) has the same features and prior, and is timed on training or tagging alone. The
Python rows include the conversion of dictionaries on both sides.
"""

import gc
import gzip
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pycrfsuite
from seqeval.metrics import accuracy_score, f1_score

from benchmarks.harness import ROOT, Finished, Row, schuss, shared_data

PACKAGES = ("python-crfsuite",)
Sentence = list[list[str]]

PEER_EPOCHS = 30
MANY_TAGS = 200


def read(path: Path) -> list[Sentence]:
    parts = gzip.decompress(path.read_bytes()).decode().strip().split("\n\n")
    return [[line.split() for line in part.split("\n")] for part in parts]


def write(sentences: list[Sentence], path: Path) -> Path:
    path.write_text("".join("\n".join(map(" ".join, tokens)) + "\n\n" for tokens in sentences))
    return path


def features_of(sentences: list[Sentence], template: Path) -> list[list[dict[str, str]]]:
    patterns = {
        line[:3]: [(int(i), int(j)) for i, j in re.findall(r"%x\[(.+?),(.+?)\]", line)]
        for line in template.read_text().splitlines()
        if line.startswith("U")
    }

    def expand(tokens: Sentence) -> list[dict[str, str]]:
        padded = [["_B-2"] * 2, ["_B-1"] * 2, *tokens, ["_B+1"] * 2, ["_B+2"] * 2]
        return [
            {name: "/".join(padded[t + i][j] for i, j in cells) for name, cells in patterns.items()}
            for t in range(2, len(tokens) + 2)
        ]

    return [expand(tokens) for tokens in sentences]


def tags_of(sentences: list[Sentence]) -> list[list[str]]:
    return [[token[-1] for token in tokens] for tokens in sentences]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    gc.freeze()  # Or the collector would walk all the dictionaries of features.
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def median_run(*command: object) -> Finished:
    return sorted((schuss(*command) for _ in range(3)), key=lambda done: done.seconds)[1]


class Peer:
    """CRFsuite's SGD, with our prior on the weights."""

    def __init__(self, X: Any, y: Any, epochs: int, path: Path) -> None:
        settings = {
            "max_iterations": epochs,
            "c2": 0.5,
            "feature.possible_transitions": True,
            "calibration.samples": len(X) // 16,
        }
        trainer = pycrfsuite.Trainer("l2sgd", settings, verbose=False)
        _, self.loading = timed(lambda: list(map(trainer.append, X, y)))
        _, self.training = timed(lambda: trainer.train(str(path)))
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open(str(path))

    def tag(self, X: Any) -> tuple[Any, float]:
        return timed(lambda: [self.tagger.tag(tokens) for tokens in X])

    def speed(self, X: Any) -> float:
        """Tokens a second, with its model open and the features already converted."""
        items = [pycrfsuite.ItemSequence(tokens) for tokens in X]
        return sum(map(len, X)) / self.tag(items)[1]


def chunking(folder: Path, scratch: Path) -> Iterator[Row]:
    train, test = folder / "train.txt.gz", folder / "test.txt.gz"
    (X, y), (X_test, y_test) = (
        (features_of(data, folder / "template"), tags_of(data)) for data in map(read, (train, test))
    )
    peer = Peer(X, y, PEER_EPOCHS, scratch / "peer")
    tagged, peer_tagging = peer.tag(X_test)
    against = f"against {100 * f1_score(y_test, tagged):.2f}"

    common = ("train", train, "--test", test, "--template", folder / "template", "--json")
    bottou = ("--optimizer", "asgd", "--l2", 1.11907e-4, "--epochs")
    for task, method in (("ASGD, 10 epochs", (*bottou, 10)), ("defaults", ())):
        ours = median_run(*common, *method, "-o", scratch / "model")
        notes = (
            f"F1 {100 * ours.json['test']['f1']:.2f} {against}; objective "
            f"{ours.json['train']['objective']:.4f}; {ours.peak_megabytes:.0f} MB"
        )
        yield Row(f"files to F1, {task}", ours.seconds, "CRFsuite", peer.training, "s", notes)
    for name, path, tokens in (("training", train, X), ("test", test, X_test)):
        speed = sum(map(len, tokens)) / median_run("predict", scratch / "model", path).seconds
        notes = "tokens; the whole command against tagging alone"
        yield Row(f"tagging the {name} file", speed, "CRFsuite", peer.speed(tokens), "/s", notes)

    sys.path.insert(0, str(ROOT / "build" / "python"))
    from schuss import CRF

    model, seconds = timed(lambda: CRF().fit(X, y))
    tagged, tagging = timed(lambda: model.predict(X_test))
    notes = f"F1 {100 * f1_score(y_test, tagged):.2f} {against}"
    yield Row("CRF.fit", seconds, "CRFsuite", peer.loading + peer.training, "s", notes)
    yield Row("CRF.predict", tagging, "CRFsuite", peer_tagging, "s")


def many_tags(folder: Path, scratch: Path) -> Iterator[Row]:
    """Each pair of a part of speech and a chunk tag is one tag, and rare pairs share the last."""
    epochs = 5
    train, test = read(folder / "train.txt.gz")[:2000], read(folder / "test.txt.gz")[:500]
    counts = Counter(f"{kind}|{tag}" for tokens in train for _, kind, tag in tokens)
    kept = dict(counts.most_common(MANY_TAGS - 1))
    for token in (token for tokens in train + test for token in tokens):
        joined = f"{token[1]}|{token[2]}"
        token[2] = joined if joined in kept else "rare"
    template = folder / "template"
    peer = Peer(features_of(train, template), tags_of(train), epochs, scratch / "peer")
    X_test = features_of(test, template)
    files = write(train, scratch / "train.txt"), "--test", write(test, scratch / "test.txt")
    model = scratch / "model"
    ours = median_run(
        "train", *files, "--template", template, "--epochs", epochs, "-o", model, "--json"
    )
    notes = (
        f"accuracy {100 * ours.json['test']['accuracy']:.2f} against "
        f"{100 * accuracy_score(tags_of(test), peer.tag(X_test)[0]):.2f}"
    )
    task = f"{len(ours.json['train']['classes'])} tags"
    yield Row(f"{task}, {epochs} epochs", ours.seconds, "CRFsuite", peer.training, "s", notes)
    speed = sum(map(len, test)) / median_run("predict", model, files[-1]).seconds
    yield Row(f"{task}, tagging", speed, "CRFsuite", peer.speed(X_test), "/s")


def run(scratch: Path) -> Iterator[Row]:
    folder = shared_data("conll2000")
    yield from chunking(folder, scratch)
    yield from many_tags(folder, scratch)
