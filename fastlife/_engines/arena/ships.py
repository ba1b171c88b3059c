"""Takes escaping spaceships out of the arena, since following them would double the work.

A small cluster on the rim is run alone. If it flies outward at several looks in a row, it is counted and
erased. Its course is still computed: if any cell or other ship comes near it, the soup is in
doubt, and is run again without erasing anything so close.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from fastlife._cells.box import TILE
from fastlife._engines.arena.arena import (
    SIDE,
    TRIAL_TILE,
    Arena,
    Bounds,
    grown,
    rows_of,
    side_of,
    step_trial,
    wake,
)
from fastlife._engines.arena.labelling import scramble
from fastlife._jit import inline
from fastlife._jit.internals import cgutils
from fastlife._kernels.native import WORD
from fastlife._kernels.pointers import Pointer, instruction, offset
from fastlife._kernels.vectors import trailing_zeros

# A ship is at most this large, and nothing else is within CLEARANCE. With that it fits a tile.
LARGEST_SHIP, CLEARANCE = 16, 6
# Anything this close to the course of an erased ship casts doubt.
NEAR = 4
LONGEST_PERIOD = 24
# Where a cut-out starts in the trial tile.
_INSET = 2
# A course: the top and left of the ship at generation 0, had it always flown, its speed and size on
# both axes, and the generation at which it was erased.
START, SPEED, SIZE, ERASED = 0, 2, 4, 6
COURSE_FIELDS = 7

Courses = NDArray[np.float64]


@inline
def outermost_cluster(arena: Arena, tiles: Bounds, side: int) -> Bounds:
    """The box round a small cluster on one side of `tiles`, which is left in the trial tile. Or no box."""
    best, found = -TILE, (0, 0, 0, 0)
    for tile in side_of(tiles, side):
        for row in range(TILE if arena.queued[tile] else 0):
            word = np.int64(rows_of(arena, 0, tile)[row])
            if word:
                column = _highest_bit(word) if side == 3 else trailing_zeros(np.uint64(word))
                outward = (column if side & 1 else row) * (1 if side & 2 else -1)
                if outward > best:
                    top, left = tile // SIDE * TILE + row, tile % SIDE * TILE + column
                    best, found = outward, (top, left, top + 1, left + 1)
    while 0 < max(found[2] - found[0], found[3] - found[1]) <= LARGEST_SHIP:
        top, left, bottom, right = _bounds(_cut_out(arena, grown(found, CLEARANCE)))
        down, across = found[0] - CLEARANCE - _INSET, found[1] - CLEARANCE - _INSET
        wider = top + down, left + across, bottom + down, right + across
        if wider == found:
            return found
        found = wider
    return 0, 0, 0, 0


@inline
def trial_speed(arena: Arena) -> tuple[float, float]:
    """Run the trial tile until its cells are back, and return their speed down and across, if any."""
    rows, first_shape = rows_of(arena, 0, TRIAL_TILE), 0
    for generation in range(0, LONGEST_PERIOD + 1, 2):
        top, left, bottom, right = _bounds(rows)
        if min(top, left) == 0 or max(bottom, right) == TILE:
            break
        shape = 0
        for row in range(top, bottom):
            shape = scramble(shape + (np.int64(rows[row]) >> left))
        if generation == 0:
            first_shape = shape
        elif shape == first_shape:
            return (top - CLEARANCE - _INSET) / generation, (left - CLEARANCE - _INSET) / generation
        step_trial(arena)
    return 0.0, 0.0


@inline
def erase(arena: Arena, box: Bounds) -> None:
    top, left, bottom, right = box
    mask = (1 << right - left) - 1 << left % TILE
    for row in range(top, bottom):
        for half in range(2):
            tile = row // TILE * SIDE + left // TILE + half
            rows_of(arena, 0, tile)[row % TILE] &= ~(mask >> TILE * half)
            wake(arena, tile)


@inline
def follow(arena: Arena, courses: Courses, generation: int, tiles: Bounds) -> tuple[bool, bool]:
    """Whether some cell is near an erased ship, and whether all those ships have left `tiles` behind."""
    is_near, have_left = False, True
    for course in courses:
        top = int(course[START] + generation * course[SPEED])
        left = int(course[START + 1] + generation * course[SPEED + 1])
        box = grown((top, left, top + int(course[SIZE]), left + int(course[SIZE + 1])), NEAR)
        is_outside = has_left = False
        for axis in range(2):
            is_before, is_past = box[axis + 2] <= TILE * tiles[axis], box[axis] >= TILE * tiles[axis + 2]
            is_outside |= is_before or is_past
            has_left |= (is_before and course[SPEED + axis] <= 0) or (is_past and course[SPEED + axis] >= 0)
        have_left &= has_left
        if not is_outside:
            is_near |= _bounds(_cut_out(arena, box))[2] > 0
    return is_near, have_left


@inline
def any_cross(courses: Courses) -> bool:
    """Whether two erased ships with different speeds ever come near each other."""
    for later in range(len(courses)):
        for earlier in range(later):
            a, b = courses[later], courses[earlier]
            first, last, differ = a[ERASED], np.inf, False
            for axis in range(2):
                closing, gap = a[SPEED + axis] - b[SPEED + axis], b[START + axis] - a[START + axis]
                nearest, farthest = gap - a[SIZE + axis] - NEAR, gap + b[SIZE + axis] + NEAR
                if closing:
                    enter, leave = nearest / closing, farthest / closing
                    first, last, differ = max(first, min(enter, leave)), min(last, max(enter, leave)), True
                elif not nearest < 0 < farthest:
                    last = -np.inf
            if differ and first < last:
                return True
    return False


@inline
def _cut_out(arena: Arena, box: Bounds) -> Pointer:
    """Copy a box of cells to the trial tile, and return that tile's rows."""
    top, left, bottom, right = box
    rows, mask = rows_of(arena, 0, TRIAL_TILE), (1 << right - left) - 1
    for row in range(TILE):
        rows[row] = 0
    for row in range(top, bottom):
        words = offset(rows_of(arena, 0, (row >> 5) * SIDE + (left >> 5)), row & 31)
        both = np.int64(words[TILE]) << TILE | np.int64(words[0])
        rows[row - top + _INSET] = (both >> (left & 31) & mask) << _INSET
    return rows


@inline
def _bounds(rows: Pointer) -> Bounds:
    """The box round a tile's cells, or zeros."""
    used_rows = used_columns = np.int64(0)
    for row in range(TILE):
        used_rows |= np.int64(rows[row] != 0) << row
        used_columns |= np.int64(rows[row])
    if not used_rows:
        return 0, 0, 0, 0
    top, left = trailing_zeros(np.uint64(used_rows)), trailing_zeros(np.uint64(used_columns))
    return top, left, _highest_bit(used_rows) + 1, _highest_bit(used_columns) + 1


@instruction(lambda word: types.int64(types.int64))
def _highest_bit(builder: Any, word: Any) -> Any:
    return builder.sub(WORD(63), builder.ctlz(word, cgutils.true_bit))
