"""Sets the ghost rows of a frame whose top and bottom are joined with a flip or a shift.

The cells of a ghost row come from one row of the frame. In woven rows, a flip or a shift takes the cells of
each word to one or two other words, and keeps or reverses their order. A `Move` does so for one pair
of words.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numba import types

from fastlife._base.array_types import Integers
from fastlife._cells import words_for
from fastlife._engines.dense.folded.frames import FRAME_SIZE, Frame
from fastlife._jit import callee, plain_loops
from fastlife._kernels.calls import kernel_address
from fastlife._kernels.edges import shown_at
from fastlife._kernels.pointers import Pointer, offset, read_record
from fastlife._kernels.vectors import LINE_WORDS, reverse_bits, rotate
from fastlife._rules.model.boundary import Boundary


class Move(NamedTuple):
    """Copies some cells of one word into a word of a ghost row.

    Every field is an integer, so that an array can hold moves.
    """

    is_south: int  # whether the ghost row is the one below the frame
    word: int  # of the ghost row
    source: int  # the word of the row that the ghost row shows
    is_reversed: int  # whether the source's bits are reversed before they are rotated
    rotation: int
    mask: int  # the bits of `word` that get cells


_MOVE_SIZE = len(Move._fields)


def ghost_moves(shape: tuple[int, int], boundary: Boundary) -> Integers:
    """The table of moves that sets both ghost rows of a board."""
    height, width = shape
    lines, flip = words_for(width), boundary.row_join.flip
    masks: dict[tuple[int, ...], int] = defaultdict(int)
    for is_south, row in enumerate((-1, height)):
        places = np.column_stack([np.full(width, row), np.arange(width)])
        for column, shown in enumerate(shown_at(places, boundary, shape)[:, 1].tolist()):
            (bit, line), (shown_bit, shown_line) = divmod(column, lines), divmod(shown, lines)
            rotation = (bit - (63 - shown_bit if flip else shown_bit)) % 64
            masks[is_south, line * LINE_WORDS, shown_line * LINE_WORDS, flip, rotation] |= 1 << bit
    return np.array([(*move, mask) for move, mask in masks.items()], np.uint64).view(np.int64)


@functools.cache
def mover_address() -> int:
    """The address of `_move_ghosts`. Only a run on a twisted surface waits for it to be compiled."""
    words, numbers = types.CPointer(types.uint64), types.CPointer(types.int64)
    return kernel_address(_move_ghosts, words, Frame(*[0] * FRAME_SIZE), numbers)


@callee
@plain_loops
def _move_ghosts(cells: Pointer, frame: Frame, moves: Pointer) -> None:
    """Carry out the frame's moves. The ghost rows must be empty."""
    for _ in range(frame.layers):
        for index in range(frame.moves):
            move = read_record(Move, offset(moves, index * _MOVE_SIZE))
            ghost_row = frame.last_row + frame.row_words if move.is_south else -frame.row_words
            word = cells[(0 if move.is_south else frame.last_row) + move.source]
            word = rotate(reverse_bits(word) if move.is_reversed else word, np.uint64(move.rotation))
            cells[ghost_row + move.word] |= word & np.uint64(move.mask)
        cells = offset(cells, frame.layer_words)
