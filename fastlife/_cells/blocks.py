"""Counts packed cells in a lattice of blocks, such as those under the pixels of a picture."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Floats, Integers
from fastlife._cells.box import TILE, Box, bands
from fastlife._cells.cells import Cells
from fastlife._cells.nodes import TILE_LEVEL
from fastlife._cells.tiles import PlaneCells, Tiles
from fastlife._cells.tree import Tree

# Tiles counted at a time: their rows, and the temporaries made from them, stay in the cache.
TILE_BATCH = 4096
# Nodes of a tree that are handled at a time, which bounds the memory that counting takes.
NODE_BATCH = 1 << 16
# The most nodes of a vast tree that are still split once they are no larger than a block.
MOST_SPLIT = 1 << 13
# Up to this level the coordinates of a node that meets the plane fit in 64 bits.
_PLACED_LEVEL = 61


def count_blocks(cells: Cells, rows: Integers, columns: Integers) -> Floats:
    """The population of each block between these edges, which may lie off a board."""
    counts = np.zeros((len(rows) - 1, len(columns) - 1), np.float32)
    if isinstance(cells, Tree):
        _add_tree(cells.compact(), rows, columns, counts)
    elif isinstance(cells, PlaneCells):
        _add_tiles(cells.tiles(), rows, columns, counts)
    else:
        _add_board(cells, rows, columns, counts)
    return counts


def _add_board(board: Cells, rows: Integers, columns: Integers, counts: Floats) -> None:
    """The cells left of an edge are those of the words before it, and the low bits of the word it cuts."""
    box = Box(int(rows[0]), int(columns[0]), int(rows[-1]), int(columns[-1])).intersection(board.extent())
    if box is None:
        return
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


def _sum_rows(values: NDArray[np.uint8], limits: Integers) -> NDArray[np.uint32]:
    """Like np.add.reduceat, which is many times slower along this axis."""
    groups = itertools.pairwise(limits.tolist())
    return np.array([values[top:bottom].sum(axis=0, dtype=np.uint32) for top, bottom in groups])


def _add_tiles(tiles: Tiles, rows: Integers, columns: Integers, counts: Floats) -> None:
    """Cut each tile where blocks meet, and add up the pieces. The empty plane between costs nothing."""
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


def _cut_tiles(starts: Integers, edges: Integers) -> tuple[Integers, Integers]:
    """Along one axis: the (N, K) blocks that N tiles touch, and the (N, K + 1) offsets where those meet.

    A tile that touches fewer than K blocks gets empty pieces.
    """
    blocks = len(edges) - 1
    first, last = np.clip(np.searchsorted(edges, [starts, starts + TILE - 1], "right") - 1, 0, blocks - 1)
    touched = np.minimum(first[:, np.newaxis] + np.arange((last - first).max() + 2), blocks)
    starts = starts[:, np.newaxis]
    return np.minimum(touched[:, :-1], blocks - 1), np.clip(edges[touched], starts, starts + TILE) - starts


def _add_tree(tree: Tree, rows: Integers, columns: Integers, counts: Floats) -> None:
    """Add the population of each node that lies within one block, and split the other nodes.

    In a vast pattern, too many nodes can lie across the blocks' edges. Nodes that are no larger than a block
    are then shared out by area. `tree` must be compact.
    """
    cut = [edges for edges in (rows, columns) if len(edges) > 2] or [rows]
    block_side = min(int(np.diff(edges).view(np.uint64).min()) for edges in cut)
    pending = [(tree.level, *tree.start())]
    while pending:
        level, nodes, places = pending.pop()
        if level <= _PLACED_LEVEL:
            side, populations = 1 << level, tree.populations[level - TILE_LEVEL].astype(np.float32)
            (top, bottom), (left, right) = (
                _blocks(rows, places[:, 0], side),
                _blocks(columns, places[:, 1], side),
            )
            seen = (bottom >= 0) & (top < counts.shape[0]) & (right >= 0) & (left < counts.shape[1])
            whole = seen & (top == bottom) & (left == right)
            np.add.at(counts.reshape(-1), (top * counts.shape[1] + left)[whole], populations[nodes[whole]])
            nodes, places = nodes[seen & ~whole], places[seen & ~whole]
            if level == TILE_LEVEL:
                down, across = (start % TILE for start in tree.corner)
                tiles = Tiles(places >> TILE_LEVEL, tree.bits_of(nodes))
                _add_tiles(tiles, rows - down, columns - across, counts)
                continue
            if len(nodes) > MOST_SPLIT and side <= block_side and tree.is_vast:
                _share_by_area(counts, rows, columns, places, side, populations[nodes])
                continue
        nodes, places = tree.split(level, nodes, places)
        for start in range(0, len(nodes), NODE_BATCH):
            pending.append((level - 1, nodes[start : start + NODE_BATCH], places[start : start + NODE_BATCH]))


def _blocks(edges: Integers, starts: Integers, side: int) -> tuple[Integers, Integers]:
    """Along one axis, the first and last block of each node. They may lie one beyond the lattice."""
    return np.searchsorted(edges, starts, "right") - 1, np.searchsorted(edges, starts + side - 1, "right") - 1


def _share_by_area(
    counts: Floats, rows: Integers, columns: Integers, places: Integers, side: int, populations: Floats
) -> None:
    pairs = itertools.product(_shares(rows, places[:, 0], side), _shares(columns, places[:, 1], side))
    for (row, height), (column, width) in pairs:
        np.add.at(counts.reshape(-1), row * counts.shape[1] + column, populations * height * width)


def _shares(edges: Integers, starts: Integers, side: int) -> list[tuple[Integers, NDArray[np.float32]]]:
    """Along one axis, two blocks for each node, and the share of its side that lies in each."""
    last = len(edges) - 1
    first = np.maximum(np.searchsorted(edges, starts, "right") - 1, 0)
    cuts = [np.clip(edges[np.minimum(first + step, last)], starts, starts + side) for step in range(3)]
    return [
        (np.minimum(first + step, last - 1), ((cuts[step + 1] - cuts[step]) / side).astype(np.float32))
        for step in range(2)
    ]
