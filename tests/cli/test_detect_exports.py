"""A log gives the same alerts however it was exported."""

import json
import struct

import numpy as np
import pandas as pd
import pytest

from benchmarks.flows import FIELDS, START, eve_event, json_lines, office, probes, zeek_log

FLOOD = 400


def traffic(count, seed, start=START):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "time": (start + random.exponential(0.2, count).cumsum()).round(3),
            "src_ip": [f"10.0.0.{host}" for host in random.integers(1, 30, count)],
            "dst_ip": [f"10.1.0.{host}" for host in random.integers(1, 15, count)],
            "dst_port": random.choice([22, 53, 443], count),
            "proto": random.choice(["tcp", "udp"], count),
            "bytes": random.lognormal(6, 1, count).round().astype(int),
        }
    )


@pytest.fixture(scope="module")
def days():
    """One to train on, and one that ends in a flood of ordinary flows."""
    later = traffic(3000, 1, START + 86_400)
    times = (later["time"].max() + 1 + np.arange(FLOOD) / 100).round(3)
    flood = traffic(FLOOD, 2).assign(time=times, src_ip="10.0.0.7")
    return traffic(5000, 0), pd.concat([later, flood], ignore_index=True)


def as_csv(frame):
    return frame.to_csv(index=False)


def as_json(frame):
    return json_lines(row.dropna().to_dict() for _, row in frame.astype(object).iterrows())


def train(schuss, text, *options):
    (schuss.folder / "train").write_text(text)
    return schuss.json("detect", "train", "train", "--benign-only", "-o", "m", *options)


def alerts(schuss, text, header_lines=1):
    """Each alert's score, by the flow's place."""
    (schuss.folder / "later").write_text(text)
    found = map(json.loads, schuss("detect", "score", "m", "later").stdout.splitlines())
    return {alert["line"] - header_lines - 1: alert["score"] for alert in found}


def rates(found):
    """Of false alarms, and of detection in the flood."""
    return sum(row < 3000 for row in found) / 3000, sum(row >= 3000 for row in found) / FLOOD


@pytest.fixture
def expected(schuss, days):
    train(schuss, as_csv(days[0]))
    found = alerts(schuss, as_csv(days[1]))
    assert rates(found)[0] < 0.03 and rates(found)[1] > 0.9
    return found


def as_text(times, form):
    return pd.to_datetime(times, unit="s").dt.strftime(form)


def test_serial_dates_are_times(schuss, days, expected):
    serial = [day.assign(time=25_569 + day["time"] / 86_400) for day in days]
    assert alerts(schuss, as_csv(serial[1])) == pytest.approx(expected, abs=0.01)
    train(schuss, as_csv(serial[0]))
    assert alerts(schuss, as_csv(days[1])) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("form", "hours"),
    [
        ("%b %-d, %Y @ %H:%M:%S.%f", 0),
        ("%B %-dth %Y, %H:%M:%S.%f", 0),
        ("%a %b %e %H:%M:%S %Y", 0),
        ("%a %b %e %H:%M:%S CET %Y", 1),
        ("%a %b %d %H:%M:%S -0500 %Y", -5),
        ("%a %b %e %I:%M:%S %p PST %Y", -8),
        ("%a %b %d %Y %H:%M:%S GMT+0100 (Central European Standard Time)", 1),
        ("[%d/%b/%Y:%H:%M:%S +0200]", 2),
        ("%Y-%m-%d %H:%M:%S.%f +0000 UTC", 0),
        ("%m/%d/%Y-%H:%M:%S.%f", 0),
    ],
)
def test_the_times_of_log_viewers_and_programs(schuss, days, form, hours):
    plain = "%Y-%m-%d %H:%M:%S" + (".%f" if "%f" in form else "")
    found = []
    for text, shift in ((plain, 0), (form, 3600 * hours)):
        first, second = (
            as_csv(day.assign(time=as_text(day["time"] + shift, text))) for day in days
        )
        assert "source_flows_5s" in train(schuss, first)["features"]
        found.append(schuss("detect", "score", "m", "-", input=second).stdout)
    plainly, written = ([json.loads(line) for line in text.splitlines()] for text in found)
    assert len(plainly) > 0.8 * FLOOD
    for key in ("line", "score"):
        assert [alert[key] for alert in written] == pytest.approx(
            [x[key] for x in plainly], abs=0.01
        )


def test_times_without_a_year(schuss, days):
    first, second = (as_csv(x.assign(time=as_text(x["time"], "%b %e %H:%M:%S"))) for x in days)
    assert "source_flows_5s" in train(schuss, first)["features"]
    false_alarms, detected = rates(alerts(schuss, second))
    assert false_alarms < 0.03 and detected > 0.8


def test_seconds_into_a_day_are_no_serial_dates(schuss, days, expected):
    first, second = (day.assign(time=day["time"] - day["time"].min() + 45_000) for day in days)
    assert alerts(schuss, as_csv(second)).keys() == expected.keys()
    assert "source_flows_5s" in train(schuss, as_csv(first))["features"]
    assert rates(alerts(schuss, as_csv(second)))[1] > 0.9


def test_a_time_of_day_beside_a_date_is_the_time(schuss, days, expected):
    first, second = (day.assign(time=day["time"] - START % 86_400) for day in days)
    first, second = (
        day.assign(date=as_text(day["time"], "%Y-%m-%d"), time=as_text(day["time"], "%H:%M:%S.%f"))
        for day in (first, second)
    )
    train(schuss, as_csv(first))
    assert alerts(schuss, as_csv(second)) == pytest.approx(expected, abs=0.01)


def test_rounded_times_keep_the_budget_and_find_a_flood(schuss, days, expected):
    seconds, minutes = (
        [day.assign(time=as_text(day["time"], form)) for day in days]
        for form in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M")
    )
    for rounded in (seconds, minutes):
        false_alarms, detected = rates(alerts(schuss, as_csv(rounded[1])))
        assert false_alarms < 1.5 * rates(expected)[0] and detected > 0.8
    assert "whole minutes" in schuss("detect", "score", "m", "later").stderr

    train(schuss, as_csv(minutes[0]))
    assert alerts(schuss, as_csv(seconds[1])) == alerts(schuss, as_csv(minutes[1]))
    hours = days[0].assign(time=as_text(days[0]["time"], "%Y-%m-%d %H:00"))
    assert train(schuss, as_csv(hours))["features"] == ["bytes", "dst_port", "proto"]


@pytest.mark.parametrize(
    "names",
    [
        "first src4_addr dst4_addr dst_port proto",
        "ts sa da dp pr",
        "flowStartSeconds sourceIPv4Address destinationIPv4Address destinationTransportPort "
        "protocolIdentifier",
        "start srcaddr dstaddr dstport protocol",
        "@timestamp source.ip destination.ip destination.port network.transport",
        "sTime sIP dIP dPort protocol",
        "began netflow.ipv4_src_addr netflow.ipv4_dst_addr netflow.l4_dst_port proto",
        "began caller callee port proto",
    ],
)
def test_the_usual_field_names_get_host_counts(schuss, days, expected, names):
    first, second = (day.set_axis([*names.split(), "bytes"], axis=1) for day in days)
    train(schuss, first.to_json(orient="records", lines=True))
    assert alerts(schuss, as_csv(second)) == expected


def test_ipv6_hosts_under_their_own_keys_are_told_apart(schuss, days):
    def nfdump(day):
        is_v6 = day["src_ip"].str.contains(":")
        day = day.assign(src6_addr=day["src_ip"].where(is_v6), src_ip=day["src_ip"].mask(is_v6))
        return day.rename(columns={"time": "first", "src_ip": "src4_addr", "dst_ip": "dst4_addr"})

    mixed = [day.assign(src_ip=day["src_ip"].str.replace("10.0.0.1", "fd00::1")) for day in days]
    train(schuss, as_csv(mixed[0]))
    expected = alerts(schuss, as_csv(mixed[1]))
    train(schuss, as_json(nfdump(mixed[0])))
    assert alerts(schuss, as_json(nfdump(mixed[1])), 0) == expected


def test_codes_that_a_spreadsheet_has_rewritten_mean_the_same(schuss, days):
    def with_codes(day, flags, local):
        flags, local = (np.resize(values, len(day)) for values in (flags, local))
        return as_csv(day.assign(flags=flags, local=local))

    train(schuss, with_codes(days[0], ["02", "1b", "00", ""], ["T", "F", "F"]))
    expected = alerts(schuss, with_codes(days[1], ["02", "1b", "00", ""], ["T", "F", "F"]))
    rewritten = with_codes(days[1], ["2", "1B", "0", "NA"], ["TRUE", "FALSE", "FALSE"])
    assert alerts(schuss, rewritten) == expected


def test_a_protocol_may_be_a_number(schuss, days, expected):
    numbered = days[1].assign(proto=days[1]["proto"].map({"tcp": 6, "udp": 17}))
    assert alerts(schuss, as_csv(numbered)) == expected


@pytest.mark.parametrize("names", ["flows,bytes,packets", "flows,bytes,packets,bps,pps,bpp"])
def test_nfdumps_summary_is_no_flow(schuss, days, expected, names):
    footer = f"Summary\n{names}\n" + ",".join("3400" for _ in names.split(",")) + "\n"
    model = (schuss.folder / "m").read_bytes()
    train(schuss, as_csv(days[0]) + footer)
    assert (schuss.folder / "m").read_bytes() == model
    assert alerts(schuss, as_csv(days[1]) + "\n" + footer) == expected
    notices = schuss("detect", "score", "m", "later").stderr
    assert "line 3403, which holds totals" in notices and "3,400 flows" in notices
    assert "0 malformed" in notices


@pytest.mark.parametrize("write", [as_csv, as_json])
def test_columns_that_are_empty_at_first_are_judged_by_their_later_values(schuss, days, write):
    rows = np.arange(5000)
    late = pd.DataFrame(
        {
            "app": np.where(rows % 2, "dns", "web"),
            "retries": rows % 7,
            "gateway": [f"10.2.0.{row % 3}" for row in rows],
        }
    )[4000:]
    summary = train(schuss, write(days[0].join(late)))
    counts = ("_5s", "_60s", "_4h", "_minutes")
    features = [name for name in summary["features"] if not name.endswith(counts)]
    assert features == ["bytes", "retries", "dst_port", "proto", "app"]
    assert summary["left_out"]["gateway"] == "an address"

    later = days[1][:3000].join(late.set_axis(range(2000, 3000)))
    later.loc[2900, "retries"] = 10_000
    found = alerts(schuss, write(later), int(write is as_csv))
    assert max(found, key=found.get) == 2900 and len(found) < 90


def test_vpc_records_without_data_are_no_flows(schuss, days, expected):
    def log(day):
        day = day.set_axis(["start", "srcaddr", "dstaddr", "dstport", "protocol", "bytes"], axis=1)
        return day.assign(**{"log-status": "OK"}).to_csv(index=False, sep=" ")

    gaps = f"{START} - - - - - NODATA\n{START} - - - - - SKIPDATA\n"
    assert train(schuss, log(days[0]) + gaps)["benign_rows"] == 5000
    assert alerts(schuss, log(days[1]) + gaps) == expected
    assert "2 other events" in schuss("detect", "score", "m", "later").stderr


def test_flows_before_a_header_that_lacks_a_feature_are_scored(schuss):
    train(schuss, zeek_log(office(1000)))
    text = zeek_log(probes(30)) + zeek_log(probes(30), FIELDS[:-1])
    done = schuss("detect", "score", "m", "-", input=text, status=1)
    assert done.stdout.count("\n") == 30 and "'resp_ip_bytes'" in done.stderr


def test_the_case_of_zeeks_history_is_its_direction(schuss):
    train(schuss, zeek_log(office(1000)), "--no-host-counts")
    flows = [flow for flow in office(90, 1) if flow["proto"] == "tcp"]
    turned, unknown = (
        alerts(schuss, zeek_log(flow | {"history": history} for flow in flows))
        for history in ("sHadADfF", "XYZ")
    )
    assert turned == unknown != alerts(schuss, zeek_log(flows))


@pytest.mark.parametrize("write", [as_csv, as_json])
def test_a_table_with_an_event_type_need_not_be_suricatas(schuss, days, write):
    day = days[0][:1000].rename(columns={"time": "timestamp"})
    summary = train(schuss, write(day.assign(event_type=["flow", "session"] * 500)))
    assert (summary["layout"], summary["benign_rows"]) == ("table", 1000)
    assert "bytes" in summary["features"]


def test_suricata_is_known_before_its_first_flow_and_as_a_table(schuss):
    flows = [eve_event(flow, i) for i, flow in enumerate(office(600))]
    query = {key: flows[0][key] for key in ("timestamp", "src_ip", "dest_ip", "dest_port", "proto")}
    events = 2000 * [query | {"event_type": "dns", "dns": {"rrname": "example.org"}}] + flows
    for text in (json_lines(events), as_csv(pd.json_normalize(events))):
        summary = train(schuss, text)
        assert (summary["layout"], summary["benign_rows"]) == ("Suricata EVE", 600)


def test_labels_that_say_nothing_and_patterns(schuss, days):
    def kinds(labels, *options):
        (schuss.folder / "t").write_text(as_csv(days[0][:400].assign(label=100 * labels)))
        summary = schuss.json("detect", "train", "t", "-o", "m", *options)
        return summary["benign_rows"], summary["attacks"]

    assert kinds(["Benign", "Benign", "Unknown", "scan"]) == (200, {"scan": 100})
    labels = ["flow=From-Normal-V42-Jist", "flow=To-Normal-V42-UDP", "flow=Background", "botnet"]
    assert kinds(labels, "--benign", "*normal*,*Background") == (300, {"botnet": 100})

    argus = ["StartTime", "SrcAddr", "DstAddr", "Dport", "Proto", "TotPkts"]
    day = days[0][:400].set_axis(argus, axis=1).assign(Dur=1, State="CON", Label=100 * labels)
    summary = schuss.json("detect", "train", "-", "-o", "m", input=as_csv(day))
    assert (summary["benign_rows"], summary["attacks"]) == (200, {"botnet": 100})


@pytest.mark.parametrize(
    "start",
    [
        struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65_535, 1),
        struct.pack(">IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65_535, 1),
        struct.pack("<IIIHHq", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1),
    ],
)
def test_a_packet_capture_is_named(schuss, start):
    (schuss.folder / "capture").write_bytes(start + bytes(range(256)))
    for command in (("detect", "train", "--benign-only", "-o", "m"), ("train",)):
        assert "is a packet capture" in schuss.error(*command, "capture")


def test_utf_16_with_its_mark_needs_no_option(schuss, days, expected):
    (schuss.folder / "wide").write_text(as_csv(days[1]), encoding="utf-16")
    assert schuss("detect", "score", "m", "wide").stdout.count("\n") == len(expected)


# The names of time, source, destination, port, protocol and bytes; then of a code and of a counter.
EXPORTERS = {
    "NetFlow 5": "first srcaddr dstaddr dstport prot dOctets tcp_flags flow_sequence",
    "NetFlow 9": "FIRST_SWITCHED IPV4_SRC_ADDR IPV4_DST_ADDR L4_DST_PORT PROTOCOL IN_BYTES "
    "TCP_FLAGS LAST_SWITCHED",
    "IPFIX": "flowStartSysUpTime sourceIPv4Address destinationIPv4Address destinationTransportPort "
    "protocolIdentifier octetDeltaCount tcpControlBits bgpSourceAsNumber",
}


@pytest.mark.parametrize(
    ("exporter", "prefix"),
    [("NetFlow 5", ""), ("NetFlow 9", ""), ("IPFIX", "netflow."), ("IPFIX", "iana:")],
)
def test_netflow_counts_milliseconds_of_uptime(schuss, days, exporter, prefix):
    def flagged(day):
        return day.assign(flags=np.resize([2, 27, 24], len(day)))

    def exported(day):
        uptime = (1000 * (day["time"] - START + 5000)).round().astype(int)
        day = flagged(day).assign(time=uptime, counter=uptime % 9973)
        return as_csv(day.set_axis(EXPORTERS[exporter].split(), axis=1).add_prefix(prefix))

    train(schuss, as_csv(flagged(days[0])), "--categorical", "flags")
    expected = alerts(schuss, as_csv(flagged(days[1])))
    train(schuss, exported(days[0]))
    assert alerts(schuss, exported(days[1])) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    "names",
    [
        "flowStartSeconds sourceIPv4Address destinationIPv4Address tcpDestinationPort "
        "protocolIdentifier octetDeltaCount collectionTimeMilliseconds tcpSourcePort udpSourcePort "
        "samplingPopulation",
        "event.start source.ip destination.ip destination.port network.transport source.bytes "
        "@timestamp source.port client.port source.nat.port",
    ],
    ids=["IPFIX", "ECS"],
)
def test_times_of_export_and_clients_ports_change_no_alert(schuss, days, expected, names):
    def exported(day):
        ports = np.random.default_rng(0).integers(32_768, 61_000, (3, len(day)))
        day = day.assign(exported=day["time"] // 60 * 60 + 60, a=ports[0], b=ports[1], c=ports[2])
        return as_csv(day.set_axis(names.split(), axis=1))

    train(schuss, exported(days[0]))
    assert alerts(schuss, exported(days[1])) == pytest.approx(expected, abs=0.05)


def test_a_label_that_is_padded_with_nul_is_no_attack(schuss, days):
    labels = ["benign"] * 2000 + ["benign\0\0"] * 2900 + ["scan"] * 100
    (schuss.folder / "train").write_text(
        as_csv(days[0].assign(label="@")).replace("@", "{}").format(*labels)
    )
    assert list(schuss.json("detect", "train", "train", "-o", "m")["attacks"]) == ["scan"]


def test_ecs_names_a_log_by_its_full_path(schuss, days, expected):
    printed = schuss("detect", "score", "m", "train", "later", "--ecs").stdout
    assert json.loads(printed.splitlines()[-1])["log"]["file"]["path"] == str(
        schuss.folder / "later"
    )


def test_vpc_records_need_no_header(schuss, days):
    header = (
        "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes"
    )
    header += " start end action log-status\n"
    first, second = (
        "".join(
            f"2 123456789010 eni-0a1b {x.src_ip} {x.dst_ip} {40_000 + i % 999} {x.dst_port} 6 "
            f"{1 + x.bytes // 900} {x.bytes} {x.time:.0f} {x.time + 9:.0f} ACCEPT OK\n"
            for i, x in enumerate(day.itertuples())
        )
        for day in days
    )
    train(schuss, header + first)
    expected = alerts(schuss, header + second)
    assert train(schuss, first)["layout"] == "AWS VPC flow log"
    assert alerts(schuss, second, 0) == expected and rates(expected)[1] > 0.8


def test_nfdump_has_only_the_flows_own_features(schuss, days):
    day = days[0].set_axis(["ts", "sa", "da", "dp", "pr", "ibyt"], axis=1)
    summary = train(schuss, as_csv(day.assign(td=0.5, flg=".AP.SF", ipkt=3, sas=day["ibyt"] % 7)))
    assert summary["layout"] == "nfdump" and "sas" in summary["left_out"]
    assert {"td", "flg", "dp", "source_flows_5s"} <= set(summary["features"])
