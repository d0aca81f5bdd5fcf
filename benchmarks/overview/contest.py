"""Times one case at one size, and makes its two lines of the table."""

import contextlib
import functools
import gc
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness import PROGRAM, Finished, run_program, schuss, times, wait_for_idle_threads
from benchmarks.overview.cases import STAGES, Case, Peer


@dataclass
class Result:
    quality: float
    seconds: dict[str, float] = field(default_factory=dict)  #: For some of the stages.


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The last result and the median time, of up to five runs within about a second."""
    gc.freeze()  # Or the collector would walk all the rows that were read.
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 1:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    gc.unfreeze()
    wait_for_idle_threads()
    return result, statistics.median(seconds)


@functools.cache
def start_up(imports: str) -> float:
    """Of Python with these modules, from compiled files, which the first run writes."""
    if not imports:
        return 0
    with tempfile.TemporaryDirectory() as compiled:
        command = (
            sys.executable,
            "-E",
            "-X",
            f"pycache_prefix={compiled}",
            "-c",
            f"import {imports}",
        )
        return min(run_program(*command).seconds for _ in range(3))


def line(labels: list[str], ours: Result, peers: Mapping[str, Result], metric: str) -> str:
    """Each stage is beside the peer that is fastest at it."""
    cells = []
    for stage in STAGES:
        theirs = [peer.seconds[stage] for peer in peers.values() if stage in peer.seconds]
        if stage in ours.seconds and theirs:
            milliseconds = 1000 * ours.seconds[stage]
            ratio = times(min(theirs) / ours.seconds[stage])
            cells.append(
                f"{milliseconds:,.{0 if milliseconds >= 10 else 2}f}\N{NBSP}ms,\N{NBSP}{ratio}"
            )
        else:
            cells.append("")
    name = min(peers, key=lambda name: peers[name].seconds["training"])
    quality = f"{metric} {ours.quality:.3f}, {peers[name].quality:.3f}"
    return "| " + " | ".join([*labels, *cells, name, quality]) + " |"


def in_memory(case: Case, make: Callable[[], Any], train: Any, test: Any, truth: Any) -> Result:
    model, fitting = timed(lambda: make().fit(*train))
    predicted, predicting = timed(lambda: getattr(model, case.method)(test))
    quality = case.quality(model, test, truth, predicted)
    return Result(quality, {"training": fitting, "prediction": predicting})


def from_files(peer: Peer, result: Result, reading: float) -> Result:
    """What a script would take that starts, reads one of two like files, and does one stage."""
    before = start_up(peer.imports) + (0 if peer.reads_free else reading)
    seconds = {stage: before + spent for stage, spent in result.seconds.items()}
    return Result(result.quality, seconds | ({} if peer.reads_free else {"reading": before}))


def train_command(case: Case, path: Path) -> tuple[Finished, float]:
    command = (*case.commands[0].split(), path, *case.options, "-o", "model", "--json")
    with contextlib.chdir(path.parent):
        return timed(lambda: schuss(*command))


def by_command(case: Case, train: Path, test: Path) -> Result:
    done, training = train_command(case, train)
    model = train.parent / "model"

    def predict() -> None:
        with (train.parent / "predictions").open("wb") as out:
            command = [PROGRAM, *case.commands[1].split(), model, test]
            subprocess.run(
                list(map(str, command)), stdout=out, stderr=subprocess.DEVNULL, check=True
            )

    seconds = {"training": training, "prediction": timed(predict)[1]}
    if "eval_seconds" in done.json:
        seconds["reading"] = done.seconds - done.json["train_seconds"] - done.json["eval_seconds"]
    figures = schuss(*case.commands[2].split(), model, test, "--json").json
    return Result(figures[case.metric], seconds)


def lines(case: Case, rows: int, seed: int, folder: Path) -> Iterator[str]:
    train, test = (folder / f"{name}{case.suffix}" for name in ("train", "test"))
    for part, path in enumerate((train, test)):
        case.write(path, rows, seed, part)
    read = case.read or case.peers[0].read
    x, truth = read(test)
    ours = {"Python": in_memory(case, case.make, read(train), x, truth)}
    held, scripts = {}, {}
    for peer in case.peers:
        data, reading = timed(functools.partial(peer.read, train))
        held[peer.name] = in_memory(case, peer.make, data, peer.read(test)[0], truth)
        scripts[peer.name] = from_files(peer, held[peer.name], reading)
    ours["command"] = by_command(case, train, test)
    first = case.peers[0].name
    for front, peers in (("command", scripts), ("Python", {first: held[first]})):
        result = ours[front]
        result.seconds = {key: spent for key, spent in result.seconds.items() if key in case.stages}
        yield line([case.name, f"{rows:,}", front], result, peers, case.metric)


def growth(case: Case, rows: int, seed: int, folder: Path) -> str:
    """Of training by command, from a tenth of the rows to the file that `lines` left."""
    tenth = folder / f"tenth{case.suffix}"
    case.write(tenth, rows // 10, seed, 0)
    (less, before), (more, after) = (
        train_command(case, path) for path in (tenth, folder / f"train{case.suffix}")
    )
    memory = more.peak_megabytes / less.peak_megabytes
    return f"| {case.name} | {after / before:.1f}x | {memory:.1f}x |"
