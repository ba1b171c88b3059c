"""The frame of a folded piece, and the copying and weaving of rows between the board and the frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastlife._jit import inline
from fastlife._kernels.pointers import Pointer, offset
from fastlife._kernels.vectors import LINE_WORDS, load, splat, store

BANDS = LINE_WORDS
# The most words in a row of a folded board, since weaving transposes squares of at most 64 x 64 bits.
MOST_WORDS = 64
ALL, ONE = ~np.uint64(0), np.uint64(1)


class Frame(NamedTuple):
    """A piece of a board and its layout. Every field is an integer, so that an array can hold frames."""

    # Where the cells that show beyond each edge are in the frame. A row is given by its first word, in its
    # own lane. A column is given by the first word of its line, and by its bit. A mask of 0 gives dead cells.
    north: int
    north_mask: int
    south: int
    south_mask: int
    west: int
    west_bit: int
    west_mask: int
    east: int
    east_bit: int
    east_mask: int
    # The piece's last row and column, given in the same way.
    last_row: int
    last_column: int
    last_bit: int

    top: int  # the piece is `height` rows from here, which on a torus may go beyond the board
    height: int
    own_start: int  # the rows of the piece that are not its halos
    own_stop: int
    halo: int  # rows that this piece and its neighbours read from each other in a round
    rows: int  # of each band
    block_rows: int
    lines: int  # in a row, not counting its ghosts. A row of the board has as many words.
    square: int  # the least power of two that is at least `lines`
    layers: int
    layer_words: int
    row_words: int
    board_height: int
    width: int
    stencil: int
    moves: int  # how many moves set the ghost rows of a twisted surface, as `twists.py` describes
    mover: int  # the address of the code that carries the moves out, or 0 if there are none


FRAME_SIZE = len(Frame._fields)


@inline
def load_rows(board: Pointer, cells: Pointer, frame: Frame, only_halos: bool) -> None:
    """Copy the piece, or only its halos, from the board to the frame.

    The last bands may go past the piece's end. The cells that they get there do not matter.
    """
    if only_halos and not frame.halo:
        return
    for index in range(frame.rows * BANDS):
        slot, lane = index // BANDS, index % BANDS
        row = lane * frame.rows + slot
        if not (only_halos and frame.own_start <= row < frame.own_stop):
            row += frame.top
            if not 0 <= row < frame.board_height:
                row %= frame.board_height
            words, lanes = offset(board, row * frame.lines), offset(cells, slot * frame.row_words + lane)
            _copy_row(words, 1, frame.board_height * frame.lines, lanes, LINE_WORDS, frame.layer_words, frame)


@inline
def store_rows(cells: Pointer, board: Pointer, frame: Frame, only_ends: bool) -> None:
    """Copy the piece's own rows back to the board, or only those at its ends that are other pieces' halos."""
    if only_ends and not frame.halo:
        return
    for index in range(frame.rows * BANDS):
        slot, lane = index // BANDS, index % BANDS
        row = lane * frame.rows + slot
        is_inner = frame.own_start + frame.halo <= row < frame.own_stop - frame.halo
        if frame.own_start <= row < frame.own_stop and not (only_ends and is_inner):
            words = offset(board, (frame.top + row) * frame.lines)
            lanes = offset(cells, slot * frame.row_words + lane)
            _copy_row(lanes, LINE_WORDS, frame.layer_words, words, 1, frame.board_height * frame.lines, frame)


@inline
def move_forward(cells: Pointer, later: Pointer, frame: Frame) -> None:
    """Move a frame to a higher address. The two places may overlap."""
    for word in range(frame.rows * frame.row_words - LINE_WORDS, -1, -LINE_WORDS):
        store(later, word, load(cells, word))


@inline
def _copy_row(
    source: Pointer, source_step: int, source_layer: int, target: Pointer, step: int, layer: int, frame: Frame
) -> None:
    """Copy every layer of one row.

    `source_step` and `source_layer` are the distances between the source's words and between its layers.
    `step` and `layer` are those distances in the target.
    """
    for _ in range(frame.layers):
        for word in range(frame.lines):
            target[word * step] = source[word * source_step]
        source, target = offset(source, source_layer), offset(target, layer)


@inline
def weave(cells: Pointer, squares: Pointer, frame: Frame) -> None:
    """Weave each row in place. `squares` has room for MOST_WORDS lines.

    Cut a row of n words into 64 groups of n cells. Woven, group g is bit g of every word. So the
    groups are laid out as the rows of some squares of bits, and the squares are transposed.
    """
    for index in range(frame.rows * frame.layers):
        row = offset(cells, index * frame.layer_words)
        _split_into_groups(row, squares, frame)
        _transpose(squares, frame.square)
        _copy_lines(squares, row, frame.lines)


@inline
def unweave(cells: Pointer, squares: Pointer, frame: Frame) -> None:
    for index in range(frame.rows * frame.layers):
        row = offset(cells, index * frame.layer_words)
        _copy_lines(row, squares, frame.lines)
        _transpose(squares, frame.square)
        _join_groups(squares, row, frame)


@inline
def _copy_lines(source: Pointer, target: Pointer, count: int) -> None:
    for line in range(count):
        store(target, line * LINE_WORDS, load(source, line * LINE_WORDS))


@inline
def _split_into_groups(row: Pointer, squares: Pointer, frame: Frame) -> None:
    """Lay out a row's 64 groups as the rows of squares, which lie side by side in a word.

    Group g becomes row `g % frame.square` of square number `g // frame.square`.
    """
    mask = splat(ALL >> np.uint64(64 - frame.lines))
    for line in range(frame.square):
        groups = splat(0)
        for start in range(0, 64, frame.square):
            column = (start + line) * frame.lines
            word, bit = (column >> 6) * LINE_WORDS, column & 63
            group = load(row, word) >> splat(bit)
            # Two shifts, since one by 64 is undefined.
            group |= load(row, word + LINE_WORDS) << splat(1) << splat(63 - bit)
            groups |= (group & mask) << splat(start)
        store(squares, line * LINE_WORDS, groups)


@inline
def _join_groups(squares: Pointer, row: Pointer, frame: Frame) -> None:
    """Undo `_split_into_groups`, and clear the cells past the board's width."""
    mask, cells, bit = splat(ALL >> np.uint64(64 - frame.lines)), splat(0), 0
    for number in range(64):
        line = number & frame.square - 1
        group = load(squares, line * LINE_WORDS) >> splat(number - line) & mask
        cells |= group << splat(bit)
        if bit + frame.lines >= 64:
            store(row, 0, cells)
            row, cells = offset(row, LINE_WORDS), group >> splat(1) >> splat(63 - bit)
        bit = bit + frame.lines & 63
    store(row, -LINE_WORDS, load(row, -LINE_WORDS) & splat(ALL >> np.uint64(-frame.width & 63)))


@inline
def _transpose(squares: Pointer, size: int) -> None:
    """Transpose squares of `size` x `size` bits, by swapping two corners of every 2 x 2, 4 x 4, and so on."""
    apart = 1
    while apart < size:
        shift, lower_halves = splat(apart), splat(ALL // ((ONE << np.uint64(apart)) + ONE))
        for pair in range(size >> 1):
            low = (pair + (pair & -apart)) * LINE_WORDS
            high = low + apart * LINE_WORDS
            a, b = load(squares, low), load(squares, high)
            swapped = (a >> shift ^ b) & lower_halves
            store(squares, low, a ^ swapped << shift)
            store(squares, high, b ^ swapped)
        apart *= 2
