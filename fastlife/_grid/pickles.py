"""Converts a grid to and from the state in its pickle.

The state holds only built-in values and public names, so that it still opens after internal changes.

Cells are little-endian bytes: the words of a Bitmap, the keys and bits of Tiles, or a StoredTree's arrays.
"""

from __future__ import annotations

import pkgutil
from typing import Any

import numpy as np

from fastlife._base import memory
from fastlife._base.errors import PatternError
from fastlife._cells import TILE, Bitmap, Cells, Snapshot, Tiles, Tree
from fastlife._cells.nodes import LEAF
from fastlife._engines import Options
from fastlife._formats.arrays.trees import StoredTree
from fastlife._rules import Rule, resolve, versions
from fastlife._rules.model import noise


class PublicName:
    """Unpickles as `fastlife.<name>`. A class itself would be pickled under its private module."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"fastlife:{self._name}",)


def to_state(snapshot: Snapshot, options: Options) -> dict[str, Any]:
    cells = snapshot.cells
    stored: dict[str, Any]
    if cells.is_vast:
        corner, sizes, leaves, branches = StoredTree.of(Tree.of(cells))
        stored = {
            "corner": corner,
            "sizes": sizes,
            "leaves": leaves.tobytes(),
            "branches": branches.tobytes(),
        }
    elif cells.shape is None:
        tiles = Tiles.of(cells)
        stored = {"keys": tiles.keys.tobytes(), "bits": tiles.bits.tobytes()}
    else:
        words = cells.read(cells.extent()).words
        memory.require(2 * words.nbytes, "the pickle")  # as bytes, and again among the pickler's output
        stored = {"words": words.tobytes(), "shape": cells.shape}
    return {
        "version": versions.NEWEST,
        **snapshot.rule._record(),
        "boundary": snapshot.boundary.public,
        "generation": snapshot.generation,
        "metadata": snapshot.metadata,
        "options": tuple(options),
        **noise.to_record(snapshot.noise),
        **stored,
    }


def from_state(state: dict[str, Any]) -> tuple[Snapshot, Options]:
    if state["version"] > versions.NEWEST:
        raise PatternError("this grid was pickled by a newer fastlife; upgrade to read it")
    rule, boundary, _ = resolve(Rule._from_record(state, state["version"]), state["boundary"])
    layers = rule._transition.layers
    cells: Cells
    if "branches" in state:
        leaves = np.frombuffer(state["leaves"], np.uint16).reshape(-1, layers, LEAF)
        branches = np.frombuffer(state["branches"], np.int32).reshape(-1, 4)
        cells = StoredTree(state["corner"], state["sizes"], leaves, branches).tree(layers)
    elif boundary.unbounded:
        keys, bits = np.frombuffer(state["keys"], np.int64), np.frombuffer(state["bits"], np.uint32)
        cells = Tiles(keys.reshape(-1, 2), bits.reshape(-1, layers, TILE))
    else:
        height, width = state["shape"]
        cells = Bitmap(np.frombuffer(state["words"], np.uint64).reshape(layers, height, -1), width)
    snapshot = Snapshot(
        cells, rule, boundary, state["generation"], state["metadata"], noise.from_record(state)
    )
    return snapshot, Options(*state["options"])
