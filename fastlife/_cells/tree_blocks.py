"""Counts a tree's cells in a lattice of blocks, such as those under the pixels of a picture.

A node within one block adds its population, and any other is split. In a vast pattern the nodes along the
blocks' edges can be past counting. Those no larger than a block are then shared out by area.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Floats, Integers
from fastlife._cells.blocks import count_tiles
from fastlife._cells.box import TILE
from fastlife._cells.nodes import TILE_LEVEL
from fastlife._cells.tiles import Tiles

if TYPE_CHECKING:
    from fastlife._cells.tree import Tree

# Nodes handled at a time, and the most that a vast pattern goes on splitting below the size of a block.
BATCH, MOST_SPLIT = 1 << 16, 1 << 13
# Up to this level the coordinates of a node that meets the plane fit in 64 bits.
_PLACED_LEVEL = 61


def count_tree(tree: Tree, rows: Integers, columns: Integers) -> Floats:
    """`tree` must be compact."""
    counts = np.zeros((len(rows) - 1, len(columns) - 1), np.float32)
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
                count_tiles(tiles, rows - down, columns - across, counts)
                continue
            if len(nodes) > MOST_SPLIT and side <= block_side and tree.is_vast:
                _share_by_area(counts, rows, columns, places, side, populations[nodes])
                continue
        nodes, places = tree.split(level, nodes, places)
        for start in range(0, len(nodes), BATCH):
            pending.append((level - 1, nodes[start : start + BATCH], places[start : start + BATCH]))
    return counts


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
