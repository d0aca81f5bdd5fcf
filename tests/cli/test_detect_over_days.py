"""A detector that is left running: dirty training data, slow attacks and drift."""

import json
import re

import numpy as np
import pytest

from benchmarks.flows import FIELDS, START, office, probes, zeek_log

DAY = 86_400


def day_of(seed, count=6000):
    """An office's flows at random times of a day."""
    times = START + np.sort(np.random.default_rng(seed).uniform(0, DAY, count))
    return [flow | {"ts": round(t, 6)} for flow, t in zip(office(count, seed), times, strict=True)]


def planted(times, **fields):
    """Flows that look usual, from a host of their own."""
    own = {"uid": "planted", "id.orig_h": "10.0.9.9", "id.resp_h": "203.0.113.1"} | fields
    flows = office(len(times), 99)
    return [flow | own | {"ts": round(START + t, 6)} for flow, t in zip(flows, times, strict=True)]


def log_of(flows):
    return zeek_log(sorted(flows, key=lambda flow: flow["ts"]))


def train(schuss, flows):
    return schuss("detect", "train", "-", "--benign-only", "-o", "m", input=log_of(flows))


def score(schuss, flows):
    return schuss("detect", "score", "m", "-", input=log_of(flows))


def alerts(schuss, flows):
    return [json.loads(line) for line in score(schuss, flows).stdout.splitlines()]


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_attacks_in_training_still_rank_first_and_are_listed(schuss, tmp_path, share):
    def thefts(count, seed):
        big = {"orig_bytes": 10**8, "orig_ip_bytes": 10**8, "orig_pkts": 10**5, "label": "theft"}
        return [flow | big for flow in office(count, seed)]

    (tmp_path / "dirty.log").write_text(zeek_log(office(4000) + thefts(int(4000 * share), 1)))
    test = [flow | {"label": "benign"} for flow in office(1000, 2)] + thefts(200, 3)
    (tmp_path / "test.log").write_text(zeek_log(test, [*FIELDS, "label"]))
    options = ("--benign-only", "--no-host-counts", "-o", "m")
    groups = schuss.json("detect", "train", "dirty.log", *options)["rare_groups"]
    assert schuss.json("detect", "eval", "m", "test.log")["auc"] > 0.99
    listed = [group for group in groups if group["fields"].get("orig_bytes") == "100000000"]
    assert groups[0] in listed
    assert sum(group["share"] for group in listed) == pytest.approx(share, rel=0.3)
    assert "orig_bytes 100000000" in schuss("info", "m").stdout


def test_scores_grow_with_the_size_of_an_upload(schuss):
    train(schuss, day_of(0))
    sizes = [10**6, 10**7, 10**9, 5 * 10**10]
    flows = [
        flow
        for i, size in enumerate(sizes)
        for flow in planted([i], **{"id.orig_h": f"10.0.9.{i}", "orig_bytes": size})
    ]
    odd, *uploads = (a["score"] for a in alerts(schuss, planted([-1], history="^dDa") + flows))
    assert len(uploads) == 4 and np.diff(uploads).min() > 5 and uploads[-1] > 2 * odd


def beacon(period):
    gaps = period * np.random.default_rng(period).uniform(0.8, 1.2, DAY // period)
    return planted(gaps.cumsum())


SLOW_SCAN = np.linspace(0, DAY, 1200)
SLOW_ATTACKS = [
    ("pair_regular_minutes", beacon(45)),
    ("pair_regular_minutes", beacon(900)),
    ("source_bytes_4h", planted(np.random.default_rng(0).uniform(0, DAY, 900), orig_bytes=9000)),
    (
        "source_new_hosts_4h",
        [f | {"id.resp_h": f"10.8.{i // 200}.{i % 200}"} for i, f in enumerate(planted(SLOW_SCAN))],
    ),
    ("source_ports_4h", [f | {"id.resp_p": 1000 + i} for i, f in enumerate(planted(SLOW_SCAN))]),
]


@pytest.mark.parametrize(("field", "attack"), SLOW_ATTACKS, ids=[name for name, _ in SLOW_ATTACKS])
def test_a_slow_attack_raises_alerts_for_as_long_as_it_lasts(schuss, field, attack):
    train(schuss, day_of(0))
    found = alerts(schuss, day_of(1) + attack)
    shown = [alert for alert in found if field in (r["field"] for r in alert["reasons"])]
    assert {alert["id"] for alert in shown} == {"planted"}
    late = [alert["time"] for alert in shown if alert["time"] > START + DAY / 2]
    assert 8 <= len(late) <= 14 and np.diff(late).max() < 2 * 3600
    assert sum(alert["id"] != "planted" for alert in found) < 0.02 * 6000


def test_a_beacon_in_training_is_not_taken_as_normal(schuss):
    train(schuss, day_of(0) + beacon(300))
    worst = max(alerts(schuss, day_of(1) + beacon(200)), key=lambda alert: alert["score"])
    assert worst["reasons"][0]["field"] == "pair_regular_minutes"


def test_score_tells_drift_from_usual_days_and_from_a_scan(schuss):
    def mail(flows):
        return [flow | {"id.resp_p": 25, "service": "smtp"} for flow in flows]

    train(schuss, day_of(0))
    assert "drifted" not in score(schuss, day_of(1) + probes(1000)).stderr
    changed = day_of(1) + mail(day_of(2, 1000))
    assert score(schuss, changed).stderr.count("the traffic has drifted") == 1
    schuss("detect", "calibrate", "m", "-", "-o", "m", input=log_of(changed))
    assert "are unusual" not in score(schuss, day_of(3) + mail(day_of(4, 1000))).stderr

    train(schuss, day_of(0) + mail(day_of(2, 2500)[::100]))
    schuss("detect", "calibrate", "m", "-", "-o", "m", input=log_of(day_of(1) + mail(day_of(2))))
    assert "smtp" in score(schuss, day_of(3) + mail(day_of(4))).stderr


STRICT = ("--false-alarm-rate", 0.002, "-o", "m")


def calibrate(schuss, log):
    return schuss("detect", "calibrate", "m", "-", *STRICT, input=log).stderr


def test_a_scan_in_calibration_does_not_hide_a_milder_one(schuss):
    train(schuss, day_of(0))
    assert "look like scans" not in calibrate(schuss, log_of(day_of(1)))
    # It has most of the day's flows, but few of its minutes.
    dirty = day_of(1) + probes(8000, START + 5000)
    assert "look like scans" in calibrate(schuss, log_of(dirty))
    found = [alert["id"][0] for alert in alerts(schuss, day_of(2) + probes(200, START + 5000))]
    assert found.count("P") > 150 and found.count("C") < 2 * 0.002 * 6000

    vouched = [flow | {"label": "benign"} for flow in sorted(dirty, key=lambda flow: flow["ts"])]
    assert "look like scans" not in calibrate(schuss, zeek_log(vouched, [*FIELDS, "label"]))
    assert len(alerts(schuss, dirty)) <= 0.002 * len(dirty)


def flood(count, start):
    """Usual flows from 250 hosts to one server, within five minutes."""
    flows = planted(start + np.linspace(0, 300, count), **{"id.resp_h": "192.0.2.1"})
    return [flow | {"id.orig_h": f"198.51.100.{i % 250}"} for i, flow in enumerate(flows)]


def planted_alerts(schuss, flows):
    return sum(alert["id"] == "planted" for alert in alerts(schuss, flows))


@pytest.mark.parametrize("count", [600, 20_000])
def test_a_flood_in_training_does_not_hide_the_next(schuss, count):
    assert "bursts" not in train(schuss, day_of(0)).stderr
    notice = train(schuss, day_of(0) + flood(count, 5000)).stderr
    share = float(re.search(r"left out ([\d.]+)% of the flows", notice)[1])
    assert share == pytest.approx(100 * count / (6000 + count), abs=1)
    found = [alert["id"] for alert in alerts(schuss, day_of(1) + flood(600, 40_000))]
    assert found.count("planted") > 400 and len(found) - found.count("planted") < 0.02 * 6000


def test_a_flood_in_an_update_does_not_hide_the_next(schuss):
    train(schuss, day_of(0))
    dirty = log_of(day_of(1) + flood(2000, 5000))
    schuss("detect", "train", "-", "--benign-only", "--init", "m", "-o", "m", input=dirty)
    assert planted_alerts(schuss, day_of(2) + flood(2000, 40_000)) > 1800


def test_bursts_that_come_hourly_or_are_labelled_benign_are_usual(schuss):
    later = day_of(1) + flood(600, 40_000)
    hourly = [flow for hour in range(24) for flow in flood(600, 3600 * hour)]
    assert "bursts" not in train(schuss, day_of(0) + hourly).stderr
    assert planted_alerts(schuss, later) < 60

    flows = [flow | {"label": "benign"} for flow in flood(600, 5000)] + day_of(0)
    log = zeek_log(sorted(flows, key=lambda flow: flow["ts"]), [*FIELDS, "label"])
    done = schuss("detect", "train", "-", "--benign-only", "-o", "m", input=log)
    assert "bursts" not in done.stderr
    assert planted_alerts(schuss, later) < 60


def test_an_upload_in_training_does_not_use_up_a_small_budget(schuss):
    def uploads(size):
        hosts = [{"id.orig_h": f"10.0.9.{i}", "orig_bytes": size} for i in range(20)]
        return [flow for i, own in enumerate(hosts) for flow in planted([4000 * i], **own)]

    dirty = log_of(day_of(0) + uploads(10**10))
    done = schuss("detect", "train", "-", "--benign-only", *STRICT, input=dirty)
    assert "look like scans" in done.stderr
    found = [alert["id"] for alert in alerts(schuss, day_of(1) + uploads(10**7))]
    assert found.count("planted") == 20


def test_calibration_meets_the_budget_on_a_network_that_has_grown(schuss):
    def busy(seed):
        return [flow | {"ts": START + (flow["ts"] - START) / 1000} for flow in day_of(seed)]

    train(schuss, day_of(0))
    assert len(alerts(schuss, busy(2))) > 3000
    assert "look like scans" not in calibrate(schuss, log_of(busy(1)))
    assert len(alerts(schuss, busy(2))) < 60


def test_calibration_says_when_odd_flows_lift_the_threshold(schuss):
    train(schuss, day_of(0))
    assert "threshold rises" not in calibrate(schuss, log_of(day_of(1)))
    odd = [flow | {"resp_bytes": 10**10, "history": "^dDa"} for flow in day_of(2, 100)]
    assert "threshold rises" in calibrate(schuss, log_of(day_of(1) + odd))


def test_an_attack_is_named_only_near_those_of_training(schuss):
    flows = [flow | {"label": "benign"} for flow in office(3000)]
    flows += [flow | {"label": "scan"} for flow in probes(200, START + 300)]
    schuss("detect", "train", "-", "-o", "m", input=zeek_log(flows, [*FIELDS, "label"]))
    assert {alert["kind"] for alert in alerts(schuss, probes(100))} == {"scan"}
    floods = [flow | {"orig_pkts": 10**6, "orig_ip_bytes": 10**8} for flow in probes(100)]
    assert {alert["kind"] for alert in alerts(schuss, floods)} == {"unknown"}
