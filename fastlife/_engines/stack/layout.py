"""Where the cells of a frame lie. A frame holds either 512 boards or one.

In a sliced frame a cell is a whole line. Bit n of every line is slot n, which holds one board:

    | ghost | cell 0 | cell 1 | ... | cell W-1 | ghost || ghost | ...

Boards too few or too large for that get an unsliced frame each, with column c in bit c of the row:

    | spare line | the row's cells |  unused  || spare line | ...
                ^ ghost             ^ ghost

Such a row may also be woven, as `_kernels/woven.py` describes.

Either way there is a ghost row above and below, and a frame has one such block for each layer.
"""

from __future__ import annotations

import functools
import inspect
from typing import Any, NamedTuple

import numpy as np

from fastlife._base import memory
from fastlife._base.array_types import Integers, Words
from fastlife._kernels.edges import shown_at
from fastlife._kernels.vectors import LINE_CELLS, LINE_WORDS
from fastlife._kernels.woven import AFTER_END, BEFORE_START, woven_bit
from fastlife._rules.model.boundary import Boundary, Shape

SLOTS = LINE_CELLS
# Bytes that each ghost cell takes while a layout is worked out.
_GHOST_BYTES = 160


_woven_bit = inspect.unwrap(woven_bit)  # as plain Python, for arrays

# The fields of a *part*, which is the record that each frame has.
BOARD = 0  # the index in the user's stack that the frame's noise is drawn for
GENERATION = 1  # the generation that the noise of the frame's first step is drawn for
PARTNER_GENERATION = 2  # the corresponding generation for the frame's partner
TOP = 3  # the row of the table of draws that is the frame's row 0
START, STOP = 4, 5  # the frame's rows [START, STOP) are measured
COLUMN = 6  # the column of a tally that gets the counts of the frame's first board
ELAPSED = 7  # the generations that the frame has been stepped
SEED = 8  # the seed of the frame's noise


def new_parts(
    count: int,
    height: int,
    columns: Integers,
    boards: Any = 0,
    generations: Any = 0,
    lead: int = 0,
    seeds: Any = 0,
) -> Integers:
    """The parts of `count` frames, all of whose rows are measured. Generations are numbered modulo 2^64."""
    parts = np.zeros((count, SEED + 1), np.uint64)
    parts[:, BOARD], parts[:, GENERATION] = boards, generations
    parts[:, STOP], parts[:, COLUMN] = height, columns
    parts[:, PARTNER_GENERATION] = parts[:, GENERATION] + lead % 2**64
    parts[:, SEED] = seeds
    return parts.view(np.int64)


class Layout(NamedTuple):
    slots: int  # boards in a frame
    height: int
    lines: int  # in a row, without the ghosts
    layers: int
    row_words: int
    layer_words: int
    origin: int  # the word where the first cell starts
    table: Integers  # the fields above, the number of ghosts, `own`, and the ghosts
    own: Words  # a mask of a row's cells
    is_woven: bool


@functools.lru_cache(maxsize=16)
def make_layout(shape: Shape, layers: int, boundary: Boundary, slots: int, woven: bool = False) -> Layout:
    height, width = shape
    lines = -(-width * slots // LINE_CELLS)
    # An odd number of lines, so that a column spreads over all the sets of the cache.
    row_words = LINE_WORDS * ((lines + 2) | 1 if slots > 1 else lines + 1)
    layer_words = (height + 2) * row_words + 8 * LINE_WORDS  # counting reads eight lines at a time
    origin = row_words + LINE_WORDS

    def bits(columns: Integers) -> Integers:
        if not woven:
            return columns * slots
        end, inside = lines * LINE_CELLS, _woven_bit(*np.divmod(columns, lines), lines)
        return np.select([columns < 0, columns == end], [BEFORE_START, end + AFTER_END], inside)

    sides = np.arange(0 if woven and is_ring(width, boundary) else height), (-1, width)
    by_words = slots == 1 and not boundary.twisted  # which suits all of a ghost row but its corners
    ends = (-1, height), (-1, width) if by_words else np.arange(-1, width + 1)
    memory.require(_GHOST_BYTES * 2 * (len(sides[0]) + len(ends[1])), "the edges of the board")
    ring = np.concatenate([np.stack(np.meshgrid(*each), axis=-1).reshape(-1, 2) for each in (ends, sides)])
    shown = shown_at(ring, boundary, shape)
    targets, sources = (
        64 * (origin + places[:, 0] * row_words) + bits(places[:, 1]) for places in (ring, shown)
    )
    dead = shown[:, 0] < 0
    if slots > 1:
        ghosts = np.stack([targets[~dead], sources[~dead]], axis=1) // 64  # dead ghosts are never written
    else:
        ghosts = _word_moves(targets, np.where(dead, targets % 64, sources))  # word 0 is always empty
    is_own = np.zeros(lines * LINE_CELLS, bool)
    is_own[bits(np.arange(width)) if woven else slice(width * slots)] = True
    own = np.packbits(is_own, bitorder="little").view(np.int64)
    for row in (-1, height) if by_words else ():
        source, words = shown_at(np.array([[row, 0]]), boundary, shape)[0, 0], np.flatnonzero(own)
        copied = origin + source * row_words + words if source >= 0 else 0 * words
        moves = origin + row * row_words + words, copied, 0 * words, own[words]
        ghosts = np.vstack([ghosts, np.column_stack(moves)])
    fields = slots, height, lines, layers, row_words, layer_words, origin
    return Layout(
        *fields, np.concatenate([fields, [len(ghosts)], own, ghosts.ravel()]), own.view(np.uint64), woven
    )


def is_ring(width: int, boundary: Boundary) -> bool:
    """Whether a woven stencil can join the ends of the rows itself, so that they need no ghosts."""
    return boundary.columns == "wrap" and not boundary.twisted and width % LINE_CELLS == 0


def _word_moves(targets: Integers, sources: Integers) -> Integers:
    """Moves of single bits, merged into rows of (target word, source word, left rotation, mask)."""
    single = np.stack([targets // 64, sources // 64, (targets - sources) % 64], axis=1)
    moves, owner = np.unique(single, axis=0, return_inverse=True)
    masks = np.zeros(len(moves), np.int64)
    np.bitwise_or.at(masks, owner.ravel(), 1 << targets % 64)
    return np.column_stack([moves, masks])
