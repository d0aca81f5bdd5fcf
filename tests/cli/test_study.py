"""schuss study and schuss audit, as their users run them."""

import csv
import io
import itertools
import json
import shlex
import signal
import xml.dom.minidom

import numpy as np
import pytest
from scipy import stats

TEXTBOOK = ("--optimizer", "sgd", "--scale", "none")


def save(path, features, labels):
    header = ",".join([*(f"x{i}" for i in range(features.shape[1])), "y"])
    np.savetxt(path, np.column_stack([features, labels]), "%.5g", ",", header=header, comments="")


@pytest.fixture(autouse=True)
def tables(tmp_path):
    """Features whose sum, with noise, is the number to predict, and whose sign is the class."""
    random = np.random.default_rng(0)
    for part, rows in (("", 2000), ("-test", 500)):
        features = random.normal(size=(rows, 5))
        sums = features.sum(axis=1) + 0.3 * random.normal(size=rows)
        save(tmp_path / f"numbers{part}.csv", features, sums)
        save(tmp_path / f"classes{part}.csv", features, sums > 0)


NUMBERS = ("numbers.csv", "--test", "numbers-test.csv", "--model", "least-squares")
CLASSES = ("classes.csv", "--test", "classes-test.csv", "--model", "logistic")


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_each_run_is_the_run_that_train_makes(schuss, blobs):
    common = (blobs, "--model", "conv(4,3) relu dense(3)", "--epochs", 2, "--corrupt-labels", 0.1)
    vary = ("--vary", "batch-size=7,full", "--vary", "train-rows=100,all", "--seeds", 2)
    runs = schuss.json("study", *common, *vary, "-o", "out")["runs"]
    assert len(runs) == 8
    for run in runs:
        options = [word for name, value in run["options"].items() for word in (f"--{name}", value)]
        alone = schuss.json("train", *common, *options, "--seed", run["seed"])
        assert (run["train"], run["test"]) == (alone["train"], alone["test"])
    saved = rows_of((schuss.folder / "out" / "runs.csv").read_text())
    assert [float(row["test_loss"]) for row in saved] == pytest.approx(
        [run["test"]["loss"] for run in runs]
    )
    history = rows_of((schuss.folder / "out" / "history.csv").read_text())
    assert max(int(row["samples_seen"]) for row in history) == 600


def test_runs_at_once_give_the_same_results(schuss):
    command = ("study", *CLASSES, "--vary", "batch-size=1,4,32", "--seeds", 2, "--fair")
    results = [
        [(run["settings"], run["test"]) for run in schuss.json(*command, *more)["runs"]]
        for more in (("--threads", 1), ("--threads", 3, "--jobs", 3))
    ]
    assert results[0] == results[1]


def test_the_verdict_names_what_diverged_and_its_command_makes_the_winner(schuss):
    study = schuss.json("study", *NUMBERS, *TEXTBOOK, "--epochs", 2, "--vary", "lr=1e-6,0.003,50")
    verdict = study["verdict"]
    assert verdict["diverged"] == [{"lr": "50"}]
    assert verdict["most_accurate"] == [{"lr": "0.003"}]
    assert schuss.json(*shlex.split(verdict["command"])[1:])["test"] == study["runs"][1]["test"]
    assert "none of these" in schuss("study", *NUMBERS, *TEXTBOOK, "--lr", 50).stdout


def test_seeds_give_intervals_agreement_and_distances(schuss):
    common = (*CLASSES, *TEXTBOOK, "--lr", 0.3, "--epochs", 1)
    study = schuss.json("study", *common, "--vary", "batch-size=1,full", "--seeds", 3)
    noisy, exact = study["configurations"]
    accuracies = [run["test"]["accuracy"] for run in study["runs"][:3]]
    assert noisy["accuracy"] == pytest.approx(np.mean(accuracies))
    margin = stats.t.ppf(0.975, 2) * stats.sem(accuracies)
    assert noisy["accuracy_margin"] == pytest.approx(margin, rel=1e-3)
    predictions = []
    for seed in (1, 2, 3):
        schuss("train", *common, "--seed", seed, "-o", "model")
        predictions.append(np.array(schuss("predict", "model", CLASSES[2]).stdout.split()[1:]))
    same = np.mean([a == b for a, b in itertools.pairwise(predictions)])
    assert noisy["agreement"] == pytest.approx(same) and same < 1
    assert noisy["weight_distance"] > 0.01
    assert (exact["agreement"], exact["weight_distance"]) == (1, 0)


def test_seeds_that_meet_other_classes_still_agree(schuss):
    lines = [f"{i % 2},{'bc'[i % 2]}" for i in range(200)]
    (schuss.folder / "test.csv").write_text("\n".join(["x,y", *lines]))
    (schuss.folder / "rare.csv").write_text("\n".join(["x,y", *lines, "0,a"]))
    data = ("rare.csv", "--test", "test.csv", "--model", "logistic", "--train-rows", 100)
    study = schuss.json("study", *data, "--seeds", 8)
    assert {len(run["test"]["classes"]) for run in study["runs"]} == {2, 3}
    assert (
        study["configurations"][0]["agreement"] == 1
        and "weight_distance" not in study["configurations"][0]
    )


def test_a_fair_study_mends_bad_rates_without_the_test_set(schuss):
    method = (*TEXTBOOK, "--lr", 50, "--epochs", 5, "--vary", "batch-size=1,full", "--fair")
    results = schuss.json("study", *NUMBERS, *method)["configurations"]
    assert [one["rmse"] for one in results] == pytest.approx([0.3, 0.3], abs=0.03)
    assert float(results[0]["tuned"]["lr"]) < 0.02 < 0.5 < float(results[1]["tuned"]["lr"]) < 1.5
    other = schuss.json("study", *NUMBERS, "--test", "classes.csv", *method)["configurations"]
    assert [one["tuned"] for one in other] == [one["tuned"] for one in results]


def test_the_target_is_met_at_the_update_reported(schuss):
    common = (*NUMBERS, *TEXTBOOK, "--batch-size", "full")
    study = schuss.json(
        "study", *common, "--epochs", 60, "--vary", "lr=0.1,1e-4", "--target-loss", 0.1
    )
    reached, missed = study["runs"]
    assert "target" not in missed and study["verdict"]["fastest"] == [{"lr": "0.1"}]
    assert 0 < reached["target"]["seconds"] <= reached["train_seconds"]
    at_target = schuss.json("train", *common, "--lr", 0.1, "--epochs", reached["target"]["updates"])
    assert 0.05 < at_target["test"]["loss"] <= 0.1


def test_a_large_model_meets_the_target_at_the_update_reported(schuss):
    """Only three copies of six million weights fit in the room for snapshots."""
    (schuss.folder / "wide.svm").write_text("1.5 1:1\n-1.5 1:-1\n" * 2 + "0 6000000:1\n")
    (schuss.folder / "narrow.svm").write_text("1.5 1:1\n-1.5 1:-1\n" * 2 + "0 2:1\n")
    common = ("--model", "least-squares", *TEXTBOOK, "--l2", 0, "--lr", 0.02, "--no-shuffle")
    asked = ("--batch-size", "full", "--epochs", 60, "--hold-out", 0, "--target-loss", 0.6)
    # Each update leaves 1 - 0.8 lr of the weight's error, and the loss starts at 0.9.
    first = int(np.ceil(np.log(0.6 / 0.9) / np.log(0.984**2)))
    for data in ("narrow.svm", "wide.svm"):
        assert schuss.json("study", data, *common, *asked)["runs"][0]["target"]["updates"] == first


def save_rare(folder, classes):
    """Class 0 has nineteen rows in twenty, and is the likeliest almost everywhere."""
    random = np.random.default_rng(0)
    features = random.normal(size=(12_000, 20))
    chances = np.exp(
        -3 + 0.2 * features[:, :16].reshape(-1, classes - 1, 16 // (classes - 1)).sum(2)
    )
    odds = np.column_stack([np.ones(len(features)), chances / (classes - 1)])
    save(folder / "rare.csv", features, np.argmax(np.log(odds) + random.gumbel(size=odds.shape), 1))


@pytest.mark.parametrize(
    ("model", "classes", "metric"),
    [("logistic", 2, "log_loss"), ("logistic", 3, "log_loss"), ("svm", 2, "auc")],
)
def test_with_a_rare_class_a_finer_score_decides(schuss, model, classes, metric):
    save_rare(schuss.folder, classes)
    vary = ("--vary", "train-rows=600,all", "--hold-out", 0.4, "--seeds", 2)
    study = schuss.json("study", "rare.csv", "--model", model, *vary)
    few, many = study["configurations"]
    assert few["accuracy"] == pytest.approx(many["accuracy"], abs=0.01)
    assert many[metric] == pytest.approx(
        np.mean([run["test"][metric] for run in study["runs"][2:]])
    )
    verdict = study["verdict"]
    assert verdict["judged_by"] == metric
    assert verdict["most_accurate"][:1] == verdict["fastest"] == [verdict["recommended"]]
    assert verdict["recommended"] == {"train-rows": "all"}


def test_a_fair_study_of_a_rare_class_tunes_by_the_loss(schuss):
    save_rare(schuss.folder, 2)
    common = ("study", "rare.csv", "--model", "logistic", *TEXTBOOK, "--epochs", 2)
    tuned = schuss.json(*common, "--lr", 1e-5, "--fair")["configurations"][0]
    grid = schuss.json(*common, "--vary", "lr=1e-4,3e-4,1e-3,3e-3,0.01,0.03")["configurations"]
    assert tuned["loss"] < 1.01 * min(one["loss"] for one in grid)


@pytest.mark.parametrize("data", [NUMBERS, CLASSES])
def test_nothing_is_praised_that_is_no_better_than_guessing(schuss, data):
    verdict = schuss.json("study", *data, "--vary", "epochs=0,20")["verdict"]
    assert verdict["at_chance"] == [{"epochs": "0"}]
    assert verdict["fastest"] == verdict["most_accurate"] == [{"epochs": "20"}]

    random = np.random.default_rng(1)
    noise = random.normal(size=500)
    save(
        schuss.folder / data[2],
        random.normal(size=(500, 5)),
        noise > 0 if data is CLASSES else noise,
    )
    said = schuss("study", *data, "--vary", "epochs=1,20").stdout
    assert "no better than guessing" in said and "none of these" in said and "fastest" not in said


@pytest.mark.parametrize("metric", ["accuracy", "auc", "average_precision", "log_loss", "loss"])
def test_the_verdict_goes_by_the_metric(schuss, metric):
    """Weights on the rare class leave the ranking of the rows, and spoil the rest."""
    save_rare(schuss.folder, 2)
    vary = ("--vary", "class-weights=default,balanced", "--vary", "train-rows=300,all")
    study = schuss.json("study", "rare.csv", "--model", "logistic", *vary, "--metric", metric)
    best = (min if "loss" in metric else max)(study["configurations"], key=lambda one: one[metric])
    assert study["verdict"]["judged_by"] == metric
    assert study["verdict"]["most_accurate"][0] == best["options"]
    if metric == "auc":
        assert best["options"]["train-rows"] == "all"
        assert {one["train-rows"] for one in study["verdict"]["most_accurate"]} == {"all"}


def test_any_metric_has_ties_within_the_noise_of_the_rows(schuss):
    vary = ("--vary", "l2=1e-4,1e-3,0.5", "--metric", "r2")
    leaders = schuss.json("study", *NUMBERS, *vary)["verdict"]["most_accurate"]
    assert sorted(one["l2"] for one in leaders) == ["1e-3", "1e-4"]


def test_average_precision_is_held_against_the_share_of_the_positive_class(schuss):
    save_rare(schuss.folder, 2)
    options = ("--model", "logistic", "--metric", "average-precision", "--positive", 1)
    vary = ("--vary", "epochs=0,5", "--baseline", "always")
    study = schuss.json("study", "rare.csv", *options, *vary)
    counts = [one["rows"] for one in study["runs"][0]["test"]["classes"]]
    verdict = study["verdict"]
    assert verdict["guessing"] == {"average_precision": pytest.approx(counts[1] / sum(counts))}
    assert verdict["at_chance"] == [{"epochs": "0"}]
    assert "--positive 1" in verdict["baseline"]["command"]


def test_a_fair_study_tunes_by_the_metric(schuss):
    method = (*TEXTBOOK, "--lr", 1e-5, "--epochs", 2, "--fair", "--metric", "r2")
    assert schuss.json("study", *NUMBERS, *method)["configurations"][0]["r2"] > 0.97


def test_the_verdict_says_when_the_defaults_beat_everything_tried(schuss):
    features = np.random.default_rng(0).normal(size=(1500, 2))
    save(schuss.folder / "ring.csv", features, np.hypot(*(features - 0.5).T) > 1.2)
    common = ("study", "ring.csv", "--scale", "standard", "--baseline", "always")
    tried = (*common, "--vary", "model=logistic,svm", "--seeds", 2)
    verdict = schuss.json(*tried)["verdict"]
    assert verdict["baseline"]["standing"] == "better"
    assert verdict["baseline"]["run"]["test"]["accuracy"] > 0.95
    alone = schuss.json(*shlex.split(verdict["baseline"]["command"])[1:])
    assert alone["model"] == verdict["baseline"]["run"]["model"]
    assert "beat every configuration" in verdict["text"] and verdict["text"].count(". ") == 2
    said = schuss(*tried).stdout
    assert "±" not in said and "range of seeds" in said

    linear = ("study", *NUMBERS, "--vary", "epochs=20,30", "--baseline", "always")
    assert schuss.json(*linear)["verdict"]["baseline"]["standing"] != "better"


@pytest.mark.parametrize(
    "options", ["--vary epochs=1,2 --baseline never", "--vary train-rows=100,all"]
)
def test_there_is_no_baseline_where_it_is_unwanted_or_unfair(schuss, options):
    assert "baseline" not in schuss.json("study", *NUMBERS, *options.split())["verdict"]


def test_a_time_limit_without_epochs_is_a_budget(schuss):
    def tuned_epochs(seconds):
        vary = "--vary", "schedule=constant,linear"
        study = schuss.json("study", *CLASSES, "--time-limit", seconds, *vary)
        epochs = [one["tuned"]["epochs"] for one in study["configurations"]]
        assert epochs == [run["settings"]["epochs"] for run in study["runs"]]
        return epochs

    assert int(tuned_epochs(0.05)[1]) < 10**6
    # The search for a rate outlasts this, yet the schedule must not be stretched without end.
    assert tuned_epochs(1e-9)[1] == "1"


def test_rows_are_set_aside_where_there_is_no_test_set(schuss):
    command = ("study", "classes.csv", "--vary", "model=logistic,svm,mlp", "--epochs", 1)
    sizes = {(run["train"]["rows"], run["test"]["rows"]) for run in schuss.json(*command)["runs"]}
    assert sizes == {(1600, 400)}
    assert "train accuracy" in schuss(*command, "--hold-out", 0).stdout


def test_clusters_are_studied_too(schuss, blobs):
    vary = ("--vary", "clusters=1,3", "--seeds", 2, "--noise-scale")
    study = schuss.json("study", blobs, "--model", "kmeans", *vary)
    assert study["verdict"]["most_accurate"] == [{"clusters": "3"}]
    assert study["configurations"][1]["agreement"] == 1


def test_taggers_are_studied_too(schuss):
    words = np.random.default_rng(0).integers(0, 6, (100, 4))
    sentences = ["".join(f"w{w} {'O' if w < 3 else 'B-X'}\n" for w in row) for row in words]
    (schuss.folder / "tagged.txt").write_text("\n".join(sentences))
    (schuss.folder / "template").write_text("U0:%x[0,0]\nB\n")
    model = ("tagged.txt", "--model", "crf", "--template", "template", "--epochs", 3)
    asked = ("--fair", "--noise-scale", "--target-accuracy", 0.99, "--seeds", 2)
    study = schuss.json("study", *model, "--vary", "sampling=shuffle,importance", *asked)
    for one in study["configurations"]:
        assert (one["f1"], one["agreement"]) == (1, 1)
        assert one["weight_distance"] > 0 and one["target_updates"] < 240


def test_a_robust_loss_and_clipping_withstand_bad_data(schuss):
    common = ("study", *NUMBERS, *TEXTBOOK, "--lr", 0.003, "--epochs", 3)
    results = schuss.json(
        *common, "--corrupt-labels", 0.2, "--vary", "model=least-squares,huber(0.3)"
    )["configurations"]
    assert results[0]["rmse"] > 0.45 and results[1]["rmse"] < 0.35
    results = schuss.json(*common, "--outliers", 0.02, "--vary", "clip=default,1")["configurations"]
    assert results[0]["diverged"] == 1 and results[1]["rmse"] < 0.35


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_study_carries_on(schuss, stop, status):
    command = ("study", *CLASSES, "--threads", 1, "-o", "out", "--vary")
    process = schuss.start(*command, "epochs=1,2,1000000000")
    while "run 3/3" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(stop)
    _, said = process.communicate()
    assert process.returncode == status
    if stop == signal.SIGINT:
        assert "-o out" in said
        assert len(rows_of((schuss.folder / "out" / "runs.csv").read_text())) == 2

    assert schuss(*command, "epochs=1,2", "--l2", 1).stderr.count("run ") == 2
    again = schuss(*command, "epochs=1,2,3", "--json")
    assert [line[:7] for line in again.stderr.splitlines() if ", seed" in line] == ["run 3/3"]
    assert [run["epochs"] for run in json.loads(again.stdout)["runs"]] == [1, 2, 3]
    assert not (schuss.folder / "out" / "finished-runs.txt").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary batch-size", "OPTION=A,B,C"),
        ("--vary colour=default", "not an option"),
        ("--vary batch-size=1,0", "--batch-size must be"),
        ("--vary lr=1 --vary lr=2", "twice"),
        ("--vary lr=1,1", "--seeds"),
        ("--vary lr=1,2 --fair", "--fair"),
        ("--vary model=least-squares,nothing", "no model named"),
        ("--vary optimizer=sgd,adam --merge-every 4", "--merge-every"),
        ("--target-accuracy 0.9", "needs classes"),
        ("--jobs 2 --threads 1", "--jobs 2"),
        ("--metric auc", "choose one of rmse"),
        ("--vary folds=2,3", "cannot be varied"),
        ("--folds 3 --target-loss 1", "--folds"),
    ],
)
def test_a_wrong_design_is_refused_before_any_run(schuss, options, message):
    said = schuss("study", *NUMBERS, *options.split(), "-o", "out", status=2).stderr
    assert message in said and "run 1/" not in said
    assert not (schuss.folder / "out").exists()


def test_the_data_is_never_overwritten(schuss):
    (schuss.folder / "classes.csv").rename(schuss.folder / "runs.csv")
    assert "another file" in schuss.error("study", "runs.csv", "-o", ".", status=2)


def test_names_stay_text(schuss):
    name = "<img src=x onerror=f()>&.csv"
    classes = ["=1+1", "@<b>x</b>"]
    lines = [f"{i % 2 + i / 100},-id{i}+1,{classes[i % 2]}" for i in range(60)]
    (schuss.folder / name).write_text("\n".join(["<i>a</i>,+id,<script>", *lines]))
    data = (name, "--label", "<script>", "--id", "+id", "--model", "logistic")
    weights = f"class-weights=[{classes[1]}=2,{classes[0]}=3],balanced"
    schuss("study", *data, "--vary", weights, "--vary", "epochs=1,2", "-o", "out")
    page = (schuss.folder / "out" / "report.html").read_text()
    assert "onerror" in page and "&#60;b&#62;x" in page
    assert not any(tag in page for tag in ("<img", "<b>", "<i>", "<script", "http"))
    for picture in (schuss.folder / "out").glob("*.svg"):
        assert not xml.dom.minidom.parse(str(picture)).getElementsByTagName("b")
    files = [path.read_text() for path in (schuss.folder / "out").glob("*.csv")]
    for text in [*files, schuss("audit", *data).stdout]:
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert any(cell.startswith("'") for cell in cells)
        assert not any(cell.startswith(("=", "@", "+", "-id")) for cell in cells)


def test_the_report_stays_small(schuss):
    schuss(
        "study", *CLASSES, "--epochs", 90, "--vary", "batch-size=1,64", "--seeds", 2, "-o", "out"
    )
    assert (schuss.folder / "out" / "report.html").stat().st_size < 100_000


@pytest.mark.parametrize("model", ["logistic", "huber"])
def test_the_audit_finds_planted_mistakes(schuss, model):
    features = np.random.default_rng(1).normal(size=(900, 3))
    features[:, 0] += 3 * np.sign(features[:, 0])
    labels = np.sign(features[:, 0]) if model == "logistic" else features[:, 0].copy()
    planted = np.arange(7, 900, 45)
    labels[planted] *= -1
    save(schuss.folder / "planted.csv", features, labels)
    ranked = rows_of(schuss("audit", "planted.csv", "--model", model, "--top", 20).stdout)
    assert {int(row["row"]) - 1 for row in ranked} == set(planted)
    assert all(float(row["label"]) * float(row["prediction"]) < 0 for row in ranked)


def test_the_audit_marks_the_labels_that_it_corrupted(schuss, blobs):
    done = schuss("audit", blobs, "--model", "logistic", "--corrupt-labels", 0.1)
    ranked = rows_of(done.stdout)
    wrong = [int(row["label"]) != (int(row["row"]) - 1) % 3 for row in ranked]
    assert [row["corrupted"] == "1" for row in ranked] == wrong
    assert (len(wrong), sum(wrong)) == (300, 30) and sum(wrong[:30]) >= 27
    assert f"{100 * sum(wrong[:30]) / 30:.2f}%" in done.stderr


def test_a_model_that_goes_on_training_has_no_baseline(schuss):
    schuss("train", CLASSES[0], "--model", "logistic", "-o", "first")
    options = ("--init", "first", "--vary", "epochs=1,2", "--baseline", "always")
    done = schuss("study", CLASSES[0], *options)
    assert "there is no baseline" in done.stderr and "defaults" not in done.stdout
