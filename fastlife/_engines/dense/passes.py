"""One pass over memory, which advances a board by up to 64 generations.

A worker takes a run of rows of one strip and moves down it a block at a time. It steps each block
through all the generations between two buffers, and a block is small enough to stay in the
first-level cache. A row needs the one below it, so each generation of a block lies one row higher
than the one before:

    generation 0      | block 0 | block 1 | block 2 |
    generation 1     | block 0 | block 1 | block 2 |
    generation 2    | block 0 | block 1 | block 2 |          rows ->

The rows above a block are still in the buffers from the block before, so nothing is computed twice
within a run. Where a run meets another, it starts with one extra row for each generation to come.
At an edge it has a ghost row instead. A run that goes all round a torus needs neither: generation g
takes rows [g, height + g), and the two rows that it needs after those are its own first two.
"""

from __future__ import annotations

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from fastlife._engines.dense.ghosts import set_ghosts, set_twisted_ghosts
from fastlife._engines.dense.strips import (
    STRIP_SIZE,
    Edges,
    Strip,
    copy_words,
    load_row,
    mark_own_cells,
    store_row,
)
from fastlife._jit import inline, lean_kernel, parallel, prange
from fastlife._kernels.edges import HEIGHT, ROW_MODE, TWISTED, WRAP, fold
from fastlife._kernels.lines import LINE_WORDS, Pointer, fence, offset, pointer, prefetch
from fastlife._kernels.native import call
from fastlife._kernels.populations import count_cells

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]

RUN_SIZE = STRIP_SIZE + 3

# A load waits for an earlier store whose address is the same within 4 KiB, so the second buffer
# starts a little more than a whole number of pages after the first.
_PAGE_WORDS, _SKEW_WORDS = 512, 32


def scratch_words(buffer_rows: int, depth: int, strip: Strip) -> int:
    """The scratch that a run needs: a mask row, two buffers, and two first rows for each generation."""
    return strip.layer_words + 2 * ((buffer_rows + depth) * strip.row_words + _PAGE_WORDS + _SKEW_WORDS)


@parallel
def run_pass(
    workers: int,
    source: Words,
    target: Words,
    edges: Edges,
    runs: Integers,
    depth: int,
    scratch: Words,
    counts: Integers,
) -> None:
    """Write to `target` what parts of `source` become after `depth` generations.

    `runs[worker]` lists that worker's parts, each as a Strip, its top row, its bottom row + 1, and
    how many rows a buffer holds. If `counts` has columns, each worker adds to its row the
    population of its parts after each generation.
    """
    for worker in prange(workers):
        _work(source, target, edges, runs[worker], depth, scratch[worker], counts[worker])


@lean_kernel
def _work(
    source: Words, target: Words, edges: Edges, runs: Integers, depth: int, scratch: Words, counts: Integers
) -> None:
    for run in runs:
        top, bottom, buffer_rows = run[STRIP_SIZE], run[STRIP_SIZE + 1], run[STRIP_SIZE + 2]
        if top < bottom:
            strip = Strip(*to_fixed_tuple(run, STRIP_SIZE))
            boards, buffers = (pointer(source), pointer(target)), (pointer(scratch), buffer_rows)
            _run_strip(boards, edges, strip, top, bottom, depth, buffers, counts)
    fence()


@inline
def _run_strip(
    boards: tuple[Pointer, Pointer],
    edges: Edges,
    strip: Strip,
    top: int,
    bottom: int,
    depth: int,
    buffers: tuple[Pointer, int],
    counts: Integers,
) -> None:
    (source, target), (mask, buffer_rows) = boards, buffers
    height, stride, block_rows = edges[HEIGHT], strip.row_words, strip.block_rows
    even = offset(mask, strip.layer_words)
    odd = offset(even, (buffer_rows * stride | _PAGE_WORDS - 1) + 1 + _SKEW_WORDS)
    first_rows = offset(odd, buffer_rows * stride)
    mark_own_cells(mask, strip, edges)
    _rearrange(strip.weave, mask, 1, strip)
    wraps = edges[ROW_MODE] == WRAP and not edges[TWISTED]
    goes_round = wraps and bottom - top == height
    if goes_round:
        top, bottom = depth, depth + height
    lowest, highest = (top - depth, bottom + depth) if wraps else (0, height)
    first_block = max(top - depth, lowest)
    origin = first_block - depth - 1  # the row at the top of the buffers

    for block in range(first_block, bottom + depth, block_rows):
        if block + block_rows >= origin + buffer_rows:
            moved = block - depth - 1 - origin
            for buffer in (even, odd):
                copy_words(offset(buffer, moved * stride), buffer, (depth + 1) * stride)
            origin += moved
        old, new = offset(even, -origin * stride), offset(odd, -origin * stride)

        start, stop = block, min(block + block_rows, bottom + depth, height + 2 if goes_round else highest)
        for row in range(start, stop):
            load_row(source, fold(row, height, WRAP), offset(old, row * stride), strip, edges)
        _rearrange(strip.weave, offset(old, start * stride), (stop - start) * strip.layers, strip)

        for generation in range(1, depth + 1):
            start = max(block - generation, top - depth + generation, lowest)
            stop = min(block - generation + block_rows, bottom + depth - generation, highest)
            own_start, own_stop = max(start, top), min(stop, bottom)
            if goes_round:
                stop = min(stop, height + generation)
                own_start, own_stop = start, stop
            if start < stop:
                _step_rows(old, new, start, stop, strip, edges, source, block + block_rows)
            old, new = new, old
            if goes_round and generation < depth:
                kept = offset(first_rows, 2 * generation * stride)
                _repeat_first_rows(old, generation, block - generation, kept, strip, height)
            if len(counts):
                own = offset(old, own_start * stride)
                counts[generation - 1] += count_cells(own, own_stop - own_start, mask, strip)
            if strip.woven:
                # A few rows a generation, so that memory works while the core does.
                for row in range(block + generation - 1, block + block_rows, depth):
                    _prefetch_row(source, row + block_rows, strip)
                    if not strip.streams:
                        _prefetch_row(target, row - depth, strip)

        _rearrange(strip.unweave, offset(old, start * stride), (stop - start) * strip.layers, strip)
        for row in range(start, stop):
            store_row(offset(old, row * stride), target, fold(row, height, WRAP), strip, edges)


@inline
def _step_rows(
    old: Pointer, new: Pointer, start: int, stop: int, strip: Strip, edges: Edges, board: Pointer, ahead: int
) -> None:
    """Step rows [start, stop) one generation. A plain sweep fetches the board from row `ahead` meanwhile."""
    above, first = offset(old, (start - 1) * strip.row_words), offset(new, start * strip.row_words)
    if edges[TWISTED]:
        set_twisted_ghosts(above, start - 1, stop + 1, strip, edges, board)
    else:
        set_ghosts(above, start - 1, stop + 1, strip, edges)
    fetched = offset(board, ahead * strip.board_row_words + strip.first), strip.board_row_words
    call(strip.sweep, above, first, strip.row_words, strip.layer_words, stop - start, strip.lines, *fetched)


@inline
def _repeat_first_rows(
    rows: Pointer, first: int, block: int, kept: Pointer, strip: Strip, height: int
) -> None:
    """As `block` reaches them, keep the two rows from `first` on, and repeat them after the last row."""
    for index in range(2):
        row, copy = first + index, offset(kept, min(index, height - 1) * strip.row_words)
        if index < height and 0 <= row - block < strip.block_rows:
            copy_words(offset(rows, row * strip.row_words), copy, strip.row_words - LINE_WORDS)
        if 0 <= row + height - block < strip.block_rows:
            copy_words(copy, offset(rows, (row + height) * strip.row_words), strip.row_words - LINE_WORDS)


@inline
def _rearrange(weaver: int, first: Pointer, layer_rows: int, strip: Strip) -> None:
    if strip.woven:
        call(weaver, first, strip.layer_words, layer_rows)


@inline
def _prefetch_row(board: Pointer, row: int, strip: Strip) -> None:
    """The row may be off the board, since a prefetch cannot fault."""
    for layer in range(strip.layers):
        words = offset(board, layer * strip.board_layer_words + row * strip.board_row_words)
        for word in range(strip.first - 1, strip.stop + LINE_WORDS, LINE_WORDS):
            prefetch(words, word)
