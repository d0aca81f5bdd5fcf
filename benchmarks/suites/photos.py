"""Seconds to train on photographs and digits, and the accuracy on the test set."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import image_recipe, pretrained
from benchmarks.harness import Row

#: Each part takes a scratch folder. PHOTOS="flowers cifar" chooses among them.
PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "flowers": pretrained.frozen,
    "flowers-tuned": pretrained.fine_tuned,
    "many": pretrained.many,
    **image_recipe.PARTS,
}


def run(scratch: Path) -> Iterator[Row]:
    for name in os.environ.get("PHOTOS", "").split() or PARTS:
        yield from PARTS[name](scratch)
