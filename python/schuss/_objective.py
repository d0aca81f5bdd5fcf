"""The user's own objective, under any of the update rules and schedules."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from schuss import _core
from schuss._data import Array

#: From the weights and a batch's row numbers, to the batch's mean loss and its mean gradient.
Objective: TypeAlias = Callable[[Array, Array], tuple[float, Array]]

_SET_THE_RATE = {"lr", "schedule", "decay_power"}
_MOST_ROWS = 2**31 - 1


@dataclass(frozen=True)
class Minimum:
    """The result of `minimize`.

    Attributes
    ----------
    weights : ndarray
        In the shape of `start`.
    stop_reason : str
        As in the summary of `schuss train`.
    lr : float
        The learning rate that was given, or else found by trials.
    history : list of dict
        A record of each epoch.
    """

    weights: Array
    stop_reason: str
    lr: float
    history: list[dict[str, float]]


class GradientCheck(NamedTuple):
    """The result of `check_gradient`.

    Attributes
    ----------
    error : float
        The largest gap, as a share of the largest entry. A right gradient gives under 0.01.
    worst : str
        Where that is, with both values.
    """

    error: float
    worst: str


def minimize(
    objective: Objective,
    start: Any,
    rows: int,
    *,
    hessian: Callable[[Array, Array], Array] | None = None,
    callback: Callable[[dict[str, float], Array], object] | None = None,
    epochs: int = 10,
    batch_size: int | str = 32,
    **options: Any,
) -> Minimum:
    """Minimises the mean of a loss over rows, with any optimizer of `schuss train`.

    Parameters
    ----------
    objective : callable
        Takes the weights and a batch's row numbers. Returns the batch's mean loss and gradient.
    start : array
        The first weights, of any shape.
    rows : int
        The number of rows.
    hessian : callable, optional
        Like `objective`, but returns the batch's mean Hessian. "second-order" needs it.
    callback : callable, optional
        Gets each epoch's record and the weights, and may return True to stop.
    epochs : int, default=10
        Passes over the rows.
    batch_size : int or "full", default=32
        Rows in each update.
    **options
        Those of `schuss train` for the method and for stopping. Without `lr`, trials find the rate.

    Examples
    --------
    >>> values = np.arange(101.0)
    >>> def squares(w, rows):
    ...     errors = w - values[rows]
    ...     return np.mean(errors**2) / 2, errors.mean(keepdims=True)
    >>> minimize(squares, [0], len(values), epochs=100).weights.round().tolist()
    [50.0]
    """
    first = _checked_start(start, rows)
    history: list[dict[str, float]] = []

    def curvature(weights: Array, batch: Array) -> Array:
        assert hessian is not None
        values = hessian(weights.reshape(first.shape), batch.astype(np.intp))
        return _checked(values, (first.size, first.size), "Hessian")

    def after_epoch(epoch: int, *figures: Any) -> bool:
        names = ("samples_seen", "updates", "seconds", "loss")
        record = {"epoch": epoch, **dict(zip(names, figures[:-1], strict=True))}
        history[epoch - 1 :] = [record]  # A run that backs off to a lower rate starts again.
        answer = callback and callback(record, figures[-1].reshape(first.shape))
        return answer is True or answer is np.True_

    has_own_schedule = options.get("optimizer") in ("asgd", "sgd-qn", "second-order")
    if not (has_own_schedule or batch_size == "full" or options.keys() & _SET_THE_RATE):
        options["schedule"] = "quadratic"
    result = _core.minimize(
        _on_flat_weights(objective, first.shape),
        curvature if hessian else None,
        first.ravel(),
        rows,
        options | {"epochs": epochs, "batch_size": batch_size},
        after_epoch,
    )
    weights = result["weights"].reshape(first.shape)
    return Minimum(weights, result["stop_reason"], result["lr"], history)


def check_gradient(
    objective: Objective, weights: Any, rows: int, samples: int = 20
) -> GradientCheck:
    """Compares the gradient on all `rows` with central differences, at up to `samples` weights."""
    point = _checked_start(weights, rows)
    function = _on_flat_weights(objective, point.shape)
    return GradientCheck(*_core.check_gradient(function, point.ravel(), rows, samples))


def _checked_start(start: Any, rows: int) -> Array:
    weights = np.array(start, np.float32)
    if weights.size == 0 or not np.isfinite(weights).all():
        raise _core.Error("the weights must be finite, and there must be at least one")
    if not 0 < rows <= _MOST_ROWS:
        raise _core.Error(f"rows must be from 1 to {_MOST_ROWS:,}, not {rows}")
    return weights


def _checked(values: Any, shape: tuple[int, ...], name: str) -> Array:
    array = np.asarray(values, np.float64)
    if array.shape != shape:
        raise _core.Error(f"the {name} must have the shape {shape}, not {array.shape}")
    return array.ravel()


def _on_flat_weights(objective: Objective, shape: tuple[int, ...]) -> Objective:
    def function(weights: Array, batch: Array) -> tuple[float, Array]:
        with np.errstate(over="ignore", invalid="ignore"):  # Trials of the rate may overflow.
            loss, gradient = objective(weights.reshape(shape), batch.astype(np.intp))
        return float(loss), _checked(gradient, shape, "gradient")

    return function
