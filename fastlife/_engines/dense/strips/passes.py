"""One pass over memory, which advances a board by up to 64 generations.

A worker takes a *span*, which is consecutive rows of one strip, and moves down it a block at a time. The
worker steps each block through all the generations, to and fro between two buffers. A block is small enough
to stay in the first-level cache. A row needs the one below it, so each generation of a block lies one row
higher than the one before:

    generation 0      | block 0 | block 1 | block 2 |
    generation 1     | block 0 | block 1 | block 2 |
    generation 2    | block 0 | block 1 | block 2 |          rows ->

The rows above a block are still in the buffers from the block before, so nothing is computed twice
within a span. Where a span meets another, or a twisted edge, it starts with one extra row for each generation
to come. At any other edge it has a ghost row instead. A span that goes all round a torus needs neither:
generation g takes rows [g, height + g), and the two rows that it needs after those are its own first two.
"""

from __future__ import annotations

from typing import NamedTuple

from fastlife._base.array_types import Integers, Words
from fastlife._engines.dense.strips.ghosts import set_ghosts
from fastlife._engines.dense.strips.strips import (
    STRIP_SIZE,
    Edges,
    Strip,
    copy_words,
    load_row,
    mark_own_cells,
    store_row,
)
from fastlife._jit import inline, plain_loops
from fastlife._kernels.calls import call, parallel
from fastlife._kernels.edges import COLUMNS_TWISTED, HEIGHT, ROW_MODE, ROWS_TWISTED, TWISTED, WRAP, fold
from fastlife._kernels.pointers import Pointer, fence, offset, pointer, prefetch, read_record
from fastlife._kernels.populations import count_cells
from fastlife._kernels.vectors import LINE_WORDS

# The integers that describe a span to `run_pass`: a Strip and three more.
SPAN_SIZE = STRIP_SIZE + 3

# A load waits for an earlier store whose address is the same modulo 4 KiB, which is a page. So the second
# buffer starts _SKEW_WORDS more than a whole number of pages after the first.
_PAGE_WORDS, _SKEW_WORDS = 512, 32


def scratch_words(buffer_rows: int, depth: int, strip: Strip) -> int:
    """The words of scratch that a span needs: a mask row, two buffers, and two rows for each generation."""
    return strip.layer_words + 2 * ((buffer_rows + depth) * strip.row_words + _PAGE_WORDS + _SKEW_WORDS)


class _Span(NamedTuple):
    """Rows [top, bottom) of a strip, and the memory that they pass through."""

    source: Pointer
    target: Pointer
    depth: int
    top: int
    bottom: int
    lowest: int  # the rows that exist are [lowest, highest), which on a torus go beyond the board
    highest: int
    goes_round: bool  # whether the span is the whole height of a torus
    mask: Pointer  # a scratch row in which the strip's own cells are set
    first_rows: Pointer  # if the span goes round, a copy of the first two rows of each generation


@parallel
@plain_loops
def run_pass(
    worker: int,
    workers: int,
    source: Words,
    target: Words,
    edges: Integers,
    spans: Integers,
    depth: int,
    scratch: Words,
    counts: Integers,
) -> None:
    """Write to `target` what some spans of `source` become after `depth` generations.

    `spans[worker]` lists that worker's spans, each as a Strip, its top row, its bottom row + 1, and
    how many rows a buffer holds. If `counts` has columns, each worker adds to its row the
    population of its spans after each generation.
    """
    wraps = edges[ROW_MODE] == WRAP
    mask = pointer(scratch[worker])
    for index in range(spans.shape[1]):
        fields = pointer(spans[worker, index])
        strip = read_record(Strip, fields)
        top, bottom, buffer_rows = fields[STRIP_SIZE], fields[STRIP_SIZE + 1], fields[STRIP_SIZE + 2]
        goes_round = wraps and bottom - top == edges[HEIGHT] and not edges[ROWS_TWISTED]
        if goes_round:
            top, bottom = depth, depth + edges[HEIGHT]
        lowest, highest = (top - depth, bottom + depth) if wraps else (0, edges[HEIGHT])
        even = offset(mask, strip.layer_words)
        odd = offset(even, (buffer_rows * strip.row_words | _PAGE_WORDS - 1) + 1 + _SKEW_WORDS)
        first_rows = offset(odd, buffer_rows * strip.row_words)
        span = _Span(
            pointer(source),
            pointer(target),
            depth,
            top,
            bottom,
            lowest,
            highest,
            goes_round,
            mask,
            first_rows,
        )
        if top < bottom:
            _step_span(span, even, odd, buffer_rows, strip, pointer(edges), counts[worker])
    fence()


@inline
def _step_span(
    span: _Span, even: Pointer, odd: Pointer, buffer_rows: int, strip: Strip, edges: Edges, counts: Integers
) -> None:
    """Load, step and store each block in turn."""
    depth, height, stride = span.depth, edges[HEIGHT], strip.row_words
    mark_own_cells(span.mask, strip, edges)
    _rearrange(strip.weave, span.mask, 1, strip)
    first_block = max(span.top - depth, span.lowest)
    loaded_stop = min(span.bottom + depth, height + 2 if span.goes_round else span.highest)
    origin = first_block - depth - 1  # the row at the top of the buffers
    has_twisted_side = edges[COLUMNS_TWISTED] != 0 and (
        strip.first == 0 or strip.stop == strip.board_row_words
    )

    for block in range(first_block, span.bottom + depth, strip.block_rows):
        # If the block would run past the buffers' end, move the rows that it still needs back to their top.
        if block + strip.block_rows >= origin + buffer_rows:
            moved = block - depth - 1 - origin
            copy_words(offset(even, moved * stride), even, (depth + 1) * stride)
            if depth > 1:  # At depth 1, no generation is stepped from the odd buffer.
                copy_words(offset(odd, moved * stride), odd, (depth + 1) * stride)
            origin += moved
        old, new = offset(even, -origin * stride), offset(odd, -origin * stride)

        stop = min(block + strip.block_rows, loaded_stop)
        for row in range(block, stop):
            if edges[TWISTED] and (has_twisted_side or not 0 <= row < height):
                call(strip.twisted_loader, span.source, row, offset(old, row * stride), strip, edges)
            else:
                load_row(span.source, fold(row, height, WRAP), offset(old, row * stride), strip, edges)
        _rearrange(strip.weave, offset(old, block * stride), (stop - block) * strip.layers, strip)

        last, start, stop = _step_block(span, block, old, new, strip, edges, counts)

        _rearrange(strip.unweave, offset(last, start * stride), (stop - start) * strip.layers, strip)
        for row in range(start, stop):
            store_row(offset(last, row * stride), span.target, fold(row, height, WRAP), strip, edges)


@inline
def _step_block(
    span: _Span, block: int, old: Pointer, new: Pointer, strip: Strip, edges: Edges, counts: Integers
) -> tuple[Pointer, int, int]:
    """Take a block through all generations. Return the buffer that it ends in, and its rows there."""
    depth, height, next_block = span.depth, edges[HEIGHT], block + strip.block_rows
    start = stop = block
    for generation in range(1, depth + 1):
        start = max(block - generation, span.top - depth + generation, span.lowest)
        stop = min(next_block - generation, span.bottom + depth - generation, span.highest)
        own_start, own_stop = max(start, span.top), min(stop, span.bottom)
        if span.goes_round:
            stop = min(stop, height + generation)
            own_start, own_stop = start, stop
        if start < stop:
            _step_rows(old, new, start, stop, strip, edges, span.source, next_block)
        old, new = new, old
        if span.goes_round and generation < depth:
            kept = offset(span.first_rows, 2 * generation * strip.row_words)
            _repeat_first_rows(old, generation, block - generation, kept, strip, height)
        if len(counts):
            own = offset(old, own_start * strip.row_words)
            counts[generation - 1] += count_cells(own, own_stop - own_start, span.mask, strip)
        if strip.woven:
            # Prefetch a few rows in each generation, so that fetching overlaps with stepping.
            for row in range(block + generation - 1, next_block, depth):
                _prefetch_row(span.source, row + strip.block_rows, strip)
                if not strip.streams:
                    _prefetch_row(span.target, row - depth, strip)
    return old, start, stop


@inline
def _step_rows(
    old: Pointer, new: Pointer, start: int, stop: int, strip: Strip, edges: Edges, board: Pointer, ahead: int
) -> None:
    """Step rows [start, stop) once. An unwoven stencil also prefetches the board from row `ahead` on."""
    above, first = offset(old, (start - 1) * strip.row_words), offset(new, start * strip.row_words)
    set_ghosts(above, start - 1, stop + 1, strip, edges)
    fetched = offset(board, ahead * strip.board_row_words + strip.first), strip.board_row_words
    call(strip.stencil, above, first, strip.row_words, strip.layer_words, stop - start, strip.lines, *fetched)


@inline
def _repeat_first_rows(
    rows: Pointer, first: int, block: int, kept: Pointer, strip: Strip, height: int
) -> None:
    """Make a generation's first two rows follow its last row, in a span that goes round a torus.

    Rows `first` and `first + 1` are copied to `kept` when the block that starts at row `block` holds them.
    They are copied back, `height` rows further down, when a block reaches that place.
    """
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
    """Prefetch the strip's part of a row. The row may be off the board, since a prefetch cannot fault."""
    for layer in range(strip.layers):
        words = offset(board, layer * strip.board_layer_words + row * strip.board_row_words)
        for word in range(strip.first - 1, strip.stop + LINE_WORDS, LINE_WORDS):
            prefetch(words, word)
