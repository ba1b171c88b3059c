"""The tiles, the links and hash table that find them, and the queues of those that are awake."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bits, Bytes, Integers
from fastlife._base.errors import LimitError
from fastlife._cells import LIMIT, TILE
from fastlife._engines.tiles.visits import ACROSS, AHEAD, DIAGONAL, DOWN, ITSELF
from fastlife._jit import inline, lean_kernel, plain_loops
from fastlife._kernels.pointers import address_of, pointer
from fastlife._kernels.vectors import LINE_BYTES, any_set, load, pack_bytes, splat, store, trailing_zeros

# Positions in `Pool.state`: the tiles in use, the generations stepped, the visits made, whether a tile lies
# beyond LAST_KEY, and how many links lead to no tile. The length of the queue of parity p is at QUEUED + p.
TILES, ELAPSED, VISITS, AT_LIMIT, LOOSE_LINKS, QUEUED = range(6)
# Tile 0 is always empty, and stands for every tile that does not exist.
NO_TILE = 0
# The largest row or column of a tile whose cells, and whose neighbours' cells, all have valid coordinates.
LAST_KEY = LIMIT // TILE - 3
# The most tiles in a pool. Positions in `links`, four to a tile, must fit in 32 bits.
MAX_TILES = 1 << 30
# The flags that `pack_bytes` reads at once. Arrays of flags have this many spare zeros at their ends.
_FLAGS_AT_ONCE = 64
# A pattern of up to this many tiles rests between steps, and takes a small pool for each.
MOST_RESTING_TILES = 256
# Room in a small pool, for each resting tile: the tile, its three other readers, and one more to grow into.
SMALL_POOL_TILES = 5 * MOST_RESTING_TILES


class Pool(NamedTuple):
    """The arrays of a plane's tiles.

    A first index of length 2 is the parity of the generation that is held, or stepped from.
    """

    bits: NDArray[np.uint32]  # (2, capacity, layers, 32)
    links: NDArray[np.int32]  # (2, capacity, 4): the tiles that each tile reads
    queues: NDArray[np.int32]  # (2, capacity + AHEAD): the tiles that are awake
    queued: NDArray[np.uint8]  # (2, capacity and some zeros): whether a tile is in the queue
    changes: NDArray[np.uint8]  # for each visit, a bit for each reader still to wake; 0 between steps
    keys: NDArray[np.int64]  # (capacity, 2): row and column, in tiles
    table: NDArray[np.int32]  # a hash table from keys to tiles, with open addressing, at most half full
    state: NDArray[np.int64]


def new_pool(capacity: int, layers: int, max_memory: int | None, held: int = 0) -> Pool:
    """An empty pool, which must fit in `max_memory` beside `held` bytes."""
    if capacity > MAX_TILES:
        raise LimitError(f"the pattern needs room for {capacity:,} tiles, and the plane has {MAX_TILES:,}")
    nbytes, what = pool_bytes(capacity, layers), f"a plane with room for {capacity:,} tiles"
    if max_memory is not None and nbytes <= max_memory < nbytes + held:
        memory.require(nbytes + held, f"moving to {what}", max_memory)
    memory.require(nbytes, what, max_memory)
    block = memory.zeros(nbytes, np.uint8)
    pool = Pool(
        *[np.ndarray(shape, dtype, block, start) for shape, dtype, start in _places(capacity, layers)[0]]
    )
    pool.state[TILES] = 1
    return pool


# For each number of layers, a small pool that no engine is using. Making one takes longer than a short step.
_idle: dict[int, Pool] = {}


def small_pool(layers: int) -> Pool:
    """An empty pool of SMALL_POOL_TILES."""
    if (pool := _idle.pop(layers, None)) is None:
        return new_pool(SMALL_POOL_TILES, layers, None)
    _clear(pool.bits, pool.links, pool.queued, pool.table, pool.state)
    return pool


def give_back(pool: Pool) -> None:
    """Keep a pool for `small_pool`, if it has that size. Nothing may refer to its arrays any more."""
    if len(pool.keys) == SMALL_POOL_TILES:
        _idle[pool.bits.shape[2]] = pool


def pool_bytes(capacity: int, layers: int) -> int:
    return _places(capacity, layers)[1]


@functools.lru_cache(maxsize=256)
def _places(capacity: int, layers: int) -> tuple[list[tuple[tuple[int, ...], np.dtype[Any], int]], int]:
    """Each array's shape, type and start in one block of memory, and the size of that block."""
    places, size = [], 0
    for shape, dtype in _layout(capacity, layers):
        places.append((shape, np.dtype(dtype), size))
        size += -(-math.prod(shape) * np.dtype(dtype).itemsize // LINE_BYTES) * LINE_BYTES
    return places, size


def _layout(capacity: int, layers: int) -> tuple[tuple[tuple[int, ...], DTypeLike], ...]:
    """The shape and type of each array of a pool."""
    return (
        ((2, capacity, layers, TILE), np.uint32),
        ((2, capacity, 4), np.int32),
        ((2, capacity + AHEAD), np.int32),
        ((2, capacity + _FLAGS_AT_ONCE), np.uint8),
        ((capacity + _FLAGS_AT_ONCE,), np.uint8),
        ((capacity, 2), np.int64),
        ((2 << (capacity - 1).bit_length(),), np.int32),
        ((QUEUED + 2,), np.int64),
    )


@inline
def _slot(keys: NDArray[np.int64], table: NDArray[np.int32], row: int, column: int) -> int:
    """Where a key is in the table, or the empty slot where it belongs."""
    mixed = np.uint64(row) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(column)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    mask = len(table) - 1
    slot: int = np.int64(mixed >> np.uint64(32)) & mask  # type: ignore[assignment]
    while table[slot] != NO_TILE and (keys[table[slot], 0] != row or keys[table[slot], 1] != column):
        slot = slot + 1 & mask
    return slot


@inline
def tile_at(pool: Pool, row: int, column: int) -> int:
    """The tile with this key, made and linked if there was none. The caller ensures there is room."""
    keys, table, links = pool.keys, pool.table, pool.links
    slot = _slot(keys, table, row, column)
    found: int = table[slot]
    if found != NO_TILE:
        return found
    tile: int = pool.state[TILES]
    pool.state[TILES] += 1
    pool.state[AT_LIMIT] |= abs(row) > LAST_KEY or abs(column) > LAST_KEY
    table[slot], keys[tile, 0], keys[tile, 1] = tile, row, column
    for parity in range(2):
        for link in range(4):
            down, across = _towards(parity, link)
            other = table[_slot(keys, table, row + down, column + across)]
            if other != NO_TILE:
                links[parity, tile, link], links[1 - parity, other, link] = other, tile
            if link != ITSELF:
                pool.state[LOOSE_LINKS] += 1 if other == NO_TILE else -1
    return tile


@inline
def _towards(parity: int, link: int) -> tuple[int, int]:
    """The rows and columns of tiles from a tile to the one that it reads by `link`, at this parity."""
    return (link >> 1) * (1 - 2 * parity), (link & 1) * (1 - 2 * parity)


@inline
def _enqueue(pool: Pool, parity: int, tile: int) -> None:
    if not pool.queued[parity, tile]:
        pool.queued[parity, tile] = 1
        pool.queues[parity, pool.state[QUEUED + parity]] = tile
        pool.state[QUEUED + parity] += 1


@register_jitable  # type: ignore[untyped-decorator]
def room_needed(state: NDArray[np.int64]) -> int:
    """A capacity that the next step cannot overflow.

    A step makes at most three tiles for each visit, and only at the end of a *loose* link: one to no tile.
    """
    # Links come in opposite pairs, so half of the loose ones point each way.
    visited, loose = 3 * state[QUEUED + (state[ELAPSED] & 1)], state[LOOSE_LINKS] // 2
    needed: int = state[TILES] + 1 + (visited if visited < loose else loose)
    return needed


@inline
def must_stop(pool: Pool, step: int, last_visit: int) -> bool:
    """Whether a call must return before its step number `step`.

    A call stops when its visits have passed `last_visit`, or when the pool may lack room. After its first
    step, a call also stops when no tile is awake, or when a tile lies beyond LAST_KEY.
    """
    state = pool.state
    is_halted = step > 0 and (state[QUEUED] + state[QUEUED + 1] == 0 or state[AT_LIMIT] != 0)
    stops: bool = is_halted or state[VISITS] > last_visit or room_needed(state) > len(pool.keys)
    return stops


@inline
def finish_step(pool: Pool) -> None:
    """Queue the tiles that `changes` names, making any that are missing, and count the generation."""
    parity = pool.state[ELAPSED] & 1
    visits = pool.state[QUEUED + parity]
    for first in range(0, visits, _FLAGS_AT_ONCE):
        pending = pack_bytes(pointer(pool.changes), first)
        while pending:
            visit = first + trailing_zeros(pending)
            pending &= pending - np.uint64(1)
            tile = pool.queues[parity, visit]
            for link in range(4):
                if pool.changes[visit] >> link & 1:
                    down, across = _towards(parity, link)
                    reader = tile_at(pool, pool.keys[tile, 0] + down, pool.keys[tile, 1] + across)
                    _enqueue(pool, 1 - parity, reader)
            pool.changes[visit] = 0
    pool.state[QUEUED + parity] = 0
    pool.state[VISITS] += visits
    pool.state[ELAPSED] += 1


@inline
def queue_in_order(pool: Pool, parity: int) -> None:
    """Make a queue from its flags, in the order of the tiles' memory."""
    queued, queue, length = pointer(pool.queued[parity]), pointer(pool.queues[parity]), 0
    for first in range(0, pool.state[TILES], _FLAGS_AT_ONCE):
        flags = pack_bytes(queued, first)
        while flags:
            queue[length] = first + trailing_zeros(flags)
            length += 1
            flags &= flags - np.uint64(1)
    pool.state[QUEUED + parity] = length


@inline
def _copy_tile(source: NDArray[np.uint32], target: NDArray[np.uint32]) -> None:
    for row in range(0, source.size, LINE_BYTES // 4):
        store(pointer(target), row, load(pointer(source), row))


@inline
def _wake_for_edit(pool: Pool, row: int, column: int) -> int:
    """Wake the tile with this key and its readers, and return the tile. There must be room for all four."""
    parity = pool.state[ELAPSED] & 1
    for link in (DIAGONAL, DOWN, ACROSS, ITSELF):
        down, across = _towards(1 - parity, link)
        tile = tile_at(pool, row + down, column + across)
        _enqueue(pool, parity, tile)
    # An edited tile no longer follows from its inputs, so it must be computed again even if they repeat.
    _enqueue(pool, 1 - parity, tile)
    return tile


@lean_kernel
@plain_loops
def _clear(
    bits: Bits, links: NDArray[np.int32], queued: Bytes, table: NDArray[np.int32], state: Integers
) -> None:
    """Empty a pool. Its arrays are passed one by one, since Numba is slow to find the type of a Pool."""
    for parity in range(2):
        _zero_lines(address_of(bits[parity]), state[TILES] * bits.strides[1])
        slots, flags = pointer(links[parity]), pointer(queued[parity])
        for link in range(4 * state[TILES]):
            slots[link] = flags[link >> 2] = NO_TILE
    _zero_lines(address_of(table), 4 * len(table))
    for place in range(len(state)):
        state[place] = place == TILES


@inline
def _zero_lines(address: int, nbytes: int) -> None:
    for start in range(0, nbytes, LINE_BYTES):
        store(address, start, splat(0))


@lean_kernel
@plain_loops
def set_tiles(pool: Pool, keys: NDArray[np.int64], bits: NDArray[np.uint32], down: int, across: int) -> None:
    """Replace tiles of the current generation. Each goes to its key, moved `down` and `across` in tiles."""
    for index in range(len(keys)):
        tile = _wake_for_edit(pool, keys[index, 0] + down, keys[index, 1] + across)
        _copy_tile(bits[index], pool.bits[pool.state[ELAPSED] & 1, tile])


@lean_kernel
@plain_loops
def get_tiles(pool: Pool, keys: NDArray[np.int64], bits: NDArray[np.uint32]) -> int:
    """Copy out the current tiles that hold cells, in reading order, and return their number.

    The tiles are sorted by insertion, which suits only a few of them.
    """
    source, size, count = pointer(pool.bits[pool.state[ELAPSED] & 1]), bits[0].size, 0
    stored, order = pointer(pool.keys), pointer(keys)  # `order` lists the tiles before it gets their keys.
    for tile in range(pool.state[TILES]):
        cells = splat(0)
        for word in range(tile * size, (tile + 1) * size, LINE_BYTES // 4):
            cells |= load(source, word)
        if any_set(cells):
            place, row, column = count, stored[2 * tile], stored[2 * tile + 1]
            while place:
                before = order[2 * place - 2]
                if stored[2 * before] < row + (stored[2 * before + 1] < column):
                    break
                order[2 * place] = before
                place -= 1
            order[2 * place] = tile
            count += 1
    for place in range(count):
        tile = order[2 * place]
        order[2 * place], order[2 * place + 1] = stored[2 * tile], stored[2 * tile + 1]
        for word in range(0, size, LINE_BYTES // 4):
            store(pointer(bits), place * size + word, load(source, tile * size + word))
    return count


@lean_kernel
@plain_loops
def set_points(
    pool: Pool, rows: NDArray[np.int64], columns: NDArray[np.int64], states: NDArray[np.uint8]
) -> None:
    """Replace single cells of the current generation, in order.

    `rows` and `columns` count from cell (0, 0) of the current buffers, not from the plane's origin.
    """
    for index in range(len(rows)):
        row, column = rows[index], columns[index]
        tile = _wake_for_edit(pool, row >> 5, column >> 5)
        bits, bit = pool.bits[pool.state[ELAPSED] & 1, tile], column & 31
        for layer in range(len(bits)):
            bits[layer, row & 31] = bits[layer, row & 31] & ~(1 << bit) | (states[index] >> layer & 1) << bit


@lean_kernel
@plain_loops
def find_tiles(pool: Pool, top: int, left: int, found: NDArray[np.int32]) -> None:
    """Fill `found` with the tiles of a rectangle of keys."""
    for row in range(found.shape[0]):
        for column in range(found.shape[1]):
            found[row, column] = pool.table[_slot(pool.keys, pool.table, top + row, left + column)]


@lean_kernel
@plain_loops
def find_used(pool: Pool, used: NDArray[np.uint8]) -> None:
    """Set `used[tile]` to whether the tile is awake or holds a cell, at either parity."""
    size, even, odd = pool.bits[0, 0].size, pointer(pool.bits[0]), pointer(pool.bits[1])
    for tile in range(len(used)):
        cells = splat(0)
        for row in range(tile * size, (tile + 1) * size, LINE_BYTES // 4):
            cells |= load(even, row) | load(odd, row)
        used[tile] = any_set(cells) | pool.queued[0, tile] | pool.queued[1, tile]


@lean_kernel
@plain_loops
def move_tiles(old: Pool, tiles: NDArray[np.int64], new: Pool) -> None:
    """Copy `tiles` to a pool that lacks them. They keep the given order in its memory and its queues."""
    for tile in tiles:
        moved = tile_at(new, old.keys[tile, 0], old.keys[tile, 1])
        for parity in range(2):
            _copy_tile(old.bits[parity, tile], new.bits[parity, moved])
            if old.queued[parity, tile]:
                _enqueue(new, parity, moved)
