"""Made-up network traffic, written as Zeek and Suricata log it."""

import json
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any, TypeAlias

import numpy as np

Flow: TypeAlias = dict[str, Any]

FIELDS = [
    "ts",
    "uid",
    "id.orig_h",
    "id.orig_p",
    "id.resp_h",
    "id.resp_p",
    "proto",
    "service",
    "duration",
    "orig_bytes",
    "resp_bytes",
    "conn_state",
    "missed_bytes",
    "history",
    "orig_pkts",
    "orig_ip_bytes",
    "resp_pkts",
    "resp_ip_bytes",
]
START = 1_700_000_000
_SERVICES = [(443, "tcp", "ssl", 7), (80, "tcp", "http", 6), (53, "udp", "dns", 3.5)]


def office(count: int, seed: int = 0, start: float = START) -> list[Flow]:
    """Forty hosts that browse and look names up, at ten flows a second."""
    random = np.random.default_rng(seed)
    flows = []
    for i, (host, server, kind) in enumerate(random.integers(0, (40, 20, 3), (count, 3)).tolist()):
        port, proto, service, size = _SERVICES[kind]
        sent, received = (int(random.lognormal(size + more, 0.5)) for more in (0, 1))
        out, back = 2 + sent // 900, 2 + received // 900
        values = [
            *(round(start + i / 10, 6), f"C{seed}x{i}", f"10.0.0.{host}", 40_000 + i % 20_000),
            *(f"192.0.2.{server}", port, proto, service, round(random.exponential(2), 6)),
            *(sent, received, "SF", 0, "ShADadFf" if proto == "tcp" else "Dd"),
            *(out, sent + 40 * out, back, received + 40 * back),
        ]
        flows.append(dict(zip(FIELDS, values, strict=True)))
    return flows


def probes(count: int, start: float = START, name: str = "P") -> list[Flow]:
    """A port scan that gets no answer, so several fields are unset."""
    same = {"id.orig_h": "10.0.0.99", "id.orig_p": 55555, "id.resp_h": "192.0.2.200"}
    same |= {"proto": "tcp", "conn_state": "S0", "missed_bytes": 0, "history": "S"}
    same |= {"orig_pkts": 1, "orig_ip_bytes": 44, "resp_pkts": 0, "resp_ip_bytes": 0}
    return [
        {"ts": round(start + i / 100, 6), "uid": f"{name}{i}", "id.resp_p": 1000 + i % 9000} | same
        for i in range(count)
    ]


def zeek_header(fields: list[str] = FIELDS) -> str:
    return "#separator \\x09\n#unset_field\t-\n#path\tconn\n#fields\t" + "\t".join(fields) + "\n"


def zeek_lines(flows: Iterable[Flow], fields: list[str] = FIELDS) -> str:
    return "".join("\t".join(str(flow.get(key, "-")) for key in fields) + "\n" for flow in flows)


def zeek_log(flows: Iterable[Flow], fields: list[str] = FIELDS) -> str:
    return zeek_header(fields) + zeek_lines(flows, fields)


def json_lines(flows: Iterable[Flow]) -> str:
    return "".join(json.dumps(flow, separators=(",", ":")) + "\n" for flow in flows)


def eve_event(flow: Flow, flow_id: int) -> Flow:
    time = datetime.fromtimestamp(flow["ts"], timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f%z")
    event = {"timestamp": time, "flow_id": flow_id, "in_iface": "eth0", "event_type": "flow"}
    event |= {"src_ip": flow["id.orig_h"], "src_port": flow["id.orig_p"]}
    event |= {"dest_ip": flow["id.resp_h"], "dest_port": flow["id.resp_p"]}
    event |= {"proto": flow["proto"].upper()}
    if "service" in flow:
        event["app_proto"] = flow["service"]
    counts = {"pkts_toserver": flow["orig_pkts"], "pkts_toclient": flow["resp_pkts"]}
    counts |= {"bytes_toserver": flow["orig_ip_bytes"], "bytes_toclient": flow["resp_ip_bytes"]}
    state = "new" if flow["conn_state"] == "S0" else "closed"
    times = {"start": time, "end": time, "age": int(flow.get("duration", 0))}
    event["flow"] = counts | times | {"state": state, "reason": "timeout", "alerted": False}
    if flow["proto"] == "tcp":
        sent, received = ("02", "00") if state == "new" else ("1b", "1b")
        event["tcp"] = {"tcp_flags": sent, "tcp_flags_ts": sent, "tcp_flags_tc": received}
    return event
