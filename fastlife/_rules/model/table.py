"""A rule table as plain data: what its author wrote, and the decision diagram that engines run."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes

Offset = tuple[int, int]  # rows down and columns right
Color = tuple[int, int, int]
Level = NDArray[np.int32]  # for each node, a child for each state

CENTRE, N, NE, E, SE = (0, 0), (-1, 0), (-1, 1), (0, 1), (1, 1)
S, SW, W, NW = (1, 0), (1, -1), (0, -1), (-1, -1)

# The order in which a diagram reads its cells. The neighbours come as they do in Golly's trees.
DIAGRAM_ORDER = CENTRE, NW, NE, SW, SE, N, W, E, S

# The most edges in the diagram of a table with a circuit. Walking a larger diagram is as quick as its circuit
# would be, and needs no compiling.
MOST_CIRCUIT_EDGES = 1000
# Edges in a diagram whose circuit takes about as long as Life's.
_LIFE_EDGES = 12


class Line(NamedTuple):
    """One line of a table. A string stands for a variable that is bound to one value in the whole line."""

    inputs: tuple[frozenset[int] | str, ...]  # the states allowed for the cell, and then for each neighbour
    output: int | str
    bound: dict[str, tuple[int, ...]]  # The values are tried in order, and the last variable varies fastest.


class Lines(NamedTuple):
    """A `@TABLE`. The first line that matches gives the new state, and otherwise the cell stays."""

    neighbors: tuple[Offset, ...]
    # The orders of its neighbours in which a line is tried. None stands for every order.
    symmetries: tuple[tuple[int, ...], ...] | None
    lines: tuple[Line, ...]


class RuleTree(NamedTuple):
    """A `@TREE`. Each neighbour's state picks a child, and then the cell's own picks the new state."""

    neighbors: tuple[Offset, ...]
    nodes: Level  # The root is the last.


class Diagram:
    """A decision diagram: a function of a cell and its neighbours, with one form for equal functions.

    Start at node 0 of the first level. In each level, the state of the cell at that level's offset picks a
    node of the next level. The last level picks the new state. Cells that never matter have no level.
    """

    def __init__(self, offsets: Sequence[Offset], levels: Sequence[Level]) -> None:
        self.offsets, self.levels = tuple(offsets), tuple(levels)
        digest = hashlib.sha256(repr((self.offsets, [level.shape for level in levels])).encode())
        for level in levels:
            digest.update(level.tobytes())
        self.digest = digest.hexdigest()

    @cached_property
    def edges(self) -> int:
        """How many pairs of a node and a child there are, leaving out nodes that have only one child."""
        changes = (np.count_nonzero(np.diff(np.sort(level)), axis=1) for level in self.levels)
        return sum(int(each.sum()) + int(np.count_nonzero(each)) for each in changes)

    @cached_property
    def flat(self) -> NDArray[np.uint32]:
        """All the levels in one array. A node is the index of its first child, and the root is 0."""
        ends = np.cumsum([level.size for level in self.levels])
        upper = [level * level.shape[1] + end for level, end in zip(self.levels[:-1], ends, strict=False)]
        return np.concatenate([*upper, self.levels[-1]], axis=None).astype(np.uint32)

    def step_interior(self, padded: Bytes) -> Bytes:
        """Step the cells of (..., H, W) states that are not on an edge, with no compiled code."""
        height, width = padded.shape[-2:]
        nodes = np.zeros((), np.int32)
        for (down, right), level in zip(self.offsets, self.levels, strict=True):
            nodes = level[nodes, padded[..., 1 + down : height - 1 + down, 1 + right : width - 1 + right]]
        return nodes.astype(np.uint8)


class Table:
    """The transition of any rule on a 3 x 3 neighbourhood. Tables that behave alike are equal.

    `text` is a rule file that gives this table again, with its name and colours.
    """

    radius = 1

    def __init__(
        self, name: str, text: str, written: Lines | RuleTree, diagram: Diagram, colors: Mapping[int, Color]
    ) -> None:
        self.name, self.text, self.written, self.diagram, self.colors = name, text, written, diagram, colors
        self.states: int = diagram.levels[0].shape[1]
        self.layers = (self.states - 1).bit_length()
        # Whether a cell in empty space changes, as under B0.
        self.fills_space = bool(diagram.step_interior(np.zeros((3, 3), np.uint8)).any())

    @cached_property
    def has_circuit(self) -> bool:
        """Whether the packed engines can run the rule."""
        return self.diagram.edges <= MOST_CIRCUIT_EDGES

    @cached_property
    def effort(self) -> int:
        """Roughly how many times as long as Life the rule's circuit takes."""
        return max(self.layers, self.diagram.edges // _LIFE_EDGES)

    def background(self, generation: int) -> int:
        """The state of the infinite background. A table that would change it does not run on the plane."""
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.diagram.digest == other.diagram.digest

    def __hash__(self) -> int:
        return hash(self.diagram.digest)

    def __repr__(self) -> str:
        """Return text that depends only on the behaviour, because compiled code is stored under it."""
        return f"Table({self.diagram.digest})"
