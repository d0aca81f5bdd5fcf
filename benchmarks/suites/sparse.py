"""Logistic regression with `--l2 1e-5` for 5 epochs, on a large sparse file.

The file is synthetic and shaped like RCV1, with 781,265 rows in 940 MB.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import vowpalwabbit
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import SGDClassifier

from benchmarks.harness import Row, schuss, shared_data

PACKAGES = ("vowpalwabbit", "scikit-learn")
L2 = 1e-5
EPOCHS = 5
VW_BIAS = 116060  # Where its constant feature lands, with 18 bits.


def sparse_file(scratch: Path) -> Path:
    """Making the file takes over a minute, so SPARSE_FILE may name one made earlier."""
    if made := os.environ.get("SPARSE_FILE"):
        return Path(made)
    maker = shared_data("../tools/make_sparse.py")
    subprocess.run([sys.executable, maker, scratch / "sparse.svm", "781265"], check=True)
    return scratch / "sparse.svm"


def objective(x: Any, y: Any, weights: Any, bias: float) -> float:
    return float(np.logaddexp(0, -y * (x @ weights + bias)).mean() + L2 / 2 * weights @ weights)


def vowpal_wabbit(path: Path, scratch: Path, copies: int = 1) -> tuple[float, Any]:
    """Its seconds from a file in its own format to a model, and its weights by index."""
    with path.open("rb") as lines, (scratch / "sparse.vw").open("wb") as out:
        out.writelines([b"".join(line.replace(b" ", b" | ", 1) for line in lines)] * copies)
    start = time.perf_counter()
    workspace = vowpalwabbit.Workspace(
        f"-d {scratch}/sparse.vw --cache --passes {EPOCHS} --holdout_off --quiet --sgd -l 1 "
        f"--power_t 0 --decay_learning_rate 0.3 --loss_function logistic --l2 {L2} "
        f"-f {scratch}/model.vw"
    )
    workspace.save(scratch / "model.vw")
    seconds = time.perf_counter() - start
    # In memory the weights still lack the L2 penalty's common factor.
    workspace = vowpalwabbit.Workspace(f"-i {scratch}/model.vw --testonly --quiet")
    return seconds, np.array([workspace.get_weight(i) for i in range(VW_BIAS + 1)])


def run(scratch: Path) -> Iterator[Row]:
    path = sparse_file(scratch)
    command = ("train", path, "--l2", L2, "--epochs", EPOCHS, "-o", scratch / "model", "--json")
    vw_seconds, vw_weights = vowpal_wabbit(path, scratch)
    ours = sorted((schuss(*command) for _ in range(3)), key=lambda done: done.seconds)[1]
    reached = f"objective {ours.json['train']['objective']:.5f}"

    x, y = load_svmlight_file(path, zero_based=True, dtype=np.float32)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    vw_reached = objective(x, y, vw_weights[: x.shape[1]], vw_weights[VW_BIAS])
    notes = f"{reached} against {vw_reached:.5f}; {ours.peak_megabytes:.0f} MB"
    yield Row("file to model", ours.seconds, "Vowpal Wabbit", vw_seconds, "s", notes)

    start = time.perf_counter()
    peer = SGDClassifier("log_loss", alpha=L2, max_iter=EPOCHS, tol=None, random_state=1).fit(x, y)
    seconds = (time.perf_counter() - start) / EPOCHS
    notes = f"{reached} against {objective(x, y, peer.coef_[0], peer.intercept_[0]):.5f}"
    epoch = ours.json["train_seconds"] / EPOCHS
    yield Row("an epoch in memory", epoch, "SGDClassifier", seconds, "s", notes)
