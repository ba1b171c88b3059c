"""Steps a window under a Life-like rule, which has two states and the plain 3 x 3 count.

Memory limits the speed of such a rule more than arithmetic does. So these steppers make a single pass,
straight from the board, in which reading, counting and writing all overlap.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fastlife._engines.uint8.rows import Byte, first_ranges, load_states, outcomes, store_states
from fastlife._engines.uint8.window import Window
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.edges import COLUMN_MODE, HEIGHT, ROW_MODE, WIDTH, fold
from fastlife._kernels.pointers import pointer_at, prefetch
from fastlife._kernels.vectors import LANES, lane_numbers, neighbours, select, splat

# Bytes ahead to prefetch: enough to cover the latency of memory, and to cross page boundaries early.
_AHEAD = 2048

# A row's address, and the most that one of its cells can count: 1, or 0 if the row is beyond a dead edge.
BoardRow = tuple[int, int]
ThreeRows = tuple[BoardRow, BoardRow, BoardRow]  # above, middle and below


@inline
def _board_row(source: int, edges: Any, row: int) -> BoardRow:
    shown = fold(row, edges[HEIGHT], edges[ROW_MODE])
    return (source + shown * edges[WIDTH], 1) if shown >= 0 else (source, 0)


@inline
def _column_sum(rows: ThreeRows, column: int) -> int:
    total = 0
    if column >= 0:
        for address, most in rows:
            total += most & (pointer_at(Byte, address)[column] != 0)
    return total


@inline
def _column_sums(rows: ThreeRows, x: int, remaining: int, beyond: int) -> Any:
    """The middle row's states from `x` on, and the sum of the three rows in each of those columns.

    If fewer than LANES columns are `remaining`, the sum just past the last of them is `beyond`.
    """
    above, middle, below = rows
    states = load_states(middle[0] + x, remaining, splat(1, Byte))
    sums = states + load_states(above[0] + x, remaining, splat(above[1], Byte))
    sums += load_states(below[0] + x, remaining, splat(below[1], Byte))
    if remaining < LANES:
        sums = select(lane_numbers(Byte) == splat(remaining, Byte), splat(beyond, Byte), sums)
    return states, sums


@inline
def _step_vector(
    plan: Any, first: Any, rows: ThreeRows, target: int, x: int, remaining: int, beyond: int, held: Any
) -> Any:
    """Step one vector of cells from `x` on, and return `held` for the next vector.

    `held` is the cells' states, their column sums, and the column sums of the vector before.
    """
    states, sums, before = held
    zero, one = splat(0, Byte), splat(1, Byte)
    prefetch(rows[2][0], x + _AHEAD)
    prefetch(target, x + _AHEAD)
    later_states, after = zero, splat(beyond, Byte)
    if remaining > LANES:
        later_states, after = _column_sums(rows, x + LANES, remaining - LANES, beyond)
    born, survives = outcomes(Byte, plan, first, neighbours(before, sums, after) + sums - states)
    store_states(target + x, remaining, select(select(states == zero, born, survives), one, zero))
    return later_states, after, sums


@callee
@plain_loops
def step_life_like_window(
    kind: Any, source: int, target: int, stride: int, window: Window, plan_at: int, edges_at: int, memory: int
) -> None:
    """Step `window` as `step_window` does, under a Life-like rule and with no twisted edge.

    No scratch memory is needed.
    """
    plan, edges = pointer_at(np.int64, plan_at), pointer_at(np.int64, edges_at)
    top, left, bottom, right = window
    west = fold(left - 1, edges[WIDTH], edges[COLUMN_MODE])
    east = fold(right, edges[WIDTH], edges[COLUMN_MODE])
    first = first_ranges(kind, plan)
    above, middle = _board_row(source, edges, top - 1), _board_row(source, edges, top)
    for y in range(top, bottom):
        below = _board_row(source, edges, y + 1)
        rows, written = (above, middle, below), target + y * stride
        beyond = _column_sum(rows, east)
        states, sums = _column_sums(rows, left, right - left, beyond)
        held, x = (states, sums, splat(_column_sum(rows, west), Byte)), left
        # The main loop passes a constant as `remaining`, so the compiler drops the tests for the row's end.
        while x + 2 * LANES <= right:
            held = _step_vector(plan, first, rows, written, x, 2 * LANES, beyond, held)
            x += LANES
        while x < right:
            held = _step_vector(plan, first, rows, written, x, right - x, beyond, held)
            x += LANES
        above, middle = middle, below


@inline
def _row_sums(address: int, most: Any, left: int, width: int, west: int, east: int) -> Any:
    """The states of a row that fits one vector, and the sums of each with its two neighbours in the row."""
    before, after = _cell(address, west, most), _cell(address, east, most)
    states = load_states(address + left, width, most)
    padded = select(lane_numbers(Byte) == splat(width, Byte), after, states)
    return states, neighbours(before, padded, after) + states


@inline
def _cell(address: int, column: int, most: Any) -> Any:
    """A cell's state in every lane. Column -1 is dead."""
    is_inside = ~(column >> 63)  # a mask, since a branch in every row is slower
    cell = splat(pointer_at(Byte, address)[column & is_inside], Byte) & splat(is_inside, Byte)
    return select(cell < most, cell, most)


@callee
@plain_loops
def step_narrow_window(
    kind: Any, source: int, target: int, stride: int, window: Window, plan_at: int, edges_at: int, memory: int
) -> None:
    """Step `window` as `step_life_like_window` does, but faster on a narrow board.

    The loop goes down a strip that is one vector wide, and keeps the sums of its rows in registers.
    """
    plan, edges = pointer_at(np.int64, plan_at), pointer_at(np.int64, edges_at)
    top, first_column, bottom, end_column = window
    for left in range(first_column, end_column, LANES):
        right = left + LANES if left + LANES < end_column else end_column
        west = fold(left - 1, edges[WIDTH], edges[COLUMN_MODE])
        east = fold(right, edges[WIDTH], edges[COLUMN_MODE])
        first, zero, one = first_ranges(kind, plan), splat(0, Byte), splat(1, Byte)
        states = above = middle = zero
        # Row y is read, and then the row above it is written.
        for y in range(top - 1, bottom + 1):
            address, most = _board_row(source, edges, y)
            later_states, below = _row_sums(address, splat(most, Byte), left, right - left, west, east)
            if y > top:
                born, survives = outcomes(Byte, plan, first, above + middle + below - states)
                lives = select(select(states == zero, born, survives), one, zero)
                store_states(target + (y - 1) * stride + left, right - left, lives)
            states, above, middle = later_states, middle, below
