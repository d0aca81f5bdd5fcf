"""Training from a pretrained ResNet-18, from the files to a test accuracy, beside PyTorch.

The flowers are 800 photographs for training and 400 for testing, in five classes. PyTorch runs
timm's network in channels-last order with batch normalisation folded in, followed by scikit-learn's
logistic regression. To fine-tune, it also stores the frozen layers' output, and has the same
epochs. Its time leaves out its imports. schuss uses bf16 where the CPU has it, and PyTorch uses
float32.
"""

import os
import tarfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.harness import Figure, Finished, Row, schuss, shared_data, wanted

PACKAGES = ("torch", "timm")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
WEIGHTS = CACHE / "schuss" / "pretrained" / "resnet18.a1_in1k.safetensors"
TUNING_EFFORT = 3


@cache
def flowers_in(scratch: Path) -> Path:
    """It also has the weights downloaded, before any clock starts."""
    with tarfile.open(shared_data("photos/flowers.tar")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(scratch)
    if not WEIGHTS.exists():
        train(scratch / "flowers" / "test", "--effort", 0.1)
    return scratch / "flowers"


def train(folder: Path, *options: object) -> Finished:
    return schuss("train", folder, "--pretrained", "resnet18", *options, "--json")


def beside_pytorch(task: str, ours: Finished, peer: tuple[float, float]) -> Row:
    seconds, accuracy = peer
    notes = (
        f"{ours.json['test']['accuracy']:.2%} against {accuracy:.2%}; {ours.peak_megabytes:,.0f} MB"
    )
    return Row(task, ours.seconds, "PyTorch, less its imports", seconds, "s", notes)


def frozen(scratch: Path) -> Iterator[Row]:
    from benchmarks.peers import timm_photos

    folder = flowers_in(scratch)
    ours = train(folder, "-o", scratch / "model")
    yield beside_pytorch("flowers, frozen", ours, timm_photos.frozen(WEIGHTS, folder))


def fine_tuned(scratch: Path) -> Iterator[Row]:
    from benchmarks.peers import timm_photos

    folder = flowers_in(scratch)
    ours = train(folder, "--effort", TUNING_EFFORT, "-o", scratch / "model")
    peer = timm_photos.fine_tuned(WEIGHTS, folder, ours.json["epochs"])
    yield beside_pytorch(f"flowers, fine-tuned by `--effort {TUNING_EFFORT}`", ours, peer)


def many(scratch: Path) -> Iterator[Figure]:
    """Links to the flowers. Their size changes the time, but not the features that are kept."""
    files = sorted(flowers_in(scratch).glob("train/*/*"))
    for i in range(100_000):
        file = files[i % len(files)]
        (folder := scratch / "many" / file.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / f"{i}.jpg").hardlink_to(file)
    ours = train(scratch / "many", "--image-size", 64)
    task = "memory for 100,000 photographs, at 64 pixels"
    yield Figure(task, f"{ours.peak_megabytes:,.0f} MB", notes=f"{ours.seconds:.0f} s")


def run(scratch: Path) -> Iterator[Row | Figure]:
    for part in (frozen, fine_tuned, many):
        if wanted(part.__name__):
            yield from part(scratch)
