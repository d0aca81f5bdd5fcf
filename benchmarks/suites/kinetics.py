"""Reaction networks, on one core: simulation beside rebop, and a fit beside pyABC."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyabc
import rebop

from benchmarks import kinetics
from benchmarks.harness import Row, schuss, shared_data, take_turns

Reactions = list[tuple[float, list[str], list[str]]]

# pyABC starts no new generation after this many simulations.
ABC_SIMULATIONS = 20_000


def random_network(species: int, seed: int) -> tuple[Reactions, dict[str, int]]:
    """Five reactions a species: it is made, decays, converts, binds and splits."""
    random = np.random.default_rng(seed)
    names = [f"X{i}" for i in range(species)]
    reactions: Reactions = []
    for name in names:
        a, b, c = (str(other) for other in random.choice(sorted(set(names) - {name}), 3, False))
        rate = random.uniform(0.5, 2, 5)
        reactions += [
            (50 * rate[0], [], [name]),
            (rate[1], [name], []),
            (rate[2], [name], [a]),
            (0.01 * rate[3], [name, b], [c]),
            (0.5 * rate[4], [c], [name, b]),
        ]
    return reactions, dict.fromkeys(names, 40)


def peer_network(reactions: Reactions) -> Any:
    network = rebop.Gillespie()
    for reaction in reactions:
        network.add_reaction(*reaction)
    return network


def simulation(
    scratch: Path, name: str, reactions: Reactions, start: dict[str, int], until: float, runs: int
) -> Row:
    lines = [
        f"{' + '.join(left)} -> {' + '.join(right)}; {'*'.join([str(rate), *left])}"
        for rate, left, right in reactions
    ]
    file = scratch / "network.txt"
    file.write_text(kinetics.with_rates("\n".join(lines) + "\n", **start))
    command = ("kinetics", "simulate", file, "--until", until, "--steps", 20, "--runs", runs)
    # Its engine is called directly, without the xarray that its wrapper builds for each run.
    engine = peer_network(reactions).gillespie
    engine.set_init(start)

    def peer() -> float:
        began = time.perf_counter()
        for seed in range(runs):
            engine.run(until, 20, params={}, seed=seed, sparse=len(start) > 10, var_names=None)
        return time.perf_counter() - began

    seconds = take_turns(
        {"schuss": lambda: schuss(*command, "--summary", "--threads", 1).seconds, "rebop": peer}
    )
    return Row(f"{name}, --runs {runs}", seconds["schuss"], "rebop", seconds["rebop"], "s")


def distance_from_maximum(rates: dict[str, float]) -> float:
    return max(abs(rates[name] / best - 1) for name, best in kinetics.EYAM.items())


def abc_estimates(
    data: pd.DataFrame, centre: dict[str, float], scratch: Path
) -> Iterator[tuple[float, dict[str, float]]]:
    """The seconds used and the posterior mean, after each generation of ABC-SMC.

    The prior is flat in the log-rates, within a factor of 10 of `centre`. rebop simulates each
    interval from the counts seen at its start, which comes far closer than whole epidemics do.
    """
    seen = data[["S", "I"]].to_numpy()
    gaps = np.diff(data["time"])
    random = np.random.default_rng(1)

    def model(logs: dict[str, float]) -> dict[str, Any]:
        beta, alpha = np.exp([logs["beta"], logs["alpha"]])
        engine = peer_network([(beta, ["S", "I"], ["I", "I"]), (alpha, ["I"], [])]).gillespie
        ends = []
        for (s, i), gap, seed in zip(
            seen, gaps, random.integers(2**62, size=len(gaps)), strict=False
        ):
            engine.set_init({"S": s, "I": i})
            counts = engine.run(gap, 1, params={}, seed=seed, sparse=False, var_names=None)[1]
            ends.append((counts["S"][-1], counts["I"][-1]))
        return {"counts": np.sqrt(ends)}

    logging.getLogger("ABC").setLevel(logging.ERROR)
    prior = {n: pyabc.RV("uniform", np.log(x / 10), np.log(100)) for n, x in centre.items()}
    abc = pyabc.ABCSMC(
        model,
        pyabc.Distribution(**prior),
        lambda a, b: float(np.linalg.norm(a["counts"] - b["counts"])),
        population_size=300,
        sampler=pyabc.SingleCoreSampler(),
    )
    abc.new(f"sqlite:///{scratch / 'abc.db'}", {"counts": np.sqrt(seen[1:])})
    began = time.process_time()
    history = abc.run(max_total_nr_simulations=ABC_SIMULATIONS)
    seconds = time.process_time() - began
    simulated = history.get_all_populations()["samples"].cumsum().to_numpy()
    for generation in range(history.n_populations):
        logs, weights = history.get_distribution(t=generation)
        rates = {name: np.exp(logs[name] @ weights) for name in centre}
        yield seconds * simulated[generation + 1] / simulated[-1], rates


def eyam(scratch: Path) -> Row:
    data = shared_data("kinetics") / "eyam.csv"
    file = scratch / "sir.txt"
    file.write_text(kinetics.with_rates(kinetics.SIR, alpha=32, beta=0.196))
    ours = schuss("kinetics", "fit", file, data, "--json", "--threads", 1)
    estimates = [
        (seconds, distance_from_maximum(rates))
        for seconds, rates in abc_estimates(pd.read_csv(data), kinetics.EYAM, scratch)
    ]
    # Its first generation within 1%, or else its last, in which case the ratio is a lower bound.
    seconds, error = next((each for each in estimates if each[1] < 0.01), estimates[-1])
    notes = f"{distance_from_maximum(ours.json['rates']):.2%} from the maximum, against {error:.2%}"
    return Row("fit of Eyam", ours.seconds, "pyABC", seconds, "s", notes)


def simulations(scratch: Path) -> Iterator[Row]:
    sir: Reactions = [(1e-5, ["S", "I"], ["I", "I"]), (0.02, ["I"], ["R"])]
    yield simulation(scratch, "SIR of 10,000", sir, {"S": 9990, "I": 10, "R": 0}, 400, 1000)
    sir[0] = (1e-8, *sir[0][1:])
    yield simulation(scratch, "SIR of 10 million", sir, {"S": 10**7, "I": 10**4, "R": 0}, 400, 1)
    large, start = random_network(25, 1)
    yield simulation(scratch, "125 reactions", large, start, 5, 64)
    yield simulation(scratch, "125 reactions", large, start, 320, 1)


def run(scratch: Path) -> Iterator[Row]:
    yield from simulations(scratch)
    yield eyam(scratch)
