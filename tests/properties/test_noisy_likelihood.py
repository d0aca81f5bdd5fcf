"""With every kind of observation, a fit reaches the exact maximum and reports its log-likelihood.

The likelihood here comes from the master equation and SciPy's distributions.
"""

import numpy as np
from scipy import optimize, special, stats

from benchmarks.master_equation import MasterEquation, Reaction
from benchmarks.random_networks import random_case

SEEDS = 5
ROWS = 10

# For each: its text, the distribution for a count n and a parameter c, and a true c.
VIEWS = {
    "normal": ("normal({}, c)", stats.norm, 0.7),
    "poisson": ("poisson(c*({} + 0.2))", lambda n, c: stats.poisson(c * (n + 0.2)), 4),
    "binomial": ("binomial({}, c)", stats.binom, 0.7),
    "negbinomial": (
        "negbinomial(5*{} + 1, c)",
        lambda n, c: stats.nbinom(c, c / (c + 5 * n + 1)),
        6,
    ),
    "lognormal": ("lognormal({} + 1, c)", lambda n, c: stats.lognorm(c, scale=n + 1), 0.2),
}


def density(distribution, value):
    return distribution.pmf(value) if hasattr(distribution, "pmf") else distribution.pdf(value)


def forward(start, steps):
    """The log-likelihood, from each row's matrix of chances to move and to give its value."""
    chances, total = start, 0.0
    for step in steps:
        chances = chances @ step + 1e-300
        total += np.log(chances.sum())
        chances /= chances.sum()
    return total


def check(schuss, network, seen, names, log_likelihood, truth, is_probability):
    (schuss.folder / "network.txt").write_text(network)
    rows = [f"{run},{time + 1},{value}\n" for (run, time), value in np.ndenumerate(seen)]
    (schuss.folder / "data.csv").write_text("run,time,y\n" + "".join(rows))
    fit = schuss.json("kinetics", "fit", "network.txt", "data.csv")
    found = np.array([fit["rates"][name] for name in names])

    def loss(logs):
        return -log_likelihood(np.exp(logs))

    bounds = [(-14, 7)] * (len(names) - 1) + [(-3, 0 if is_probability else 7)]
    starts = np.log([truth, found]).clip(*np.transpose(bounds))
    options = {"ftol": 1e-6, "eps": 1e-6}
    best = -min(optimize.minimize(loss, x, bounds=bounds, options=options).fun for x in starts)
    story = f"{fit['stop_reason']} at {found}, in {fit['fit_seconds']:.1f} s, for\n{network}"
    assert best - log_likelihood(found) < 0.2, story
    assert abs(fit["log_likelihood"] - log_likelihood(found)) < 0.3, story
    assert fit["aic"] == 2 * (len(names) - fit["log_likelihood"])


def test_a_noisy_view_of_a_random_network(schuss, seed):
    family = list(VIEWS)[seed % len(VIEWS)]
    text, distribution, c = VIEWS[family]
    network, master, rates, _ = random_case(seed)
    random = np.random.default_rng(seed)
    paths = np.array([master.draw(random, rates, ROWS)[1:] for _ in range(3)])
    s = int(np.argmax(paths.std(axis=(0, 1))))
    seen = distribution(paths[:, :, s].astype(int), c).rvs(random_state=random)
    network += f"\ny ~ {text.format('ABCD'[s])}\nc = {c * random.uniform(0.5, 1.3):.3g}"

    def log_likelihood(values):
        moves = master.transitions(values[:-1])
        gives = density(distribution(master.states[:, s], values[-1]), seen[:, :, None])
        start = np.eye(len(moves))[0]
        return sum(forward(start, (moves * row for row in run)) for run in gives)

    names = [*(f"k{r}" for r in range(len(rates))), "c"]
    check(schuss, network, seen, names, log_likelihood, [*rates, c], family == "binomial")


def test_reported_cases_with_an_intervention_and_an_uncertain_start(schuss, seed):
    family = list(VIEWS)[seed % len(VIEWS)]
    text, distribution, c = VIEWS[family]
    network = f"""infection: S + I -> 2 I; b*piecewise(1, time < 2.5, 0.4)*S*I
        I -> ; g*I
        I ~ binomial(4, 0.6); S = 12 - I
        y ~ {text.format("firings(infection)")}
        b = 0.2; g = 0.1; c = {0.8 * c}"""
    # Arrivals from outside reach the other starting states, and then have the rate 0.
    reactions = [Reaction((0, 1), (1, 1)), Reaction((1,), ()), Reaction((0,), (1,))]
    master = MasterEquation(reactions, (12, 0))
    susceptible, infected = master.states.T
    start = (susceptible + infected == 12) * special.comb(4, infected) * 0.6**infected
    start *= 0.4 ** (4.0 - infected)
    firings = np.maximum(susceptible[:, None] - susceptible, 0)

    def moves_at(b, g):
        early, late = (master.transitions(np.array([x * b, g, 0]) / 2) for x in (1, 0.4))
        return [early @ early] * 2 + [early @ late] + [late @ late] * 3

    truth = [0.08, 0.3, c]
    random = np.random.default_rng(seed)
    cases = np.zeros((4, 6), int)
    for run in cases:
        state = random.choice(len(start), p=start)
        for time, moves in enumerate(moves_at(*truth[:2])):
            after = random.choice(len(start), p=moves[state] / moves[state].sum())
            run[time], state = firings[state, after], after
    seen = distribution(cases, c).rvs(random_state=random)

    def log_likelihood(values):
        moves = moves_at(*values[:2])
        gives = density(distribution(np.arange(13), values[2]), seen[:, :, None])
        return sum(
            forward(start, (step * row[firings] for step, row in zip(moves, run, strict=True)))
            for run in gives
        )

    check(schuss, network, seen, ["b", "g", "c"], log_likelihood, truth, family == "binomial")
