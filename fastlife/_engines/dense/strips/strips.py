"""A vertical strip of the board, and how its rows move to and from a worker's scratch buffer.

One layer of one scratch row is a spare line followed by the strip's lines:

    | spare line | halo |  the strip's own words  | halo | unused || spare line | ...
                ^ ghost cell, if the left side is an edge          ^ or the right one may land here

A side that meets another strip has a halo of one word. Wrong cells spread from the halo's far end by one
cell a generation, so the halo lasts for 64 generations. A twisted edge has such a halo too. Any other
edge has a single ghost cell instead, which is set again every generation.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastlife._jit import inline
from fastlife._kernels.edges import WIDTH
from fastlife._kernels.pointers import Pointer, address_of, offset
from fastlife._kernels.vectors import LINE_BYTES, LINE_CELLS, LINE_WORDS, load, store, stream
from fastlife._kernels.woven import AFTER_END, woven_bit

# The most generations in a pass, which is as long as a halo of one word lasts.
MAX_DEPTH = 64
_ALL = ~np.uint64(0)

Edges = Pointer  # to what `edges.encode` makes


class Strip(NamedTuple):
    """A range of a board's columns and its layout.

    Every field is an integer, so that an array can hold strips.
    """

    first: int  # the strip's own words are [first, stop) of each board row
    stop: int
    left_halo: int  # words: 0 or 1
    right_halo: int
    lines: int
    woven: int  # log2 of `lines` if they are woven, else 0
    ring: int  # whether the stencil joins the row's ends itself, so that it needs no ghost cells
    block_rows: int
    streams: int  # whether stores to the board bypass the cache
    layers: int
    layer_words: int  # distances in the scratch buffer
    row_words: int
    board_row_words: int  # distances on the board
    board_layer_words: int
    stencil: int  # addresses, which are 0 if the strip has no need of the code
    twisted_loader: int = 0
    weave: int = 0
    unweave: int = 0


STRIP_SIZE = len(Strip._fields)


@inline
def place_of(column: int, strip: Strip) -> tuple[int, np.uint64]:
    """The word and bit of a scratch row that hold a column of the board, or the one just past it."""
    bit = column - 64 * (strip.first - strip.left_halo)
    if strip.woven and bit < LINE_CELLS * strip.lines:
        bit = woven_bit(bit >> strip.woven, bit & strip.lines - 1, strip.lines)
    elif strip.woven:
        bit += AFTER_END
    return bit >> 6, np.uint64(bit & 63)


@inline
def copy_words(source: Pointer, target: Pointer, count: int) -> None:
    if count < LINE_WORDS:
        for word in range(count):
            target[word] = source[word]
        return
    for word in range(0, count - LINE_WORDS, LINE_WORDS):
        store(target, word, load(source, word))
    store(target, count - LINE_WORDS, load(source, count - LINE_WORDS))


@inline
def load_row(board: Pointer, row: int, scratch: Pointer, strip: Strip, edges: Edges) -> None:
    """Copy a row of the board, and the halos beside it, to the scratch row."""
    words, tail = strip.board_row_words, np.uint64(edges[WIDTH] & 63)
    origin = strip.first - strip.left_halo
    start, stop = max(origin, 0), min(strip.stop + strip.right_halo, words)
    for layer in range(strip.layers):
        source = offset(board, layer * strip.board_layer_words + row * words)
        target = offset(scratch, layer * strip.layer_words - origin)
        copy_words(offset(source, start), offset(target, start), stop - start)
        # Halos that wrap round. The last word holds `tail` cells, or 64 if that is 0.
        if origin < 0:
            last = source[words - 1]
            target[-1] = last << np.uint64(64) - tail | source[words - 2] >> tail if tail else last
        if strip.stop + strip.right_halo > words:
            target[words] = source[0]
            if tail:
                target[words - 1] |= source[0] << tail
                target[words] = source[0] >> np.uint64(64) - tail | source[1] << tail


@inline
def store_row(scratch: Pointer, board: Pointer, row: int, strip: Strip, edges: Edges) -> None:
    """Copy the strip's own words of a scratch row to the board."""
    ragged = int(strip.stop == strip.board_row_words and edges[WIDTH] & 63 != 0)
    count = strip.stop - strip.first - ragged
    for layer in range(strip.layers):
        source = offset(scratch, layer * strip.layer_words + strip.left_halo)
        target = offset(board, layer * strip.board_layer_words + row * strip.board_row_words + strip.first)
        if strip.streams:
            _stream_words(source, target, count)
        else:
            copy_words(source, target, count)
        if ragged:
            target[count] = source[count] & _last_word_mask(edges)


@inline
def _stream_words(source: Pointer, target: Pointer, count: int) -> None:
    start = min(-address_of(target) % LINE_BYTES // 8, count)  # words before the first aligned line
    stop = count - (count - start) % LINE_WORDS
    copy_words(source, target, start)
    for word in range(start, stop, LINE_WORDS):
        stream(target, word, load(source, word))
    copy_words(offset(source, stop), offset(target, stop), count - stop)


@inline
def _last_word_mask(edges: Edges) -> np.uint64:
    return _ALL >> np.uint64(-edges[WIDTH] & 63)


@inline
def mark_own_cells(mask: Pointer, strip: Strip, edges: Edges) -> None:
    """Make `mask` a scratch row in which exactly the strip's own cells are set."""
    stop = strip.left_halo + strip.stop - strip.first
    for word in range(strip.lines * LINE_WORDS):
        mask[word] = _ALL if strip.left_halo <= word < stop else ~_ALL
    if strip.stop == strip.board_row_words:
        mask[stop - 1] = _last_word_mask(edges)
