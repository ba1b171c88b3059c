"""Steps tiles with the uint8 kernel, which takes neighbourhoods up to half a tile in radius.

A visit unpacks a tile and its margin into bytes, steps them, and packs the result. Only the rows that a
live cell can reach are stepped, since a small ship fills few of them.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bits, Bytes, Integers
from fastlife._cells import TILE
from fastlife._engines.plane.pool import ELAPSED, QUEUED, VISITS, Pool, finish_step, must_stop
from fastlife._engines.tiles.visits import ACROSS, DIAGONAL, DOWN, ITSELF
from fastlife._engines.uint8 import step_block
from fastlife._jit import inline, plain_loops
from fastlife._kernels.calls import coordinator, share
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import LANES, bit_count, load, pack_bytes, splat, store, unpack_bytes

# The largest radius, in cells. A row of a tile and its two margins then fills a word of 64 bits.
MAX_TILE_RADIUS = TILE // 2

# A worker's scratch memory starts with three areas, each with a vector's bytes to spare:
#     | a tile and its widest margin | the stepped tile | one vector |
_STEPPED_AT = (TILE + 2 * MAX_TILE_RADIUS) ** 2 + LANES
_VECTOR_AT = _STEPPED_AT + TILE * TILE + LANES
TILE_BYTES = _VECTOR_AT + LANES


@coordinator
@plain_loops
def run_steps(
    team: int,
    workers: int,
    pool: Pool,
    radius: int,
    plans: tuple[Integers, Integers],
    scratch: Bytes,
    visits: int,
    growth: Integers,
) -> None:
    """Step a generation for each column of `growth`, stopping early when `must_stop` says so.

    `visits` is about the most visits to make. `plans` has a uint8 plan for each parity. `scratch` has a row
    for each worker, with TILE_BYTES more than a plan needs. `growth[worker, step]` gets the change in
    population since two generations before.
    """
    last_visit = pool.state[VISITS] + visits
    for step in range(growth.shape[1]):
        if must_stop(pool, step, last_visit):
            return
        parity = pool.state[ELAPSED] & 1
        tiles = pool.queues[parity, : pool.state[QUEUED + parity]]
        job = pool.bits, parity, pool.links[parity], tiles, pool.changes, radius, plans[parity], scratch
        share(team, workers, _visit, (*job, growth, step))
        for tile in tiles:
            pool.queued[parity, tile] = 0
        finish_step(pool)


@inline
def _visit(
    worker: int,
    workers: int,
    bits: Bits,
    parity: int,
    links: NDArray[np.int32],
    tiles: NDArray[np.int32],
    changes: Bytes,
    radius: int,
    plan: Integers,
    scratch: Bytes,
    growth: Integers,
    step: int,
) -> None:
    padded, side, grown = pointer(scratch[worker]), TILE + 2 * radius, 0
    stepped, vector = offset(padded, _STEPPED_AT), offset(padded, _VECTOR_AT)
    # The rows, and the columns, that the next step's other tiles read.
    margin = (1 << 2 * radius) - 1 << (0 if parity else TILE - 2 * radius)
    for visit in range(len(tiles) * worker // workers, len(tiles) * (worker + 1) // workers):
        tile = tiles[visit]
        first, last = _unpack(bits[parity], parity, links[tile], side, padded, vector)
        top, bottom = max(0, first - 2 * radius), min(TILE, last + 1)
        if top < bottom:
            step_block(padded, stepped, TILE, (top, bottom), plan, offset(padded, TILE_BYTES))
        changed_columns = in_margin_rows = 0
        for row in range(TILE):
            before = after = 0
            for layer in range(bits.shape[2]):
                old, new = int(np.int64(bits[1 - parity, tile, layer, row])), 0
                if top <= row < bottom:
                    store(vector, 0, load(stepped, row * TILE, np.uint8) & splat(1 << layer, np.uint8))
                    new = int(np.int64(pack_bytes(vector, 0))) & 0xFFFFFFFF
                bits[1 - parity, tile, layer, row] = new
                before, after = before | old, after | new
                changed_columns |= old ^ new
                in_margin_rows |= (old ^ new) * (margin >> row & 1)
            grown += bit_count(after) - bit_count(before)
        changes[visit] = (
            (changed_columns != 0) << ITSELF
            | (changed_columns & margin != 0) << ACROSS
            | (in_margin_rows != 0) << DOWN
            | (in_margin_rows & margin != 0) << DIAGONAL
        )
    growth[worker, step] = grown


@inline
def _unpack(
    bits: Bits, parity: int, links: NDArray[np.int32], side: int, padded: Pointer, vector: Pointer
) -> tuple[int, int]:
    """Unpack the top left of the square of four linked tiles, or for odd parity its bottom right.

    Returns the first and the last row that holds a cell, or else `side` and -1.
    """
    skipped, first, last = parity * (2 * TILE - side), side, -1
    for row in range(side):
        down, within = (row + skipped) >> 5, (row + skipped) & 31
        west, east = links[2 * down ^ 3 * parity], links[2 * down + 1 ^ 3 * parity]
        states = splat(0, np.uint8)
        for layer in range(bits.shape[1] - 1, -1, -1):
            word = (np.int64(bits[east, layer, within]) << TILE | bits[west, layer, within]) >> skipped
            states += states
            if word << 2 * TILE - side:
                first, last = min(first, row), row
                unpack_bytes(vector, 0, word)
                states |= load(vector, 0, np.uint8)
        store(padded, row * side, states)  # What lies past the row's end, the next row overwrites.
    return first, last
