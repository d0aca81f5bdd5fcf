"""Tests of estimators' parameters, each with the words that complete "must be"."""

import math
import numbers
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Rule: TypeAlias = tuple[Callable[[Any], bool], str]


def number(holds: Callable[[Any], bool], words: str) -> Rule:
    return lambda x: isinstance(x, numbers.Real) and math.isfinite(x) and holds(x), words


def whole(least: int) -> Rule:
    return (
        lambda x: isinstance(x, numbers.Integral) and int(x) >= least,
        f"a whole number >= {least}",
    )


def one_of(*values: object) -> Rule:
    words = " or ".join(map(repr, values))
    return lambda x: isinstance(x, str | numbers.Real | None) and x in values, words


def either(first: Rule, second: Rule) -> Rule:
    return lambda x: first[0](x) or second[0](x), f"{first[1]}, or {second[1]}"


FLAG: Rule = (lambda x: isinstance(x, bool | np.bool_), "True or False")
POSITIVE = number(lambda x: x > 0, "a number above 0")
NON_NEGATIVE = number(lambda x: x >= 0, "a number, 0 or more")
FRACTION = number(lambda x: 0 <= x < 1, "at least 0 and below 1")

#: Those that the linear models and the networks share.
SUPERVISED = {
    "alpha": NON_NEGATIVE,
    "max_iter": whole(1),
    "tol": either(NON_NEGATIVE, one_of(None)),
    "shuffle": FLAG,
    "power_t": NON_NEGATIVE,
    "early_stopping": FLAG,
    "validation_fraction": FRACTION,
    "warm_start": FLAG,
}
