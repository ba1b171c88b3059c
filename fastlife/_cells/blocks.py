"""Counts packed cells in a lattice of blocks, such as those under the pixels of a picture."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Floats, Integers
from fastlife._cells.box import TILE, Box, bands

if TYPE_CHECKING:
    from fastlife._cells.cells import Cells
    from fastlife._cells.tiles import Tiles


# Tiles counted at a time: their rows, and the temporaries made from them, stay in the cache.
TILE_BATCH = 4096


def count_board(board: Cells, rows: Integers, columns: Integers) -> Floats:
    """The cells left of an edge are those of the words before it, and the low bits of the word it cuts."""
    counts = np.zeros((len(rows) - 1, len(columns) - 1), np.float32)
    box = Box(int(rows[0]), int(columns[0]), int(rows[-1]), int(columns[-1])).intersection(board.extent())
    if box is None:
        return counts
    offsets = np.clip(columns, box.left, box.right) - box.left
    whole_words = offsets >> 6
    low_bits = (np.uint64(1) << (offsets & 63).astype(np.uint64)) - np.uint64(1)
    cuts_words = low_bits.any()
    for band in bands(box.shape, board.layers):
        words = board.read(band.moved(box.top, box.left)).words
        occupied = words[0] if board.layers == 1 else np.bitwise_or.reduce(words, axis=0)
        if not occupied.any():
            continue
        limits = np.clip(rows, box.top + band.top, box.top + band.bottom) - (box.top + band.top)
        block_rows = np.flatnonzero(np.diff(limits))
        limits = limits[block_rows[0] : block_rows[-1] + 2]
        running = np.cumsum(_sum_rows(np.bitwise_count(occupied), limits), axis=1, dtype=np.int64)
        left_of_edge = np.pad(running, ((0, 0), (1, 0)))[:, whole_words]
        if cuts_words:
            cut = occupied.take(whole_words, axis=1, mode="clip") & low_bits
            left_of_edge += _sum_rows(np.bitwise_count(cut), limits)
        counts[block_rows] += np.diff(left_of_edge, axis=1)
    return counts


def _sum_rows(values: NDArray[np.uint8], limits: Integers) -> NDArray[np.uint32]:
    """Like np.add.reduceat, which is many times slower along this axis."""
    groups = itertools.pairwise(limits.tolist())
    return np.array([values[top:bottom].sum(axis=0, dtype=np.uint32) for top, bottom in groups])


def count_tiles(tiles: Tiles, rows: Integers, columns: Integers, counts: Floats | None = None) -> Floats:
    """Cut each tile where blocks meet, and add up the pieces. The empty plane between costs nothing."""
    if counts is None:
        counts = np.zeros((len(rows) - 1, len(columns) - 1), np.float32)
    for start in range(0, len(tiles.keys), TILE_BATCH):
        tops, lefts = tiles.keys[start : start + TILE_BATCH].T * TILE
        seen = (
            (tops + TILE > rows[0]) & (tops < rows[-1]) & (lefts + TILE > columns[0]) & (lefts < columns[-1])
        )
        if not seen.any():
            continue
        occupied = np.bitwise_or.reduce(tiles.bits[start : start + TILE_BATCH][seen], axis=1)
        block_rows, row_cuts = _cut_tiles(tops[seen], rows)
        block_columns, column_cuts = _cut_tiles(lefts[seen], columns)
        masks = np.diff(np.int64(1) << column_cuts, axis=1).astype(np.uint32)
        above = np.zeros((len(occupied), TILE + 1), np.uint16)
        for mask, block_column in zip(masks.T, block_columns.T, strict=True):
            np.cumsum(np.bitwise_count(occupied & mask[:, np.newaxis]), axis=1, out=above[:, 1:])
            pieces = np.diff(np.take_along_axis(above, row_cuts, axis=1), axis=1)
            blocks = block_rows * counts.shape[1] + block_column[:, np.newaxis]
            np.add.at(counts.reshape(-1), blocks.ravel(), pieces.ravel().astype(np.float32))
    return counts


def _cut_tiles(starts: Integers, edges: Integers) -> tuple[Integers, Integers]:
    """Along one axis: the (N, K) blocks that N tiles touch, and the (N, K + 1) offsets where those meet.

    A tile that touches fewer than K blocks gets empty pieces.
    """
    blocks = len(edges) - 1
    first, last = np.clip(np.searchsorted(edges, [starts, starts + TILE - 1], "right") - 1, 0, blocks - 1)
    touched = np.minimum(first[:, np.newaxis] + np.arange((last - first).max() + 2), blocks)
    starts = starts[:, np.newaxis]
    return np.minimum(touched[:, :-1], blocks - 1), np.clip(edges[touched], starts, starts + TILE) - starts
