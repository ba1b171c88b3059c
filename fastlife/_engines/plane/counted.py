"""Steps tiles with the uint8 kernel, which takes neighbourhoods up to half a tile in radius."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bits, Bytes
from fastlife._cells import TILE
from fastlife._engines.plane.pool import ELAPSED, QUEUED, Pool, finish_step
from fastlife._engines.tiles.visits import ACROSS, DIAGONAL, DOWN, ITSELF
from fastlife._engines.uint8 import step_block
from fastlife._jit import inline
from fastlife._kernels.calls import coordinator, share
from fastlife._kernels.pointers import Pointer, offset, pointer

MAX_TILE_RADIUS = TILE // 2


# A worker's scratch memory starts with room for a tile and its widest margin, and for the stepped tile.
_PADDED_BYTES = (TILE + 2 * MAX_TILE_RADIUS) ** 2
TILE_BYTES = _PADDED_BYTES + TILE * TILE


@coordinator
def run_step(
    team: int, workers: int, pool: Pool, radius: int, plan: NDArray[np.int64], scratch: Bytes
) -> None:
    """Take one step, for which the pool must have room.

    `scratch` has a row for each worker, of TILE_BYTES more than the plan needs.
    """
    parity = pool.state[ELAPSED] & 1
    tiles = pool.queues[parity, : pool.state[QUEUED + parity]]
    job = pool.bits, parity, pool.links[parity], tiles, pool.changes, radius, plan, scratch
    share(team, workers, _visit, job)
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
    plan: NDArray[np.int64],
    scratch: Bytes,
) -> None:
    padded = pointer(scratch[worker])
    stepped = offset(padded, _PADDED_BYTES)
    # The rows, and the columns, that the next step's other tiles read.
    margin = (1 << 2 * radius) - 1 << (0 if parity else TILE - 2 * radius)
    for visit in range(len(tiles) * worker // workers, len(tiles) * (worker + 1) // workers):
        tile = tiles[visit]
        _unpack(bits[parity], parity, links[tile], padded, TILE + 2 * radius)
        step_block(padded, stepped, TILE, plan, offset(padded, TILE_BYTES))
        changed_columns = in_margin_rows = 0
        for layer in range(bits.shape[2]):
            for row in range(TILE):
                word, cells = 0, offset(stepped, row * TILE)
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
def _unpack(bits: Bits, parity: int, links: NDArray[np.int32], padded: Pointer, side: int) -> None:
    """The top left of the square of four linked tiles, or for odd parity its bottom right."""
    skipped = parity * (2 * TILE - side)
    for cell in range(side * side):
        padded[cell] = 0
    for row in range(side):
        down, within = divmod(row + skipped, TILE)
        west, east = links[2 * down ^ 3 * parity], links[2 * down + 1 ^ 3 * parity]
        cells = offset(padded, row * side)
        for layer in range(bits.shape[1]):
            word = (np.int64(bits[east, layer, within]) << TILE | bits[west, layer, within]) >> skipped
            for column in range(side):
                cells[column] |= (word >> column & 1) << layer
