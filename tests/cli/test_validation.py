"""Folds, groups, time, validation files and metrics, and what a summary says of quality."""

import signal

import numpy as np
import pandas as pd
import pytest
from sklearn import dummy, metrics

LINEAR = ("--model", "least-squares", "--scale", "standard")


def save(schuss, name, **columns):
    frame = pd.DataFrame(columns)
    frame.to_csv(schuss.folder / name, index=False)
    return frame


@pytest.fixture
def visits(schuss):
    """Each patient has a label of their own, and features that identify them but say nothing."""
    random = np.random.default_rng(0)
    patient = random.permutation(np.repeat(np.arange(120), 10))
    marks = random.normal(size=(120, 6))[patient] + 0.05 * random.normal(size=(1200, 6))
    features = {f"x{i}": marks[:, i] for i in range(6)}
    labels = np.where(random.random(120) < 0.5, "ill", "well")[patient]
    return save(schuss, "visits.csv", patient=[f"p{i}" for i in patient], **features, y=labels)


@pytest.fixture
def sales(schuss):
    """The slope drifts. The rows are in no order, and sorting the dates as text would mislead."""
    random = np.random.default_rng(0)
    day = random.permutation(np.repeat(np.arange(120), 5))
    dates = (pd.Timestamp("2023-11-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y")
    x = random.normal(size=600)
    frame = save(schuss, "sales.csv", date=dates, x=x, y=x * day / 20 + random.normal(size=600))
    return frame.assign(day=day)


@pytest.fixture
def classes(schuss):
    random = np.random.default_rng(0)
    for name, rows in (("train.csv", 300), ("other.csv", 200)):
        x = random.normal(size=(rows, 20))
        labels = (x[:, 0] + random.normal(size=rows) > 1).astype(int)
        frame = save(schuss, name, **{f"x{i}": x[:, i] for i in range(20)}, y=labels)
    return frame


def least_squares_errors(train, held):
    return held.y - np.polyval(np.polyfit(train.x, train.y, 1), held.x)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_folds_of_groups_are_fits_on_the_other_groups_with_their_own_preprocessing(schuss):
    """With a penalty, the fit depends on the scaling, and each group has its own spread."""
    random = np.random.default_rng(0)
    site = np.repeat([1, 2, 3], 100)
    x = random.normal(size=300) * site**2
    frame = save(schuss, "sites.csv", site=site, x=x, y=x + site + random.normal(size=300))
    result = schuss.json("train", "sites.csv", *LINEAR, "--l2", 1, "--folds", 3, "--group", "site")
    errors = []
    for number in (1, 2, 3):
        train, held = frame[site != number], frame[site == number]
        slope = np.polyfit(train.x, train.y, 1)[0] / 2
        errors.append(held.y - train.y.mean() - slope * (held.x - train.x.mean()))
    assert sorted(fold["rmse"] for fold in result["folds"]) == pytest.approx(
        sorted(map(rms, errors)), rel=0.01
    )
    assert result["cross_validation"]["rows"] == 300
    assert result["cross_validation"]["rmse"] == pytest.approx(rms(np.hstack(errors)), rel=0.01)


def test_leaving_one_out_gives_its_closed_form_far_from_zero_too(schuss):
    random = np.random.default_rng(0)
    x = random.normal(size=30)
    frame = save(schuss, "few.csv", x=x, y=1.7e9 + x + random.normal(size=30))
    result = schuss.json("train", "few.csv", *LINEAR, "--l2", 0, "--folds", 30)
    leverage = 1 / 30 + (x - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
    expected = rms(least_squares_errors(frame, frame) / (1 - leverage))
    assert result["cross_validation"]["rmse"] == pytest.approx(expected, rel=0.005)


def test_folds_leave_the_model_as_it_was_and_read_the_data_once(schuss, classes):
    schuss("train", "train.csv", "-o", "plain")
    text = (schuss.folder / "train.csv").read_text()
    result = schuss.json("train", "-", "--folds", 3, "-o", "folded", "--threads", 1, input=text)
    assert (schuss.folder / "plain").read_bytes() == (schuss.folder / "folded").read_bytes()
    assert result["cross_validation"].keys() == schuss.json("eval", "plain", "train.csv").keys()
    again = schuss.json("train", "train.csv", "--folds", 3, "--threads", 2)
    assert again["cross_validation"] == result["cross_validation"]


def test_a_class_that_a_fold_never_met_counts_as_a_mistake(schuss):
    labels = ["a"] + ["b", "c"] * 30
    save(schuss, "rare.csv", x=[{"a": 5, "b": 0, "c": 1}[y] for y in labels], y=labels)
    found = schuss.json("train", "rare.csv", "--model", "logistic", "--folds", 3)
    assert found["cross_validation"]["confusion"] == [[0, 0, 1], [0, 30, 0], [0, 0, 30]]
    assert found["cross_validation"]["log_loss"] < 0.5


def test_groups_show_that_nothing_carries_over_to_new_patients(schuss, visits):
    leaky = schuss.json("train", "visits.csv", "--ignore", "patient", "--folds", 3)
    assert leaky["cross_validation"]["accuracy"] > 0.9
    grouped = ("train", "visits.csv", "--group", "patient")
    for options, key in [
        (("--folds", 3), "cross_validation"),
        (("--validation", 0.4), "validation"),
        (("-o", "model"), "out_of_fold"),
    ]:
        found = schuss.json(*grouped, *options)[key]
        assert found["auc"] < 0.7 and found["rows"] % 10 == 0
        assert found["log_loss"] < 0.85  # The ensemble's own folds have held it back.
    visits.drop(columns="patient").to_csv(schuss.folder / "new.csv", index=False)
    assert len(schuss("predict", "model", "new.csv").stdout.splitlines()) == 1201


@pytest.mark.parametrize("more", [("--group", 1), ("--group", "patient", "--id", "patient")])
def test_a_group_goes_by_number_too_and_may_be_the_id(schuss, visits, more):
    common = ("train", "visits.csv", "--model", "logistic", "--folds", 3)
    expected = schuss.json(*common, "--group", "patient")["cross_validation"]
    assert schuss.json(*common, *more)["cross_validation"] == expected


def test_validation_by_time_holds_out_the_latest_whole_days(schuss, sales):
    options = (*LINEAR, "--l2", 0, "--id", "date", "--split-by", "date")
    found = schuss.json("train", "sales.csv", *options, "--validation", 0.202, "-o", "model")
    sales[sales.day >= 96].to_csv(schuss.folder / "late.csv", index=False)
    assert found["validation"] == schuss.json("eval", "model", "late.csv")


def test_folds_by_time_learn_only_from_the_past(schuss, sales):
    options = (*LINEAR, "--l2", 0, "--id", "date", "--split-by", "date", "--folds", 3)
    result = schuss.json("train", "sales.csv", *options)
    period = sales.day // 30
    expected = [rms(least_squares_errors(sales[period < k], sales[period == k])) for k in (1, 2, 3)]
    assert [fold["rmse"] for fold in result["folds"]] == pytest.approx(expected, rel=0.01)
    assert result["cross_validation"]["rows"] == 450


@pytest.mark.parametrize("stagger", [0, 3])
def test_a_panel_is_split_by_time_whenever_its_groups_start(schuss, sales, stagger):
    panel = sales.assign(shop=np.arange(600) % 8).drop(columns="date")
    panel = panel[panel.day >= stagger * panel.shop]
    panel = pd.concat([panel, panel.groupby("shop").head(1).assign(day=lambda f: stagger * f.shop)])
    panel.to_csv(schuss.folder / "panel.csv", index=False)
    common = ("train", "panel.csv", "--label", "y", *LINEAR, "--split-by", "day")
    for more, key in [(("--folds", 3), "cross_validation"), (("--validation", 0.3), "validation")]:
        by_time = schuss.json(*common, *more, "--ignore", "shop")[key]
        assert schuss.json(*common, *more, "--group", "shop")[key] == by_time
    assert "earlier rows" in schuss(*common, "--folds", 3, "--group", "shop").stderr


def test_rows_that_an_earlier_model_may_know_get_a_notice(schuss, classes):
    schuss("train", "train.csv", "--model", "logistic", "-o", "first")
    again = ("train.csv", "--init", "first")
    for command in ("train --folds 2", "train --validation 0.2", "study --baseline never"):
        name, *more = command.split()
        assert "may have learnt" in schuss(name, *again, *more).stderr
    assert "may have learnt" not in schuss("train", *again, "--test", "other.csv").stderr
    said = schuss("train", *again).stdout
    assert "--test" in said and "--folds" not in said


def test_a_study_chooses_a_threshold_on_the_folds_as_train_does(schuss, classes):
    common = ("train.csv", "--model", "logistic", "--threshold", "recall=0.9", "--folds", 2)
    study = schuss.json("study", *common, "--baseline", "never")
    run = study["runs"][0]
    alone = schuss.json(*study["verdict"]["command"].split()[1:])
    assert run["cross_validation"]["classes"][1]["recall"] >= 0.9
    for key in ("train", "cross_validation", "folds"):
        assert run[key] == alone[key]


@pytest.mark.parametrize(
    ("vary", "better"), [("threshold=0.01,0.5", "0.5"), ("class-weights=1=20,default", "default")]
)
def test_accuracy_decides_between_equal_probabilities(schuss, vary, better):
    """The signal is too weak for any accuracy to beat guessing."""
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    save(schuss, "weak.csv", x=x, y=(x + 2 * random.normal(size=4000) > 2.5).astype(int))
    common = ("study", "weak.csv", "--model", "logistic", "--vary", vary)
    study = schuss.json(*common)
    verdict = study["verdict"]
    assert verdict["most_accurate"] == [verdict["recommended"]] == [{vary.split("=")[0]: better}]
    assert "cannot tell" not in verdict["text"] and "less accurate" in verdict["text"]
    table = schuss(*common).stdout.split("\nuse ")[1]
    assert all(f"{one['log_loss']:.4f}" in table for one in study["configurations"])


def test_a_tie_is_called_one_and_times_do_not_settle_it(schuss, classes):
    vary = ("--vary", "threshold=" + ",".join(f"0.500000{i}" for i in range(1, 7)))
    verdict = schuss.json("study", "train.csv", "--model", "logistic", *vary)["verdict"]
    assert "a tie between 6 configurations" in verdict["text"]
    assert verdict["recommended"] == {"threshold": "0.5000001"}


@pytest.mark.parametrize("power", [0, 1, 1.5])
def test_guessing_knows_the_offset(schuss, power):
    random = np.random.default_rng(0)
    size = np.exp(random.uniform(0, 5, 3000))
    y = random.poisson(0.2 * size)
    known = size if power else 0.2 * size - 7
    frame = save(schuss, "all.csv", x=random.normal(size=3000), known=known, y=y)
    frame[:2000].to_csv(schuss.folder / "early.csv", index=False)
    frame[2000:].to_csv(schuss.folder / "late.csv", index=False)
    loss = ("--loss", f"tweedie({power})", "--exposure") if power else ("--offset",)
    common = ("early.csv", "--test", "late.csv", "--model", "linear", *loss, "known")
    y, known = y[2000:], known[2000:]
    if power:
        guess = known * np.sum(y * known ** (1 - power)) / np.sum(known ** (2 - power))
    else:
        guess = known + np.mean(y - known)
    expected = {"rmse": rms(y - guess), "r2": metrics.r2_score(y, guess)}
    if power:
        expected["deviance"] = metrics.mean_tweedie_deviance(y, guess, power=power)
    assert schuss.json("train", *common)["guessing"] == pytest.approx(expected, rel=1e-5)
    for metric in expected:
        verdict = schuss.json("study", *common, "--metric", metric, "--baseline", "never")[
            "verdict"
        ]
        assert verdict["at_chance"] == [{}]


def test_split_by_alone_claims_nothing(schuss, sales):
    done = schuss("train", "sales.csv", "--split-by", "date")
    assert "--folds" in done.stderr and "not measured" in done.stdout


WANDERING = ("--model", "logistic", "--optimizer", "sgd", "--lr", 0.1)


@pytest.mark.parametrize("metric", ["accuracy", "auc", "log-loss"])
def test_a_validation_file_chooses_the_epoch_by_the_metric(schuss, classes, metric):
    key = metric.replace("-", "_")
    common = ("train", "train.csv", *WANDERING, "--l2", 0)
    each = [
        schuss.json(*common, "--epochs", n, "--test", "other.csv")["test"][key] for n in range(1, 9)
    ]
    found = schuss.json(*common, "--epochs", 8, "--validation", "other.csv", "--metric", metric)
    assert found["train"]["rows"] == 300
    assert found["validation"][key] == (min if key == "log_loss" else max)(each)
    assert each[found["best_epoch"] - 1] == found["validation"][key]


def test_a_run_resumes_only_with_its_validation_file(schuss, classes):
    common = ("train", "train.csv", *WANDERING, "--metric", "auc")
    schuss(*common, "--validation", "other.csv", "--epochs", 8, "-o", "whole")
    schuss(*common, "--validation", "other.csv", "--epochs", 3, "--checkpoint", "saved")
    resume = ("train", "train.csv", "--resume", "saved", "--epochs", 8)
    assert "--validation" in schuss.error(*resume)
    schuss(*resume, "--validation", "other.csv", "-o", "resumed")
    assert (schuss.folder / "whole").read_bytes() == (schuss.folder / "resumed").read_bytes()


def test_streamed_data_takes_a_validation_file_and_refuses_folds(schuss, classes):
    header, *rows = (schuss.folder / "train.csv").read_text().splitlines(keepends=True)
    (schuss.folder / "large.csv").write_text(header + "".join(rows) * 400)
    common = ("train", "large.csv", "--model", "logistic", "--epochs", 1, "--memory", "32M")
    done = schuss(*common, "--validation", "other.csv", "--metric", "auc")
    assert "streams" in done.stderr and "validation" in done.stdout
    assert "--folds needs all the rows" in schuss.error(*common, "--folds", 3)


def test_an_interruption_in_the_folds_keeps_the_model(schuss, classes):
    process = schuss.start("train", "train.csv", "--folds", 300, "-o", "model")
    while "fold 1/" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    stdout, _ = process.communicate()
    assert process.returncode == 130 and "cross-validation" not in stdout
    assert schuss.json("eval", "model", "other.csv")["auc"] > 0.7


def test_guessing_scores_as_scikit_learns_dummies_do(schuss, classes):
    found = schuss.json("train", "train.csv", "--model", "logistic", "--test", "other.csv")
    guess = dummy.DummyClassifier().fit(classes, classes.y)
    assert found["guessing"]["accuracy"] == pytest.approx(guess.score(classes, classes.y))
    expected = metrics.log_loss(classes.y, guess.predict_proba(classes))
    assert found["guessing"]["log_loss"] == pytest.approx(expected)
    balanced = ("train", "train.csv", "--model", "logistic", "--class-weights", "balanced")
    weighted = schuss.json(*balanced, "--test", "other.csv", "-o", "model")
    assert weighted["guessing"]["log_loss"] == pytest.approx(expected)  # The weights are undone.
    said = schuss("eval", "model", "other.csv").stdout
    assert f"{100 * found['guessing']['accuracy']:.2f}%" in said.split("guessing")[1].split("\n")[0]


def test_without_a_test_set_the_summary_does_not_praise_a_memorised_table(schuss):
    random = np.random.default_rng(0)
    noise = {f"x{i}": random.normal(size=600) for i in range(30)}
    save(schuss, "noise.csv", **noise, y=random.integers(0, 2, 600))
    found = schuss.json("train", "noise.csv", "--model", "ensemble(8)", "-o", "model")
    assert found["train"]["auc"] > 0.65 and found["out_of_fold"]["auc"] < 0.58
    assert found["out_of_fold"]["rows"] == 600
    assert "out-of-fold" in schuss("train", "noise.csv").stdout
    for more in (("--model", "logistic"), ("--init", "model")):
        assert "not measured" in schuss("train", "noise.csv", *more).stdout


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--folds 1", 2, "--folds must be"),
        ("--folds 200 --group patient", 1, 'too few groups in "patient"'),
        ("--group doctor", 1, 'no column "doctor" for --group'),
        ("--group y", 2, "the label"),
        ("--group patient --ignore patient", 2, "--ignore"),
        ("--group patient --stratify --validation 0.2", 2, "--stratify"),
        ("--split-by patient --folds 3", 1, "numbers or dates"),
        ("--metric lift", 2, "--metric must be one of"),
        ("--metric rmse", 2, "choose one of accuracy"),
        ("--metric f1", 2, "--threshold f1"),
        ("--metric log_loss --model svm", 2, "--metric log_loss"),
        ("--validation 1.5", 2, "--validation must be"),
        ("--validation absent.csv", 1, "absent.csv"),
        ("--validation visits.csv --one-pass", 2, "--one-pass"),
        ("--folds 3 --one-pass", 2, "--folds"),
    ],
)
def test_bad_options_are_refused_before_any_training(schuss, visits, options, status, message):
    said = schuss("train", "visits.csv", *options.split(), status=status).stderr
    assert message in said.replace("'", '"') and "epoch 1" not in said


def test_a_row_without_a_time_is_refused(schuss):
    save(schuss, "gap.csv", day=[1, 2, None, 4] * 5, x=range(20), y=[0, 1] * 10)
    assert "row 3" in schuss.error("train", "gap.csv", "--split-by", "day", "--validation", 0.2)


def test_a_study_with_folds_makes_the_runs_that_train_makes(schuss, visits):
    common = ("visits.csv", "--model", "logistic", "--folds", 3, "--group", "patient")
    study = schuss.json("study", *common, "--vary", "l2=0.001,1", "--baseline", "never")
    for run, outcome in zip(study["runs"], study["configurations"], strict=True):
        alone = schuss.json("train", *common, "--l2", run["options"]["l2"])["cross_validation"]
        assert run["cross_validation"] == alone and "test" not in run
        assert outcome["log_loss"] == pytest.approx(alone["log_loss"])


def test_a_study_sets_aside_whole_groups_or_the_latest_rows(schuss, visits, sales):
    grouped = schuss.json("study", "visits.csv", "--group", "patient", "--hold-out", 0.4)
    assert grouped["runs"][0]["test"]["auc"] < 0.7
    options = (*LINEAR, "--l2", 0, "--id", "date", "--split-by", "date", "--baseline", "never")
    found = schuss.json("study", "sales.csv", *options)["runs"][0]["test"]["rmse"]
    errors = least_squares_errors(sales[sales.day < 96], sales[sales.day >= 96])
    assert found == pytest.approx(rms(errors), rel=0.01)


def test_a_study_judges_on_a_validation_file(schuss, classes):
    study = schuss.json("study", "train.csv", "--validation", "other.csv", "--model", "logistic")
    run = study["runs"][0]
    assert (run["train"]["rows"], run["validation"]["rows"]) == (300, 200)
    assert study["configurations"][0]["accuracy"] == run["validation"]["accuracy"]
    assert "--validation other.csv" in study["verdict"]["command"]


def test_a_fold_that_diverges_is_a_result_of_a_study_and_an_error_of_train(schuss):
    """The rate suits the spread of all the rows, but not that of the second site alone."""
    x = np.r_[np.zeros(180), np.tile([-10, 10], 10)] + np.tile([-0.01, 0.01], 100)
    save(schuss, "edge.csv", site=np.repeat([1, 2], [180, 20]), x=x, y=x + 0.5)
    method = ("--scale", "none", "--optimizer", "sgd", "--lr", 0.1, "--batch-size", "full")
    common = ("edge.csv", "--model", "least-squares", *method, "--folds", 2, "--group", "site")
    assert "in fold" in schuss.error("train", *common, "-o", "model")
    assert (schuss.folder / "model").exists()
    assert schuss.json("study", *common)["verdict"]["diverged"] == [{}]


@pytest.mark.parametrize("column", ["y", "w"])
def test_the_latest_rows_that_count_are_held_out(schuss, column):
    x = np.random.default_rng(0).normal(size=500)
    columns = {"t": np.arange(500), "x": x, "w": np.ones(500), "y": 2 * x}
    columns[column][400:] = 0 if column == "w" else np.nan
    save(schuss, "rows.csv", **columns)
    options = ("--weight", "w", "--split-by", "t", "--validation", 0.1)
    summary = schuss.json("train", "rows.csv", *LINEAR, *options)
    assert (summary["train"]["rows"], summary["validation"]["rows"]) == (360, 40)
