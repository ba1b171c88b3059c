"""Finds which cells of a list are close enough to affect each other."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._jit import inline, lean_kernel, plain_loops

# Cells that are further apart than this share no neighbour.
REACH = 2
# Columns of a cluster's record: a hash of its shape, the box round it, and the index of its first cell.
HASH, TOP, LEFT, BOTTOM, RIGHT, FIRST = range(6)


@lean_kernel
@plain_loops
def label(rows: Integers, columns: Integers, reach: int, labels: Integers) -> int:
    """Write the number of each cell's cluster to `labels`, and return how many clusters there are.

    The cells must be in reading order. Cells within `reach` rows and columns of each other are in one
    cluster.
    """
    for cell in range(len(rows)):
        labels[cell] = cell  # Until the end, this is an earlier cell of the same cluster, or the cell itself.
    for up in range(reach + 1):
        start = 0
        for cell in range(len(rows)):
            row, left, right = rows[cell] - up, columns[cell] - reach, columns[cell] + reach
            while rows[start] < row or (rows[start] == row and columns[start] < left):
                start += 1
            other = start
            while other < cell and rows[other] == row and columns[other] <= right:
                first, second = _root(labels, cell), _root(labels, other)
                labels[max(first, second)] = min(first, second)
                other += 1
    count = 0
    for cell in range(len(rows)):
        is_first = labels[cell] == cell
        labels[cell] = count if is_first else labels[labels[cell]]
        count += is_first
    return count


@inline
def _root(labels: Integers, cell: int) -> int:
    while labels[cell] != cell:
        labels[cell] = labels[labels[cell]]
        cell = labels[cell]
    return cell


@lean_kernel
@plain_loops
def describe(
    rows: Integers, columns: Integers, alive: NDArray[np.bool_], labels: Integers, records: Integers
) -> None:
    """Fill in the zeroed record of each cluster."""
    seen = 0
    for cell in range(len(rows)):
        record, row, column = records[labels[cell]], rows[cell], columns[cell]
        if labels[cell] == seen:
            record[TOP], record[LEFT], record[RIGHT], record[FIRST] = row, column, column, cell
            seen += 1
        record[LEFT], record[RIGHT] = min(record[LEFT], column), max(record[RIGHT], column)
        record[BOTTOM] = row
        place = (row - record[TOP] << 32) + column - columns[record[FIRST]]
        record[HASH] = scramble(record[HASH] + 2 * place + alive[cell] + 1)


@inline
def scramble(number: int | np.int64) -> int:
    """A hash in which every bit depends on all of the number's."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed ^ mixed >> np.uint64(32))  # type: ignore[return-value]
