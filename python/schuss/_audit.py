"""Finds the rows whose labels are most likely wrong."""

import io
from typing import Any

from schuss import _core
from schuss._columns import take_training_data
from schuss._data import Data


def audit(X: Data, y: Any = None, *, folds: int = 3, threads: int = 0, **options: Any) -> Any:
    """Does what `schuss audit` does, and returns a pandas frame with the most suspect row first.

    X, y and the options are as for `train`. Each of the `folds` is judged by a model of the others.
    The frame's index is each row's place in X, from 0.

    >>> customers.iloc[audit(customers, label="churn").index[:10]]  # doctest: +SKIP
    """
    import pandas as pd

    if folds < 2:
        raise _core.UsageError(f"folds must be 2 or more, not {folds}")
    data, *_ = take_training_data(X, y, None, None, options, threads)
    ranking = io.StringIO(_core.audit(data, options, folds, threads))
    frame = pd.read_csv(ranking, index_col="row", keep_default_na=False)
    return frame.set_axis(frame.index - 1)
