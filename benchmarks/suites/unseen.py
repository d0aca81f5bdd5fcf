"""Examples a second for twenty random networks, beside the faster of PyTorch and JAX.

Each run draws new networks, so nothing was tuned on them. `SEED` repeats a draw.
"""

import os
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, against_fastest, arithmetic_peak, take_turns
from benchmarks.networks import noise

PACKAGES = ("torch", "jax")


def draw_layers(draw: random.Random, side: int) -> str:
    activation = draw.choice(["relu", "relu", "relu", "leakyrelu", "tanh", "gelu"])
    layers = []
    for _ in range(draw.choice([0, 0, 1, 2, 2, 3, 3])):
        channels, size = draw.randint(4, 64), draw.choice([1, 3, 3, 3, 5])
        stride, pad = draw.choice([1, 1, 1, 2]), draw.choice([0, size // 2])
        if side < size + 2:
            break
        side = (side + 2 * pad - size) // stride + 1
        layers.append(f"conv({channels},{size},stride={stride},pad={pad})")
        layers += ["batchnorm"] * (draw.random() < 0.3) + [activation]
        if draw.random() < 0.2:
            layers.append(f"residual(conv({channels},3,pad=1) {activation})")
        if side >= 6 and draw.random() < 0.6:
            layers.append(draw.choice(["maxpool(2)", "maxpool(2)", "avgpool(2)"]))
            side //= 2
    widest = 300 if layers else draw.choice([300, 3000])
    for _ in range(draw.randint(0 if layers else 1, 2)):
        layers += [f"dense({draw.randint(widest // 20, widest)})", activation]
    return " ".join([*layers, "dense(10)"]).replace(",stride=1", "").replace(",pad=0", "")


def run(scratch: Path) -> Iterator[Row]:
    seed = int(os.environ.get("SEED") or random.randrange(1_000_000))
    draw = random.Random(seed)
    peak = arithmetic_peak()
    for _ in range(20):
        channels, side = draw.choice([1, 3]), draw.randint(12, 40)
        layers, batch = draw_layers(draw, side), draw.choice([1, 8, 64, 512])
        sample = noise(scratch, (channels, side, side))
        speeds = take_turns(sample.measures(layers, batch))
        share = sample.share_of_peak(layers, speeds["schuss"], peak)
        task = f"`{layers}` on {channels}x{side}x{side}, batch {batch}"
        yield against_fastest(task, speeds, f"{share}; seed {seed}")
