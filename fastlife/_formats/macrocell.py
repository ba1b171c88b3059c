"""Golly's macrocell format: a quadtree with one node on each line, in which equal squares are one node."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, PatternError
from fastlife._cells import TILE, Tiles
from fastlife._formats.builder import MAX_TILES, check_size
from fastlife._formats.contents import NO_CELLS_WARNING, Contents, at_line, malformed, read_generation
from fastlife._formats.notes import add_note
from fastlife._formats.text import Text

# A node of level k has side 2^k.
LEAF_LEVEL, TILE_LEVEL, MAX_LEVEL = 3, 5, 62

_LEAF = re.compile(r"(?:[.*]{0,8}\$){0,7}[.*]{0,8}\$?")
_BRANCH = re.compile(r"[0-9]{1,18}(?:[ \t]+[0-9]{1,18}){4}")
_BINARY = str.maketrans(".*", "01")


class _Tree:
    """Node 0 is empty space of any level.

    A node no larger than a tile has a picture: one integer in which bit 1024 * layer + 32 * row + column
    is set, as in a tile's bits.
    """

    def __init__(self) -> None:
        self.levels = [0]
        self.children = [[0, 0, 0, 0]]
        self.pictures = [0]
        self.tile_counts = [0]
        self.orphans: set[int] = set()  # nodes that no later node refers to

    def add_leaf(self, line: str) -> None:
        rows = line.translate(_BINARY).split("$")
        self._add(LEAF_LEVEL, sum(int(row[::-1] or "0", 2) << TILE * index for index, row in enumerate(rows)))

    def add_branch(self, level: int, children: list[int], states: int) -> None:
        if level > MAX_LEVEL:
            raise LimitError(f"a node has side 2^{level}, and the limit is 2^{MAX_LEVEL}")
        if level > 1:
            self.orphans.difference_update(children)
        if level == 1:
            if max(children) >= states:
                raise PatternError(f"a cell is in state {max(children)}, but the rule has {states} states")
            parts = [sum((state >> layer & 1) << TILE**2 * layer for layer in range(8)) for state in children]
        elif level == 0 or max(children) >= len(self.levels):
            raise PatternError("a node refers to one that is not defined before it")
        elif any(child and self.levels[child] != level - 1 for child in children):
            raise PatternError(f"a node of level {level} has a child that is not of level {level - 1}")
        elif level <= TILE_LEVEL:
            parts = [self.pictures[child] for child in children]
        else:
            self._add(level, 0)
            self.children[-1] = children
            self.tile_counts[-1] = min(sum(self.tile_counts[child] for child in children), MAX_TILES + 1)
            return
        half = 1 << level - 1
        self._add(level, parts[0] | parts[1] << half | (parts[2] | parts[3] << half) << TILE * half)

    def _add(self, level: int, picture: int) -> None:
        self.orphans.add(len(self.levels))
        self.levels.append(level)
        self.children.append(self.children[0])
        self.pictures.append(picture)
        self.tile_counts.append(int(picture != 0))

    def expand(self) -> Tiles:
        """The cells of the last node, with its top-left cell at (0, 0)."""
        layers = max(1, -(-max(self.pictures).bit_length() // TILE**2))
        check_size(self.tile_counts[-1], layers)
        children, filled = np.array(self.children), np.array(self.tile_counts) > 0
        nodes = np.flatnonzero(filled[-1:]) + len(filled) - 1
        keys: NDArray[np.int64] = np.zeros((len(nodes), 2), np.int64)
        for _ in range(self.levels[-1] - TILE_LEVEL):
            parent, quadrant = np.nonzero(filled[children[nodes]])
            nodes = children[nodes[parent], quadrant]
            keys = 2 * keys[parent] + np.stack([quadrant >> 1, quadrant & 1], axis=1)
        order = np.lexsort(keys.T[::-1])
        distinct, which = np.unique(nodes[order], return_inverse=True)
        data = b"".join(self.pictures[node].to_bytes(layers * TILE * 4, "little") for node in distinct)
        return Tiles(keys[order], np.frombuffer(data, np.uint32).reshape(-1, layers, TILE)[which])


def read(text: Text, contents: Contents) -> None:
    tree = _Tree()
    for number, line in text.lines():
        line = line.lstrip()
        if not line or line.startswith("[M2]"):
            continue
        if line.startswith("#R"):
            contents.read_rule(line[2:], number)
            continue
        with at_line(number):
            _read_line(line, tree, contents)
            if number % (1 << 16) == 0:
                memory.require(number << 8, "the rest of the quadtree")
    if tree.orphans - {len(tree.levels) - 1}:
        raise malformed(number, "the file was cut short: its last node is not the root of all the others")
    if len(tree.levels) == 1:
        contents.warnings.append(NO_CELLS_WARNING)
    half = 1 << max(tree.levels[-1] - 1, 0)
    contents.cells, contents.positioned = tree.expand().moved(1 - half, -half), True


def _read_line(line: str, tree: _Tree, contents: Contents) -> None:
    if line.startswith("#G"):
        contents.generation = read_generation(line[2:].strip())
    elif line.startswith("#FRAME"):
        raise PatternError("timelines, which hold many frames, are not supported")
    elif line.startswith("#"):
        add_note(
            contents.metadata, "name" if line[:3] == "#N " else "comments", re.sub("^#[CDN]? ?", "", line)
        )
    elif _BRANCH.fullmatch(line):
        level, *children = map(int, line.split())
        tree.add_branch(level, children, contents.states)
    elif _LEAF.fullmatch(line):
        tree.add_leaf(line)
    else:
        raise PatternError(f"{quote(line)} is neither an 8 x 8 leaf nor a node 'level nw ne sw se'")
