"""Takes escaping spaceships out of the arena, since following them would double the work.

At each look, a small cluster on each side of the soup is run alone in the trial tile. If a side's cluster
flies outward at several looks in a row, its phases are recorded and the ship is erased. The ship's *course*
is still computed. If any cell or other ship comes near the course, the soup is *in doubt*. The soup is then
run again, and its ships are erased only further from the centre.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from fastlife._cells.box import TILE
from fastlife._engines.arena import arena as tiles
from fastlife._engines.arena.arena import CENTRE, SIDE, TRIAL_TILE, Arena, Bounds, grown, rows_of
from fastlife._engines.arena.labelling import REACH, scramble
from fastlife._jit import inline
from fastlife._jit.internals import cgutils
from fastlife._kernels.native import WORD, call_llvm
from fastlife._kernels.pointers import Pointer, instruction, offset
from fastlife._kernels.vectors import splat, store, trailing_zeros

# Ships that may be erased from one soup.
MOST_SHIPS = 256
# The longest period of a ship that is erased.
LONGEST_PERIOD = 24
# Cells on each side of the largest ship that is erased.
LARGEST_SHIP = 16
# Empty cells that must lie round a ship. With them the largest ship fits a tile.
CLEARANCE = 6
# Looks in a row at which a ship must be seen before it is erased.
SIGHTINGS = 3
# A cell within this many cells of a course puts the soup in doubt. Courses are checked at even generations
# only, and a cell may come one closer in between.
NEAR = REACH + 1
# Empty rows and columns along the edges of the trial tile, which the next step needs.
_INSET = 2
# The row and column of the trial tile at which a cluster starts.
_START = _INSET + CLEARANCE
# A tolerance in cells: more than the rounding error of a place on a course, and less than a ship's speed.
_ROUNDING = 0.01

# An erased ship. Each pair of numbers is for the rows and the columns.
SHIP = np.dtype(
    [
        ("erased", np.int64),  # the generation
        ("box", np.int64, 4),  # round its cells then
        ("period", np.int64),
        ("shift", np.int64, 2),  # in a period
        ("speed", np.float64, 2),
        # The course. At any generation t, and at t + 1, the ship lies from low + t * speed
        # to high + t * speed.
        ("low", np.float64, 2),
        ("high", np.float64, 2),
    ]
)
Ship = Any
Ships = NDArray[np.void]


class Fleet(NamedTuple):
    """Room for what is known of one soup's ships."""

    ships: Ships  # in the order in which they were erased
    phases: Pointer  # (MOST_SHIPS, LONGEST_PERIOD, 32): the trial tile at each generation of a ship's period
    sightings: Pointer  # for each side, the looks in a row at which a ship was leaving there


@inline
def phase_rows(fleet: Fleet, index: int, phase: int) -> Pointer:
    return offset(fleet.phases, (index * LONGEST_PERIOD + phase) * TILE)


@inline
def phase_at(ship: Ship, generation: int) -> tuple[int, int, int]:
    """Return a ship's phase at any generation, and the row and column at which that phase's tile begins."""
    laps, phase = divmod(generation - ship.erased, ship.period)
    start = (phase & 1) - _START  # The odd buffer is staggered.
    return phase, ship.box[0] + start + laps * ship.shift[0], ship.box[1] + start + laps * ship.shift[1]


@inline
def erase_leaving(arena: Arena, fleet: Fleet, erased: int, box: Bounds, radius: int, generation: int) -> int:
    """Look for a ship at each side of a `box` of tiles, and return how many are `erased` afterwards.

    A side within `radius` tiles of the centre keeps its ship.
    """
    sightings = fleet.sightings
    for side in range(4):
        cluster = _outermost_cluster(arena, box, side)
        shift = _trial_shift(arena) if cluster[2] else (0, 0)
        is_leaving = shift[side & 1] > 0 if side & 2 else shift[side & 1] < 0
        sightings[side] = sightings[side] + 1 if is_leaving else 0
        if sightings[side] >= SIGHTINGS and abs(box[side] - CENTRE) >= radius:
            sightings[side] = 0
            if _record(arena, fleet, erased, cluster, generation):
                erase(arena, fleet.ships[erased])
                erased += 1
    return erased


@inline
def erase(arena: Arena, ship: Ship) -> None:
    left = ship.box[1]
    mask = (1 << ship.box[3] - left) - 1 << left % TILE
    for row in range(ship.box[0], ship.box[2]):
        for half in range(2):
            tile = row // TILE * SIDE + left // TILE + half
            rows_of(arena, 0, tile)[row % TILE] &= ~(mask >> TILE * half)
            tiles.wake(arena, tile)


@inline
def surroundings(ship: Ship, generation: int) -> Bounds:
    """Return the box of the cells that are NEAR a ship's course."""
    down, across = generation * ship.speed[0], generation * ship.speed[1]
    return (
        math.ceil(ship.low[0] + down - _ROUNDING) - NEAR,
        math.ceil(ship.low[1] + across - _ROUNDING) - NEAR,
        math.floor(ship.high[0] + down + _ROUNDING) + NEAR,
        math.floor(ship.high[1] + across + _ROUNDING) + NEAR,
    )


@inline
def have_left(ships: Ships, generation: int, box: Bounds) -> bool:
    """Say whether every ship is outside a `box` of tiles, and will stay outside."""
    for ship in ships:
        near, has_left = surroundings(ship, generation), False
        for axis in range(2):
            has_left |= near[axis + 2] <= TILE * box[axis] and ship.shift[axis] <= 0
            has_left |= near[axis] >= TILE * box[axis + 2] and ship.shift[axis] >= 0
        if not has_left:
            return False
    return True


@inline
def any_near(arena: Arena, ships: Ships, generation: int, box: Bounds) -> bool:
    """Say whether a cell in a `box` of tiles is near some ship's course, at an even generation."""
    found = 0
    for ship in ships:
        top, left, bottom, right = surroundings(ship, generation)
        for tile_row in range(max(top >> 5, box[0]), min(bottom + 31 >> 5, box[2])):
            for tile_column in range(max(left >> 5, box[1]), min(right + 31 >> 5, box[3])):
                rows = rows_of(arena, 0, tile_row * SIDE + tile_column)
                if not tiles.is_empty(rows):
                    first, last = max(left - TILE * tile_column, 0), min(right - TILE * tile_column, TILE)
                    for row in range(max(top - TILE * tile_row, 0), min(bottom - TILE * tile_row, TILE)):
                        found |= rows[row] & (1 << last) - (1 << first)
    return found != 0


@inline
def any_cross(ships: Ships) -> bool:
    """Say whether two ships come within reach of each other, once both are erased."""
    for later in range(len(ships)):
        for earlier in range(later):
            a, b = ships[later], ships[earlier]
            first, last = np.float64(a.erased), np.inf
            for axis in range(2):
                closing = a.speed[axis] - b.speed[axis]
                nearest, farthest = b.low[axis] - a.high[axis] - REACH, b.high[axis] - a.low[axis] + REACH
                if closing:
                    enter, leave = nearest / closing, farthest / closing
                    first, last = max(first, min(enter, leave)), min(last, max(enter, leave))
                elif not nearest < 0 < farthest:
                    last = -np.inf
            if first < last:
                return True
    return False


@inline
def _outermost_cluster(arena: Arena, box: Bounds, side: int) -> Bounds:
    """Copy a small cluster on one side of a `box` of tiles to the trial tile. Return its box, or zeros."""
    best, found = -TILE, (0, 0, 0, 0)
    for tile in tiles.side_of(box, side):
        rows = rows_of(arena, 0, tile)
        if not arena.queued[tile] or tiles.is_empty(rows):
            continue
        line = _bounds(rows)[side] - (side >> 1)  # the tile's outermost row or column with a cell
        outward = line if side & 2 else -line
        if outward > best:
            row = 0 if side & 1 else line
            while side & 1 and not rows[row] >> line & 1:
                row += 1
            column = line if side & 1 else trailing_zeros(np.uint64(rows[row]))
            top, left = tile // SIDE * TILE + row, tile % SIDE * TILE + column
            best, found = outward, (top, left, top + 1, left + 1)
    while 0 < max(found[2] - found[0], found[3] - found[1]) <= LARGEST_SHIP:
        top, left, bottom, right = _bounds(_cut_out(arena, grown(found, CLEARANCE), _INSET))
        down, across = found[0] - _START, found[1] - _START
        wider = top + down, left + across, bottom + down, right + across
        if wider == found:
            return found
        found = wider
    return 0, 0, 0, 0


@inline
def _trial_shift(arena: Arena) -> tuple[int, int]:
    """Run the trial tile until its cells seem to be back, and return how far they have moved, if at all."""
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
            return top - _START, left - _START
        for parity in range(2):
            tiles.step_trial(arena, parity)
    return 0, 0


@inline
def _record(arena: Arena, fleet: Fleet, index: int, cluster: Bounds, generation: int) -> bool:
    """Fill in ship `index` from a cluster, and say whether exactly the cluster's cells come back."""
    ship, first = fleet.ships[index], phase_rows(fleet, index, 0)
    _cut_out(arena, cluster, _START)
    for phase in range(LONGEST_PERIOD + 1):
        rows = rows_of(arena, phase & 1, TRIAL_TILE)
        top, left, bottom, right = _bounds(rows)
        if min(top, left) < _INSET or max(bottom, right) > TILE - _INSET:
            break
        is_back = phase > 0 and bottom - top == cluster[2] - cluster[0]
        for row in range(bottom - top if is_back else 0):
            is_back &= rows[top + row] >> left == first[_START + row] >> _START
        if is_back:
            ship.erased, ship.period = generation, phase
            ship.shift[0], ship.shift[1] = top + (phase & 1) - _START, left + (phase & 1) - _START
            for side in range(4):
                ship.box[side] = cluster[side]
            _plot_course(fleet, index)
            return True
        if phase < LONGEST_PERIOD:
            tiles.copy_rows(rows, phase_rows(fleet, index, phase))
        tiles.step_trial(arena, phase & 1)
    return False


@inline
def _plot_course(fleet: Fleet, index: int) -> None:
    ship = fleet.ships[index]
    for axis in range(2):
        speed, low, high = ship.shift[axis] / ship.period, np.inf, -np.inf
        for phase in range(ship.period):
            box = _bounds(phase_rows(fleet, index, phase))
            start = ship.box[axis] + (phase & 1) - _START - (ship.erased + phase) * speed
            low, high = min(low, start + box[axis]), max(high, start + box[axis + 2])
        ship.speed[axis] = speed
        ship.low[axis], ship.high[axis] = low + min(speed, 0.0), high + max(speed, 0.0)


@inline
def _cut_out(arena: Arena, box: Bounds, start: int) -> Pointer:
    """Copy a box of cells to the trial tile, from row and column `start` on, and return that tile's rows."""
    top, left, bottom, right = box
    rows, mask = rows_of(arena, 0, TRIAL_TILE), (1 << right - left) - 1
    store(rows, 0, splat(0))
    store(rows, TILE // 2, splat(0))
    for row in range(top, bottom):
        words = offset(rows_of(arena, 0, (row >> 5) * SIDE + (left >> 5)), row & 31)
        both = np.int64(words[TILE]) << TILE | np.int64(words[0])
        rows[row - top + start] = (both >> (left & 31) & mask) << start
    return rows


@inline
def _bounds(rows: Pointer) -> Bounds:
    """Return the box round a tile's cells, or zeros."""
    used_rows, used_columns = _used_rows(rows), _used_columns(rows)
    if not used_rows:
        return 0, 0, 0, 0
    top, left = trailing_zeros(np.uint64(used_rows)), trailing_zeros(np.uint64(used_columns))
    return top, left, _highest_bit(used_rows) + 1, _highest_bit(used_columns) + 1


@instruction(lambda rows: types.int64(rows))
def _used_rows(builder: Any, rows: Any) -> Any:
    """A bit for each row of a tile that has a cell."""
    words = _load_tile(builder, rows)
    is_used = builder.icmp_unsigned("!=", words, words.type(None))
    return builder.zext(builder.bitcast(is_used, ir.IntType(TILE)), WORD)


@instruction(lambda rows: types.int64(rows))
def _used_columns(builder: Any, rows: Any) -> Any:
    words = _load_tile(builder, rows)
    return builder.zext(call_llvm(builder, "llvm.vector.reduce.or.v32i32", words.type.element, words), WORD)


def _load_tile(builder: Any, rows: Any) -> Any:
    return builder.load(builder.bitcast(rows, ir.VectorType(ir.IntType(32), TILE).as_pointer()), align=1)


@instruction(lambda word: types.int64(types.int64))
def _highest_bit(builder: Any, word: Any) -> Any:
    return builder.sub(WORD(63), builder.ctlz(word, cgutils.true_bit))
