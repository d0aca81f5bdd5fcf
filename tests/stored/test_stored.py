"""Files that any released version wrote still open, and give the same results."""

import json
import shutil
from pathlib import Path

import pytest

from tests.stored.record import CASES, PORTABLE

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


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_resumes_to_the_same_model(schuss, folder, name):
    shutil.copy(folder / f"{name}.checkpoint", schuss.folder / "state")
    data = folder / CASES[name][0]
    schuss("train", data, "--resume", "state", "--epochs", 4, "-o", "model", *PORTABLE)
    check(schuss, "model", folder, name)


def test_a_detector_scores_as_it_did(schuss, folder):
    expected = json.loads((folder / "detector.json").read_text())
    found = schuss.json("detect", "eval", folder / "detector.safetensors", folder / "table.csv")
    for field in ("rows", "accuracy", "false_alarm_rate", "auc"):
        assert found[field] == pytest.approx(expected[field], abs=1e-3)
