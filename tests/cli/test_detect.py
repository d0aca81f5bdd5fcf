"""schuss detect: training, the layouts, calibration and evaluation."""

import csv
import gzip
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchmarks.flows import FIELDS, START, eve_event, json_lines, office, probes, zeek_log

LATER = START + 5000


def alerts(schuss, model, *data, **options):
    output = schuss("detect", "score", model, *data, **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def write_csv(path, rows, encoding="utf-8", **options):
    with open(path, "w", newline="", encoding=encoding) as file:
        csv.writer(file, **options).writerows(rows)


def labelled(flows, label):
    return [flow | {"label": label} for flow in flows]


def uploads(count, start):
    big = {"orig_bytes": 10**9 + 7, "orig_ip_bytes": 10**9 + 4007, "orig_pkts": 10**6}
    return [flow | big for flow in office(count, 5, start)]


@pytest.fixture
def site(schuss, tmp_path):
    """A detector that has seen an office's traffic and a port scan."""
    flows = labelled(office(3000), "benign") + labelled(probes(200, START + 300), "scan")
    (tmp_path / "train.log").write_text(zeek_log(flows, [*FIELDS, "label"]))
    schuss("detect", "train", "train.log", "-o", "site")
    return "site"


@pytest.fixture
def table():
    """Rows of a table with columns that must not be features, under a header."""
    random = np.random.default_rng(0)
    rows = [
        ["n", "seen", "peer", "token", "bytes", "packets", "service", "tag", "flagged", "verdict"]
    ]
    for i in range(600):
        bad = i % 6 == 0
        sizes = random.lognormal((9 if bad else 5, 2), 0.3).round(1).tolist()
        who = [
            i,
            f"2024-03-01 10:{i // 60:02}:{i % 60:02}",
            f"10.1.{bad:d}.{i % 9}",
            f"t{i * 7:x}z",
        ]
        told = [f"rule{i % 4}" if bad else "clean", int(bad), "flood" if bad else "ok"]
        rows.append([*who, *sizes, ["web", "mail"][i // 6 % 2], *told])
    return rows


def test_names_seen_attacks_and_finds_unseen_ones(schuss, site, tmp_path):
    flows = labelled(office(2000, 1, LATER), "benign") + labelled(probes(100, LATER + 200), "Scan")
    flows += labelled(uploads(50, LATER + 201), "<b>theft</b>")
    (tmp_path / "test.log").write_text(zeek_log(flows, [*FIELDS, "label"]))
    result = schuss.json("detect", "eval", site, "test.log", "--report", "report.html")
    assert result["attacks"] == {
        "scan": {"rows": 100, "detection_rate": 1, "alerts": 100, "named": 100, "seen": True},
        "<b>theft</b>": {"rows": 50, "detection_rate": 1, "alerts": 50, "named": 50, "seen": False},
    }
    found = alerts(schuss, site, "test.log")
    false_alarms = len(found) - 150
    assert result["false_alarm_rate"] == pytest.approx(false_alarms / 2000)
    assert result["accuracy"] == pytest.approx(1 - false_alarms / 2150)
    assert result["auc"] > 0.999
    page = (tmp_path / "report.html").read_text()
    assert "<svg" in page and "theft" in page and "<b>" not in page

    last, flow = found[-1], flows[-1]
    keys = ["time", "id", "source", "source_port", "destination", "destination_port"]
    assert [last[key] for key in keys] == [flow[field] for field in FIELDS[:6]]
    assert last["line"] == 4 + len(flows)
    assert len(last["reasons"]) == 3
    for reason in (r for r in last["reasons"] if r["field"] != "source_bytes_4h"):
        assert reason["field"] in ("orig_bytes", "orig_ip_bytes", "orig_pkts")
        assert reason["value"] == flow[reason["field"]] > 100 * reason["usual"] > 0


def test_host_counts_show_a_sweep_of_ordinary_flows(schuss, tmp_path):
    (tmp_path / "quiet.log").write_text(zeek_log(office(3000)))
    sweep = [
        flow
        | {
            "ts": LATER + i / 200,
            "id.orig_h": "10.0.0.7",
            "id.resp_h": f"10.9.{i // 250}.{i % 250}",
        }
        for i, flow in enumerate(office(1000, 2))
    ]
    (tmp_path / "sweep.log").write_text(zeek_log(sweep))
    schuss("detect", "train", "quiet.log", "--benign-only", "-o", "with")
    schuss("detect", "train", "quiet.log", "--benign-only", "--no-host-counts", "-o", "without")
    found = alerts(schuss, "with", "sweep.log")
    assert len(found) > 950 and len(alerts(schuss, "without", "sweep.log")) < 100
    values = {reason["field"]: reason["value"] for reason in found[-1]["reasons"]}
    assert values["source_hosts_60s"] == pytest.approx(
        np.exp(-np.arange(1000) / 12_000).sum(), abs=3
    )


def test_the_budget_holds_at_night_and_while_the_counts_fill(schuss, tmp_path):
    (tmp_path / "day.log").write_text(zeek_log(office(6000)))
    schuss("detect", "train", "day.log", "--benign-only", "-o", "day")
    for slower in (3, 30):
        night = [flow | {"ts": START + slower * (flow["ts"] - START)} for flow in office(2000, 2)]
        assert len(alerts(schuss, "day", "-", input=zeek_log(night))) < 30
    starts = [
        alerts(schuss, "day", "-", input=zeek_log(office(200, seed))) for seed in range(3, 13)
    ]
    assert sum(map(len, starts)) < 30


def test_the_budget_holds_when_time_goes_back(schuss, tmp_path):
    random = np.random.default_rng(0)

    def campus(seed, start=START):
        flows = office(5000, seed, start)
        return [flow | {"id.orig_h": f"10.0.1.{random.integers(250)}"} for flow in flows]

    def score(flows):
        return schuss("detect", "score", "m", "-", input=zeek_log(flows))

    schuss("detect", "train", "-", "--benign-only", "-o", "m", input=zeek_log(campus(0)))
    monday, tuesday = campus(1), campus(2, START + 86_400)
    for flows in (tuesday + monday, monday[::-1] + tuesday[::-1]):
        done = score(flows)
        assert done.stdout.count("\n") < 200 and "time order" not in done.stderr
    done = score(random.permutation(monday + tuesday))
    assert done.stdout.count("\n") < 200 and "out of time order" in done.stderr


def test_shuffled_flows_give_a_model_without_host_counts(schuss, site, tmp_path):
    (tmp_path / "mixed.log").write_text(
        zeek_log(np.random.default_rng(0).permutation(office(6000)))
    )
    done = schuss("detect", "train", "mixed.log", "--benign-only", "-o", "mixed")
    assert "out of time order" in done.stderr and "source_flows" not in done.stdout
    assert len(alerts(schuss, "mixed", "-", input=zeek_log(office(4000, 2)))) < 60
    update = ("detect", "train", "mixed.log", "--benign-only", "--init", site, "-o", "updated")
    assert "only from flows in time order" in schuss(*update, status=1).stderr


def learns_host_counts(schuss, flows):
    done = schuss("detect", "train", "-", "--benign-only", "-o", "m", input=zeek_log(flows))
    assert ("out of time order" in done.stderr) != ("source_flows" in done.stdout)
    return "source_flows" in done.stdout


@pytest.mark.parametrize("column", ["id.orig_h", "id.resp_h", "proto", "orig_pkts"])
def test_flows_sorted_by_another_column_give_a_model_without_host_counts(schuss, column):
    assert not learns_host_counts(schuss, sorted(office(3000), key=lambda flow: flow[column]))
    assert len(alerts(schuss, "m", "-", input=zeek_log(office(2000, 2)))) < 60


def test_late_flows_and_joined_days_keep_their_host_counts(schuss):
    days = [office(2000, day, START + 86_400 * day) for day in (2, 0, 1)]
    by_end = [sorted(day, key=lambda flow: flow["ts"] + 20 * flow["duration"]) for day in days]
    assert learns_host_counts(schuss, [flow for day in by_end for flow in day])
    assert learns_host_counts(schuss, office(2000, 0, 0) + office(2000, 1, 0))


@pytest.mark.parametrize("names", [{}, {"duration": "lasted", "conn_state": "outcome"}])
def test_durations_as_pandas_writes_them_are_seconds(schuss, tmp_path, names):
    plain = pd.DataFrame(office(1500))
    plain["duration"] = (plain["duration"] ** 5 * 8).round() / 8
    spans = plain.assign(duration=pd.to_timedelta(plain["duration"], unit="s"))
    plain.rename(columns=names).to_csv(tmp_path / "plain.csv", index=False)
    spans = spans.rename(columns=names)
    spans.to_csv(tmp_path / "spans.csv", index=False)
    spans.to_json(tmp_path / "spans.json", orient="records", lines=True, date_format="iso")

    def scores(trained, scored):
        schuss("detect", "train", trained, "--benign-only", "-o", "m")
        return [alert["score"] for alert in alerts(schuss, "m", scored)]

    right = scores("plain.csv", "plain.csv")
    assert right
    for file in ("spans.csv", "spans.json"):
        assert scores("plain.csv", file) == scores(file, "plain.csv") == pytest.approx(right)


def test_calibration_meets_the_budget_on_fresh_traffic(schuss, site, tmp_path):
    def heavier(count, seed):
        flows = [flow | {"duration": 9 * flow["duration"]} for flow in office(count, seed)]
        return zeek_log(labelled(flows, "benign"), [*FIELDS, "label"])

    (tmp_path / "own.log").write_text(heavier(8000, 3))
    (tmp_path / "fresh.log").write_text(heavier(8000, 4))
    schuss("detect", "calibrate", site, "own.log", "--false-alarm-rate", 0.01, "-o", "own")
    rates = [
        schuss.json("detect", "eval", m, "fresh.log")["false_alarm_rate"] for m in (site, "own")
    ]
    assert rates[0] > 0.1 and 0.01 / 1.5 < rates[1] < 0.015
    few = schuss("detect", "calibrate", site, "train.log", "--false-alarm-rate", 1e-5, "-o", "own")
    assert "left out 200 flows" in few.stderr and "calibrate on 2,000,000" in few.stderr


def test_an_update_learns_and_does_not_forget(schuss, site, tmp_path):
    mail = [flow | {"id.resp_p": 25, "service": "smtp"} for flow in office(1500, 6, LATER)]
    new = labelled(mail[:1000], "benign") + labelled(uploads(100, LATER + 100), "theft")
    (tmp_path / "new.log").write_text(zeek_log(new, [*FIELDS, "label"]))
    test = mail[1000:] + probes(100, LATER + 150) + uploads(50, LATER + 151)
    (tmp_path / "test.log").write_text(zeek_log(test))
    assert len(alerts(schuss, site, "test.log")) > 600
    schuss("detect", "train", "new.log", "--init", site, "-o", site)
    kinds = Counter(alert["kind"] for alert in alerts(schuss, site, "test.log"))
    assert kinds["scan"] == 100 and kinds["theft"] == 50 and kinds["unknown"] < 75


def test_zeek_logs_in_every_form_give_the_same_alerts(schuss, site, tmp_path):
    flows = office(300, 1, LATER) + probes(20, LATER + 30)
    extra = ["local_orig", *reversed(FIELDS), "ip_proto"]
    forms = {
        "plain": zeek_log(flows),
        "joined": zeek_log(flows[:99]) + "#close\tnow\n" + zeek_log(flows[99:], extra),
        "edited": zeek_log(flows).replace("#", "  #").replace("\n", " \r\n"),
        "cut": ",".join(FIELDS) + "\n" + zeek_log(flows).split("\n", 4)[4].replace("\t", ","),
        "json": json_lines(flows),
        "sorted": json_lines(dict(sorted(flow.items())) | {"x": {"y": [1]}} for flow in flows),
    }
    results = []
    for name, text in forms.items():
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
        results.append([alert | {"line": 0} for alert in alerts(schuss, site, name)])
    assert len(results[0]) >= 20 and all(result == results[0] for result in results)


def test_suricata_flows_among_other_events(schuss, tmp_path):
    stats = json_lines([{"timestamp": "2023-11-14T22:13:20+0000", "event_type": "stats"}])
    events = [eve_event(flow, i) for i, flow in enumerate(office(1000))]
    (tmp_path / "eve.json").write_text(stats + json_lines(events))
    summary = schuss.json("detect", "train", "eve.json", "--benign-only", "-o", "eve")
    assert {"flow.bytes_toserver", "app_proto", "source_ports_60s"} <= set(summary["features"])
    assert {"flow.alerted", "flow_id", "src_ip", "timestamp"} <= set(summary["left_out"])

    probe = eve_event(probes(1)[0], 2**60 + 1)
    ping = {key: value for key, value in probe.items() if "port" not in key and key != "tcp"}
    ping["flow"] = {key: value for key, value in probe["flow"].items() if key != "state"}
    text = 5000 * stats + json_lines([probe, probe | {"event_type": "alert"}, ping])
    done = schuss("detect", "score", "eve", "-", input=text)
    first, second = map(json.loads, done.stdout.splitlines())
    assert (first["id"], first["time"]) == (str(2**60 + 1), START)
    assert "destination_port" not in second
    assert "2 flows, 2 alerts, 5,001 other events, 0 malformed" in done.stderr


def test_json_is_not_judged_by_its_first_flows_alone(schuss, tmp_path):
    def train(flows, *options):
        (tmp_path / "log").write_text(json_lines(flows))
        return schuss.json("detect", "train", "log", "-o", "m", *options)

    plain = train(office(1000), "--benign-only")
    assert "label" not in plain["left_out"]
    dashes = [{key: flow.get(key, "-") for key in FIELDS} for flow in probes(200) + office(200)]
    assert train(dashes, "--benign-only")["features"] == plain["features"]
    assert (
        train(office(1000) + labelled(probes(99), "scan"), "--benign-only")["benign_rows"] == 1000
    )
    done = schuss("detect", "calibrate", "m", "log", "-o", "m")
    assert "left out 99 flows" in done.stderr

    rows = [{"bytes": i % 97, "note": 200 * "x"} for i in range(1500)]
    late = [*rows, {"bytes": 1, "errors": 2}]
    assert train(late, "--benign-only")["features"] == ["bytes", "errors", "note"]
    piped = schuss.json("detect", "train", "-", "--benign-only", "-o", "m", input=json_lines(late))
    assert piped["left_out"] == {"errors": "absent from the first flows"}
    text = json_lines([*rows, {"bytes": 1, "label": "scan"}])
    assert "'label'" in schuss.error("detect", "train", "-", "--benign-only", "-o", "m", input=text)


def test_any_table_loses_what_is_no_feature(schuss, table, tmp_path):
    write_csv(tmp_path / "t.csv", table)
    train = ("detect", "train", "t.csv", "-o", "m")
    summary = schuss.json(*train, "--label", "verdict", "--benign", "OK")
    assert summary["features"] == ["bytes", "packets", "service"]
    assert summary["left_out"] == {
        "n": "an identifier",
        "seen": "a time",
        "peer": "an address",
        "token": "an identifier",
        "tag": "restates the label",
        "flagged": "restates the label",
        "verdict": "the label",
    }
    assert schuss.json("info", "m")["attacks"] == {"flood": 100}
    assert "--benign-only" in schuss.error(*train)
    assert "'flood'" in schuss.error(*train, "--label", "verdict")

    expected = [alert["score"] for alert in alerts(schuss, "m", "t.csv")]
    saved = [[str(cell).upper().replace(".", ",") for cell in row[6:3:-1]] for row in table]
    options = {"delimiter": ";", "quoting": csv.QUOTE_ALL}
    write_csv(tmp_path / "saved.csv", [["Flows in March"], [], *saved], "utf-8-sig", **options)
    assert [alert["score"] for alert in alerts(schuss, "m", "saved.csv")] == expected


def test_a_table_that_went_through_a_spreadsheet_gives_the_same_detector(schuss, table, tmp_path):
    def wide(text):
        return "".join(chr(ord(letter) + 0xFEE0) for letter in text)

    rows = [[row[6], *row[4:6], row[-1]] for row in table]
    typed = [
        [wide(row[0]), *row[1:3], wide(row[3])] if i % 5 == 2 else row for i, row in enumerate(rows)
    ]
    totals = ["Total", *(sum(row[i] for row in rows[1:]) for i in (1, 2)), ""]
    write_csv(tmp_path / "plain.csv", rows)
    write_csv(tmp_path / "typed.csv", [*typed, totals])
    schuss("detect", "train", "plain.csv", "--benign", "ok", "-o", "plain")
    notices = schuss("detect", "train", "typed.csv", "--benign", "ok", "-o", "typed").stderr
    assert "skipped typed.csv, line 602, which holds totals" in notices
    assert (tmp_path / "typed").read_bytes() == (tmp_path / "plain").read_bytes()
    lines = [
        [alert["line"] for alert in alerts(schuss, "plain", f"{name}.csv")]
        for name in ("plain", "typed")
    ]
    assert lines[0] == lines[1]


def test_unsw_nb15(schuss, tmp_path):
    rows = [
        [
            "id",
            "dur",
            "proto",
            "service",
            "state",
            "sbytes",
            "dbytes",
            "smean",
            "stcpb",
            "attack_cat",
            "label",
        ]
    ]
    for i in range(200):
        kind = "Normal" if i < 150 else "Exploits"
        rows.append(
            [i, i % 7, "tcp", "-", "FIN", i % 11 + i // 150 * 900, 9, 5, i * i % 97, kind, i // 150]
        )
    write_csv(tmp_path / "unsw.csv", rows, "utf-8-sig")
    summary = schuss.json("detect", "train", "unsw.csv", "-o", "m")
    assert (summary["layout"], summary["attacks"]) == ("UNSW-NB15", {"Exploits": 50})
    assert list(summary["left_out"]) == ["id", "stcpb", "attack_cat", "label"]

    expected = alerts(schuss, "m", "unsw.csv")
    rows[0][rows[0].index("smean")] = "smeansz"
    write_csv(tmp_path / "full.csv", rows)
    assert alerts(schuss, "m", "full.csv") == expected


def test_cic_in_both_years(schuss, shared, tmp_path):
    sample = shared / "cic-ids2017/thursday-webattacks-sample.csv.gz"
    summary = schuss.json("detect", "train", sample, "-o", "cic")
    assert "Web Attack - XSS" in summary["attacks"] and len(summary["features"]) == 77
    expected = schuss.json("detect", "eval", "cic", sample)

    header, *rows = gzip.decompress(sample.read_bytes()).decode("utf-8-sig").splitlines()
    header = header.replace("Total Fwd Packets", "Tot Fwd Pkts").replace("Destination", "Dst")
    lines = [header, *rows[:50], "," * 78, header, *rows[50:]]
    text = "\r\n".join(lines).replace("ï¿½", "\u2013").replace("BENIGN", "Benign")
    (tmp_path / "2018.csv").write_bytes(text.encode("windows-1252"))
    assert schuss.json("detect", "eval", "cic", "2018.csv") == expected

    header = header.replace("Total Backward Packets", "Total Bwd packets").replace("CWE", "CWR")
    unlabelled = [row.rpartition(",")[0] + ",NeedManualLabel" for row in rows[:200]]
    (tmp_path / "own.csv").write_text("\n".join([header, *unlabelled]))
    assert "200 benign flows" in schuss("detect", "calibrate", "cic", "own.csv", "-o", "own").stderr
    wide = shared / "cic-ids2017/labelledflows-friday-ddos-head.csv"
    assert {"id", "time", "source", "destination"} <= set(alerts(schuss, "cic", wide)[0])


def test_nsl_kdd_with_a_family_hidden(schuss, shared, tmp_path):
    lines = gzip.decompress((shared / "nsl-kdd/KDDTrain+.txt.gz").read_bytes()).splitlines(True)
    hidden = (b",satan,", b",ipsweep,", b",portsweep,", b",nmap,")
    kept = [line for line in lines[:30_000] if not any(name in line for name in hidden)]
    (tmp_path / "train").write_bytes(b"".join(kept))
    (tmp_path / "test").write_bytes(b"".join(lines[30_000:50_000]))
    summary = schuss.json("detect", "train", "train", "-o", "kdd")
    assert list(summary["left_out"]) == ["label", "difficulty"]
    result = schuss.json("detect", "eval", "kdd", "test")
    assert result["unseen"]["detection_rate"] > 0.8 and result["false_alarm_rate"] < 0.015
    (tmp_path / "titled").write_bytes(b"sep=,\n" + (tmp_path / "test").read_bytes())
    assert schuss.json("detect", "eval", "kdd", "titled", "--skip-malformed") == result


def test_iot_23_and_real_zeek_logs(schuss, shared):
    summary = schuss.json("detect", "train", shared / "zeek/iot23.conn.log.labeled.gz", "-o", "iot")
    assert set(summary["attacks"]) == {"C&C", "DDoS", "PartOfAHorizontalPortScan"}
    for name, flows in (("zat.conn.log", 360), ("zat-json.conn.log", 50)):
        notices = schuss("detect", "score", "iot", shared / "zeek" / name).stderr
        assert notices.startswith(f"{flows} flows") and "0 malformed" in notices


def test_missing_features_are_named(schuss, site, tmp_path):
    fields = [field for field in FIELDS if field not in ("orig_pkts", "ts")]
    flows = [{key: flow[key] for key in fields} for flow in office(20)]
    for text in (zeek_log(flows, fields), json_lines(flows)):
        message = schuss.error("detect", "score", site, "-", input=text)
        assert "lacks columns that the model needs: 'ts', 'orig_pkts'" in message


def test_results_do_not_depend_on_threads(schuss, site, tmp_path):
    schuss("detect", "train", "train.log", "--threads", 3, "-o", "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / site).read_bytes()
    one, three = (alerts(schuss, site, "train.log", "--threads", n) for n in (1, 3))
    assert one == three == alerts(schuss, site, "-", input=(tmp_path / "train.log").read_text())


def test_wrong_files_and_options(schuss, site, tmp_path):
    assert "schuss detect score" in schuss.error("predict", site, "train.log")
    assert "JSON array" in schuss.error("detect", "score", site, "-", input=json.dumps(probes(2)))
    (tmp_path / "cut").write_bytes((tmp_path / site).read_bytes()[:-9])
    assert "cut" in schuss.error("detect", "score", "cut", "train.log")
    schuss("detect", "train", "train.log", "-o", "train.log", status=2)
    schuss("detect", "train", "train.log", "--false-alarm-rate", 0, "-o", "m", status=2)
    with open(tmp_path / "train.log", "a") as log:
        log.write("1700000400.5\tCcut")
    assert "train.log, line 3205" in schuss.error("detect", "eval", site, "train.log")
    assert schuss.json("detect", "eval", site, "train.log", "--skip-malformed")["rows"] == 3200
