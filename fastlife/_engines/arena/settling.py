"""The compiled loop that runs soups until they have settled, and lists the cells that they leave.

A soup is looked at every `LOOK` generations, and each look may move it to another stage:

    WAITING -> RUNNING ------- no tile is awake -------> SETTLED
                  |                                         ^
                  +- the awake tiles repeat -> RECORDING ---+  after one more period

While RUNNING, escaping ships are erased. While RECORDING, the cells of every phase are listed. A soup in
either stage may instead end as IN_DOUBT or TOO_LARGE.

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
from fastlife._engines.plane.packed import waking_loop
from fastlife._jit import DISABLED, inline, plain_loops
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import Pointer, address_of, offset, pointer, pointer_at
from fastlife._rules import Transition

# Cells on each side of a standard soup.
SOUP_SIDE = 16
# Widths of a key's fields, in bits: enough for the arena, and for the rows of `MOST_SHIPS` ships below it.
ROW_BITS, COLUMN_BITS = 14, 13
# The difference between the keys of a cell and of the cell below it.
ROW_KEY = 2 << COLUMN_BITS
# A soup's stages. The negative stages are failures: a cell came near the course of an erased ship, or the
# soup passed a limit.
TOO_LARGE, IN_DOUBT, WAITING, RUNNING, RECORDING, SETTLED = range(-2, 4)
# Generations between looks. Nothing crosses a whole tile in this many, and most periods divide it.
LOOK = 24
# Looks in a row at which a ship must be seen before it is erased.
SIGHTINGS = 3
# A soup in doubt is run again, and its ships are then erased only this many tiles further from the centre.
CAUTION = 12
# Visits to tiles for one soup. They take about a tenth of a second, and only explosions need so many.
MOST_VISITS = 1 << 22
# Cells that one soup may list, over all its phases.
MOST_KEYS = 1 << 17
# Ships that may be erased from one soup.
MOST_SHIPS = 256
# The row and column of the tile in which each soup starts.
_CENTRE = SIDE // 2
# Integers in a worker's row of counters: two cache lines, so that workers share no line.
_COUNTERS = 16


class Workspace(NamedTuple):
    """The arrays of an Arena and of a Record. All but the links have a row for each worker."""

    bits: NDArray[np.uint32]
    links: NDArray[np.int32]
    queues: NDArray[np.int32]
    queued: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    changes: NDArray[np.uint8]
    sightings: NDArray[np.int64]
    courses: NDArray[np.float64]
    keys: NDArray[np.int64]
    listed: NDArray[np.int64]  # how many of its keys each worker has filled in


class Record(NamedTuple):
    """Where the findings about one soup are written."""

    sightings: Pointer  # for each side, the looks in a row at which a ship was leaving there
    courses: ships.Courses  # of the erased ships
    keys: Pointer
    first_key: int  # the key of row 0 and column 0 of this soup


def new_workspace(workers: int) -> Workspace:
    return Workspace(
        bits=memory.zeros((workers, 2 * TILES * TILE), np.uint32),
        links=tiles.make_links(),
        queues=np.zeros((workers, 2 * TILES), np.int32),
        queued=np.zeros((workers, 2 * TILES), np.uint8),
        lengths=np.zeros((workers, _COUNTERS), np.int64),
        changes=np.zeros((workers, TILES), np.uint8),
        sightings=np.zeros((workers, _COUNTERS), np.int64),
        courses=np.zeros((workers, MOST_SHIPS, ships.COURSE_FIELDS)),
        keys=np.empty((workers, 4 * MOST_KEYS), np.int64),
        listed=np.zeros(workers, np.int64),
    )


def settle(
    soups: NDArray[np.uint8], transition: Transition, space: Workspace, outcomes: NDArray[np.int64]
) -> Iterator[NDArray[np.int64]]:
    """Write each soup's last stage into `outcomes`, and yield the keys of the settled soups, in parts."""
    outcomes[:] = TOO_LARGE if DISABLED else WAITING
    rows = np.packbits(soups, axis=2, bitorder="little").view(np.uint16).reshape(len(soups), SOUP_SIDE)
    while WAITING in outcomes:
        even, odd = (waking_loop(transition, parity, counting=False, crowded=False) for parity in (0, 1))
        _settle_share(len(space.keys), rows, outcomes, space, (even.address, odd.address))
        yield np.concatenate([keys[:count] for keys, count in zip(space.keys, space.listed, strict=True)])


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
    arena = Arena(
        pointer(space.bits[worker]),
        pointer(space.links),
        pointer(space.queues[worker]),
        pointer(space.queued[worker]),
        pointer(space.lengths[worker]),
        pointer(space.changes[worker]),
        loops,
    )
    sightings, keys, listed = pointer(space.sightings[worker]), pointer(space.keys[worker]), 0
    for soup in range(worker, len(soups), workers):
        record = Record(sightings, space.courses[worker], offset(keys, listed), (soup << ROW_BITS) * ROW_KEY)
        radius = 0
        while outcomes[soup] == WAITING and listed + 2 * MOST_KEYS <= space.keys.shape[1]:
            stage, count = _settle(arena, record, soups[soup], radius)
            radius += CAUTION
            if stage != IN_DOUBT or radius > _CENTRE:
                outcomes[soup] = stage
                listed += count if stage == SETTLED else 0
    space.listed[worker] = listed


@inline
def _settle(arena: Arena, record: Record, soup: NDArray[np.uint16], radius: int) -> tuple[int, int]:
    """Run one soup, and return its last stage and its number of keys. The arena is left empty.

    Ships within `radius` tiles of the centre are not erased.
    """
    box = used = _place(arena, soup)
    for side in range(4):
        record.sightings[side] = 0
    stage, generation, visits, count, erased = RUNNING, 0, 0, 0, 0
    saved_hash = saved_generation = last_generation = 0

    while RUNNING <= stage <= RECORDING:
        for index in range(LOOK):
            visits += tiles.step(arena, index & 1)
            if stage == RECORDING:
                count = _list_awake(arena, ~index & 1, record, count)
        generation += LOOK
        box = tiles.shrunk(arena, grown(box, 1))
        used = min(used[0], box[0]), min(used[1], box[1]), max(used[2], box[2]), max(used[3], box[3])
        is_near, have_left = ships.follow(arena, record.courses[:erased], generation, box)
        is_cramped = min(box[0], box[1], SIDE - box[2], SIDE - box[3]) < MARGIN
        is_asleep = arena.lengths[0] + arena.lengths[1] == 0
        if is_near:
            stage = IN_DOUBT
        elif is_cramped or visits > MOST_VISITS or count > MOST_KEYS or erased + 4 > MOST_SHIPS:
            stage = TOO_LARGE
        elif (is_asleep and have_left) or generation == last_generation:
            stage = SETTLED
        elif stage == RUNNING:
            erased, count = _erase_ships(arena, record, box, radius, generation, erased, count)
            current_hash = _hash_awake(arena)
            if current_hash == saved_hash and have_left and arena.lengths[0]:
                stage, last_generation = RECORDING, generation + (generation - saved_generation)
            elif current_hash == saved_hash or 4 * generation > 5 * saved_generation:
                # Saving only once the soup is a quarter older finds every period in the end.
                saved_hash, saved_generation = current_hash, generation

    if stage == SETTLED:
        count = _list_all(arena, grown(box, 1), record, count)
        if count > MOST_KEYS:
            stage = TOO_LARGE
        elif ships.any_cross(record.courses[:erased]):
            stage = IN_DOUBT
    tiles.clear(arena, grown(used, 2))
    return stage, count


@inline
def _place(arena: Arena, soup: NDArray[np.uint16]) -> Bounds:
    """Put a soup in the middle of the central tile, and return the box of that one tile."""
    tile, inset = _CENTRE * SIDE + _CENTRE, (TILE - SOUP_SIDE) // 2
    for row in range(len(soup)):
        rows_of(arena, 0, tile)[row + inset] = np.uint32(soup[row]) << inset
    tiles.wake(arena, tile)
    return tile // SIDE, tile % SIDE, tile // SIDE + 1, tile % SIDE + 1


@inline
def _erase_ships(
    arena: Arena, record: Record, box: Bounds, radius: int, generation: int, erased: int, count: int
) -> tuple[int, int]:
    """Look at each side for a ship, and return how many erased ships and keys there are afterwards."""
    sightings = record.sightings
    for side in range(4):
        ship = ships.outermost_cluster(arena, box, side)
        speed = ships.trial_speed(arena) if ship[2] else (0.0, 0.0)
        is_leaving = speed[side & 1] > 0 if side & 2 else speed[side & 1] < 0
        sightings[side] = sightings[side] + 1 if is_leaving else 0
        if sightings[side] >= SIGHTINGS and abs(box[side] - _CENTRE) >= radius:
            course = record.courses[erased]
            for axis in range(2):
                course[ships.START + axis] = ship[axis] - generation * speed[axis]
                course[ships.SPEED + axis] = speed[axis]
                course[ships.SIZE + axis] = ship[axis + 2] - ship[axis]
            course[ships.ERASED] = generation
            own_rows = record.first_key + (SIDE + erased) * TILE * ROW_KEY
            count = tiles.list_cells(rows_of(arena, 0, TRIAL_TILE), own_rows, ROW_KEY, record.keys, count)
            ships.erase(arena, ship)
            sightings[side] = 0
            erased += 1
    return erased, count


@inline
def _hash_awake(arena: Arena) -> int:
    """Return a hash of the tiles that are awake, whatever their order in the queue."""
    state = 0
    for index in range(arena.lengths[0]):
        tile = arena.queues[index]
        words, total = pointer_at(np.int64, address_of(rows_of(arena, 0, tile))), np.int64(tile)
        for word in range(TILE // 2):
            total += words[word] * (2 * word + 1) + (words[word] >> 29)
        state += scramble(total)
    return state


@inline
def _list_awake(arena: Arena, parity: int, record: Record, count: int) -> int:
    """List the cells of the awake tiles as cells of another phase, and return the new number of keys."""
    for index in range(arena.lengths[parity]):
        count = _list_tile(arena, parity, arena.queues[parity * TILES + index], record, count, 1)
    return count


@inline
def _list_all(arena: Arena, box: Bounds, record: Record, count: int) -> int:
    """List the live cells, and the cells of the generation before as cells of another phase."""
    for parity in range(2):
        for row in range(box[0], box[2]):
            for tile in range(row * SIDE + box[1], row * SIDE + box[3]):
                count = _list_tile(arena, parity, tile, record, count, parity)
    return count


@inline
def _list_tile(arena: Arena, parity: int, tile: int, record: Record, count: int, other_phase: int) -> int:
    rows = rows_of(arena, parity, tile)
    if count > MOST_KEYS or tiles.is_empty(rows):
        return count
    top, left = tile // SIDE * TILE + parity, tile % SIDE * TILE + parity  # The odd buffer is staggered.
    corner_key = record.first_key + top * ROW_KEY + 2 * left + other_phase
    return tiles.list_cells(rows, corner_key, ROW_KEY, record.keys, count)
