"""Comparisons of runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from schuss import _core
from schuss._columns import take_training_data
from schuss._data import Data
from schuss._model import Path
from schuss._page import Page


@dataclass(frozen=True, repr=False)
class Study:
    """The result of `study`. It prints as `text`, and a notebook shows the whole report.

    Attributes
    ----------
    data : dict
        What `schuss study --json` prints.
    text : str
        The verdict and the table.
    html : str
        The report, as one self-contained page.
    """

    data: dict[str, Any]
    text: str
    html: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return Page(self.html)._repr_html_()

    @property
    def table(self) -> Any:
        """A pandas frame with a row for each configuration."""
        return _frame_of(self.data["configurations"])

    @property
    def runs(self) -> Any:
        """A pandas frame with a row for each run."""
        return _frame_of(self.data["runs"])


def study(
    X: Data,
    y: Any = None,
    *,
    vary: Mapping[str, Iterable[Any]],
    test: tuple[Data, Any] | Data | None = None,
    sample_weight: Any = None,
    output: Path | None = None,
    threads: int = 0,
    **options: Any,
) -> Study:
    """Trains a model for each combination of settings and compares them, as `schuss study` does.

    Parameters
    ----------
    X, y, test, sample_weight, threads
        As for `train`.
    vary : dict
        The values to try for each option, as in `{"batch_size": [1, 64, "full"]}`.
    output : path, optional
        A folder for the report and the CSV files. It also keeps each run as it finishes, so the
        same call carries on after an interruption.
    **options
        Those of `schuss study`, as in `seeds=3`.

    Examples
    --------
    >>> rows = [{"x": x, "side": "left" if x < 20 else "right"} for x in range(40)] * 3
    >>> len(study(rows, label="side", vary={"model": ["logistic", "svm"]}, seeds=2).runs)
    4
    """
    settings = []
    for name, values in vary.items():
        listed = [] if isinstance(values, str) else list(values)
        if not listed or any(value is None for value in listed):
            raise _core.UsageError(f"vary[{name!r}] must be a list of values, without None")
        settings.append([{name: value} for value in listed])
    sets = take_training_data(X, y, sample_weight, test, options, threads)
    folder = None if output is None else os.fspath(output)
    if folder is not None:
        os.makedirs(folder, exist_ok=True)
    return Study(**_core.study(*sets, settings, options, folder, threads))


def _frame_of(records: list[dict[str, Any]]) -> Any:
    import pandas as pd

    frame = pd.json_normalize(records)
    varied = [name for name in frame.columns if name.startswith("options.")]
    frame = frame[varied + [name for name in frame.columns if name not in varied]]
    return frame.rename(
        columns={name: name[len("options.") :].replace("-", "_") for name in varied}
    )
