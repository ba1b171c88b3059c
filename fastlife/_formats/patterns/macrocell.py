"""Golly's macrocell format: a quadtree with one node on each line, in which equal squares are one node.

Nodes are numbered from 1, and 0 is empty space. The last is the root. If its level is k, its top-left cell
is in row 1 - 2^(k-1) and column -2^(k-1).
"""

from __future__ import annotations

import array
import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import LimitError, warn
from fastlife._cells import LIMIT, Snapshot, Tree, nodes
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
from fastlife._rules.model.transition import MAX_STATES
from fastlife._version import __version__

# The level of the smallest nodes in a two-state file, which are pictures of 8 x 8 cells.
PICTURE_LEVEL = 3
# The level of a root that covers the whole plane. A taller root is trimmed to its centre.
MAX_LEVEL = 64
# The highest level of a root in a file. Each level takes a pass over all the nodes.
HIGHEST_ROOT = 1024
# The most nodes that may repeat a nearby line. Equal squares are one node, so only a padded file has more.
MAX_REPEATS = 1 << 16

_PICTURE = re.compile(r"(?:[.*]{0,8}\$){0,7}[.*]{0,8}\$?")
_BRANCH = re.compile(r"[ \t]*+[0-9]{1,18}+(?:[ \t]++[0-9]{1,18}+){4}")
_NODE_COUNT = re.compile(r"\[M2\] \(fastlife \S+, ([0-9]{1,18}) nodes\)")
_LIFELIB = "#CLL state-numbering lifelib"
_OFFSET = re.compile("#O -?[0-9]+ -?[0-9]+")  # NDCell's, where other programs name the author
_ROW_TEXTS = [f"{row:08b}"[::-1].rstrip("0").translate(str.maketrans("01", ".*")) for row in range(256)]
_NOTE_KEYS = {"#N ": "name", "#O ": "author"}
# Lines that are formatted at a time.
_LINES_AT_ONCE = 1 << 16
# Bytes that a node takes while the file is read. Making the tree of the nodes takes as many again.
_NODE_BYTES = 200


def read(text: Text, contents: Contents) -> None:
    found = _Nodes()
    is_ours, is_lifelib = "[M2] (fastlife" in text.head, _LIFELIB in text.head
    contents.may_carry_table = is_ours and '"table"' in text.head
    for first, lines in text.line_batches():
        for number, line in found.add(first, lines):
            _read_comment(line, number, is_ours, contents)
    # The name of a carried table may also be that of a rule with fewer states.
    states = MAX_STATES if contents.may_carry_table else contents.states
    rows = found.checked(states, is_lifelib and contents.rule.states > 2)
    count, stated = len(rows) - 1, _NODE_COUNT.search(text.head)
    last_line = int(found.numbers[-1]) or 1
    if stated and int(stated[1]) != count:
        raise malformed(
            last_line, f"the file was cut short or edited: it has {count} of its {stated[1]} nodes"
        )
    if count == 1 or not np.isin(np.arange(1, count), rows[rows[:, 0] > 1, 1:]).all():
        raise malformed(last_line, "the file was cut short: its last node is not the root of all the others")
    if not count:
        contents.warnings.append(NO_CELLS_WARNING)
    apply_record(contents)
    contents.cells, contents.positioned = _tree(rows, found.picture_rows()), True


def _read_comment(line: str, number: int, is_ours: bool, contents: Contents) -> None:
    if line.startswith("#R"):
        contents.read_rule(line[2:], number)
    elif line.startswith("#G"):
        with at_line(number):
            contents.generation = read_generation(line[2:].strip())
    elif line.startswith("#FRAME"):
        raise malformed(number, "timelines, which hold many frames, are not supported")
    elif not is_ours and _OFFSET.fullmatch(line):
        add_note(contents.metadata, "comments", f"offset {line[3:]}")
    elif not line.startswith(("#CLL", "[M2]")):
        add_note(contents.metadata, _NOTE_KEYS.get(line[:3], "comments"), re.sub("^#(O |[CDN]? ?)", "", line))


class _Nodes:
    """The nodes that have been read, after the empty one. A picture counts as a branch with no children."""

    def __init__(self) -> None:
        self.numbers = array.array("q", [0])  # of each node's line
        self._fields = array.array("q", [0] * 5)  # each node's level and its four children
        self._pictures: dict[int, bytes] = {}  # by the number of its line, a byte for each row of a picture
        self._repeats = 0

    def add(self, first: int, lines: list[str]) -> Iterator[tuple[int, str]]:
        """Take the nodes among `lines`, which start at line `first`. Yield each comment with its number."""
        branches = lines.copy()
        # Most lines are branches, and Python never looks at those one by one.
        for index in itertools.compress(itertools.count(), map(operator.not_, map(_BRANCH.fullmatch, lines))):
            line, branches[index] = lines[index].lstrip(), ""
            if line.startswith(("#", "[M2]")):
                yield first + index, line
            elif line:
                self._pictures[first + index] = _picture(line, first + index)
                branches[index] = f"{PICTURE_LEVEL} 0 0 0 0"
        node_lines = list(itertools.compress(lines, branches))
        self._repeats += len(node_lines) - len(set(node_lines))
        if self._repeats > MAX_REPEATS:
            raise LimitError(f"line {first}: a macrocell file may repeat at most {MAX_REPEATS:,} nodes")
        self.numbers.extend(itertools.compress(itertools.count(first), branches))
        if node_lines:
            self._fields.frombytes(np.fromstring(" ".join(branches), np.int64, sep=" ").tobytes())
        held = _NODE_BYTES * len(self.numbers)
        memory.require(2 * held, "the quadtree", held=held)

    def picture_rows(self) -> Bytes:
        """Return eight rows of bits for each node, which are 0 unless the node is a picture."""
        rows = np.zeros((len(self.numbers), 8), np.uint8)
        given = np.frombuffer(b"".join(self._pictures.values()), np.uint8).reshape(-1, 8)
        rows[np.searchsorted(self.numbers, list(self._pictures))] = given
        return rows

    def checked(self, states: int, is_lifelib: bool) -> Integers:
        """Return a row for each node, with its level and its four children. At level 1 those are states."""
        rows = np.frombuffer(self._fields, np.int64).reshape(-1, 5)
        levels, children, numbers = rows[:, :1], rows[:, 1:], np.arange(len(rows))[:, np.newaxis]
        if is_lifelib:  # lifelib numbers the states of Generations in its own way.
            ours = np.where(children % 4 == 2, (states - (children + 2) // 4) % (1 << 16), children & 3)
            np.copyto(children, ours, where=levels == 1)

        def refuse(is_wrong: NDArray[np.bool_], cause: Callable[[int, int], str]) -> None:
            for node in np.flatnonzero(is_wrong[1:].any(axis=1))[:1] + 1:
                raise malformed(self.numbers[node], cause(rows[node, 0], children[node].max()))

        refuse(
            (levels == 1) & (children >= states),
            lambda _, state: f"a cell is in state {state}, but the rule has {states} states",
        )
        below = children * (levels > 1)
        refuse(
            (levels == 0) | (below >= numbers),
            lambda *_: "a node refers to one that is not defined before it",
        )
        refuse(
            (below > 0) & (rows[below, 0] != levels - 1),
            lambda level, _: f"a node of level {level} has a child that is not of level {level - 1}",
        )
        return rows


def _picture(line: str, number: int) -> bytes:
    if not _PICTURE.fullmatch(line):
        raise malformed(
            number, f"{quote(line)} is neither a leaf of '.', '*' and '$' nor 'level nw ne sw se'"
        )
    return bytes(map(_row_bits, line.split("$")[:8])).ljust(8, b"\0")


@functools.cache
def _row_bits(row: str) -> int:
    return sum(1 << column for column, cell in enumerate(row) if cell == "*")


def _tree(rows: Integers, picture_rows: Bytes) -> Tree:
    """Make the tree of the last of the checked `rows`, a level at a time."""
    top = int(rows[-1, 0])
    if top > HIGHEST_ROOT:
        raise LimitError(f"the root has level {top}, and the limit is {HIGHEST_ROOT}")
    # A root that is smaller than a tile goes in the north-west corner of one.
    parents = [[level, len(rows) + level - top - 2, 0, 0, 0] for level in range(top + 1, TILE_LEVEL + 1)]
    rows = np.concatenate([rows, np.array(parents, np.int64).reshape(-1, 5)])
    picture_rows = np.pad(picture_rows, ((0, len(parents)), (0, 0)))
    layers = int(rows[rows[:, 0] == 1, 1:].max(initial=1)).bit_length()
    # Up to the leaves, a level's array is (nodes, layers, rows) of bits. Level 0 has a cell in each state.
    bits = np.arange(1 << layers)[:, np.newaxis] >> np.arange(layers) & 1
    arrays: list[NDArray[Any]] = [bits[..., np.newaxis].astype(np.uint16)]
    places = np.zeros(len(rows), np.int32)  # of each node in its level's array, or 0 if the node is empty
    for level in range(1, rows[-1, 0] + 1):
        chosen = np.flatnonzero(rows[:, 0] == level)
        made = rows[chosen, 1:] if level == 1 else places[rows[chosen, 1:]]
        if level <= LEAF_LEVEL:
            quarters, half = arrays[-1][made], 1 << level - 1
            made = np.concatenate([quarters[:, at] | quarters[:, at + 1] << half for at in (0, 2)], axis=2)
        if level == PICTURE_LEVEL:
            made[:, 0] |= picture_rows[chosen]
        is_used = made.any(axis=tuple(range(1, made.ndim)))
        places[chosen] = is_used.cumsum() * is_used
        arrays.append(nodes.with_empty_node(made[is_used]))
    half = 1 << max(top - 1, 0)
    tree = Tree(arrays[LEAF_LEVEL], arrays[TILE_LEVEL:], int(places[-1]), (0, 0)).moved(1 - half, -half)
    return tree if top <= MAX_LEVEL else tree.framed((1 - 2 * LIMIT, -2 * LIMIT), MAX_LEVEL)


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
