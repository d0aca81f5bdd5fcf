"""schuss.study."""

import pickle
import re

import pytest
from sklearn.datasets import load_wine

import schuss


def test_a_study_gives_a_table_a_report_and_the_runs_that_train_makes(tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    common = {"test": (X[1::2], y[1::2]), "model": "logistic", "epochs": 3}
    vary = {"batch_size": [1, "full"]}
    result = schuss.study(X[::2], y[::2], vary=vary, seeds=2, output=tmp_path / "out", **common)
    result = pickle.loads(pickle.dumps(result))
    assert list(result.table.batch_size) == ["1", "full"]
    run = result.runs.query("batch_size == 'full' and seed == 2")
    alone = schuss.train(X[::2], y[::2], batch_size="full", seed=2, **common)
    assert run["test.loss"].item() == alone.summary_["test"]["loss"]
    assert result.html == (tmp_path / "out" / "report.html").read_text()
    assert "&lt;svg" in result._repr_html_()
    with pytest.raises(schuss.UsageError, match="batch_size must be"):
        schuss.study(X, y, vary={"batch_size": [1, 0]})


def test_a_study_with_a_folder_keeps_its_runs_when_its_files_cannot_be_written(tmp_path):
    X, y = load_wine(return_X_y=True)
    options = {"vary": {"epochs": [1, 2]}, "model": "logistic", "test": (X, y), "output": tmp_path}
    (tmp_path / "report.html").mkdir()
    with pytest.raises(schuss.Error, match="report"):
        schuss.study(X, y, **options)
    log = (tmp_path / "finished-runs.txt").read_text()
    kept = [float(number) for number in re.findall(r"(?<=[\[,:])\d[\d.e+-]*", log)]
    (tmp_path / "report.html").rmdir()
    for seconds in schuss.study(X, y, **options).runs.train_seconds:
        assert pytest.approx(seconds, rel=1e-6) in kept
    assert not (tmp_path / "finished-runs.txt").exists()
