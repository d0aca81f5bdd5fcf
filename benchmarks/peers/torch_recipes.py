"""Two recipes for training on images in PyTorch: a plain one tuned for speed, and airbench."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.peers.torch_networks import sequential

PLAIN = "conv(24,5) maxpool(2) relu conv(32,3) maxpool(2) relu dense(256) relu dense(10)"
AIRBENCH_BLOCK = "conv({0},3,pad=1) maxpool(2) batchnorm gelu conv({0},3,pad=1) batchnorm gelu"

Labelled = tuple[NDArray[Any], NDArray[Any]]


@dataclass
class Outcome:
    seconds: float  # Of all the steps, with the data already scaled and in memory.
    accuracy: float | None  # None if only a share of the steps was timed.


def as_tensors(train: Labelled, test: Labelled) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    x, test_x = (torch.tensor(images).float() for images, _ in (train, test))
    mean, spread = x.mean((0, 2, 3), keepdim=True), x.std((0, 2, 3), keepdim=True)
    y, test_y = (torch.tensor(labels).long() for _, labels in (train, test))
    return (x - mean) / spread, y, (test_x - mean) / spread, test_y


def time_steps(step: Callable[[int, Tensor], None], batches: list[Tensor], share: float) -> float:
    """Takes that share of the steps. The first few are slow, and count only once."""
    count, warm_up = math.ceil(share * len(batches)), 3
    start = time.perf_counter()
    for index, rows in enumerate(batches[:count]):
        if index == warm_up:
            warm = time.perf_counter()
        step(index, rows)
    each = (time.perf_counter() - warm) / (count - warm_up)
    return warm - start + each * (len(batches) - warm_up)


def shuffled(rows: int, batch: int, epochs: int) -> list[Tensor]:
    return [part for _ in range(epochs) for part in torch.split(torch.randperm(rows), batch)]


def accuracy_of(score: Callable[[Tensor], Tensor], x: Tensor, y: Tensor) -> float:
    with torch.inference_mode():
        scores = torch.cat([score(part) for part in torch.split(x, 500)])
    return (scores.argmax(1) == y).float().mean().item()


def plain(train: Labelled, test: Labelled, epochs: int, share: float) -> Outcome:
    x, y, test_x, test_y = as_tensors(train, test)
    torch.manual_seed(0)
    model = sequential(PLAIN, x.shape[1:]).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.7, 0.9), fused=True)
    batches = shuffled(len(x), 128, epochs)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.005, len(batches), anneal_strategy="linear", cycle_momentum=False
    )

    def step(_index: int, rows: Tensor) -> None:
        optimizer.zero_grad()
        functional.cross_entropy(model(x[rows]), y[rows], label_smoothing=0.1).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()

    seconds = time_steps(step, batches, share)
    return Outcome(seconds, accuracy_of(model, test_x, test_y) if share == 1 else None)


def airbench_network(x: Tensor) -> nn.Sequential:
    """Its first layer whitens the patches of `x`, and the others start as the identity."""
    blocks = " ".join(AIRBENCH_BLOCK.format(width) for width in (32, 64, 128))
    model = sequential(f"whiten(24,2) gelu {blocks} globalmaxpool dense(10)", x.shape[1:])
    first, *others = (layer for layer in model if isinstance(layer, nn.Conv2d))
    patches = functional.unfold(x[:1000], 2).transpose(1, 2).flatten(0, 1)
    variances, components = torch.linalg.eigh(patches.T @ patches / len(patches))
    filters = (components / (variances + 5e-4).sqrt()).T.reshape(12, 3, 2, 2)
    first.weight.copy_(torch.cat([filters, -filters]))
    for layer in others:
        nn.init.dirac_(layer.weight.data[: layer.in_channels])
    for layer in (first, *others):
        layer.bias = None
    for norm in model:
        if isinstance(norm, nn.BatchNorm2d):
            norm.weight.requires_grad_(False)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


@torch.no_grad()
def muon_step(filters: Iterable[tuple[Tensor, Tensor]], rate: float) -> None:
    for weights, velocity in filters:
        assert weights.grad is not None
        velocity.mul_(0.6).add_(weights.grad)
        x = weights.grad.add(velocity, alpha=0.6).flatten(1)
        x /= x.square().sum().sqrt() + 1e-7
        for _ in range(3):
            gram = x @ x.T
            x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
        weights.mul_(math.sqrt(len(weights)) / weights.square().sum().sqrt())
        weights.sub_(x.view(weights.shape), alpha=rate)


def airbench(train: Labelled, test: Labelled, epochs: int, share: float, bf16: bool) -> Outcome:
    """A narrow form of Jordan's (2024), for 32x32 colour images in ten classes."""
    x, y, test_x, test_y = as_tensors(train, test)
    torch.manual_seed(0)
    model = airbench_network(x)
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    filters = [(weights, torch.zeros_like(weights)) for weights in trained if weights.ndim == 4]
    groups = [
        {"params": [weights for weights in trained if weights.ndim == ndim], "lr": rate}
        for ndim, rate in ((1, 0.03), (2, 0.004))
    ]
    adam = torch.optim.Adam(groups, fused=True)
    batches = shuffled(len(x), 256, epochs)
    schedule = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, len(batches))
    padded = functional.pad(x, (1, 1, 1, 1), "reflect").contiguous(
        memory_format=torch.channels_last
    )

    def step(index: int, rows: Tensor) -> None:
        top, left = torch.randint(3, (2,)).tolist()
        images = padded[rows, :, top : top + 32, left : left + 32]
        mirrored = (rows + index * epochs // len(batches)) % 2 == 1
        images[mirrored] = images[mirrored].flip(3)
        model.zero_grad()
        with torch.autocast("cpu", enabled=bf16):
            scores = model(images.contiguous(memory_format=torch.channels_last))
        functional.cross_entropy(scores.float(), y[rows], label_smoothing=0.2).backward()  # type: ignore[no-untyped-call]
        muon_step(filters, 0.1 * (1 - index / len(batches)))
        adam.step()
        schedule.step()

    seconds = time_steps(step, batches, share)
    if share < 1:
        return Outcome(seconds, None)
    model.eval()
    return Outcome(seconds, accuracy_of(lambda x: model(x) + model(x.flip(3)), test_x, test_y))
