"""The algebra on lists of tiles. A result may lie beyond the plane, which `plane.py` checks."""

from __future__ import annotations

import numpy as np

from fastlife._base import memory
from fastlife._base.array_types import Bits, Integers
from fastlife._cells.algebra import kernels
from fastlife._cells.algebra.terms import ADDING, MATCH, Operation, Turn
from fastlife._cells.box import TILE, Box
from fastlife._cells.nodes import Nodes
from fastlife._cells.tiles import PlacedTiles, Tiles

# Bytes in one layer of a tile.
TILE_BYTES = 4 * TILE


def bbox(cells: PlacedTiles) -> Box | None:
    tiles = cells.stored
    if not len(tiles.keys):
        return None
    (top, left, bottom, right), (down, across) = kernels.find_edges(tiles.keys, tiles.bits), cells.corner
    return Box(int(top) + down, int(left) + across, int(bottom) + down, int(right) + across)


def joined(ours: PlacedTiles, theirs: PlacedTiles, operation: Operation) -> PlacedTiles:
    first, second, adds = ours.stored, theirs.stored, operation.code in ADDING
    down, rows = divmod(ours.corner[0] - theirs.corner[0], TILE)
    across, columns = divmod(ours.corner[1] - theirs.corner[1], TILE)
    if adds:
        require_tiles(len(second.keys), first.layers)
    most = len(first.keys) + (4 * len(second.keys) if adds else 0) + 1
    keys, sources = np.empty((most, 2), np.int64), np.empty((most, kernels.SOURCES), np.int32)
    parts = parts_for(operation, rows, columns)
    count = kernels.pair_tiles(first.keys, second.keys, down, across, parts, adds, keys, sources)
    bits = joined_bits(first.bits, second.bits, sources[:count], (rows, columns), operation, keys)
    keys.resize((len(bits), 2), refcheck=False)
    return PlacedTiles(Tiles(keys, bits), ours.corner)


def parts_for(operation: Operation, rows: int, columns: int) -> int:
    """Return a bit for each of sources 1 to 4 that matters if the lattices are offset by these cells."""
    if operation.code == MATCH:
        return 0b1111
    return (0b11 if columns else 0b01) * (0b101 if rows else 0b001)


def joined_bits(
    ours: Bits, theirs: Bits, sources: Nodes, offset: tuple[int, int], operation: Operation, keys: Integers
) -> Bits:
    """The tiles that these sources give, without the empty ones. Their `keys` move to the front."""
    layers = ours.shape[1]
    require_tiles(len(sources), layers)
    bits = np.empty((len(sources) + 1, layers, TILE), np.uint32)
    wide = np.empty((theirs.shape[1] + 1, 2 * TILE), np.uint64)
    count = kernels.join_tiles(ours, theirs, sources, *offset, *operation, keys, bits, wide)
    bits.resize((count, layers, TILE), refcheck=False)
    return bits


def turned(cells: PlacedTiles, turn: Turn) -> PlacedTiles:
    """The cells turned as `Turn.of_box` turns a box."""
    keys = cells.stored.keys[:, ::-1] if turn.transposes else cells.stored.keys
    keys = keys ^ np.array([-turn.flips_rows, -turn.flips_columns])
    order = np.lexsort(keys.T[::-1])
    tiles = Tiles(keys.take(order, axis=0), turned_bits(cells.stored.bits.take(order, axis=0), turn))
    return PlacedTiles(tiles, turn.of_box(Box(*cells.corner, *cells.corner))[:2])


def turned_bits(bits: Bits, turn: Turn) -> Bits:
    """Each of (..., 32) squares, turned. `bits` is contiguous, and is overwritten."""
    kernels.turn_squares(bits.reshape(-1, TILE), turn.transposes, turn.flips_columns)
    return bits[..., ::-1].copy() if turn.flips_rows else bits


def cropped(cells: PlacedTiles, box: Box) -> PlacedTiles:
    box = box.moved(-cells.corner[0], -cells.corner[1])
    tiles = cells.stored.under(box)
    return PlacedTiles(tiles.recoded(lambda bits: bits & tiles.mask_for(box)), cells.corner)


def require_tiles(count: int, layers: int) -> None:
    if (nbytes := count * layers * TILE_BYTES) >= memory.COUNTED_FROM:  # The message is slow to make.
        memory.require(nbytes, f"a pattern of {count:,} tiles")
