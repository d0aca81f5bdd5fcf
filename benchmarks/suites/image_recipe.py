"""Training from scratch with the default recipe for images, beside PyTorch.

Times are of training alone, and accuracies are on the test set. On CIFAR-10, PyTorch runs five
epochs of airbench. On the other sets it runs a plain convolutional network for as many epochs as
schuss. In the long runs it is timed on 4% to 10% of its steps, and the time is scaled up. With
`PEER_SHARE=1` it takes them all, and has an accuracy. This copy of CIFAR-10 is JPEG of quality 75,
which scores below the lossless one. schuss uses bf16 on it where the CPU has that.
"""

import os
import statistics
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import Row, schuss, shared_data, wanted
from benchmarks.images import FASHION_MNIST, read_digits, write_idx
from benchmarks.peers.torch_recipes import Labelled, Outcome, airbench, plain

PACKAGES = ("torch",)


@dataclass
class Ours:
    training: float
    whole: float
    accuracy: float
    epochs: int


def train(data: Path, *options: object, seeds: int = 1) -> Ours:
    runs = [schuss("train", data, *options, "--seed", i + 1, "--json") for i in range(seeds)]
    return Ours(
        statistics.median(run.json["train_seconds"] for run in runs),
        statistics.median(run.seconds for run in runs),
        statistics.mean(run.json["test"]["accuracy"] for run in runs),
        runs[0].json["epochs"],
    )


def peer_share(usual: float) -> float:
    return float(os.environ.get("PEER_SHARE", usual))


def row(task: str, ours: Ours, peer: Outcome, share: float, name: str) -> Row:
    notes = f"accuracy {ours.accuracy:.2%}"
    notes += f" against {peer.accuracy:.2%}" if peer.accuracy else f"; peer timed on {share:.0%}"
    notes += f"; whole command {ours.whole:.2f} s"
    return Row(task, ours.training, name, peer.seconds, "s", notes)


@cache
def read_pictures(folder: Path) -> Labelled:
    classes = [sorted(path.iterdir()) for path in sorted(folder.iterdir())]
    images = [np.asarray(Image.open(path).convert("RGB")) for paths in classes for path in paths]
    labels = np.repeat(np.arange(len(classes)), [len(paths) for paths in classes])
    return np.stack(images).transpose(0, 3, 1, 2), labels


@cache
def unpack_cifar(scratch: Path) -> Path:
    with tarfile.open(shared_data("photos") / "cifar10.tar.xz") as archive:
        archive.extractall(scratch)
    return scratch / "cifar10"


@cache
def airbench_on(folder: Path, share: float, bf16: bool) -> Outcome:
    sets = read_pictures(folder / "train"), read_pictures(folder / "test")
    return airbench(*sets, 5, share, bf16)


def cifar(scratch: Path) -> Iterator[Row]:
    folder, share = unpack_cifar(scratch), peer_share(0.04)
    ours = train(folder)
    yield row("CIFAR-10", ours, airbench_on(folder, share, False), share, "PyTorch, 5 epochs")
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        yield row("CIFAR-10", ours, airbench_on(folder, share, True), share, "the same in bf16")


def cifar_with_effort(scratch: Path) -> Iterator[Row]:
    folder, share = unpack_cifar(scratch), peer_share(0.04)
    ours, peer = train(folder, "--effort", 10), airbench_on(folder, share, False)
    yield row("CIFAR-10, --effort 10", ours, peer, share, "PyTorch, 5 epochs")


def grey(name: str, find: Callable[[], Path], _scratch: Path) -> Iterator[Row]:
    folder, share = find(), peer_share(0.1)
    ours = train(folder)
    peer = plain(read_digits(folder), read_digits(folder, "t10k"), ours.epochs, share)
    yield row(name, ours, peer, share, "PyTorch")


def one_epoch(_scratch: Path) -> Iterator[Row]:
    folder = shared_data("mnist")
    ours = train(folder, "--epochs", 1, seeds=5)
    peer = plain(read_digits(folder), read_digits(folder, "t10k"), 1, 1)
    yield row("MNIST, one epoch, five seeds", ours, peer, 1, "PyTorch")


def small_digits(scratch: Path) -> Iterator[Row]:
    """As many as USPS has, and as small."""
    sets = []
    for part, count in (("train", 7291), ("t10k", 10_000)):
        images, labels = (values[:count] for values in read_digits(shared_data("mnist"), part))
        shrunk = [Image.fromarray(image[0, 3:25, 3:25]).resize((16, 16)) for image in images]
        sets.append((np.array(shrunk)[:, None], labels))
        write_idx(scratch / "small", *sets[-1], part)
    ours = train(scratch / "small")
    peer = plain(sets[0], sets[1], ours.epochs, 1)
    yield row("7,291 digits of 16x16", ours, peer, 1, "PyTorch")


PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "cifar": cifar,
    "mnist": partial(grey, "MNIST", partial(shared_data, "mnist")),
    "fashion": partial(grey, "Fashion-MNIST", lambda: FASHION_MNIST),
    "one-epoch": one_epoch,
    "small-digits": small_digits,
    "cifar-effort": cifar_with_effort,
}


def run(scratch: Path) -> Iterator[Row]:
    for name in filter(wanted, PARTS):
        yield from PARTS[name](scratch)
