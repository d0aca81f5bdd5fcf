"""Linear models and k-means from the command line, against optima from batch solvers."""

import gzip
import random

import numpy as np
import pytest
from safetensors.numpy import load_file
from sklearn.datasets import load_svmlight_files
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import ElasticNet, LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline


@pytest.mark.parametrize(
    ("options", "optimum", "tolerance"),
    [
        ("--model logistic --epochs 10", 0.324413, 1e-3),
        ("--model svm --epochs 20", 0.35172, 5e-3),
        ("--model logistic --optimizer second-order --batch-size full --epochs 15", 0.324413, 3e-6),
    ],
)
def test_reaches_the_optimum_on_a9a(schuss, shared, options, optimum, tolerance):
    data = shared / "libsvm/a9a.gz"
    result = schuss.json("train", data, "--scale", "none", "--l2", 1e-4, *options.split())
    assert result["train"]["objective"] == pytest.approx(optimum, rel=tolerance)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_lasso_on_housing_has_three_exact_zeros(schuss, shared, tmp_path, seed):
    options = ("--model", "lasso", "--l1", 0.1, "--scale", "none", "--seed", seed, "-o", "m")
    result = schuss.json("train", shared / "libsvm/housing_scale", *options)
    assert result["train"]["objective"] == pytest.approx(15.285532, rel=1e-3)
    assert np.count_nonzero(load_file(tmp_path / "m")["weight"] == 0) == 3


@pytest.mark.parametrize(("options", "loss"), [((), "log_loss"), (("--model", "mlp"), "hinge")])
def test_news20_needs_no_tuning(schuss, shared, tmp_path, options, loss):
    lines = gzip.decompress((shared / "libsvm/news20.gz").read_bytes()).splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    (tmp_path / "test").write_bytes(b"".join(lines[::5]))
    del lines[::5]
    (tmp_path / "train").write_bytes(b"".join(lines))
    x, y, test_x, test_y = load_svmlight_files([tmp_path / "train", tmp_path / "test"])
    for rows in (x, test_x):
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    peer = make_pipeline(TfidfTransformer(sublinear_tf=True), SGDClassifier(loss, random_state=1))
    accuracy = schuss.json("train", "train", "--test", "test", *options)["test"]["accuracy"]
    assert accuracy >= peer.fit(x, y).score(test_x, test_y)


def test_a_strong_penalty_caps_the_automatic_rate(schuss, shared):
    options = ("train", shared / "libsvm/a9a.gz", "--scale", "none", "--model", "logistic")
    newton = ("--optimizer", "second-order", "--batch-size", "full", "--epochs", 8)
    optimum = schuss.json(*options, "--l2", 1e-2, *newton)["train"]["objective"]
    result = schuss.json(*options, "--l2", 1e-2, "--epochs", 40)
    assert float(result["settings"]["lr"]) < 0.01
    assert result["train"]["objective"] == pytest.approx(optimum, rel=2e-5)


@pytest.fixture
def table(tmp_path):
    """Writes columns a, b and c with labels made from them, and returns both."""

    def write(labels_of):
        x = np.random.default_rng(0).normal(size=(300, 3)).round(3)
        y = labels_of(x + np.random.default_rng(1).normal(size=x.shape) / 2)
        rows = np.column_stack([x, y])
        np.savetxt(tmp_path / "t.csv", rows, "%g", ",", header="a,b,c,y", comments="")
        return x, y

    return write


def test_stored_weights_are_scikit_learns(schuss, table, tmp_path):
    x, y = table(lambda x: x.argmax(axis=1))
    schuss("train", "t.csv", "--model", "logistic", "--scale", "none", "--l2", 0.01, "-o", "m")
    peer = LogisticRegression(C=1 / (0.01 * len(y)), tol=1e-8).fit(x, y)
    assert load_file(tmp_path / "m")["weight"] == pytest.approx(peer.coef_, abs=0.01)

    x, y = table(lambda x: x @ [1, -3, 0])
    options = ("--model", "elastic-net", "--l1", 0.2, "--l2", 0.2, "--scale", "none", "-o", "m")
    schuss("train", "t.csv", *options)
    peer = ElasticNet(alpha=0.4, l1_ratio=0.5).fit(x, y)
    assert load_file(tmp_path / "m")["weight"][0] == pytest.approx(peer.coef_, abs=0.01)
    largest = schuss.json("info", "m")["largest_weights"]
    assert [entry["feature"] for entry in largest] == ["b", "a"]
    assert "-2." in schuss("info", "m").stdout


@pytest.mark.parametrize("model", ["svm", "perceptron", "adaline", "huber", "kmeans"])
def test_a_saved_model_evaluates_as_it_trained(schuss, table, model):
    table(lambda x: x[:, 0] > 0)
    trained = schuss.json("train", "t.csv", "--model", model, "-o", "m")["train"]
    assert schuss.json("eval", "m", "t.csv") == trained
    assert len(schuss("predict", "m", "t.csv").stdout.splitlines()) == 301


def test_kmeans_predicts_each_of_its_clusters(schuss, table):
    table(lambda x: x[:, 0])
    schuss("train", "t.csv", "--model", "kmeans", "--clusters", 40, "-o", "m")
    assert set(schuss("predict", "m", "t.csv").stdout.split()[1:]) == set(map(str, range(40)))


def test_refusals_name_their_cause(schuss, table):
    table(lambda x: x[:, 0] > 0)
    svm = ("train", "t.csv", "--model", "svm")
    assert "sgd-qn" in schuss.error(*svm, "--optimizer", "second-order")
    assert (
        "--clusters" in schuss("train", "t.csv", "--model", "svm", "--clusters", 3, status=2).stderr
    )
    assert (
        "--merge-every" in schuss(*svm, "--optimizer", "adam", "--merge-every", 9, status=2).stderr
    )
    assert "diverged" in schuss.error("train", "t.csv", "--model", "adaline", "--lr", 100)


def test_a_classifier_of_words_stops_when_more_passes_no_longer_help(schuss, tmp_path):
    draws = np.random.default_rng(0)
    effects = draws.normal(size=5000)
    for name, rows in (("train.svm", 3000), ("test.svm", 10_000)):
        lines = []
        for words in (5000 ** draws.random((rows, 20))).astype(int):
            label = int(effects[np.unique(words)].sum() + draws.normal() > 0)
            lines.append(f"{label} " + " ".join(f"{word}:1" for word in np.unique(words)))
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    options = (
        "train",
        tmp_path / "train.svm",
        "--test",
        tmp_path / "test.svm",
        "--model",
        "logistic",
    )
    usual, long = schuss.json(*options), schuss.json(*options, "--epochs", 100)
    assert int(usual["settings"]["epochs"]) == 10
    assert usual["test"]["accuracy"] > long["test"]["accuracy"] - 0.005
    assert usual["test"]["log_loss"] < 1.03 * long["test"]["log_loss"]


def write_table(path, X, y):
    header = ",".join([*(f"x{j}" for j in range(X.shape[1])), "y"])
    np.savetxt(path, np.c_[X, y], "%.9g", ",", header=header, comments="")


@pytest.mark.parametrize("model", ["lasso", "elastic-net", "least-squares", "svm", "logistic"])
def test_the_textbook_method_keeps_the_models_penalty(schuss, tmp_path, model):
    X = np.random.default_rng(0).normal(size=(300, 8))
    write_table(tmp_path / "rows", X, X[:, 0] > 0)

    def penalty(*options):
        settings = schuss.json("train", "rows", "--model", model, *options)["settings"]
        return [float(settings.get(name, 0)) for name in ("l1", "l2")]

    assert penalty("--optimizer", "sgd", "--lr", 0.01) == penalty() != [0, 0]


@pytest.mark.parametrize("signal", [1, 300])
def test_hubers_threshold_follows_the_noise_and_not_the_signal(schuss, tmp_path, signal):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    write_table(tmp_path / "rows", X, signal * X.sum(axis=1) + 2 * random.normal(size=3000))
    settings = schuss.json("train", "rows", "--model", "huber", "--scale", "standard")["settings"]
    assert float(settings["huber-delta"]) == pytest.approx(1.345 * 2, rel=0.15)


@pytest.mark.parametrize("l1_ratio", [0.01, 1])
def test_preconditioning_reaches_the_optimum_in_the_datas_units(schuss, tmp_path, l1_ratio):
    random = np.random.default_rng(0)
    Z, units = random.normal(size=(3000, 4)), np.array([2000, 0.2, 1, 30])
    X, y = (Z + 4) * units, Z @ [1, -2, 0, 0.5] + random.normal(size=3000)
    write_table(tmp_path / "rows", X, y)
    penalty = ("--l1", 0.05 * l1_ratio, "--l2", 0.05 * (1 - l1_ratio))
    options = ("--model", "elastic-net", "--scale", "none", "--precondition", *penalty)
    result = schuss.json("train", "rows", *options, "--tolerance", 1e-5, "-o", "m")
    assert result["stop_reason"] == "converged"
    exact = ElasticNet(0.05, l1_ratio=l1_ratio, tol=1e-10).fit(X, y).coef_
    found = load_file(tmp_path / "m")["weight"][0]
    np.testing.assert_allclose(found * units, exact * units, atol=0.02)
    assert np.all(found[exact == 0] == 0)


def test_sdca_reaches_the_optimum_on_a9a(schuss, shared):
    options = ("--model", "logistic", "--optimizer", "sdca", "--l2", 1e-4, "--scale", "none")
    result = schuss.json("train", shared / "libsvm/a9a.gz", *options, "--epochs", 15)
    assert result["train"]["objective"] == pytest.approx(0.324413, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model lasso --optimizer sdca", "sdca needs a linear classifier"),
        ("--model mlp --optimizer sdca", "sdca needs a linear classifier"),
        ("--model svm --tolerance 0.1 --schedule cosine", "needs --schedule restarts or cooldown"),
        ("--model kmeans --scale none --precondition", "needs a linear model"),
    ],
)
def test_a_method_that_does_not_suit_the_model_is_refused(schuss, tmp_path, options, message):
    X = np.random.default_rng(0).normal(size=(50, 2)) * [1, 1000]
    write_table(tmp_path / "rows", X, X[:, 0] > 0)
    assert message in schuss.error("train", "rows", *options.split(), status=2)


def test_a_stratified_validation_set_has_its_share_of_a_rare_class(schuss, tmp_path):
    write_table(
        tmp_path / "rows", np.random.default_rng(0).normal(size=(500, 2)), np.arange(500) < 20
    )
    for seed in range(5):
        options = ("--model", "logistic", "--validation", 0.2, "--stratify", "--seed", seed)
        confusion = schuss.json("train", "rows", *options)["validation"]["confusion"]
        assert [sum(row) for row in confusion] == [96, 4]


@pytest.mark.parametrize("options", ["", "--epochs 10", "--memory 1M"])
def test_the_difference_of_two_close_columns_is_found(schuss, tmp_path, options):
    random = np.random.default_rng(0)
    cost, profit = random.normal(1000, 300, 60_000), random.normal(0, 3, 60_000)
    rows = np.c_[cost, cost + profit, profit + random.normal(0, 0.3, 60_000)]
    np.savetxt(tmp_path / "sales.csv", rows, "%.3f", ",", header="buy,sell,y", comments="")
    command = ("train", "sales.csv", "--model", "least-squares", "--l2", 0, *options.split())
    assert schuss.json(*command)["train"]["rmse"] == pytest.approx(0.3, rel=0.01)
    assert schuss.json(*command, "--optimizer", "sgd")["train"]["rmse"] > 1


@pytest.mark.parametrize("options", [(), ("--scale", "none")])
@pytest.mark.parametrize("stride", [1000, 50_000, 1_000_000])
def test_a_model_has_weights_only_for_the_indices_that_occur(schuss, tmp_path, stride, options):
    random = np.random.default_rng(0)
    rows = [[1 + i % 2, *np.sort(random.choice(2000, 3, replace=False)) + 3] for i in range(600)]

    def write(name, step, rows):
        lines = (f"{row[0] - 1} " + " ".join(f"{step * j}:1" for j in row) for row in rows)
        (tmp_path / name).write_text("\n".join(lines))

    def chances(step):
        write("train.svm", step, rows[:500])
        write("new.svm", step, rows[500:])
        method = ("--model", "logistic", "--l2", 0.01, "--optimizer", "sgd", "--lr", 0.1)
        schuss("train", "train.svm", *method, *options, "-o", "m")
        lines = schuss("predict", "m", "new.svm", "--probabilities").stdout.splitlines()
        return np.array([line.split(",")[-1] for line in lines[-100:]], float)

    np.testing.assert_allclose(chances(1), chances(stride), atol=1e-5)
    info = schuss.json("info", "m")
    assert info["parameters"] == len(np.unique(rows[:500])) + 1
    assert info["largest_weights"][0]["feature"].split()[-1] in (str(stride), str(2 * stride))


def test_a_libsvm_file_with_slips_is_not_taken_for_a_table(schuss):
    for pairs, shown in (("1:0,5 2:1,5", "'1:0,5'"), ("1: 0.5 2: 1.5", "'1:'")):
        message = schuss.error("train", "-", input=f"1 {pairs}\n0 {pairs}\n" * 20)
        assert "line 1" in message and shown in message
    series = "".join(f"2024-01-{day:02} 10:30,{day * 3 % 7 + 0.5:.0f}\n" for day in range(1, 29))
    assert schuss.json("train", "-", "--model", "lasso", input=series)["train"]["rows"] == 28
