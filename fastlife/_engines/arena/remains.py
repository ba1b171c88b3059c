"""Lists the cells that soups leave, over all their phases.

Each cell is listed as a key, so that sorting puts a batch in reading order, soup by soup:

    | soup | row: 14 bits | column: 13 bits | 1 if the cell is alive only in another phase |

Erased ships are listed in rows of their own, below the arena.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells.box import TILE
from fastlife._engines.arena import arena as tiles
from fastlife._engines.arena import batches, settling, ships
from fastlife._engines.arena.arena import SIDE, TILES, Arena, Soups, grown, rows_of
from fastlife._engines.arena.batches import CALL_VISITS, Workspace
from fastlife._engines.arena.settling import SETTLED, TOO_LARGE, WAITING, Budget, Ending
from fastlife._jit import inline, plain_loops
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import trailing_zeros
from fastlife._rules import Transition

# Widths of a key's fields, in bits: enough for the arena, and for the rows of `MOST_SHIPS` ships below it.
ROW_BITS, COLUMN_BITS = 14, 13
# The difference between the keys of a cell and of the cell below it.
ROW_KEY = 2 << COLUMN_BITS
# Cells that one soup may list, over all its phases.
MOST_KEYS = 1 << 17


class _List(NamedTuple):
    """Where one soup's cells are listed."""

    keys: Pointer
    first_key: int  # of row 0 and column 0


def list_remains(
    soups: Soups, transition: Transition, limit: int, space: Workspace, stages: Integers
) -> Iterator[Integers]:
    """Run the soups whose `stages` are WAITING, and yield the keys of those that settle in time, in parts."""
    workers, budget = len(space.bits), Budget(limit, 0)
    keys, listed = np.empty((workers, 4 * MOST_KEYS), np.int64), np.zeros(workers, np.int64)
    while WAITING in stages:
        _list_share(workers, soups, budget, space, batches.loops_for(transition), stages, keys, listed)
        yield np.concatenate([row[:count] for row, count in zip(keys, listed, strict=True)])


@parallel
@plain_loops
def _list_share(
    worker: int,
    workers: int,
    soups: Soups,
    budget: Budget,
    space: Workspace,
    loops: tuple[int, int],
    stages: Integers,
    keys: Integers,
    listed: Integers,
) -> None:
    """Run soups for one call's visits, or until the worker's row of `keys` may have no room for another."""
    arena, fleet = batches.arena_of(space, worker, loops), batches.fleet_of(space, worker)
    total = visits = 0
    for soup in range(worker, len(stages), workers):
        if stages[soup] == WAITING and visits < CALL_VISITS and total + 2 * MOST_KEYS <= keys.shape[1]:
            ending = settling.settle(arena, fleet, soups, soup, budget)
            stages[soup] = ending.stage
            if ending.stage == SETTLED:
                found = _List(offset(pointer(keys[worker]), total), (soup << ROW_BITS) * ROW_KEY)
                count = _list_soup(arena, fleet, ending, found)
                if count > MOST_KEYS or ending.generation > budget.generations:
                    stages[soup] = TOO_LARGE
                else:
                    total += count
            settling.clear(arena, ending)
            visits += ending.visits
    listed[worker] = total


@inline
def _list_soup(arena: Arena, fleet: ships.Fleet, ending: Ending, found: _List) -> int:
    """List a settled soup's cells, and return how many keys there are. More than MOST_KEYS is a failure."""
    count, box = 0, grown(ending.box, 1)
    for index in range(ending.erased):
        count = _list_rows(ships.phase_rows(fleet, index, 0), (SIDE + index) * TILE * ROW_KEY, found, count)
    for parity in range(2):  # The odd buffer holds the generation before.
        for row in range(box[0], box[2]):
            for tile in range(row * SIDE + box[1], row * SIDE + box[3]):
                count = _list_rows(rows_of(arena, parity, tile), _key(tile, parity) + parity, found, count)
    for generation in range(1, ending.period):
        parity = generation & 1
        tiles.step(arena, 1 - parity)
        for index in range(arena.lengths[parity]):  # Every tile that has changed is awake.
            tile = arena.queues[parity * TILES + index]
            count = _list_rows(rows_of(arena, parity, tile), _key(tile, parity) + 1, found, count)
    return count


@inline
def _key(tile: int, parity: int) -> int:
    """Return the key of a tile's first cell. The odd buffer is staggered."""
    return (tile // SIDE * TILE + parity) * ROW_KEY + 2 * (tile % SIDE * TILE + parity)


@inline
def _list_rows(rows: Pointer, corner_key: int, found: _List, count: int) -> int:
    """Add a key for each live cell of a tile, and return the new `count` of keys."""
    for row in range(0 if count > MOST_KEYS or tiles.is_empty(rows) else TILE):
        word = np.uint64(rows[row])
        while word:
            found.keys[count] = found.first_key + corner_key + row * ROW_KEY + 2 * trailing_zeros(word)
            count += 1
            word &= word - np.uint64(1)
    return count
