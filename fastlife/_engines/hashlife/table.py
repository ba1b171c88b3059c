"""The memory that holds the nodes. A table grows while memory allows, and then its garbage is collected.

Growing and collecting both fill new arrays a piece at a time, and switch to them only at the end. So Ctrl-C
is prompt, and leaves the old table whole.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._cells import Tree
from fastlife._cells.nodes import LEAF, LEAF_LEVEL, Leaves, Nodes, in_fours
from fastlife._engines.base.engine import NoRoomError
from fastlife._engines.hashlife import kernels, small_leaves
from fastlife._engines.hashlife.kernels import FULL, NODES_AT_ONCE, PARTIAL, ROW_BYTES, UNKNOWN, USED
from fastlife._rules import Transition

# Rows in the smallest table. A max_memory that has no room for so many is refused.
FEWEST_ROWS = 1 << 9
# Rows in a new table, if memory allows.
FIRST_ROWS = 1 << 14
# Rows in the largest table. A hash has 31 bits, and there are at least two slots to a row.
MOST_ROWS = 1 << 30
# The most bytes that a row needs: its own, one for its level, and up to four slots of four bytes.
_BYTES_PER_ROW = ROW_BYTES + 1 + 4 * 4
# Rows handled between two chances for Ctrl-C.
_PIECE = 1 << 20


class Arrays(NamedTuple):
    rows: NDArray[np.int64]
    levels: NDArray[np.uint8]  # 0 for the empty node, and for the rows of a leaf after its first
    slots: NDArray[np.uint32]
    sizes: NDArray[np.int64]  # `kernels.py` names the positions


class Table:
    """The nodes of one engine. A node keeps its number for as long as the table lasts."""

    def __init__(self, transition: Transition, max_memory: int | None, capacity: int | None = None) -> None:
        self._transition, self._max_memory = transition, max_memory
        self.leaf_level, self._leaf_rows = LEAF_LEVEL, transition.layers
        if small_leaves.has_small_leaves(transition):
            self.leaf_level, self._leaf_rows = small_leaves.SMALL_LEVEL, 1
        if max_memory is not None:
            memory.require(2 * _BYTES_PER_ROW * FEWEST_ROWS, "HashLife's smallest table", max_memory)
        self.arrays = self._new_arrays(capacity or self._allowed(FIRST_ROWS))

    @property
    def used(self) -> int:
        return int(self.arrays.sizes[USED])

    @property
    def capacity(self) -> int:
        return len(self.arrays.rows)

    @property
    def is_full(self) -> bool:
        return self.used + NODES_AT_ONCE * self._leaf_rows > self.capacity

    @property
    def fields(self) -> Nodes:
        """The rows as int32. The row of a branch starts with its four children, and then its two results."""
        return self.arrays.rows.view(np.int32)

    def tree(self, root: int, level: int, corner: tuple[int, int]) -> Tree:
        """The node `root` as a Tree that shares the table's memory. Later work leaves its cells unchanged."""
        layers = self._transition.layers
        if self.leaf_level == LEAF_LEVEL:
            shape, strides = (self.capacity - layers + 1, layers, LEAF), (ROW_BYTES, ROW_BYTES, 2)
            leaves: Any = np.ndarray(shape, np.uint16, self.arrays.rows, strides=strides)
        else:
            leaves = small_leaves.JoinedLeaves(self.fields, layers)
        return Tree(leaves, [self.fields[:, :4]] * (level - LEAF_LEVEL), root, corner, is_compact=False)

    def add_leaves(self, leaves: Leaves) -> Nodes:
        """The nodes for (N, layers, 16) leaves of a Tree."""
        if self.leaf_level == LEAF_LEVEL:
            return self.add(LEAF_LEVEL, leaves)
        rows = small_leaves.cut(leaves)
        grid: Nodes = self.add(self.leaf_level, rows.reshape(-1, ROW_BYTES)).reshape(rows.shape[:2])
        for level in range(self.leaf_level + 1, LEAF_LEVEL + 1):
            grid = self.add(level, in_fours(grid).reshape(-1, 4)).reshape(len(grid) // 2, -1)
        return grid.ravel()

    def add(self, level: int, contents: NDArray[Any]) -> Nodes:
        """Return the node of `level` for each row of `contents`: a leaf's cells, or four int32 children."""
        words = np.require(contents.reshape(len(contents), -1), None, ["C", "W"]).view(np.int64)
        nodes, done = np.empty(len(words), np.int32), 0
        while done < len(words):
            piece = slice(done, done + _PIECE)
            done += kernels.add(*self.arrays, level, words[piece], nodes[piece])
            if done < len(words) and self.is_full and not self.grow():
                raise self.no_room()
        return nodes

    def add_padded(self, quarters: Sequence[int], level: int, new_level: int) -> int:
        """The node of `new_level` that has, in its middle, a square of `level` with these four children."""
        while self.used + 4 * (new_level - level) + 1 > self.capacity:
            if not self.grow():
                raise self.no_room()
        return kernels.pad(*self.arrays, np.array(quarters, np.int64), level, new_level)

    def add_tree(self, tree: Tree) -> int:
        """The node for the root of a compact tree."""
        nodes = self.add_leaves(tree.leaves)
        for level, children in enumerate(tree.branches, LEAF_LEVEL + 1):
            nodes = self.add(level, nodes[children])
        return int(nodes[tree.root])

    def grow(self) -> bool:
        """Enlarge the table, and return whether there was enough memory to do so."""
        # Growing costs as much as filling, so a table grows fourfold. A large table only doubles, since
        # its spare slots take much memory.
        capacity = self._allowed(self.capacity * (4 if self.capacity < 1 << 24 else 2))
        if capacity < 1.2 * self.capacity:
            return False
        old, new = self.arrays, self._new_arrays(capacity)
        for piece in _pieces(self.used):
            new.rows[piece], new.levels[piece] = old.rows[piece], old.levels[piece]
        self.arrays = _with_slots(new, self.used)
        return True

    def collected(self, roots: Nodes) -> tuple[Table, Nodes]:
        """A new table with only the nodes that `roots` need, and the roots' numbers in it.

        Stored results are kept too, unless the table would then be more than half full.
        """
        fields = PARTIAL + 1
        kept = self._reachable(roots, fields)
        if np.count_nonzero(kept) > self.capacity // 2:
            fields = FULL
            kept = self._reachable(roots, fields)
        if (count := int(np.count_nonzero(kept))) > self.capacity * 3 // 4:
            raise self.no_room()
        numbers = np.cumsum(kept, dtype=np.int32)
        numbers -= 1
        numbers[UNKNOWN] = UNKNOWN
        table, done = Table(self._transition, self._max_memory, self.capacity), 0
        for piece in _pieces(self.used, self.capacity // 16):
            rows, levels = self.fields[piece][kept[piece]], self.arrays.levels[piece][kept[piece]]
            is_branch = levels > self.leaf_level
            rows[is_branch, :fields] = numbers[rows[is_branch, :fields]]
            rows[is_branch, fields : PARTIAL + 1] = UNKNOWN
            table.fields[done : done + len(rows)], table.arrays.levels[done : done + len(rows)] = rows, levels
            done += len(rows)
        _with_slots(table.arrays, count)
        return table, numbers[roots]

    def no_room(self) -> NoRoomError:
        limit = "memory" if self._max_memory is None else f"max_memory, {memory.describe(self._max_memory)},"
        return NoRoomError(
            f"the pattern needs more than the {self.capacity:,} nodes that {limit} has room for"
        )

    def _reachable(self, roots: Nodes, fields: int) -> NDArray[np.bool_]:
        """For each row, whether `roots` lead to it by way of the first `fields` fields of each branch.

        The array has one more flag at its end, which is the one that the index UNKNOWN reads.
        """
        kept, found = np.zeros(self.used + 1, bool), np.zeros(self.used + 1, bool)
        found[roots] = found[0] = True
        levels = self.arrays.levels[: self.used]
        while found[:-1].any():
            kept |= found
            newest, found = found[:-1] & (levels > self.leaf_level), np.zeros_like(found)
            for piece in _pieces(self.used, self.capacity // 16):
                found[self.fields[piece][newest[piece], :fields]] = True
            found &= ~kept
        leaves = kept[:-1] & (levels <= self.leaf_level)
        for layer in range(1, self._leaf_rows):
            kept[layer:-1] |= leaves[:-layer]
        kept[UNKNOWN] = False
        return kept

    def _allowed(self, rows: int) -> int:
        """As many of `rows` as memory allows.

        A table takes at most half of the memory, since its successor is made beside it.
        """
        limit = self._max_memory or math.inf
        if rows * _BYTES_PER_ROW > memory.ALWAYS_AVAILABLE:
            limit = min(limit, memory.available())
        return int(min(rows, MOST_ROWS, limit / (2 * _BYTES_PER_ROW)))

    def _new_arrays(self, capacity: int) -> Arrays:
        return Arrays(
            memory.zeros((capacity, 4), np.int64),
            memory.zeros(capacity, np.uint8),
            memory.zeros(2 << (capacity - 1).bit_length(), np.uint32),
            # The first rows are in use from the start, as the empty node.
            np.array([self._leaf_rows, self._leaf_rows, self.leaf_level]),
        )


def _pieces(count: int, size: int = _PIECE) -> Iterator[slice]:
    size = min(size, _PIECE)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def _with_slots(arrays: Arrays, used: int) -> Arrays:
    arrays.sizes[USED] = used
    for piece in _pieces(used):
        kernels.fill_slots(*arrays, piece.start, piece.stop)
    return arrays
