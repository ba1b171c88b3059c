"""Moves cells between a run and arrays: `grid[rows, columns]`, `to_numpy` and `to_packed`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_array, as_board, as_states
from fastlife._base.array_types import Bytes
from fastlife._base.errors import BoardError
from fastlife._cells import ArrayBoard, Bitmap, Box, Cells
from fastlife._grid.keys import Lattice, Points, length, select
from fastlife._run.run import Run

# Cells that are unpacked at a time, so that `grid[::2, ::2]` needs little more memory than it returns.
PIECE_CELLS = 1 << 22
# Picking out a single cell costs about as much as unpacking this many cells.
POINT_CELLS = 256
# A board of up to this many words is unpacked in one call, since checks and bands would cost more than that.
FEW_WORDS = 1 << 10

_WHOLE = int, np.integer


def read_whole(cells: Cells) -> Bytes:
    """The states in the extent, as a new array."""
    if isinstance(cells, Bitmap) and cells.layers == 1 and cells.words.size <= FEW_WORDS:
        return np.unpackbits(cells.words[0].view(np.uint8), 1, cells.width, "little")
    return _read_box(cells, cells.extent())


def read_packed(cells: Cells) -> Bytes:
    """The states in the extent in `np.packbits` form. Several layers get a first axis of their own."""
    extent = cells.extent()
    shape = extent.height, -(-extent.width // 8)
    packed = _new_array((cells.layers, *shape) if cells.layers > 1 else shape, extent.shape)
    for box, bitmap in cells.chunks():
        packed[..., box.top - extent.top : box.bottom - extent.top, :] = bitmap.to_packed()
    return packed


def read(cells: Cells, key: Any) -> Bytes | int:
    """The value of `grid[key]`."""
    chosen = select(cells, key)
    if isinstance(chosen, Points):
        return cells.read_points(chosen.rows, chosen.columns).reshape(chosen.shape)
    if chosen.rows.step == chosen.columns.step == 1:
        states = _read_box(cells, chosen.box)
    else:
        shape = length(chosen.rows), length(chosen.columns)
        states = _new_array(shape, shape)
        for rows, piece in _pieces(chosen):
            if _is_sparse(chosen):
                states[rows] = cells.read_points(*piece.points()[:2]).reshape(-1, shape[1])
            else:
                states[rows] = _pick(_read_box(cells, piece.box), piece)
    return states.reshape(chosen.shape) if chosen.shape else int(states[0, 0])


def is_one_cell(run: Run, key: Any, value: Any) -> bool:
    """Whether `grid[key] = value` puts a valid state in one cell of a board, and so needs no more checks."""
    if type(key) is not tuple or len(key) != 2 or run.shape is None:
        return False
    (row, column), (height, width) = key, run.shape
    are_plain = isinstance(row, _WHOLE) and isinstance(column, _WHOLE) and isinstance(value, _WHOLE)
    if not are_plain or isinstance(row, bool) or isinstance(column, bool):
        return False
    return bool(0 <= row < height and 0 <= column < width and 0 <= value < run.rule.states)


def write(run: Run, key: Any, values: NDArray[Any]) -> None:
    """Do `grid[key] = values`, for the result of `as_values`."""
    if corner := _corner_of_window(run, key, values):
        run.write(*corner, ArrayBoard(values, run.rule._transition.layers))
        return
    chosen = select(run.cells(), key)
    if isinstance(chosen, Points):
        _write_points(run, chosen, _fitted(values, chosen.shape))
        return
    shape = length(chosen.rows), length(chosen.columns)
    if run.shape is None:
        _require(max(shape[0], 1) * max(shape[1], 1), shape)
    values = _fitted(values, chosen.shape).reshape(shape)
    # A write to the plane may run out of memory, so it is made in one piece.
    for rows, piece in _pieces(chosen) if run.shape or not values.size else [(slice(None), chosen)]:
        if _is_sparse(chosen):
            _write_points(run, piece.points(), values[rows])
            continue
        states, box = values[rows], piece.box
        if not piece.rows.step == piece.columns.step == 1:
            states = _read_box(run.cells(), box)
            _pick(states, piece)[...] = as_states(values[rows], run.rule.states)
        run.write(box.top, box.left, ArrayBoard(states, run.rule._transition.layers))


def _corner_of_window(run: Run, key: Any, values: NDArray[Any]) -> tuple[int, int] | None:
    """The (top, left) of the key, if it is two plain slices on a board and `values` has their shape."""
    if run.shape and type(key) is tuple and len(key) == 2 and type(key[0]) is type(key[1]) is slice:
        top, left, bottom, right = key[0].start, key[1].start, key[0].stop, key[1].stop
        if (
            key[0].step is key[1].step is None
            and type(top) is type(left) is type(bottom) is type(right) is int
        ):
            is_inside = 0 <= top < bottom <= run.shape[0] and 0 <= left < right <= run.shape[1]
            if is_inside and values.shape == (bottom - top, right - left):
                return top, left
    return None


def as_values(value: Any, states: int) -> NDArray[Any]:
    """Check the states of a cell, a row or a board, and return them as an array of their own dtype."""
    values = as_array(value)
    if values.size and values.dtype.kind not in "bu":
        # Cells that are not 2-D are checked as one row, since a window may have any shape.
        as_board(values if values.ndim == 2 else values.reshape(1, -1), 2)
    if states == 2:
        return values
    if (most := int(values.max(initial=0))) >= states:
        raise BoardError(f"cannot assign state {most}: the rule's states are 0 to {states - 1}")
    return values


def _fitted(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    while values.ndim > len(shape) and len(values) == 1:
        values = values[0, ...]
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise BoardError(
            f"cannot assign cells of shape {values.shape} to a window of shape {shape}"
        ) from None


def _write_points(run: Run, points: Points, values: NDArray[Any]) -> None:
    if values.size:
        run.write_points(points.rows, points.columns, as_states(values, run.rule.states).reshape(-1))


def _is_sparse(lattice: Lattice) -> bool:
    return math.prod(lattice.box.shape) > POINT_CELLS * length(lattice.rows) * length(lattice.columns)


def _pieces(lattice: Lattice) -> Iterator[tuple[slice, Lattice]]:
    """Yield the lattice in pieces of some rows, each after the slice that says which rows they are."""
    if not (lattice.rows and lattice.columns):
        return
    row_cost = min(lattice.box.width * abs(lattice.rows.step), POINT_CELLS * len(lattice.columns))
    count = max(1, PIECE_CELLS // row_cost)
    for start in range(0, len(lattice.rows), count):
        rows = slice(start, start + count)
        yield rows, lattice._replace(rows=lattice.rows[rows])


def _pick(states: Bytes, lattice: Lattice) -> Bytes:
    """A view of the lattice's cells among those of its box."""
    return states[:: lattice.rows.step, :: lattice.columns.step]


def _read_box(cells: Cells, box: Box) -> Bytes:
    states = _new_array(box.shape, box.shape)
    if states.size:
        cells.read_states(box, states)
    return states


def _new_array(shape: tuple[int, ...], cells: tuple[int, int]) -> Bytes:
    _require(math.prod(max(side, 1) for side in shape), cells)
    return memory.counted(np.empty(shape, np.uint8))


def _require(nbytes: int, cells: tuple[int, int]) -> None:
    advice = "take a smaller window, grid[r0:r1, c0:c1], or use grid.coordinates()"
    memory.require(nbytes, f"an array of {cells[0]} x {cells[1]} cells", advice=advice)
