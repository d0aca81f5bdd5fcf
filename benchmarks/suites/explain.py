"""Explaining the default model, beside `shap`'s `PermutationExplainer` on the same model.

schuss explains 10,000 rows. `shap` has its usual 100 background rows, and is timed on 40 rows after
a warm-up. The error is measured on those 40 rows. It is the mean distance from reference Shapley
values, which are sampled at length against all the rows, as a share of their mean size.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shap
from numpy.typing import NDArray

import schuss
from benchmarks.harness import Row, shared_data, take_turns

PACKAGES = ("shap",)
TABLES = {
    "telco_churn": "churn",
    "credit_default": "default",
    "protein": "RMSD",
    "ames": "Sale_Price",
}
ROWS, PEER_ROWS, REFERENCE_WALKS = 10_000, 40, 1000
Matrix = NDArray[np.float64]


def sampled_shapley(predict: Callable[[Matrix], Any], row: Matrix, rows: Matrix) -> Any:
    """Each walk starts from another random row, and takes the columns in another order."""
    random = np.random.default_rng(0)
    count = len(row)
    turns = random.permuted(np.tile(np.arange(count), (REFERENCE_WALKS, 1)), axis=1)
    starts = random.choice(rows, REFERENCE_WALKS)
    mixtures = np.where(turns[:, None] < np.arange(count + 1)[:, None], row, starts[:, None])
    steps = np.diff(predict(mixtures.reshape(-1, count)).reshape(REFERENCE_WALKS, -1))
    return np.take_along_axis(steps, turns, axis=1).mean(axis=0)


def compare(name: str, label: str) -> Row:
    table = pd.read_csv(shared_data("table-suite") / f"{name}.csv.gz")
    model = schuss.train(table, label=label)
    frame = table.drop(columns=label).sample(ROWS, replace=True, random_state=0)

    # shap mixes rows of numbers, so it gets the categories' codes.
    texts = {
        column: pd.Categorical(frame[column]) for column in frame.select_dtypes(exclude="number")
    }
    coded = frame.assign(**{column: own.codes for column, own in texts.items()}).to_numpy(float)

    def predict(rows: Matrix) -> Any:
        given = pd.DataFrame(rows, columns=frame.columns)
        for column, own in texts.items():
            given[column] = pd.Categorical.from_codes(given[column].astype(int), dtype=own.dtype)
        return model.decision_function(given)

    peer = shap.PermutationExplainer(predict, coded[-100:], seed=0)
    peer(coded[:1], silent=True)
    explainers = {
        "schuss": lambda: model.explain(frame).contributions,
        "shap": lambda: peer(coded[:PEER_ROWS], silent=True).values,
    }
    found: dict[str, Any] = {}

    def speed_of(who: str) -> Callable[[], float]:
        def speed() -> float:
            start = time.perf_counter()
            found[who] = explainers[who]()  # type: ignore[no-untyped-call]
            return len(found[who]) / (time.perf_counter() - start)

        return speed

    speeds = take_turns({who: speed_of(who) for who in explainers})
    exact = np.array([sampled_shapley(predict, row, coded) for row in coded[:PEER_ROWS]])
    ours, theirs = (
        np.abs(found[who][:PEER_ROWS] - exact).mean() / np.abs(exact).mean() for who in explainers
    )
    notes = f"10,000 rows in {ROWS / speeds['schuss']:.2f} s; error {ours:.0%}, shap's {theirs:.0%}"
    task = f"{name}, {frame.shape[1]} columns"
    return Row(task, speeds["schuss"], "shap", speeds["shap"], "/s", notes)


def run(scratch: Path) -> Iterator[Row]:
    with warnings.catch_warnings(action="ignore", category=schuss.Notice):  # Of shap's mixed rows.
        for name, label in TABLES.items():
            yield compare(name, label)
