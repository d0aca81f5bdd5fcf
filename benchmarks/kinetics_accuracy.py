"""python -m benchmarks.kinetics_accuracy holds simulations and fits against exact answers."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import kinetics, noisy_counts
from benchmarks.harness import schuss, shared_data


def fit(scratch: Path, network: str, data: pd.DataFrame) -> Any:
    (scratch / "network.txt").write_text(network)
    data.to_csv(scratch / "data.csv", index=False)
    return schuss("kinetics", "fit", scratch / "network.txt", scratch / "data.csv", "--json").json


def largest_error(found: dict[str, float], exact: dict[str, float]) -> float:
    return max(abs(found[name] / exact[name] - 1) for name in exact)


def sbml_suite() -> None:
    failures: Counter[str] = Counter()
    cases = sorted(shared_data("dsmts").glob("000*"))
    for case in cases:
        for seed in (1, 2, 3):
            options = ("--until", 50, "--steps", 50, "--runs", 10_000, "--summary", "--seed", seed)
            summary = schuss("kinetics", "simulate", next(case.glob("*.xml")), *options).output
            failures[case.name] += kinetics.suite_misses(case, summary, 10_000) > 0
    print(f"SBML suite, {len(cases)} cases, seeds with a miss: {dict(+failures)}", flush=True)


def eyam(scratch: Path) -> None:
    data = pd.read_csv(shared_data("kinetics") / "eyam.csv")
    for factor in (0.1, 10):
        start = {name: factor * rate for name, rate in kinetics.EYAM.items()}
        found = fit(scratch, kinetics.with_rates(kinetics.SIR, **start), data)
        errors = {name: found["standard_errors"][name] / found["rates"][name] for name in start}
        print(
            f"Eyam from {factor}x: rates off by {largest_error(found['rates'], kinetics.EYAM):.2%},"
            f" standard errors by {largest_error(errors, kinetics.EYAM_ERRORS):.1%}"
        )


def immigration(scratch: Path) -> None:
    errors = []
    for data in map(kinetics.immigration_data, range(20)):
        found = fit(scratch, kinetics.with_rates(kinetics.IMMIGRATION, k1=1, k2=1), data)
        errors.append(largest_error(found["rates"], kinetics.immigration_maximum(data)))
    print(f"immigration and death, 20 data sets: off by {max(errors):.2%} at most", flush=True)


def gene(scratch: Path) -> None:
    data = pd.read_csv(shared_data("kinetics") / "wang2010_autoreg.csv")
    network = kinetics.with_rates(kinetics.GENE, **dict.fromkeys(kinetics.GENE_RATES, 1))
    found = fit(scratch, network, data)
    exact = kinetics.gene_log_likelihood(data, found["rates"])
    print(f"gene network: log-likelihood {exact:.3f}, against {kinetics.GENE_MAXIMUM}")
    print(f"reported as {found['log_likelihood']:.2f} +- {found['log_likelihood_error']:.2f}")
    found = fit(scratch, network, data[["time", "mRNA", "P"]])
    print(f"only mRNA and P: {found['stop_reason']}, undetermined {found['undetermined']}")


def lotka_volterra(scratch: Path) -> None:
    network = kinetics.with_rates(kinetics.LOTKA_VOLTERRA, birth=0.3, predation=0.02, death=1)
    found = fit(scratch, network, pd.read_csv(shared_data("kinetics") / "lv_perfect.csv"))
    print(f"Lotka-Volterra: {found['stop_reason']} at {found['rates']}")


def outbreaks(scratch: Path) -> None:
    network = kinetics.with_rates(noisy_counts.OUTBREAK, **noisy_counts.OUTBREAK_GUESS)
    fits = [
        fit(scratch, network, pd.read_csv(noisy_counts.write_outbreak(scratch, seed)))
        for seed in range(101, 141)
    ]
    for name, truth in (noisy_counts.OUTBREAK_RATES | {"R0": 1.3}).items():
        ends = (found["intervals"][name] for found in fits)
        covered = sum(low <= truth <= high for low, high in ends if None not in (low, high))
        print(f"{len(fits)} outbreaks: {covered} intervals hold the true {name}")
    seconds = pd.Series([found["fit_seconds"] for found in fits])
    print(f"{seconds.median():.1f} s for the median fit, and {seconds.max():.1f} s at most")
    print(dict(Counter(found["stop_reason"] for found in fits)))


if __name__ == "__main__":
    sbml_suite()
    with tempfile.TemporaryDirectory() as folder:
        for check in (eyam, immigration, gene, lotka_volterra, outbreaks):
            check(Path(folder))
