"""The compiled loop that runs soups until they have settled, and lists the cells that they leave.

A soup has settled when no tile is awake, or when those that are have come back to what they were.
Each cell is listed as a key, so that sorting puts a batch in reading order, soup by soup:

    | soup | row: 14 bits | column: 13 bits | 1 if the cell is alive only in another phase |

Erased ships are listed in rows of their own, below the arena.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._cells.box import TILE
from fastlife._engines.arena import arena as tiles
from fastlife._engines.arena import ships
from fastlife._engines.arena.arena import MARGIN, SIDE, TILES, TRIAL_TILE, Arena, Bounds, grown, rows_of
from fastlife._engines.arena.labelling import scramble
from fastlife._engines.plane.packed import tile_loop
from fastlife._jit import DISABLED, inline, plain_loops
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import Pointer, address_of, offset, pointer, pointer_at
from fastlife._rules import Transition

SOUP_SIDE = 16
ROW_BITS, COLUMN_BITS = 14, 13
ROW_KEY = 2 << COLUMN_BITS
# A soup's outcome. If it settled, that is the generation by which it had, which is positive.
WAITING, IN_DOUBT, TOO_LARGE = 0, -1, -2
# Generations between looks. Nothing crosses a whole tile in this many, and most periods divide it.
LOOK = 24
# Looks in a row at which a ship must be seen before it is erased.
SIGHTINGS = 3
# After a doubt, ships are erased only this many tiles further from the centre.
CAUTION = 12
# Limits for one soup. The visits take about a tenth of a second, and only explosions need so many.
MOST_VISITS, MOST_KEYS, MOST_SHIPS = 1 << 22, 1 << 17, 256
_CENTRE = SIDE // 2


class Workspace(NamedTuple):
    """The arrays of an Arena and of its results. All but the links have a row for each worker."""

    bits: NDArray[np.uint32]
    links: NDArray[np.int32]
    queues: NDArray[np.int32]
    flags: NDArray[np.uint8]  # queued, for both parities, and changes
    counters: NDArray[np.int64]  # the lengths of both queues, the sightings on each side, and keys listed
    courses: NDArray[np.float64]
    keys: NDArray[np.int64]


KEYS_LISTED = 6


def new_workspace(workers: int) -> Workspace:
    return Workspace(
        memory.zeros((workers, 2 * TILES * TILE), np.uint32),
        tiles.make_links(),
        np.zeros((workers, 2 * TILES), np.int32),
        np.zeros((workers, 3 * TILES), np.uint8),
        np.zeros((workers, 16), np.int64),  # two cache lines, so that workers share none
        np.zeros((workers, MOST_SHIPS, ships.COURSE_FIELDS)),
        np.empty((workers, 4 * MOST_KEYS), np.int64),
    )


def settle(
    soups: NDArray[np.uint8], transition: Transition, space: Workspace, outcomes: NDArray[np.int64]
) -> Iterator[NDArray[np.int64]]:
    """Fill in the `outcomes` of soups of 16 x 16, and yield the keys of those that settle, in parts."""
    outcomes[:] = TOO_LARGE if DISABLED else WAITING
    rows = np.packbits(soups, axis=2, bitorder="little").view(np.uint16).reshape(len(soups), SOUP_SIDE)
    while WAITING in outcomes:
        even, odd = (tile_loop(transition, parity, False) for parity in (0, 1))
        _settle_share(len(space.keys), rows, outcomes, space, (even.address, odd.address))
        counts = space.counters[:, KEYS_LISTED]
        yield np.concatenate([keys[:count] for keys, count in zip(space.keys, counts, strict=True)])


@parallel
@plain_loops
def _settle_share(
    worker: int,
    workers: int,
    soups: NDArray[np.uint16],
    outcomes: NDArray[np.int64],
    space: Workspace,
    loops: tuple[int, int],
) -> None:
    """Run the soups that are WAITING, for as long as there is room for their keys. A soup is 16 rows."""
    flags, counters = pointer(space.flags[worker]), pointer(space.counters[worker])
    buffers = pointer(space.bits[worker]), pointer(space.links), pointer(space.queues[worker])
    arena = Arena(*buffers, flags, counters, offset(flags, 2 * TILES), loops)
    keys, listed = pointer(space.keys[worker]), 0
    for soup in range(worker, len(soups), workers):
        radius = 0
        while outcomes[soup] == WAITING and listed + 2 * MOST_KEYS <= space.keys.shape[1]:
            first_key = (soup << ROW_BITS) * ROW_KEY
            outcome, count = _settle(
                arena, soups[soup], radius, space.courses[worker], offset(keys, listed), first_key
            )
            radius += CAUTION
            if outcome != IN_DOUBT or radius > _CENTRE:
                outcomes[soup] = outcome
                listed += count if outcome > 0 else 0
    counters[KEYS_LISTED] = listed


@inline
def _settle(
    arena: Arena, soup: NDArray[np.uint16], radius: int, courses: ships.Courses, keys: Pointer, first_key: int
) -> tuple[int, int]:
    """The outcome, and the number of keys. Ships within `radius` tiles of the centre are left to fly."""
    for row in range(len(soup)):
        rows_of(arena, 0, _CENTRE * SIDE + _CENTRE)[row + 8] = np.uint32(soup[row]) << 8
    tiles.wake(arena, _CENTRE * SIDE + _CENTRE)
    box = used = _CENTRE + 0, _CENTRE + 0, _CENTRE + 1, _CENTRE + 1
    sightings = offset(arena.lengths, 2)
    for side in range(4):
        sightings[side] = 0
    outcome = generation = visits = count = erased = 0
    earlier_state = earlier = watch_until = 0

    while outcome == WAITING:
        for index in range(LOOK):
            visits += tiles.step(arena, index & 1)
            if watch_until:
                count = _list_awake(arena, ~index & 1, keys, count, first_key)
        generation += LOOK
        box = tiles.shrunk(arena, grown(box, 1))
        used = min(used[0], box[0]), min(used[1], box[1]), max(used[2], box[2]), max(used[3], box[3])
        is_near, have_left = ships.follow(arena, courses[:erased], generation, box)
        is_cramped = min(box[0], box[1], SIDE - box[2], SIDE - box[3]) < MARGIN
        if is_near:
            outcome = IN_DOUBT
        elif is_cramped or visits > MOST_VISITS or count > MOST_KEYS or erased + 4 > MOST_SHIPS:
            outcome = TOO_LARGE
        elif generation == watch_until or (have_left and not arena.lengths[0] + arena.lengths[1]):
            count = _list_all(arena, grown(box, 1), keys, count, first_key)
            outcome = (
                TOO_LARGE
                if count > MOST_KEYS
                else IN_DOUBT
                if ships.any_cross(courses[:erased])
                else generation
            )
        elif not watch_until:
            erased, count = _erase_ships(
                arena, box, radius, generation, courses, erased, keys, count, first_key
            )
            state = _state(arena)
            if state == earlier_state and have_left and arena.lengths[0]:
                watch_until = 2 * generation - earlier  # one more period, to list the cells of every phase
            elif state == earlier_state or 4 * generation > 5 * earlier:
                earlier_state, earlier = state, generation
    tiles.clear(arena, grown(used, 2))
    return outcome, count


@inline
def _erase_ships(
    arena: Arena,
    box: Bounds,
    radius: int,
    generation: int,
    courses: ships.Courses,
    erased: int,
    keys: Pointer,
    count: int,
    first_key: int,
) -> tuple[int, int]:
    """Look at each side for a ship, and return how many ships and keys there are afterwards."""
    sightings = offset(arena.lengths, 2)
    for side in range(4):
        ship = ships.outermost_cluster(arena, box, side)
        speed = ships.trial_speed(arena) if ship[2] else (0.0, 0.0)
        is_leaving = speed[side & 1] > 0 if side & 2 else speed[side & 1] < 0
        sightings[side] = sightings[side] + 1 if is_leaving else 0
        if sightings[side] >= SIGHTINGS and abs(box[side] - _CENTRE) >= radius:
            course = courses[erased]
            for axis in range(2):
                course[ships.START + axis] = ship[axis] - generation * speed[axis]
                course[ships.SPEED + axis] = speed[axis]
                course[ships.SIZE + axis] = ship[axis + 2] - ship[axis]
            course[ships.ERASED] = generation
            own_rows = first_key + (SIDE + erased) * TILE * ROW_KEY
            count = tiles.list_cells(rows_of(arena, 0, TRIAL_TILE), own_rows, ROW_KEY, keys, count)
            ships.erase(arena, ship)
            sightings[side] = 0
            erased += 1
    return erased, count


@inline
def _state(arena: Arena) -> int:
    """A hash of the tiles that are awake."""
    state = 0
    for index in range(arena.lengths[0]):
        tile = arena.queues[index]
        words, total = pointer_at(np.int64, address_of(rows_of(arena, 0, tile))), np.int64(tile)
        for word in range(TILE // 2):
            total += words[word] * (2 * word + 1) + (words[word] >> 29)
        state += scramble(total)
    return state


@inline
def _list_awake(arena: Arena, parity: int, keys: Pointer, count: int, first_key: int) -> int:
    for index in range(arena.lengths[parity]):
        count = _list_tile(arena, parity, arena.queues[parity * TILES + index], keys, count, first_key + 1)
    return count


@inline
def _list_all(arena: Arena, box: Bounds, keys: Pointer, count: int, first_key: int) -> int:
    """The live cells, and those of the generation before."""
    for parity in range(2):
        for row in range(box[0], box[2]):
            for tile in range(row * SIDE + box[1], row * SIDE + box[3]):
                count = _list_tile(arena, parity, tile, keys, count, first_key + parity)
    return count


@inline
def _list_tile(arena: Arena, parity: int, tile: int, keys: Pointer, count: int, first_key: int) -> int:
    rows = rows_of(arena, parity, tile)
    if count > MOST_KEYS or tiles.is_empty(rows):
        return count
    top, left = tile // SIDE * TILE + parity, tile % SIDE * TILE + parity  # The odd buffer is staggered.
    return tiles.list_cells(rows, first_key + top * ROW_KEY + 2 * left, ROW_KEY, keys, count)
