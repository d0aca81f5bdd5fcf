"""What the suites that time networks share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.harness import schuss
from benchmarks.images import FASHION_MNIST, read_digits, standardised, write_idx
from benchmarks.peers import jax_networks, torch_networks

PAPER = "conv(10,5) maxpool(2) relu conv(20,5) maxpool(2) relu dense(50) relu dense(10)"
PERCEPTRON = "dense(256) relu dense(10)"
WIDE = "dense(2048) relu dense(2048) relu dense(10)"
CONVOLUTIONAL = "conv(32,3) relu conv(64,3) relu maxpool(2) dense(128) relu dense(10)"
BLOCK = "residual(conv({0},3,pad=1) batchnorm relu conv({0},3,pad=1) batchnorm) relu"
RESIDUAL = (
    f"conv(16,3,pad=1) batchnorm relu {BLOCK.format(16)} "
    f"conv(32,3,stride=2,pad=1) batchnorm relu {BLOCK.format(32)} "
    f"conv(64,3,stride=2,pad=1) batchnorm relu {BLOCK.format(64)} globalavgpool dense(10)"
)
PLAIN_SGD = ("--optimizer", "sgd", "--lr", 0.01)
LEAST_STEPS = 40


def our_speed(data: Path, layers: str, batch: int | str, *options: object) -> Callable[[], float]:
    """A measure of examples a second, with scaling, shuffling and set-up counted.

    The first step also faults in the batch's memory, which peers do in a warm-up that is not timed.
    So a run of minibatches is made long enough to have LEAST_STEPS.
    """
    seconds = 0.4

    def speed() -> float:
        nonlocal seconds
        while True:
            run = schuss(
                *("train", data, "--model", layers, *PLAIN_SGD, "--batch-size", batch, *options),
                *("--epochs", 1_000_000, "--time-limit", seconds, "--json"),
            ).json
            if batch == "full" or run["updates"] >= LEAST_STEPS:
                return float(run["samples_seen"] / run["train_seconds"])
            seconds *= min(1.2 * LEAST_STEPS / run["updates"], 4)

    return speed


class Sample:
    """The same images as IDX files for schuss, and as scaled floats in memory for its peers."""

    def __init__(self, folder: Path, images: NDArray[Any], labels: NDArray[Any]) -> None:
        self.folder = write_idx(folder, images, labels)
        self.images = standardised(images)
        self.labels = labels

    def measures(self, layers: str, batch: int) -> dict[str, Callable[[], float]]:
        return {
            "schuss": our_speed(self.folder, layers, batch),
            "PyTorch": torch_networks.training_speed(layers, self.images, self.labels, batch),
            "JAX": jax_networks.training_speed(layers, self.images, self.labels, batch),
        }

    def measures_in_bf16(self, layers: str, batch: int) -> dict[str, Callable[[], float]]:
        return {
            "schuss": our_speed(self.folder, layers, batch, "--precision", "bf16"),
            "PyTorch, autocast": torch_networks.training_speed(
                layers, self.images, self.labels, batch, bf16=True
            ),
        }

    def share_of_peak(self, layers: str, speed: float, peak: float) -> str:
        """Counts only the arithmetic that the best method needs, at the first step."""
        model = torch_networks.sequential(layers, self.images.shape[1:])
        x, labels = torch.tensor(self.images[:16]), torch.tensor(self.labels[:16]).long()
        work = 2 * torch_networks.least_multiply_adds(model, x, labels)
        return f"{speed * work / 1e9 / peak:.0%} of peak"


def noise(folder: Path, shape: tuple[int, ...], rows: int = 1024) -> Sample:
    images = np.random.default_rng(0).integers(0, 256, (rows, *shape), dtype=np.uint8)
    return Sample(folder, images, np.arange(rows) % 10)


def named_networks(scratch: Path) -> list[tuple[str, str, Sample]]:
    images, labels = read_digits(FASHION_MNIST)
    clothes = Sample(scratch / "clothes", images[:2048], labels[:2048])
    return [
        ("perceptron", PERCEPTRON, clothes),
        ("convolutional", CONVOLUTIONAL, clothes),
        ("residual", RESIDUAL, noise(scratch / "noise", (3, 32, 32), 512)),
    ]
