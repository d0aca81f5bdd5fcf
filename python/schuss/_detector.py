"""Intrusion detection on flow records."""

import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from schuss import _core
from schuss._data import Array, as_vector, column_names, is_frame, table_of, table_of_arrays
from schuss._model import Path
from schuss._records import from_arrow

#: A path, a list of paths, a data frame, or an array of numbers with a row for each flow.
Flows: TypeAlias = Any
Alert: TypeAlias = dict[str, Any]
Incident: TypeAlias = dict[str, Any]

_READING = {"encoding", "separator", "header", "quotes", "decimal", "missing"}
_READING |= {"skip_malformed", "date_order"}


class Detector:
    """The intrusion detector of `schuss detect`, with the same model files.

    In its methods, X is a path, a list of paths, a frame, or an array with a row for each flow.
    Labels are a column of the flows, or else `y`. Each method takes the options of reading too.

    Parameters
    ----------
    threads : int, default=0
        0 is every core.
    **options
        Those of `schuss detect train`, as in `benign_only=True, false_alarm_rate=0.001`.

    Examples
    --------
    >>> flows = np.random.default_rng(0).normal(100, 10, size=(5000, 3))
    >>> Detector(benign_only=True).fit(flows).predict([[100, 95, 105], [100, 95, 900]]).tolist()
    [False, True]
    """

    def __init__(self, *, threads: int = 0, **options: Any) -> None:
        self.threads = threads
        self.options = options
        self._fitted: _core.FlowModel | None = None

    def __repr__(self) -> str:
        return f"Detector({', '.join(f'{key}={value!r}' for key, value in self.options.items())})"

    @classmethod
    def load(cls, path: Path) -> "Detector":
        """Opens a detector's model file."""
        detector = cls()
        detector._fitted = _core.FlowModel(os.fspath(path))
        return detector

    def save(self, path: Path) -> None:
        """Writes a model file. It replaces `path` atomically."""
        self._model.save(os.fspath(path))

    @property
    def summary_(self) -> dict[str, Any]:
        """What `schuss info --json` prints: the features, the columns left out, and the attacks."""
        return self._model.summary()

    @property
    def threshold_(self) -> float:
        """The score above which a flow raises an alert."""
        return float(self.summary_["threshold"])

    def fit(self, X: Flows, y: Any = None, **options: Any) -> "Detector":
        """Trains a new detector, as `schuss detect train` does."""
        flows, options = _prepare(X, y, self.options | options)
        self._fitted = _core.FlowModel.train(flows, None, options, self.threads)
        return self

    def update(self, X: Flows, y: Any = None, **options: Any) -> "Detector":
        """Learns from new flows without forgetting the old, as `--init` does."""
        flows, options = _prepare(X, y, self._inherited("benign_only", "seed") | options)
        self._fitted = _core.FlowModel.train(flows, self._model, options, self.threads)
        return self

    def calibrate(self, X: Flows, y: Any = None, **options: Any) -> "Detector":
        """Sets the threshold on benign flows, for the same `false_alarm_rate` or a new one."""
        flows, options = _prepare(X, y, self._inherited() | options)
        self._fitted = self._model.calibrated(flows, options, self.threads)
        return self

    def evaluate(
        self, X: Flows, y: Any = None, *, report: Path | None = None, **options: Any
    ) -> dict[str, Any]:
        """What `schuss detect eval --json` prints. `report` names a page of HTML to write."""
        flows, options = _prepare(X, y, self._inherited() | options)
        page = None if report is None else os.fspath(report)
        return self._model.evaluate(flows, options, page, self.threads)

    def decision_function(self, X: Flows, **options: Any) -> Array:
        """Each flow's score. One above `threshold_` raises an alert, and a skipped row has NaN."""
        return self._verdicts(X, options)[0]

    def predict(self, X: Flows, **options: Any) -> Array:
        """Whether each flow raises an alert."""
        return self.decision_function(X, **options) > self.threshold_

    def predict_kind(self, X: Flows, **options: Any) -> Array:
        """For each flow "benign", "unknown", or the name of an attack. A skipped row has None."""
        scores, kinds = self._verdicts(X, options)
        names = np.array(["unknown", *self.summary_["attacks"], "benign"], dtype=object)
        named = names[np.where(scores > self.threshold_, kinds, len(names) - 1)]
        named[np.isnan(scores)] = None
        return named

    def alerts(self, X: Flows, **options: Any) -> list[Alert]:
        """What `schuss detect score` prints. A malformed line is skipped, with a warning."""
        found: list[Alert] = []
        self.watch(X, found.append, follow=False, **options)
        return found

    def watch(
        self, X: Flows, on_alert: Callable[[Alert], object], *, follow: bool = True, **options: Any
    ) -> None:
        """Calls `on_alert` as a log grows and rotates, until that raises or Ctrl-C is pressed."""
        flows, options = _prepare(X, None, self._inherited() | options)
        self._model.alerts(flows, options, follow, _line_reader(on_alert), self.threads)

    def incidents(self, X: Flows, *, report: Path | None = None, **options: Any) -> list[Incident]:
        """What `schuss detect incidents` prints, the worst first. `report` names a page."""
        found: list[Incident] = []
        flows, options = _prepare(X, None, self._inherited() | options)
        page = None if report is None else os.fspath(report)
        self._model.incidents(flows, options, False, _line_reader(found.append), page, self.threads)
        return found

    def watch_incidents(
        self, X: Flows, on_incident: Callable[[Incident], object], **options: Any
    ) -> None:
        """As `watch`, with a call as each incident opens and another as it closes."""
        flows, options = _prepare(X, None, self._inherited() | options)
        self._model.incidents(flows, options, True, _line_reader(on_incident), None, self.threads)

    @property
    def _model(self) -> _core.FlowModel:
        if self._fitted is None:
            raise _core.Error("this Detector is not fitted yet; call fit first")
        return self._fitted

    def _inherited(self, *more: str) -> dict[str, Any]:
        return {key: value for key, value in self.options.items() if key in _READING or key in more}

    def _verdicts(self, X: Flows, options: dict[str, Any]) -> tuple[Array, Array]:
        flows, options = _prepare(X, None, self._inherited() | options)
        return self._model.verdicts(flows, options, self.threads)


def _line_reader(take: Callable[[dict[str, Any]], object]) -> Callable[[str], None]:
    def read(lines: str) -> None:
        for record in json.loads("[" + lines[:-1].replace("\n", ",") + "]"):
            take(record)

    return read


def _prepare(
    X: Flows, y: Any, options: dict[str, Any]
) -> tuple[list[str] | _core.Dataset, dict[str, Any]]:
    paths = X if isinstance(X, list | tuple) and X else [X]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        if y is not None:
            raise _core.UsageError("a file has its labels in a column; name that with label=")
        return [os.fspath(path) for path in paths], options

    X = from_arrow(X)
    if not is_frame(X) and re.search(r"(?i)struct[<(]", str(getattr(X, "schema", ""))):
        X = X.to_pandas()  # Where structs of Arrow or Polars are dictionaries.
    if not is_frame(X):
        return _table_of_arrays(X, y), options if y is None else options | {"label": "label"}

    frame = X
    if all(isinstance(name, int | np.integer) for name in frame.columns):
        frame = frame.set_axis([f"column {i + 1}" for i in range(frame.shape[1])], axis=1)
    else:
        frame = _flattened(_with_index_as_columns(frame))
    if y is not None:
        frame = frame.assign(label=as_vector(y, "y"))
        options = options | {"label": list(frame.columns).index("label") + 1}
    return table_of(frame, _core.ColumnUse.AUTO), options


def _with_index_as_columns(frame: Any) -> Any:
    """An index that has a name or holds times is part of the flows, as it would be in a file."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = {
        "index" if level.name is None else level.name: level
        for level in levels
        if level.name is not None or level.dtype.kind == "M"
    }
    frame = frame.reset_index(drop=True)
    for name, level in reversed(columns.items()):
        if name not in frame.columns:
            frame.insert(0, name, level)
    return frame


def _flattened(frame: Any) -> Any:
    """A column of dictionaries becomes one for each key, named as in a line of JSON."""
    pandas = sys.modules["pandas"]
    for name in [name for name, dtype in frame.dtypes.items() if dtype == np.dtype(object)]:
        values = frame[name]
        first = values.first_valid_index() if values.ndim == 1 else None
        if first is None or not isinstance(values[first], dict):
            continue
        members = pandas.json_normalize([v if isinstance(v, dict) else {} for v in values])
        place = list(frame.columns).index(name)
        parts = frame.iloc[:, :place], members.add_prefix(f"{name}."), frame.iloc[:, place + 1 :]
        frame = pandas.concat(parts, axis=1)
    return frame


def _table_of_arrays(X: Flows, y: Any) -> _core.Dataset:
    if names := column_names(X):
        arrays = {name: np.asarray(X[name]) for name in names}
    else:
        values = np.ma.filled(np.ma.asarray(X, dtype=np.float64), np.nan)
        if values.ndim != 2 or values.size == 0:
            shape = values.shape
            raise _core.Error(f"X should have a row for each flow, but it has the shape {shape}")
        arrays = {f"column {i + 1}": column for i, column in enumerate(values.T)}
    if y is not None:
        arrays["label"] = as_vector(y, "y")
    return table_of_arrays(arrays, _core.ColumnUse.AUTO)
