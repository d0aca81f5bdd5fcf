"""Tables split for training and testing: the real ones of the suite, and made-up ones."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import schuss
from benchmarks.harness import shared_data

Numbers = NDArray[Any]


class Result(NamedTuple):
    loss: float
    seconds: float  # Of the fit, from a frame in memory.


@dataclass
class Split:
    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    label: str
    is_regression: bool

    @classmethod
    def of(
        cls, name: str, frame: pd.DataFrame, label: str, is_regression: bool, share: float = 0.75
    ) -> "Split":
        rows = int(share * len(frame))
        return cls(name, frame.iloc[:rows], frame.iloc[rows:], label, is_regression)

    @property
    def task(self) -> str:
        return "regression" if self.is_regression else "classification"

    def loss(self, predicted: Numbers, classes: Numbers | None = None) -> float:
        """The test rows' RMSE, or their log loss from a probability for each of the classes."""
        truth = self.test[self.label].to_numpy()
        if classes is None:
            return float(np.sqrt(np.mean((predicted - truth) ** 2)))
        is_true = truth.astype(str)[:, None] == np.asarray(classes).astype(str)
        return float(-np.log((predicted * is_true).sum(axis=1).clip(1e-15)).mean())


def loss_of(model: schuss.Model, split: Split) -> float:
    rows = split.test.drop(columns=split.label)
    if split.is_regression:
        return split.loss(model.predict(rows))
    return split.loss(model.predict_proba(rows), model.classes_)


def run_schuss(split: Split, **options: Any) -> Result:
    start = time.perf_counter()
    model = schuss.train(split.train, label=split.label, task=split.task, **options)
    seconds = time.perf_counter() - start
    return Result(loss_of(model, split), seconds)


def adult() -> Split:
    paths = [shared_data(f"tables/adult.{part}.gz") for part in ("data", "test")]
    train, test = (
        pd.read_csv(path, header=None, comment="|", skipinitialspace=True).add_prefix("c")
        for path in paths
    )
    return Split("Adult", train, test.assign(c14=test["c14"].str.rstrip(".")), "c14", False)


def suite() -> Iterator[Split]:
    for entry in pd.read_csv(shared_data("table-suite/index.csv")).itertuples():
        frame = pd.read_csv(shared_data(f"table-suite/{entry.name}.csv.gz"))
        shuffled = frame.sample(frac=1, random_state=0)
        yield Split.of(entry.name, shuffled, entry.label, entry.task == "regression")


def doctor_visits() -> Split:
    """Counts of visits in a year. A person's years are neighbours, so the rows are not shuffled."""
    frame = pd.read_csv(shared_data("tables/doctor_visits.csv.gz"))
    return Split.of("doctor_visits", frame, "mdu", True)


def interacting(x: Numbers) -> Numbers:
    """A smooth part, a product, a step and a sum, in the first ten columns."""
    step = (x[:, 3] > 0.5) * (x[:, 4] < 0)
    return np.asarray(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 2 * step + x[:, 5:10].sum(1) / 3)


def large(rows: int, columns: int) -> Split:
    """Two classes, with a fifth as many rows again for testing."""
    random = np.random.default_rng(0)
    x = random.standard_normal((rows + rows // 5, columns), dtype=np.float32)
    y = 2 * interacting(x) + random.logistic(size=len(x)) > 0
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))
    return Split(f"{rows:,} x {columns}", frame.iloc[:rows], frame.iloc[rows:], "y", False)


def in_time_order(rows: int = 8000, seed: int = 0) -> Iterator[Split]:
    """Fifteen months of rows, whose last fifth is for testing. Time acts differently in each."""
    random = np.random.default_rng(seed)
    when = np.sort(random.uniform(size=rows))
    x = random.standard_normal((rows, 10))
    season = np.sin(2 * np.pi * 1.25 * when)
    effects: dict[str, Callable[[], Numbers]] = {
        "no effect of time": lambda: 0 * when,
        "a trend": lambda: 6 * when,
        "a season, which a column measures": lambda: 2 * season,
        "a jump": lambda: 3.0 * (when > 0.6),
        "a random walk": lambda: 3 * random.standard_normal(rows).cumsum() / np.sqrt(rows),
        "a column whose effect turns round": lambda: (4 * when - 2) * x[:, 0],
    }
    for name, effect in effects.items():
        frame = pd.DataFrame(x).add_prefix("x")
        frame["time"] = 2020 + 1.25 * when
        if "season" in name:
            frame["temperature"] = season + 0.15 * random.standard_normal(rows)
        frame["y"] = interacting(x) + effect() + 0.7 * random.standard_normal(rows)
        yield Split.of(name, frame, "y", True, share=0.8)
