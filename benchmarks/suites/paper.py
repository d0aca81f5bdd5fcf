"""Examples a second on the paper's network under plain SGD, on Fashion-MNIST."""

import platform
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, against_fastest, arithmetic_peak, schuss, take_turns
from benchmarks.images import FASHION_MNIST, read_digits
from benchmarks.networks import PAPER, PLAIN_SGD, Sample, our_speed
from benchmarks.peers.torch_networks import multiply_adds, sequential


def run(scratch: Path) -> Iterator[Row]:
    images, labels = read_digits(FASHION_MNIST)
    sample = Sample(scratch, images[:8192], labels[:8192])
    operations = 2 * multiply_adds(sequential(PAPER, (1, 28, 28)), (1, 28, 28))
    peak = arithmetic_peak() * 1e9

    for batch, target in ((1, 6), (64, 6), (256, 5), ("full", 5)):
        # The peers are fastest near 256, and a full batch would take them gigabytes.
        measures = sample.measures(PAPER, batch if isinstance(batch, int) else 256)
        data = FASHION_MNIST if batch == "full" else sample.folder
        measures["schuss"] = our_speed(data, PAPER, batch)
        if platform.machine() == "x86_64":
            measures["AVX2"] = our_speed(data, PAPER, batch, "--instruction-set", "avx2")
        speeds = take_turns(measures, 5 if batch != "full" else 3)

        whole = schuss(
            "train",
            FASHION_MNIST,
            "--model",
            PAPER,
            *PLAIN_SGD,
            "--batch-size",
            batch,
            "--epochs",
            1,
        )
        notes = f"{speeds['schuss'] * operations / peak:.0%} of peak; {whole.peak_megabytes:.0f} MB"
        if "AVX2" in speeds:
            notes += f"; {speeds.pop('AVX2'):,.0f}/s with AVX2"
        yield against_fastest(f"batch {batch}", speeds, target, notes)
