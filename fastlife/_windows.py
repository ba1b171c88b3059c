"""What `grid[rows, columns]` refers to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from fastlife._arguments import as_integer, quote
from fastlife._cells import Box
from fastlife._cells.tiles import check_within_plane
from fastlife._errors import BoardError


class CellIndexError(BoardError, IndexError):
    """An index is malformed, or lies off the board."""


class Window(NamedTuple):
    """A box of the grid, and the NumPy index that picks the chosen cells from it."""

    box: Box
    index: tuple[int | slice, ...]


def window_for(key: Any, shape: tuple[int, int] | None, bbox: Callable[[], Box | None]) -> Window:
    """On a board indices work as in NumPy. On the plane they are coordinates, and open ends reach `bbox`."""
    if not isinstance(key, tuple) or len(key) != 2:
        raise CellIndexError(f"a grid takes a row and a column, as in grid[2, 0:5], not {quote(key)}")
    parts = [_checked(part) for part in key]
    if shape is not None:
        rows, columns = (_on_board(part, size) for part, size in zip(parts, shape, strict=True))
    else:
        is_open = any(isinstance(part, slice) and None in (part.start, part.stop) for part in parts)
        top, left, bottom, right = (is_open and bbox()) or Box(0, 0, 0, 0)
        rows, columns = _on_plane(parts[0], top, bottom), _on_plane(parts[1], left, right)
    (top, bottom), (left, right) = _extent(rows), _extent(columns)
    box = Box(top, left, bottom, right)
    check_within_plane(box)
    return Window(
        box, tuple(slice(None, None, part.step) if isinstance(part, slice) else 0 for part in parts)
    )


def _checked(part: Any) -> int | slice:
    values = (part.start, part.stop, part.step) if isinstance(part, slice) else (part,)
    numbers = [as_integer(value) for value in values]
    if isinstance(part, slice):
        if numbers.count(None) == sum(value is None for value in values) and numbers[2] != 0:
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


def _extent(indices: range) -> tuple[int, int]:
    return (min(indices[0], indices[-1]), max(indices[0], indices[-1]) + 1) if indices else (0, 0)
