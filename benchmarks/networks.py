"""Training speed of one network, for the suites that time networks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from benchmarks.harness import schuss
from benchmarks.images import standardised, write_idx
from benchmarks.peers import jax_networks, torch_networks

PAPER = "conv(10,5) maxpool(2) relu conv(20,5) maxpool(2) relu dense(50) relu dense(10)"
PLAIN_SGD = ("--optimizer", "sgd", "--lr", 0.01)


def our_speed(data: Path, layers: str, batch: int | str, *options: object) -> Callable[[], float]:
    """A measure of examples a second, with scaling, shuffling and set-up counted."""

    def speed() -> float:
        run = schuss(
            *("train", data, "--model", layers, *PLAIN_SGD, "--batch-size", batch, *options),
            *("--epochs", 1_000_000, "--time-limit", 0.4, "--json"),
        ).json
        return float(run["samples_seen"] / run["train_seconds"])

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
