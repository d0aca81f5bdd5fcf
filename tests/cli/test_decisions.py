"""Average precision, thresholds and calibration, through the command line and ONNX."""

import io

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn import metrics

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


def payments(rows):
    """About a tenth are fraud, the class that sorts first."""
    x = RANDOM.normal(size=(rows, 2)).round(1)
    chance = 1 / (1 + np.exp(3 - x @ [1.5, -0.7]))
    kind = np.where(RANDOM.random(rows) < chance, "fraud", "legit")
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": kind}), chance


@pytest.fixture
def held(tmp_path):
    payments(6000)[0].to_csv(tmp_path / "train.csv", index=False)
    table, chance = payments(3000)
    table.to_csv(tmp_path / "held.csv", index=False)
    return table.assign(chance=chance, fraud=table.kind == "fraud")


def train(schuss, *options):
    return schuss.json("train", "train.csv", "--positive", "fraud", "-o", "model", *options)


def predictions(schuss, *options, model="model"):
    text = schuss("predict", model, "held.csv", *options).stdout
    return pd.read_csv(io.StringIO(text))


def exported(schuss, held, model="model"):
    schuss("export", model, "model.onnx")
    onnx.checker.check_model(schuss.folder / "model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(schuss.folder / "model.onnx", options)
    values = session.run(
        None, {one.name: held[one.name].to_numpy() for one in session.get_inputs()}
    )
    return dict(zip([one.name for one in session.get_outputs()], values, strict=True))


@pytest.mark.parametrize("positive", ["fraud", "legit"])
def test_average_precision_and_the_table_are_scikit_learns(schuss, held, positive):
    schuss("train", "train.csv", "--model", "logistic", "-o", "model")
    found = schuss.json(
        "eval", "model", "held.csv", *["--positive", "fraud"] * (positive == "fraud")
    )
    assert found["positive"] == positive
    assert "--positive fraud" in schuss("eval", "model", "held.csv").stderr
    chance, actual = predictions(schuss, "--probabilities")[f"p({positive})"], held.kind == positive
    assert found["average_precision"] == pytest.approx(
        metrics.average_precision_score(actual, chance), abs=1e-5
    )
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(actual, chance), abs=1e-5)
    assert len(found["thresholds"]) > 3
    for row in found["thresholds"]:
        flagged = chance >= row["threshold"]
        assert row["precision"] == pytest.approx(metrics.precision_score(actual, flagged))
        assert row["recall"] == pytest.approx(metrics.recall_score(actual, flagged))
        assert row["f1"] == pytest.approx(metrics.f1_score(actual, flagged))
        assert row["accuracy"] == pytest.approx((flagged == actual).mean())
        assert row["false_positive_rate"] == pytest.approx(flagged[~actual].mean())


@pytest.mark.parametrize("rule", ["f1", "recall=0.8", "precision=0.6", "cost=5"])
def test_a_rule_finds_the_best_threshold_there_is(schuss, held, rule):
    train(schuss, "--model", "logistic")
    found = schuss.json("eval", "model", "held.csv", "--threshold", rule, "-o", "tuned")
    chance = predictions(schuss, "--probabilities")["p(fraud)"].to_numpy()

    def merit(flagged):
        hits, false = (flagged & held.fraud).sum(), (flagged & ~held.fraud).sum()
        misses = held.fraud.sum() - hits
        return {
            "f1": 2 * hits / (2 * hits + false + misses),
            "recall=0.8": (hits / (hits + misses) >= 0.8, -false),
            "precision=0.6": (hits / (hits + false) >= 0.6, hits),
            "cost=5": -false - 5 * misses,
        }[rule]

    flagged = predictions(schuss, model="tuned").prediction == "fraud"
    assert merit(flagged) == max(merit(chance >= cut) for cut in np.unique(chance)[-800:])
    assert list(flagged) == list(chance >= found["threshold"])
    assert found == schuss.json("eval", "tuned", "held.csv")
    assert found["accuracy"] == pytest.approx((flagged == held.fraud).mean())


@pytest.mark.parametrize(
    "options",
    [
        ["--threshold", 0.2],
        ["--threshold", "f1", "--validation", 0.3, "--class-weights", "balanced"],
        ["--model", "mlp", "--class-weights", "fraud=3"],
        ["--model", "logistic", "--threshold", "recall=0.9", "--validation", 0.3],
        ["--model", "modified-huber", "--threshold", 0.3, "--class-weights", "fraud=2"],
    ],
)
def test_predict_eval_and_onnx_agree(schuss, held, options):
    summary = train(schuss, "--test", "held.csv", *options)
    ours, theirs = predictions(schuss, "--probabilities"), exported(schuss, held)
    assert list(theirs) == ["scores", "label", "probabilities"]
    assert list(theirs["label"]) == list(ours.prediction)
    np.testing.assert_allclose(theirs["probabilities"], ours.filter(like="p("), atol=1e-5)
    assert list(ours.prediction == "fraud") == list(
        ours["p(fraud)"] >= summary["test"]["threshold"]
    )
    assert summary["test"]["accuracy"] == pytest.approx((ours.prediction == held.kind).mean())
    assert (ours.prediction == "fraud").sum() > (ours["p(fraud)"] >= 0.5).sum()
    if "recall=0.9" in options:
        assert 0.9 <= summary["validation"]["classes"][0]["recall"] < 0.93


@pytest.mark.parametrize(
    ("rows", "options"),
    [("out_of_fold", []), ("cross_validation", ["--model", "logistic", "--folds", 3])],
)
def test_train_chooses_on_rows_that_were_not_learnt(schuss, held, rows, options):
    summary = train(schuss, "--threshold", "recall=0.8", *options)
    assert 0.8 <= summary[rows]["classes"][0]["recall"] < 0.82
    assert summary["train"] == schuss.json("eval", "model", "train.csv")
    assert (predictions(schuss).prediction == "fraud")[held.fraud].mean() == pytest.approx(
        0.8, abs=0.08
    )
    share = summary[rows]["classes"][0]["rows"] / summary[rows]["rows"]
    assert summary["guessing"]["average_precision"] == pytest.approx(share)


def test_without_probabilities_the_threshold_is_a_score(schuss, held):
    train(schuss, "--model", "svm", "--threshold", -0.5)
    theirs = exported(schuss, held)
    assert list(theirs) == ["scores", "label"]
    expected = np.where(theirs["scores"] @ [1, -1] >= -0.5, "fraud", "legit")
    assert list(theirs["label"]) == list(predictions(schuss).prediction) == list(expected)


def test_predict_takes_another_threshold_and_init_keeps_the_models(schuss, held):
    train(schuss, "--model", "logistic", "--threshold", 0.2)
    found = predictions(schuss, "--probabilities", "--threshold", 0.6)
    assert list(found.prediction == "fraud") == list(found["p(fraud)"] >= 0.6)
    turned = predictions(schuss, "--positive", "legit")
    assert list(turned.prediction) == list(predictions(schuss).prediction)
    schuss("train", "held.csv", "--init", "model", "-o", "later")
    facts = schuss.json("info", "later")
    assert (facts["positive"], facts["threshold"]) == ("fraud", 0.2)


def test_a_resumed_run_chooses_the_same_threshold(schuss, held, tmp_path):
    options = "--model", "logistic", "--optimizer", "sgd", "--lr", 0.01, "--validation", 0.2
    train(schuss, *options, "--threshold", "f1", "--epochs", 2, "--checkpoint", "state")
    train(schuss, *options, "--threshold", "f1", "--epochs", 4)
    schuss("train", "train.csv", "--resume", "state", "--epochs", 4, "-o", "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("model", ["ensemble", "logistic"])
def test_probabilities_stay_calibrated_under_class_weights(schuss, held, model):
    found = train(schuss, "--model", model, "--class-weights", "balanced", "--test", "held.csv")
    ours = predictions(schuss, "--probabilities")
    assert (ours["p(fraud)"] - held.chance).abs().mean() < 0.02
    assert (ours.prediction == "fraud")[held.fraud].mean() > 0.6  # The weights still decide.
    expected = metrics.log_loss(held.fraud, ours["p(fraud)"])
    assert found["test"]["log_loss"] == pytest.approx(expected, rel=1e-4)


def test_probabilities_that_cannot_be_corrected_come_with_a_notice(schuss, held):
    for weight, told in ((0, True), (0.5, False)):
        train(schuss, "--model", "logistic", "--epochs", 1, "--class-weights", f"legit={weight}")
        said = schuss("predict", "model", "held.csv", "--probabilities").stderr
        assert ("not calibrated" in said) == told
        assert ("not calibrated" in schuss("export", "model", "model.onnx").stderr) == told


def test_data_that_streams_gets_the_same_figures(schuss, held, tmp_path):
    train(schuss, "--model", "logistic", "--class-weights", "balanced")
    payments(900_000)[0].to_csv(tmp_path / "big.csv", index=False)
    command = "eval", "model", "big.csv", "--threshold", "recall=0.8"
    whole, parts = schuss.json(*command), schuss.json(*command, "--memory", "32M", "-o", "tuned")
    assert whole["auc"] != parts["auc"]
    for key in ("auc", "average_precision", "log_loss", "accuracy", "threshold"):
        assert parts[key] == pytest.approx(whole[key], rel=5e-3)
    assert parts["confusion"] == schuss.json("eval", "tuned", "big.csv")["confusion"]


def test_the_report_has_the_plots_and_the_table(schuss, held, tmp_path):
    found = train(schuss, "--test", "held.csv", "--threshold", 0.25, "--report", "page.html")[
        "test"
    ]
    page = (tmp_path / "page.html").read_text()
    assert f"ROC curve: AUC {found['auc']:.3f}" in page
    assert f"average precision {found['average_precision']:.3f}" in page
    assert "Calibration: off by 0.0" in page
    assert "0.25 (in use)" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", "recall=2"], "--threshold"),
        (["--threshold", "best"], "--threshold"),
        (["--threshold", 1.5], "from 0 to 1"),
        (["--threshold", "f1", "--model", "logistic"], "--validation"),
        (["--positive", "theft"], "'theft'"),
        (["--threshold", 0.5, "--label", "a"], "two classes"),
    ],
)
def test_bad_options_are_refused_before_training(schuss, held, options, message):
    result = schuss("train", "train.csv", *options, status=2)
    assert message in result.stderr
    assert "epoch" not in result.stderr


def test_a_third_class_drops_the_threshold_with_a_notice(schuss):
    for name, classes in (("two.csv", "ab"), ("three.csv", "abc")):
        rows = (f"{i % len(classes) + i / 500},{classes[i % len(classes)]}\n" for i in range(120))
        (schuss.folder / name).write_text("x,y\n" + "".join(rows))
    schuss("train", "two.csv", "--model", "logistic", "--threshold", 0.3, "-o", "first")
    assert "dropped" not in schuss("train", "two.csv", "--init", "first").stderr
    assert "threshold of 0.3 is dropped" in schuss("train", "three.csv", "--init", "first").stderr


@pytest.mark.parametrize("rule", ["f1", "recall=0.8", "cost=5"])
def test_a_threshold_counts_a_row_as_often_as_its_weight(schuss, held, rule):
    rows = held[["a", "b", "kind"]].assign(w=np.where(held.fraud & (held.a < 1), 7, 1))
    rows.to_csv(schuss.folder / "train.csv", index=False)
    rows.loc[rows.index.repeat(rows.w)].assign(w=1).to_csv(schuss.folder / "long.csv", index=False)
    rows.assign(w=1).to_csv(schuss.folder / "even.csv", index=False)
    train(schuss, "--label", "kind", "--weight", "w", "--model", "logistic")

    def threshold(data):
        schuss("eval", "model", data, "--threshold", rule, "-o", "chosen")
        return schuss.json("info", "chosen")["threshold"]

    assert threshold("train.csv") == threshold("long.csv") != threshold("even.csv")


def test_the_top_classes_follow_the_probabilities_under_class_weights(schuss, held):
    train(schuss, "--model", "logistic", "--class-weights", "fraud=20")
    top = predictions(schuss, "--top", 2)
    assert (top.probability_1 >= top.probability_2).all() and (top.label_1 != top.prediction).any()
    figures = schuss.json("eval", "model", "held.csv", "--top", 1)
    assert figures["precision_at_1"] == pytest.approx((top.label_1 == held.kind).mean())
