"""Threads, signals, forks and other libraries in the same process."""

import _thread
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import schuss

ROOT = Path(__file__).resolve().parents[2]
DATA = """
import numpy as np, schuss
X = np.random.default_rng(0).random((20_000, 32), np.float32)
y = X[:, 0] > X[:, 1]
"""


def python(*arguments, folder=None):
    environment = os.environ | {"PYTHONPATH": str(Path(schuss.__file__).parents[1])}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_and_loading_need_no_heavy_package():
    python(
        "-c",
        """
import sys, schuss
assert "numpy" not in sys.modules
schuss.load
assert not {"sklearn", "scipy", "pandas"} & set(sys.modules)
""",
    )


def test_other_threads_run_during_a_fit_and_ctrl_c_ends_it():
    """Nothing but the other thread can end these fits, and it needs the GIL to do so."""
    X = np.random.default_rng(0).random((20_000, 8))
    y = X[:, 0] > 0.5
    endless = schuss.SGDClassifier(tol=None, max_iter=10**9)
    for fit in (
        endless.fit,
        partial(schuss.train, model="mlp", l2=0, epochs=10**9),
        partial(schuss.study, model="svm", epochs=10**9, vary={"l2": [0.1, 1]}, jobs=2, threads=2),
    ):
        threading.Timer(0.2, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            fit(X, y)
    assert not hasattr(endless, "coef_")


def test_threads_can_share_an_estimator():
    X = np.random.default_rng(0).random((2000, 8))
    y = X[:, 0] > 0.5
    model = schuss.MLPClassifier(learning_rate_init=0.01).partial_fit(X, y, classes=[False, True])
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda i: model.partial_fit(X, y).predict(X[: 1 + 100 * i]), range(16)))
    assert model.t_ == 17 * len(y)
    assert model.score(X, y) > 0.95


def test_a_forked_child_trains_beside_pytorch_and_exit_leaves_a_fit_behind():
    python(
        "-c",
        DATA
        + """
import os, threading, time, torch
def train():
    torch.ones(8, 8) @ torch.ones(8, 8)
    return schuss.train(torch.from_numpy(X), y, epochs=1, threads=2).score(X, y)
expected = train()
endless = lambda: schuss.train(X[:500], y[:500], epochs=10**9, threads=1)
def again():
    while True:
        schuss.train(X[:99], y[:99], model="svm", epochs=1, threads=1)
for work in (endless, again):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
if os.fork() == 0:
    raise SystemExit(train() != expected)
assert os.wait()[1] == 0
""",
    )


def test_float32_rows_are_not_copied():
    X = np.ones((4, 3), np.float32)
    model = schuss.SGDRegressor().fit(np.eye(3), [1, 2, 3])
    data = model._features(X)
    X[:] = np.eye(4, 3)
    scores = model._state.predictor().scores(data, 1)
    np.testing.assert_array_equal(scores.ravel(), model.predict(X))
