"""Random small reaction networks, with counts drawn from them.

No reaction adds to the number of molecules except below a cap, so the states are finite.
"""

import numpy as np

from benchmarks.master_equation import Array, MasterEquation, Reaction, State

MOST_STATES = 130


def random_reactions(random: np.random.Generator, species: int, total: int) -> list[Reaction]:
    """A chain of stages that links all species, and up to two more reactions of any kind."""

    def step(a: int, b: int) -> Reaction:
        kinds: list[tuple[State, State]]
        kinds = [((a,), (b,))] * 4 + [((a, b), (b, b))] * 2 + [((a, a), (b,))]
        return Reaction(*kinds[random.integers(len(kinds))])

    reactions = [step(s, s + 1) for s in range(species - 1)]
    if random.random() < 0.6:
        reactions.append(Reaction((species - 1,), ()))
    for _ in range(random.integers(0, 3)):
        a, b, c = (int(s) for s in np.resize(random.permutation(species), 3))
        others = [
            step(a, b),
            step(a, b),
            Reaction((a,), ()),
            Reaction((a, b), (c,)),
            Reaction((a, b), (b,)),
            Reaction((), (a,), total),
            Reaction((a,), (a, b), total),
        ]
        reactions.append(others[random.integers(len(others))])
    return list(dict.fromkeys(reactions))


def random_case(seed: int) -> tuple[str, MasterEquation, Array, Array]:
    """A network's text, its master equation, its true rates, and counts drawn from it."""
    random = np.random.default_rng(seed)
    while True:
        species = int(random.integers(2, 5))
        total = int(random.integers(*{2: (8, 15), 3: (5, 9), 4: (4, 6)}[species]))
        reactions = random_reactions(random, species, total)
        second = int(random.integers(1, 3))
        start = (total - second, second, *[0] * (species - 2))
        try:
            master = MasterEquation(reactions, start, MOST_STATES)
        except OverflowError:
            continue
        # Each reaction fires about once a step, in the states where it can.
        leaving = -np.diagonal(master.generators, axis1=1, axis2=2)
        if not leaving.any(axis=1).all():
            continue
        rates = np.exp(random.uniform(-1, 1, len(reactions))) / [x[x > 0].mean() for x in leaving]
        runs = np.array([master.draw(random, rates, 8) for _ in range(random.integers(1, 4))])
        hidden = random.permutation(species)[: random.integers(1, species)]
        runs[:, :, hidden] = np.nan
        if random.random() < 0.25:
            runs[:, 1:][random.random(runs[:, 1:].shape) < 0.2] = np.nan
        if (np.abs(np.diff(runs, axis=1)) > 0).sum() >= 3:
            break
    names = "ABCD"[:species]
    guesses = rates * np.exp(random.uniform(-1, 1, len(rates)))
    lines = [reaction.text(f"k{r}", names) for r, reaction in enumerate(reactions)]
    lines += [f"{name} = {count}" for name, count in zip(names, start, strict=True)]
    lines += [f"k{r} = {guess:.4g}" for r, guess in enumerate(guesses)]
    return "\n".join(lines), master, rates, runs
