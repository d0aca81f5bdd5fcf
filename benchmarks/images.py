"""IDX files, for the benchmarks and the tests."""

import gzip
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
TYPE_CODES = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}


def encode_idx(values: NDArray[Any]) -> bytes:
    code = TYPE_CODES[values.dtype.name]
    header = struct.pack(f">2xBB{values.ndim}I", code, values.ndim, *values.shape)
    return header + values.astype(values.dtype.newbyteorder(">")).tobytes()


def write_idx(
    folder: Path, images: NDArray[Any], labels: NDArray[Any], part: str = "train"
) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / f"{part}-images-idx3-ubyte").write_bytes(encode_idx(images))
    (folder / f"{part}-labels-idx1-ubyte").write_bytes(encode_idx(labels.astype(np.uint8)))
    return folder


def read_digits(folder: Path, part: str = "train") -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Images as N,1,28,28 and their labels, from MNIST's or Fashion-MNIST's gzipped files."""
    images, labels = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 1, 28, 28), labels[8:]


def standardised(images: NDArray[Any]) -> NDArray[np.float32]:
    """Each channel, as schuss does by default."""
    values = images.astype(np.float32)
    values -= values.mean(axis=(0, 2, 3), keepdims=True, dtype=np.float64).astype(np.float32)
    values /= np.sqrt(np.square(values).mean(axis=(0, 2, 3), keepdims=True, dtype=np.float64))
    return values
