"""The classic in-place update: mark the cells that change, then resolve the marks.

    mark    0       alive     2        3
    was     dead    alive     dead     alive
    will be dead    alive     alive    dead

Cells of every dtype and layout are reached by address. A mark replaces one byte of its cell, called the key.
The key is a byte that is nonzero when the cell is 1: the 0x01 of an integer, or the 0xF0 of a float64.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._jit import inline, kernel
from fastlife._kernels.edges import HEIGHT, WIDTH, locate
from fastlife._kernels.pointers import address_of, pointer_at

BIRTH, DEATH = 2, 3

# The address of the first cell's key, and the bytes from one row to the next and one column to the next.
Keys = tuple[int, int, int]


@inline
def _was_alive(address: int) -> int:
    return int(pointer_at(np.uint8, address)[0] & ~BIRTH != 0)


@inline
def _count_near_edge(keys: Keys, edges: Integers, taps: Integers, y: int, x: int) -> int:
    count = 0
    for tap in range(len(taps)):
        row, column = locate(edges, y + taps[tap, 0], x + taps[tap, 1])
        if row >= 0:
            count += taps[tap, 2] * _was_alive(keys[0] + row * keys[1] + column * keys[2])
    return count


@inline
def _mark_cell(address: int, changes: Any, span: int, count: int) -> None:
    key, alive = pointer_at(np.uint8, address), _was_alive(address)
    # Arithmetic, since a branch here would be mispredicted for every other cell of a soup.
    key[0] += changes[alive * span + count] * (BIRTH + alive - key[0])


@kernel
def mark(
    keys: Keys,
    edges: Integers,
    start: int,
    stop: int,
    radius: int,
    taps: Integers,
    slide: Any,
    changes: Any,
    lowest: int,
) -> None:
    """Mark the cells from `start` to `stop`, in reading order.

    A tap is (row offset, column offset, weight). `taps` give a cell's count. `slide` has the taps that give
    the difference from the count of the cell on its left.
    `changes[was alive, count - lowest]` says whether a cell changes.
    """
    first, down, across = keys
    height, width = edges[HEIGHT], edges[WIDTH]
    steps = pointer_at(np.int64, address_of(slide))
    outcomes, span = pointer_at(np.uint8, address_of(changes)), changes.shape[1]
    for y in range(start // width, (stop - 1) // width + 1):
        left, right = max(start - y * width, 0), min(stop - y * width, width)
        count, x = 0, left
        while x < right:
            count += _count_near_edge(keys, edges, taps if x == left else slide, y, x)
            _mark_cell(first + y * down + x * across, outcomes, span, count - lowest)
            x += 1
            # Away from the edges, a neighbour is a fixed distance away in memory.
            inside_until = min(right, width - radius) if radius <= y < height - radius and radius < x else x
            while x < inside_until:
                here, at = first + y * down + x * across, 0
                while at < slide.size:
                    count += steps[at + 2] * _was_alive(here + steps[at] * down + steps[at + 1] * across)
                    at += 3
                _mark_cell(here, outcomes, span, count - lowest)
                x += 1


@kernel
def resolve_marks(keys: Keys, edges: Integers, one: NDArray[np.uint8], key: int, cleared: int) -> None:
    """Make the cells marked `cleared` dead and the other marked cells alive.

    `one` is the bytes of a live cell, of which number `key` is the key.
    """
    first, down, across = keys
    for y in range(edges[HEIGHT]):
        # The key goes last, as the other bytes depend on it.
        for turn in range(1, len(one) + 1):
            byte = (key + turn) % len(one)
            value = one[byte]
            for x in range(edges[WIDTH]):
                cell = pointer_at(np.uint8, first + y * down + x * across)
                cell[byte - key] = value * ((cell[0] != 0) & (cell[0] != cleared))


@kernel
def shown_cell(edges: Integers, row: int, column: int) -> tuple[int, int]:
    """Call `locate` from Python: return the cell of the board that a place beyond an edge shows."""
    return locate(edges, row, column)
