"""The arrays of a quadtree, and the ways to regroup them a whole level at a time.

A node of level k is a square of side 2^k. Node 0 is empty space on every level, and no other is empty.

    leaves[node, layer, row]      level 4: bit c of this uint16 is bit `layer` of the state in column c
    branches[node]                above that: the children in reading order, north-west to south-east
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The side of a leaf in cells, and the levels of a leaf and of a tile.
LEAF, LEAF_LEVEL, TILE_LEVEL = 16, 4, 5

Nodes = NDArray[np.int32]
Leaves = NDArray[np.uint16]

# The (row, column) of each child in its parent.
QUADRANTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def with_empty_node(rows: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([np.zeros((1, *rows.shape[1:]), rows.dtype), rows])


def distinct(rows: NDArray[Any]) -> tuple[NDArray[Any], Nodes]:
    """The distinct rows after an empty one, ordered by their contents, and where each row went."""
    rows = with_empty_node(np.ascontiguousarray(rows))
    columns = rows.reshape(len(rows), -1)
    columns = columns.view(np.uint64 if columns[0].nbytes % 8 == 0 else np.uint8)
    order = np.lexsort(columns.T)
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (columns[order[1:]] != columns[order[:-1]]).any(axis=1)
    places = np.empty(len(rows), np.int32)
    places[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], places[1:]


def merge_equal(leaves: Leaves, branches: Sequence[Nodes], root: int) -> tuple[Leaves, list[Nodes], int]:
    """Return the tree with one node for each distinct square. In the input, any node may be empty."""
    leaves, places = distinct(leaves)
    merged = []
    for level in branches:
        level, places = distinct(places[level])
        merged.append(level)
    return leaves, merged, int(places[root])


def children_of(grid: Nodes, branches: Nodes) -> Nodes:
    """The (..., 2H, 2W) nodes that make up a (..., H, W) grid of nodes."""
    *stack, height, width = grid.shape
    quarters = branches[grid].reshape(*stack, height, width, 2, 2)
    return quarters.swapaxes(-3, -2).reshape(*stack, 2 * height, 2 * width)


def in_fours(grid: Nodes) -> Nodes:
    """The (H, W, 4) children that a (2H, 2W) grid holds."""
    height, width = grid.shape[0] // 2, grid.shape[1] // 2
    return grid.reshape(height, 2, width, 2).swapaxes(1, 2).reshape(height, width, 4)


def tile_bits(quarters: Leaves) -> NDArray[np.uint32]:
    """The (N, layers, 32) bits of the tiles that are made of (N, 4, layers, 16) leaves."""
    count, _, layers, _ = quarters.shape
    halves = quarters.reshape(count, 2, 2, layers, LEAF).transpose(0, 3, 1, 4, 2)
    return np.ascontiguousarray(halves).view(np.uint32).reshape(count, layers, 2 * LEAF)


def tile_quarters(bits: NDArray[np.uint32]) -> Leaves:
    """The inverse of `tile_bits`."""
    count, layers, _ = bits.shape
    halves = np.ascontiguousarray(bits).view(np.uint16).reshape(count, layers, 2, LEAF, 2)
    return halves.transpose(0, 2, 4, 1, 3).reshape(count, 4, layers, LEAF)


def states_of(words: NDArray[Any]) -> NDArray[np.uint8]:
    """The (N, side, side) cells of (N, layers, side) leaves or tiles."""
    bits = np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=2, bitorder="little")
    bits <<= np.arange(words.shape[1], dtype=np.uint8)[:, np.newaxis]
    states: NDArray[np.uint8] = np.bitwise_or.reduce(bits, axis=1)
    return states.reshape(-1, words.shape[2], words.shape[2])


def leaves_of(states: NDArray[np.uint8], layers: int) -> Leaves:
    """The inverse of `states_of`, for (N, 16, 16) cells."""
    bits = states.reshape(-1, 1, LEAF**2) & (1 << np.arange(layers, dtype=np.uint8)[:, np.newaxis])
    return np.packbits(bits, axis=2, bitorder="little").view(np.uint16)
