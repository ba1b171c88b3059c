"""The normal form of a rule, in which different descriptions of one behaviour are equal.

Radius-1 rules are reduced through their truth table, so any two that behave alike are equal. A truth table
has shape (2, 256). Its first index is the cell's own state. Its second is the *arrangement* of the live
neighbours, which is the sum of their weights in this square:

     1   2   4
     8   .  16
    32  64 128
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.errors import RuleError
from fastlife._rules.model.neighborhoods import count_limits, shape_weights
from fastlife._rules.model.transition import Counts, Ranges, contains, freeze, merge, ranges_of

Table = NDArray[np.bool_]

TABLE_WEIGHTS = np.array([[1, 2, 4], [8, 0, 16], [32, 64, 128]], np.int32)
# ARRANGEMENTS[a] is the 3 x 3 picture of arrangement a.
ARRANGEMENTS = (np.arange(256)[:, None, None] & TABLE_WEIGHTS) != 0


def arrangement_counts(weights: NDArray[np.int32]) -> NDArray[Any]:
    """The count of each of the 256 arrangements under 3 x 3 weights."""
    counts: NDArray[Any] = (ARRANGEMENTS * weights).sum(axis=(1, 2))
    return counts


def table_of(rule: Counts) -> Table:
    """Return the truth table of a rule of radius 1."""
    counts = arrangement_counts(rule.weight_array)[:, None]
    sides = (np.array(ranges, np.int64).reshape(-1, 2).T for ranges in (rule.birth, rule.survival))
    return np.array([((low <= counts) & (counts <= high)).any(axis=1) for low, high in sides])


@lru_cache(maxsize=32)
def is_symmetric(rule: Counts, turn: Callable[[NDArray[Any]], NDArray[Any]]) -> bool:
    """Whether `turn`, such as np.fliplr, leaves the behaviour of a rule of radius 1 unchanged."""
    turned = dataclasses.replace(rule, weights=freeze(turn(rule.weight_array)))
    return np.array_equal(table_of(rule), table_of(turned))


@cache
def shape_counts(letter: str) -> NDArray[Any]:
    """The count of each arrangement under a shape of radius 1. Cached, as a sweep reads many rules."""
    return arrangement_counts(shape_weights(letter, 1))


def from_table(table: Table, states: int) -> Counts:
    """Return the rule with a truth table.

    The rule counts the Moore, von Neumann or hexagonal neighbours if that suffices. Otherwise its counts are
    the arrangements themselves.
    """
    weights, by_count = TABLE_WEIGHTS, table
    for letter in "MNH":
        counts = shape_counts(letter)
        guess = np.zeros((2, counts[-1] + 1), np.bool_)
        guess[:, counts] = table
        if np.array_equal(guess[:, counts], table):
            weights, by_count = shape_weights(letter, 1), guess
            break
    birth, survival = (ranges_of(side.nonzero()[0].tolist()) for side in by_count)
    return _transition(weights, birth, survival, states)


def from_counts(weights: NDArray[np.int32], birth: Ranges, survival: Ranges, states: int) -> Counts:
    """Return the normal form of a rule whose weights may have a nonzero centre and a border of zeros."""
    radius = len(weights) // 2
    centre = int(weights[radius, radius])
    used = np.flatnonzero(weights.any(axis=0) | weights.any(axis=1))
    reach = int(abs(used - radius).max(initial=1))
    weights = weights[radius - reach : radius + reach + 1, radius - reach : radius + reach + 1].copy()
    weights[reach, reach] = 0

    least, most = count_limits(weights)
    birth = merge((max(low, least), min(high, most)) for low, high in birth)
    survival = merge((max(low - centre, least), min(high - centre, most)) for low, high in survival)
    if reach == 1:
        return from_table(table_of(Counts(freeze(weights), birth, survival, states)), states)
    return _transition(weights, birth, survival, states)


def _transition(weights: NDArray[np.int32], birth: Ranges, survival: Ranges, states: int) -> Counts:
    if states > 2 and contains(birth, 0):
        raise RuleError(f"birth on a count of 0 (B0) needs two states, but the rule has {states}")
    return Counts(freeze(weights), birth, survival, states)
