"""Seconds to read a folder of images from the page cache, and resize them.

Pillow has a process on each core, and also shrinks JPEG files while decoding them. schuss's time
includes starting and ending the program.
"""

import multiprocessing
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_sample_images

from benchmarks.harness import Row, schuss, take_turns
from benchmarks.images import FASHION_MNIST, read_digits

PACKAGES = ("pillow",)


def photographs(count: int, size: tuple[int, int]) -> Iterator[Image.Image]:
    """Random parts of the two photographs that come with scikit-learn."""
    sources = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    for i, (x, y) in enumerate(np.random.default_rng(0).integers(0, 50, (count, 2)).tolist()):
        yield sources[i % 2].crop((x, y, x + 500, y + 375)).resize(size)


def our_seconds(folder: Path, side: int) -> float:
    """The whole command less its training, so the program's start and exit count against it."""
    untrained = ("--model", "logistic", "--scale", "none", "--epochs", 0, "--lr", 1)
    done = schuss("train", folder, "--image-size", side, *untrained, "--json")
    return done.seconds - float(done.json["train_seconds"] + done.json["eval_seconds"])


def pillow_read(side: int, files: list[Path]) -> NDArray[Any]:
    def read(file: Path) -> NDArray[Any]:
        with Image.open(file) as image:
            image.draft(None, (2 * side, 2 * side))  # Shrinks a JPEG while decoding, as we do.
            return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))

    return np.stack([read(file) for file in files])


def pillow_seconds(folder: Path, side: int) -> float:
    """With a process on each core, started before the clock."""
    with multiprocessing.Pool() as pool:
        start = time.perf_counter()
        files = sorted(folder.glob("*/*"))
        parts = [files[first::16] for first in range(16)]
        np.concatenate(pool.map(partial(pillow_read, side), parts))
        return time.perf_counter() - start


def run(scratch: Path) -> Iterator[Row]:
    clothes = map(Image.fromarray, read_digits(FASHION_MNIST)[0][:10_000, 0])
    for name, pictures, kind, side in [
        ("10,000 grey PNG files of 28x28", clothes, "png", 28),
        ("800 JPEG files of 500x375, to 128x128", photographs(800, (500, 375)), "jpg", 128),
        ("48 JPEG files of 2000x1500, to 128x128", photographs(48, (2000, 1500)), "jpg", 128),
        ("96 PNG files of 500x375, to 64x64", photographs(96, (500, 375)), "png", 64),
    ]:
        folder = scratch / name
        for i, picture in enumerate(pictures):
            (folder / str(i % 2)).mkdir(parents=True, exist_ok=True)
            picture.save(folder / str(i % 2) / f"{i}.{kind}", quality=90)
        seconds = take_turns(
            {
                "schuss": partial(our_seconds, folder, side),
                "Pillow": partial(pillow_seconds, folder, side),
            }
        )
        yield Row(name, seconds["schuss"], "Pillow", seconds["Pillow"], "s")
