"""Logistic regression for 5 epochs, beside scikit-learn's `SGDClassifier`.

Times are of fitting alone. schuss's include its preprocessing, and the peer gets scaled or tf-idf
features. Accuracies are on held-out rows: five folds for news20.
"""

import gzip
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier

from benchmarks.harness import Row, schuss, shared_data
from benchmarks.images import read_digits, write_idx

PACKAGES = ("scikit-learn",)


@dataclass
class Split:
    """The same rows as schuss's arguments, and as scikit-learn's arrays."""

    arguments: tuple[object, ...]
    train: tuple[Any, Any]
    test: tuple[Any, Any]


def compare(task: str, splits: Iterable[Split]) -> Row:
    """Median times and mean accuracies, with another seed for each split."""
    times, accuracies = [], []
    for seed, split in enumerate(splits, 1):
        options = ("--model", "logistic", "--epochs", 5, "--seed", seed, "--json")
        result = schuss("train", *split.arguments, *options).json
        l2 = float(result["settings"]["l2"])
        peer = SGDClassifier(
            "log_loss", alpha=l2, max_iter=5, tol=None, n_jobs=-1, random_state=seed
        )
        start = time.perf_counter()
        peer.fit(*split.train)
        times.append((result["train_seconds"], time.perf_counter() - start))
        accuracies.append((result["test"]["accuracy"], peer.score(*split.test)))
    ours, theirs = np.median(times, axis=0)
    notes = "held-out accuracy {:.2%} against {:.2%}".format(*np.mean(accuracies, axis=0))
    return Row(task, ours, "SGDClassifier", theirs, "s", notes)


def dense(scratch: Path) -> Row:
    random = np.random.default_rng(0)
    x = random.standard_normal((440_000, 100), dtype=np.float32)
    y = (x @ random.normal(size=100) + 3 * random.normal(size=len(x)) > 0).astype(np.uint8)
    train, test = (x[:400_000], y[:400_000]), (x[400_000:], y[400_000:])
    for part, (rows, labels) in (("train", train), ("t10k", test)):
        write_idx(scratch / "dense", rows.reshape(-1, 10, 10), labels, part)
    split = Split((scratch / "dense", "--scale", "none"), train, test)
    return compare("400,000 x 100, 2 classes", [split] * 3)


def digits() -> Row:
    folder = shared_data("mnist")
    parts = [read_digits(folder, part) for part in ("train", "t10k")]
    mean, deviation = parts[0][0].mean(), parts[0][0].std()
    train, test = (
        (((images.reshape(len(labels), -1) - mean) / deviation).astype(np.float32), labels)
        for images, labels in parts
    )
    return compare("MNIST, 10 classes", [Split((folder,), train, test)] * 3)


def news_folds(scratch: Path) -> Iterator[Split]:
    with gzip.open(shared_data("libsvm/news20.gz")) as file:
        x, y = load_svmlight_file(file, dtype=np.float32)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    folds = (5 * np.random.default_rng(0).random(len(y))).astype(int)
    for held in (folds == fold for fold in range(5)):
        for name, rows in (("news", ~held), ("news.t", held)):
            dump_svmlight_file(x[rows], y[rows], str(scratch / name), zero_based=False)
        tf_idf = TfidfTransformer(sublinear_tf=True).fit(x[~held]).transform(x)
        arguments = (scratch / "news", "--test", scratch / "news.t")
        yield Split(arguments, (tf_idf[~held], y[~held]), (tf_idf[held], y[held]))


def run(scratch: Path) -> Iterator[Row]:
    yield dense(scratch)
    yield digits()
    yield compare("news20, 20 classes", news_folds(scratch))
