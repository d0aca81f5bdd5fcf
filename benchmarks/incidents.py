"""Incidents on three days of a real server, and the ranks of attacks that are planted in its log.

Each attack is rows added to a copy of day 2. Its flows are copies of that day's ordinary ones, with
other hosts and times, so that little but their pattern gives them away.
"""

import gzip
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from benchmarks.harness import Figure, schuss, shared_data

SERVER = "192.0.2.10"
DOCUMENTED_BEACON = "198.51.100.7"
FLOOD_TIME = 1_713_684_300
TRIALS = 10
TOP = 10

Flow: TypeAlias = dict[str, str]
Incident: TypeAlias = dict[str, Any]


class Day:
    def __init__(self, number: int) -> None:
        self.path = shared_data(f"zeek/server-day{number}.log.gz")
        lines = gzip.decompress(self.path.read_bytes()).decode().splitlines()
        self.header = lines[:8]
        self.fields = self.header[6].split("\t")[1:]
        self.lines = [line for line in lines if not line.startswith("#")]
        self.flows = [dict(zip(self.fields, x.split("\t"), strict=True)) for x in self.lines]
        self.times = np.array([float(flow["ts"]) for flow in self.flows])
        # Zeek logs a flow some time after it began, so this is about when each line was written.
        self.written = np.maximum.accumulate(self.times)
        self.start, self.end = self.written[100], self.written[-1]

    def like(self, wanted: Flow) -> list[Flow]:
        return [flow for flow in self.flows if wanted.items() <= flow.items()]

    def write(self, path: Path, planted: list[Flow], without: str = "no host") -> Path:
        ends = [float(flow["ts"]) + float(flow["duration"].replace("-", "0")) for flow in planted]
        added = ["\t".join(flow[field] for field in self.fields) for flow in planted]
        lines = self.lines + added
        order = np.argsort(np.concatenate([self.written, ends]), kind="stable")
        kept = [lines[i] for i in order if f"\t{without}\t" not in lines[i]]
        path.write_text("\n".join([*self.header, *kept, ""]))
        return path


def copies(models: list[Flow], times: Any, random: np.random.Generator) -> list[Flow]:
    picks = random.integers(len(models), size=len(times))
    return [
        models[pick] | {"ts": f"{time:.6f}", "uid": f"planted{i}"}
        for i, (pick, time) in enumerate(zip(picks, times, strict=True))
    ]


def outsider(random: np.random.Generator) -> str:
    return f"203.0.113.{random.integers(1, 255)}"


def beacon(day: Day, random: np.random.Generator) -> list[Flow]:
    """Web requests from a new host, which start in the first half of the day."""
    period = np.exp(random.uniform(np.log(45), np.log(900)))
    start = random.uniform(day.start, (day.start + day.end) / 2)
    times = start + period * random.uniform(0.8, 1.2, 3000).cumsum()
    usual = day.like({"id.resp_p": "80", "service": "http", "conn_state": "SF"})
    host = {"id.orig_h": outsider(random), "id.resp_h": SERVER}
    return [flow | host for flow in copies(usual, times[times < day.end], random)]


def upload(day: Day, random: np.random.Generator) -> list[Flow]:
    """The server sends 10 MB to a new host, in 1 to 20 flows within an hour."""
    count = int(np.exp(random.uniform(0, np.log(21))))
    times = random.uniform(day.start, day.end - 4000) + np.sort(random.uniform(0, 3600, count))
    size = 10_000_000 // count
    packets = size // 1448 + 10
    sent = {"id.orig_h": SERVER, "id.resp_h": outsider(random), "orig_bytes": str(size)}
    sent |= {"orig_pkts": str(packets), "orig_ip_bytes": str(size + 52 * packets)}
    sent |= {"duration": f"{size / random.uniform(1e5, 5e6):.6f}"}
    usual = day.like({"id.orig_h": SERVER, "id.resp_p": "443", "conn_state": "SF"})
    return [flow | sent for flow in copies(usual, times, random)]


def scan(day: Day, random: np.random.Generator) -> list[Flow]:
    """The server or a new host tries one port on 200 hosts, at random times in four hours."""
    times = random.uniform(day.start, day.end - 14_400) + np.sort(random.uniform(0, 14_400, 200))
    source = str(random.choice([SERVER, outsider(random)]))
    usual = day.like({"id.resp_p": str(random.choice([23, 443, 3306])), "conn_state": "REJ"})
    return [
        flow | {"id.orig_h": source, "id.resp_h": f"10.9.0.{host}"}
        for flow, host in zip(copies(usual, times, random), random.permutation(200), strict=True)
    ]


def lines_from(command: str, model: Path, log: Path) -> list[Incident]:
    return [json.loads(line) for line in schuss("detect", command, model, log).output.splitlines()]


def rank_of(incidents: list[Incident], is_it: Callable[[Incident], bool]) -> int | None:
    return next((rank for rank, found in enumerate(incidents, 1) if is_it(found)), None)


def is_planted(kind: str, source: str, incident: Incident) -> bool:
    has_sample = any(flow["id"].startswith("planted") for flow in incident["samples"])
    return has_sample and incident["kind"] == kind and incident.get("source") == source


def quiet_days(model: Path, days: list[Day]) -> Iterator[Figure]:
    for number, day in enumerate(days, 2):
        incidents = lines_from("incidents", model, day.path)
        notes = f"from {len(lines_from('score', model, day.path)):,} alerts"
        yield Figure(f"server, incidents on day {number}", str(len(incidents)), notes=notes)
    floods = [
        incident
        for incident in incidents
        if incident["kind"] == "flood"
        and incident["first"] < FLOOD_TIME + 300
        and incident["last"] > FLOOD_TIME - 60
    ]
    notes = "; ".join(f"rank {incidents.index(x) + 1}, {x['summary']}" for x in floods)
    yield Figure("incidents for the flood of day 3", str(len(floods)), notes=notes)


def planted_attacks(scratch: Path, model: Path, day: Day, seed: int) -> Iterator[Figure]:
    for number, plant in enumerate((beacon, upload, scan)):
        ranks = []
        for trial in range(TRIALS):
            flows = plant(day, np.random.default_rng([seed, number, trial]))
            incidents = lines_from("incidents", model, day.write(scratch / "planted.log", flows))
            ranks.append(
                rank_of(incidents, partial(is_planted, plant.__name__, flows[0]["id.orig_h"]))
            )
        found = sum(rank is not None and rank <= TOP for rank in ranks)
        task = f"planted {plant.__name__}, among the first {TOP} incidents"
        notes = "ranks " + ", ".join(str(rank or "none") for rank in ranks)
        yield Figure(task, f"{found} of {TRIALS}", notes=notes)


def documented_beacon(scratch: Path, days: list[Day]) -> Iterator[Figure]:
    log = days[0].write(scratch / "without.log", [], without=DOCUMENTED_BEACON)
    schuss("detect", "train", log, "--benign-only", "-o", scratch / "without")
    for number, day in enumerate(days[1:], 2):
        incidents = lines_from("incidents", scratch / "without", day.path)
        rank = rank_of(incidents, lambda found: found.get("source") == DOCUMENTED_BEACON)
        notes = incidents[rank - 1]["summary"] if rank else "no incident"
        task = f"the documented beacon, rank on day {number}"
        yield Figure(task, str(rank or "none"), notes=notes)


def run(scratch: Path, seed: int = 1) -> Iterator[Figure]:
    days = [Day(number) for number in (1, 2, 3)]
    model = scratch / "server"
    schuss("detect", "train", days[0].path, "--benign-only", "-o", model)
    yield from quiet_days(model, days[1:])
    yield from planted_attacks(scratch, model, days[1], seed)
    yield from documented_beacon(scratch, days)
