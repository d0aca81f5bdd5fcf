"""Finds the rows whose labels are most likely wrong."""

import io
from typing import Any

from schuss import _core
from schuss._columns import take_training_data
from schuss._data import Data


def audit(X: Data, y: Any = None, *, folds: int = 3, threads: int = 0, **options: Any) -> Any:
    """Ranks the rows by how likely their labels are wrong, as `schuss audit` does.

    Parameters
    ----------
    X, y, threads
        As for `train`.
    folds : int, default=3
        Each fold is scored by a model that was trained on the others.
    **options
        As for `train`.

    Returns
    -------
    pandas.DataFrame
        The most suspect row is first. The index is each row's position in X, from 0.

    Examples
    --------
    >>> rows = [{"x": x, "side": "left" if x < 100 else "right"} for x in range(200)]
    >>> rows[7]["side"] = "right"
    >>> int(audit(rows, label="side", numeric=["x"]).index[0])
    7
    """
    import pandas as pd

    if folds < 2:
        raise _core.UsageError(f"folds must be 2 or more, not {folds}")
    data, *_ = take_training_data(X, y, None, None, options, threads)
    ranking = io.StringIO(_core.audit(data, options, folds, threads))
    frame = pd.read_csv(ranking, index_col="row", keep_default_na=False)
    return frame.set_axis(frame.index - 1)
