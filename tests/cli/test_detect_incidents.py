"""schuss detect incidents, and what it shares with score: rules, folders, times and ECS."""

import gzip
import ipaddress
import json
import math
import random
import signal
from datetime import datetime, timezone

import pytest

from benchmarks.flows import (
    FIELDS,
    START,
    json_lines,
    office,
    probes,
    zeek_header,
    zeek_lines,
    zeek_log,
)

LATER = START + 86_400


@pytest.fixture
def run(schuss):
    """Gives the lines that a command prints for some flows, or for a path."""
    schuss("detect", "train", "-", "--benign-only", "-o", "m", input=zeek_log(office(3000)))

    def lines(flows, *options, command="incidents"):
        if isinstance(flows, list):
            (schuss.folder / "log").write_text(zeek_log(flows))
            flows = "log"
        printed = schuss("detect", command, "m", flows, *options).stdout
        return [json.loads(line) for line in printed.splitlines()]

    return lines


def in_order(*parts):
    return sorted((flow for part in parts for flow in part), key=lambda flow: flow["ts"])


def flood(count, start, sources):
    """Ordinary requests to one server, 200 a second."""
    usual = [flow for flow in office(4 * count, 5) if flow["id.resp_p"] == 80][:count]
    return [
        flow
        | {"ts": round(start + i / 200, 3), "uid": f"F{i}", "id.resp_h": "192.0.2.3"}
        | {"id.orig_h": str(ipaddress.ip_address("198.18.0.0") + i % sources)}
        for i, flow in enumerate(usual)
    ]


def upload(time, source="10.0.0.5", count=8):
    flow = next(flow for flow in office(20) if flow["id.resp_p"] == 443)
    sent = {"orig_bytes": 10**8, "orig_ip_bytes": 104 * 10**6, "orig_pkts": 70_000}
    sent |= {"id.orig_h": source, "id.resp_h": "203.0.113.9"}
    return [flow | sent | {"ts": time + i, "uid": f"U{i}"} for i in range(count)]


def busy_day():
    attacks = probes(300, LATER + 20), flood(3000, LATER + 100, 2500), upload(LATER + 50.5)
    return in_order(office(2000, 1, LATER), *attacks)


def test_each_attack_is_one_incident_of_its_kind(run):
    found = run(busy_day())
    assert [x["score"] for x in found] == sorted((x["score"] for x in found), reverse=True)
    by_kind = {incident["kind"]: incident for incident in found[:3]}
    assert [x["kind"] for x in found[3:]] == ["unusual"] * len(found[3:])
    scan, flooded, sent = (by_kind[kind] for kind in ("scan", "flood", "upload"))

    assert scan["summary"] == "scan from 10.0.0.99 to 192.0.2.200, 300 ports"
    assert (scan["flows"], scan["first"], scan["last"]) == (300, LATER + 20, LATER + 22.99)
    assert "destination_port" not in scan
    assert (flooded["destination"], flooded["destination_port"]) == ("192.0.2.3", 80)
    assert "source" not in flooded and flooded["sources"] == pytest.approx(2500, rel=0.15)
    assert (sent["source"], sent["destination"]) == ("10.0.0.5", "203.0.113.9")
    assert run("log", "--top", 2) == found[:2]
    assert run("log", "--threads", 1) == run("log", "--threads", 3) == found


def test_an_incident_sums_up_its_alerts(run):
    alerts = run(probes(40), command="score")
    (incident,) = run("log")
    top = max(alert["score"] for alert in alerts)
    total = top + math.log(sum(math.exp(alert["score"] - top) for alert in alerts))
    assert incident["score"] == pytest.approx(total, abs=0.003)
    assert all(sample in alerts for sample in incident["samples"])
    assert incident["samples"][0] == alerts[0] and incident["samples"][-1] == alerts[-1]
    assert max(sample["score"] for sample in incident["samples"]) == top
    for reason in incident["reasons"]:
        cited = [r for alert in alerts for r in alert["reasons"] if r["field"] == reason["field"]]
        assert reason.pop("alerts") == len(cited) and reason in cited
    assert run("log", "--min-score", total + 0.01) == []


@pytest.mark.parametrize("seed", range(3))
def test_each_alert_is_in_just_one_incident(run, seed):
    """With more sources than are kept open, crowds, late flows and a clock that goes back."""
    draw = random.Random(seed)
    hosts = 20_000 if seed == 0 else 30
    flows = [
        flow
        | {"ts": START + i % 6000 * seed * 3 - draw.expovariate(0.02)}
        | {"id.orig_h": f"h{draw.randrange(hosts)}", "id.resp_h": f"v{draw.randrange(hosts)}"}
        for i, flow in enumerate(probes(12_000))
    ]
    found = run(flows, "--min-score", 0, "--top", "all")
    assert sum(incident["alerts"] for incident in found) == len(run("log", command="score"))
    assert len({incident["id"] for incident in found}) == len(found)


def test_a_long_silence_ends_an_incident_and_a_wrong_time_does_not(run):
    parts = [probes(30, START + hours * 3600) for hours in (0, 3, 8)]
    stray = office(1, 1, 2 * START)
    flows = [*parts[0], *stray, *parts[1], *parts[2]]
    for log in (flows, flows[::-1]):
        scans = [x for x in run(log) if x.get("source") == "10.0.0.99"]
        assert sorted(scan["flows"] for scan in scans) == [30, 60]


def test_incidents_of_one_sort_make_way_for_others(run):
    days = [probes(40, START + day * 86_400) for day in range(3)]
    (alone,) = run(days[0])
    scores = [incident["score"] for incident in run(in_order(*days))]
    assert scores == pytest.approx([alone["score"] - math.log(k) for k in (1, 2, 3)], abs=0.05)


def test_a_crowd_is_one_incident_and_hides_no_other(run):
    crowd = [
        flow | {"ts": START + 5 * i, "id.orig_h": f"198.18.0.{i}", "id.resp_p": 23}
        for i, flow in enumerate(probes(60))
    ]
    theft = [upload(START + 200, count=1)[0] | {"id.resp_h": "192.0.2.200"}]
    found = run(in_order(crowd, theft), "--min-score", 0)
    assert {x["summary"]: x["flows"] for x in found} == {
        "unusual from 60 hosts to 192.0.2.200, port 23": 60,
        "upload from 10.0.0.5 to 192.0.2.200, port 443": 1,
    }


def test_slow_attacks_count_their_flows_between_alerts(run):
    usual = next(flow for flow in office(20) if flow["id.resp_p"] == 443)
    draw = random.Random(1)
    beacon = [
        usual | {"ts": LATER + 120 * i + draw.uniform(-9, 9), "id.orig_h": "b"} for i in range(400)
    ]
    scan = [
        usual | {"ts": LATER + draw.uniform(0, 14_400), "id.orig_h": "s", "id.resp_h": f"v{i}"}
        for i in range(900)
    ]
    found = {x["kind"]: x for x in run(in_order(beacon, scan))}
    assert set(found) == {"beacon", "scan"}
    for incident, flows in ((found["beacon"], beacon), (found["scan"], scan)):
        first, last = incident["first"] - 1e-3, incident["last"] + 1e-3
        assert incident["flows"] == sum(first < flow["ts"] < last for flow in flows)
        assert incident["flows"] > 5 * incident["alerts"]
    assert found["scan"]["destinations"] == found["scan"]["flows"]


def test_a_scans_bystanders_are_no_flood_but_a_flood_beside_it_is(run):
    scan = [flow | {"id.resp_h": "192.0.2.3"} for flow in probes(900)]
    for count, kinds in ((20, ["scan"]), (2000, ["flood", "scan"])):
        found = run(in_order(scan, flood(count, START + 8, count)), "--min-score", 0)
        assert sorted(incident["kind"] for incident in found) == kinds
        assert [x["source"] for x in found if x["kind"] == "scan"] == ["10.0.0.99"]


def test_incidents_open_and_close_as_a_log_grows(schuss, run, tmp_path):
    first, second = probes(50), upload(LATER) + office(5, 1, LATER)
    expected = {incident["kind"]: incident for incident in run(first + second)}
    (tmp_path / "live").write_text(zeek_log(first))
    process = schuss.start("detect", "incidents", "m", "live", "--follow", "--report", "page")

    def next_with(status):
        while (line := json.loads(process.stdout.readline())).pop("status") != status or (
            "part_of" in line
        ):
            pass
        return line

    try:
        assert next_with("open")["source"] == "10.0.0.99"
        with open(tmp_path / "live", "a") as log:
            log.write(zeek_lines(second))
        assert next_with("closed") == expected["scan"]
        process.send_signal(signal.SIGINT)
        assert next_with("closed") == expected["upload"]
        assert process.wait(60) == 130
    finally:
        process.kill()
    assert "upload from 10.0.0.5" in (tmp_path / "page").read_text()


def test_the_report_keeps_text_as_text(schuss, run, tmp_path):
    run(
        [flow | {"id.orig_h": "<b>&", "uid": "<script>"} for flow in probes(50)], "--report", "page"
    )
    page = (tmp_path / "page").read_text()
    assert "<svg" in page and "scan from &#60;b&#62;&#38;" in page and "2023-11-14 22:13:20" in page
    assert "<b>" not in page and "<script" not in page
    assert run([], "--report", "page") == [] and "<svg" not in (tmp_path / "page").read_text()
    schuss("detect", "incidents", "m", "log", "--report", "log", status=2)


def test_networks_and_ports_are_allowed_as_ipaddress_has_it(schuss, run, tmp_path):
    draw = random.Random(1)
    bases = [ipaddress.ip_address(base) for base in ("10.0.0.0", "fd00::")]

    def host():
        return draw.choice(bases) + draw.randrange(1024)

    def network():
        address = host()
        return ipaddress.ip_network((address, address.max_prefixlen - draw.randrange(9)), False)

    flows = [flow | {"id.orig_h": host(), "id.resp_h": host()} for flow in probes(600)]
    either, sources, victim = network(), [network() for _ in range(9)], network()
    rules = (
        f"\ufeff# known\r\n{either}\r\n\r\nFROM {', '.join(map(str, sources))} port 1000-1299,1400"
    )
    (tmp_path / "rules").write_text(f"{rules}  # scanners\r\nto {victim}")

    def is_allowed(flow):
        source, destination, port = (flow[key] for key in ("id.orig_h", "id.resp_h", "id.resp_p"))
        scans = any(source in x for x in sources) and (port < 1300 or port == 1400)
        return scans or source in either or destination in either or destination in victim

    left = [alert["id"] for alert in run(flows, "--allow", "rules", command="score")]
    assert left == [flow["uid"] for flow in flows if not is_allowed(flow)] and 99 < len(left) < 590


def test_a_rule_may_allow_one_kind(schuss, run, tmp_path):
    (tmp_path / "rules").write_text("from 10.0.0.99 kind upload\n")
    flows = upload(START - 9000, "10.0.0.99") + probes(50)
    assert [x["kind"] for x in run(flows, "--allow", "rules")] == ["scan"]
    assert "8 allowed" in schuss("detect", "incidents", "m", "log", "--allow", "rules").stderr
    faults = [
        "10.0.0.300",
        "10.0.0.0/33",
        "10.0.0.1:80",
        "10.0.0.x",
        "10.0.0.1#scanner",
        "[10.0.0.1]",
        "to 10.0.0.1 from any",
        "port 9-1",
        "kind theft",
        "to",
        "a b",
    ]
    for fault in faults:
        (tmp_path / "rules").write_text(f"port 53\n{fault}\n")
        message = schuss.error("detect", "incidents", "m", "log", "--allow", "rules")
        assert "rules, line 2" in message and f"'{fault.split()[-1]}'" in message


def test_a_folder_is_one_log_in_the_order_of_time(schuss, run, tmp_path):
    flows = in_order(office(1200, 1), probes(300, START + 59))
    names = ["old/conn.log.10.gz", "conn.log.2.gz", "conn.log.1", "conn.log"]
    (tmp_path / "logs/old").mkdir(parents=True)
    (tmp_path / "logs/loop").symlink_to(tmp_path / "logs")
    for i, name in enumerate(names):
        text = zeek_log(flows[375 * i : 375 * (i + 1)]).encode()
        (tmp_path / "logs" / name).write_bytes(gzip.compress(text) if "gz" in name else text)
    (tmp_path / "logs/dns.log").write_text(zeek_log(flows[:50], FIELDS[:7]))
    (tmp_path / "logs/conn.log.3.gz").write_bytes(b"\x1f\x8bdamaged")
    (tmp_path / "logs/conn.log.4").write_text(zeek_header())

    paths = [f"logs/{name}" for name in names]
    done = schuss("detect", "score", "m", "logs")
    assert done.stdout == schuss("detect", "score", "m", *paths).stdout != ""
    assert "dns*" in done.stderr and "conn.log.3.gz" in done.stderr
    assert (run("logs")[0]["flows"], run("logs")[0]["samples"][0]["file"]) == (300, paths[1])
    schuss("detect", "train", "logs", "--benign-only", "-o", "a")
    schuss("detect", "train", *paths, "--benign-only", "-o", "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    (tmp_path / "none").mkdir()
    assert "no log" in schuss.error("detect", "score", "m", "none")


def test_a_followed_folder_goes_on_in_its_live_log(schuss, run, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/conn.log.1").write_text(zeek_log(probes(1, name="old")))
    (tmp_path / "logs/conn.log").touch()
    process = schuss.start("detect", "score", "m", "logs", "--follow")
    try:
        assert json.loads(process.stdout.readline())["id"] == "old0"
        (tmp_path / "logs/conn.log").write_text(zeek_log(probes(1, name="new")))
        assert json.loads(process.stdout.readline())["id"] == "new0"
    finally:
        process.kill()


@pytest.mark.parametrize("options", [[], ["--no-host-counts"]])
def test_times_come_out_in_one_form(schuss, options):
    schuss(
        "detect", "train", "-", "--benign-only", "-o", "m", *options, input=zeek_log(office(999))
    )
    forms = [START + 0.25, 1000 * START + 250, "2023-11-14T23:13:20.25+01:00"]
    text = json_lines(probes(1)[0] | {"ts": form} for form in forms)
    printed = schuss("detect", "score", "m", "-", input=text).stdout
    assert printed.count(f'"time":{START}.25,') == 3


def test_ecs_has_the_same_facts(run):
    def utc(time):
        text = datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="milliseconds")
        return text.replace("+00:00", "Z")

    (plain,), (ecs,) = run(probes(50)), run("log", "--ecs")
    assert ecs["@timestamp"] == ecs["event"]["start"] == utc(plain["first"])
    assert (ecs["event"]["end"], ecs["event"]["risk_score"]) == (utc(plain["last"]), plain["score"])
    assert (ecs["event"]["kind"], ecs["rule"]["name"]) == ("alert", "scan")
    assert ecs["source"] == {"address": "10.0.0.99", "ip": "10.0.0.99"}
    assert (ecs["message"], ecs["schuss"]["flows"]) == (plain["summary"], 50)

    named = [flow | {"id.resp_h": "printer"} for flow in probes(2)]
    alert, group = run(named, "--ecs", "--group", 5, command="score")
    assert alert["destination"] == {"address": "printer", "domain": "printer", "port": 1000}
    assert (alert["event"]["id"], alert["@timestamp"]) == ("P0", utc(START))
    assert (group["schuss"]["repeats"], group["event"]["end"]) == (1, utc(START + 0.01))
