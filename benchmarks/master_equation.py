"""The exact likelihood of a small reaction network, from the chances of all its states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm
from scipy.optimize import minimize

Array: TypeAlias = NDArray[np.float64]
State: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Reaction:
    """Of mass action. Each side lists a species once for each of its molecules."""

    reactants: tuple[int, ...]
    products: tuple[int, ...]
    cap: int = 0  # If set, the rate is also in proportion to the room left below this total.

    def propensity(self, state: State) -> int:
        """For a rate constant of 1."""
        ways = math.prod(math.perm(state[s], self.reactants.count(s)) for s in set(self.reactants))
        return ways * (self.cap - sum(state) if self.cap else 1)

    def fire(self, state: State) -> State:
        return tuple(
            n - self.reactants.count(s) + self.products.count(s) for s, n in enumerate(state)
        )

    def text(self, constant: str, names: str) -> str:
        factors = [constant]
        for i, s in enumerate(self.reactants):
            factors.append(f"({names[s]} - {self.reactants[:i].count(s)})")
        if self.cap:
            factors.append(f"({self.cap} - {' - '.join(names)})")
        left, right = (" + ".join(names[s] for s in x) for x in (self.reactants, self.products))
        return f"{left} -> {right}; {'*'.join(factors)}"


class MasterEquation:
    def __init__(self, reactions: Sequence[Reaction], start: State, most_states: int = 400):
        """Raises OverflowError if more than `most_states` can be reached."""
        places, states, jumps = {start: 0}, [start], []
        for source, state in enumerate(states):  # The list grows as new states are found.
            for r, reaction in enumerate(reactions):
                if rate := reaction.propensity(state):
                    if (after := reaction.fire(state)) not in places:
                        places[after] = len(states)
                        states.append(after)
                    jumps.append((r, source, places[after], rate))
            if len(states) > most_states:
                raise OverflowError
        self.states = np.array(states)
        self.generators = np.zeros((len(reactions), len(states), len(states)))
        for r, source, target, rate in jumps:
            self.generators[r, source, target] += rate
            self.generators[r, source, source] -= rate

    def transitions(self, rates: Array) -> Any:
        """The chances of going from state to state in one unit of time."""
        return expm(np.tensordot(rates, self.generators, 1)).clip(0)

    def draw(self, random: np.random.Generator, rates: Array, steps: int) -> Any:
        transitions, places = self.transitions(rates), [0]
        for _ in range(steps):
            row = transitions[places[-1]]
            places.append(random.choice(len(row), p=row / row.sum()))
        return self.states[places].astype(float)

    def log_likelihood(self, rates: Array, runs: Array) -> float:
        """`runs` is [run][time][species], with NaN for a count that was not seen."""
        transitions, total = self.transitions(rates), 0.0
        fits = ((runs[:, :, None] == self.states) | np.isnan(runs[:, :, None])).all(axis=3)
        chances = np.eye(len(self.states))[[0] * len(runs)]
        for time in range(1, runs.shape[1]):
            chances = chances @ transitions * fits[:, time] + 1e-300
            total += np.log(chances.sum(axis=1)).sum()
            chances /= chances.sum(axis=1, keepdims=True)
        return total

    def maximum(self, runs: Array, guesses: Sequence[Array]) -> float:
        """The highest log-likelihood that is reached by climbing from any of the guesses."""

        def loss(log_rates: Array) -> float:
            return -self.log_likelihood(np.exp(log_rates), runs)

        bounds = [(-14, 7)] * len(self.generators)
        starts = np.log(guesses).clip(*bounds[0])
        options = {"ftol": 1e-5, "eps": 1e-6}
        return -min(float(minimize(loss, x, bounds=bounds, options=options).fun) for x in starts)
