"""python -m tests.stored.record FORMAT stores each kind of model and its outputs in that folder.

Run it for each new version of the formats, and for each new kind of model. It writes only what the
folder lacks: stored files are never written again, and test_stored.py opens them all. It needs
build/python on PYTHONPATH.

The first folder also has the data. Its outputs are those of release 0.1.0, except for `whitened`,
`words`, `text`, `labels` and `pretrained`, which came after it.
"""

import json
import pickle
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import schuss as package
from tests.cli.resnets import write_resnet
from tests.cli.samples import until_interrupted
from tests.conftest import Schuss

FIRST = Path(__file__).resolve().parent / "1"
# The one instruction set that every machine has.
PORTABLE = ("--instruction-set", "portable")
# How many lines of predictions are kept. The evaluation covers every row.
SHOWN = 30

LAYERS = "conv(2,3) batchnorm relu residual(conv(2,3,pad=1) tanh) maxpool(2) dense(3)"
WHITENED = "mirror whiten(2,2) maxpool(2) relu conv(2,3,pad=1) batchnorm gelu dense(3)"
LATE = "orders.csv --label late --ignore amount,claims,tier"
TIER = "orders.csv --label tier --ignore amount,claims,late"
AMOUNT = "orders.csv --label amount --ignore claims,tier,late"
CLAIMS = "orders.csv --label claims --ignore amount,tier,late"
# The arguments of `train`. These also have a checkpoint from half way.
RESUMED = {
    "network": f"images.npz --model '{LAYERS}'",
    "whitened": f"images.npz --model '{WHITENED}'",
    "mlp": "table.csv --model 'dense(2) gelu dense(2)'",
    "logistic": "table.csv --model logistic --optimizer asgd",
    "lasso": "sparse.svm --model lasso",
    "kmeans": "images.npz --model kmeans --clusters 3 --batch-size 8",
    "crf": "sentences.conll --model crf",
    "muon": "table.csv --model 'dense(4) layernorm relu dense(2)' --optimizer muon",
    "table-ensemble": "table.csv --model ensemble --effort 0.1",
    "text": "texts.csv --text text --ignore tags",
    # The models that were stored before this one list their terms in JSON.
    "two-texts": "texts.csv --text text,tags --label topic",
}
MODELS = RESUMED | {
    "table": f"{LATE} --model 'dense(3) relu dense(2)'",
    "weighted": f"{LATE} --model logistic --class-weights balanced --weight years",
    "svm": f"{TIER} --model svm --scale standard --id row",
    "huber": f"{AMOUNT} --model huber",
    "unscaled": f"{AMOUNT} --model lasso --scale none",
    "one-pass": f"{LATE} --model logistic --one-pass",
    "segments": "orders.csv --label none --model kmeans --clusters 3",
    "quantiles": f"{AMOUNT} --quantiles 0.1,0.5,0.9 --effort 0.1",
    "targets": "orders.csv --label amount,claims --ignore tier,late --model 'dense(2)'",
    "poisson": f"{CLAIMS} --model linear --loss poisson --exposure years",
    "tweedie": f"{CLAIMS} --model linear --loss 'tweedie(1.5)'",
    "threshold": f"{LATE} --model logistic --positive no --threshold 0.8",
    "far": "times.svm --model least-squares",
    "wide": "wide.svm --model logistic",
    # In the first folder, `words` is from before signs and n-grams were terms.
    "words": "texts.csv --text text --ignore tags --model logistic",
    "labels": "texts.csv --text text --ignore topic --label-separator |",
    # The frozen layers are a ResNet's, two channels wide, with random weights.
    "pretrained": "pictures.npz --pretrained resnet --fine-tune 1 --effort 0.1",
}
# Rows with gaps, new categories, new words and numbers far outside the training range.
NEW_DATA = {"orders.csv": "new-orders.csv"}
# Python's estimators, with their parameters.
PICKLES = {
    "SGDRegressor": {},
    "MLPClassifier": {"hidden_layer_sizes": (4,)},
    "MiniBatchKMeans": {"n_clusters": 3},
    "NetClassifier": {"layers": ["dense(4)", "relu", "dense(2)"]},
    "Classifier": {"model": "logistic"},
    "Regressor": {"model": "huber"},
}
# Release 0.1.0 read these otherwise: it rounded times to floats, and took -DOCSTART- for a token.
REREAD = {"times": "times.svm", "documents": "documents.conll"}
# Detectors that count hosts, with their logs. `minutes` is from before clusters had isolations, and
# `hours` from before the classifier was an ensemble.
DETECTORS = {
    "minutes": "conn.log",
    "hours": "conn.log",
    "ensemble": "conn.log",
    "one-way": "netflow.csv",
}
# The folder `study` is what Ctrl-C leaves in the third run of `--vary epochs=0,30,1000000000`.
STUDY = ("--model", "dense(3)", "--hold-out", "0", "--threads", "1")
# Fits of reaction networks, by Markov chains and by particle filters, that Ctrl-C stopped early.
FITS = {
    "exact-counts": ("A -> ; k*A\nk = 2\n", "time,A\n0,80\n1,41\n2,19\n3,10\n"),
    "noisy-counts": (
        "arrival: -> X; k\ncases ~ poisson(0.5*firings(arrival))\nk = 30\n",
        "week,cases\n1,3\n2,7\n3,4\n4,6\n5,5\n6,2\n7,8\n8,5\n",
    ),
}


def data_of(name: str) -> str:
    return MODELS[name].split()[0]


def outputs_of(schuss: Schuss, model: Path, name: str) -> dict[str, object]:
    """What the commands say of a model of that kind."""
    data = FIRST / NEW_DATA.get(data_of(name), data_of(name))
    evaluation = schuss.json("eval", model, data, *PORTABLE)
    has_chances = "log_loss" in evaluation or "precision_at_1" in evaluation
    predicted = schuss("predict", model, data, *(["--probabilities"] if has_chances else []))
    info = schuss.json("info", model)
    del info["preprocessing"]  # The model's file has that.
    return {"predict": predicted.stdout.splitlines()[:SHOWN], "eval": evaluation, "info": info}


def record_model(schuss: Schuss, folder: Path, name: str) -> None:
    model = folder / f"{name}.safetensors"
    train = ("train", FIRST / data_of(name), *shlex.split(MODELS[name])[1:], *PORTABLE)
    if name in RESUMED:
        train += ("--schedule", "constant", "--epochs")
        schuss(*train, 2, "--checkpoint", model.with_suffix(".checkpoint"))
        train += (4,)
    schuss(*train, "-o", model)
    model.with_suffix(".outputs").write_text(json.dumps(outputs_of(schuss, model, name)) + "\n")


def fit_command(schuss: Schuss, name: str) -> tuple[str, ...]:
    for file, text in zip(("network.txt", "counts.csv"), FITS[name], strict=True):
        (schuss.folder / file).write_text(text)
    return "kinetics", "fit", "network.txt", "counts.csv", *PORTABLE


def record_fit(schuss: Schuss, path: Path) -> None:
    command = (*fit_command(schuss, path.stem), "--starts", 2, "--checkpoint", "state")
    if until_interrupted(schuss, command, schuss.folder / "state") is not None:
        sys.exit(f"{path.stem} ended before it could be interrupted; try again")
    shutil.move(schuss.folder / "state", path)


def record_pickle(folder: Path, name: str) -> None:
    X = np.random.default_rng(0).normal(size=(40, 3)).round(2)
    y = X @ [1, 2, 0] > 0 if "Classifier" in name else X @ [1, 2, 0]
    model = getattr(package, name)(random_state=0, **PICKLES[name]).fit(X, y)
    record = (model, X.tolist(), y.tolist(), model.predict(X).tolist())
    (folder / f"{name}.pickle").write_bytes(pickle.dumps(record, protocol=4))


def record_detectors(schuss: Schuss) -> None:
    """A detector's file has a version of its own, so all of them stay in the first folder."""
    for name in DETECTORS:
        model, log = FIRST / f"{name}.safetensors", FIRST / DETECTORS[name]
        if not model.exists():
            schuss("detect", "train", log, "-o", model, *PORTABLE)
            alerts = schuss("detect", "score", model, log, *PORTABLE).stdout
            model.with_suffix(".alerts").write_text(alerts)


def main() -> None:
    folder = FIRST.parent / sys.argv[1]
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        schuss = Schuss(Path(scratch))
        write_resnet(schuss.folder / "resnet", widths=(2, 2, 2, 4))
        for name in MODELS:
            if not (folder / f"{name}.safetensors").exists():
                record_model(schuss, folder, name)
        record_detectors(schuss)
        for name in FITS:
            if not (path := folder / f"{name}.checkpoint").exists():
                record_fit(schuss, path)
    for name in PICKLES:
        if not (folder / f"{name}.pickle").exists():
            record_pickle(folder, name)


if __name__ == "__main__":
    main()
