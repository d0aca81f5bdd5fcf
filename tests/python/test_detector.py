"""schuss.Detector, beside the command line."""

import json
import pickle
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.flows import FIELDS, START, eve_event, json_lines, office, probes, zeek_log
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


def test_a_notice_names_the_method_that_updates():
    benign = np.random.default_rng(0).lognormal(size=(4000, 4))
    detector = Detector(benign_only=True).fit(benign)
    with pytest.warns(match="threshold rises .* with its method update$"):
        detector.calibrate(1e6 * benign)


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


@pytest.fixture
def table():
    """Labels first, and the attacks last."""
    random = np.random.default_rng(0)
    attacks = np.arange(1000) >= 900
    sizes = random.lognormal(np.where(attacks[:, None], [6, 1, 6], [3, 1, 6]), 0.3).round(1)
    return pd.DataFrame({"label": attacks.astype(int)} | dict(zip("abc", sizes.T, strict=True)))


def test_labels_beside_an_array_move_no_column(table):
    X, y = table[list("abc")].to_numpy(), table["label"]
    for detector in (Detector().fit(table), Detector(benign_only=True).fit(X[:900])):
        assert detector.evaluate(X, y)["auc"] > 0.99


def test_another_librarys_frame_goes_by_name(table):
    class OtherFrame(dict):
        columns = ("c", "b", "a")

    detector = Detector().fit(table)
    scores = detector.decision_function(OtherFrame(table.items()))
    np.testing.assert_array_equal(scores, detector.decision_function(table))


def test_shuffled_row_numbers_are_no_feature(table, tmp_path):
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv")
    for flows in (tmp_path / "t.csv", pd.read_csv(tmp_path / "t.csv")):
        assert Detector().fit(flows).summary_["features"] == list("abc")


def test_labels_that_start_with_attacks_are_not_learnt_as_benign(table):
    flows = table[list("abc")].assign(verdict=np.where(table["label"], "flood", "normal"))
    with pytest.raises(Error, match=r"'verdict'.*'normal'"):
        Detector(benign_only=True).fit(pd.concat(20 * [flows[900:]] + [flows]))


def test_a_number_that_means_missing_does_so_in_every_form(table, tmp_path):
    detector = Detector(missing="-999").fit(table)
    expected = detector.decision_function(table.assign(b=np.nan))
    marked = table.assign(b=-999.0)
    marked.to_csv(tmp_path / "csv", index=False)
    marked.to_json(tmp_path / "json", orient="records", lines=True)
    for flows in (marked, tmp_path / "csv", tmp_path / "json"):
        np.testing.assert_array_equal(detector.decision_function(flows), expected)


def test_a_skipped_row_keeps_its_place(table):
    detector = Detector(skip_malformed=True).fit(table)
    expected = detector.decision_function(table)
    bad = [0, 499, 500, 999]
    table = table.astype(object)
    table.loc[bad, "b"] = "oops"
    expected[bad] = np.nan
    with pytest.warns(match="skipped the table"):
        np.testing.assert_array_equal(detector.decision_function(table), expected)
        assert list(detector.predict_kind(table)[-2:]) == ["attack", None]


def test_an_alert_has_a_frames_own_time_and_id(flows):
    times = pd.to_datetime(flows["ts"], unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
    last = Detector().fit(flows).alerts(flows.assign(ts=times, uid=2**60 + flows.index))[-1]
    assert last["id"] == str(2**60 + 1599)
    assert last["time"] == pytest.approx(flows["ts"].iloc[-1], abs=1e-3)


def test_an_index_of_times_or_names_is_part_of_the_flows(flows):
    flows = flows.assign(ts=pd.to_datetime(flows["ts"], unit="s"))
    expected = Detector().fit(flows).decision_function(flows)
    by_time = flows.set_index("ts")
    for frame in (by_time, by_time.rename_axis(None), flows.set_index(["ts", "id.orig_h"])):
        np.testing.assert_array_equal(Detector().fit(frame).decision_function(frame), expected)
        np.testing.assert_array_equal(Detector().fit(flows).decision_function(frame), expected)


def test_a_frame_of_suricatas_events_is_read_as_its_file_is(tmp_path):
    events = [eve_event(flow, i) for i, flow in enumerate(office(900) + probes(60, START + 90))]
    for place in range(0, 900, 3):
        common = {key: value for key, value in events[place].items() if key not in ("flow", "tcp")}
        events[place] = common | {"event_type": "dns", "dns": {"rrname": "example.org"}}
    (log := tmp_path / "eve.json").write_text(json_lines(events))
    expected = Detector(benign_only=True).fit(log).decision_function(log)
    stream = pa.Table.from_struct_array(pa.array(events)).to_reader()
    scores = Detector(benign_only=True).fit(log).decision_function(stream)
    np.testing.assert_array_equal(scores[~np.isnan(scores)], expected)
    for frame in (pd.json_normalize(events), pd.read_json(log, lines=True)):
        scores = Detector(benign_only=True).fit(frame).decision_function(frame)
        assert list(np.flatnonzero(np.isnan(scores))) == list(range(0, 900, 3))
        np.testing.assert_array_equal(scores[~np.isnan(scores)], expected)

    lookups = [event for event in events if event["event_type"] == "flow" and "tcp" not in event]
    log.with_name("udp.json").write_text(json_lines(lookups))
    detector = Detector(benign_only=True).fit(log)
    np.testing.assert_array_equal(
        detector.decision_function(pd.DataFrame(lookups)),
        detector.decision_function(log.with_name("udp.json")),
    )


def test_many_flows_are_sampled_evenly():
    """The sample must cover the last fifth of the flows, which alone has large values."""
    X = np.random.default_rng(0).lognormal(3, 0.3, (300_000, 1))
    X[240_000:] *= 1000
    detector = Detector(benign_only=True).fit(X)
    assert detector.summary_["threshold_rows"] == pytest.approx(150_000 / 4, rel=0.02)
    # The whole budget of 1% would be 5% of that fifth.
    assert detector.predict(X[280_000:]).mean() < 0.06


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


def test_incidents_are_those_of_the_command_line(schuss, flows, tmp_path):
    detector = Detector().fit(tmp_path / "conn.log")
    detector.save(tmp_path / "model")
    printed = schuss("detect", "incidents", "model", "conn.log").stdout.splitlines()
    found = detector.incidents(tmp_path / "conn.log", report=tmp_path / "page")
    assert found == [json.loads(line) for line in printed]
    assert found[0]["summary"] in (tmp_path / "page").read_text()
    (worst,) = detector.incidents(flows, top=1, ecs=True)
    assert (worst["rule"]["name"], worst["event"]["id"]) == ("scan", found[0]["id"])

    def stop(incident):
        raise InterruptedError(incident["status"])

    with pytest.raises(InterruptedError, match="open"):
        detector.watch_incidents(tmp_path / "conn.log", stop, min_score=found[0]["score"] - 1)
