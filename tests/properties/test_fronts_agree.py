"""One model and one table give one answer: on the command line, in Python, from a file, in ONNX."""

import io
import json
import re
import warnings
from itertools import zip_longest
from unicodedata import normalize

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from schuss import Notice, load, train

SEEDS = 13
CLASSIFIERS = [
    "logistic",
    "svm",
    "perceptron",
    "adaline",
    "mlp",
    "dense(8) batchnorm tanh dense({classes})",
]
REGRESSORS = ["least-squares", "lasso", "mlp", "dense(8) gelu dense(1)"]
MODELS = [
    *((model, "classification") for model in [None, *CLASSIFIERS]),
    *((model, "regression") for model in [None, *REGRESSORS]),
    ("kmeans", None),
]
WORDS = ["good", "Bad", "naïve", "ХОРОШО", "好", "it's", "42", "Straße", "❤️"]
WORDS += [f"w{i}" for i in range(60)]


def categories(random, rows, count):
    names = np.array(["Oslo", "São Paulo", "McAllen", "NA", *(f"c {i}" for i in range(count))])
    picks = np.where(random.random(rows) < 0.4, 0, random.integers(0, count, rows))
    respellings = [str, str, str, str.upper, str.lower, str.swapcase, "{}  ".format, " {}".format]
    return [random.choice(respellings)(name) for name in names[picks].tolist()]


def moments(random, rows, step):
    seconds = random.integers(-1e9, 3e9) + random.integers(0, 4e7, rows)
    return pd.to_datetime(seconds // step * step, unit="s")


KINDS = {
    "number": lambda random, rows: random.normal(random.choice([0, 1e9]), 3, rows),
    "tail": lambda random, rows: random.lognormal(3, 2, rows).round(2),
    "mostly zero": lambda random, rows: random.poisson(5, rows) * (random.random(rows) < 0.1),
    "flag": lambda random, rows: random.random(rows) < 0.3,
    "store_id": lambda random, rows: random.choice([3, 17, 20_000_001, 99], rows),
    "few": lambda random, rows: categories(random, rows, 6),
    "many": lambda random, rows: categories(random, rows, 330),
    "code": lambda random, rows: random.choice(["a", "A", "Ab", "aB", "007", "x"], rows),
    "day": lambda random, rows: moments(random, rows, 86_400),
    "moment": lambda random, rows: moments(random, rows, 1),
    "zoned": lambda random, rows: moments(random, rows, 60).tz_localize("UTC").tz_convert("Japan"),
    "wait": lambda random, rows: pd.to_timedelta(random.integers(-9e4, 9e5, rows), "s"),
    "note": lambda random, rows: [
        " ".join(random.choice(WORDS, size)) for size in random.integers(3, 15, rows)
    ],
}


def random_table(random, task):
    """Its last 100 rows are for prediction, and have values and gaps that training lacks."""
    kinds = ["number", *random.choice(list(KINDS), random.integers(1, 7)).tolist()]
    kinds += ["mostly zero"] * random.choice([0, 0, 0, 300])
    rows = 3000 if "many" in kinds else int(random.choice([160, 700]))
    columns, signal = {}, random.normal(size=rows)
    for place, kind in enumerate(kinds):
        column = pd.Series(KINDS[kind](random, rows))
        if place < 4:
            signal += 2 * pd.factorize(column, sort=True)[0] / column.nunique()
        gaps = random.random(rows) < random.choice([0, 0.1])
        gaps[-2 - place % 99] = True
        gaps[-1] = False  # Empty lines at the end of a file are no rows.
        columns[f"{place} {kind}"] = (column.astype("boolean") if kind == "flag" else column).mask(
            gaps
        )
    classes = int(random.choice([2, 3]))
    if task == "classification":
        columns["y"] = np.array(["low", "mid", "high"])[pd.qcut(signal, classes, labels=False)]
    elif task == "regression":
        columns["y"] = random.choice([0, 500]) + signal
    order = random.permutation(list(columns)).tolist()
    return pd.DataFrame({name: columns[name] for name in order}), classes


def onnx_input(column, one, metadata):
    """As docs/topics/onnx.md says to make it."""
    if len(one.shape) == 2:
        plain = (re.sub(metadata["ignored_pattern"], "", text) for text in column.fillna(""))
        folded = (normalize("NFKC", normalize("NFKC", text).casefold()) for text in plain)
        if one.name.endswith(".characters"):
            words = [" ".join(["", *re.findall(metadata["run_pattern"], t), " "]) for t in folded]
        else:
            words = [[*re.findall(metadata["word_pattern"], text), ""] for text in folded]
        return np.array(list(zip_longest(*words, fillvalue="")), object).T
    if one.type == "tensor(string)":
        return column.to_numpy(object)
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return column.to_numpy(float, na_value=np.nan)


def onnx_answers(path, table):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    metadata = session.get_modelmeta().custom_metadata_map
    inputs = {
        one.name: onnx_input(table[one.name.removesuffix(".characters")], one, metadata)
        for one in session.get_inputs()
    }
    return session.run(None, inputs)[0], json.loads(metadata.get("classes", "[]"))


def with_notices(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        result = work()
    return result, [str(warning.message) for warning in caught if warning.category is Notice]


def columns_named_in(notices):
    return sorted(name for line in notices for name in re.findall(r"column '(.*?)'", line))


@pytest.mark.filterwarnings("ignore::schuss.Notice")
def test_every_front_gives_the_same_predictions(schuss, tmp_path, seed):
    random = np.random.default_rng(seed)
    spec, task = MODELS[seed % len(MODELS)]
    table, classes = random_table(random, task)
    known, later = table[:-100], table[-100:].drop(columns="y", errors="ignore")
    later = later[later.columns[::-1]]
    known.to_csv(tmp_path / "known.csv", index=False)
    later.to_csv(tmp_path / "later.csv", index=False)
    options = {
        "epochs": 2,
        "seed": seed,
        "threads": 1,
        "scale": random.choice(["auto", "standard"]),
    }
    options |= {"model": spec.format(classes=classes)} if spec else {}
    options |= {"label": "y", "task": task} if task else {}
    words = [f"--{name}={value}" for name, value in options.items()]
    schuss("train", "known.csv", *words, "-o", "command")
    printed = schuss("predict", "command", "later.csv", "--threads", 1)
    expected = pd.read_csv(io.StringIO(printed.stdout)).prediction.to_numpy()

    library = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas][random.integers(3)]
    trained = train(library(known.reset_index(drop=True)), **options)
    trained.save(tmp_path / "python")
    loaded = load(tmp_path / "command")
    scores = loaded.decision_function(later)
    slack = 1e-4 * (np.abs(scores).max() if task != "regression" else 5 + scores.std()) + 1e-5
    for model in (loaded, trained, load(tmp_path / "python")):
        rows = library(later.reset_index(drop=True))
        predicted, notices = with_notices(lambda: model.predict(rows))  # noqa: B023
        if task == "regression":
            np.testing.assert_allclose(predicted, expected, 0, slack)
        else:
            np.testing.assert_array_equal(predicted, expected)
        np.testing.assert_allclose(model.decision_function(rows), scores, 0, slack)
        assert columns_named_in(notices) == columns_named_in(printed.stderr.splitlines())
    alone = [loaded.decision_function(later[row : row + 1])[0] for row in (0, 99)]
    np.testing.assert_allclose(alone, scores[[0, 99]], 0, slack)
    again = schuss("predict", "python", "later.csv", "--threads", 1).stdout
    assert again == printed.stdout or task == "regression"

    schuss("export", "command", "model.onnx")
    exported, names = onnx_answers(tmp_path / "model.onnx", later)
    assert names == (list(loaded.classes_) if task == "classification" else [])
    exported = np.diff(exported) if len(names) == 2 else exported
    np.testing.assert_allclose(exported.reshape(scores.shape), scores, 0, slack)
