"""A fixed square of the plane's tiles, in which one thread settles soup after soup.

The plane's generated loop steps and wakes the tiles. But all the tiles exist from the start, so a tile's
number says where the tile is, and a soup needs no set-up. Cells are edited only at even generations.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells.box import TILE
from fastlife._jit import inline
from fastlife._kernels.calls import call
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import any_set, load, splat, store

# Tiles on a side of the arena: an odd number, so that a column of tiles spreads over the sets of the cache.
SIDE = 127
TILES = SIDE * SIDE
# A soup that comes within this many tiles of the edge has outgrown the arena.
MARGIN = 5
# A tile in the margin's corner, out of any soup's reach, where a cluster is run alone.
TRIAL_TILE = SIDE + 1
# The row and column of the tile round which each soup starts.
CENTRE = SIDE // 2

Bounds = tuple[int, int, int, int]  # top, left, bottom and right, half-open


class Arena(NamedTuple):
    """One worker's tiles. A first index of 2 is the parity of a generation, as in the plane's Pool."""

    bits: Pointer  # (2, TILES, 32)
    links: Pointer  # (2, TILES, 4)
    queues: Pointer  # (2, TILES)
    queued: Pointer  # (2, TILES)
    lengths: Pointer  # (2,): of the queues
    changes: Pointer  # (TILES,): where the loop asks for missing tiles; never read, as none is missing
    loops: tuple[int, int]  # the address of the plane's `waking_loop` for each parity


class Soups(NamedTuple):
    """Small patterns, each as a list of tiles."""

    starts: NDArray[np.int64]  # where each soup's tiles begin, and then where the last one's end
    tiles: NDArray[np.int64]  # the number of each tile in the arena
    bits: NDArray[np.uint32]  # (tiles, 32)


@functools.cache
def make_links() -> NDArray[np.int32]:
    steps = np.array([0, 1, SIDE, SIDE + 1])
    return np.array(np.arange(TILES)[:, np.newaxis] + [[steps], [-steps]], np.int32)


@inline
def rows_of(arena: Arena, parity: int, tile: int) -> Pointer:
    return offset(arena.bits, (parity * TILES + tile) * TILE)


@inline
def step_tiles(arena: Arena, parity: int, tiles: Pointer, count: int) -> int:
    """Step the listed tiles. Write the tiles that wake after the next queue's end, and return how many."""
    other = 1 - parity
    woken: int = call(
        arena.loops[parity],
        rows_of(arena, parity, 0),
        rows_of(arena, other, 0),
        offset(arena.links, 4 * parity * TILES),
        offset(arena.queued, parity * TILES),
        offset(arena.queued, other * TILES),
        offset(arena.queues, other * TILES + arena.lengths[other]),
        tiles,
        arena.changes,
        count,
    )
    return woken


@inline
def step(arena: Arena, parity: int) -> int:
    """Take one generation, and return how many tiles were awake."""
    awake: int = arena.lengths[parity]
    arena.lengths[1 - parity] += step_tiles(arena, parity, offset(arena.queues, parity * TILES), awake)
    arena.lengths[parity] = 0
    return awake


@inline
def step_trial(arena: Arena, parity: int) -> None:
    """Take one generation of the trial tile alone. The tiles that it wakes join no queue."""
    step_tiles(arena, parity, offset(arena.links, 4 * TRIAL_TILE), 1)  # A tile's first link is itself.


@inline
def wake(arena: Arena, tile: int) -> None:
    """Queue an edited tile's four readers for the next step, and the tile itself for the step after that."""
    for link in range(5):
        parity = link >> 2
        other = tile - (link & 1) - SIDE * (link >> 1 & 1)
        if not arena.queued[parity * TILES + other]:
            arena.queued[parity * TILES + other] = 1
            arena.queues[parity * TILES + arena.lengths[parity]] = other
            arena.lengths[parity] += 1


@inline
def place(arena: Arena, soups: Soups, soup: int) -> Bounds:
    """Put a soup in the empty arena, and return a box of tiles that holds the soup."""
    box = CENTRE, CENTRE, CENTRE + 1, CENTRE + 1
    for index in range(soups.starts[soup], soups.starts[soup + 1]):
        tile = soups.tiles[index]
        copy_rows(offset(pointer(soups.bits), index * TILE), rows_of(arena, 0, tile))
        wake(arena, tile)
        box = enclosing(box, (tile // SIDE, tile % SIDE, tile // SIDE + 1, tile % SIDE + 1))
    return box


@inline
def copy_rows(source: Pointer, target: Pointer) -> None:
    store(target, 0, load(source, 0))
    store(target, TILE // 2, load(source, TILE // 2))


@inline
def is_empty(rows: Pointer) -> bool:
    return not any_set(load(rows, 0) | load(rows, TILE // 2))


@inline
def side_of(box: Bounds, side: int) -> range:
    """The tiles along one side of a box of tiles. Sides 0 to 3 are the top, left, bottom and right."""
    top, left, bottom, right = box
    first = (bottom - 1 if side == 2 else top) * SIDE + (right - 1 if side == 3 else left)
    if side & 1:
        return range(first, first + (bottom - top) * SIDE, SIDE)
    return range(first, first + right - left, 1)


@inline
def shrunk(arena: Arena, box: Bounds) -> Bounds:
    """A box of tiles without its empty sides. One tile is always left."""
    for side in range(4):
        while box[side | 2] - box[side & 1] > 1:
            is_used = False
            for tile in side_of(box, side):
                is_used |= not is_empty(rows_of(arena, 0, tile))
            if is_used:
                break
            box = box[0] + (side == 0), box[1] + (side == 1), box[2] - (side == 2), box[3] - (side == 3)
    return box


@inline
def grown(box: Bounds, margin: int) -> Bounds:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


@inline
def enclosing(a: Bounds, b: Bounds) -> Bounds:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@inline
def clear(arena: Arena, box: Bounds) -> None:
    """Empty a box of tiles that holds all the cells and all the queued tiles."""
    for parity in range(2):
        arena.lengths[parity] = 0
        for row in range(box[0], box[2]):
            for tile in range(row * SIDE + box[1], row * SIDE + box[3]):
                arena.queued[parity * TILES + tile] = 0
                store(rows_of(arena, parity, tile), 0, splat(0))
                store(rows_of(arena, parity, tile), TILE // 2, splat(0))
