"""Tagging with no options, beside CRFsuite with hand-written features.

The data is UD English ParTUT (Bosco and Sanguinetti) and WNUT-17 (Derczynski et al. 2017). CRFsuite
has prefixes, suffixes, shapes and neighbours as features, and `lbfgs` with `c1=0.1`, `c2=0.1` and
100 iterations, or `l2sgd` with 30 epochs. schuss's defaults were chosen on the development sets and
on held-out training rows.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqeval.metrics import accuracy_score, f1_score

from benchmarks.harness import Row, schuss, shared_data
from benchmarks.peers import crfsuite

PACKAGES = ("python-crfsuite",)
# Each has a title, the extension of its files, and a figure.
CORPORA = {"partut": ("ParTUT", "conllu", "accuracy"), "wnut17": ("WNUT-17", "conll", "f1")}
SCORES = {"accuracy": accuracy_score, "f1": f1_score}
# The first is from sklearn-crfsuite's tutorial, and did best on ParTUT's development set. The
# second takes half as long and can do better on WNUT-17's, by how CRFsuite happens to shuffle.
PEERS: dict[str, dict[str, Any]] = {
    "lbfgs": {"c1": 0.1, "c2": 0.1, "max_iterations": 100},
    "l2sgd": {"c2": 0.1, "max_iterations": 30},
}


def corpus_rows(name: str, scratch: Path) -> Iterator[Row]:
    title, extension, figure = CORPORA[name]
    train, *held_out = (
        shared_data("tagging") / f"{name}-{part}.{extension}.gz"
        for part in ("train", "dev", "test")
    )
    model = scratch / "tagger"
    seconds = sorted(schuss("train", train, "-o", model).seconds for _ in range(3))[1]
    ours = [schuss("eval", model, path, "--json").json[figure] for path in held_out]
    for algorithm, settings in PEERS.items():
        start = time.perf_counter()
        crfsuite.train(train, algorithm, settings, scratch / "peer")
        peer_seconds = time.perf_counter() - start
        theirs = [
            SCORES[figure](tags, crfsuite.tag(scratch / "peer", words))
            for words, tags in map(crfsuite.read, held_out)
        ]
        notes = "; ".join(
            f"{part} {figure} {100 * a:.2f} against {100 * b:.2f}"
            for part, a, b in zip(("dev", "test"), ours, theirs, strict=True)
        )
        notes += f"; {model.stat().st_size / 1e6:.1f} MB"
        peer = f"CRFsuite, {algorithm}"
        yield Row(f"{title}, files to model", seconds, peer, peer_seconds, "s", notes)


def run(scratch: Path) -> Iterator[Row]:
    for name in CORPORA:
        yield from corpus_rows(name, scratch)
