"""Examples a second for `--model cnn`, the demo's network, under plain SGD on Fashion-MNIST.

The peer is the faster of PyTorch and JAX. Figures for 16 cores are estimates from Amdahl's law, and
were not measured.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, against_fastest, arithmetic_peak, schuss, take_turns
from benchmarks.images import FASHION_MNIST, read_digits
from benchmarks.networks import PAPER, PLAIN_SGD, Sample, our_speed

PACKAGES = ("torch", "jax")


def scaling(speed_up: float, batch: int) -> str:
    """The serial share (Karp and Flatt 1990), and Amdahl's law for as many cores as have a task."""
    cores = len(os.sched_getaffinity(0))
    serial = max(0, (cores / speed_up - 1) / (cores - 1))
    busy = min(16, max(8, batch // 16))
    return (
        f"{speed_up:.2f}x one thread, so {serial:.1%} serial, "
        f"and an estimated {1 / (serial + (1 - serial) / busy):.1f}x on 16 cores"
    )


def run(scratch: Path) -> Iterator[Row]:
    images, labels = read_digits(FASHION_MNIST)
    sample = Sample(scratch, images[:8192], labels[:8192])
    peak = arithmetic_peak()

    for batch in (1, 64, 256, "full"):
        # The peers are fastest near 256, and a full batch would take them gigabytes.
        size = batch if isinstance(batch, int) else 256
        measures = sample.measures(PAPER, size)
        data = FASHION_MNIST if batch == "full" else sample.folder
        measures["schuss"] = our_speed(data, PAPER, batch)
        if batch in (64, 256) and len(os.sched_getaffinity(0)) > 1:
            measures["alone"] = our_speed(data, PAPER, batch, "--threads", 1)
        speeds = take_turns(measures, 5 if batch != "full" else 3)

        options = ("--model", PAPER, *PLAIN_SGD, "--batch-size", batch, "--epochs", 1)
        whole = schuss("train", FASHION_MNIST, *options)
        share = sample.share_of_peak(PAPER, speeds["schuss"], peak)
        notes = f"{share} ({peak:.0f} GFLOP/s); {whole.peak_megabytes:.0f} MB"
        if "alone" in speeds:
            notes += "; " + scaling(speeds["schuss"] / speeds.pop("alone"), size)
        yield against_fastest(f"batch {batch}", speeds, notes)
