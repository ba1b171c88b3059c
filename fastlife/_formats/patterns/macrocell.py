"""Golly's macrocell format: a quadtree with one node on each line, in which equal squares are one node.

Nodes are numbered from 1, and 0 is empty space. The last is the root. If its level is k, its top-left cell
is in row 1 - 2^(k-1) and column -2^(k-1).
"""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, PatternError, warn
from fastlife._cells import Snapshot, Tree, nodes
from fastlife._cells.nodes import LEAF, LEAF_LEVEL, TILE_LEVEL
from fastlife._formats.common.contents import (
    NO_CELLS_WARNING,
    Contents,
    at_line,
    malformed,
    read_generation,
    write_generation,
)
from fastlife._formats.common.notes import add_note
from fastlife._formats.common.placement import has_b0, stored_cells
from fastlife._formats.common.text import Text
from fastlife._formats.patterns.record import apply_record, rule_and_comments
from fastlife._version import __version__

# The level of the smallest nodes in a two-state file, which are pictures of 8 x 8 cells.
PICTURE_LEVEL = 3
# The highest level of a root, which covers the whole plane.
MAX_LEVEL = 64
# The most nodes that may repeat a recent line. Equal squares are one node, so only a padded file has more.
MAX_REPEATS = 1 << 16

_PICTURE = re.compile(r"(?:[.*]{0,8}\$){0,7}[.*]{0,8}\$?")
_BRANCH = re.compile(r"[0-9]{1,18}(?:[ \t]+[0-9]{1,18}){4}")
_NODE_COUNT = re.compile(r"\[M2\] \(fastlife \S+, ([0-9]{1,18}) nodes\)")
_LIFELIB = "#CLL state-numbering lifelib"
_OFFSET = re.compile("#O -?[0-9]+ -?[0-9]+")  # NDCell's, where other programs name the author
_BINARY = str.maketrans(".*", "01")
_ROW_TEXTS = [f"{row:08b}"[::-1].rstrip("0").translate(str.maketrans("01", ".*")) for row in range(256)]
_NOTE_KEYS = {"#N ": "name", "#O ": "author"}
# Lines that are formatted, remembered as recent, or read between two checks of the memory.
_LINES_AT_ONCE = 1 << 16
# Bytes that a node takes while the file is read. Making the tree of the nodes takes as many again.
_NODE_BYTES = 200


class _Nodes:
    """The nodes read so far. Each has a level and a value, which is 0 if the node is empty.

    Up to the level of a leaf, the value has bit 256 * layer + 16 * row + column set for each cell.
    Above it, the value is the node's place in its level of the Tree.
    """

    def __init__(self) -> None:
        self.levels, self.values = [0], [0]
        self.orphans: set[int] = set()  # nodes that no later node refers to
        self._leaves = {0: 0}  # the place of each value
        self._branches = collections.defaultdict[int, list[list[int]]](lambda: [[0, 0, 0, 0]])  # by level
        self.is_lifelib = False  # whether states are numbered as lifelib does for Generations

    def add_picture(self, line: str) -> None:
        rows = line.translate(_BINARY).split("$")
        self._add(PICTURE_LEVEL, sum(int(row[::-1], 2) << LEAF * at for at, row in enumerate(rows) if row))

    def add_branch(self, level: int, children: list[int], states: int) -> None:
        if level == 1:
            if self.is_lifelib:
                children = [(states - (v + 2) // 4) % (1 << 16) if v % 4 == 2 else v & 3 for v in children]
            if max(children) >= states:
                raise PatternError(f"a cell is in state {max(children)}, but the rule has {states} states")
            parts = [sum((state >> layer & 1) << LEAF**2 * layer for layer in range(8)) for state in children]
        elif level == 0 or max(children) >= len(self.levels):
            raise PatternError("a node refers to one that is not defined before it")
        else:
            parts = [self.values[child] for child in children if not child or self.levels[child] == level - 1]
            if len(parts) < 4:
                raise PatternError(f"a node of level {level} has a child that is not of level {level - 1}")
            self.orphans.difference_update(children)
        self._add(level, self._joined(level, parts))

    def tree(self) -> Tree:
        level, root = self.levels[-1], self.values[-1]
        while level > MAX_LEVEL:  # A taller root is trimmed to its centre.
            quarters = [self._branches[level - 1][child] for child in self._branches[level][root]]
            centre = [quarter[3 - index] for index, quarter in enumerate(quarters)]
            if np.count_nonzero(quarters) > np.count_nonzero(centre):
                raise LimitError(f"the cells span a node of side 2^{level}, and the limit is 2^{MAX_LEVEL}")
            level, root = level - 1, self._joined(level - 1, centre)
        half = 1 << max(level - 1, 0)
        if level < TILE_LEVEL:
            level, root = TILE_LEVEL, self._joined(TILE_LEVEL, [root, 0, 0, 0])
        layers = max(1, -(-max(self._leaves).bit_length() // LEAF**2))
        data = b"".join(value.to_bytes(2 * LEAF * layers, "little") for value in self._leaves)
        leaves = np.frombuffer(data, np.uint16).reshape(-1, layers, LEAF)
        branches = [np.array(self._branches[each], np.int32) for each in range(TILE_LEVEL, level + 1)]
        return Tree(leaves, branches, root, (0, 0)).moved(1 - half, -half)

    def _joined(self, level: int, parts: list[int]) -> int:
        if level <= LEAF_LEVEL:
            half = 1 << level - 1
            return parts[0] | parts[1] << half | (parts[2] | parts[3] << half) << LEAF * half
        if not any(parts):
            return 0
        if level == TILE_LEVEL:
            parts = [self._leaves.setdefault(part, len(self._leaves)) for part in parts]
        rows = self._branches[level]
        rows.append(parts)
        return len(rows) - 1

    def _add(self, level: int, value: int) -> None:
        self.orphans.add(len(self.levels))
        self.levels.append(level)
        self.values.append(value)
        if len(self.levels) % _LINES_AT_ONCE == 0:
            held = _NODE_BYTES * len(self.levels)
            memory.require(2 * held, "the quadtree", held=held)


def read(text: Text, contents: Contents) -> None:
    found, recent, repeats = _Nodes(), set[str](), 0
    is_ours = "[M2] (fastlife" in text.head
    contents.may_carry_table = is_ours and '"table"' in text.head
    for number, line in text.lines():
        line = line.lstrip()
        repeats += line in recent and line[0] != "#"
        recent = recent if len(recent) < _LINES_AT_ONCE else set()
        recent.add(line)
        if repeats > MAX_REPEATS:
            raise LimitError(f"line {number}: a macrocell file may repeat at most {MAX_REPEATS:,} nodes")
        if line.startswith("#R"):
            contents.read_rule(line[2:], number)
            found.is_lifelib = _LIFELIB in text.head and contents.rule.states > 2
        elif not is_ours and _OFFSET.fullmatch(line):
            add_note(contents.metadata, "comments", f"offset {line[3:]}")
        elif line and not line.startswith("[M2]"):
            try:
                _read_line(line, found, contents)
            except (LimitError, PatternError):
                with at_line(number):  # `at_line` round every line would take a third of the time.
                    raise
    count, stated = len(found.levels) - 1, _NODE_COUNT.search(text.head)
    if stated and int(stated[1]) != count:
        raise malformed(number, f"the file was cut short or edited: it has {count} of its {stated[1]} nodes")
    if count == 1 or found.orphans - {count}:
        raise malformed(number, "the file was cut short: its last node is not the root of all the others")
    if not count:
        contents.warnings.append(NO_CELLS_WARNING)
    apply_record(contents)
    contents.cells, contents.positioned = found.tree(), True


def _read_line(line: str, found: _Nodes, contents: Contents) -> None:
    if _BRANCH.fullmatch(line):
        level, *children = map(int, line.split())
        found.add_branch(level, children, contents.states)
    elif _PICTURE.fullmatch(line):
        found.add_picture(line)
    elif line.startswith("#G"):
        contents.generation = read_generation(line[2:].strip())
    elif line.startswith("#FRAME"):
        raise PatternError("timelines, which hold many frames, are not supported")
    elif line.startswith("#CLL"):
        return
    elif line.startswith("#"):
        add_note(contents.metadata, _NOTE_KEYS.get(line[:3], "comments"), re.sub("^#(O |[CDN]? ?)", "", line))
    else:
        raise PatternError(f"{quote(line)} is neither a leaf of '.', '*' and '$' nor 'level nw ne sw se'")


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    rule, comments = rule_and_comments(snapshot, table_in_comments=True)
    stored, origin = stored_cells(snapshot, snapshot.generation)
    if snapshot.rule.radius > 1 or has_b0(snapshot.rule):
        warn("Golly cannot read a macrocell file under a rule with B0 or a radius above 1; it reads .rle")
    count, pieces = _node_lines(_as_golly_frames_it(Tree.of(stored).moved(*origin)), snapshot.rule.states)
    lines = [f"[M2] (fastlife {__version__}, {count} nodes)", f"#R {rule}"]
    if snapshot.generation:
        lines.append(f"#G {write_generation(snapshot.generation)}")
    file.write("\n".join([*lines, *comments, ""]).encode())
    for piece in pieces:
        file.write(piece.encode())


def _as_golly_frames_it(tree: Tree) -> Tree:
    top, left, bottom, right = tree.extent()
    level = max(TILE_LEVEL, (max(1 - top, -left, bottom - 1, right) - 1).bit_length() + 1)
    half = 1 << level - 1
    return tree.framed((1 - half, -half), level)


def _node_lines(tree: Tree, states: int) -> tuple[int, Iterator[str]]:
    """The number of nodes, and their lines from the smallest up."""
    if not tree.root:
        empty = "$\n4 1 1 1 1\n" if states == 2 else "1 0 0 0 0\n2 1 1 1 1\n3 2 2 2 2\n"
        return empty.count("\n"), iter([empty])
    lowest = PICTURE_LEVEL if states == 2 else 1
    memory.require(4 * LEAF * tree.leaves.size, "writing the quadtree")
    squares, branches = nodes.states_of(tree.leaves), list(tree.branches)
    for level in range(LEAF_LEVEL, lowest, -1):
        half = 1 << level - 1
        quarters = squares.reshape(-1, 2, half, 2, half).swapaxes(2, 3).reshape(-1, half, half)
        squares, children = nodes.distinct(quarters)
        branches.insert(0, children.reshape(-1, 4))
    if states == 2:
        pictures = np.packbits(squares[1:], axis=2, bitorder="little")[..., 0].tolist()
        smallest = ("$".join(_ROW_TEXTS[row] for row in rows).rstrip("$") + "$\n" for rows in pictures)
    parts = [smallest if states == 2 else _branch_lines(1, squares[1:].reshape(-1, 4))]
    before, count = 0, len(squares) - 1  # lines before the level below, and in it
    for level, children in enumerate(branches, lowest + 1):
        parts.append(_branch_lines(level, np.where(children[1:], children[1:] + np.int64(before), 0)))
        before, count = before + count, len(children) - 1
    return before + count, itertools.chain(*parts)


def _branch_lines(level: int, children: NDArray[np.integer]) -> Iterator[str]:
    for start in range(0, len(children), _LINES_AT_ONCE):
        rows = children[start : start + _LINES_AT_ONCE].tolist()
        yield "".join(f"{level} {nw} {ne} {sw} {se}\n" for nw, ne, sw, se in rows)
