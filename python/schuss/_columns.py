"""Takes training data, with the options of `schuss train` that name a table's columns."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from schuss import _core
from schuss._core import ColumnUse, Dataset, UsageError
from schuss._data import (
    Data,
    column_names,
    features_of,
    is_path,
    is_table,
    names_network,
    picture_paths,
    table_of,
    whole,
    with_labels,
)
from schuss._records import Columns, as_table
from schuss._workbooks import UnreadableError, as_csv_files

# Of the options of training, those that bear on how files are read.
_MODEL_OPTIONS = (
    "model",
    "init",
    "template",
    "pretrained",
    "fine_tune",
    "effort",
    "scale",
    "precision",
    "optimizer",
    "lr",
)
_OPTIONS = (
    "label",
    "weight",
    "ignore",
    "numeric",
    "categorical",
    "text",
    "missing",
    "label_separator",
)


def take_training_data(
    X: Data, y: Any, sample_weight: Any, test: Any, options: dict[str, Any], threads: int
) -> tuple[Dataset, Dataset | None, Dataset | None]:
    """The training, test and validation sets.

    Takes the options for tables out of `options`, and `validation` too unless it is a share.
    """
    validation = None
    if not isinstance(options.get("validation"), Real):
        validation = options.pop("validation", None)
    for option in ("group", "split_by"):
        if not isinstance(options.get(option), str | int | None):
            raise UsageError(f"{option} names a column of X; put its values in one")
    if is_path(X):
        if y is not None or sample_weight is not None:
            raise UsageError("X is a path, so name its columns in label and weight")
        return _read_files(X, test, validation, options, threads)
    if paths := picture_paths(X, expected=names_network(options.get("pretrained"))):
        return _read_pictures(paths, y, sample_weight, [test, validation], options, threads)
    if (channels := options.pop("channels", None)) not in (None, "first", "last"):
        raise UsageError(f"channels must be 'first' or 'last', not {channels!r}")
    X = as_table(X)
    if isinstance(X, Columns) and X.is_text and not options.get("categorical"):
        options["text"] = X.columns
    named: dict[str, list[str]] = {}
    for option in _OPTIONS:
        given = options.pop(option, None)
        if given is not None and (names := np.atleast_1d(np.asarray(given, object)).tolist()):
            named[option] = [str(name) for name in names]
    if named and not is_table(X):
        raise UsageError(f"{next(iter(named))} is for tables, so X must be a data frame")
    if ("label" in named and y is not None) or ("weight" in named and sample_weight is not None):
        raise UsageError("give label or y, and weight or sample_weight, but not both")
    if len(named.get("weight", ())) > 1:
        raise UsageError("weight names one column")
    if "label_separator" in named and "label" not in named:
        raise UsageError("label_separator is for the column in label; give y as lists")
    label = ",".join(named["label"]) if "label" in named else None
    if label is not None:
        named["label"] = [label]
    others = {name for option in ("label", "weight", "ignore") for name in named.get(option, ())}
    used = [name for name in column_names(X) or () if name not in others]
    text_column = used[0] if len(used) == 1 else "text"
    spelt = {name for option in ("label", "categorical", "text") for name in named.get(option, ())}

    def dataset(like: Dataset | None, X: Data, y: Any = None, sample_weight: Any = None) -> Dataset:
        if like is not None and is_path(X):
            with csv_path(X) as path:
                return _core.read_like([path], like, {}, threads)
        if not is_table(X := as_table(X, text_column)):
            features = features_of(X, threads, channels=channels)
            return with_labels(whole(features, threads), y, sample_weight)
        table = table_of(X, ColumnUse.AUTO, spelt, durations_as_text=True, label=label)
        return with_labels(table, y, sample_weight).read_as_file(named, like, threads)

    data = dataset(None, X, y, sample_weight)
    if (size := options.pop("image_size", None)) is not None:
        if not (names_network(options.get("pretrained")) or options.get("init")):
            raise UsageError("image_size needs pictures' paths, or pretrained; X keeps its size")
        _core.set_image_size(data, {"image_size": size})

    def held_out(option: str, given: Any) -> Dataset | None:
        return None if given is None else dataset(data, *_parts_of(option, given))

    return data, held_out("test", test), held_out("validation", validation)


def _parts_of(option: str, given: Any) -> list[Any]:
    """X, and perhaps y and the weights. A list of texts or of dicts is X alone."""
    if not isinstance(given, tuple | list):
        return [given]
    if len(given) > 1 and all(isinstance(item, str) for item in given):
        raise UsageError(f"{option} has texts but no labels; give {option}=(texts, labels)")
    are_rows = len(given) > 3 or all(isinstance(item, Mapping) for item in given)
    return [list(given)] if are_rows else list(given)


def _options_for_reading(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for reading alone, which leave `options`, and those that training needs too."""
    names = (name.replace("-", "_") for name in _core.names_of_read_options())
    reading = {name: options.pop(name) for name in names if name in options}
    return reading, {name: options.get(name) for name in _MODEL_OPTIONS}


def _read_pictures(
    paths: list[str],
    y: Any,
    sample_weight: Any,
    held: list[Any],
    options: dict[str, Any],
    threads: int,
) -> tuple[Dataset, Dataset | None, Dataset | None]:
    reading, model = _options_for_reading(options)
    if reading.get("skip_unreadable") and y is not None:
        raise UsageError("skip_unreadable would leave y with too many labels; give X as a folder")
    data = with_labels(_core.read_training(paths, reading, model, threads)[0], y, sample_weight)

    def held_out(given: Any) -> Dataset | None:
        if given is None:
            return None
        if is_path(given):
            return _core.read_like([os.fspath(given)], data, reading, threads)
        if len(given) != 2 or not (listed := picture_paths(given[0], expected=True)):
            raise UsageError("X lists pictures, so test and validation are (paths, y) or folders")
        return with_labels(_core.read_like(listed, data, reading, threads), given[1], None)

    return data, held_out(held[0]), held_out(held[1])


def _read_files(
    X: Any, test: Any, validation: Any, options: dict[str, Any], threads: int
) -> tuple[Dataset, Dataset | None, Dataset | None]:
    reading, model = _options_for_reading(options)
    with csv_path(X) as path:
        data, own_test = _core.read_training([path], reading, model, threads)

    def held_out(given: Any) -> Dataset | None:
        if given is None:
            return None
        if not is_path(given):
            raise UsageError("X is a path, so test and validation must be paths too")
        with csv_path(given) as path:
            return _core.read_like([path], data, reading, threads)

    return data, own_test if test is None else held_out(test), held_out(validation)


@contextmanager
def csv_path(path: str | os.PathLike[str]) -> Iterator[str]:
    """That of a file which the library reads, for Parquet and Excel too."""
    try:
        with as_csv_files([os.fspath(path)]) as (readable,):
            yield readable
    except UnreadableError as error:
        raise _core.Error(str(error)) from error
