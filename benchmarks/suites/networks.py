"""Examples a second for other networks under plain SGD, beside the faster of PyTorch and JAX.

`benchmarks/networks.py` has the layers. The peer in bf16 is PyTorch under autocast.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import (
    FORCED_INSTRUCTION_SET,
    Row,
    against_fastest,
    arithmetic_peak,
    take_turns,
)
from benchmarks.networks import WIDE, named_networks

PACKAGES = ("torch", "jax")


def has_bf16() -> bool:
    return (
        FORCED_INSTRUCTION_SET in ("", "avx512")
        and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    )


def run(scratch: Path) -> Iterator[Row]:
    peak = arithmetic_peak()
    networks = named_networks(scratch)
    for name, layers, sample in [("wide", WIDE, networks[0][2]), *networks]:
        for batch in (1, 8, 64, 512):
            speeds = take_turns(sample.measures(layers, batch))
            notes = sample.share_of_peak(layers, speeds["schuss"], peak)
            yield against_fastest(f"{name}, batch {batch}", speeds, notes)
        if has_bf16():
            speeds = take_turns(sample.measures_in_bf16(layers, 512))
            yield against_fastest(f"{name}, batch 512, bf16", speeds)
