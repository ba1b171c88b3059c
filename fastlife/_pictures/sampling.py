"""What lies under each pixel, read from packed cells.

A side of n cells on p pixels is cut at the edges i * n // p, so pixels cover whole cells and none twice.
"""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import TILE, Board, Box, Tiles, bands
from fastlife._pictures.view import View

Edges = NDArray[np.int64]
Densities = NDArray[np.float32]

# Tiles counted at a time: their rows, and the temporaries made from them, stay in the cache.
TILE_BATCH = 4096


def states_in(cells: Board | Tiles, box: Box) -> NDArray[np.uint8]:
    """The states in a box that is small enough to unpack. Places off a board are dead."""
    if isinstance(cells, Tiles):
        return cells.read(box).to_states()
    states = np.zeros(box.shape, np.uint8)
    if inside := box.intersection(Box(0, 0, *cells.shape)):
        top, left, bottom, right = inside.moved(-box.top, -box.left)
        cells.read(inside).to_states(states[top:bottom, left:right])
    return states


def densities_in(cells: Board | Tiles, view: View) -> Densities:
    """The share of each pixel's cells whose state is not 0. No pixel may be smaller than a cell."""
    rows = _edges(view.box.top, view.box.height, view.height)
    columns = _edges(view.box.left, view.box.width, view.width)
    counts = np.zeros((view.height, view.width), np.float32)
    if isinstance(cells, Tiles):
        _count_tiles(cells, rows, columns, counts)
    elif inside := view.box.intersection(Box(0, 0, *cells.shape)):
        _count_board(cells, inside, rows, columns, counts)
    # In place and one axis at a time, for a pixel's area may pass float32's range.
    counts /= np.diff(rows).view(np.uint64)[:, np.newaxis]
    counts /= np.diff(columns).view(np.uint64)
    return counts


def _edges(start: int, cells: int, pixels: int) -> Edges:
    # Python's integers, since the product passes 64 bits on the plane.
    return np.array([start + pixel * cells // pixels for pixel in range(pixels + 1)], np.int64)


def _count_board(board: Board, box: Box, rows: Edges, columns: Edges, counts: Densities) -> None:
    """The cells left of an edge are those of the words before it, and the low bits of the word it cuts."""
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
        pixel_rows = np.flatnonzero(np.diff(limits))
        limits = limits[pixel_rows[0] : pixel_rows[-1] + 2]
        running = np.cumsum(_sum_rows(np.bitwise_count(occupied), limits), axis=1, dtype=np.int64)
        left_of_edge = np.pad(running, ((0, 0), (1, 0)))[:, whole_words]
        if cuts_words:
            cut = occupied.take(whole_words, axis=1, mode="clip") & low_bits
            left_of_edge += _sum_rows(np.bitwise_count(cut), limits)
        counts[pixel_rows] += np.diff(left_of_edge, axis=1)


def _sum_rows(values: NDArray[np.uint8], limits: Edges) -> NDArray[np.uint32]:
    """Like np.add.reduceat, which is many times slower along this axis."""
    groups = itertools.pairwise(limits.tolist())
    return np.array([values[top:bottom].sum(axis=0, dtype=np.uint32) for top, bottom in groups])


def _count_tiles(tiles: Tiles, rows: Edges, columns: Edges, counts: Densities) -> None:
    """Cut each tile where pixels meet, and count the pieces. The empty plane between costs nothing."""
    for start in range(0, len(tiles.keys), TILE_BATCH):
        tops, lefts = tiles.keys[start : start + TILE_BATCH].T * TILE
        seen = (
            (tops + TILE > rows[0]) & (tops < rows[-1]) & (lefts + TILE > columns[0]) & (lefts < columns[-1])
        )
        if not seen.any():
            continue
        occupied = np.bitwise_or.reduce(tiles.bits[start : start + TILE_BATCH][seen], axis=1)
        pixel_rows, row_cuts = _cut_tiles(tops[seen], rows)
        pixel_columns, column_cuts = _cut_tiles(lefts[seen], columns)
        masks = np.diff(np.int64(1) << column_cuts, axis=1).astype(np.uint32)
        above = np.zeros((len(occupied), TILE + 1), np.uint16)
        for mask, pixel_column in zip(masks.T, pixel_columns.T, strict=True):
            np.cumsum(np.bitwise_count(occupied & mask[:, np.newaxis]), axis=1, out=above[:, 1:])
            pieces = np.diff(np.take_along_axis(above, row_cuts, axis=1), axis=1)
            pixels = pixel_rows * counts.shape[1] + pixel_column[:, np.newaxis]
            np.add.at(counts.reshape(-1), pixels.ravel(), pieces.ravel().astype(np.float32))


def _cut_tiles(starts: Edges, edges: Edges) -> tuple[Edges, Edges]:
    """Along one axis: the (N, K) pixels that N tiles touch, and the (N, K + 1) offsets where those meet.

    A tile that touches fewer than K pixels gets empty pieces.
    """
    pixels = len(edges) - 1
    first, last = np.clip(np.searchsorted(edges, [starts, starts + TILE - 1], "right") - 1, 0, pixels - 1)
    touched = np.minimum(first[:, np.newaxis] + np.arange((last - first).max() + 2), pixels)
    starts = starts[:, np.newaxis]
    return np.minimum(touched[:, :-1], pixels - 1), np.clip(edges[touched], starts, starts + TILE) - starts
