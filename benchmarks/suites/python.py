"""schuss's drop-in estimators beside scikit-learn's of the same names, both with their defaults.

Apart from news20, the data is synthetic and well scaled: 40 dense features, or 20 of 5,000 sparse
ones. Scores are on held-out rows: accuracy, R², or minus the mean squared distance. Networks on
both sides stop after 10 epochs on 10,000 sparse rows, and after one on a million. Fits on 150 rows,
and those on 10,000 other than networks', are repeated on nine draws of the data. The rest are
single runs, whose times can differ twofold.

A mixed frame has five columns of integers and five of booleans among its 40. For the four columns
of text, scikit-learn has a one-hot encoder in a pipeline. Between fits, the suite waits for
OpenBLAS's idle threads to stop spinning.
"""

import gzip
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import cluster, linear_model, neural_network
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import schuss
from benchmarks.harness import (
    Figure,
    Row,
    calls_per_second,
    run_program,
    shared_data,
    take_turns,
    wanted,
)

PACKAGES = ("scikit-learn",)
PEERS = {
    "SGDClassifier": linear_model.SGDClassifier,
    "SGDRegressor": linear_model.SGDRegressor,
    "MLPClassifier": neural_network.MLPClassifier,
    "MLPRegressor": neural_network.MLPRegressor,
    "MiniBatchKMeans": cluster.MiniBatchKMeans,
}
DTYPES = ("float32", "float64")
HELD_OUT = 20_000


@lru_cache(maxsize=1)
def made_up(rows: int, sparse: bool, seed: int = 0) -> tuple[Any, Any]:
    """Well scaled, as scikit-learn needs. Rows come from 16 groups, and targets are noisy."""
    random = np.random.default_rng(seed)
    groups = random.integers(16, size=rows)
    if sparse:  # 20 words a row, of 5,000. Each group has its own commonest ones.
        words = (5000 * random.random((rows, 20)) ** 3).astype(np.int32) + 300 * groups[:, None]
        entries = (np.full(20 * rows, 20**-0.5), (words.ravel() % 5000).astype(np.int32))
        X = scipy.sparse.csr_matrix((*entries, np.arange(0, 20 * rows + 1, 20)), (rows, 5000))
        X.sum_duplicates()
    else:
        X = 0.7 * (random.normal(size=(16, 40))[groups] + random.standard_normal((rows, 40), "f"))
    first, second = (X @ random.normal(size=(X.shape[1], 2))).T
    signal = first / first.std() + 0.5 * np.abs(second / second.std())
    return X, signal + 0.3 * random.normal(size=rows)


def labels_for(name: str, y: Any) -> Any:
    return y > np.median(y) if name.endswith("Classifier") else y


def race(
    task: str, name: str, settings: dict[str, Any], split: Callable[[int], list[Any]], rounds: int
) -> Row:
    """`split` gives each round its own rows to train on, and to hold out."""
    scores: dict[type, list[float]] = {getattr(schuss, name): [], PEERS[name]: []}

    def fit(kind: type) -> float:
        seed = len(scores[kind])
        train, test = split(seed)
        model = kind(random_state=seed, **settings)
        start = time.perf_counter()
        model.fit(*train)
        seconds = time.perf_counter() - start
        scores[kind].append(model.score(*test) / (HELD_OUT if name == "MiniBatchKMeans" else 1))
        return seconds

    seconds = take_turns({kind.__module__: partial(fit, kind) for kind in scores}, rounds)
    ours, theirs = (1000 * value for value in seconds.values())
    notes = "held-out score {:.4f} against {:.4f}".format(*map(statistics.mean, scores.values()))
    return Row(task, ours, "scikit-learn", theirs, "ms", notes)


def compare_fits(name: str, rows: int, sparse: bool, dtype: str) -> Iterator[Row]:
    task = f"{name}.fit, {rows:,} rows, {'sparse' if sparse else 'dense'} {dtype}"
    if not wanted(task):
        return
    # Left to stop by itself, scikit-learn's network takes many minutes on the larger of these.
    network = name.startswith("MLP")
    epochs = 1 if rows > 10_000 else 10 if sparse else 200
    limit = {"max_iter": epochs} if network else {}

    def split(seed: int) -> list[Any]:
        X, y = made_up(rows + HELD_OUT, sparse, seed)
        X, y = X.astype(dtype), labels_for(name, y)
        return [(X[:rows], y[:rows]), (X[rows:], y[rows:])]

    rounds = 1 if rows > 10_000 or (network and rows > 150) else 9
    row = race(task, name, limit, split, rounds)
    row.notes += f"; max_iter={epochs}" if network and epochs < 200 else ""
    yield row


def frame_of(X: Any, kind: str) -> pd.DataFrame:
    """Ten of the columns become whole numbers and flags, or four become text."""
    frame = pd.DataFrame(X, columns=[f"x{i}" for i in range(X.shape[1])])
    names = frame.columns
    if kind == "mixed":
        frame[names[:5]] = (2 * frame[names[:5]]).round().astype(int)
        frame[names[5:10]] = frame[names[5:10]] > 0
    elif kind == "text":
        frame[names[:4]] = (3 * frame[names[:4]]).round().astype(str)
    return frame.astype(kind) if kind in DTYPES else frame


def compare_frames(rows: int, kind: str) -> Iterator[Row]:
    """scikit-learn gets a one-hot encoder for the text."""
    task = f"SGDRegressor.{{}}, {rows:,} rows, frame of {kind} columns"
    if not wanted(task.format("fit")) and not wanted(task.format("predict")):
        return
    X, y = made_up(2 * rows, False)
    frame = frame_of(X, kind)
    train, test = frame[:rows].copy(), frame[rows:].copy()
    ours, theirs = schuss.SGDRegressor(random_state=0), linear_model.SGDRegressor(random_state=0)
    if kind == "text":
        numbers = ("passthrough", make_column_selector(dtype_include="number"))
        encoder = OneHotEncoder(handle_unknown="ignore")
        theirs = make_pipeline(make_column_transformer(numbers, remainder=encoder), theirs)

    def milliseconds(call: Any, *arguments: Any) -> float:
        return 1000 / calls_per_second(partial(call, *arguments), 0.02)

    models = {"schuss": ours, "scikit-learn": theirs}
    for method, arguments in (("fit", (train, y[:rows])), ("predict", (test,))):
        calls = {
            k: partial(milliseconds, getattr(m, method), *arguments) for k, m in models.items()
        }
        mine, peers = take_turns(calls).values()
        scores = (model.score(test, y[rows:]) for model in models.values())
        notes = "held-out score {:.4f} against {:.4f}".format(*scores) if method == "fit" else ""
        yield Row(task.format(method), mine, "scikit-learn", peers, "ms", notes)


@lru_cache(maxsize=1)
def news(values: str) -> tuple[Any, Any]:
    with gzip.open(shared_data("libsvm/news20.gz")) as file:
        X, y = load_svmlight_file(file)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return TfidfTransformer().fit_transform(X) if values == "tf-idf" else X, y


def compare_on_words(values: str, classes: int, loss: str) -> Iterator[Row]:
    """Five folds of news20. For two classes, the first ten groups stand against the rest."""
    task = f"SGDClassifier.fit, news20 {values}, {classes} classes, {loss}"
    if not wanted(task):
        return
    X, y = news(values)
    y = y > 10 if classes == 2 else y
    folds = list(KFold(5, shuffle=True, random_state=0).split(y))

    def split(fold: int) -> list[Any]:
        return [(X[rows], y[rows]) for rows in folds[fold]]

    yield race(task, "SGDClassifier", {"loss": loss}, split, len(folds))


def compare_single_rows(name: str, method: str) -> Iterator[Row]:
    task = f"{name}.{method}, one row"
    if not wanted(task):
        return
    X, y = made_up(150, False)
    y = labels_for(name, y)
    arguments = (X[:1],) if method == "predict" else (X[:1], y[:1])
    calls = [getattr(kind().fit(X, y), method) for kind in (getattr(schuss, name), PEERS[name])]
    ours, theirs = (1e6 / calls_per_second(partial(call, *arguments), 0.1) for call in calls)
    yield Row(task, ours, "scikit-learn", theirs, "µs")


def import_milliseconds() -> float:
    """Of every estimator, once scikit-learn's base classes are there."""
    code = (
        "import time, sklearn.base, sklearn.utils.class_weight, sklearn.utils.metaestimators;"
        "start = time.perf_counter();"
        "from schuss import SGDClassifier, MLPClassifier, MiniBatchKMeans;"
        "print(time.perf_counter() - start)"
    )
    return 1000 * min(float(run_program(sys.executable, "-c", code).output) for _ in range(2))


def run(scratch: Path) -> Iterator[Row | Figure]:
    warnings.simplefilter("ignore")
    if wanted("import"):
        yield Figure("import, after scikit-learn's", f"{import_milliseconds():.0f} ms")
    for name in PEERS:
        for method in ("predict", "partial_fit"):
            yield from compare_single_rows(name, method)
        yield from compare_fits(name, 150, False, "float64")
    for rows, sparse, name, dtype in product((10_000, 1_000_000), (False, True), PEERS, DTYPES):
        yield from compare_fits(name, rows, sparse, dtype)
    for rows, kind in product((10_000, 200_000), (*DTYPES, "mixed", "text")):
        yield from compare_frames(rows, kind)
    for values, classes, loss in product(("counts", "tf-idf"), (2, 20), ("hinge", "log_loss")):
        yield from compare_on_words(values, classes, loss)
