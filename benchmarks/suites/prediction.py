"""Rows scored in a second, from memory, by a network that is already loaded.

`benchmarks/networks.py` has the layers. schuss is called from C++ and its peers from Python, which
costs them time on single rows. PyTorch has its faster memory format. ONNX Runtime runs the exported
model on one thread or on all, whichever is faster.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from benchmarks.harness import Row, calls_per_second, probe, schuss, take_turns
from benchmarks.networks import PAPER, named_networks
from benchmarks.peers import torch_networks

PACKAGES = ("torch", "onnxruntime")


def onnx_runtime_speed(model: Path, images: NDArray[Any]) -> Callable[[], float]:
    """On one thread or on all, whichever is faster, with its input and output bound in advance."""

    def speed(threads: int) -> float:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        binding = session.io_binding()
        binding.bind_cpu_input("input", images)
        binding.bind_output("scores")
        return len(images) * calls_per_second(lambda: session.run_with_iobinding(binding), 0.2)

    return partial(speed, max([1, len(os.sched_getaffinity(0))], key=speed))


def run(scratch: Path) -> Iterator[Row]:
    networks = named_networks(scratch)
    model, exported = scratch / "model.safetensors", scratch / "model.onnx"
    for name, layers, sample in [("paper's", PAPER, networks[0][2]), *networks]:
        schuss("train", sample.folder, "--model", layers, "--epochs", 1, "-o", model)
        schuss("export", model, exported)
        for rows in (1, 512):
            speeds = take_turns(
                {
                    "schuss": partial(probe, "score", model, sample.folder, rows),
                    "PyTorch": torch_networks.prediction_speed(layers, sample.images, rows),
                    "ONNX Runtime": onnx_runtime_speed(exported, sample.images[:rows]),
                }
            )
            task = f"{name}, {rows} at a time"
            for peer in ("PyTorch", "ONNX Runtime"):
                yield Row(task, speeds["schuss"], peer, speeds[peer], "/s")
