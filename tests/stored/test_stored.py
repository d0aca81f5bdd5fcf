"""Files that any released version wrote still open, and give the same results."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from tests.cli.samples import largest_difference
from tests.stored.record import CASES, DETECTORS, PORTABLE, PRETRAINED, REREAD, STUDY, TEXTS

pytestmark = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


def words(text):
    def value(word):
        try:
            return float(word)
        except ValueError:
            return word

    return [value(word) for word in text.split()]


def check(schuss, model, folder, name):
    data = folder / CASES[name][0]
    expected = words((folder / f"{name}.predictions").read_text())
    assert words(schuss("predict", model, data).stdout) == pytest.approx(expected, abs=1e-3)
    objective = json.loads((folder / f"{name}.json").read_text())["objective"]
    assert schuss.json("eval", model, data)["objective"] == pytest.approx(objective, rel=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_a_model_predicts_as_it_did(schuss, folder, name):
    check(schuss, folder / f"{name}.safetensors", folder, name)


def test_a_model_with_pretrained_layers_scores_as_it_did(schuss, folder):
    figures = schuss.json("eval", folder / "pretrained.safetensors", folder / PRETRAINED[0])
    expected = json.loads((folder / "pretrained.json").read_text())
    assert figures["loss"] == pytest.approx(expected["loss"], rel=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_resumes_to_the_same_model(schuss, folder, name):
    shutil.copy(folder / f"{name}.checkpoint", schuss.folder / "state")
    data = folder / CASES[name][0]
    schuss("train", data, "--resume", "state", "--epochs", 4, "-o", "model", *PORTABLE)
    check(schuss, "model", folder, name)


@pytest.mark.parametrize("name", REREAD)
def test_a_checkpoint_resumes_on_data_that_is_now_read_otherwise(schuss, folder, name):
    shutil.copy(folder / f"{name}.checkpoint", schuss.folder / "state")
    for epochs in (3, 4):
        options = ("--resume", "state", "--epochs", epochs, "-o", "model")
        schuss("train", folder / REREAD[name], *options, *PORTABLE)
    assert largest_difference(schuss.folder / "model", folder / f"{name}.safetensors") < 1e-4


@pytest.mark.parametrize("name", TEXTS)
def test_a_model_of_text_predicts_as_it_did(schuss, folder, name):
    def cells(text):
        return words(text.replace(",", " "))

    done = schuss(
        "predict", folder / f"{name}.safetensors", folder / "texts.csv", "--probabilities"
    )
    expected = cells((folder / f"{name}.predictions").read_text())
    assert cells(done.stdout) == pytest.approx(expected, abs=1e-4)


def test_an_interrupted_study_carries_on(schuss, folder):
    shutil.copytree(folder / "study", schuss.folder / "out")
    command = ("study", folder / "images.npz", *STUDY, *PORTABLE, "-o", "out", "--json")
    done = schuss(*command, "--vary", "epochs=0,30,31")
    assert [line[:7] for line in done.stderr.splitlines() if ", seed" in line] == ["run 3/3"]
    assert done.stderr.count("some runs are from release 0.1.0") == 1
    study = json.loads(done.stdout)
    with (folder / "study" / "runs.csv").open() as file:
        for run, row in zip(study["runs"][:2], csv.DictReader(file), strict=True):
            assert run["train_seconds"] == pytest.approx(float(row["train_seconds"]), rel=1e-5)
    # Three classes of one size, all of them learnt.
    assert study["verdict"]["quality"] == {"accuracy": pytest.approx(1 - 0.1 * 2 / 3)}
    assert study["arms"][1]["log_loss"] == study["runs"][1]["train"]["log_loss"]


def test_a_detector_scores_as_it_did(schuss, folder):
    expected = json.loads((folder / "detector.json").read_text())
    found = schuss.json("detect", "eval", folder / "detector.safetensors", folder / "table.csv")
    for field in ("rows", "accuracy", "false_alarm_rate", "auc"):
        assert found[field] == pytest.approx(expected[field], abs=1e-3)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_that_counts_hosts_raises_the_alerts_that_it_did(schuss, folder, name):
    def column(key, text):
        return [json.loads(line)[key] for line in text.splitlines()]

    found = schuss("detect", "score", folder / f"{name}.safetensors", folder / "conn.log").stdout
    expected = (folder / f"{name}.alerts").read_text()
    assert column("kind", found) == column("kind", expected) != []
    assert column("score", found) == pytest.approx(column("score", expected), abs=0.01)
