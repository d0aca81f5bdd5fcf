"""Each stand-in beside its namesake in scikit-learn, both with their defaults.

PYTHON_CASES narrows the suite to the rows whose names match a regular expression.
"""

import os
import re
import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import cluster, linear_model, neural_network

import schuss
from benchmarks.harness import Row, calls_per_second, run_program, take_turns

PEERS = {
    "SGDClassifier": linear_model.SGDClassifier,
    "SGDRegressor": linear_model.SGDRegressor,
    "MLPClassifier": neural_network.MLPClassifier,
    "MLPRegressor": neural_network.MLPRegressor,
    "MiniBatchKMeans": cluster.MiniBatchKMeans,
}
DTYPES = ("float32", "float64")
HELD_OUT = 20_000


def wanted(task: str) -> bool:
    return re.search(os.environ.get("PYTHON_CASES", ""), task) is not None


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


def compare_fits(name: str, rows: int, sparse: bool, dtype: str) -> Iterator[Row]:
    task = f"{name}.fit, {rows:,} rows, {'sparse' if sparse else 'dense'} {dtype}"
    if not wanted(task):
        return
    # Left to stop by itself, scikit-learn's network takes many minutes on the larger of these.
    network = name.startswith("MLP")
    epochs = 1 if rows > 10_000 else 10 if sparse else 200
    limit = {"max_iter": epochs} if network else {}
    scores: dict[type, list[float]] = {getattr(schuss, name): [], PEERS[name]: []}

    def fit(kind: type) -> float:
        seed = len(scores[kind])  # Each round has its own data.
        X, y = made_up(rows + HELD_OUT, sparse, seed)
        X, y = X.astype(dtype), labels_for(name, y)
        train, test = (X[:rows], y[:rows]), (X[rows:], y[rows:])
        model = kind(random_state=seed, **limit)
        start = time.perf_counter()
        model.fit(*train)
        seconds = time.perf_counter() - start
        scores[kind].append(model.score(*test) / (HELD_OUT if name == "MiniBatchKMeans" else 1))
        return seconds

    rounds = 1 if rows > 10_000 or (network and rows > 150) else 9
    seconds = take_turns({kind.__module__: partial(fit, kind) for kind in scores}, rounds)
    ours, theirs = (1000 * value for value in seconds.values())
    notes = "held-out score {:.4f} against {:.4f}".format(*map(statistics.mean, scores.values()))
    notes += f"; max_iter={epochs}" if network and epochs < 200 else ""
    target = 1 if rows == 150 else 2 if name == "MiniBatchKMeans" else 4
    yield Row(task, ours, "scikit-learn", theirs, "ms", target, notes)


def compare_single_rows(name: str, method: str) -> Iterator[Row]:
    task = f"{name}.{method}, one row"
    if not wanted(task):
        return
    X, y = made_up(150, False)
    y = labels_for(name, y)
    arguments = (X[:1],) if method == "predict" else (X[:1], y[:1])
    calls = [getattr(kind().fit(X, y), method) for kind in (getattr(schuss, name), PEERS[name])]
    ours, theirs = (1e6 / calls_per_second(partial(call, *arguments), 0.1) for call in calls)
    yield Row(task, ours, "scikit-learn", theirs, "µs", 5)


def import_milliseconds() -> float:
    """Of every estimator, once scikit-learn's base classes are there."""
    code = (
        "import time, sklearn.base, sklearn.utils.class_weight, sklearn.utils.metaestimators;"
        "start = time.perf_counter();"
        "from schuss import SGDClassifier, MLPClassifier, MiniBatchKMeans;"
        "print(time.perf_counter() - start)"
    )
    return 1000 * min(float(run_program(sys.executable, "-c", code).output) for _ in range(2))


def run(scratch: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    if wanted("import"):
        yield Row("import", import_milliseconds(), "the limit", 50, "ms", 1)
    for name in PEERS:
        for method in ("predict", "partial_fit"):
            yield from compare_single_rows(name, method)
        yield from compare_fits(name, 150, False, "float64")
    for rows, sparse, name, dtype in product((10_000, 1_000_000), (False, True), PEERS, DTYPES):
        yield from compare_fits(name, rows, sparse, dtype)
