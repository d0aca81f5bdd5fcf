"""Reaction networks with known answers, for the tests and the benchmarks."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse, stats
from scipy.sparse.linalg import expm_multiply

Floats = NDArray[np.float64]

SIR = "infection: S + I -> 2 I; beta*S*I\nremoval: I -> R; alpha*I\nS = 254; I = 7; R = 0\n"
#: The exact maximum for the Eyam plague, and the standard errors of its logarithms.
EYAM = {"alpha": 3.203835, "beta": 0.01960173}
EYAM_ERRORS = {"alpha": 0.0904, "beta": 0.0911}
IMMIGRATION = "-> X; k2\nX -> ; k1*X\n"
LOTKA_VOLTERRA = """prey -> 2 prey; birth*prey
prey + predator -> 2 predator; predation*prey*predator
predator -> ; death*predator
prey = 50; predator = 100
"""
GENE = """DNA + P2 -> DNAP2; k1*DNA*P2
DNAP2 -> DNA + P2; k2*DNAP2
DNA -> DNA + mRNA; k3*DNA
mRNA -> ; k4*mRNA
2 P -> P2; k5*P*(P - 1)
P2 -> 2 P; k6*P2
mRNA -> mRNA + P; k7*mRNA
P -> ; k8*P
DNA = 6; DNAP2 = 0; mRNA = 9; P = 25; P2 = 6
"""
GENE_RATES = [f"k{i}" for i in range(1, 9)]
GENE_MAXIMUM = -191.55


def with_rates(network: str, **rates: float) -> str:
    return network + "".join(f"{name} = {value}\n" for name, value in rates.items())


def immigration_data(seed: int) -> pd.DataFrame:
    """A random trajectory at uneven times, drawn from the closed form."""
    random = np.random.default_rng(seed)
    death, level = 10 ** random.uniform(-1.5, 0.5), random.uniform(5, 40)
    gaps = random.uniform(0.5, 1.5, random.integers(30, 80)) * random.uniform(0.1, 0.6) / death
    counts = [random.poisson(level * random.uniform(0, 2))]
    for kept in np.exp(-death * gaps):
        counts.append(random.binomial(counts[-1], kept) + random.poisson((1 - kept) * level))
    return pd.DataFrame({"time": np.r_[0, gaps.cumsum()], "X": counts})


def immigration_maximum(data: pd.DataFrame) -> dict[str, float]:
    counts, gaps = data["X"].to_numpy(), np.diff(data["time"])
    survivors = np.arange(counts.max() + 1)[:, None]

    def loss(logs: Floats) -> float:
        death, birth = np.exp(logs)
        kept = np.exp(-death * gaps)
        arrivals = stats.poisson.pmf(counts[1:] - survivors, (1 - kept) * birth / death)
        return float(
            -np.log((stats.binom.pmf(survivors, counts[:-1], kept) * arrivals).sum(0)).sum()
        )

    guess = np.log(np.array([1, counts.mean()]) * 0.3 / gaps.mean())
    found = optimize.minimize(loss, guess, method="Nelder-Mead", options={"xatol": 1e-4}).x
    return dict(zip(("k1", "k2"), np.exp(found).tolist(), strict=True))


def gene_log_likelihood(data: pd.DataFrame, rates: dict[str, float], margin: int = 4) -> float:
    """From the master equation, on the states within a margin of each interval's ends."""
    changes = np.array(  # To DNA, mRNA, P and P2. The bound gene is what DNA lacks of its total.
        [
            [-1, 1, 0, 0, 0, 0, 0, 0],
            [0, 0, 1, -1, 0, 0, 0, 0],
            [0, 0, 0, 0, -2, 2, 1, -1],
            [-1, 1, 0, 0, 1, -1, 0, 0],
        ]
    ).T
    genes = int(data["DNA"][0] + data["DNAP2"][0])
    seen = data[["DNA", "mRNA", "P", "P2"]].to_numpy()
    room = margin * np.array([1, 1, 2, 1])
    total = 0.0
    for start, end, gap in zip(seen, seen[1:], np.diff(data["time"]), strict=False):
        low, high = np.maximum(np.minimum(start, end) - room, 0), np.maximum(start, end) + room
        high[0] = min(high[0], genes)
        shape = tuple(high - low + 1)
        states = np.indices(shape).reshape(4, -1).T + low
        dna, mrna, p, p2 = states.T
        factors = [dna * p2, genes - dna, dna, mrna, p * (p - 1), p2, mrna, p]
        hazards = [rates[name] * x for name, x in zip(GENE_RATES, factors, strict=True)]
        generator = sparse.diags(-np.sum(hazards, axis=0))
        for hazard, change in zip(hazards, changes, strict=True):
            inside = np.flatnonzero(((states + change >= low) & (states + change <= high)).all(1))
            reached = np.ravel_multi_index((states[inside] + change - low).T, shape)
            generator += sparse.csr_matrix((hazard[inside], (reached, inside)), generator.shape)
        chances = expm_multiply(generator * gap, (states == start).all(1).astype(float))
        total += np.log(chances[np.ravel_multi_index(end - low, shape)])
    return total


def suite_misses(case: Path, summary: str, runs: int) -> int:
    """How many of a simulation's means and variances lie outside the SBML suite's ranges."""
    expected = pd.read_csv(case / f"{case.name}-results.csv")
    found = pd.read_csv(io.StringIO(summary))
    misses = 0
    for name in (column[:-5] for column in expected if column.endswith("-mean")):
        mean, deviation = expected[f"{name}-mean"], expected[f"{name}-sd"]
        z = np.sqrt(runs) * (found[f"{name}-mean"] - mean) / deviation
        y = np.sqrt(runs / 2) * (found[f"{name}-sd"] ** 2 / deviation**2 - 1)
        exact = (found[f"{name}-mean"] == mean) & (found[f"{name}-sd"] == 0)
        misses += int((~np.where(deviation > 0, (z.abs() < 3) & (y.abs() < 5), exact)).sum())
    return misses
