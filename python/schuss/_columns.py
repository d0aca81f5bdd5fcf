"""The options of `schuss train` that name a table's columns, for data frames."""

from typing import Any

from schuss._core import ColumnUse, Dataset, Error, UsageError
from schuss._data import Data, as_dataset, is_frame, table_of, with_labels

_USES = {"numeric": ColumnUse.NUMBER, "categorical": ColumnUse.CATEGORY, "text": ColumnUse.TEXT}
_OPTIONS = ("label", "weight", "ignore", *_USES)


def take_training_data(
    X: Data, y: Any, sample_weight: Any, test: Any, options: dict[str, Any], threads: int
) -> tuple[Dataset, Dataset | None]:
    """The training set and the test set. Takes the options that name columns out of `options`."""
    named = {}
    for option in _OPTIONS:
        if (names := options.pop(option, None)) is not None:
            named[option] = list(names) if isinstance(names, list | tuple) else [names]
    data = _dataset(named, threads, X, y, sample_weight)
    if test is None:
        return data, None
    parts = test if isinstance(test, tuple | list) else [test]
    for option in named.keys() & {"weight", "ignore"}:  # A test set need not have these.
        named[option] = [name for name in named[option] if name in getattr(parts[0], "columns", ())]
    return data, _dataset({key: names for key, names in named.items() if names}, threads, *parts)


def _dataset(
    named: dict[str, list[Any]], threads: int, X: Data, y: Any = None, sample_weight: Any = None
) -> Dataset:
    if not named:
        return as_dataset(X, y, sample_weight, threads=threads)
    if not is_frame(X):
        raise UsageError(f"{next(iter(named))} names columns, so X must be a pandas frame")
    for option, names in named.items():
        if absent := [name for name in names if name not in X.columns]:
            raise Error(f"X has no column {absent[0]!r} for {option}; it has {list(X.columns)}")
    if ("label" in named and y is not None) or ("weight" in named and sample_weight is not None):
        raise UsageError("give label or y, and weight or sample_weight, but not both")
    y = X[named["label"]].squeeze(axis=1) if "label" in named else y
    sample_weight = X[named["weight"]].squeeze(axis=1) if "weight" in named else sample_weight
    dropped = [name for option in named if option not in _USES for name in named[option]]
    uses = {str(name): use for option, use in _USES.items() for name in named.get(option, ())}
    return with_labels(table_of(X.drop(columns=dropped), ColumnUse.AUTO, uses), y, sample_weight)
