"""The table's lines for reaction networks, where training is a fit and prediction a simulation."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import kinetics, noisy_counts
from benchmarks.harness import schuss
from benchmarks.overview.contest import Result, line, start_up, timed
from benchmarks.peers import pomp_models
from benchmarks.suites.kinetics import abc_estimates, peer_network
from benchmarks.suites.noisy_counts import chase, log_likelihood
from schuss import kinetics as module

NAME = "reactions, CSV"
SIZES = (300, 6000)
RUNS = 1000
NOISY_NAME = "noisy counts, CSV"
NOISY_SIZES = (30, 75)


def lines(people: int, seed: int, folder: Path) -> Iterator[str]:
    """An epidemic is seen nine times, and the fit starts three times too high."""
    random = np.random.default_rng(seed)
    alpha = random.uniform(1, 3)
    rates = {"alpha": alpha, "beta": alpha * random.uniform(2, 3) / people}
    start, until = {"S": people, "I": people // 30, "R": 0}, 6 / alpha
    reactions = "".join(kinetics.SIR.splitlines(keepends=True)[:2])
    true, guess, table = (folder / name for name in ("true.txt", "guess.txt", "counts.csv"))
    true.write_text(kinetics.with_rates(reactions, **start, **rates))
    guess.write_text(kinetics.with_rates(reactions, **start, **{k: 3 * rates[k] for k in rates}))
    simulate = ("kinetics", "simulate", true, "--until", until, "--steps", 8)
    table.write_text(schuss(*simulate, "--seed", seed).output)
    counts = pd.read_csv(table)

    def error(found: dict[str, float]) -> float:
        return max(abs(found[name] / rates[name] - 1) for name in rates)

    engine = peer_network(
        [(rates["beta"], ["S", "I"], ["I", "I"]), (alpha, ["I"], ["R"])]
    ).gillespie
    engine.set_init(start)
    options = {"params": {}, "sparse": False, "var_names": None}
    _, simulating = timed(lambda: [engine.run(until, 8, seed=i, **options) for i in range(RUNS)])
    *_, (fitting, estimate) = abc_estimates(counts, rates, folder)
    peer = Result(error(estimate), {"training": fitting, "prediction": simulating})
    script = {"training": fitting + start_up("pyabc"), "prediction": simulating + start_up("rebop")}

    done, fitting = timed(lambda: schuss("kinetics", "fit", guess, table, "--json"))
    _, simulating = timed(lambda: schuss(*simulate, "--runs", RUNS))
    ours = Result(error(done.json["rates"]), {"training": fitting, "prediction": simulating})
    labels, peers = [NAME, f"{people:,}"], "pyABC, rebop"
    yield line([*labels, "command"], ours, {peers: Result(peer.quality, script)}, "error")

    fit, fitting = timed(lambda: module.fit(guess, counts))
    _, simulating = timed(lambda: module.simulate(true, until, 8, RUNS))
    ours = Result(error(fit.rates), {"training": fitting, "prediction": simulating})
    yield line([*labels, "Python"], ours, {peers: peer}, "error")


def noisy_lines(weeks: int, seed: int, folder: Path) -> Iterator[str]:
    """Weekly cases of an outbreak, with five parameters to fit."""
    table, guess = noisy_counts.write_outbreak(folder, 5000 + seed, weeks), folder / "guess.txt"
    guess.write_text(kinetics.with_rates(noisy_counts.OUTBREAK, **noisy_counts.OUTBREAK_GUESS))
    counts = pd.read_csv(table)
    measure = partial(log_likelihood, folder / "fixed.txt", noisy_counts.OUTBREAK, table)
    done, by_command = timed(lambda: schuss("kinetics", "fit", guess, table, "--json"))
    fit, by_python = timed(lambda: module.fit(guess, counts))
    pomp = pomp_models.outbreak(counts, noisy_counts.OUTBREAK_GUESS)
    theirs, reached, _ = chase(pomp, measure(fit.rates), measure)
    for front, rates, ours, before in (
        ("command", done.json["rates"], by_command, start_up("pypomp")),
        ("Python", fit.rates, by_python, 0),
    ):
        result = Result(measure(rates), {"training": ours})
        peers = {"pypomp": Result(reached, {"training": before + theirs})}
        yield line([NOISY_NAME, str(weeks), front], result, peers, "log-likelihood")
