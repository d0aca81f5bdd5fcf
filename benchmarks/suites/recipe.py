"""The default recipe for images, against a recipe tuned for speed in PyTorch."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.harness import Row, schuss, shared_data
from benchmarks.images import FASHION_MNIST, read_digits
from benchmarks.peers.torch_networks import sequential

FAST = "conv(24,5) maxpool(2) relu conv(32,3) maxpool(2) relu dense(256) relu dense(10)"
BATCH = 128


def pytorch_recipe(folder: Path, epochs: int) -> tuple[float, float]:
    """The seconds of training, with the data already scaled and in memory, and the accuracy."""
    (x, y), (test_x, test_y) = (
        (torch.tensor(images).float(), torch.tensor(labels).long())
        for images, labels in (read_digits(folder), read_digits(folder, "t10k"))
    )
    x, test_x = (((images - x.mean()) / x.std()) for images in (x, test_x))
    torch.manual_seed(0)
    model = sequential(FAST, (1, 28, 28)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.7, 0.9), fused=True)
    steps = epochs * -(-len(x) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.005, steps, anneal_strategy="linear", cycle_momentum=False
    )
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.split(torch.randperm(len(x)), BATCH):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x[rows]), y[rows], label_smoothing=0.1)
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
    seconds = time.perf_counter() - start
    with torch.inference_mode():
        return seconds, (model(test_x).argmax(1) == test_y).float().mean().item()


def compare(task: str, folder: Path, seeds: int, target: float, *options: object) -> Row:
    runs = [schuss("train", folder, *options, "--seed", i + 1, "--json") for i in range(seeds)]
    seconds, accuracy = pytorch_recipe(folder, runs[0].json["epochs"])
    ours = statistics.mean(run.json["test"]["accuracy"] for run in runs)
    whole = statistics.median(run.seconds for run in runs)
    notes = f"accuracy {ours:.2%} against {accuracy:.2%}; whole command {whole:.2f} s"
    training = statistics.median(run.json["train_seconds"] for run in runs)
    return Row(task, training, "PyTorch", seconds, "s", target, notes)


def run(_scratch: Path) -> Iterator[Row]:
    yield compare("Fashion-MNIST, no options", FASHION_MNIST, 1, 2)
    yield compare("MNIST, one epoch, five seeds", shared_data("mnist"), 5, 4, "--epochs", 1)
