"""Counts the live cells in a lattice of blocks, such as those under the pixels of a picture.

`rows` and `columns` are the rising edges of the blocks. Block (i, j) holds the cells from `rows[i]` and
`columns[j]` up to the next edges. The kernels use plain arrays, so they also run with NUMBA_DISABLE_JIT.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bits, Floats, Integers, Words
from fastlife._cells import TILE, Bitmap, Box, Cells, PlaneCells, Tree, bands, words_for
from fastlife._cells.nodes import LEAF_LEVEL, TILE_LEVEL, Nodes
from fastlife._cells.words import as_one_layer
from fastlife._jit import DISABLED, inline, lean_kernel, plain_loops
from fastlife._kernels.vectors import bit_count

# Binary digits in the sum of each column of a block. The sums are moved to the counts before they overflow.
DIGITS = 6
# Nodes of a tree that are split at a time, so that their children stay in the cache.
NODE_BATCH = 1 << 13
# The most nodes of a vast tree that are still split once they are no larger than a block.
MOST_SPLIT = 1 << 13
# Up to this level the coordinates of a node that meets the plane fit in 64 bits.
PLACED_LEVEL = 61
# The record of a square: its node or tile, its first cell, and the block of that cell.
# The block is -1 if the cell comes before the first block.
NODE, TOP, LEFT, BLOCK_ROW, BLOCK_COLUMN = range(5)

_ONE = np.uint64(1)
_ones = (lambda word: int(word).bit_count()) if DISABLED else bit_count


def count_blocks(cells: Cells, rows: Integers, columns: Integers) -> Floats:
    """The population of each block. The blocks may lie off a board."""
    counts = np.zeros((len(rows) - 1, len(columns) - 1), np.float32)
    if isinstance(cells, Tree):
        _add_tree(cells.compact(), rows, columns, counts)
    elif isinstance(cells, PlaneCells):
        _add_tiles(cells, rows, columns, counts)
    else:
        _add_board(cells, rows, columns, counts)
    return counts


def _add_board(board: Cells, rows: Integers, columns: Integers, counts: Floats) -> None:
    box = Box(int(rows[0]), int(columns[0]), int(rows[-1]), int(columns[-1])).intersection(board.extent())
    if box is None:
        return
    if isinstance(board, Bitmap) and board.layers == 1 and board.words.flags.c_contiguous:
        _add_bitmap(board.words[0], rows.clip(box.top, box.bottom), columns.clip(box.left, box.right), counts)
        return
    for band in bands(box.shape, board.layers):
        top, left, bottom, right = place = band.moved(box.top, box.left)
        occupied = np.bitwise_or.reduce(board.read(place).words, axis=0)
        _add_bitmap(occupied, rows.clip(top, bottom) - top, columns.clip(left, right) - left, counts)


def _add_bitmap(words: Words, rows: Integers, columns: Integers, counts: Floats) -> None:
    first, stop = int(columns[0]) >> 6, words_for(int(columns[-1]))
    edges = _Edges(
        words=((columns >> 6) - first).astype(np.uint32),
        masks=(_ONE << (columns & 63).astype(np.uint64)) - _ONE,
        cells_left=np.empty(len(columns), np.int64),
        before_word=np.empty(stop - first + 1, np.int64),
    )
    _add_rows(words, first, rows, np.zeros((DIGITS + 1, stop - first + 1), np.uint64), edges, counts)


class _Edges(NamedTuple):
    """Where the edges between columns of blocks lie in a row of words, with room for two running counts."""

    words: NDArray[np.uint32]  # the index of the word that holds each edge
    masks: Words  # the bits of that word which are left of the edge
    cells_left: Integers  # the live cells left of each edge
    before_word: Integers  # the live cells left of each word


@lean_kernel
def _add_rows(words: Words, first: int, rows: Integers, digits: Words, edges: _Edges, counts: Floats) -> None:
    """Add up each block's rows column by column, with a row of `digits` for each binary digit of the sums."""
    length = digits.shape[1] - 1
    ones, carries = digits[0], digits[DIGITS]
    for block in range(len(counts)):
        added, used, stop = 0, 0, rows[block + 1]
        for row in range(rows[block], stop, 2):
            has_pair = row + 1 < stop
            upper, lower = words[row, first:], words[row + has_pair, first:]
            kept = ~np.uint64(0) if has_pair else np.uint64(0)
            for word in range(length):
                a, b, c = ones[word], upper[word], lower[word] & kept
                ones[word], carries[word] = a ^ b ^ c, a & b | (a ^ b) & c
            added += 1 + has_pair
            while added >> used:
                used += 1
            for digit in range(1, used):
                sums = digits[digit]
                for word in range(length):
                    sums[word], carries[word] = sums[word] ^ carries[word], sums[word] & carries[word]
            if added + 2 >= 1 << DIGITS or row + 2 >= stop:
                _empty_digits(digits, used, edges, counts[block])
                added = used = 0


@inline
def _empty_digits(digits: Words, used: int, edges: _Edges, counts: Floats) -> None:
    """Add the sums in `digits` to the `counts` of one row of blocks, and clear the sums.

    The cells left of an edge are those of some whole words, and the low bits of the next word.
    """
    words, masks, cells_left, before_word = edges
    total = 0
    for word in range(digits.shape[1]):
        before_word[word] = total
        for digit in range(used):
            total += _ones(digits[digit, word]) << digit
    for edge in range(len(words)):
        cells_left[edge] = before_word[words[edge]]
    for digit in range(used):
        sums = digits[digit]
        for edge in range(len(words)):
            cells_left[edge] += _ones(sums[words[edge]] & masks[edge]) << digit
        sums[:] = 0
    for block in range(len(counts)):
        counts[block] += np.int32(cells_left[block + 1] - cells_left[block])


def _add_tiles(cells: PlaneCells, rows: Integers, columns: Integers, counts: Floats) -> None:
    corners, bits = cells.squares()
    tops, lefts = corners.T
    shown = np.flatnonzero(
        (tops > rows[0] - TILE) & (tops < rows[-1]) & (lefts > columns[0] - TILE) & (lefts < columns[-1])
    )
    occupied = np.ascontiguousarray(as_one_layer(bits)[:, 0])
    _add_squares(occupied, _records(shown, corners[shown], rows, columns), rows, columns, counts)


def _records(nodes: Integers | Nodes, places: Integers, rows: Integers, columns: Integers) -> Integers:
    """A record for each node or tile, with the fields NODE to BLOCK_COLUMN."""
    blocks = (
        np.searchsorted(edges, starts, "right") - 1
        for edges, starts in zip((rows, columns), places.T, strict=True)
    )
    return np.column_stack([nodes, places, *blocks]).astype(np.int64, order="C")


def _add_tree(tree: Tree, rows: Integers, columns: Integers, counts: Floats) -> None:
    """Add the population of each node that lies within one block, and split the other nodes.

    In a vast pattern, too many nodes can lie across the blocks' edges. Nodes that are no larger than a block
    are then shared out by area. `tree` must be compact.
    """
    cut = [edges for edges in (rows, columns) if len(edges) > 2] or [rows]
    block_side = min(int(np.diff(edges).view(np.uint64).min()) for edges in cut)
    leaves = np.bitwise_or.reduce(tree.leaves, axis=1).astype(np.uint32)
    level, (nodes, places) = tree.level, tree.start()
    while level > PLACED_LEVEL:
        level, (nodes, places) = level - 1, tree.split(level, nodes, places)
    by_level = [np.bitwise_count(leaves).sum(axis=1), *tree.populations[: level - TILE_LEVEL]]
    populations = [each.astype(np.float32) for each in by_level]
    pending = [(level, _records(nodes, places, rows, columns))]
    while pending:
        level, parents = pending.pop()
        side, theirs = 1 << level - 1, populations[level - TILE_LEVEL]
        children = np.empty((4 * len(parents), parents.shape[1]), np.int64)
        branches = np.ascontiguousarray(tree.branches[level - TILE_LEVEL], np.int32)
        children = children[: _split(parents, branches, theirs, side, rows, columns, counts, children)]
        if level - 1 == LEAF_LEVEL:
            _add_squares(leaves, children, rows, columns, counts)
        elif len(children) > MOST_SPLIT and side <= block_side and tree.is_vast:
            _share_by_area(children, theirs, side, rows, columns, counts)
        else:
            pending += [
                (level - 1, children[at : at + NODE_BATCH]) for at in range(0, len(children), NODE_BATCH)
            ]


@lean_kernel
@plain_loops
def _split(
    parents: Integers,
    branches: Nodes,
    populations: Floats,
    side: int,
    rows: Integers,
    columns: Integers,
    counts: Floats,
    out: Integers,
) -> int:
    """Count the children that lie within one block. Put the others in `out`, and return how many."""
    crossing = 0
    for parent in parents:
        for quadrant in range(4):
            child = branches[parent[NODE], quadrant]
            top, left = parent[TOP] + side * (quadrant >> 1), parent[LEFT] + side * (quadrant & 1)
            if (
                not child
                or top >= rows[-1]
                or left >= columns[-1]
                or top + side <= rows[0]
                or left + side <= columns[0]
            ):
                continue
            row, column = parent[BLOCK_ROW], parent[BLOCK_COLUMN]
            while rows[row + 1] <= top:
                row += 1
            while columns[column + 1] <= left:
                column += 1
            if top + side <= rows[row + 1] and left + side <= columns[column + 1]:
                counts[row, column] += populations[child]
            else:
                record = out[crossing]
                record[NODE], record[TOP], record[LEFT] = child, top, left
                record[BLOCK_ROW], record[BLOCK_COLUMN] = row, column
                crossing += 1
    return crossing


@lean_kernel
@plain_loops
def _add_squares(bits: Bits, squares: Integers, rows: Integers, columns: Integers, counts: Floats) -> None:
    """Count every cell of some tiles or leaves, whose `bits` have a word for each row."""
    side = bits.shape[1]
    for square in squares:
        cells, top, left = bits[square[NODE]], square[TOP], square[LEFT]
        column = max(square[BLOCK_COLUMN], 0)
        while column < counts.shape[1] and columns[column] < left + side:
            start, stop = _overlap(columns, column, left, side)
            mask, row = (_ONE << np.uint64(stop)) - (_ONE << np.uint64(start)), max(square[BLOCK_ROW], 0)
            while row < len(counts) and rows[row] < top + side:
                start, stop = _overlap(rows, row, top, side)
                population = 0
                for index in range(start, stop):
                    population += _ones(np.uint64(cells[index]) & mask)
                counts[row, column] += population
                row += 1
            column += 1


@lean_kernel
@plain_loops
def _share_by_area(
    squares: Integers, populations: Floats, side: int, rows: Integers, columns: Integers, counts: Floats
) -> None:
    """Spread the population of each square evenly over it. A square meets at most two blocks each way."""
    share = 1 / side
    for square in squares:
        density = populations[square[NODE]] * share * share
        for row in range(max(square[BLOCK_ROW], 0), min(square[BLOCK_ROW] + 2, len(counts))):
            top, bottom = _overlap(rows, row, square[TOP], side)
            for column in range(max(square[BLOCK_COLUMN], 0), min(square[BLOCK_COLUMN] + 2, counts.shape[1])):
                left, right = _overlap(columns, column, square[LEFT], side)
                counts[row, column] += density * (bottom - top) * (right - left)


@inline
def _overlap(edges: Integers, block: int, start: int, side: int) -> tuple[int, int]:
    """The (start, stop) along one axis of the part of a square in a block, from the square's `start`."""
    end = start + side
    return min(max(edges[block], start), end) - start, min(max(edges[block + 1], start), end) - start
