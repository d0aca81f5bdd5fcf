"""For each model family: its input, how schuss is called, and its peers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn_crfsuite
from sklearn import cluster, linear_model, metrics

import schuss
from benchmarks.overview import inputs, rivals

LAYERS = "conv(24,5) relu maxpool(2) conv(48,3) relu globalmaxpool dense(6)"


@dataclass
class Peer:
    name: str
    read: Callable[[Path], rivals.Rows]
    make: Callable[[], Any]
    #: What a script must import. A peer that has a program of its own needs nothing.
    imports: str = ""
    #: Whether its own program would not have to do what `read` does.
    reads_free: bool = False


def accuracy(_model: Any, _x: Any, y: Any, predicted: Any) -> float:
    return float(np.mean(np.hstack(y) == np.hstack(predicted)))


def inertia(model: Any, x: Any, _y: Any, predicted: Any) -> float:
    return float(np.square(x - model.cluster_centers_[predicted]).sum(1).mean())


@dataclass
class Case:
    name: str
    write: Callable[[Path, int, int, int], None]
    suffix: str
    sizes: tuple[int, int]
    options: tuple[object, ...]
    make: Callable[[], Any]
    #: schuss's class is given what the first of these reads.
    peers: tuple[Peer, ...]
    #: The field of `eval --json`, and the same from Python.
    metric: str = "accuracy"
    quality: Callable[[Any, Any, Any, Any], float] = accuracy
    method: str = "predict"
    commands: tuple[str, str, str] = ("train", "predict", "eval")


def write_documents(path: Path, rows: int, seed: int, part: int) -> None:
    inputs.documents(path, rows, seed, part)
    rivals.VowpalWabbit.convert(path)


def scikit_learn(read: Callable[[Path], rivals.Rows], make: Callable[[], Any]) -> Peer:
    return Peer("scikit-learn", read, make, "polars, sklearn.linear_model")


CASES = (
    Case(
        "logistic, LIBSVM",
        write_documents,
        ".svm",
        (3000, 400_000),
        ("--model", "logistic"),
        partial(schuss.SGDClassifier, "log_loss"),
        (
            scikit_learn(rivals.read_libsvm, partial(linear_model.SGDClassifier, "log_loss")),
            Peer("Vowpal Wabbit", rivals.VowpalWabbit.read, rivals.VowpalWabbit),
        ),
    ),
    Case(
        "regression, CSV",
        inputs.measurements,
        ".csv",
        (3000, 600_000),
        ("--model", "adaline", "--label", "label"),
        schuss.SGDRegressor,
        (scikit_learn(rivals.read_numbers, linear_model.SGDRegressor),),
        "r2",
        lambda _model, _x, y, predicted: float(metrics.r2_score(y, predicted)),
    ),
    Case(
        "mlp, CSV",
        inputs.customers,
        ".csv",
        (3000, 200_000),
        ("--model", "mlp", "--label", "label"),
        schuss.NetClassifier,
        (scikit_learn(rivals.read_frame, rivals.table_network),),
    ),
    Case(
        "k-means, CSV",
        inputs.measurements,
        ".csv",
        (3000, 600_000),
        ("--model", "kmeans", "--clusters", 30, "--scale", "none", "--ignore", "label"),
        partial(schuss.MiniBatchKMeans, 30),
        (scikit_learn(rivals.read_numbers, partial(cluster.MiniBatchKMeans, 30)),),
        "inertia",
        inertia,
    ),
    Case(
        "network, PNG",
        inputs.pictures,
        "",
        (900, 20_000),
        ("--model", LAYERS, "--epochs", 3, "--batch-size", 32),
        partial(schuss.NetClassifier, LAYERS, epochs=3, batch_size=32),
        (
            Peer(
                "PyTorch",
                rivals.read_pictures,
                partial(rivals.TorchNetwork, LAYERS, 3, 32),
                "torch, PIL.Image",
            ),
        ),
    ),
    Case(
        "CRF, CoNLL",
        inputs.sentences,
        ".txt.gz",
        (300, 20_000),
        ("--model", "crf", "--template", "template", "--epochs", 10),
        partial(schuss.CRF, epochs=10),
        (
            Peer(
                "CRFsuite",
                rivals.read_sentences,
                partial(sklearn_crfsuite.CRF, "l2sgd", max_iterations=10, calibration_samples=100),
                reads_free=True,
            ),
        ),
    ),
    Case(
        "detector, Zeek",
        inputs.connections,
        ".log",
        (3000, 400_000),
        (),
        schuss.Detector,
        (scikit_learn(rivals.read_connections, rivals.FlowModels),),
        "auc",
        lambda _model, _x, y, scores: float(metrics.roc_auc_score(y, scores)),
        "decision_function",
        ("detect train", "detect score", "detect eval"),
    ),
)
