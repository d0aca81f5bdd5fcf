"""What the suites share: running schuss, taking turns with a peer, and the table's rows."""

import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "build" / "schuss"
HEADER = "| task | schuss | peer | ratio | notes |\n| --- | --: | --: | --: | --- |"
FORCED_INSTRUCTION_SET = os.environ.get("SCHUSS_INSTRUCTION_SET", "")
#: A regular expression that narrows the longer suites to the cases whose names match it.
CASES = os.environ.get("CASES", "")

# Importing pyABC would set this to 1, for schuss and for every peer that is loaded later.
os.environ.setdefault("OMP_NUM_THREADS", str(len(os.sched_getaffinity(0))))


class MissingData(Exception):
    """Ends a suite whose data is not on this machine."""


def shared_data(name: str) -> Path:
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        raise MissingData(path)
    return path


def wanted(case: str) -> bool:
    return re.search(CASES, case) is not None


def times(ratio: float) -> str:
    """In bold where the peer is faster."""
    shown = f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x"
    return shown if ratio >= 1 else f"**{shown}**"


@dataclass
class Figure:
    """A row of the table that has no ratio of speeds, such as an accuracy."""

    task: str
    ours: str
    peer: str = ""
    notes: str = ""

    def __str__(self) -> str:
        return f"| {self.task} | {self.ours} | {self.peer} | | {self.notes} |"


@dataclass
class Row:
    """A unit that ends in "/s" is a speed. Any other is a cost, of which less is better."""

    task: str
    ours: float
    peer_name: str
    peer: float
    unit: str
    notes: str = ""

    def __str__(self) -> str:
        ratio = self.ours / self.peer if self.unit.endswith("/s") else self.peer / self.ours
        ours, peer = (f"{x:,.0f}" if x >= 100 else f"{x:.3g}" for x in (self.ours, self.peer))
        unit = self.unit if self.unit.startswith("/") else f" {self.unit}"
        return (
            f"| {self.task} | {ours}{unit} | {peer}{unit} ({self.peer_name}) "
            f"| {times(ratio)} | {self.notes} |"
        )


@dataclass
class Finished:
    output: str
    seconds: float
    peak_megabytes: float

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def run_program(*command: object) -> Finished:
    """Runs a whole command, with its start-up. GNU time gives its own memory, without ours."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", *map(str, command)], capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return Finished(done.stdout, seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def schuss(*arguments: object) -> Finished:
    return run_program(PROGRAM, *arguments)


def mpirun(ranks: int, mpi: str = "openmpi") -> list[str]:
    """The start of a command whose ranks stay on this machine, for root and on few cores too."""
    options = {
        "openmpi": "--allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader "
        "--mca plm isolated --mca oob_tcp_if_include lo",
        "mpich": "-launcher fork -localhost 127.0.0.1 -genv UCX_TLS self,sm",
    }
    return [shutil.which(f"mpirun.{mpi}") or "mpirun", *options[mpi].split(), "-n", str(ranks)]


def probe(*arguments: object) -> float:
    return float(run_program(ROOT / "build" / "schuss_probe", *arguments).output)


def arithmetic_peak() -> float:
    return probe("peak")


def machine() -> str:
    about = Path("/proc/cpuinfo").read_text()
    found = re.search(r"model name\s*: (.*)", about)
    processor = found[1] if found else platform.machine()
    vectors = " with AVX-512" if "avx512f" in about else " with AVX2" if "avx2" in about else ""
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{len(os.sched_getaffinity(0))} cores of {processor}{vectors}, {system}"


def wait_for_idle_threads() -> None:
    """OpenBLAS's spin for a tenth of a second after a call, and would take the next one's core."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.004:
            return


def take_turns(measures: Mapping[str, Callable[[], float]], rounds: int = 3) -> dict[str, float]:
    """The median of each measure. They alternate, so a slow spell of the machine hits them all."""
    results: dict[str, list[float]] = {name: [] for name in measures}
    for _ in range(rounds):
        for name, measure in measures.items():
            results[name].append(measure())
            wait_for_idle_threads()
    return {name: statistics.median(values) for name, values in results.items()}


def against_fastest(task: str, speeds: Mapping[str, float], notes: str = "") -> Row:
    """`speeds` has "schuss" and its peers, in rows a second."""
    peer = max((name for name in speeds if name != "schuss"), key=lambda name: speeds[name])
    return Row(task, speeds["schuss"], peer, speeds[peer], "/s", notes)


def calls_per_second(call: Callable[[], object], seconds: float = 0.3) -> float:
    """After one call to warm up."""
    call()
    start = time.perf_counter()
    calls = 0
    while (elapsed := time.perf_counter() - start) < seconds:
        call()
        calls += 1
    return calls / elapsed
