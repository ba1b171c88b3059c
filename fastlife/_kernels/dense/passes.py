"""One pass over memory, which advances a board by up to 64 generations.

A worker takes a run of rows of one strip and moves down it a block at a time. It steps each block
through all the generations between two buffers that fit in the first-level cache. A row needs the
one below it, so each generation of a block lies one row higher than the one before:

    generation 0      | block 0 | block 1 | block 2 |
    generation 1     | block 0 | block 1 | block 2 |
    generation 2    | block 0 | block 1 | block 2 |          rows ->

The two rows above a block are carried over from the block before, for each generation, so nothing
is computed twice within a run. Where a run meets another, or wraps round, it starts with one extra
row for each generation to come. At an edge it has a ghost row instead.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._jit import inline, kernel, parallel, prange
from fastlife._kernels.dense.ghosts import set_ghosts, set_twisted_ghosts
from fastlife._kernels.dense.strips import (
    Edges,
    Strip,
    count_cells,
    load_row,
    make_strip,
    mark_own_cells,
    store_row,
)
from fastlife._kernels.edges import HEIGHT, ROW_MODE, TWISTED, WRAP, fold
from fastlife._kernels.lines import LINE_WORDS, Pointer, load, offset, pointer, prefetch, store
from fastlife._kernels.native import call

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]


def scratch_words(lines: int, planes: int, block_rows: int, depth: int) -> int:
    """The size of a worker's scratch: a mask row, two buffers, and two carried rows a generation."""
    rows = 1 + 2 * (block_rows + 3) + 2 * (depth + 1)
    return rows * planes * (lines + 1) * LINE_WORDS


@parallel
def run_pass(
    workers: int,
    source: Words,
    target: Words,
    edges: Edges,
    sweep: int,
    runs: Integers,
    depth: int,
    scratch: Words,
    counts: Integers,
) -> None:
    """Write to `target` what parts of `source` become after `depth` generations.

    `runs[worker]` lists that worker's parts, each as the strip's first word, last word + 1, left
    halo and right halo, then the top row, the bottom row + 1 and the rows in a block. If `counts`
    has columns, each worker adds to its row the population of its parts after each generation.
    """
    for worker in prange(workers):
        _work(source, target, edges, sweep, runs[worker], depth, scratch[worker], counts[worker])


@kernel
def _work(
    source: Words,
    target: Words,
    edges: Edges,
    sweep: int,
    runs: Integers,
    depth: int,
    scratch: Words,
    counts: Integers,
) -> None:
    boards = pointer(source), pointer(target)
    for run in runs:
        top, bottom, block_rows = run[4], run[5], run[6]
        if top < bottom:
            strip = make_strip(run[0], run[1], run[2], run[3], len(source), edges)
            _run_strip(boards, edges, sweep, strip, top, bottom, block_rows, depth, pointer(scratch), counts)


@inline
def _run_strip(
    boards: tuple[Pointer, Pointer],
    edges: Edges,
    sweep: int,
    strip: Strip,
    top: int,
    bottom: int,
    block_rows: int,
    depth: int,
    scratch: Pointer,
    counts: Integers,
) -> None:
    source, target = boards
    height, mode, stride = edges[HEIGHT], edges[ROW_MODE], strip.row_words
    buffer_words = (2 + block_rows) * stride + LINE_WORDS
    mask = scratch
    old = offset(mask, strip.plane_words + 2 * stride)
    new = offset(old, buffer_words)
    carried = offset(new, buffer_words)
    mark_own_cells(mask, strip, edges)
    wraps = mode == WRAP and not edges[TWISTED]
    lowest, highest = (top - depth, bottom + depth) if wraps else (0, height)

    for block in range(max(top - depth, lowest), bottom + depth, block_rows):
        start, stop = block, min(block + block_rows, bottom + depth, highest)
        for row in range(start, stop):
            load_row(source, fold(row, height, WRAP), offset(old, (row - block) * stride), strip, edges)

        for generation in range(depth):
            # `old` points at row `origin` of this generation, and `new` at the row above in the next.
            origin, margin = block - generation, depth - generation - 1
            _carry(old, block_rows, stride, offset(carried, generation * 2 * stride))
            start = max(origin - 1, top - margin, lowest)
            stop = min(origin - 1 + block_rows, bottom + margin, highest)
            if start < stop:
                above = offset(old, (start - 1 - origin) * stride)
                if edges[TWISTED]:
                    set_twisted_ghosts(above, start - 1, stop + 1, strip, edges, source)
                else:
                    set_ghosts(above, start - 1, stop + 1, strip, edges)
                first = offset(new, (start + 1 - origin) * stride)
                call(sweep, above, first, stride, strip.plane_words, stop - start, strip.lines, mask)
            old, new = new, old
            if len(counts):
                own = max(start, top)
                rows = offset(old, (own + 1 - origin) * stride)
                counts[generation] += count_cells(rows, min(stop, bottom) - own, mask, strip)
            if depth >= 8:
                for row in range(generation, block_rows, depth):
                    _prefetch_row(source, block + block_rows + row, strip, height)
                    _prefetch_row(target, block - depth + row, strip, height)

        for row in range(start, stop):
            store_row(offset(old, (row - block + depth) * stride), target, row, strip, edges)


@inline
def _carry(block: Pointer, rows: int, stride: int, carried: Pointer) -> None:
    """Put the two carried rows above the block, and carry the block's last two rows instead."""
    above, last = offset(block, -2 * stride), offset(block, (rows - 2) * stride)
    for line in range(2 * stride // LINE_WORDS - 1):
        word = line * LINE_WORDS
        store(above, word, load(carried, word))
        store(carried, word, load(last, word))


@inline
def _prefetch_row(board: Pointer, row: int, strip: Strip, height: int) -> None:
    if 0 <= row < height:
        for plane in range(strip.planes):
            words = offset(board, plane * strip.board_plane_words + row * strip.board_row_words)
            for word in range(strip.first - 1, strip.stop + LINE_WORDS, LINE_WORDS):
                prefetch(words, word)
