"""Turns arrays, sparse matrices and data frames into the library's data sets."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from schuss._core import Column, ColumnUse, Dataset, Error, Matrix
from schuss._frames import Array as Array
from schuss._frames import ColumnMaker, refuse_complex
from schuss._label_sets import label_lists

#: An array of any layout, a list of rows, a SciPy sparse matrix or a data frame.
Data: TypeAlias = Any
#: A model can score a Matrix without converting it all at once.
Features: TypeAlias = Dataset | Matrix

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_FEW_CHANNELS = 4
# With formats that cannot be read, whose names must not be learnt as texts either.
_PICTURE_NAME = re.compile(r".+\.(png|jpg|jpeg?|jfif|bmp|gif|tiff?|webp|heic|avif)", re.IGNORECASE)


@dataclass(frozen=True)
class NamedValues:
    """Labels that keep the name of their column, as a pandas Series does."""

    name: str
    values: Array

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self.values, dtype)


def with_labels(data: Dataset, y: Any, sample_weight: Any) -> Dataset:
    """A row whose label is missing or masked does not count, as in a file."""
    if y is not None:
        lists = label_lists(y)
        labels = as_vector(y, "y") if lists is None else lists
        maker = ColumnMaker(label_name(y), spelt=labels.dtype.kind in "Mm", has_labels=True)
        data.set_label_column(maker.of_array(labels))
    set_weights(data, sample_weight)
    return data


def whole(features: Features, threads: int) -> Dataset:
    return features.whole(threads) if isinstance(features, Matrix) else features


def features_of(
    X: Data, threads: int, *, allow_nan: bool = True, channels: str | None = None
) -> Features:
    """An array of three or four dimensions holds images, as N,H,W, N,C,H,W or N,H,W,C.

    `channels` is "first" or "last", where the shape does not show it. What is masked counts as NaN.
    """
    if type(X) is not np.ndarray:
        if is_table(X):
            return table_of(X, ColumnUse.AUTO, durations_as_text=True)
        if is_sparse(X):
            return _sparse_of(X)
        if is_path(X):
            raise Error("X is a path; give the data itself, as pandas.read_csv or numpy.load does")
        X = np.ma.filled(X.astype(float), np.nan) if np.ma.is_masked(X) else stacked(X)
    if X.ndim in (3, 4) and X.size > 0:
        looks_last = X.shape[-1] <= _FEW_CHANNELS < X.shape[1]
        if X.ndim == 4 and (channels == "last" if channels else looks_last):
            X = X.transpose(0, 3, 1, 2)
        planes, height, width = (1, *X.shape[1:])[-3:]
        pixels = np.ascontiguousarray(X) if X.dtype == np.uint8 else _as_floats(X)
        return Dataset.of_images(pixels.reshape(len(X), -1), planes, height, width, threads)
    _check_shape(X.shape)
    return Matrix.dense(_as_floats(X), allow_nan)


def table_of(
    frame: Any,
    numbers: ColumnUse,
    spelt: Collection[str] = (),
    *,
    durations_as_text: bool = False,
    label: str | None = None,
) -> Dataset:
    """A frame of any library. `spelt` and `label` name columns. See ColumnMaker for the rest."""
    if not hasattr(frame, "shape"):
        raise Error(f"X is a {type(frame).__name__}, which holds no rows yet; call collect first")
    _check_shape(frame.shape)
    names = [str(name) for name in _labels_of_columns(frame)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise Error(f"X has more than one column named {twice!r}; rename or drop one")
    makers = [
        ColumnMaker(name, numbers, name in spelt, durations_as_text, name == label)
        for name in names
    ]
    return Dataset.of_table(frame.shape[0], list(_columns_of(frame, makers)))


def table_of_arrays(arrays: Mapping[str, Array], numbers: ColumnUse) -> Dataset:
    columns = [ColumnMaker(name, numbers).of_array(values) for name, values in arrays.items()]
    return Dataset.of_table(len(next(iter(arrays.values()))), columns)


def is_table(X: object) -> bool:
    """A pandas frame, or one from another library that has names for its columns."""
    return is_frame(X) or column_names(X) is not None


def is_path(X: object) -> bool:
    return isinstance(X, str | os.PathLike)


def picture_paths(X: Data, expected: bool) -> list[str] | None:
    """The paths, if X lists pictures. Unless those are `expected`, strings might be texts."""
    is_list = isinstance(X, list | tuple) or (
        len(getattr(X, "shape", ())) == 1 and not is_sparse(X)
    )
    if not is_list or len(X) == 0 or not all(map(is_path, X)):
        return None
    sample = list(islice(X, 100))
    texts = sum(isinstance(one, str) and not _PICTURE_NAME.fullmatch(one) for one in sample)
    return [os.fspath(path) for path in X] if expected or 2 * texts < len(sample) else None


def names_network(pretrained: object) -> bool:
    return bool(pretrained) and str(pretrained).lower() != "none"


def stacked(X: Data) -> Array:
    """As `asarray`, which would give a palette's indices, and no reason for unlike images."""
    if isinstance(X, list | tuple) and X and (hasattr(X[0], "getbands") or np.ndim(X[0]) > 1):
        X = [np.asarray(x.convert("RGB") if getattr(x, "mode", "") == "P" else x) for x in X]
        if other := next((x.shape for x in X if x.shape != X[0].shape), None):
            raise Error(
                f"X has images of the shapes {X[0].shape} and {other}; resize them alike, or give "
                "the paths of their files"
            )
    return np.asarray(X)


def is_frame(X: object) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def number_types(frame: Any) -> list[Any] | None:
    """The types of a frame's columns, if all are NumPy's numbers or booleans."""
    dtypes: list[Any] = frame.dtypes.tolist()
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(dtypes))
    return dtypes if plain else None


def column_names(X: Data) -> list[str] | None:
    """Those of a frame from any library, if they are all text."""
    names = _labels_of_columns(X)
    return names if names and all(isinstance(name, str) for name in names) else None


def precision_of(X: Data) -> type[np.floating[Any]]:
    """The type of scikit-learn's answers for X."""
    return np.float32 if getattr(X, "dtype", None) == _FLOATS[0] else np.float64


def is_sparse(X: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def as_vector(values: Any, name: str) -> Array:
    """A masked value becomes NaN or None."""
    vector = values if type(values) is np.ndarray else unmasked(values)
    if vector.ndim != 1:
        raise Error(f"{name} should be a 1d array, but it has the shape {vector.shape}")
    refuse_complex(vector.dtype)
    return vector


def unmasked(values: Any) -> Array:
    """An array with NaN or None in place of what is masked, where `asarray` has the filler."""
    if not np.ma.isMaskedArray(values) or not np.ma.is_masked(values):
        return np.asarray(values)
    gap: Any = np.nan if values.dtype.kind in "fc" else None
    return np.where(values.mask, gap, values.data)


def label_name(y: object) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) else "label"


def encode_classes(labels: Array) -> tuple[Array, Array]:
    """The distinct labels in order, and each row's place among them."""
    if labels.dtype.kind in "biuf" and len(labels) > 1000:
        # Counting is several times faster than sorting.
        least, greatest = labels.min(), labels.max()
        if -1000 < least <= greatest < 1000:
            whole = labels.astype(np.intp, copy=False)
            if labels.dtype.kind != "f" or np.array_equal(whole, labels):
                whole = whole - int(least) if least != 0 else whole
                present = np.bincount(whole) > 0
                classes = (np.flatnonzero(present) + int(least)).astype(labels.dtype)
                return classes, whole if present.all() else (present.cumsum() - 1)[whole]
    if labels.dtype.kind != "O":
        return np.unique(labels, return_inverse=True)
    distinct = set(labels)
    if any(type(label).__name__ in ("NoneType", "NAType") or label != label for label in distinct):
        raise Error("Input y contains NaN or None; drop the rows that have no label")
    places = {label: place for place, label in enumerate(sorted(distinct))}
    codes = np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))
    return np.fromiter(places, object), codes


def set_weights(data: Dataset, sample_weight: Any) -> None:
    if sample_weight is None:
        return
    if np.isscalar(sample_weight):
        sample_weight = np.full(data.rows, sample_weight)
    data.set_weights(as_vector(sample_weight, "sample_weight").astype(np.float32))


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise Error(
            f"Expected 2D array, got one of shape {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it has a single feature, or X.reshape(1, -1) if it is one row."
        )
    if 0 in shape:
        what = "sample" if shape[0] == 0 else "feature"
        raise Error(
            f"Found array with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
        )


def _as_floats(values: Array) -> Array:
    if values.dtype in _FLOATS and values.flags.aligned:
        return values
    refuse_complex(values.dtype)
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64, order="C")


def _sparse_of(X: Any) -> Matrix:
    _check_shape(X.shape)
    X = X.tocsr()
    count = X.indptr[-1]
    values = np.ascontiguousarray(_as_floats(X.data[:count]))
    return Matrix.sparse(X.indptr, X.indices[:count], values, X.shape[1])


def _labels_of_columns(X: Data) -> list[Any]:
    if is_frame(X):
        return list(X.columns.tolist())
    return list(getattr(X, "column_names", None) or getattr(X, "columns", ()))  # Arrow has both.


def _columns_of(frame: Any, makers: list[ColumnMaker]) -> Iterator[Column]:
    if is_frame(frame):
        return map(ColumnMaker.of_pandas, makers, _arrays_of(frame))
    return (maker.of_foreign(frame[maker.name]) for maker in makers)


def _arrays_of(frame: Any) -> Iterator[Any]:
    """To make a Series of each column takes longer than to predict a row."""
    if hasattr(frame, "_iter_column_arrays"):
        arrays: Iterator[Any] = frame._iter_column_arrays()
        return arrays
    return (
        one.to_numpy() if isinstance(one.dtype, np.dtype) else one.array for _, one in frame.items()
    )
