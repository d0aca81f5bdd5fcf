"""Turns arrays, sparse matrices and data frames into the library's data sets."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from schuss._core import Column, ColumnUse, Dataset, Error, Matrix

#: An array of any layout, a list of rows, a SciPy sparse matrix or a pandas data frame.
Data: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
#: A model can score a Matrix without converting it all at once.
Features: TypeAlias = Dataset | Matrix

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


def as_dataset(X: Data, y: Any = None, sample_weight: Any = None, *, threads: int = 0) -> Dataset:
    """Labels that are not numbers become class names. NaN in X is a missing value."""
    return with_labels(whole(features_of(X, threads), threads), y, sample_weight)


def with_labels(data: Dataset, y: Any, sample_weight: Any) -> Dataset:
    if y is not None:
        labels = as_vector(y, "y")
        if labels.dtype.kind in "fiu":
            data.set_labels(labels, [], label_name(y))
        else:
            classes, codes = encode_classes(labels)
            data.set_labels(codes, [str(name) for name in classes], label_name(y))
    set_weights(data, sample_weight)
    return data


def whole(features: Features, threads: int) -> Dataset:
    return features.whole(threads) if isinstance(features, Matrix) else features


def features_of(X: Data, threads: int, *, allow_nan: bool = True) -> Features:
    """An array of three or four dimensions holds images, as N,H,W or N,C,H,W."""
    if type(X) is not np.ndarray:
        if is_table(X):
            return table_of(X, ColumnUse.AUTO)
        if is_sparse(X):
            return _sparse_of(X)
        if isinstance(X, str | os.PathLike):
            raise Error("X is a path; give the data itself, as pandas.read_csv or numpy.load does")
        X = np.ma.filled(X.astype(float), np.nan) if np.ma.is_masked(X) else np.asarray(X)
    if X.ndim in (3, 4) and X.size > 0:
        channels, height, width = (1, *X.shape[1:])[-3:]
        pixels = np.ascontiguousarray(X) if X.dtype == np.uint8 else _as_floats(X)
        return Dataset.of_images(pixels.reshape(len(X), -1), channels, height, width, threads)
    _check_shape(X.shape)
    return Matrix.dense(_as_floats(X), allow_nan)


def table_of(
    frame: Any, numbers: ColumnUse, uses: Mapping[str, ColumnUse] | None = None
) -> Dataset:
    """`numbers` says whether numeric columns are just that, or may prove to be identifiers.

    `uses` settles it for the columns that it names.
    """
    _check_shape(frame.shape)
    if not is_frame(frame):
        return table_of_arrays({name: np.asarray(frame[name]) for name in frame.columns}, numbers)
    names = [str(name) for name in frame.columns.tolist()]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise Error(f"X has more than one column named {twice!r}; rename or drop one")
    return Dataset.of_table(len(frame), list(_columns_of(frame, names, numbers, uses or {})))


def table_of_arrays(arrays: Mapping[str, Array], numbers: ColumnUse) -> Dataset:
    columns = [_column_of_array(name, values, numbers) for name, values in arrays.items()]
    return Dataset.of_table(len(next(iter(arrays.values()))), columns)


def is_table(X: object) -> bool:
    """A pandas frame, or one from another library that has names for its columns."""
    return is_frame(X) or column_names(X) is not None


def is_frame(X: object) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def number_types(frame: Any) -> list[Any] | None:
    """The types of a frame's columns, if all are NumPy's numbers or booleans."""
    dtypes: list[Any] = frame.dtypes.tolist()
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(dtypes))
    return dtypes if plain else None


def column_names(X: Data) -> list[str] | None:
    """Those of a frame from any library, if they are all text."""
    names = X.columns.tolist() if is_frame(X) else list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def precision_of(X: Data) -> type[np.floating[Any]]:
    """The type of scikit-learn's answers for X."""
    return np.float32 if getattr(X, "dtype", None) == _FLOATS[0] else np.float64


def is_sparse(X: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def as_vector(values: Any, name: str) -> Array:
    vector = np.asarray(values)
    if vector.ndim != 1:
        raise Error(f"{name} should be a 1d array, but it has the shape {vector.shape}")
    _refuse_complex(vector.dtype)
    return vector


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


def _refuse_complex(dtype: Any) -> None:
    if dtype.kind == "c":
        raise Error("Complex data not supported")


def _as_floats(values: Array) -> Array:
    if values.dtype in _FLOATS and values.flags.aligned:
        return values
    _refuse_complex(values.dtype)
    return values.astype(np.float32 if values.dtype.kind in "biu" else np.float64, order="C")


def _sparse_of(X: Any) -> Matrix:
    _check_shape(X.shape)
    X = X.tocsr()
    count = X.indptr[-1]
    values = np.ascontiguousarray(_as_floats(X.data[:count]))
    return Matrix.sparse(X.indptr, X.indices[:count], values, X.shape[1])


def _text_of(value: Any) -> str:
    pandas = sys.modules.get("pandas")
    is_missing = value is None or (pandas and np.ndim(value) == 0 and pandas.isna(value))
    return "" if is_missing else str(value)


def _column_of_array(name: str, values: Array, numbers: ColumnUse) -> Column:
    _refuse_complex(values.dtype)
    kind = values.dtype.kind
    if kind in "Mm":
        since = values - np.datetime64(0, "s") if kind == "M" else values
        values = since / np.timedelta64(1, "s")
    if kind in "iufMm":
        use = ColumnUse.DATE if kind == "M" else numbers
        return Column.of_numbers(name, np.ascontiguousarray(values, np.float64), use)
    use = numbers if kind == "b" else ColumnUse.AUTO
    return Column.of_objects(name, values.tolist(), _text_of, use)


def _columns_of(
    frame: Any, names: list[str], numbers: ColumnUse, uses: Mapping[str, ColumnUse]
) -> Iterator[Column]:
    if dtypes := number_types(frame):
        # One conversion for all, since pandas is slow to hand out columns.
        block = np.ascontiguousarray(frame.to_numpy(np.float64).T)
        for name, dtype, values in zip(names, dtypes, block, strict=True):
            if dtype.kind == "b":
                yield Column.of_texts(name, values, ["False", "True"], uses.get(name, numbers))
            else:
                yield Column.of_numbers(name, values, uses.get(name, numbers))
        return
    for name, (_, series) in zip(names, frame.items(), strict=True):
        _refuse_complex(series.dtype)
        kind = series.dtype.kind
        if kind == "M":
            in_utc = series.dt.tz_convert(None) if series.dt.tz else series  # As in a file.
            series = in_utc - np.datetime64(0, "s")
        if kind in "Mm":
            series = series.dt.total_seconds()
        if kind in "iufMm":
            use = ColumnUse.DATE if kind == "M" else uses.get(name, numbers)
            yield Column.of_numbers(name, series.to_numpy(np.float64, na_value=np.nan), use)
        elif series.dtype == object or getattr(series.dtype, "storage", None) == "python":
            objects = np.asarray(series.array).tolist()
            yield Column.of_objects(name, objects, _text_of, uses.get(name, ColumnUse.AUTO))
        else:
            codes, entries = series.factorize()  # A missing value's code is -1.
            use = ColumnUse.CATEGORY if series.dtype == "category" else ColumnUse.AUTO
            use = numbers if kind == "b" else use  # True and False are texts, as in a file.
            texts = ["", *map(str.strip, map(str, entries.to_numpy(object)))]
            yield Column.of_texts(name, codes + 1, texts, uses.get(name, use))
