"""For each model family: its input, how schuss is called, and its peers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn_crfsuite
from sklearn import cluster, linear_model, metrics

import schuss
from benchmarks.overview import boosters, inputs, rivals
from benchmarks.overview.boosters import QUANTILES
from benchmarks.peers import crfsuite
from benchmarks.peers.torch_recipes import AIRBENCH_BLOCK

LAYERS = "conv(24,5) relu maxpool(2) conv(48,3) relu globalmaxpool dense(6)"
#: The layers that schuss chooses for small colour images.
RECIPE = (
    "whiten(32,3,pad=1) maxpool(2) relu "
    f"{AIRBENCH_BLOCK.format(64)} {AIRBENCH_BLOCK.format(128)} globalmaxpool dense(6)"
)
STAGES = ("reading", "training", "prediction")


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


def pinball(_model: Any, _x: Any, y: Any, predicted: Any) -> float:
    levels, misses = np.array(QUANTILES.split(","), float), y[:, None] - predicted
    return float(np.maximum(levels * misses, (levels - 1) * misses).mean())


@dataclass
class Case:
    name: str
    write: Callable[[Path, int, int, int], None]
    suffix: str
    sizes: tuple[int, int]
    options: tuple[object, ...]
    make: Callable[[], Any]
    #: The first of these is the peer in Python.
    peers: tuple[Peer, ...]
    #: The field of `eval --json`, and the same from Python.
    metric: str = "accuracy"
    quality: Callable[[Any, Any, Any, Any], float] = accuracy
    method: str = "predict"
    commands: tuple[str, str, str] = ("train", "predict", "eval")
    #: Reads what schuss's class is given, if that is not what the first peer reads.
    read: Callable[[Path], rivals.Rows] | None = None
    #: The others would repeat another case.
    stages: tuple[str, ...] = STAGES


def write_documents(path: Path, rows: int, seed: int, part: int) -> None:
    inputs.documents(path, rows, seed, part)
    rivals.VowpalWabbit.convert(path)


def scikit_learn(read: Callable[[Path], rivals.Rows], make: Callable[[], Any]) -> Peer:
    return Peer("scikit-learn", read, make, "polars, sklearn.linear_model")


def catboost(*loss: str) -> tuple[Peer]:
    make = partial(boosters.CatBoost, *loss)
    return (Peer("CatBoost", rivals.read_frame, make, "polars, catboost"),)


def lightgbm(folds: int = 0) -> tuple[Peer]:
    make = partial(boosters.LightGBM, folds)
    return (Peer("LightGBM", rivals.read_frame, make, "polars, lightgbm"),)


TABLE = Case(
    "default model, CSV",
    partial(inputs.customers, classes=2),
    ".csv",
    (3000, 100_000),
    (),
    schuss.Classifier,
    catboost(),
)
COUNTS = replace(TABLE, write=inputs.claims, sizes=(3000, 30_000), stages=STAGES[1:])
CASES = (
    TABLE,
    replace(
        TABLE,
        name="`--effort 0.1`",
        options=("--effort", 0.1),
        make=partial(schuss.Classifier, effort=0.1),
        peers=lightgbm(),
        stages=STAGES[1:],
    ),
    replace(
        TABLE,
        name="that with `--folds 5`",
        options=("--effort", 0.1, "--folds", 5),
        make=partial(schuss.Classifier, effort=0.1, options={"folds": 5}),
        peers=lightgbm(folds=5),
        stages=("training",),
    ),
    replace(
        TABLE,
        name="explanations",
        sizes=(3000, 30_000),
        quality=lambda model, x, y, _explained: accuracy(model, x, y, model.predict(x)),
        method="explain",
        commands=("train", "predict --reasons 3", "eval"),
        stages=("prediction",),
    ),
    replace(
        COUNTS,
        name="`--quantiles`",
        options=("--quantiles", QUANTILES),
        make=partial(schuss.Regressor, options={"quantiles": QUANTILES}),
        peers=catboost(f"MultiQuantile:alpha={QUANTILES}"),
        metric="pinball",
        quality=pinball,
        method="predict_quantiles",
    ),
    replace(
        COUNTS,
        name="`--loss poisson`",
        options=("--loss", "poisson"),
        make=partial(schuss.Regressor, options={"loss": "poisson"}),
        peers=catboost("Poisson"),
        metric="deviance",
        quality=lambda _model, _x, y, means: float(metrics.mean_poisson_deviance(y, means)),
    ),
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
        "default network, PNG",
        inputs.pictures,
        "",
        (900, 10_000),
        ("--epochs", 3, "--effort", 1, "--batch-size", 64),
        partial(schuss.Classifier, options={"epochs": 3, "batch_size": 64}),
        (
            Peer(
                "PyTorch",
                rivals.read_pictures,
                partial(rivals.TorchNetwork, RECIPE, 3, 64),
                "torch, PIL.Image",
            ),
        ),
        stages=STAGES[1:],
    ),
    Case(
        "`--pretrained`, JPEG",
        inputs.photos,
        "",
        (50, 500),
        ("--pretrained", "resnet18"),
        partial(schuss.Classifier, pretrained="resnet18"),
        (Peer("PyTorch", rivals.read_photos, rivals.FrozenResNet, "timm, sklearn.linear_model"),),
        stages=STAGES[1:],
    ),
    Case(
        "text, fastText's format",
        inputs.messages,
        ".txt",
        (3000, 200_000),
        (),
        schuss.Classifier,
        (Peer("fastText", lambda path: (path, None), rivals.FastText, reads_free=True),),
        read=rivals.read_messages,
    ),
    Case(
        "tagging words, CoNLL",
        partial(inputs.sentences, joined=True),
        ".txt.gz",
        (300, 10_000),
        ("--model", "crf", "--epochs", 10),
        partial(schuss.CRF, epochs=10),
        (Peer("CRFsuite", crfsuite.read, rivals.WordTagger, "sklearn_crfsuite"),),
        stages=STAGES[1:],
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
