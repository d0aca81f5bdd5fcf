"""Takes dicts, lists of dicts, lists of strings and Arrow streams as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from schuss._core import Error
from schuss._frames import is_missing


@dataclass(frozen=True)
class Columns:
    """As much of a data frame as `table_of` needs."""

    values: dict[str, Any]
    rows: int
    #: Whether it was a list of strings, which has one column.
    is_text: bool = False

    @property
    def columns(self) -> list[str]:
        return list(self.values)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.values)

    def __getitem__(self, name: str) -> Any:
        values = self.values[name]
        return (
            np.fromiter(values, object) if isinstance(values, list | tuple) else np.asarray(values)
        )


def as_table(X: Any, text_column: str = "text") -> Any:
    """Anything else comes back as it is."""
    X = from_arrow(X)
    if isinstance(X, Mapping) and not hasattr(X, "shape"):
        return _of_mapping(X)
    if _is_mixed_matrix(X):
        cells = np.asarray(X, object)
        return Columns({f"column {j + 1}": one for j, one in enumerate(cells.T)}, len(cells))
    is_series = len(getattr(X, "shape", ())) == 1 and not hasattr(X, "tocsr")
    if not (is_series or isinstance(X, list | tuple)):
        return X
    first = next((row for row in X if not is_missing(row)), None)
    if isinstance(first, str):
        return Columns({text_column: list(X)}, len(X), is_text=True)
    return _of_records(list(X)) if isinstance(first, Mapping) else X


def from_arrow(X: Any) -> Any:
    """Reads what only exports itself by Arrow's PyCapsule interface, as a table or as a list.

    A stream can be read once, so a caller that looks at X again must keep the result.
    """
    if not (hasattr(X, "__arrow_c_stream__") or hasattr(X, "__arrow_c_array__")):
        return X
    if hasattr(X, "shape") and hasattr(X, "__array__"):  # A frame or a series.
        return X
    try:
        import pyarrow as pa
    except ImportError as error:
        raise Error(f"to read a {type(X).__name__}, run: pip install pyarrow") from error
    rows = pa.chunked_array(X if hasattr(X, "__arrow_c_stream__") else [pa.array(X)])
    if len(rows) == 0:
        raise Error(f"the {type(X).__name__} has no rows left; a stream can be read only once")
    return pa.Table.from_struct_array(rows) if pa.types.is_struct(rows.type) else rows.to_pylist()


def _is_mixed_matrix(X: Any) -> bool:
    """Rows with words among their values, as a ColumnTransformer passes them on."""
    if isinstance(X, np.ndarray):
        if X.ndim != 2 or X.dtype.kind not in "OU":
            return False
    elif not (
        isinstance(X, list) and X and isinstance(X[0], list | tuple) and str in map(type, X[0])
    ):
        return False
    try:
        np.asarray(X, float)
    except ValueError:
        return np.asarray(X, object).ndim == 2
    except TypeError:
        return any(isinstance(value, str) for value in X[0])
    return False


def _of_mapping(X: Mapping[Any, Any]) -> Columns:
    """Of columns or, if no value is a list, of one row."""
    lengths = {name: len(x) if _is_column(x) else None for name, x in X.items()}
    if not any(length is not None for length in lengths.values()):
        return _of_records([X])
    first, rows = next((name, length) for name, length in lengths.items() if length is not None)
    for name, length in lengths.items():
        if length != rows:
            raise Error(f"X has {rows} values for {first!r}, but not as many for {name!r}")
    return Columns({str(name): values for name, values in X.items()}, rows)


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _of_records(records: Sequence[Any]) -> Columns:
    """A key that a row lacks is a missing value."""
    for place, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise Error(f"X is a list of dicts, but its item {place} is {type(record).__name__}")
    names = dict.fromkeys(name for record in records for name in record)
    return Columns({str(name): [row.get(name) for row in records] for name in names}, len(records))
