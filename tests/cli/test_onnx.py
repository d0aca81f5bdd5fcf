"""ONNX Runtime gives what `predict` gives, from the same raw values."""

import io
import json
import re
from itertools import zip_longest
from unicodedata import normalize

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
EVERY_LAYER = [
    "conv(5,3,stride=2,pad=1) batchnorm relu maxpool(3,stride=2,pad=1) dropout2d(0.1) "
    "residual(conv(5,3,pad=1) gelu residual(conv(5,1) elu)) "
    "dense(7) batchnorm tanh dropout dense(3)",
    "conv(6,2) silu avgpool(3,stride=2,pad=1) leakyrelu(0.3) globalmaxpool dense(3)",
    "conv(4,5,pad=4) sigmoid maxpool(2) conv(3,1) globalavgpool",
    "mirror whiten(6,3,pad=1) maxpool(2) relu conv(4,2) batchnorm gelu dense(3)",
    "dense(9) residual(dense(9) relu) residual(dense(5) tanh, shortcut=dense(5)) dense(3)",
    "layernorm conv(6,3) layernorm relu globalavgpool layernorm dense(7) layernorm dense(3)",
]


def compare(schuss, data, feed, probabilities=True):
    """`feed` takes one of the graph's inputs to its values. Returns the output."""
    schuss("export", "model", "model.onnx")
    onnx.checker.check_model(schuss.folder / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(schuss.folder / "model.onnx", options)
    inputs = {one.name: feed(one) for one in session.get_inputs()}
    scores, *others = session.run(None, inputs)
    first, *_ = session.run(None, {name: values[:1] for name, values in inputs.items()})
    np.testing.assert_allclose(first, scores[:1], rtol=1e-4, atol=1e-4)

    classes = json.loads(session.get_modelmeta().custom_metadata_map.get("classes", "[]"))
    flags = ["--probabilities"] if classes and probabilities else []
    ours = pd.read_csv(io.StringIO(schuss("predict", "model", data, *flags).stdout), dtype=str)
    if not classes and scores.shape[1] > 1:
        assert list(ours.prediction.astype(int)) == list(scores.argmax(1))
        assert list(others[0]) == list(scores.argmax(1))
        inertia = schuss.json("eval", "model", data)["inertia"]
        assert -scores.max(1).mean() == pytest.approx(inertia, rel=1e-3)
        return scores
    if not classes:
        np.testing.assert_allclose(scores[:, 0], ours.prediction.astype(float), 1e-4, 1e-4)
        return scores
    assert list(ours.prediction) == [classes[best] for best in scores.argmax(1)]
    assert list(ours.prediction) == list(others[0])
    if probabilities:
        odds = np.exp(scores - scores.max(1, keepdims=True))
        expected = ours.iloc[:, 1:].astype(float)
        np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), expected, atol=2e-5)
        np.testing.assert_allclose(others[1], expected, atol=2e-5)
    return scores


def compare_arrays(schuss, x, y, model, *options, later=None, probabilities=True):
    later = x if later is None else later
    np.savez(schuss.folder / "a.npz", x_train=x, y_train=y, x_test=later)
    schuss("train", "a.npz", "--model", model, "--epochs", 3, *options, "-o", "model")
    compare(schuss, "a.npz", lambda _: later.astype("f4"), probabilities)


@pytest.mark.parametrize("model", [*EVERY_LAYER, "logistic", "kmeans"])
def test_image_models(schuss, model):
    images = RANDOM.integers(0, [[[256]], [[50]]], (90, 2, 13, 10), dtype=np.uint8)
    compare_arrays(schuss, images, np.arange(90) % 3, model)


@pytest.mark.parametrize("scale", ["auto", "standard", "none"])
@pytest.mark.parametrize(
    ("model", "classes"),
    [
        ("logistic", 2),
        ("logistic", 4),
        ("svm", 2),
        ("svm", 3),
        ("lasso", 0),
        ("mlp", 0),
        ("layernorm dense(8) layernorm relu dense(1)", 0),
        ("kmeans", 0),
    ],
)
def test_matrices(schuss, model, classes, scale):
    x = np.c_[RANDOM.normal(size=(400, 3)), np.ones(400), RANDOM.lognormal(0, 1.5, 400)]
    y = 10 + 3 * np.abs(x[:, 0]) + x[:, 1]
    y = y.astype(int) % classes if classes else y
    compare_arrays(schuss, x, y, model, "--scale", scale, later=3 * x, probabilities=model != "svm")


@pytest.mark.parametrize("model", ["logistic", "mlp", "kmeans"])
@pytest.mark.parametrize(("size", "treatment"), [(1, "tf-idf"), (0.37, "typical size")])
def test_wide_sparse_numbers(schuss, model, size, treatment):
    x = size * RANDOM.geometric(0.2, (200, 1100)) * (RANDOM.random((200, 1100)) < 0.03)
    later = x * RANDOM.choice([-9, 0.3, 1, 40], x.shape)
    later[1] = 0
    compare_arrays(schuss, x, np.arange(200) % 2, model, later=later)
    assert treatment in schuss("info", "model").stdout


def people(rows):
    def with_gaps(values):
        return pd.Series(values).mask(RANDOM.random(rows) < 0.1)

    table = pd.DataFrame(
        {
            "row": np.arange(rows),
            "age": with_gaps(RANDOM.integers(18, 90, rows)),
            "wealth": RANDOM.lognormal(8, 2, rows).round(2) * (RANDOM.random(rows) < 0.4),
            "reading": 1e9 + RANDOM.normal(size=rows),
            "scores": RANDOM.choice([-999, 1, 2, 3, 5], rows),
            "town": with_gaps(RANDOM.choice(["Oslo", "São Paulo", "new york", "unknown"], rows)),
            "job": [f"job {int(k)}" for k in RANDOM.exponential(25, rows)],
            "store_id": with_gaps(RANDOM.choice([3, 17, 20_000_001], rows)),
            "joined": with_gaps(pd.to_datetime(RANDOM.integers(-3e9, 5e9, rows), unit="s")),
        }
    )
    signal = (table.age.fillna(0) > 50) * 3 + (table.wealth > 3000) * 2 + (table.town == "Oslo")
    return table.assign(y=signal + RANDOM.normal(size=rows))


@pytest.mark.parametrize("model", ["logistic", "mlp", "lasso", "kmeans"])
def test_tables_with_categories_dates_and_missing_values(schuss, model):
    train, later = people(2000), people(3000).drop(columns="y")
    if model != "lasso":
        train["y"] = np.where(train.y > 2.5, "yes", "no")
    later.loc[:5, "town"] = ["OSLO", "New York", "Atlantis", "oslo.", " Oslo", "SÃO PAULO"]
    later.loc[6:8, ["wealth", "store_id", "reading"]] = [
        [np.nan, 4, 0],
        [1e30, 3, np.nan],
        [-5, 3, 1e9],
    ]
    later.loc[9:12, "joined"] = pd.to_datetime(
        ["2000-02-29", "2100-03-01", "1900-02-28", "1969-12-31"]
    )
    train.to_csv(schuss.folder / "train.csv", index=False)
    later.to_csv(schuss.folder / "later.csv", index=False)
    options = (
        "--model",
        model,
        "--missing=-999,unknown",
        "--epochs",
        2,
        "--label",
        "y",
        "-o",
        "model",
    )
    summary = schuss("train", "train.csv", *options).stdout
    assert "piecewise-linear bin" in summary or model == "kmeans"
    for treatment in ("log-scaled", "flagged", "rare values", "month, weekday, hour"):
        assert treatment in summary

    later["joined"] = (later.joined - pd.Timestamp(0)).dt.total_seconds()
    kinds = {"tensor(string)": object, "tensor(double)": float}
    compare(schuss, "later.csv", lambda one: later[one.name].to_numpy(kinds[one.type]))


@pytest.mark.parametrize("rows", [60, 600])
def test_free_text_and_dates_as_numbers(schuss, rows):
    def reviews(count, extra):
        words = ["good", "Bad", "naïve", "ХОРОШО", "好", "吃", "it's", "42", "—", "Straße", *extra]
        return pd.DataFrame(
            {
                "review": [" ".join(RANDOM.choice(words, 1 + i % 20)) for i in range(count)],
                "date": pd.Series(RANDOM.integers(0, 9999, count) / 24 + 45000).shift(),
                "time": RANDOM.integers(16e11, 17e11, count),
                "day": in_digits(count, "%Y%m%d"),
                "second": in_digits(count, "%Y%m%d%H%M%S"),
                "y": np.arange(count) % 2,
            }
        )

    def in_digits(count, form):
        times = pd.to_datetime(RANDOM.integers(-22e8, 41e8, count), unit="s").strftime(form)
        return ["0", pd.Timestamp("1900-02-28").strftime(form), *times[2:]]

    def feed(one):
        if one.name != "review":
            return later[one.name].to_numpy(float)
        metadata = {p.key: p.value for p in onnx.load(schuss.folder / "model.onnx").metadata_props}
        folded = (normalize("NFKC", normalize("NFKC", text).casefold()) for text in later.review)
        words = [re.findall(metadata["word_pattern"], text) for text in folded]
        return np.array(list(zip_longest(*words, fillvalue="")), object).T

    later = reviews(100, [f"new{i}" for i in range(9)])
    later.to_csv(schuss.folder / "later.csv", index=False)
    reviews(rows, []).to_csv(schuss.folder / "train.csv", index=False)
    summary = schuss("train", "train.csv", "--epochs", 2, "-o", "model").stdout
    assert "review: free text" in summary
    assert all(f"{name}: date" in summary for name in ("date", "time", "day", "second"))
    compare(schuss, "later.csv", feed)


def test_what_cannot_be_exported_is_named(schuss):
    rows = np.arange(10_050)
    table = pd.DataFrame({"size": RANDOM.random(len(rows)), "shop": rows, "y": rows % 2})
    table.to_csv(schuss.folder / "a.csv", index=False)
    schuss(
        "train", "a.csv", "--categorical", "shop", "--model", "svm", "--epochs", 1, "-o", "model"
    )
    assert "shop" in schuss.error("export", "model", "out.onnx")
    schuss("train", "-", "--model", "crf", "-o", "tagger", input="a X\nb Y\n\n" * 3)
    assert "crf" in schuss.error("export", "tagger", "out.onnx")
    assert not (schuss.folder / "out.onnx").exists()
    schuss.error("export", "model", "model", status=2)


@pytest.mark.parametrize("model", ["least-squares", "kmeans", "mlp"])
def test_over_256_sparse_features(schuss, model):
    shops = ["big"] * 600 + [f"s{i // 5}" for i in range(1500)]
    table = pd.DataFrame({"shop": shops, "y": [500 * (shop == "big") + 0.5 for shop in shops]})
    table.to_csv(schuss.folder / "a.csv", index=False)
    task = () if model == "kmeans" else ("--task", "regression")
    schuss("train", "a.csv", "--model", model, *task, "--label", "y", "--epochs", 2, "-o", "model")
    table.iloc[[0, 1]].to_csv(schuss.folder / "b.csv", index=False)
    compare(schuss, "b.csv", lambda _: table.shop.to_numpy(object)[:2])


def test_a_wide_libsvm_file(schuss):
    x = RANDOM.poisson(3, (400, 300)) * (RANDOM.random((400, 300)) < 0.1)
    lines = (
        f"{row.sum() + 0.5} " + " ".join(f"{i + 1}:{row[i]}" for i in row.nonzero()[0]) for row in x
    )
    (schuss.folder / "a.svm").write_text("\n".join(lines))
    schuss("train", "a.svm", "--model", "least-squares", "--epochs", 2, "-o", "model")
    compare(schuss, "a.svm", lambda _: x.astype("f4"))


def test_every_spelling_that_training_saw_is_its_category(schuss):
    spellings = ["Oslo", "oSLo", "Oslo    ", "  oslo.", "Oslo\t", "Oslo\u00a0", "a", "A", "a "]
    spellings += ["São Paulo", "SÃO paulo", "Sa\u0303o Paulo", "\uff2f\uff53\uff4c\uff4f", "  "]
    table = pd.DataFrame({"town": spellings * 20 + ["Oslo", "São Paulo"] * 30})
    amounts = dict(zip(spellings, [0, 0, 0, 0, 0, 0, 1, 2, 1, 3, 3, 3, 0, 4], strict=True))
    table.assign(y=table.town.map(amounts) + 0.5).to_csv(schuss.folder / "a.csv", index=False)
    schuss("train", "a.csv", "--model", "least-squares", "--task", "regression", "-o", "model")
    scores = compare(schuss, "a.csv", lambda _: table.town.to_numpy(object))
    assert len(np.unique(scores)) == 5
    assert "'town' in the form NFKC" in schuss("export", "model", "model.onnx").stderr
    session = onnxruntime.InferenceSession(schuss.folder / "model.onnx")
    assert session.run(None, {"town": np.array([], object)})[0].shape == (0, 1)
    assert session.run(None, {"town": np.array([None])})[0][0] == pytest.approx(scores[13])
