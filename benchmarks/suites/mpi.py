"""Two MPI ranks beside one, with one thread each, through Open MPI's shared memory.

Times are `train_seconds`, without reading and the start of MPI. The network is `cnn`, at batch 256
for 3 epochs of Fashion-MNIST. The sparse task is logistic regression for 5 epochs on the 940 MB
file. **The second table is a prediction: nothing was run on more than one machine.**
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import PROGRAM, Row, mpirun, run_program, take_turns
from benchmarks.suites.sparse import EPOCHS, L2, sparse_file

NETWORK = ("fashion-mnist", "--model", "cnn", "--optimizer", "sgd", "--lr", 0.01)
MACHINES = (2, 4, 8, 16, 32, 64)


@dataclass
class Link:
    """These figures are assumed, not measured."""

    name: str
    latency: float
    bytes_per_second: float

    def reduce(self, ranks: int, size: int) -> float:
        """Seconds to add up `size` bytes by halving and doubling, and then to agree on stopping."""
        sent = 2 * size * (ranks - 1) / ranks
        return 3 * math.log2(ranks) * self.latency + sent / self.bytes_per_second


LINKS = (Link("10 Gb Ethernet", 25e-6, 1.1e9), Link("100 Gb InfiniBand", 2e-6, 11e9))


def train(ranks: int, *arguments: object) -> Any:
    launcher = mpirun(ranks) if ranks > 1 else []
    return run_program(*launcher, PROGRAM, "train", *arguments, "--threads", 1, "--json").json


def speed(ranks: int, *arguments: object) -> float:
    run = train(ranks, *arguments)
    return float(run["samples_seen"] / run["train_seconds"])


def predictions(task: str, work: dict[int, float], size: int, grows: bool = False) -> Iterator[str]:
    """Among n ranks, each computes for work[n] seconds and then adds up `size` bytes. With
    `grows`, the ranks get through n times the rows in that time."""
    for link in LINKS:
        gains = ((n if grows else 1) * work[1] / (work[n] + link.reduce(n, size)) for n in MACHINES)
        name = f"{task} ({work[1] * 1e3:.1f} ms, {size / 1e3:.0f} kB), {link.name}"
        yield f"| {name} | " + " | ".join(f"{gain:.1f}x" for gain in gains) + " |"


def run(scratch: Path) -> Iterator[Row | str]:
    sparse = (sparse_file(scratch), "--l2", L2, "--epochs", EPOCHS)
    for task, arguments in (
        ("the paper's network", (*NETWORK, "--batch-size", 256, "--epochs", 3)),
        ("940 MB, sparse", sparse),
    ):
        speeds = take_turns({str(ranks): partial(speed, ranks, *arguments) for ranks in (1, 2)})
        yield Row(task, speeds["2"], "one rank", speeds["1"], "/s")

    yield "\nPredicted speed-up, from one core's measured steps and the sizes of the messages:\n"
    yield (
        "| machines | " + " | ".join(map(str, MACHINES)) + " |\n| --- |" + " --: |" * len(MACHINES)
    )
    for batch in (256, 4096):
        runs = {
            n: train(1, *NETWORK, "--batch-size", batch // n, "--epochs", 1) for n in (1, *MACHINES)
        }
        steps = {n: run["train_seconds"] / run["updates"] for n, run in runs.items()}
        yield from predictions(f"network, batch {batch}", steps, 4 * runs[1]["parameters"])

    one = train(1, *sparse)
    copies, interval = (int(one["settings"][name]) for name in ("batch-size", "merge-every"))
    stretch = one["train_seconds"] / one["updates"] * interval
    yield from predictions(
        "sparse", dict.fromkeys((1, *MACHINES), stretch), 4 * copies * one["parameters"], grows=True
    )
