"""Predictions, split by input column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schuss import _core
from schuss._data import Array


@dataclass(frozen=True, eq=False)
class Explanation:
    """What `Model.explain` gives. A row's contributions and the baseline add up to its prediction.

    Attributes
    ----------
    contributions : array of shape (rows, columns), or (rows, columns, outputs) for several outputs
        A model of over 1,024 sparse columns gives a SciPy sparse array with the columns that
        occur, or a list of those, one for each class.
    baseline : float, or array of shape (classes,)
        The prediction for a typical training row.
    columns : list of str
        The names of the input columns.
    outputs : list of str
        Each target, the positive one of two classes, or each of more.
    units : {"target", "log", "log-odds", "score"}
        Under a Poisson, gamma or Tweedie loss, they add up to the "log" of the prediction.
    index : pandas.Index or None
        That of the frame that was explained.
    """

    contributions: Any
    baseline: Any
    columns: list[str]
    outputs: list[str]
    units: str
    index: Any = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        parts = self.contributions
        if isinstance(parts, list):
            parts = np.stack([part.toarray() for part in parts], axis=2)
        dense = parts if isinstance(parts, np.ndarray) else parts.toarray()
        return dense.astype(dtype or dense.dtype, copy=bool(copy))

    def to_frame(self, output: Any = None) -> Any:
        """The contributions as a pandas frame. Where there are several outputs, name one."""
        import pandas

        values = np.asarray(self)
        if values.ndim == 3:
            if str(output) not in self.outputs:
                raise _core.UsageError(f"output must be one of {self.outputs}, not {output!r}")
            values = values[:, :, self.outputs.index(str(output))]
        return pandas.DataFrame(values, self.index, self.columns)


def explanation_of(predictor: _core.Predictor, found: dict[str, Any]) -> Explanation:
    """`found` is from `_core.explain`."""
    outputs, starts, indices = found["outputs"], found["starts"], found["indices"]
    values = found["values"].reshape(-1, len(outputs))
    rows = len(starts) - 1
    contributions: Any
    if found["wide"]:
        from scipy.sparse import csr_array

        columns, places = np.unique(indices, return_inverse=True)
        parts = [csr_array((own, places, starts), (rows, len(columns))) for own in values.T]
        contributions = parts if len(outputs) > 1 else parts[0]
    else:
        columns = np.arange(found["columns"])
        dense = np.zeros((rows, len(columns), len(outputs)))
        dense[np.repeat(np.arange(rows), np.diff(starts)), indices] = values
        contributions = dense if len(outputs) > 1 else dense[:, :, 0]
    baseline = np.array(found["baseline"]) if len(outputs) > 1 else found["baseline"][0]
    names = _core.column_names(predictor, columns.tolist())
    return Explanation(contributions, baseline, names, outputs, found["units"])
