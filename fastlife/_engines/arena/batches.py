"""What Python hands to the compiled loops: the soups, and the memory in which to run them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bytes
from fastlife._cells import Tiles
from fastlife._cells.box import TILE
from fastlife._engines.arena.arena import CENTRE, SIDE, TILES, Arena, Soups, make_links
from fastlife._engines.arena.ships import LONGEST_PERIOD, MOST_SHIPS, SHIP, Fleet
from fastlife._engines.plane.packed import waking_loop
from fastlife._jit import DISABLED, inline
from fastlife._kernels.pointers import pointer
from fastlife._rules import Transition

# Tiles on each side of the largest soup. The rest of the arena is room to grow.
LARGEST_SOUP = 16
# A worker returns to Python after this many visits to tiles, about 0.1 s, so that Ctrl-C is prompt.
CALL_VISITS = 1 << 23
# An upper bound on the bytes that one worker's arenas and lists take.
WORKER_BYTES = 16 << 20
# Integers in a row of counters: two cache lines, so that workers share no line.
_COUNTERS = 16


class Workspace(NamedTuple):
    """The arrays of some Arenas and of their Fleets. Each array but `links` has a row for each arena."""

    bits: NDArray[np.uint32]
    links: NDArray[np.int32]
    queues: NDArray[np.int32]
    queued: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    changes: NDArray[np.uint8]
    ships: NDArray[np.void]
    phases: NDArray[np.uint32]
    sightings: NDArray[np.int64]


def new_workspace(arenas: int) -> Workspace:
    return Workspace(
        bits=memory.zeros((arenas, 2 * TILES * TILE), np.uint32),
        links=make_links(),
        queues=np.zeros((arenas, 2 * TILES), np.int32),
        queued=np.zeros((arenas, 2 * TILES), np.uint8),
        lengths=np.zeros((arenas, _COUNTERS), np.int64),
        changes=np.zeros((arenas, TILES), np.uint8),
        ships=np.zeros((arenas, MOST_SHIPS), SHIP),
        phases=np.empty((arenas, MOST_SHIPS * LONGEST_PERIOD * TILE), np.uint32),
        sightings=np.zeros((arenas, _COUNTERS), np.int64),
    )


@inline
def arena_of(space: Workspace, index: int, loops: tuple[int, int]) -> Arena:
    return Arena(
        pointer(space.bits[index]),
        pointer(space.links),
        pointer(space.queues[index]),
        pointer(space.queued[index]),
        pointer(space.lengths[index]),
        pointer(space.changes[index]),
        loops,
    )


@inline
def fleet_of(space: Workspace, index: int) -> Fleet:
    return Fleet(space.ships[index], pointer(space.phases[index]), pointer(space.sightings[index]))


def can_run(transition: Transition) -> bool:
    is_plain = transition.radius == 1 and transition.states == 2 and not transition.fills_space
    return is_plain and not DISABLED


def soups_from_stack(stack: Bytes) -> Soups:
    """Put each board of a stack in the middle of as few tiles as hold it."""
    count, height, width = stack.shape
    down, across = -(-height // TILE), -(-width // TILE)
    padded = np.zeros((count, down * TILE, across * TILE), np.uint8)
    top, left = -height % TILE // 2, -width % TILE // 2
    padded[:, top : top + height, left : left + width] = stack
    words = np.packbits(padded, bitorder="little").view(np.uint32).reshape(count, down, TILE, across)
    rows, columns = np.indices((down, across)).reshape(2, -1)
    numbers = (CENTRE - down // 2 + rows) * SIDE + CENTRE - across // 2 + columns
    bits = np.ascontiguousarray(words.swapaxes(2, 3)).reshape(-1, TILE)
    return Soups(np.arange(count + 1) * len(numbers), np.tile(numbers, count), bits)


def soups_from_tiles(patterns: Sequence[Tiles]) -> Soups:
    """Move each pattern, by whole tiles, so that its first tile is at the centre."""
    sizes = [len(each.keys) for each in patterns]
    starts = np.cumsum([0, *sizes])
    keys = np.concatenate([each.keys for each in patterns])
    rows, columns = (keys - keys[np.repeat(starts[:-1], sizes)] + CENTRE).T
    return Soups(starts, rows * SIDE + columns, np.concatenate([each.bits[:, 0] for each in patterns]))


def loops_for(transition: Transition) -> tuple[int, int]:
    """Return an Arena's `loops`."""
    even, odd = (waking_loop(transition, parity, counting=False, crowded=False) for parity in (0, 1))
    return even.address, odd.address
