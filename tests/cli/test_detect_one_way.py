"""Logs with a record for each direction, and logs whose dates have the month first."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.flows import START

DAY = 86_400
NAMES = {
    "AWS VPC": "start srcaddr dstaddr srcport dstport protocol packets bytes log-status",
    "NetFlow 5": "unix_secs srcaddr dstaddr srcport dstport prot dPkts dOctets",
    "IPFIX": "flowStartSeconds sourceIPv4Address destinationIPv4Address sourceTransportPort "
    "destinationTransportPort protocolIdentifier packetDeltaCount octetDeltaCount",
}


def connections(seed, count=4000, start=START, span=DAY):
    """Thirty clients of five servers. Port 50051 looks like a client's."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "time": start + np.sort(random.uniform(0, span, count)).round(),
            "client": [f"10.0.0.{host}" for host in random.integers(1, 31, count)],
            "server": [f"10.1.0.{host}" for host in random.integers(1, 6, count)],
            "client_port": random.integers(32_768, 50_000, count),
            "port": random.choice([443, 5432, 50_051], count),
            "sent": random.lognormal(6, 0.5, count).astype(int),
            "received": random.lognormal(8, 0.5, count).astype(int),
        }
    )


def records(table, exporter):
    rows = []
    for x in table.sort_values("time").itertuples():
        rows.append((x.time, x.client, x.server, x.client_port, x.port, 6, 5, x.sent, "OK"))
        rows.append((x.time, x.server, x.client, x.port, x.client_port, 6, 5, x.received, "OK"))
    names = NAMES[exporter].split()
    return pd.DataFrame([row[: len(names)] for row in rows], columns=names).to_csv(index=False)


def train(schuss, text, *options):
    (schuss.folder / "train").write_text(text)
    return schuss.json("detect", "train", "train", "--benign-only", "-o", "m", *options)


def lines_of(schuss, command, text, *options):
    (schuss.folder / "later").write_text(text)
    done = schuss("detect", command, "m", "later", *options)
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("exporter", NAMES)
def test_a_download_is_no_upload_and_a_server_is_no_scanner(schuss, exporter):
    assert "request_or_reply" in train(schuss, records(connections(0), exporter))["features"]
    day = connections(1, start=START + DAY)
    day.loc[1000, ["client", "port", "received"]] = "10.0.0.77", 50_051, 10**9
    day.loc[2000, ["client", "port", "sent"]] = "10.0.0.88", 443, 10**9
    scan = connections(2, 300, START + 1.8 * DAY, 30)
    scan = scan.assign(client="10.0.0.99", server="10.1.0.1", port=range(1, 301))
    text = records(pd.concat([day, scan]), exporter)

    found = {(x["kind"], x.get("source")) for x in lines_of(schuss, "incidents", text)}
    assert {x for x in found if x[0] != "unusual"} == {
        ("upload", "10.0.0.88"),
        ("scan", "10.0.0.99"),
    }
    alerts = lines_of(schuss, "score", text)
    assert all(x["source"].startswith("10.0.0.") for x in alerts)
    download = max((x for x in alerts if x["source"] == "10.0.0.77"), key=lambda x: x["score"])
    assert (download["reply"], download["destination_port"]) == (True, 50_051)


def test_records_of_whole_connections_are_not_paired(schuss):
    names = ["time", "src_ip", "dst_ip", "src_port", "dst_port", "sent", "received"]
    text = connections(0).set_axis(names, axis=1).to_csv(index=False)
    assert "request_or_reply" not in train(schuss, text)["features"]


def test_pairing_needs_the_source_port(schuss):
    text = records(connections(0), "IPFIX")
    train(schuss, text)
    (schuss.folder / "later").write_text(text.replace("sourceTransportPort", "other"))
    assert "sourceTransportPort" in schuss.error("detect", "score", "m", "later")
    summary = train(schuss, text, "--ignore", "sourceTransportPort")
    assert "request_or_reply" not in summary["features"]


def dated(start, form, days=1):
    """Ends with an upload, whose time is given too. One in training must not hide the next."""
    first = pd.Timestamp(start, tz="UTC").timestamp()
    table = connections(0, start=first, span=days * DAY - 1).drop(columns="client_port")
    table.loc[len(table) - 1, "sent"] = 10**9
    times = pd.to_datetime(table["time"], unit="s").dt.strftime(f"{form} %H:%M:%S")
    return table.assign(time=times).to_csv(index=False), table["time"].iloc[-1]


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d/%m/%Y"])
def test_the_order_of_dates_is_found_or_kept_from_training(schuss, form):
    train(schuss, dated("2024-02-20", "%Y-%m-%d")[0])
    text, time = dated("2024-03-04", form, days=2)  # Only the second day shows the order.
    assert lines_of(schuss, "score", text)[-1]["time"] == time
    train(schuss, dated("2024-02-20", form)[0])
    text, time = dated("2024-03-04", form)
    assert lines_of(schuss, "score", text)[-1]["time"] == time


def test_dates_that_show_no_order_get_a_notice_and_an_option(schuss):
    train(schuss, dated("2024-02-20", "%Y-%m-%d")[0])
    text, time = dated("2024-03-04", "%m/%d/%Y")
    assert lines_of(schuss, "score", text, "--date-order", "month-first")[-1]["time"] == time
    assert "--date-order month-first" in schuss("detect", "score", "m", "later").stderr
    assert (
        "03/04/2024"
        not in schuss("detect", "score", "m", "later", "--date-order", "day-first").stderr
    )


def test_a_field_that_training_never_had_may_hold_text_later(schuss):
    def log(seed, service):
        table = pd.read_csv(io.StringIO(records(connections(seed, 500), "AWS VPC")))
        return table.assign(**{"pkt-dst-aws-service": service}).to_csv(index=False, sep=" ")

    train(schuss, log(0, "-"))
    reasons = {x["reasons"][0]["value"] for x in lines_of(schuss, "score", log(1, "S3"))}
    assert "S3" in reasons
    assert "0 malformed" in schuss("detect", "score", "m", "later").stderr


def test_ports_with_a_decimal_point_are_ports(schuss):
    train(schuss, records(connections(0), "IPFIX"))
    day = connections(1).assign(sent=10**7).astype({"client_port": float, "port": float})[:1]
    first = lines_of(schuss, "score", records(day, "IPFIX"), "--ecs")[0]
    assert repr(first["destination"]["port"]) == f"{day['port'][0]:.0f}"


def spelt(text, spell):
    table = pd.read_csv(io.StringIO(text))
    ports = {name: table[name].map(spell) for name in table if name.endswith("Port")}
    return table.assign(**ports).to_csv(index=False)


SPELLINGS = {
    "point": lambda port: f"{port:,}".replace(",", "."),
    "comma": "{:,}".format,
    "narrow space": lambda port: f"{port:,}".replace(",", "\u202f"),
    "comma and decimals": "{:,.2f}".format,
    "three decimals": "{:.3f}".format,
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_ports_mean_the_same_however_they_are_spelt(schuss, spell):
    usual = records(connections(0, 1000), "IPFIX")
    day = connections(1, 1000)
    day.loc[500:503, "port"] = [8, 8000, 8080, 50_051]
    day.loc[500:503, "sent"] = 10**9
    later = records(day, "IPFIX")
    train(schuss, usual)
    expected = lines_of(schuss, "score", later)
    assert {8, 8000, 8080, 50_051} <= {x["destination_port"] for x in expected}
    assert lines_of(schuss, "score", spelt(later, spell)) == expected
    train(schuss, spelt(usual, spell))
    assert lines_of(schuss, "score", later) == expected


def test_ports_that_were_taken_for_fractions_get_their_zeros_back(schuss):
    train(schuss, records(connections(0, 1000), "IPFIX"))
    day = connections(1, 1000)
    day.loc[500, ["port", "sent"]] = 8080, 10**9
    later = spelt(records(day, "IPFIX"), lambda port: str(port / 1000 if port > 999 else port))
    assert ",8.08," in later
    worst = max(lines_of(schuss, "score", later), key=lambda x: x["score"])
    assert worst["destination_port"] == 8080


@pytest.mark.parametrize("is_answered", [False, True])
@pytest.mark.parametrize("target", ["ports", "hosts"])
@pytest.mark.parametrize("from_port", [53, 80])
def test_a_scan_from_a_service_port_keeps_its_ends(schuss, from_port, target, is_answered):
    train(schuss, records(connections(0), "AWS VPC"))
    scan = connections(2, 300, START + DAY / 2, 30).assign(
        client="203.0.113.9",
        client_port=from_port,
        server="10.1.0.1" if target == "ports" else [f"10.2.{i}.1" for i in range(300)],
        port=range(2000, 2300) if target == "ports" else 3389,
        sent=44,
        received=40,
    )
    lines = records(pd.concat([connections(1), scan]), "AWS VPC").splitlines(keepends=True)
    text = "".join(x for x in lines if is_answered or not x.endswith(",40,OK\n"))
    found = [x for x in lines_of(schuss, "incidents", text) if x["kind"] != "unusual"]
    assert [(x["kind"], x.get("source")) for x in found] == [("scan", "203.0.113.9")]


@pytest.mark.parametrize(("order", "size"), [(1, 40), (-1, 90)])
def test_a_server_with_small_replies_is_no_scanner(schuss, order, size):
    """It resets each connection, or its replies are logged before their requests."""
    train(schuss, records(connections(0), "AWS VPC"))
    day = connections(1, 500).assign(server="10.1.0.1", port=53, received=size)
    header, *lines = records(day, "AWS VPC").splitlines(keepends=True)
    text = header + "".join("".join(lines[i : i + 2][::order]) for i in range(0, len(lines), 2))
    alerts = lines_of(schuss, "score", text)
    assert len(alerts) > 100 and {x["destination"] for x in alerts} == {"10.1.0.1"}


def test_times_may_have_commas_between_thousands(schuss):
    train(schuss, records(connections(0, 1000), "IPFIX"))
    day = connections(1, 100).assign(sent=10**9)
    grouped = records(day, "IPFIX")
    for time in day["time"]:
        grouped = grouped.replace(f"{time},", f'"{time:,.0f}",')
    assert lines_of(schuss, "score", grouped)[0]["time"] == day["time"][0]
    assert grouped.count('"') == 400
