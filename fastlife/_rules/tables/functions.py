"""Makes a rule tree by calling a user's function for every case."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, RuleError
from fastlife._rules.model.table import DIAGRAM_ORDER, Level, Offset, Table
from fastlife._rules.model.transition import MAX_STATES
from fastlife._rules.tables import files
from fastlife._rules.tables.lines import NEIGHBORHOODS
from fastlife._rules.tables.trees import write_tree

# The most calls of the function. At a microsecond or two each, this many take some tens of seconds.
MOST_CALLS = 1 << 24

Function = Callable[[int, tuple[int, ...]], int]

_NEIGHBORS = {
    "moore": NEIGHBORHOODS["Moore"],
    "von_neumann": NEIGHBORHOODS["vonNeumann"],
    "hex": NEIGHBORHOODS["hexagonal"],
}


def tabulate(function: Function, states: int, neighborhood: str, unordered: bool, name: str | None) -> Table:
    if not callable(function):
        raise RuleError(f"from_function needs a function of (cell, neighbours), not {quote(function)}")
    if not isinstance(states, int | np.integer) or not 2 <= states <= MAX_STATES:
        raise RuleError(f"states must be a whole number from 2 to {MAX_STATES}, not {quote(states)}")
    if not isinstance(neighborhood, str) or neighborhood not in _NEIGHBORS:
        raise RuleError(
            f"unknown neighborhood {quote(neighborhood)}: use one of {', '.join(map(repr, _NEIGHBORS))}"
        )
    name, states, neighbors = _checked_name(name, function), int(states), _NEIGHBORS[neighborhood]
    count = len(neighbors)
    calls = states * (math.comb(states + count - 1, count) if unordered else states**count)
    if calls > MOST_CALLS:
        advice = "" if unordered else "; if the neighbours' order does not matter, pass unordered=True"
        raise LimitError(
            f"{states} states with {count} neighbours make {calls:,} cases, "
            f"and the limit is {MOST_CALLS:,}{advice}"
        )

    order = DIAGRAM_ORDER[-4:] if count == 4 else DIAGRAM_ORDER[1:]
    read = [offset for offset in order if offset in neighbors]
    levels = (
        _by_multiset(function, states, count) if unordered else _by_order(function, states, neighbors, read)
    )
    for depth, offset in enumerate(order):
        if offset not in neighbors:  # A tree of hexagonal cells reads two more cells, and ignores them.
            levels.insert(
                depth, np.arange(len(levels[depth]), dtype=np.int32).repeat(states).reshape(-1, states)
            )
    return files.parse(f"@RULE {name}\n{write_tree(levels)}", f"the rule {name}")


def _checked_name(name: Any, function: Function) -> str:
    if name is None:
        own = getattr(function, "__name__", "")
        return own if own.isidentifier() else "Unnamed"
    if (
        not isinstance(name, str)
        or not 0 < len(name) <= files.LONGEST_NAME
        or files.NOT_IN_NAMES.search(name)
    ):
        raise RuleError(f"a rule's name is one word without ':', '#' or '!', not {quote(name)}")
    return name


def _by_order(
    function: Function, states: int, neighbors: tuple[Offset, ...], read: list[Offset]
) -> list[Level]:
    """The levels of a tree with a node for each sequence of the neighbours in `read`."""
    clockwise = operator.itemgetter(*map(read.index, neighbors))
    cases = map(clockwise, itertools.product(range(states), repeat=len(read)))
    upper = [
        np.arange(states ** (depth + 1), dtype=np.int32).reshape(-1, states) for depth in range(len(read))
    ]
    return [*upper, _outcomes(function, states, cases)]


def _by_multiset(function: Function, states: int, count: int) -> list[Level]:
    """The levels of a tree with a node for each multiset of up to `count` neighbours."""
    multisets: dict[tuple[int, ...], int] = {(): 0}
    upper = []
    for _ in range(count):
        larger: dict[tuple[int, ...], int] = {}
        grown = (tuple(sorted((*each, state))) for each in multisets for state in range(states))
        children = np.fromiter((larger.setdefault(each, len(larger)) for each in grown), np.int32)
        upper.append(children.reshape(-1, states))
        multisets = larger
    return [*upper, _outcomes(function, states, multisets)]


def _outcomes(function: Function, states: int, cases: Any) -> Level:
    """For each of the neighbourhoods in `cases`, the new state of a cell of each state."""
    outcomes, valid = bytearray(), {state: state for state in range(states)}
    for neighbours in cases:
        for cell in range(states):
            result = function(cell, neighbours)
            try:
                outcomes.append(valid[result])
            except (KeyError, TypeError):
                raise RuleError(
                    f"the function must return a state from 0 to {states - 1}, "
                    f"but for cell {cell} with neighbours {neighbours} it returned {quote(result)}"
                ) from None
    return np.frombuffer(outcomes, np.uint8).astype(np.int32).reshape(-1, states)
