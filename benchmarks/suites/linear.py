"""Logistic regression for 5 epochs on dense and multiclass data, against SGDClassifier."""

import gzip
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import SGDClassifier

from benchmarks.harness import Row, schuss, shared_data
from benchmarks.images import read_digits, write_idx


def compare(
    task: str, data: tuple[object, ...], train: tuple[Any, Any], test: tuple[Any, Any]
) -> Row:
    ours = [
        schuss("train", *data, "--model", "logistic", "--epochs", 5, "--json") for _ in range(3)
    ]
    result = sorted((done.json for done in ours), key=lambda json: json["train_seconds"])[1]
    l2 = float(result["settings"]["l2"])
    peer = SGDClassifier("log_loss", alpha=l2, max_iter=5, tol=None, n_jobs=-1, random_state=1)
    start = time.perf_counter()
    peer.fit(*train)
    seconds = time.perf_counter() - start
    notes = f"held-out accuracy {result['test']['accuracy']:.2%} against {peer.score(*test):.2%}"
    return Row(task, result["train_seconds"], "SGDClassifier", seconds, "s", 4, notes)


def dense(scratch: Path) -> Row:
    random = np.random.default_rng(0)
    x = random.standard_normal((440_000, 100), dtype=np.float32)
    y = (x @ random.normal(size=100) + 3 * random.normal(size=len(x)) > 0).astype(np.uint8)
    train, test = (x[:400_000], y[:400_000]), (x[400_000:], y[400_000:])
    for part, (rows, labels) in (("train", train), ("t10k", test)):
        write_idx(scratch / "dense", rows.reshape(-1, 10, 10), labels, part)
    return compare("400,000 x 100, 2 classes", (scratch / "dense", "--scale", "none"), train, test)


def digits() -> Row:
    folder = shared_data("mnist")
    parts = [read_digits(folder, part) for part in ("train", "t10k")]
    mean, deviation = parts[0][0].mean(), parts[0][0].std()
    train, test = (
        (((images.reshape(len(labels), -1) - mean) / deviation).astype(np.float32), labels)
        for images, labels in parts
    )
    return compare("MNIST, 10 classes", (folder,), train, test)


def news(scratch: Path) -> Row:
    with gzip.open(shared_data("libsvm/news20.gz")) as file:
        x, y = load_svmlight_file(file, dtype=np.float32)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    held = np.random.default_rng(0).random(len(y)) < 0.2
    for name, rows in (("news", ~held), ("news.t", held)):
        dump_svmlight_file(x[rows], y[rows], str(scratch / name), zero_based=False)
    x = TfidfTransformer(sublinear_tf=True).fit(x[~held]).transform(x)
    data = (scratch / "news", "--test", scratch / "news.t")
    return compare("news20, 20 classes", data, (x[~held], y[~held]), (x[held], y[held]))


def run(scratch: Path) -> Iterator[Row]:
    yield dense(scratch)
    yield digits()
    yield news(scratch)
