"""Moves cells between a run and arrays: `grid[rows, columns]`, `to_numpy` and `to_packed`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_board, as_integer, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import ArrayBoard, Box, Cells
from fastlife._cells.tiles import check_within_plane
from fastlife._run.run import Run

# A board is unpacked this much at a time, so that `grid[::100, ::100]` works however large it is.
PIECE_CELLS = 1 << 22

States = NDArray[np.uint8]


class CellIndexError(BoardError, IndexError):
    """An index is malformed, or lies off the board."""


class _Window(NamedTuple):
    rows: range
    columns: range
    axes: tuple[int | slice, ...]  # the NumPy index that drops each axis given as an integer

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def has_steps(self) -> bool:
        return self.rows.step != 1 or self.columns.step != 1

    def pick(self, states: States) -> States:
        """A view of this window's cells in a box round some of its rows."""
        return states[:: self.rows.step, :: self.columns.step]


def read_whole(cells: Cells) -> States:
    """The states in the extent, as a new array."""
    return _read_box(cells, cells.extent())


def read_packed(cells: Cells) -> States:
    """The same in `np.packbits` form, with a first axis for the layers if there are several."""
    extent = cells.extent()
    shape = extent.height, -(-extent.width // 8)
    packed = _new_array((cells.layers, *shape) if cells.layers > 1 else shape, extent.shape)
    for box, bitmap in cells.chunks():
        packed[..., box.top - extent.top : box.bottom - extent.top, :] = bitmap.to_packed()
    return packed


def read_window(cells: Cells, key: Any) -> States | int:
    """The value of `grid[key]`."""
    window = _window_for(cells, key)
    if window.has_steps:
        states = _new_array(window.shape, window.shape)
        for rows, box in _pieces(cells, window):
            states[rows] = window.pick(_read_box(cells, box))
    else:
        states = _read_box(cells, _box(window.rows, window.columns))
    picked: States = states[window.axes]
    return picked if picked.ndim else int(picked)


def write_window(run: Run, key: Any, values: NDArray[Any]) -> None:
    """Do `grid[key] = values`, for the result of `as_values`."""
    cells = run.cells()
    window = _window_for(cells, key)
    shape = tuple(size for size, axis in zip(window.shape, window.axes, strict=True) if axis != 0)
    while values.ndim > len(shape) and len(values) == 1:
        values = values[0, ...]
    try:
        values = np.broadcast_to(values, shape).reshape(window.shape)
    except ValueError:
        raise BoardError(
            f"cannot assign cells of shape {values.shape} to a window of shape {shape}"
        ) from None
    for rows, box in _pieces(cells, window):
        states = values[rows]
        if window.has_steps:
            states = _read_box(run.cells(), box)
            window.pick(states)[...] = values[rows] if cells.layers > 1 else values[rows] != 0
        run.write(box.top, box.left, ArrayBoard(states, cells.layers))


def as_values(value: Any, states: int) -> NDArray[Any]:
    """A cell, a row or a board as an array of valid states. Its dtype need not hold them all."""
    is_flat = np.isscalar(value) or getattr(value, "ndim", 2) < 2
    values = as_board(np.atleast_2d(value) if is_flat else _as_stack(value), 2)
    if states == 2:
        return values
    if (most := int(values.max(initial=0))) >= states:
        raise BoardError(f"cannot assign state {most}: the rule's states are 0 to {states - 1}")
    return values


def _as_stack(value: Any) -> Any:
    """A sequence may be a single row, so it gets one more level."""
    return [value] if isinstance(value, list | tuple | range) else value


def _window_for(cells: Cells, key: Any) -> _Window:
    """On a board indices work as in NumPy. On the plane they are coordinates; open ends reach the bbox."""
    if not isinstance(key, tuple) or len(key) != 2:
        raise CellIndexError(f"a grid takes a row and a column, as in grid[2, 0:5], not {quote(key)}")
    parts = [_checked(part) for part in key]
    if cells.shape:
        rows, columns = (_on_board(part, size) for part, size in zip(parts, cells.shape, strict=True))
    else:
        is_open = any(isinstance(part, slice) and None in (part.start, part.stop) for part in parts)
        top, left, bottom, right = cells.extent() if is_open else Box(0, 0, 0, 0)
        rows, columns = _on_plane(parts[0], top, bottom), _on_plane(parts[1], left, right)
        box = _box(rows, columns)
        check_within_plane(box)
        _require(max(box.height, 1) * max(box.width, 1), box.shape)
    return _Window(rows, columns, tuple(slice(None) if isinstance(part, slice) else 0 for part in parts))


def _pieces(cells: Cells, window: _Window) -> Iterator[tuple[slice, Box]]:
    """Some of the window's rows and the box round them. The plane has one piece, as a write may fail."""
    height, width = window.shape
    if not (height and width):
        return
    count = height
    if cells.shape:
        count = max(1, PIECE_CELLS // (_box(window.rows, window.columns).width * abs(window.rows.step)))
    for start in range(0, height, count):
        rows = slice(start, start + count)
        yield rows, _box(window.rows[rows], window.columns)


def _checked(part: Any) -> int | slice:
    values = (part.start, part.stop, part.step) if isinstance(part, slice) else (part,)
    numbers = [as_integer(value) for value in values]
    if isinstance(part, slice):
        if numbers[2:] == [0]:
            raise CellIndexError("a slice's step cannot be 0")
        if numbers.count(None) == sum(value is None for value in values):
            return slice(*numbers)
    elif numbers[0] is not None:
        return numbers[0]
    raise CellIndexError(f"a grid's indices are integers and slices of integers, not {quote(part)}")


def _on_board(part: int | slice, size: int) -> range:
    if isinstance(part, slice):
        return range(size)[part]
    if not -size <= part < size:
        raise CellIndexError(f"index {quote(part)} is off a board with {size} cells that way")
    return range(part % size, part % size + 1)


def _on_plane(part: int | slice, low: int, high: int) -> range:
    if not isinstance(part, slice):
        return range(part, part + 1)
    step = part.step or 1
    start, stop = (low, high) if step > 0 else (high - 1, low - 1)
    return range(start if part.start is None else part.start, stop if part.stop is None else part.stop, step)


def _box(rows: range, columns: range) -> Box:
    (top, bottom), (left, right) = (
        (min(indices[0], indices[-1]), max(indices[0], indices[-1]) + 1) if indices else (0, 0)
        for indices in (rows, columns)
    )
    return Box(top, left, bottom, right)


def _read_box(cells: Cells, box: Box) -> States:
    states = _new_array(box.shape, box.shape)
    if states.size:
        cells.read_states(box, states)
    return states


def _new_array(shape: tuple[int, ...], cells: tuple[int, int]) -> States:
    _require(math.prod(shape), cells)
    return np.empty(shape, np.uint8)


def _require(nbytes: int, cells: tuple[int, int]) -> None:
    try:
        memory.require(nbytes, f"an array of {cells[0]} x {cells[1]} cells")
    except LimitError as error:
        raise LimitError(
            f"{error}; take a smaller window, grid[r0:r1, c0:c1], or use grid.coordinates()"
        ) from None
