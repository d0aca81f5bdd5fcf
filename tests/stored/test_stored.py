"""Files that any released version wrote still open, and give the same results."""

import csv
import io
import json
import pickle
import re
import shutil

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file
from scipy import stats

from schuss import load
from tests.cli.samples import largest_difference
from tests.stored.record import (
    DETECTORS,
    FIRST,
    FITS,
    MODELS,
    PICKLES,
    PORTABLE,
    REREAD,
    STUDY,
    data_of,
    fit_command,
    outputs_of,
)


@pytest.fixture
def folder():
    return FIRST


def each_stored(suffix, names):
    paths = sorted(path for path in FIRST.parent.glob(f"[0-9]*/*{suffix}") if path.stem in names)
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def metadata_of(path):
    with safe_open(path, "np") as file:
        return file.metadata()


def leaves(value, place=""):
    """Each number and word of a JSON value, by its place."""
    if isinstance(value, str) and len(cells := re.split(r"[,\s]", value)) > 1:
        value = cells
    if isinstance(value, list):
        value = dict(enumerate(value)) | {"length": len(value)}
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{place}/{key}")
    else:
        try:
            yield place, float(value)
        except (TypeError, ValueError):
            yield place, value


def assert_has_all_of(found, expected, tolerance):
    """A later release may add fields."""
    found = dict(leaves(found))
    for place, value in leaves(expected):
        if isinstance(value, float):
            value = pytest.approx(value, rel=tolerance, abs=tolerance, nan_ok=True)
        assert found[place] == value, place


def recorded_outputs(path):
    return json.loads(path.with_suffix(".outputs").read_text())


def resume_tolerance(data):
    """A CRF's random draws follow from the last bits of its errors, which compilers can change."""
    return 1e-2 if data.endswith(".conll") else 1e-4


def test_every_kind_of_model_is_stored_in_the_present_format(schuss):
    schuss("train", FIRST / "table.csv", "--model", "logistic", "-o", "model")
    present = metadata_of(schuss.folder / "model")["schuss.format"]
    for name in FITS:
        assert (FIRST.parent / present / f"{name}.checkpoint").exists()
    for name in MODELS:
        assert (
            metadata_of(FIRST.parent / present / f"{name}.safetensors")["schuss.format"] == present
        )


@each_stored(".safetensors", MODELS)
def test_a_model_predicts_scores_and_describes_itself_as_it_did(schuss, path):
    assert_has_all_of(outputs_of(schuss, path, path.stem), recorded_outputs(path), 2e-4)


def with_listed_terms(path):
    """A model's tensors and metadata, with the terms of its texts as format 1 has them."""
    tensors, metadata = load_file(path), metadata_of(path)
    learnt = json.loads(metadata["schuss.preprocessing"])
    columns = learnt["features"]["columns"] if learnt["features"]["kind"] == "columns" else []
    texts = [column for column in columns if "bytes" in column]
    terms = io.BytesIO(tensors.pop("vocabulary") if texts else b"")
    for text in texts:
        text["terms"] = terms.read(text.pop("bytes")).decode().split("\0")[:-1]
        text["counts"] = [rows for rows, length in text["counts"] for _ in range(length)]
    return tensors, metadata | {"schuss.preprocessing": json.dumps(learnt)}


@each_stored(".safetensors", MODELS)
def test_a_model_that_is_saved_again_loses_nothing(schuss, path):
    copy = schuss.folder / "copy"
    load(path).save(copy)
    (tensors, before), (copied, after) = with_listed_terms(path), with_listed_terms(copy)
    np.testing.assert_equal(copied, tensors)
    assert after["schuss.model"] == before["schuss.model"]
    for key in before.keys() - {"format", "schuss.format", "schuss.model", "schuss.checksum"}:
        assert_has_all_of(json.loads(after[key]), json.loads(before[key]), 0)
    assert outputs_of(schuss, copy, path.stem) == outputs_of(schuss, path, path.stem)


@each_stored(".checkpoint", MODELS)
def test_a_checkpoint_resumes_to_the_same_model(schuss, path):
    shutil.copy(path, schuss.folder / "state")
    options = ("--resume", "state", "--epochs", 4, "-o", "model", *PORTABLE)
    schuss("train", FIRST / data_of(path.stem), *options)
    found, expected = outputs_of(schuss, "model", path.stem), recorded_outputs(path)
    tolerance = resume_tolerance(data_of(path.stem))
    assert_has_all_of(found["predict"], expected["predict"], max(tolerance, 1e-3))
    objective = pytest.approx(expected["eval"]["objective"], rel=tolerance)
    assert found["eval"]["objective"] == objective


@pytest.mark.parametrize("name", REREAD)
def test_a_checkpoint_resumes_on_data_that_is_now_read_otherwise(schuss, folder, name):
    shutil.copy(folder / f"{name}.checkpoint", schuss.folder / "state")
    for epochs in (3, 4):
        options = ("--resume", "state", "--epochs", epochs, "-o", "model")
        schuss("train", folder / REREAD[name], *options, *PORTABLE)
    difference = largest_difference(schuss.folder / "model", folder / f"{name}.safetensors")
    assert difference < resume_tolerance(REREAD[name])


def resumed_fit(schuss, path):
    shutil.copy(path, schuss.folder / "state")
    fit = schuss.json(*fit_command(schuss, path.stem), "--resume", "state")
    assert (fit["stop_reason"], len(fit["starts"])) == ("converged", 2)
    return fit


@each_stored(".checkpoint", ["exact-counts"])
def test_a_fit_to_exact_counts_resumes_to_the_maximum(schuss, path):
    fit, counts = resumed_fit(schuss, path), np.array([80, 41, 19, 10])
    survival = counts[1:].sum() / counts[:-1].sum()
    assert fit["rates"]["k"] == pytest.approx(-np.log(survival), rel=0.01)
    highest = stats.binom.logpmf(counts[1:], counts[:-1], survival).sum()
    assert fit["log_likelihood"] == pytest.approx(highest, abs=0.2)


@each_stored(".checkpoint", ["noisy-counts"])
def test_a_fit_to_noisy_counts_resumes_to_the_maximum(schuss, path):
    """Given its arrivals, a week's cases are Poisson, and so are the arrivals."""
    fit, cases = resumed_fit(schuss, path), np.array([3, 7, 4, 6, 5, 2, 8, 5])
    arrivals = np.arange(100)[:, None]
    chances = stats.poisson.pmf(arrivals, 10) * stats.poisson.pmf(cases, arrivals / 2)
    assert fit["rates"]["k"] == pytest.approx(2 * cases.mean(), rel=0.04)
    assert fit["log_likelihood"] == pytest.approx(np.log(chances.sum(axis=0)).sum(), abs=0.2)


@each_stored(".pickle", PICKLES)
def test_a_pickle_predicts_as_it_did_and_learns_on(path):
    model, X, y, predictions = pickle.loads(path.read_bytes())
    X, y = np.array(X), np.array(y)
    np.testing.assert_allclose(model.predict(X), predictions, rtol=1e-5, atol=1e-6)
    before = model.score(X, y)
    learn = getattr(model, "partial_fit", model.fit)
    assert learn(X, y).score(X, y) > before - 0.05 * abs(before)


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

    model, log = folder / f"{name}.safetensors", folder / DETECTORS[name]
    found = schuss("detect", "score", model, log).stdout
    expected = (folder / f"{name}.alerts").read_text()
    for key in ("kind", "source"):
        assert column(key, found) == column(key, expected) != []
    assert column("score", found) == pytest.approx(column("score", expected), abs=0.01)
