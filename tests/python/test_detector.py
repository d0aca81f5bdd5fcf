"""schuss.Detector, beside the command line."""

import json
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.flows import FIELDS, START, office, probes, zeek_log
from schuss import Detector, Error, UsageError, load

pytestmark = pytest.mark.filterwarnings("ignore:the threshold rests")


@pytest.fixture
def flows(tmp_path):
    rows = [flow | {"label": "benign"} for flow in office(1500)]
    rows += [flow | {"label": "scan"} for flow in probes(100, START + 150)]
    (tmp_path / "conn.log").write_text(zeek_log(rows, [*FIELDS, "label"]))
    return pd.DataFrame(rows)


def test_frames_files_and_the_command_line_agree(schuss, flows, tmp_path):
    schuss("detect", "train", "conn.log", "--false-alarm-rate", 0.05, "-o", "theirs")
    theirs = load(tmp_path / "theirs")
    X = flows.drop(columns="label")
    ours = Detector(false_alarm_rate=0.05).fit(X, flows["label"])
    scores = theirs.decision_function(tmp_path / "conn.log")
    np.testing.assert_array_equal(ours.decision_function(X), scores)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).decision_function(X), scores)

    ours.save(tmp_path / "ours")
    printed = schuss("detect", "score", "ours", "conn.log").stdout.splitlines()
    assert ours.alerts(tmp_path / "conn.log") == [json.loads(line) for line in printed]
    assert [alert["line"] - 1 for alert in ours.alerts(X)] == list(np.flatnonzero(ours.predict(X)))
    assert ours.evaluate(flows) == schuss.json("detect", "eval", "ours", "conn.log")
    assert set(ours.predict_kind(X)[1500:]) == {"scan"}


def test_arrays_calibration_and_updates():
    random = np.random.default_rng(0)
    X = random.lognormal(3, 0.5, (6000, 4))
    y = (np.arange(6000) % 10 == 0).astype(int)
    X[y == 1, 2] *= 4
    X[5, 1] = np.inf
    detector = Detector(benign_only=True).fit(X[:2000], y[:2000])
    scores = detector.decision_function(X)
    assert detector.evaluate(X, y)["auc"] == pytest.approx(roc_auc_score(y, scores))
    assert roc_auc_score(y, scores) > 0.8

    benign = X[2000:][y[2000:] == 0]
    assert detector.calibrate(benign, false_alarm_rate=0.1).predict(benign).sum() in range(350, 361)
    with pytest.warns(match="calibrate it again"):
        detector.update(X[2000:], y[2000:], benign_only=False)
    assert detector.summary_["attacks"] == {"attack": 400}


def test_watching_ends_when_the_callback_raises(flows, tmp_path):
    def stop(alert):
        raise LookupError(alert["kind"])

    with pytest.raises(LookupError):
        Detector().fit(flows).watch(tmp_path / "conn.log", stop)


def test_alerts_come_on_the_callers_thread(flows, tmp_path):
    log = tmp_path / "long.log"
    log.write_text(zeek_log(probes(20_000)))
    threads = []
    detector = Detector(threads=3).fit(flows)
    detector.watch(log, lambda _: threads.append(threading.get_ident()), follow=False)
    assert threads == 20_000 * [threading.get_ident()]


def test_errors(flows):
    with pytest.raises(Error, match="not fitted"):
        Detector().predict(flows)
    with pytest.raises(UsageError, match="false_alarm_rate"):
        Detector(false_alarm_rate=2).fit(flows)
    with pytest.raises(Error, match=r"lacks columns.*'history'"):
        Detector().fit(flows).predict(flows.drop(columns="history"))
