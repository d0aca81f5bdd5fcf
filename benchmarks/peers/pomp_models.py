"""Iterated filtering (IF2) in pypomp, with its own quick samplers, vectorised over particles."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import pandas as pd
import pypomp
from jax.scipy import special, stats
from pypomp.random import fast_binomial, fast_poisson

Values = Mapping[str, Any]
#: From the counts, the parameters, three random keys, the time and the step to the next counts.
Step = Callable[[Values, Values, Any, Any, Any], dict[str, Any]]

PARTICLES = 1000
#: The passes that pomp's tutorials give each cooling by half.
PASSES = 50


def leaving(key: Any, count: Any, rate: Any, dt: Any) -> Any:
    return fast_binomial(key, count, -jnp.expm1(-rate * dt))


def model(
    data: pd.DataFrame,
    guess: Mapping[str, float],
    start: Callable[[Any], dict[str, Any]],
    step: Step,
    log_density: Callable[[Values, Values, Values], Any],
    steps_in_row: int,
) -> Any:
    """The parameter rho is a probability, and the count `new` starts each row at 0."""
    names = list(start(jax.random.key(0)))

    # pypomp finds the arguments by their names.
    def rinit(theta_: Values, key: Any, covars: Any, t0: Any) -> Any:
        return start(key)

    def rproc(X_: Values, theta_: Values, key: Any, covars: Any, t: Any, dt: Any) -> Any:
        return step(X_, theta_, jax.random.split(key, 3), t, dt)

    def dmeas(Y_: Values, X_: Values, theta_: Values, covars: Any, t: Any) -> Any:
        return log_density(Y_, X_, theta_)

    def to_est(theta: Values) -> dict[str, Any]:
        return {n: special.logit(x) if n == "rho" else jnp.log(x) for n, x in theta.items()}

    def from_est(theta: Values) -> dict[str, Any]:
        return {n: special.expit(x) if n == "rho" else jnp.exp(x) for n, x in theta.items()}

    return pypomp.Pomp(
        data.set_index("time").astype(float),
        pypomp.PompParameters(dict(guess)),
        names,
        0.0,
        rinit,
        pypomp.vectorized(rproc),
        dmeas=dmeas,
        par_trans=pypomp.ParTrans(to_est, from_est),
        nstep=steps_in_row,
        accumvars=["new"] if "new" in names else None,
    )


def school(data: pd.DataFrame, guess: Mapping[str, float]) -> Any:
    def step(x: Values, p: Values, keys: Any, _: Any, dt: Any) -> dict[str, Any]:
        infected = leaving(keys[0], x["S"], p["beta"] * x["I"] / 763, dt)
        bedded = leaving(keys[1], x["I"], p["mu_I"], dt)
        risen = leaving(keys[2], x["B"], 0.332, dt)
        return {
            "S": x["S"] - infected,
            "I": x["I"] + infected - bedded,
            "B": x["B"] + bedded - risen,
        }

    def log_density(y: Values, x: Values, p: Values) -> Any:
        return stats.poisson.logpmf(y["B"], p["rho"] * x["B"] + 1e-6)

    return model(data, guess, lambda _: {"S": 762.0, "I": 1.0, "B": 0.0}, step, log_density, 24)


def lotka_volterra(data: pd.DataFrame, guess: Mapping[str, float]) -> Any:
    def start(key: Any) -> dict[str, Any]:
        prey, predators = jax.random.poisson(key, jnp.array([50, 100])).astype(float)
        return {"X": prey, "Y": predators}

    def step(x: Values, p: Values, keys: Any, _: Any, dt: Any) -> dict[str, Any]:
        born = fast_poisson(keys[0], p["birth"] * jnp.minimum(x["X"], 1e6) * dt)
        eaten = leaving(keys[1], x["X"], p["predation"] * x["Y"], dt)
        dead = leaving(keys[2], x["Y"], p["death"], dt)
        return {"X": x["X"] + born - eaten, "Y": x["Y"] + eaten - dead}

    def log_density(y: Values, x: Values, _: Values) -> Any:
        return stats.norm.logpdf(y["prey"], x["X"], 10) + stats.norm.logpdf(
            y["predator"], x["Y"], 10
        )

    # The first row is at the start, and says nothing of the rates.
    return model(data[1:], guess, start, step, log_density, 80)


def outbreak(data: pd.DataFrame, guess: Mapping[str, float]) -> Any:
    def step(x: Values, p: Values, keys: Any, t: Any, dt: Any) -> dict[str, Any]:
        beta = jnp.where(t + dt / 2 < 20, p["before"], p["after"])
        infected = leaving(keys[0], x["S"], beta * x["I"] / 1e5, dt)
        recovered = leaving(keys[1], x["I"], p["gamma"], dt)
        return {
            "S": x["S"] - infected,
            "I": x["I"] + infected - recovered,
            "new": x["new"] + infected,
        }

    def log_density(y: Values, x: Values, p: Values) -> Any:
        return stats.nbinom.logpmf(
            y["cases"], p["k"], p["k"] / (p["k"] + p["rho"] * x["new"] + 1e-3)
        )

    start = {"S": 99980.0, "I": 20.0, "new": 0.0}
    return model(data, guess, lambda _: start, step, log_density, 14)


def estimates(pomp: Any, rounds: int, seed: int = 1) -> Iterator[tuple[float, dict[str, float]]]:
    """The seconds used and the estimate, after each round. Each has a shorter random walk."""
    seconds = 0.0
    walk = 0.2 / len(pomp.ys) ** 0.5
    for done in range(rounds):
        walks = pypomp.RWSigma(dict.fromkeys(pomp.canonical_param_names, walk * 0.75**done))
        began = time.perf_counter()
        pomp.mif(PARTICLES, PASSES, walks.geometric_cooling(0.5), key=jax.random.key(seed + done))
        estimate = {name: float(x) for name, x in pomp.theta.params(as_list=True)[0].items()}
        seconds += time.perf_counter() - began
        yield seconds, estimate
