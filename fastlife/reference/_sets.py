"""The reference on the infinite plane, where a pattern is a dictionary of its cells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from fastlife._rules import Table, Transition
from fastlife.reference import _tables
from fastlife.reference._life import ALIVE, DEAD, neighborhood, next_state

Cell = tuple[int, int]


def step_cells(cells: Mapping[Cell, int], transition: Transition, generation: int = 0) -> dict[Cell, int]:
    """Advance {(row, column): state} from `generation` to the next. States are nonzero.

    Under a B0 rule, the argument and the result list the cells that differ from the background.
    """
    if isinstance(transition, Table):
        return _step_under_table(cells, transition)
    before, after = transition.background(generation), transition.background(generation + 1)
    offsets = list(neighborhood(transition))
    listed_neighbors: Counter[Cell] = Counter()
    for (row, column), state in cells.items():
        if state == ALIVE:
            for down, right, weight in offsets:
                listed_neighbors[row - down, column - right] += weight

    everyone = sum(weight for _, _, weight in offsets)
    result = {}
    for cell in listed_neighbors.keys() | cells.keys():
        neighbors = everyone - listed_neighbors[cell] if before else listed_neighbors[cell]
        if state := next_state(cells.get(cell, DEAD) ^ before, neighbors, transition) ^ after:
            result[cell] = state
    return result


def _step_under_table(cells: Mapping[Cell, int], table: Table) -> dict[Cell, int]:
    offsets = table.written.neighbors
    result = {}
    for row, column in {(y - down, x - right) for y, x in cells for down, right in offsets} | cells.keys():
        neighbors = [cells.get((row + down, column + right), DEAD) for down, right in offsets]
        if state := _tables.next_state(table, cells.get((row, column), DEAD), neighbors):
            result[row, column] = state
    return result
