"""The algebra on trees, at a cost that depends on their distinct nodes and not on their cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._cells import nodes
from fastlife._cells.algebra import kernels, tiles
from fastlife._cells.algebra.terms import ADDING, Operation, Turn
from fastlife._cells.box import TILE, Box
from fastlife._cells.nodes import LEAF, LEAF_LEVEL, QUADRANTS, TILE_LEVEL, Nodes
from fastlife._cells.tree import Tree
from fastlife._cells.words import as_one_layer, set_bits

# Bytes for each child while a level is split: its sources, its place, and up to four slots of a hash table.
_CHILD_BYTES = 4 * (kernels.SOURCES + 1 + 4)


def joined(ours: Tree, theirs: Tree, operation: Operation) -> Tree:
    adds = operation.code in ADDING
    if adds and (box := theirs.bbox()):
        ours = _covering(ours, box)
    level, theirs = ours.level, theirs.raised(ours.level)
    down, across = ours.corner[0] - theirs.corner[0], ours.corner[1] - theirs.corner[1]
    near = [theirs.node_at(level, (down >> level) + i, (across >> level) + j) for i, j in QUADRANTS.tolist()]
    sources = np.array([[0] * kernels.SOURCES, [ours.root, *near, 0]], np.int32)

    branches: list[Nodes] = []  # from the root down
    for below in reversed(range(TILE_LEVEL, level)):
        count = 4 * len(sources)
        memory.require(count * _CHILD_BYTES, f"a tree with {count:,} nodes on one level")
        children = np.zeros((count, kernels.SOURCES), np.int32)
        parts = tiles.parts_for(operation, down % (1 << below), across % (1 << below))
        first, second = (np.ascontiguousarray(tree.branches[below - LEAF_LEVEL]) for tree in (ours, theirs))
        kernels.split_nodes(
            first, second, down >> below & 1, across >> below & 1, parts, adds, sources, children
        )
        sources, places = _merged(children)
        branches.append(places.reshape(-1, 4))

    numbers = np.arange(len(sources)).repeat(2).reshape(-1, 2)
    offset = down % TILE, across % TILE
    bits = tiles.joined_bits(_tiles(ours), _tiles(theirs), sources, offset, operation, numbers)
    places = np.zeros(len(sources), np.int32)
    places[numbers[: len(bits), 0]] = np.arange(1, len(bits) + 1)
    leaves, children = _merged(
        nodes.tile_quarters(nodes.with_empty_node(bits)).reshape(-1, ours.layers, LEAF)
    )
    lowest, merged = _merged(children.reshape(-1, 4))
    places, levels = merged[places], [lowest]
    for children in reversed(branches):
        parents, places = _merged(places[children])
        levels.append(parents)
    return _trimmed(Tree(leaves, levels, int(places[1]), ours.corner))


def turned(tree: Tree, turn: Turn) -> Tree:
    """The cells turned as `Turn.of_box` turns a box."""
    # A leaf is turned as the north-west quarter of a tile, and is then in the quarter that the flips give.
    squares = np.zeros((*tree.leaves.shape[:2], TILE), np.uint32)
    squares[..., :LEAF] = tree.leaves
    squares = tiles.turned_bits(squares, turn)[..., LEAF * turn.flips_rows :][..., :LEAF]
    leaves = (squares >> LEAF * turn.flips_columns).astype(np.uint16)
    order = np.arange(4).reshape(2, 2)
    order = (order.T if turn.transposes else order)[:: 1 - 2 * turn.flips_rows, :: 1 - 2 * turn.flips_columns]
    branches = [level.take(order.ravel(), axis=1) for level in tree.branches]
    return Tree(leaves, branches, tree.root, turn.of_box(tree.square)[:2])


def rectangle(box: Box) -> Tree:
    """A tree in which every cell of `box` is alive.

    Each level has four nodes. Node 1 is full, 2 holds the right edge, 3 the bottom edge and 4 both.
    """
    last_row, last_column = box.height - 1, box.width - 1
    leaves = np.zeros((5, 1, LEAF), np.uint16)
    leaves[1:, 0] = np.array([[0xFFFF], [(2 << last_column % LEAF) - 1]] * 2)
    leaves[3:, 0, last_row % LEAF + 1 :] = 0
    empty, full, edge = range(3)
    node_of_kinds = np.array([[0, 0, 0], [0, 1, 2], [0, 3, 4]], np.int32)
    branches = []
    for below in range(LEAF_LEVEL, max(last_row.bit_length(), last_column.bit_length(), TILE_LEVEL)):
        # Along one axis, the kinds of the two halves of a full node, and of a node that holds the edge.
        rows, columns = (
            np.array([[full, full], [full, edge] if last >> below & 1 else [edge, empty]])
            for last in (last_row, last_column)
        )
        children = node_of_kinds[rows.reshape(2, 1, 2, 1), columns.reshape(1, 2, 1, 2)]
        branches.append(nodes.with_empty_node(children.reshape(4, 4)))
    return Tree(leaves, branches, 4, box[:2])


def scattered_cells(tree: Tree) -> Integers:
    """Return the tree's `coordinates` without making tiles, which are wasteful for cells far apart."""
    found, corners = tree.start()
    for level in range(tree.level, LEAF_LEVEL, -1):
        found, corners = tree.split(level, found, corners)
    words, bits = set_bits(as_one_layer(tree.leaves).ravel())  # the cells of the distinct leaves, in order
    counts = np.bincount(words // LEAF, minlength=len(tree.leaves))
    firsts, counts = (counts.cumsum() - counts)[found], counts[found]
    cells = np.arange(counts.sum()) + (firsts - (counts.cumsum() - counts)).repeat(counts)
    rows = corners[:, 0].repeat(counts) + words[cells] % LEAF
    columns = corners[:, 1].repeat(counts) + bits[cells]
    # The descent keeps the cells of each row in order.
    order = np.argsort(rows, kind="stable")
    return np.stack([rows[order], columns[order]], axis=1)


def _tiles(tree: Tree) -> NDArray[np.uint32]:
    """The cells of each node of level 5, without the empty node."""
    return nodes.tile_bits(tree.leaves.take(tree.branches[0][1:], axis=0))


def _merged(rows: NDArray[Any]) -> tuple[NDArray[Any], Nodes]:
    """The distinct rows in order, and where each row went. `rows` starts with zeros, and is overwritten."""
    rows = np.ascontiguousarray(rows)
    slots, places = np.zeros(2 << len(rows).bit_length(), np.int32), np.empty(len(rows), np.int32)
    count = kernels.merge_rows(rows.reshape(len(rows), -1).view(np.uint64), slots, places)
    return rows[:count].copy(), places


def _covering(tree: Tree, box: Box) -> Tree:
    """Return the tree under a root that covers `box`."""
    while box.intersection(square := tree.square) != box:
        is_below, is_right = box.top < square.top, box.left < square.left
        top = np.zeros((2, 4), np.int32)
        top[1, 2 * is_below + is_right] = tree.root
        corner = square.top - is_below * square.height, square.left - is_right * square.width
        tree = Tree(tree.leaves, [*tree.branches, top], int(tree.root > 0), corner)
    return tree


def _trimmed(tree: Tree) -> Tree:
    """Return the tree without any roots that have only one child."""
    while tree.level > TILE_LEVEL and np.count_nonzero(children := tree.branches[-1][tree.root]) <= 1:
        quadrant, half = int(children.argmax()), 1 << tree.level - 1
        corner = tree.corner[0] + half * (quadrant >> 1), tree.corner[1] + half * (quadrant & 1)
        tree = Tree(tree.leaves, tree.branches[:-1], int(children[quadrant]), corner)
    return tree
