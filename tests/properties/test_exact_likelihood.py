"""On random small networks with random hidden species, a fit reaches the exact maximum.

The likelihood here comes from the master equation on every reachable state, and shares no code with
schuss.
"""

import numpy as np

from benchmarks.random_networks import random_case

SEEDS = 5
TOLERANCE = 0.2


def as_csv(runs):
    seen = np.flatnonzero(~np.isnan(runs).all(axis=(0, 1)))
    rows = [["run", "time", *("ABCD"[s] for s in seen)]]
    for run, time in np.ndindex(runs.shape[:2]):
        rows.append([run, time, *("" if np.isnan(n) else int(n) for n in runs[run, time, seen])])
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_a_fit_reaches_the_maximum_of_the_master_equation(schuss, seed):
    network, master, truth, runs = random_case(seed)
    (schuss.folder / "network.txt").write_text(network)
    (schuss.folder / "counts.csv").write_text(as_csv(runs))
    fit = schuss.json("kinetics", "fit", "network.txt", "counts.csv", "--effort", 0.05)
    rates = np.array([fit["rates"][f"k{r}"] for r in range(len(truth))])
    shortfall = master.maximum(runs, [truth, rates]) - master.log_likelihood(rates, runs)
    error = fit["log_likelihood"] - master.log_likelihood(rates, runs)
    assert abs(error) < 0.3, network
    assert shortfall < TOLERANCE, f"{fit['stop_reason']} at {rates} for\n{network}"
