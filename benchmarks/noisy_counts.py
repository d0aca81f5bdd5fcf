"""Networks with noisy observations, for the tests and the benchmarks."""

from pathlib import Path

from benchmarks.harness import schuss
from benchmarks.kinetics import with_rates

LOTKA_VOLTERRA = """X -> 2 X; birth*X
X + Y -> 2 Y; predation*X*Y
Y -> ; death*Y
X ~ poisson(50); Y ~ poisson(100)
prey ~ normal(X, 10); predator ~ normal(Y, 10)
"""
LOTKA_VOLTERRA_RATES = {"birth": 1, "predation": 0.005, "death": 0.6}

SCHOOL = """S -> I; beta*S*I/763
I -> Bed; mu_I*I
Bed -> ; 0.332*Bed
S = 762; I = 1; Bed = 0
B ~ poisson(rho*Bed + 1e-6)
"""
#: A. King's fit, with steps of 1/12 day.
SCHOOL_RATES = {"beta": 3.41, "mu_I": 1.98, "rho": 0.99}
SCHOOL_GUESS = {"beta": 3.41 / 3, "mu_I": 1.98 * 3, "rho": 0.33}

OUTBREAK = """infection: S + I -> 2 I; piecewise(before, time < 20, after)*S*I/100000
I -> ; gamma*I
S = 99980; I = 20
cases ~ negbinomial(rho*firings(infection) + 0.001, k)
R0 := before/gamma
"""
OUTBREAK_RATES = {"before": 1.3, "after": 1.1, "gamma": 1, "rho": 0.3, "k": 20}
OUTBREAK_GUESS = {"before": 2, "after": 2, "gamma": 1.5, "rho": 0.5, "k": 5}


def write_outbreak(folder: Path, seed: int, count: int = 52) -> Path:
    """That many weeks of cases."""
    network, data = folder / "true.txt", folder / "cases.csv"
    network.write_text(with_rates(OUTBREAK, **OUTBREAK_RATES))
    options = ("--until", count, "--steps", count, "--leap", 0, "--seed", seed)
    header, _, *weeks = schuss("kinetics", "simulate", network, *options).output.splitlines()
    rows = (line.split(",") for line in (header, *weeks))
    data.write_text("".join(f"{row[0]},{row[-1]}\n" for row in rows))
    return data
