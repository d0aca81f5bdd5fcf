"""Examples a second on the paper's network under plain SGD, on Fashion-MNIST."""

import platform
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, against_fastest, arithmetic_peak, schuss, take_turns
from benchmarks.images import FASHION_MNIST, read_digits
from benchmarks.networks import PAPER, PLAIN_SGD, Sample, our_speed


def run(scratch: Path) -> Iterator[Row]:
    images, labels = read_digits(FASHION_MNIST)
    sample = Sample(scratch, images[:8192], labels[:8192])
    peak = arithmetic_peak()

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
        share = sample.share_of_peak(PAPER, speeds["schuss"], peak)
        notes = f"{share}; {whole.peak_megabytes:.0f} MB"
        if "AVX2" in speeds:
            notes += f"; {speeds.pop('AVX2'):,.0f}/s with AVX2"
        yield against_fastest(f"batch {batch}", speeds, target, notes)
