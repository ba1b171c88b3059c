"""Finds the board cell that a place beyond an edge shows. Every engine fills its halo in this way."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fastlife._jit import inline, lean_kernel, plain_loops
from fastlife._rules.model.boundary import Boundary

DEAD, WRAP, REFLECT, MIRROR = 0, 1, 2, 3
_MODES = {"dead": DEAD, "wrap": WRAP, "reflect": REFLECT, "mirror": MIRROR}

# Positions in the array that `encode` makes. The last seven matter only on a twisted surface.
HEIGHT, WIDTH, ROW_MODE, COLUMN_MODE, TWISTED = range(5)
ROWS_TWISTED, COLUMNS_TWISTED, _SPHERE, _ROW_FLIP, _ROW_SHIFT, _COLUMN_FLIP, _COLUMN_SHIFT = range(5, 12)


@lru_cache(maxsize=256)
def encode(boundary: Boundary, shape: tuple[int, int]) -> NDArray[np.int64]:
    """A bounded board's edges as an array for compiled code. The array is shared, so never write to it."""
    rows, columns = boundary.row_join, boundary.column_join
    modes = _MODES[boundary.rows], _MODES[boundary.columns]
    twists = boundary.twisted, boundary.twists_rows, boundary.twists_columns, boundary.sphere
    return np.array([*shape, *modes, *twists, rows.flip, rows.shift, columns.flip, columns.shift], np.int64)


@inline
def fold(index: int, size: int, mode: int) -> int:
    """The index from 0 to size - 1 that `index` shows, however far outside it is, or -1 for a dead cell."""
    if 0 <= index < size:
        return index
    if mode == DEAD:
        return -1
    if mode == WRAP:
        return index % size
    if mode == REFLECT or size == 1:
        index %= 2 * size
        return index if index < size else 2 * size - 1 - index
    index %= 2 * size - 2
    return index if index < size else 2 * size - 2 - index


@inline
def _cross(position: int, size: int, flip: int, shift: int, crossings: int) -> int:
    """Where `position` along an edge lands after so many `crossings` of that edge, which may be negative."""
    if flip:
        return size - 1 - position - shift if crossings & 1 else position
    return position + crossings * shift


@inline
def unfold(edges: NDArray[np.int64], row: int, column: int) -> tuple[int, int, int, int]:
    """The cell of a twisted surface that a place shows, however far outside the board the place is.

    The result is (row, column, down, right). The next place to the right shows the cell at
    (row + down, column + right). One of `down` and `right` is 0, and the other is 1 or -1.
    """
    height, width = edges[HEIGHT], edges[WIDTH]
    if edges[_SPHERE]:
        # The places show four copies of the board, turned about its top left corner, again and again.
        row, column = (row + height) % (2 * height) - height, (column + width) % (2 * width) - width
        if row < 0:
            return (-1 - row, -1 - column, 0, -1) if column < 0 else (column, -1 - row, 1, 0)
        return (-1 - column, row, -1, 0) if column < 0 else (row, column, 0, 1)
    crossings = row // height
    column = _cross(column, width, edges[_ROW_FLIP], edges[_ROW_SHIFT], crossings)
    row = _cross(row, height, edges[_COLUMN_FLIP], edges[_COLUMN_SHIFT], column // width)
    return row % height, column % width, 0, -1 if edges[_ROW_FLIP] & crossings else 1


@inline
def locate(edges: NDArray[np.int64], row: int, column: int) -> tuple[int, int]:
    """The board cell that a place shows, or (-1, -1) for a dead cell."""
    height, width = edges[HEIGHT], edges[WIDTH]
    if edges[TWISTED]:
        row, column, _, _ = unfold(edges, row, column)
    row = fold(row, height, edges[ROW_MODE])
    column = fold(column, width, edges[COLUMN_MODE])
    if row < 0 or column < 0:
        return -1, -1
    return row, column


def shown_at(places: NDArray[np.int64], boundary: Boundary, shape: tuple[int, int]) -> NDArray[np.int64]:
    """The board cell that each of (N, 2) places shows, or (-1, -1) for a dead cell."""
    shown = places.copy()
    _locate_each(encode(boundary, shape), shown)
    return shown


@lean_kernel
@plain_loops
def _locate_each(edges: NDArray[np.int64], places: NDArray[np.int64]) -> None:
    for index in range(len(places)):
        places[index, 0], places[index, 1] = locate(edges, places[index, 0], places[index, 1])
