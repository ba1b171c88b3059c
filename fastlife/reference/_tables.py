"""A rule table, matched line by line as its author wrote it. The engines' decision diagram is not used."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from fastlife._rules.model.table import Line, Lines, RuleTree, Table

# Results that are remembered, since a pattern shows the same few neighbourhoods again and again.
_REMEMBERED = 1 << 16


def next_state(table: Table, cell: int, neighbors: Sequence[int]) -> int:
    """The new state of a cell. Its `neighbors` are in the order of `table.written.neighbors`."""
    return _next_state(table, table.text, cell, tuple(neighbors))


@functools.lru_cache(maxsize=_REMEMBERED)
def _next_state(table: Table, text: str, cell: int, neighbors: tuple[int, ...]) -> int:
    """Match a cell against the table as it was written.

    `text` is only a key for the cache. `table` will not do alone, since its equality depends on the diagram
    that is being checked.
    """
    written = table.written
    if isinstance(written, RuleTree):
        node = len(written.nodes) - 1
        for state in (*neighbors, cell):
            node = written.nodes.item(node, state)
        return node
    for line in written.lines:
        centre = line.inputs[0]
        if isinstance(centre, str) or cell in centre:
            output = _output(written, line, cell, neighbors)
            if output is not None:
                return output
    return cell


def _output(table: Lines, line: Line, cell: int, neighbors: tuple[int, ...]) -> int | None:
    """The new state that `line` gives, or None if it does not match. Binding comes before symmetry."""
    present = {cell, *neighbors}
    candidates = [[value for value in values if value in present] for values in line.bound.values()]
    for values in itertools.product(*candidates):
        value_of = dict(zip(line.bound, values, strict=True))
        centre, *allowed = [
            frozenset([value_of[term]]) if isinstance(term, str) else term for term in line.inputs
        ]
        if cell in centre and _fits(table, allowed, neighbors):
            return value_of[line.output] if isinstance(line.output, str) else line.output
    return None


def _fits(table: Lines, allowed: list[frozenset[int]], neighbors: tuple[int, ...]) -> bool:
    if not all(not states.isdisjoint(neighbors) for states in allowed):
        return False
    if table.symmetries is None:
        return _fits_in_some_order(allowed, neighbors)
    return any(
        all(state in allowed[place] for state, place in zip(neighbors, order, strict=True))
        for order in table.symmetries
    )


def _fits_in_some_order(allowed: list[frozenset[int]], neighbors: tuple[int, ...]) -> bool:
    """Whether each neighbour can be matched to a different entry of `allowed`.

    This is bipartite matching by augmenting paths: a neighbour whose entries are all taken tries to move one
    of their holders to another entry.
    """
    holders: dict[int, int] = {}  # for each entry that is taken, the state of its neighbour

    def seat(state: int, tried: set[int]) -> bool:
        for place, states in enumerate(allowed):
            if state in states and place not in tried:
                tried.add(place)
                if place not in holders or seat(holders[place], tried):
                    holders[place] = state
                    return True
        return False

    return all(seat(state, set()) for state in neighbors)
