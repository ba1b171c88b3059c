"""The reference in whole-array NumPy, fast enough to check large windows.

Arrays hold uint8 states in their last two axes; any axes before those are a stack.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base.array_types import Bytes
from fastlife._rules import Table, Transition
from fastlife._rules.model.boundary import Boundary, Join
from fastlife._rules.model.transition import Ranges
from fastlife.reference import _tables
from fastlife.reference._life import ALIVE, DEAD, check_surface

# Up to this many neighbours, adding shifted copies of the board is cheaper than Fourier transforms.
_MOST_SHIFTS = 256
# Transforms are slow at lengths with large prime factors, so lengths are rounded up to a multiple of this.
_TRANSFORM_STEP = 64
# Up to this many ranges, comparing with each is cheaper than a binary search.
_MOST_COMPARISONS = 64


def step_board(states: Bytes, transition: Transition, boundary: Boundary) -> Bytes:
    """One generation of a bounded board."""
    check_surface(transition, boundary)
    height, width = states.shape[-2:]
    radius = transition.radius
    rows, columns = np.arange(-radius, height + radius), np.arange(-radius, width + radius)
    padded = np.empty((*states.shape[:-2], rows.size, columns.size), np.uint8)
    inside, before, after, whole = slice(radius, -radius), slice(radius), slice(-radius, None), slice(None)
    padded[..., inside, inside] = states
    for down, across in (before, whole), (after, whole), (inside, before), (inside, after):
        row, column = source_cells(rows[down, None], columns[across], (height, width), boundary)
        padded[..., down, across] = np.where(row < 0, DEAD, states[..., row, column])
    return step_interior(padded, transition)


def step_interior(padded: Bytes, transition: Transition) -> Bytes:
    """Step the cells whose whole neighbourhood is in `padded`. Each side shrinks by twice the radius."""
    if isinstance(transition, Table):
        return _step_under_table(padded, transition)
    inside = slice(transition.radius, -transition.radius)
    states = padded[..., inside, inside]
    counts = _count_neighbors((padded == ALIVE).view(np.uint8), transition.weight_array)
    born = (states == DEAD) & _within(counts, transition.birth)
    survives = (states == ALIVE) & _within(counts, transition.survival)
    decays = (states != DEAD) & ~survives & (states != transition.states - 1)
    result: Bytes = (born | survives) + decays * (states + np.uint8(1))
    return result


def _step_under_table(padded: Bytes, table: Table) -> Bytes:
    """Like `step_interior`, under a rule table. Each distinct neighbourhood is matched only once."""
    height, width = padded.shape[-2:]
    offsets = (0, 0), *table.written.neighbors
    cases = np.stack(
        [padded[..., 1 + y : height - 1 + y, 1 + x : width - 1 + x] for y, x in offsets], axis=-1
    )
    different, places = np.unique(
        np.ascontiguousarray(cases, np.uint8).view(f"V{len(offsets)}"), return_inverse=True
    )
    results = [_tables.next_state(table, case[0], case[1:]) for case in different.tolist()]
    return np.array(results, np.uint8)[places].reshape(cases.shape[:-1])


def source_cells(
    rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int], boundary: Boundary
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The board cell that each place shows, or (-1, -1) for a dead one. The arguments broadcast.

    On a twisted surface, places may be at most one cell outside the board.
    """
    row, column = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    height, width = shape
    if boundary.sphere:
        near_row, near_column = row.clip(0, height - 1), column.clip(0, width - 1)
        beside_edge = (row != near_row) ^ (column != near_column)
        return np.where(beside_edge, near_column, near_row), np.where(beside_edge, near_row, near_column)
    if boundary.twisted:
        column = _joined(column, width, boundary.row_join, row // height)
        row = _joined(row, height, boundary.column_join, column // width)
    row, column = _folded(row, height, boundary.rows), _folded(column, width, boundary.columns)
    dead = (row < 0) | (column < 0)
    return np.where(dead, -1, row), np.where(dead, -1, column)


def _joined(index: NDArray[Any], size: int, join: Join, crossings: NDArray[Any]) -> NDArray[Any]:
    if join.flip:
        return np.where(crossings % 2, size - 1 - index - join.shift, index)
    return np.asarray(index + crossings * join.shift)


def _folded(index: NDArray[Any], size: int, mode: str) -> NDArray[Any]:
    if mode == "dead":
        return np.where((index >= 0) & (index < size), index, -1)
    if mode == "wrap" or size == 1:
        return np.asarray(index % size)
    copy, offset = np.divmod(index, size if mode == "reflect" else size - 1)
    return np.where(copy % 2, size - 1 - offset, offset)


def _count_neighbors(alive: Bytes, weights: NDArray[np.int32]) -> NDArray[Any]:
    height, width = (side - len(weights) + 1 for side in alive.shape[-2:])
    if np.count_nonzero(weights) > _MOST_SHIFTS:
        # Counts stay below 2^27, so the error of float64 is far too small to change the rounding.
        size = [-(-side // _TRANSFORM_STEP) * _TRANSFORM_STEP for side in alive.shape[-2:]]
        spectrum = np.fft.rfft2(alive, size) * np.fft.rfft2(weights, size).conj()
        return np.rint(np.fft.irfft2(spectrum, size)[..., :height, :width]).astype(np.int32)

    largest = int(abs(weights).sum())
    dtype = np.min_scalar_type(largest if weights.min() >= 0 else -largest - 1)
    counts = np.zeros((*alive.shape[:-2], height, width), dtype)
    cells = alive.astype(dtype, copy=False)
    for down, right in np.argwhere(weights).tolist():
        shifted, weight = cells[..., down : down + height, right : right + width], int(weights[down, right])
        counts += shifted if weight == 1 else shifted * weight
    return counts


def _within(counts: NDArray[Any], ranges: Ranges) -> NDArray[np.bool_]:
    found = np.zeros(counts.shape, np.bool_)
    if len(ranges) > _MOST_COMPARISONS:
        limits = (np.array(ranges) + np.array([0, 1])).ravel()
        found[...] = np.searchsorted(limits, counts, side="right") % 2
    else:
        for low, high in ranges:
            found |= (low <= counts) & (counts <= high)
    return found
