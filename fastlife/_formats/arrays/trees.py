"""A vast plane as the arrays that checkpoints and pickles store. docs/checkpoint-format.md specifies them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Tree, nodes

# The most levels of a stored tree. The root may be larger than the plane, since it grows round a fixed centre
# that may lie to one side.
_MOST_LEVELS = 64


class StoredTree(NamedTuple):
    corner: list[str]  # in decimal, since it may not fit in 64 bits
    sizes: list[int]  # the rows of `branches` in each level
    leaves: NDArray[Any]
    branches: NDArray[Any]

    @classmethod
    def of(cls, tree: Tree) -> StoredTree:
        tree = tree.compact()
        sizes = [len(level) for level in tree.branches]
        return cls([str(start) for start in tree.corner], sizes, tree.leaves, np.concatenate(tree.branches))

    def tree(self, layers: int) -> Tree:
        """Check the stored parts, and return their Tree. Raises ValueError if they do not make one."""
        corner, sizes, leaves, branches = self
        if not (_is_list(corner, str) and len(corner) == 2 and _is_list(sizes, int)):
            raise ValueError("the record of its tree is malformed")
        fits = 0 < len(sizes) <= _MOST_LEVELS and min(sizes) > 0 and sizes[-1] > 1
        if not fits or leaves.shape[1:] != (layers, nodes.LEAF) or branches.shape != (sum(sizes), 4):
            raise ValueError("its record contradicts its arrays")
        levels = np.split(branches, np.cumsum(sizes[:-1], dtype=np.int64))
        for level, below in zip(levels, [leaves, *levels], strict=False):
            if level.min() < 0 or level.max() >= len(below) or level[0].any() or below[0].any():
                raise ValueError("its tree refers to nodes that it lacks, or has cells in node 0")
        merged = nodes.merge_equal(leaves.astype(np.uint16), levels, 1)
        return Tree(*merged, (0, 0), is_compact=False).compact().moved(*map(int, corner))


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(type(item) is kind for item in value)
