"""The same networks in JAX: channels last, one compiled step, and the weights updated in place."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from numpy.typing import NDArray
from torch import nn

from benchmarks.harness import calls_per_second
from benchmarks.peers.torch_networks import Residual, sequential

Weights = dict[str, Array]

ACTIVATIONS: dict[type, Callable[[Array], Array]] = {
    nn.ReLU: jax.nn.relu,
    nn.LeakyReLU: jax.nn.leaky_relu,
    nn.ELU: jax.nn.elu,
    nn.Tanh: jnp.tanh,
    nn.Sigmoid: jax.nn.sigmoid,
    nn.SiLU: jax.nn.silu,
    nn.GELU: jax.nn.gelu,
}


def pool(layer: Any, x: Array, largest: bool) -> Array:
    k, s, p = layer.kernel_size, layer.stride, layer.padding
    n, h, w, c = x.shape
    if s == k and p == 0:  # On a CPU, this differentiates to faster code than a window does.
        tiles = x[:, : h // k * k, : w // k * k].reshape(n, h // k, k, w // k, k, c)
        return tiles.max((2, 4)) if largest else tiles.mean((2, 4))
    window = (1, k, k, 1), (1, s, s, 1), ((0, 0), (p, p), (p, p), (0, 0))
    start, combine = (-jnp.inf, lax.max) if largest else (0.0, lax.add)
    pooled: Array = lax.reduce_window(x, start, combine, *window)
    return pooled if largest else pooled / (k * k)


def forward(layer: Any, name: str, weights: Weights, x: Array) -> Array:
    if isinstance(layer, nn.Sequential):
        y = x
        for index, inner in enumerate(layer):
            y = forward(inner, f"{name}{index}.", weights, y)
        return x + y if isinstance(layer, Residual) else y
    if isinstance(layer, nn.Conv2d):
        pad = [(int(p), int(p)) for p in layer.padding]
        order = ("NHWC", "HWIO", "NHWC")
        y = lax.conv_general_dilated(
            x, weights[name + "weight"], layer.stride, pad, None, None, order
        )
        return y + weights[name + "bias"]
    if isinstance(layer, nn.Linear):
        return x @ weights[name + "weight"] + weights[name + "bias"]
    if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
        unit = jax.nn.standardize(x, tuple(range(x.ndim - 1)))
        return unit * weights[name + "weight"] + weights[name + "bias"]
    if isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
        return pool(layer, x, isinstance(layer, nn.MaxPool2d))
    if isinstance(layer, nn.AdaptiveAvgPool2d):
        return x.mean((1, 2), keepdims=True)
    if isinstance(layer, nn.Flatten):
        return x.reshape(len(x), -1)
    return ACTIVATIONS[type(layer)](x)


def training_speed(
    layers: str, images: NDArray[Any], labels: NDArray[Any], batch: int
) -> Callable[[], float]:
    """A measure of examples a second under plain SGD, without the time to compile."""
    model = sequential(layers, images.shape[1:])
    weights = {name: jnp.array(w.detach().numpy().T) for name, w in model.named_parameters()}
    data = itertools.cycle(
        [
            (
                jnp.array(images[i : i + batch].transpose(0, 2, 3, 1)),
                jnp.array(labels[i : i + batch], int),
            )
            for i in range(0, min(len(images) - batch + 1, 256 * batch), batch)
        ]
    )

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        scores = jax.nn.log_softmax(forward(model, "", weights, x))
        return -jnp.take_along_axis(scores, y[:, None], 1).mean()

    def descend(weights: Weights, x: Array, y: Array) -> Weights:
        gradient = jax.grad(loss)(weights, x, y)
        return {name: w - 0.01 * gradient[name] for name, w in weights.items()}

    step = jax.jit(descend, donate_argnums=0)
    steps = max(1, 16 // batch)  # Between waits, so that Python runs ahead of the device.

    def run() -> None:
        nonlocal weights
        for _ in range(steps):
            weights = step(weights, *next(data))
        jax.block_until_ready(weights)  # type: ignore[no-untyped-call]

    return lambda: steps * batch * calls_per_second(run)
