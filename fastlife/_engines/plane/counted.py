"""Steps tiles with the uint8 kernel, which takes neighbourhoods up to half a tile in radius."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import TILE
from fastlife._engines.plane.pool import ACROSS, DIAGONAL, DOWN, ELAPSED, ITSELF, QUEUED, Pool, finish_step
from fastlife._engines.uint8 import step_block
from fastlife._jit import inline, kernel, parallel, prange
from fastlife._kernels.lines import pointer

MAX_TILE_RADIUS = TILE // 2

Bits = NDArray[np.uint32]
Bytes = NDArray[np.uint8]


@parallel
def run_step(workers: int, pool: Pool, radius: int, plan: NDArray[np.int64], scratch: Bytes) -> None:
    """Take one step, for which the pool must have room. `scratch` has a row for each worker."""
    parity = pool.state[ELAPSED] & 1
    length = pool.state[QUEUED + parity]
    bits, links, queue, changes = pool.bits, pool.links[parity], pool.queues[parity], pool.changes
    for index in prange(workers):
        worker = np.int64(index)
        start, stop = length * worker // workers, length * (worker + 1) // workers
        _visit(bits, parity, links, queue[start:stop], changes[start:stop], radius, plan, scratch[worker])
    finish_step(pool)


@kernel
def _visit(
    bits: Bits,
    parity: int,
    links: NDArray[np.int32],
    tiles: NDArray[np.int32],
    changes: Bytes,
    radius: int,
    plan: NDArray[np.int64],
    scratch: Bytes,
) -> None:
    side = TILE + 2 * radius
    padded, stepped = np.empty((side, side), np.uint8), np.empty((TILE, TILE), np.uint8)
    # The rows, and the columns, that the next step's other tiles read.
    margin = (1 << 2 * radius) - 1 << (0 if parity else TILE - 2 * radius)
    for visit, tile in enumerate(tiles):
        _unpack(bits[parity], parity, links[tile], padded)
        step_block(padded, stepped, plan, scratch)
        changed_columns = in_margin_rows = 0
        for layer in range(bits.shape[2]):
            for row in range(TILE):
                word, cells = 0, pointer(stepped[row])
                for column in range(TILE):
                    word |= (cells[column] >> layer & 1) << column
                difference = word ^ bits[1 - parity, tile, layer, row]
                bits[1 - parity, tile, layer, row] = word
                changed_columns |= difference
                in_margin_rows |= difference * (margin >> row & 1)
        changes[visit] = (
            (changed_columns != 0) << ITSELF
            | (changed_columns & margin != 0) << ACROSS
            | (in_margin_rows != 0) << DOWN
            | (in_margin_rows & margin != 0) << DIAGONAL
        )


@inline
def _unpack(bits: Bits, parity: int, links: NDArray[np.int32], padded: Bytes) -> None:
    """The top left of the square of four linked tiles, or for odd parity its bottom right."""
    side = len(padded)
    skipped = parity * (2 * TILE - side)
    padded[:] = 0
    for row in range(side):
        down, within = divmod(row + skipped, TILE)
        west, east = links[2 * down ^ 3 * parity], links[2 * down + 1 ^ 3 * parity]
        cells = pointer(padded[row])
        for layer in range(bits.shape[1]):
            word = (np.int64(bits[east, layer, within]) << TILE | bits[west, layer, within]) >> skipped
            for column in range(side):
                cells[column] |= (word >> column & 1) << layer
