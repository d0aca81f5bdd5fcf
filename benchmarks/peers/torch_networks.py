"""A list of layers as a torch.nn.Sequential. The tests take it as the truth, too."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from benchmarks.harness import calls_per_second


class Residual(nn.Sequential):
    def __init__(self, layers: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__(*layers)
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        *layers, shortcut = self
        y = x
        for layer in layers:
            y = layer(y)
        total: Tensor = shortcut(x) + y
        return total


# Each takes the width of its input, and then the layer's own arguments.
LAYERS: dict[str, Callable[..., nn.Module]] = {
    "conv": lambda n, channels, size, stride=1, pad=0: nn.Conv2d(n, channels, size, stride, pad),
    "whiten": lambda *sizes, **named: LAYERS["conv"](*sizes, **named).requires_grad_(False),
    "mirror": lambda _: nn.Identity(),  # In scoring, the caller takes the mean of both views.
    "dense": nn.Linear,
    "maxpool": lambda _, size, stride=None, pad=0: nn.MaxPool2d(size, stride, pad),
    "avgpool": lambda _, size, stride=None, pad=0: nn.AvgPool2d(size, stride, pad),
    "globalmaxpool": lambda _: nn.AdaptiveMaxPool2d(1),
    "globalavgpool": lambda _: nn.AdaptiveAvgPool2d(1),
    "dropout": lambda _, p=0.5: nn.Dropout(p),
    "dropout2d": lambda _, p=0.5: nn.Dropout2d(p),
    "flatten": lambda _: nn.Flatten(),
    "relu": lambda _: nn.ReLU(),
    "leakyrelu": lambda _, slope=0.01: nn.LeakyReLU(slope),
    "elu": lambda _: nn.ELU(),
    "tanh": lambda _: nn.Tanh(),
    "sigmoid": lambda _: nn.Sigmoid(),
    "silu": lambda _: nn.SiLU(),
    "gelu": lambda _: nn.GELU(),
}


def make_layer(name: str, written: list[str], x: Tensor) -> nn.Module:
    if name == "batchnorm":
        return (nn.BatchNorm2d if x.ndim == 4 else nn.BatchNorm1d)(x.shape[1])
    if name == "layernorm":
        return nn.LayerNorm(list(x.shape[1:]))
    pairs = [item.rpartition("=")[::2] for item in written]
    numbers = [(key, float(value) if "." in value else int(value)) for key, value in pairs]
    positional = [value for key, value in numbers if not key]
    return LAYERS[name](x.shape[1], *positional, **{key: value for key, value in numbers if key})


def make_layers(
    tokens: Iterator[re.Match[str]], x: Tensor
) -> tuple[list[nn.Module], list[nn.Module]]:
    """Those up to a closing bracket: a branch, and its shortcut."""
    layers: list[nn.Module] = []
    start = x
    for token in tokens:
        if token[0] == ")":
            break
        if token[0] == "shortcut":
            return layers, make_layers(tokens, start)[0]
        if token[1] == "dense" and x.ndim == 4:
            layers.append(nn.Flatten())
            x = x.flatten(1)
        if token[0] == "residual(":
            layers.append(Residual(*make_layers(tokens, x)))
        else:
            layers.append(make_layer(token[1], token[2].split(",") if token[2] else [], x))
        x = layers[-1].eval()(x)
    return layers, []


def sequential(layers: str, shape: tuple[int, ...]) -> nn.Sequential:
    tokens = re.finditer(r"residual\(|\)|(\w+)(?:\(([^)]*)\))?", layers)
    return nn.Sequential(*make_layers(tokens, torch.zeros(1, *shape))[0]).train()


def share_to_multiply(values: Tensor) -> float:
    """Of values other than the commonest, which is a ReLU's zero or an image's background."""
    return 1 - float((values == values.flatten().mode().values).float().mean())


def least_multiply_adds(model: nn.Module, x: Tensor, labels: Tensor) -> float:
    """For one example in a training step, with Winograd's 6x6 tiles and without the zeros."""
    seen: list[tuple[Any, Tensor, Tensor]] = []
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.register_forward_hook(lambda m, inputs, y: seen.append((m, inputs[0], y)))
    loss = nn.functional.cross_entropy(model(x), labels)
    gradients = torch.autograd.grad(loss, [y for _, _, y in seen])
    total = 0.0
    for (layer, inputs, y), gradient in zip(seen, gradients, strict=True):
        if isinstance(layer, nn.Linear):
            forward = share_to_multiply(inputs)
            to_inputs = share_to_multiply(gradient)
        else:
            size = layer.kernel_size[0]
            fast = layer.stride[0] == 1 and 3 <= size <= 5 and layer.in_channels >= 8
            forward = (6 / (size * (7 - size))) ** 2 if fast else 1
            to_inputs = min(forward, share_to_multiply(gradient))
        shares = forward + min(forward, to_inputs) + to_inputs * inputs.requires_grad
        total += shares * y[0].numel() * layer.weight[0].numel()
    return total


def batches(x: Tensor, y: Tensor, size: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Slices of data that is already in memory, which costs the peer nothing."""
    return itertools.cycle(
        [(x[i : i + size], y[i : i + size]) for i in range(0, len(x) - size + 1, size)]
    )


def in_fastest_format(speed: Callable[[torch.memory_format], float]) -> Callable[[], float]:
    best = max([torch.contiguous_format, torch.channels_last], key=speed)
    return lambda: speed(best)


def training_speed(
    layers: str, images: NDArray[Any], labels: NDArray[Any], batch: int, bf16: bool = False
) -> Callable[[], float]:
    """A measure of examples a second under plain SGD."""

    def speed(layout: torch.memory_format) -> float:
        model = sequential(layers, images.shape[1:]).to(memory_format=layout)  # type: ignore[call-overload]
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01, fused=True)
        data = batches(
            torch.tensor(images).contiguous(memory_format=layout),
            torch.tensor(labels).long(),
            batch,
        )

        def step() -> None:
            x, y = next(data)
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16) if bf16 else nullcontext():
                loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()

        return batch * calls_per_second(step)

    return in_fastest_format(speed)


def prediction_speed(layers: str, images: NDArray[Any], batch: int) -> Callable[[], float]:
    def speed(layout: torch.memory_format) -> float:
        model = sequential(layers, images.shape[1:]).to(memory_format=layout).eval()  # type: ignore[call-overload]
        x = torch.tensor(images[:batch]).contiguous(memory_format=layout)
        with torch.inference_mode():
            return batch * calls_per_second(lambda: model(x), 0.2)

    return in_fastest_format(speed)
