"""--loss, --offset, --quantiles and several targets, against known truth and scikit-learn."""

import io
import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn import metrics
from sklearn.linear_model import QuantileRegressor, Ridge, TweedieRegressor

from tests.cli.samples import policies

MODELS = ["ensemble", "mlp", "linear"]
FEATURES = ["a", "b", "c"]
LEVELS = [0.1, 0.5, 0.9]
# Options, and the columns that they take besides the features.
RECIPES = {
    "poisson": ("--label claims --loss poisson --exposure years", ["claims", "years"]),
    "tweedie": ("--label cost --loss tweedie(1.5) --offset log_years", ["cost", "log_years"]),
    "absolute": ("--label price --loss absolute --offset years", ["price", "years"]),
    "quantiles": ("--label price --quantiles 0.1,0.45,0.5,0.55,0.9", ["price"]),
    "several": ("--label price,size --quantiles 0.2,0.8", ["price", "size"]),
}


TRAIN, TEST = policies(6000, 0), policies(4000, 1)


def write(schuss, columns, train=TRAIN):
    train[FEATURES + columns].to_csv(schuss.folder / "train.csv", index=False)
    TEST[FEATURES + columns].to_csv(schuss.folder / "test.csv", index=False)


def fit(schuss, recipe, *more, train=TRAIN):
    options, columns = RECIPES[recipe] if isinstance(recipe, str) else recipe
    write(schuss, columns, train)
    return schuss.json("train", "train.csv", *options.split(), "-o", "model", *more)


def predict(schuss, data="test.csv"):
    return pd.read_csv(io.StringIO(schuss("predict", "model", data).stdout))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("recipe", "label", "power"), [("poisson", "claims", 1), ("tweedie", "cost", 1.5)]
)
def test_counts_and_costs_come_near_the_true_mean(schuss, model, recipe, label, power):
    fit(schuss, recipe, "--model", model)
    predicted = predict(schuss).prediction
    truth = TEST.expected_claims * (1 if label == "claims" else 1000)
    ours, best = (
        metrics.mean_tweedie_deviance(TEST[label], f, power=power) for f in (predicted, truth)
    )
    assert ours < 1.02 * best
    assert predicted.sum() == pytest.approx(truth.sum(), rel=0.05)
    figures = schuss.json("eval", "model", "test.csv")
    assert figures["deviance"] == pytest.approx(ours, rel=1e-5)
    assert figures["loss"] == pytest.approx(ours / 2, rel=1e-5)


@pytest.mark.parametrize(("label", "power"), [("claims", 1), ("cost", 1.3), ("price", 2)])
def test_a_linear_model_reaches_the_optimum_of_the_textbook(schuss, label, power):
    options = f"--label {label} --loss tweedie({power}) --model linear --scale none --l2 0.01"
    ours = fit(schuss, (options, [label]))["train"]["objective"]
    peer = TweedieRegressor(power=power, alpha=0.01, link="log", tol=1e-10, max_iter=1000)
    peer.fit(TRAIN[FEATURES], TRAIN[label])
    deviance = metrics.mean_tweedie_deviance(
        TRAIN[label], peer.predict(TRAIN[FEATURES]), power=power
    )
    assert ours == pytest.approx(deviance / 2 + 0.005 * peer.coef_ @ peer.coef_, rel=1e-3)


def test_linear_quantiles_and_targets_are_those_of_separate_fits(schuss):
    train = TRAIN[:2000]
    fit(schuss, "several", "--model", "linear", "--scale", "none", "--l2", 0, train=train)
    ours = predict(schuss)
    peers = {"prediction": Ridge(0), "q0.2": QuantileRegressor(quantile=0.2, alpha=0)}
    for label, suffix in (("price", ""), ("size", "(size)")):
        for column, peer in peers.items():
            theirs = peer.fit(train[FEATURES], train[label]).predict(TEST[FEATURES])
            assert np.abs(ours[column + suffix] - theirs).mean() < 0.01 * train[label].std()


@pytest.mark.parametrize("model", MODELS)
def test_the_absolute_loss_ignores_gross_outliers(schuss, model):
    spoilt = TRAIN.assign(price=TRAIN.price.where(TRAIN.index % 50 > 0, 1e9))
    fit(schuss, ("--label price --loss absolute", ["price"]), "--model", model, train=spoilt)
    assert np.abs(predict(schuss).prediction - TEST.centre).mean() < 4000


@pytest.mark.parametrize("model", MODELS)
def test_quantiles_follow_the_spread_and_are_judged_as_scikit_learn_would(schuss, model):
    fit(schuss, ("--label price --quantiles 0.9,0.1,0.5", ["price"]), "--model", model)
    ours = predict(schuss)
    assert list(ours) == ["prediction", "q0.1", "q0.5", "q0.9"]

    def pinball(quantile):
        return np.mean(
            [metrics.mean_pinball_loss(TEST.price, quantile(a), alpha=a) for a in LEVELS]
        )

    loss = pinball(lambda level: ours[f"q{level}"])
    assert loss < 1.02 * pinball(lambda level: norm.ppf(level, TEST.centre, TEST.spread))
    covered = TEST.price.between(ours["q0.1"], ours["q0.9"])
    assert 0.77 < covered.mean() < 0.83
    assert 0.74 < covered[TEST.b > 0.5].mean() < 0.86
    figures = schuss.json("eval", "model", "test.csv")
    assert figures["pinball"] == pytest.approx(loss, rel=1e-5)
    assert figures["coverage"] == pytest.approx(covered.mean(), abs=1e-3)
    assert figures["mae"] == pytest.approx(np.abs(ours.prediction - TEST.price).mean(), rel=1e-5)
    assert [one["below"] for one in figures["quantiles"]] == pytest.approx(LEVELS, abs=0.03)


@pytest.mark.parametrize("options", ["", "--model mlp", "--validation 0.3", "--group author"])
def test_quantiles_cover_new_texts(schuss, options):
    random = np.random.default_rng(0)
    effects = random.normal(size=3000)
    words = random.integers(len(effects), size=(5000, 20))
    table = pd.DataFrame({"text": [" ".join(f"w{word}" for word in row) for row in words]})
    table["y"] = 50 * (effects[words].sum(axis=1) + 3 * random.normal(size=len(words)))
    train = table[:2000]
    if "--group" in options:  # Each row is there twice.
        table["author"] = table.index
        train = pd.concat([table[:1500]] * 2)
    train.to_csv(schuss.folder / "train.csv", index=False)
    table[2000:].to_csv(schuss.folder / "test.csv", index=False)
    schuss("train", "train.csv", *f"--label y --quantiles 0.1,0.9 -o model {options}".split())
    ours, truth = predict(schuss), table.y[2000:].to_numpy()
    assert [(truth < ours[q]).mean() for q in ("q0.1", "q0.9")] == pytest.approx(
        [0.1, 0.9], abs=0.04
    )


@pytest.mark.parametrize("model", MODELS)
def test_quantiles_never_cross_even_far_from_the_data(schuss, model):
    fit(schuss, "quantiles", "--model", model, train=TRAIN[:100])
    (20 * TEST[FEATURES]).to_csv(schuss.folder / "far.csv", index=False)
    assert (np.diff(predict(schuss, "far.csv").iloc[:, 1:]) >= 0).all()


@pytest.mark.parametrize("model", MODELS)
def test_targets_of_unlike_sizes_are_both_learnt_and_are_no_features(schuss, model):
    gaps = TRAIN.assign(size=TRAIN["size"].where(TRAIN.index % 10 > 0))
    summary = fit(schuss, ("--label price,size", ["price", "size"]), "--model", model, train=gaps)
    assert summary["train"]["rows"] == 5400
    TEST[FEATURES].to_csv(schuss.folder / "new.csv", index=False)
    ours = predict(schuss, "new.csv")
    assert list(ours) == ["prediction", "prediction(size)"]
    assert ours.equals(predict(schuss))
    each = metrics.r2_score(TEST[["price", "size"]], ours, multioutput="raw_values")
    assert (each > [0.74, 0.98]).all()
    figures = schuss.json("eval", "model", "test.csv")
    assert [one["r2"] for one in figures["targets"]] == pytest.approx(each, rel=1e-5)
    assert figures["r2"] == pytest.approx(each.mean(), rel=1e-5)


def test_columns_without_a_header_go_by_number(schuss):
    TRAIN[["size", "a", "years", "b", "price"]].to_csv(
        schuss.folder / "t.csv", header=False, index=False
    )
    TEST[["a", "years", "b"]].to_csv(schuss.folder / "new.csv", header=False, index=False)
    schuss("train", "t.csv", "--label", "5,1", "--offset", 3, "--model", "linear", "-o", "model")
    assert predict(schuss, "new.csv").shape == (len(TEST), 2)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("recipe", RECIPES)
def test_onnx_gives_what_predict_gives(schuss, model, recipe):
    fit(schuss, recipe, "--model", model, train=TRAIN[:200])
    schuss("export", "model", "model.onnx")
    onnx.checker.check_model(schuss.folder / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(schuss.folder / "model.onnx", options)
    feed = {one.name: TEST[one.name].to_numpy() for one in session.get_inputs()}
    (theirs,) = session.run(["prediction"], feed)
    ours = predict(schuss)
    np.testing.assert_allclose(theirs / ours.std().to_numpy(), ours / ours.std(), 1e-3, 1e-3)
    names = session.get_modelmeta().custom_metadata_map.get("columns", '["prediction"]')
    assert json.loads(names) == list(ours)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("recipe", ["poisson", "several"])
def test_a_resumed_run_and_any_number_of_threads_give_the_same_bytes(schuss, model, recipe):
    method = ("--model", model, "--optimizer", "adam", "--lr", 0.001)
    fit(schuss, recipe, *method, "--epochs", 2, "--checkpoint", "state", "--threads", 2)
    schuss("train", "train.csv", "--resume", "state", "--epochs", 4, "-o", "resumed")
    fit(schuss, recipe, *method, "--epochs", 4, "--threads", 1)
    assert (schuss.folder / "resumed").read_bytes() == (schuss.folder / "model").read_bytes()


@pytest.mark.parametrize("model", ["ensemble", "linear"])
@pytest.mark.parametrize(("recipe", "key"), [("poisson", "deviance"), ("several", "pinball")])
def test_streaming_agrees_with_memory(schuss, model, recipe, key):
    train = policies(40_000, 2)
    whole = fit(schuss, recipe, "--model", model, train=train)["train"]
    streamed = fit(schuss, recipe, "--model", model, "--memory", "1M", train=train)["train"]
    assert streamed[key] == pytest.approx(whole[key], rel=0.02)
    at_once = schuss.json("eval", "model", "train.csv")
    in_parts = schuss.json("eval", "model", "train.csv", "--memory", "1M")
    for name in (key, "rmse", "r2", "mae", "loss"):
        assert in_parts[name] == pytest.approx(at_once[name], rel=1e-6)


@pytest.mark.parametrize(("recipe", "key"), [("poisson", "deviance"), ("several", "pinball")])
def test_folds_and_validation_go_by_the_loss(schuss, recipe, key):
    summary = fit(schuss, recipe, "--model", "linear", "--folds", 3, "--test", "test.csv")
    assert summary["cross_validation"][key] == pytest.approx(summary["test"][key], rel=0.06)
    summary = fit(schuss, recipe, "--validation", 0.2, "--metric", key, train=TRAIN[:1000])
    assert summary["validation"][key] > 0


def test_the_default_network_for_images_gives_quantiles(schuss):
    random = np.random.default_rng(0)
    light = random.integers(0, 150, 300)
    x = (random.integers(0, 100, (300, 1, 8, 8)) + light[:, None, None, None]).astype(np.uint8)
    np.savez(schuss.folder / "a.npz", x_train=x, y_train=light + random.normal(0, 5, 300))
    summary = schuss.json("train", "a.npz", "--quantiles", "0.1,0.9", "--epochs", 10)["train"]
    assert summary["r2"] > 0.8
    assert summary["coverage"] > 0.6


def test_init_keeps_the_loss_and_the_targets(schuss):
    fit(schuss, "several", "--model", "linear")
    schuss("train", "test.csv", "--init", "model", "-o", "model")
    assert len(predict(schuss).columns) == 6


def test_a_study_compares_losses_by_a_figure_that_all_have(schuss):
    write(schuss, ["claims"], TRAIN[:500])
    options = ("--label", "claims", "--task", "regression", "--model", "linear", "--seeds", 1)
    vary = ("--vary", "loss=squared,poisson,absolute")
    text = schuss("study", "train.csv", "--test", "test.csv", *options, *vary, "-o", "study").stdout
    assert "RMSE" in text
    assert "deviance" not in text


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--loss tweedie(3)", 2, "from 1 to 2"),
        ("--quantiles 10,90", 2, "between 0 and 1"),
        ("--quantiles 0.5,0.5", 2, "different"),
        ("--loss poisson --quantiles 0.5", 2, "squared or absolute"),
        ("--loss poisson --task classification", 2, "--loss is for regression"),
        ("--loss poisson --model huber", 2, "--model linear"),
        ("--loss poisson --model logistic", 1, "needs classes"),
        ("--loss poisson --model kmeans", 2, "--loss is for regression"),
        ("--loss poisson --label a", 1, "'a' is -"),
        ("--loss gamma", 1, "above 0"),
        ("--loss poisson --offset price", 1, "--exposure"),
        ("--loss poisson --exposure a", 1, "'a' must be a number above 0"),
        ("--exposure years", 2, "--loss poisson"),
        ("--offset nothing", 1, "no column 'nothing' for --offset"),
        ("--offset claims", 2, "is a target"),
        ("--label a,nothing", 1, "no column 'nothing' for --label"),
        ("--label a,a", 2, "another option"),
        ("--quantiles 0.1,0.9 --model dense(1)", 1, "dense(3)"),
    ],
)
def test_mistakes_are_named(schuss, options, status, words):
    write(schuss, ["price", "years", "claims"], TRAIN[:200])
    assert words in schuss.error("train", "train.csv", *options.split(), status=status)


def test_predictions_need_the_offset(schuss):
    fit(schuss, "poisson", "--model", "linear", train=TRAIN[:200])
    TEST[FEATURES].to_csv(schuss.folder / "new.csv", index=False)
    assert "'years'" in schuss.error("predict", "model", "new.csv")


def test_importance_lists_an_offset_but_no_target(schuss):
    fit(schuss, ("--label price,size --offset years", ["price", "size", "years"]), "--effort", 0.1)
    assert set(schuss.json("explain", "model", "test.csv")["importance"]) == {*FEATURES, "years"}
