"""Leaves of 4 x 4 cells, for a rule table whose circuit would be large. Nothing here is compiled for a rule.

Such a rule is stepped by walking its diagram for each cell, which is slow. So the tree goes two levels
further down than usual, where far more squares are equal and share their results. A *small leaf* is a row
of the table with a byte for each cell, in reading order. The rest of the row is 0.

Outside HashLife, a Tree's leaves always have 16 x 16 cells. Each of those is a branch here.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes
from fastlife._cells.nodes import LEAF, Leaves, Nodes, children_of, leaves_of, states_of
from fastlife._engines.hashlife.kernels import ROW_BYTES
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.calls import kernel_address
from fastlife._kernels.pointers import Pointer, offset, pointer_at
from fastlife._rules import Table, Transition

# The side of a small leaf in cells, and its level.
SMALL, SMALL_LEVEL = 4, 2
# A rule table whose diagram has more edges than this is quicker in small leaves than with its circuit.
_MOST_EDGES = 100
# Seconds that a base case takes for each level of the diagram.
_LEVEL_SECONDS = 2e-8

# Positions in the words that the base case works in: the diagram's address, its number of levels, and for
# each level the distance in the square from a cell to the one that the level reads.
_DIAGRAM, _LEVELS, _DISTANCES = range(3)
# Then come two buffers of 8 x 8 bytes, and a node of the diagram for each cell. _WORDS is the whole length.
_OLD, _NEW, _NODES, _WORDS = 16, 24, 32, 64


def has_small_leaves(transition: Transition) -> bool:
    return isinstance(transition, Table) and transition.diagram.edges > _MOST_EDGES


def cut(leaves: Leaves) -> Bytes:
    """Cut N leaves of a Tree into a grid of small leaves, (4 N, 4, ROW_BYTES)."""
    rows = np.zeros((len(leaves) * LEAF // SMALL, LEAF // SMALL, ROW_BYTES), np.uint8)
    squares = states_of(leaves).reshape(len(rows), SMALL, -1, SMALL).swapaxes(1, 2)
    rows[..., : SMALL**2] = squares.reshape(len(rows), -1, SMALL**2)
    return rows


class JoinedLeaves:
    """Stands for the `leaves` of a Tree that shares the table's rows. Indexing joins their small leaves."""

    def __init__(self, fields: Nodes, layers: int) -> None:
        self._fields, self.shape = fields, (len(fields), layers, LEAF)

    def __getitem__(self, key: Any) -> NDArray[np.uint16]:
        nodes, *rest = key if isinstance(key, tuple) else (key,)
        distinct, places = np.unique(nodes, return_inverse=True)
        branches = self._fields[:, :4]
        grid = children_of(children_of(distinct.reshape(-1, 1, 1), branches), branches)
        # The four fields of a small leaf are its four rows.
        states = np.ascontiguousarray(branches[grid].swapaxes(2, 3)).view(np.uint8).reshape(-1, LEAF, LEAF)
        return leaves_of(states, self.shape[1])[places.reshape(np.shape(nodes)), *rest]


class Walk:
    """The base case of one engine, which steps four small leaves by up to two generations."""

    def __init__(self, table: Table) -> None:
        self.address = kernel_address(_step_leaves, *[0] * 7)
        self.words = words = np.zeros(_WORDS, np.int64)
        self._diagram = diagram = table.diagram  # kept alive, since `words` has only its address
        self.seconds = _LEVEL_SECONDS * len(diagram.offsets)
        words[[_DIAGRAM, _LEVELS]] = diagram.flat.ctypes.data, len(diagram.offsets)
        words[_DISTANCES:][: len(diagram.offsets)] = [8 * down + right for down, right in diagram.offsets]


@callee
@plain_loops
def _step_leaves(nw: int, ne: int, sw: int, se: int, result: int, generations: int, words_at: int) -> None:
    """Write the centre of four small leaves, so many generations on, to the row at `result`."""
    old, new = words_at + 8 * _OLD, words_at + 8 * _NEW
    for index, leaf in enumerate((nw, ne, sw, se)):
        source, first = pointer_at(np.uint32, leaf), 8 * (index >> 1) + (index & 1)
        for row in range(SMALL):
            pointer_at(np.uint32, old)[first + 2 * row] = source[row]
    if generations == 2:
        _walk(words_at, pointer_at(np.uint8, old), pointer_at(np.uint8, new), 1)
        old, new = new, old
    if generations:
        _walk(words_at, pointer_at(np.uint8, old), pointer_at(np.uint8, new), 2)
        old = new
    rows, words = pointer_at(np.int64, old), pointer_at(np.int64, result)
    for half in range(2):
        words[half] = rows[2 + 2 * half] >> 16 & 0xFFFFFFFF | rows[3 + 2 * half] >> 16 << 32
        words[2 + half] = 0


@inline
def _walk(words_at: int, old: Pointer, new: Pointer, margin: int) -> None:
    """Step the cells of the square that are at least `margin` from its edges.

    All the cells go through one level of the diagram before the next, so no look-up waits for another.
    """
    words = pointer_at(np.int64, words_at)
    children, nodes = pointer_at(np.uint32, words[_DIAGRAM]), pointer_at(np.uint32, words_at + 8 * _NODES)
    for cell in range(64):
        nodes[cell] = 0
    for level in range(words[_LEVELS]):
        states = offset(old, words[_DISTANCES + level])
        for row in range(margin, 8 - margin):
            for cell in range(8 * row + margin, 8 * row + 8 - margin):
                nodes[cell] = children[nodes[cell] + states[cell]]
    for cell in range(64):
        new[cell] = nodes[cell]
