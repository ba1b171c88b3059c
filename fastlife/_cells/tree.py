"""The cells of the plane as a quadtree, in which equal squares may be one node.

A few thousand nodes can hold more cells than any memory, so a question is answered on the distinct nodes,
a level at a time. It is all NumPy, and needs no compiling. `nodes.py` has the layout.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._cells import nodes
from fastlife._cells.box import LIMIT, TILE, Box, enclosing
from fastlife._cells.cells import Bitmap, Cells
from fastlife._cells.nodes import LEAF, LEAF_LEVEL, QUADRANTS, TILE_LEVEL, Leaves, Nodes
from fastlife._cells.tiles import PlaneCells, Recode, Tiles, check_within_plane, unique_keys
from fastlife._cells.words import as_one_layer, highest_state, lowest_bit

# A tree is vast, and is kept as a tree, past this many tiles of one layer. This many would take 150 MB.
VAST_TILES = 1 << 20
# Copies of the tiles that expanding a tree may need room for: the tiles, their leaves and their
# places are held, and a shift may then touch four times as many.
_EXPANSION_COPIES = 8
# Copies of the leaves that `framed` may need room for. Each leaf may become four, and each of those lies
# across four old leaves.
_FRAMING_COPIES = 16
_ADVICE = "take a window, or save the grid as .mc, which holds it as a tree"


class Tree(PlaneCells):
    """A quadtree, whose `branches` have an array for each level from 5 up.

    `root` is a node of the last level, and its first cell is at `corner`. The arrays may hold other trees'
    nodes too, unless `is_compact`. This class never changes the arrays.
    """

    is_tree = True

    def __init__(
        self,
        leaves: Leaves,
        branches: Sequence[Nodes],
        root: int,
        corner: tuple[int, int],
        is_compact: bool = True,
    ) -> None:
        self.leaves, self.branches, self.root, self.corner = leaves, branches, root, corner
        self.layers, self.level, self._is_compact = leaves.shape[1], LEAF_LEVEL + len(branches), is_compact

    @classmethod
    def of(cls, cells: Cells) -> Tree:
        """Any cells as a tree. A board's first cell goes to (0, 0)."""
        if isinstance(cells, Tree):
            return cells
        tiles = Tiles.of(cells)
        memory.require(4 * tiles.bits.nbytes, f"a quadtree of {len(tiles.keys):,} tiles")
        quarters = nodes.tile_quarters(tiles.bits)
        used = quarters.any(axis=(2, 3))
        children = (used.cumsum(dtype=np.int32).reshape(-1, 4) * used).astype(np.int32)
        branches = [nodes.with_empty_node(children)]
        first = tiles.keys.min(axis=0) if len(tiles.keys) else np.zeros(2, np.int64)
        rows, columns = (tiles.keys - first).T
        while len(rows) > 1:
            keys, parents = unique_keys(rows >> 1, columns >> 1)
            branches.append(np.zeros((len(keys) + 1, 4), np.int32))
            branches[-1][parents + 1, 2 * (rows & 1) + (columns & 1)] = np.arange(1, len(rows) + 1)
            rows, columns = keys.T
        top, left = (first * TILE).tolist()
        return cls(nodes.with_empty_node(quarters[used]), branches, len(rows), (top, left))

    @property
    def square(self) -> Box:
        """The place of the root, which may reach beyond the plane."""
        return Box(0, 0, 1 << self.level, 1 << self.level).moved(*self.corner)

    def compact(self) -> Tree:
        """Return this tree with only its own nodes."""
        return self if self._is_compact else self._compacted

    def frozen(self) -> Tree:
        return self.compact()

    def moved(self, down: int, across: int) -> Tree:
        corner = self.corner[0] + down, self.corner[1] + across
        if box := self.bbox():
            check_within_plane(box.moved(down, across))
        return Tree(self.leaves, self.branches, self.root, corner, self._is_compact)

    def recoded(self, recode: Recode) -> Tree:
        tree = self.compact()
        return Tree(*nodes.merge_equal(recode(tree.leaves), tree.branches, tree.root), self.corner)

    def framed(self, corner: tuple[int, int], level: int) -> Tree:
        """Return the cells in the square of this `corner` and `level`, as a tree in a normal form.

        Equal cells give equal arrays, node for node. Each new node lies across four nodes of this tree, and
        those four identify it while the levels are made from the root down.
        """
        down, across = corner[0] - self.corner[0], corner[1] - self.corner[1]
        memory.require(_FRAMING_COPIES * self.compact().leaves.nbytes, "moving the quadtree")
        ours = self.raised(level)
        near = [
            ours.node_at(level, (down >> level) + i, (across >> level) + j) for i, j in QUADRANTS.tolist()
        ]
        fours = np.array([near], np.int32)
        branches: list[Nodes] = []
        for below in reversed(range(LEAF_LEVEL, level)):
            grid = nodes.children_of(fours.reshape(-1, 2, 2), ours.branches[below - LEAF_LEVEL])
            places = QUADRANTS[:, np.newaxis] + QUADRANTS + (down >> below & 1, across >> below & 1)
            # Where the two trees' nodes line up, the second row or column has no part in a child.
            overlaps = (down % (1 << below) > 0, across % (1 << below) > 0)
            parts = grid[:, places[..., 0], places[..., 1]] * (overlaps >= QUADRANTS).all(axis=1)
            fours, children = nodes.distinct(parts.reshape(-1, 4))
            branches.insert(0, children.reshape(-1, 4))
        rows = nodes.tile_bits(self.leaves[fours])[..., down % LEAF :][..., :LEAF]
        return Tree(*nodes.merge_equal((rows >> across % LEAF).astype(np.uint16), branches, 0), corner)

    def differing(self, other: Cells) -> Cells:
        if not (self.is_vast or other.is_vast):
            return super().differing(other)
        box = enclosing([self.bbox(), other.bbox()]) or self.square
        corner, level = (box.top, box.left), max((max(box.shape) - 1).bit_length(), TILE_LEVEL)
        ours = self.framed(corner, level)
        theirs = Tree.of(Tree.of(other).with_layers(self.layers)).framed(corner, level)
        # The levels are made from the root down. Each node of the result is identified by the two that it
        # compares.
        pairs = np.array([[ours.root, theirs.root]], np.int32)
        branches: list[Nodes] = []
        for first, second in zip(reversed(ours.branches), reversed(theirs.branches), strict=True):
            below = np.stack([first[pairs[:, 0]], second[pairs[:, 1]]], axis=-1)
            pairs, children = nodes.distinct(below.reshape(-1, 2))
            branches.insert(0, children.reshape(-1, 4))
        flips = ours.leaves[pairs[:, 0]] ^ theirs.leaves[pairs[:, 1]]
        return Tree(*nodes.merge_equal(as_one_layer(flips), branches, 0), corner)

    def nodes_under(self, box: Box) -> Iterator[tuple[Nodes, tuple[slice, slice]]]:
        """Yield, for each level from below the root to the leaves, a grid of nodes and the part `box` meets.

        Each grid holds the children of the part of the grid before.
        """
        box = box.moved(-self.corner[0], -self.corner[1])
        grid, top, left = np.array([[self.root]], np.int32), 0, 0
        for level in reversed(range(LEAF_LEVEL, self.level)):
            grid, cover = nodes.children_of(grid, self.branches[level - LEAF_LEVEL]), _cover(box, level)
            met = cover.moved(-2 * top, -2 * left).slices
            yield grid, met
            grid, top, left = grid[met], cover.top, cover.left

    def leaves_round(self, box: Box) -> Box:
        """The cells of all the leaves that `box` meets."""
        cover = _cover(box.moved(-self.corner[0], -self.corner[1]), LEAF_LEVEL)
        return Box(*(LEAF * edge for edge in cover)).moved(*self.corner)

    def read(self, box: Box) -> Bitmap:
        inside = box.intersection(self.square)
        if inside is None:
            return Bitmap.empty(box.shape, self.layers)
        area = self.leaves_round(inside)
        aligned = Bitmap.empty(area.shape, self.layers)
        *_, (grid, met) = self.nodes_under(inside)
        leaves_in(aligned)[...] = self.leaves[grid[met]]
        return aligned.read(box.moved(-area.top, -area.left))

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        (top, down), (left, across) = (divmod(start, LEAF) for start in self.corner)
        if max(abs(top), abs(left), 1 << len(self.branches)) > LIMIT:  # Distances would pass 63 bits.
            return super().read_points(rows, columns)
        (leaf_rows, rows), (leaf_columns, columns) = divmod(rows - down, LEAF), divmod(columns - across, LEAF)
        leaf_rows, leaf_columns = leaf_rows - top, leaf_columns - left
        found = np.where((leaf_rows | leaf_columns) >> len(self.branches), 0, self.root)
        for bit, level in reversed(list(enumerate(self.branches))):
            found = level[found, 2 * (leaf_rows >> bit & 1) + (leaf_columns >> bit & 1)]
        bits = self.leaves[found, :, rows] >> columns[:, np.newaxis] & 1
        return np.packbits(bits, axis=1, bitorder="little")[:, 0]

    def population(self) -> int:
        return int(self.compact().populations[-1][self.compact().root])

    @functools.cached_property
    def populations(self) -> list[NDArray[Any]]:
        """For each array of a compact tree's branches, the population of each node."""
        counts = np.bitwise_count(np.bitwise_or.reduce(self.leaves, axis=1)).sum(axis=1, dtype=np.int64)
        return _totals(counts, self.branches, TILE_LEVEL)

    def highest_state(self) -> int:
        return highest_state(self.compact().leaves.swapaxes(0, 1))

    def tile_count(self) -> int:
        return self.compact()._tile_count

    @property
    def is_vast(self) -> bool:
        return self.tile_count() * self.layers > VAST_TILES

    def bbox(self) -> Box | None:
        if not self.root:
            return None
        top, left, bottom, right = (self._edge(axis, far) for far in (0, 1) for axis in (0, 1))
        return Box(top, left, bottom + 1, right + 1).moved(*self.corner)

    def tiles(self) -> Tiles:
        count = self.tile_count()
        nbytes = _EXPANSION_COPIES * count * self.layers * 4 * TILE
        memory.require(nbytes, f"a pattern of {count:,} tiles", advice=_ADVICE)
        found, places = self.start()
        for level in range(self.level, TILE_LEVEL, -1):
            found, places = self.split(level, found, places)
        order = np.lexsort(places.T[::-1])
        tiles = Tiles(places[order] >> TILE_LEVEL, self.bits_of(found[order]))
        down, across = (start % TILE for start in self.corner)
        return tiles.moved(down, across)

    def coordinates(self) -> Integers:
        memory.require(16 * self.population(), f"a list of {self.population():,} coordinates", advice=_ADVICE)
        return super().coordinates()

    def landmarks(self, pick: Random, count: int) -> list[tuple[int, int]]:
        places = []
        for _ in range(2 * count if self.root else 0):  # Choosing children evenly favours outlying cells.
            node, (row, column) = self.root, self.corner
            for level in reversed(range(TILE_LEVEL, self.level)):
                children = self.branches[level - LEAF_LEVEL][node].tolist()
                quadrant = pick.choice([place for place, child in enumerate(children) if child])
                node = children[quadrant]
                row, column = row + (quadrant >> 1 << level), column + ((quadrant & 1) << level)
            places.append((row, column))
        return places

    def identity(self) -> Iterator[bytes]:
        if not self.is_vast:
            yield from super().identity()
            return
        box = self.extent()
        tree = self.framed((box.top, box.left), (max(box.shape) - 1).bit_length())
        yield repr(tree.corner).encode()
        yield tree.leaves.astype("<u2").tobytes()
        yield from (level.astype("<i4").tobytes() for level in tree.branches)

    def start(self) -> tuple[Nodes, Integers]:
        """Return the root and its corner as arrays for `split`. The arrays are empty if the tree is."""
        place = np.array([[start % 2**64 for start in self.corner]], np.uint64).view(np.int64)
        return np.array([self.root], np.int32)[: bool(self.root)], place[: bool(self.root)]

    def split(self, level: int, parents: Nodes, places: Integers) -> tuple[Nodes, Integers]:
        """Return the children of `parents` that hold cells, and their corners.

        The corners are computed modulo 2^64, and are the true ones from level 61 down.
        """
        children = self.branches[level - TILE_LEVEL][parents]
        used = np.flatnonzero(children)
        steps = (QUADRANTS.astype(np.uint64) * np.uint64(2 ** (level - 1) % 2**64)).view(np.int64)
        return children.ravel()[used], places.take(used >> 2, axis=0) + steps.take(used & 3, axis=0)

    def bits_of(self, tiles: Nodes) -> NDArray[np.uint32]:
        """The cells of some nodes of level 5, as in `Tiles`."""
        return nodes.tile_bits(self.leaves[self.branches[0][tiles]])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PlaneCells):
            return NotImplemented
        if self.population() != other.population():
            return False
        # With equal populations, a match inside this tree's square leaves `other` no cell outside it.
        ours, theirs = (Tree.of(cells).framed(self.corner, self.level) for cells in (self, other))
        same_branches = all(map(np.array_equal, ours.branches, theirs.branches))
        return same_branches and np.array_equal(ours.leaves, theirs.leaves)

    @functools.cached_property
    def _compacted(self) -> Tree:
        used = np.unique([0, self.root])
        branches: list[Nodes] = []
        for level in reversed(self.branches):
            used, children = np.unique(level[used].ravel(), return_inverse=True)
            branches.insert(0, children.astype(np.int32).reshape(-1, 4))
        return Tree(self.leaves[used], branches, int(self.root > 0), self.corner)

    @functools.cached_property
    def _tile_count(self) -> int:
        counts: Integers = np.minimum(self.branches[0].max(axis=1), 1, dtype=np.int64)
        return int([counts, *_totals(counts, self.branches[1:], TILE_LEVEL + 1)][-1][self.root])

    def _edge(self, axis: int, far: int) -> int:
        """The first live row (axis 0) or column in the root, or the last if `far`."""
        found, offset = [self.root], 0
        for level in reversed(self.branches):
            nw, ne, sw, se = level[found].T.tolist()
            halves = (nw + sw, ne + se) if axis else (nw + ne, sw + se)
            half = far if any(halves[far]) else 1 - far
            found, offset = list(set(halves[half])), 2 * offset + half
        rows = np.bitwise_or.reduce(self.leaves[found], axis=(0, 1))
        lines = (
            int(np.bitwise_or.reduce(rows)) if axis else sum(1 << int(row) for row in np.flatnonzero(rows))
        )
        return LEAF * offset + (lines.bit_length() - 1 if far else lowest_bit(lines))

    def raised(self, level: int) -> Tree:
        """Return this tree in the north-west corner of a root of at least `level`."""
        branches, root = list(self.branches), self.root
        for _ in range(self.level, level):
            branches.append(np.array([[0, 0, 0, 0], [root, 0, 0, 0]], np.int32))
            root = int(root > 0)
        return Tree(self.leaves, branches, root, self.corner, self._is_compact)

    def node_at(self, level: int, row: int, column: int) -> int:
        """Return the node of `level` at this `row` and `column`, counted in such nodes from the corner."""
        depth = self.level - level
        if (row | column) >> depth:
            return 0
        node = self.root
        for bit in reversed(range(depth)):
            quadrant = 2 * (row >> bit & 1) + (column >> bit & 1)
            node = int(self.branches[level + bit - LEAF_LEVEL][node, quadrant])
        return node


def leaves_in(bitmap: Bitmap) -> Leaves:
    """A (rows, columns, layers, 16) view of a bitmap whose sides are whole leaves."""
    height, width = bitmap.shape
    rows = bitmap.words.view(np.uint16).reshape(bitmap.layers, height // LEAF, LEAF, -1)
    return rows[..., : width // LEAF].transpose(1, 3, 0, 2)


def _cover(box: Box, level: int) -> Box:
    return Box(box.top >> level, box.left >> level, -(-box.bottom >> level), -(-box.right >> level))


def _totals(values: NDArray[Any], branches: Sequence[Nodes], first_level: int) -> list[NDArray[Any]]:
    """For each level, the sum of `values` under each node, in Python's integers once it may pass 63 bits."""
    totals = []
    for level, children in enumerate(branches, first_level):
        values = (values.astype(object) if level == 32 else values)[children].sum(axis=1)
        totals.append(values)
    return totals
