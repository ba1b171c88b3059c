"""One generation, a cell at a time, on a list of lists."""

from __future__ import annotations

from collections.abc import Iterator

from fastlife._base.errors import RuleError
from fastlife._rules import Counts, Table, Transition
from fastlife._rules.model.boundary import Boundary, Join
from fastlife._rules.model.transition import contains
from fastlife.reference import _tables

DEAD, ALIVE = 0, 1


def next_state(state: int, neighbors: int, rule: Counts) -> int:
    """Return a cell's next state. In Conway's Life, survival is on 2 or 3 neighbours and birth is on 3."""
    if state == ALIVE:
        if contains(rule.survival, neighbors):
            return ALIVE  # Survival: a live cell with the right number of neighbours lives on.
        # Underpopulation: a live cell with too few neighbours dies.
        # Overpopulation: so does a live cell with too many.
        return decayed(state, rule)
    if state == DEAD:
        # Birth: a dead cell with the right number of neighbours comes alive.
        return ALIVE if contains(rule.birth, neighbors) else DEAD
    return decayed(state, rule)


def decayed(state: int, rule: Counts) -> int:
    """Return the next state of a dying cell: dead under a two-state rule, and otherwise one state higher."""
    return (state + 1) % rule.states


def next_generation(board: list[list[int]], rule: Transition, boundary: Boundary) -> list[list[int]]:
    if isinstance(rule, Table):
        return _next_under_table(board, rule, boundary)
    offsets = list(neighborhood(rule))

    def live_neighbors(row: int, column: int) -> int:
        return sum(
            weight
            for down, right, weight in offsets
            if state_at(board, row + down, column + right, boundary) == ALIVE
        )

    return [
        [next_state(state, live_neighbors(row, column), rule) for column, state in enumerate(states)]
        for row, states in enumerate(board)
    ]


def _next_under_table(board: list[list[int]], table: Table, boundary: Boundary) -> list[list[int]]:
    def neighbors(row: int, column: int) -> list[int]:
        return [
            state_at(board, row + down, column + right, boundary) for down, right in table.written.neighbors
        ]

    return [
        [_tables.next_state(table, state, neighbors(row, column)) for column, state in enumerate(states)]
        for row, states in enumerate(board)
    ]


def neighborhood(rule: Counts) -> Iterator[tuple[int, int, int]]:
    """Yield (rows down, columns right, weight) for each neighbour."""
    for down, weights in enumerate(rule.weights, -rule.radius):
        for right, weight in enumerate(weights, -rule.radius):
            if weight:
                yield down, right, weight


def state_at(board: list[list[int]], row: int, column: int, boundary: Boundary) -> int:
    """The state at any place, on the board or beyond its edges."""
    height, width = len(board), len(board[0])
    if 0 <= row < height and 0 <= column < width:
        return board[row][column]
    if boundary.sphere:  # The top is glued to the left, the bottom to the right, and a corner to itself.
        near_row, near_column = min(max(row, 0), height - 1), min(max(column, 0), width - 1)
        at_corner = row != near_row and column != near_column
        return board[near_row][near_column] if at_corner else board[near_column][near_row]
    if not 0 <= row < height:
        if boundary.rows == "dead":
            return DEAD
        column = _along_edge(column, width, boundary.row_join, backwards=row < 0)
        return state_at(board, _across_edge(row, height, boundary.rows), column, boundary)
    if boundary.columns == "dead":
        return DEAD
    row = _along_edge(row, height, boundary.column_join, backwards=column < 0)
    return state_at(board, row, _across_edge(column, width, boundary.columns), boundary)


def _across_edge(index: int, size: int, mode: str) -> int:
    """Bring an index back over as many edges as it has crossed."""
    if mode == "wrap" or size == 1:
        return index % size
    # "mirror" turns at the centre of the last cell, and "reflect" half a cell beyond it.
    beyond = 1 if mode == "reflect" else 0
    while not 0 <= index < size:
        index = -index - beyond if index < 0 else 2 * (size - 1) + beyond - index
    return index


def _along_edge(index: int, size: int, join: Join, backwards: bool) -> int:
    if join.flip:
        return size - 1 - index - join.shift
    return index - join.shift if backwards else index + join.shift


def check_surface(rule: Transition, boundary: Boundary) -> None:
    if boundary.twisted and rule.radius > 1:
        raise RuleError(f"the surface {boundary.public} needs a rule of radius 1, not {rule.radius}")
