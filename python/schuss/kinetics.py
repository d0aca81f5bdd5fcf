"""Stochastic reaction networks: simulation, and maximum-likelihood rates.

A network is a path, or the text of one as SBML or in the text form:

    sir = "S + I -> 2 I; b*S*I \\n I -> R; a*I \\n S = 254; I = 7; R = 0; a = 3; b = 0.02"
    counts = schuss.kinetics.simulate(sir, until=4, steps=8)
    schuss.kinetics.fit(sir, counts).rates
"""

import importlib.util
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from schuss import _core
from schuss._core import Column, ColumnUse, Dataset, Error
from schuss._data import Array, as_vector, column_names, is_frame, table_of, unmasked
from schuss._records import Columns, from_arrow

__all__ = ["Fit", "fit", "simulate"]

#: A path, or the network's own text.
Source: TypeAlias = str | os.PathLike[str]


class Fit:
    """The result of `fit`. Its attributes are the fields of `schuss kinetics fit --json`."""

    def __init__(self, result: _core.KineticsFit) -> None:
        self._result = result
        fields = result.fields()
        self.rates: dict[str, float] = fields["rates"]
        #: On the natural scale, and infinite for a parameter that the data do not determine.
        self.standard_errors: dict[str, float] = {
            name: math.inf if error is None else error
            for name, error in fields["standard_errors"].items()
        }
        #: Formulas of the fitted parameters, such as `R0 := beta/gamma`.
        self.derived: dict[str, float] = fields["derived"]
        #: The ends of a 95% interval, for each of `rates` and `derived`.
        self.intervals: dict[str, tuple[float, float]] = {
            name: (-math.inf if low is None else low, math.inf if high is None else high)
            for name, (low, high) in fields["intervals"].items()
        }
        #: With all its constants. These three are NaN if it is too low to estimate.
        self.log_likelihood: float = _or_nan(fields["log_likelihood"])
        self.log_likelihood_error: float = _or_nan(fields["log_likelihood_error"])
        self.aic: float = _or_nan(fields["aic"])
        self.sampler: str = fields["sampler"]
        self.leaped_share: float = fields["leaped_share"]
        self.monte_carlo_errors: dict[str, float] = fields["monte_carlo_errors"]
        self.stop_reason: str = fields["stop_reason"]
        self.undetermined: list[list[str]] = fields["undetermined"]
        self.correlations: dict[str, dict[str, float | None]] = fields["correlations"]
        self.starts: list[dict[str, Any]] = fields["starts"]
        self.findings: list[str] = fields["findings"]
        self.fit_seconds: float = fields["fit_seconds"]

    @property
    def network(self) -> str:
        """The network's text with the fitted rates in it, which `simulate` takes."""
        return self._result.network()

    def save(self, path: Source) -> None:
        """Writes the fitted network, in the format that it came in."""
        self._result.save(os.fspath(path))

    def report(self, path: Source, forecast: float | None = None) -> None:
        """Writes an HTML page with the data, the hidden counts and a forecast."""
        self._result.report(os.fspath(path), {"forecast": forecast})

    def bands(self, forecast: float | None = None, trajectory: int = 0) -> dict[str, Array]:
        """Returns "time", and "X-low", "X-median" and "X-high" for each species or observation X.

        They are 95% bands given the data, and go on for `forecast` after the last row: by default,
        for a quarter of the data's span.
        """
        return self._result.bands(trajectory, {"forecast": forecast})

    def __repr__(self) -> str:
        return self._result.table().rstrip()


def simulate(
    network: Source,
    until: float,
    steps: int = 100,
    runs: int = 1,
    *,
    summary: bool = False,
    threads: int = 0,
    **options: Any,
) -> dict[str, Array]:
    """Returns "time", and each species' counts and each observation, shaped (runs, steps + 1).

    With `summary`, it returns "X-mean" and "X-sd" for each species X in place of its counts. The
    other options are those of `schuss kinetics simulate`, such as `seed`.
    """
    model = _network_of(network)
    options |= {"until": until, "steps": steps, "runs": runs}
    times, values = model.simulate(options, summary, threads)
    columns = {"time": times}
    for name, counts in zip(model.columns(), np.moveaxis(values, 2, 0), strict=True):
        columns |= (
            {f"{name}-mean": counts[0], f"{name}-sd": counts[1]} if summary else {name: counts}
        )
    return columns


def fit(
    network: Source,
    data: Any,
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: str | os.PathLike[str] | None = None,
    threads: int = 0,
    **options: Any,
) -> Fit:
    """Fits the network's rates, starting from its own values.

    `data` is a CSV file's path, a data frame, or a mapping like the one that `simulate` returns.
    NaN is a count that was not seen. The options are those of `schuss kinetics fit`, such as
    `fix=["k1"]`, `starts` and `seed`. The fit saves its whole state to `checkpoint` as it goes.
    `resume` carries on from such a file, with its options, to the result of an unbroken fit.
    """
    model = _network_of(network)
    files = os.fspath(checkpoint or ""), os.fspath(resume or "")
    if isinstance(data, str | os.PathLike):
        return Fit(model.fit(os.fspath(data), None, options, *files, threads))
    ignored = options.pop("ignore", None) or []
    ignored = ignored.split(",") if isinstance(ignored, str) else ignored
    data = from_arrow(data)
    if is_frame(data):
        frame = data.reset_index() if any(data.index.names) else data
        table = table_of(frame.drop(columns=ignored), ColumnUse.NUMBER)
    elif isinstance(data, Mapping):
        table = _table_of({name: data[name] for name in data if name not in ignored})
    elif hasattr(data, "shape") and (names := column_names(data)):
        kept = {name: np.asarray(data[name]) for name in names if name not in ignored}
        table = table_of(Columns(kept, data.shape[0]), ColumnUse.NUMBER)
    else:
        raise Error("data must be a path, a data frame, or a mapping from names to counts")
    return Fit(model.fit(None, table, options, *files, threads))


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _table_of(data: Mapping[str, Any]) -> Dataset:
    arrays = {str(name): unmasked(values).astype(np.float64) for name, values in data.items()}
    if len({array.shape[-1:] for array in arrays.values()}) != 1:
        raise Error("data needs a time and counts, all of one length")
    shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    if len(shape) == 2:  # A trajectory in each row.
        arrays["run"] = np.arange(1.0, shape[0] + 1)[:, None]
        arrays = {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}
    columns = [
        Column.of_numbers(name, as_vector(array, name), ColumnUse.NUMBER)
        for name, array in arrays.items()
    ]
    return Dataset.of_table(math.prod(shape), columns)


def _network_of(network: Source) -> _core.ReactionNetwork:
    # python-libsbml's extension module holds the whole library, for systems that have none.
    package = importlib.util.find_spec("libsbml")
    if package is not None and package.origin is not None:
        for library in Path(package.origin).parent.glob("_libsbml*.so"):
            _core.use_sbml_library(str(library))
    if isinstance(network, str) and any(mark in network for mark in ("\n", ";", "<")):
        return _core.ReactionNetwork.from_text("the network", network)
    return _core.ReactionNetwork.read(os.fspath(network))
