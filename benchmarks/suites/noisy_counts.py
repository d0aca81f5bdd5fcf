"""Fits to noisy counts from a poor guess, beside iterated filtering (IF2) in pypomp.

schuss's time is the median of three seeds, with its intervals and log-likelihood. pypomp's includes
compiling, and gives the estimate alone. It has 1,000 particles and 14 to 80 Euler steps between
rows. It runs in rounds of 50 passes until it is within 0.3 of schuss's log-likelihood, as schuss's
filters measure both. If twelve rounds do not get there, the ratio is a lower bound.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import noisy_counts
from benchmarks.harness import Row, schuss, shared_data, wanted
from benchmarks.kinetics import with_rates
from benchmarks.peers import pomp_models

PACKAGES = ("pypomp",)
#: The peer has arrived once its estimate is this close to schuss's in log-likelihood.
EQUAL = 0.3
MOST_ROUNDS = 12


def fit(file: Path, network: str, data: Path, rates: Mapping[str, float], *options: str) -> Any:
    file.write_text(with_rates(network, **rates))
    return schuss("kinetics", "fit", file, data, "--json", *options)


def log_likelihood(file: Path, network: str, data: Path, rates: Mapping[str, float]) -> float:
    return float(fit(file, network, data, rates, "--fix", ",".join(rates)).json["log_likelihood"])


def chase(
    pomp: Any, level: float, measure: Callable[[Mapping[str, float]], float]
) -> tuple[float, float, int]:
    """The seconds that pypomp takes to come near a log-likelihood, its own, and its passes."""
    rounds = []
    for seconds, rates in pomp_models.estimates(pomp, MOST_ROUNDS):
        rounds.append((seconds, measure(rates)))
        if rounds[-1][1] > level - EQUAL:
            break
    return *rounds[-1], len(rounds) * pomp_models.PASSES


def contest(
    task: str,
    file: Path,
    network: str,
    data: Path,
    guess: Mapping[str, float],
    peer: Callable[[pd.DataFrame, Mapping[str, float]], Any],
) -> Row:
    fits = [fit(file, network, data, guess, "--seed", str(seed)) for seed in (1, 2, 3)]
    ours = sorted(fits, key=lambda done: done.seconds)[1]
    measure = partial(log_likelihood, file, network, data)
    level = measure(ours.json["rates"])
    seconds, reached, passes = chase(peer(pd.read_csv(data), guess), level, measure)
    notes = f"log-likelihood {level:.1f}, against {reached:.1f} after {passes} passes"
    return Row(task, ours.seconds, "pypomp", seconds, "s", notes)


def run(scratch: Path) -> Iterator[Row]:
    folder, file = shared_data("kinetics"), scratch / "network.txt"
    if wanted("school"):
        data = scratch / "school.csv"
        pd.read_csv(folder / "boarding_school_flu.csv")[["time", "B"]].to_csv(data, index=False)
        guess = noisy_counts.SCHOOL_GUESS
        yield contest("boarding school", file, noisy_counts.SCHOOL, data, guess, pomp_models.school)
    if wanted("lotka"):
        network, data = noisy_counts.LOTKA_VOLTERRA, folder / "lv_noise10.csv"
        guess = {"birth": 0.5, "predation": 0.0025, "death": 1}
        yield contest("Lotka-Volterra", file, network, data, guess, pomp_models.lotka_volterra)
    if wanted("outbreak"):
        network, data = noisy_counts.OUTBREAK, noisy_counts.write_outbreak(scratch, 1000)
        guess = noisy_counts.OUTBREAK_GUESS
        yield contest("a year of weekly cases", file, network, data, guess, pomp_models.outbreak)
