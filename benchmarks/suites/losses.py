"""The default model beside LightGBM's objective for each task, both untuned.

A quarter of each table is the test set. A ratio is schuss's loss over LightGBM's, so lower is
better. The quantiles are 0.1, 0.5 and 0.9, so the ideal coverage is 80%. `doctor_visits` has
several years of counts for each person, and is split both at random and by person.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

import schuss
from benchmarks.peers.boosting import lightgbm_predictions
from benchmarks.tables import Numbers, Split, doctor_visits, suite

PACKAGES = ("lightgbm",)
HEADER = "| task | schuss | LightGBM | ratio | notes |\n| --- | --: | --: | --: | --- |"
LEVELS = (0.1, 0.5, 0.9)


def line(task: str, ours: float, theirs: float, notes: str = "") -> str:
    return f"| {task} | {ours:.5g} | {theirs:.5g} | {ours / theirs:.3f} | {notes} |"


def judge_quantiles(split: Split, quantiles: Numbers) -> tuple[float, float]:
    """The mean pinball loss, and the share of rows from the first quantile to the last."""
    y = split.test[split.label].to_numpy()
    losses = [mean_pinball_loss(y, q, alpha=a) for a, q in zip(LEVELS, quantiles.T, strict=True)]
    return mean(losses), float(np.mean((quantiles[:, 0] <= y) & (y <= quantiles[:, -1])))


def intervals(splits: list[Split]) -> Iterator[str]:
    ratios, coverages = [], []
    for split in splits:
        model = schuss.train(split.train, label=split.label, quantiles=LEVELS)
        ours, covered = judge_quantiles(split, model.predict_quantiles(split.test))
        peer = [lightgbm_predictions(split, objective="quantile", alpha=a) for a in LEVELS]
        theirs, peer_covered = judge_quantiles(split, np.sort(np.transpose(peer)))
        notes = f"covers {covered:.1%}; LightGBM {peer_covered:.1%}"
        yield line(f"pinball, {split.name}", ours, theirs, notes)
        ratios.append(ours / theirs)
        coverages.append(covered)
    yield f"| pinball, all | | | {geometric_mean(ratios):.3f} | covers {mean(coverages):.1%} |"


def medians(splits: list[Split]) -> Iterator[str]:
    for split in splits:
        model = schuss.train(split.train, label=split.label, loss="absolute")
        ours, theirs = (
            float(np.abs(predicted - split.test[split.label]).mean())
            for predicted in (
                model.predict(split.test),
                lightgbm_predictions(split, objective="l1"),
            )
        )
        yield line(f"absolute error, {split.name}", ours, theirs)


def deviances(split: Split) -> Iterator[str]:
    for power, name in ((1, "poisson"), (1.5, "tweedie")):
        model = schuss.train(split.train, label=split.label, loss=f"tweedie({power})")
        ours, theirs = (
            mean_tweedie_deviance(split.test[split.label], predicted, power=power)
            for predicted in (
                model.predict(split.test),
                lightgbm_predictions(split, objective=name),
            )
        )
        yield line(f"{name} deviance, {split.name}", ours, theirs)


def run(scratch: Path) -> Iterator[str]:
    regressions = [split for split in suite() if split.is_regression]
    visits = doctor_visits()
    rows = pd.concat([visits.train, visits.test]).sample(frac=1, random_state=0)
    with warnings.catch_warnings(action="ignore", category=schuss.Notice):
        yield from intervals(regressions)
        yield from deviances(Split.of("doctor_visits, random rows", rows, visits.label, True))
        yield from deviances(replace(visits, name="doctor_visits, other people"))
        yield from medians(regressions)
