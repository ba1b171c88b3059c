"""Which cells the key in `grid[key]` means.

On a board, keys work as in NumPy. On the plane indices are coordinates, and open ends reach the bbox.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_integer, quote
from fastlife._base.array_types import Integers
from fastlife._base.errors import BoardError
from fastlife._cells import Box, Cells
from fastlife._cells.tiles import check_within_plane


class CellIndexError(BoardError, IndexError):
    """An index is malformed, or lies off the board."""


class Lattice(NamedTuple):
    """The cells that integers and slices pick."""

    rows: range
    columns: range
    shape: tuple[int, ...]  # without the axes that were given as integers

    @property
    def box(self) -> Box:
        (top, bottom), (left, right) = _ends(self.rows), _ends(self.columns)
        return Box(top, left, bottom, right)

    def points(self) -> Points:
        return _broadcast(_listed(self.rows)[:, np.newaxis], _listed(self.columns))


class Points(NamedTuple):
    """Cells that are listed one by one."""

    rows: Integers
    columns: Integers
    shape: tuple[int, ...]


def select(cells: Cells, key: Any) -> Lattice | Points:
    if not isinstance(key, tuple):
        return _masked(cells, key)
    if len(key) != 2:
        raise _malformed(key)
    parts = [_checked(part) for part in key]
    if cells.shape:
        rows, columns = (_on_board(part, size) for part, size in zip(parts, cells.shape, strict=True))
    else:
        is_open = any(isinstance(part, slice) and None in (part.start, part.stop) for part in parts)
        top, left, bottom, right = cells.extent() if is_open else Box(0, 0, 0, 0)
        rows, columns = _on_plane(parts[0], top, bottom), _on_plane(parts[1], left, right)
    if isinstance(rows, range) and isinstance(columns, range):
        kept = (axis for axis, part in zip((rows, columns), parts, strict=True) if isinstance(part, slice))
        return Lattice(rows, columns, tuple(map(length, kept)))
    # As in NumPy, a slice beside an array is an axis of its own.
    rows, columns = _listed(rows), _listed(columns)
    if isinstance(parts[0], slice):
        rows = rows.reshape(-1, *[1] * columns.ndim)
    elif isinstance(parts[1], slice):
        rows = rows[..., np.newaxis]
    return _broadcast(rows, columns)


def length(indices: range) -> int:
    """The length of a range. `len` fails past 2^63."""
    return (indices[-1] - indices[0]) // indices.step + 1 if indices else 0


def _masked(cells: Cells, key: Any) -> Points:
    mask = _as_array(key)
    if mask.dtype != np.bool_ or mask.ndim != 2:
        raise _malformed(key)
    extent = cells.extent()
    if mask.shape != extent.shape:
        raise CellIndexError(f"the mask has shape {mask.shape}, but the grid's cells have {extent.shape}")
    _require(int(np.count_nonzero(mask)))
    rows, columns = np.nonzero(mask)
    return Points(rows + extent.top, columns + extent.left, rows.shape)


def _malformed(key: Any) -> CellIndexError:
    return CellIndexError(
        f"a grid takes a row and a column, as in grid[2, 0:5] or grid[rows, columns], or a boolean mask, "
        f"not {quote(key)}"
    )


def _checked(part: Any) -> int | slice | NDArray[Any]:
    if isinstance(part, slice):
        values = part.start, part.stop, part.step
        numbers = [as_integer(value) for value in values]
        if numbers[2] == 0:
            raise CellIndexError("a slice's step cannot be 0")
        if numbers.count(None) == sum(value is None for value in values):
            return slice(*numbers)
    elif np.isscalar(part) or getattr(part, "ndim", None) == 0:
        if (number := as_integer(part)) is not None:
            return number
    else:
        array = _as_array(part)
        if array.dtype.kind in "iu" or (array.dtype == np.bool_ and array.ndim == 1):
            return array
        if array.size == 0:
            return array.astype(np.int64)
    raise CellIndexError(f"a grid's indices are integers and slices or arrays of integers, not {quote(part)}")


def _as_array(part: Any) -> NDArray[Any]:
    try:
        return np.asarray(part)
    except ValueError:
        raise CellIndexError(f"the indices {quote(part)} are ragged") from None


def _on_board(part: int | slice | NDArray[Any], size: int) -> range | Integers:
    if isinstance(part, slice):
        return range(size)[part]
    if isinstance(part, np.ndarray) and part.dtype == np.bool_:
        if len(part) != size:
            raise CellIndexError(f"a mask of {len(part)} does not fit a board with {size} cells that way")
        return np.flatnonzero(part)
    least, most = _extremes(part)
    if least < -size or most >= size:
        index = most if most >= size else least
        raise CellIndexError(f"index {quote(index)} is off a board with {size} cells that way")
    if isinstance(part, int):
        return range(part % size, part % size + 1)
    indices = part.astype(np.int64, copy=False)
    return indices % size if least < 0 else indices


def _on_plane(part: int | slice | NDArray[Any], low: int, high: int) -> range | Integers:
    indices: range | Integers
    if isinstance(part, slice):
        step = part.step or 1
        start, stop = (low, high) if step > 0 else (high - 1, low - 1)
        start, stop = start if part.start is None else part.start, stop if part.stop is None else part.stop
        indices = range(start, stop, step)
        first, end = _ends(indices)
    elif isinstance(part, np.ndarray) and part.dtype == np.bool_:
        raise CellIndexError("on the plane a mask covers the whole bounding box, as in grid[mask]")
    else:
        first, last = _extremes(part)
        end = last + 1
        indices = range(first, end) if isinstance(part, int) else part.astype(np.int64, copy=False)
    check_within_plane(Box(first, 0, end, 0))
    return indices


def _extremes(part: int | NDArray[Any]) -> tuple[int, int]:
    if isinstance(part, int):
        return part, part
    return (int(part.min()), int(part.max())) if part.size else (0, 0)


def _ends(indices: range) -> tuple[int, int]:
    return (min(indices[0], indices[-1]), max(indices[0], indices[-1]) + 1) if indices else (0, 0)


def _listed(indices: range | Integers) -> Integers:
    if not isinstance(indices, range):
        return indices
    _require(length(indices))
    return np.fromiter(indices, np.int64, len(indices))


def _broadcast(rows: Integers, columns: Integers) -> Points:
    if rows.shape != columns.shape:
        try:
            rows, columns = np.broadcast_arrays(rows, columns)
        except ValueError:
            shapes = f"{rows.shape} and {columns.shape}"
            raise CellIndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    _require(math.prod(rows.shape))
    return Points(rows.flatten(), columns.flatten(), rows.shape)


def _require(count: int) -> None:
    memory.require(64 * count, f"a list of {quote(count)} cells")
