"""Examples a second on other networks under plain SGD."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, against_fastest, arithmetic_peak, take_turns
from benchmarks.networks import named_networks


def run(scratch: Path) -> Iterator[Row]:
    peak = arithmetic_peak()
    for name, layers, sample in named_networks(scratch):
        for batch in (1, 8, 64, 512):
            speeds = take_turns(sample.measures(layers, batch))
            notes = sample.share_of_peak(layers, speeds["schuss"], peak)
            yield against_fastest(
                f"{name}, batch {batch}", speeds, 3 if name == "perceptron" else 2, notes
            )
