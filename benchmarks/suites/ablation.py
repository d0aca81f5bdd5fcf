"""The default model for tables with one part removed or replaced, on the same twenty tables.

Each figure is a ratio to the complete model's, as a geometric mean over the tables.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import schuss
from benchmarks.tables import Split, in_time_order, loss_of, run_schuss, suite

HEADER = "| instead of the default | test loss | at worst | time |\n| --- | --: | --: | --: |"
OPTIONS: dict[str, dict[str, Any]] = {
    "one member": {"model": "ensemble(1)"},
    "embeddings of one value": {"model": "ensemble(4,64,1)"},
    "Adam for Muon": {"optimizer": "adam"},
    "`mlp`, with no embeddings, members or folds": {"model": "mlp"},
}


def line(name: str, losses: list[float], time: float = 1) -> str:
    return f"| {name} | {geometric_mean(losses):.3f} | {max(losses):.2f} | {time:.2f} |"


def loss_with_tensor(split: Split, name: str, value: float, path: Path) -> float:
    """The ratio by which the loss changes when a trained model's tensor is set to one value."""
    model = schuss.train(split.train, label=split.label, task=split.task)
    model.save(path)
    tensors = load_file(path)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    del metadata["schuss.checksum"]
    save_file(tensors | {name: np.full_like(tensors[name], value)}, path, metadata)
    return loss_of(schuss.load(path), split) / loss_of(model, split)


def run(scratch: Path) -> Iterator[str]:
    splits = list(suite())
    with warnings.catch_warnings(action="ignore", category=schuss.Notice):
        whole = np.array([run_schuss(split) for split in splits])
        for name, options in OPTIONS.items():
            losses, times = (np.array([run_schuss(one, **options) for one in splits]) / whole).T
            yield line(name, list(losses), geometric_mean(times))
        for name, tensor, value, tables in (
            ("no calibration", "calibration", 1, splits),
            ("no trends, on tables in time order", "slopes", 0, list(in_time_order())),
            ("no forecasters, on those", "forecast", 0, list(in_time_order())),
        ):
            path = scratch / "model.safetensors"
            yield line(name, [loss_with_tensor(split, tensor, value, path) for split in tables])
