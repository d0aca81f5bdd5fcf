"""Several labels to a row, as lists or as an indicator matrix."""

from collections import Counter
from typing import Any

import numpy as np

from schuss._core import Error
from schuss._frames import Array, has_label_lists, is_missing


def indicator_columns(y: Any) -> Array | None:
    """If y has two or more columns of 0 and 1: their names, or else their numbers."""
    if isinstance(y, list | tuple):
        widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in y}
        if len(widths) != 1 or widths.pop() < 2:
            return None
        y = np.asarray(y)
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return None
    values = y.tocsr().data if hasattr(y, "tocsr") else np.asarray(y)
    if values.dtype == object:  # As from a frame whose columns differ in type, or are nullable.
        if not all(not is_missing(value) and value in (0, 1) for value in values.flat):
            return None
    elif values.dtype.kind not in "biuf" or not np.isin(values, (0, 1)).all():
        return None
    names = getattr(y, "column_names", None) or list(getattr(y, "columns", ()))
    if twice := [name for name, count in Counter(map(str, names)).items() if count > 1]:
        raise Error(f"y has more than one column named {twice[0]!r}; rename or drop one")
    return np.array(names) if names else np.arange(shape[1])


def label_lists(y: Any) -> Array | None:
    """A vector with a list for each row. None if y has one label to a row."""
    if (columns := indicator_columns(y)) is not None:
        return lists_of(y, columns)
    if not isinstance(y, list | tuple):
        y = np.asarray(y)
        if y.ndim != 1 or y.dtype != object:
            return None
    return np.fromiter(y, object, len(y)) if has_label_lists(y) else None


def lists_of(indicators: Any, labels: Array) -> Array:
    """For each row of a dense or sparse matrix, the labels of the columns that are not 0."""
    matrix = indicators.tocsr() if hasattr(indicators, "tocsr") else np.asarray(indicators)
    rows, columns = matrix.nonzero()
    ends = np.bincount(rows, minlength=matrix.shape[0]).cumsum()
    lists = np.split(labels[columns], ends[:-1])
    return np.fromiter((one.tolist() for one in lists), object, len(lists))


def in_columns(values: Array, classes: list[str], columns: Array, filler: float) -> Array:
    """A column of `values` for each of `columns`, or `filler` if that is none of the `classes`."""
    places = {str(name): place for place, name in enumerate(columns.tolist())}
    if absent := [name for name in classes if name not in places]:
        raise Error(f"the model has the label {absent[0]!r}, for which y had no column")
    arranged = np.full((len(values), len(columns)), filler, values.dtype)
    arranged[:, [places[name] for name in classes]] = values
    return arranged
