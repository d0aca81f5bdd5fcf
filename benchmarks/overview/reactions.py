"""The table's lines for reaction networks, where training is a fit and prediction a simulation."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import kinetics
from benchmarks.harness import schuss
from benchmarks.overview.contest import Result, line, start_up, timed
from benchmarks.suites.kinetics import abc_estimates, peer_network
from schuss import kinetics as module

NAME = "reactions, CSV"
SIZES = (300, 6000)
RUNS = 1000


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
