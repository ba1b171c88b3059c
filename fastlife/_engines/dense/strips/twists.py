"""Loads the rows of a twisted surface, whose halos are flipped, shifted or turned copies of distant cells."""

from __future__ import annotations

import functools

import numpy as np
from numba import types

from fastlife._engines.dense.strips.strips import STRIP_SIZE, Edges, Strip
from fastlife._jit import callee, inline
from fastlife._kernels.calls import kernel_address
from fastlife._kernels.edges import HEIGHT, WIDTH, unfold
from fastlife._kernels.pointers import Pointer, offset
from fastlife._kernels.vectors import reverse_bits
from fastlife._rules import Counts, Transition
from fastlife._rules.model.boundary import Boundary
from fastlife._rules.model.normal import is_symmetric


def has_deep_halos(transition: Transition, boundary: Boundary) -> bool:
    """Whether a halo evolves as the cells that it shows do, so that a pass may take many generations.

    A flipped or turned halo does so only under a rule that has the same symmetry.
    """
    turns = (
        (boundary.row_join.flip, np.fliplr),
        (boundary.column_join.flip, np.flipud),
        (boundary.sphere, np.rot90),
    )
    return all(
        isinstance(transition, Counts) and is_symmetric(transition, turn)
        for is_used, turn in turns
        if is_used
    )


@functools.cache
def twisted_loader_address() -> int:
    """The address of `_load_twisted_row`. Only a run on a twisted surface waits for it to be compiled."""
    words, numbers = types.CPointer(types.uint64), types.CPointer(types.int64)
    return kernel_address(_load_twisted_row, words, 0, words, Strip(*[0] * STRIP_SIZE), numbers)


@callee
def _load_twisted_row(board: Pointer, row: int, scratch: Pointer, strip: Strip, edges: Edges) -> None:
    """Fill a scratch row with what the strip and its halos show in `row`, which may be off the board."""
    height, width = edges[HEIGHT], edges[WIDTH]
    first = 64 * (strip.first - strip.left_halo)
    total = min(64 * strip.stop, width) + 64 * strip.right_halo - first
    done = 0
    while done < total:
        # The places from here on show a straight run of the board's cells, as far as the board's next edge.
        y, x, down, right = unfold(edges, row, first + done)
        to_edge = width - x if right > 0 else x + 1 if right < 0 else height - y if down > 0 else y + 1
        stop = min(done + to_edge, total)
        for layer in range(strip.layers):
            source = offset(board, layer * strip.board_layer_words + y * strip.board_row_words)
            target = offset(scratch, layer * strip.layer_words)
            _copy_run(source, x, down * strip.board_row_words, right, target, done, stop)
        done = stop


@inline
def _copy_run(
    source: Pointer, column: int, stride: int, right: int, target: Pointer, at: int, stop: int
) -> None:
    """Copy a run of cells to bits [at, stop) of `target`, whose later bits are cleared.

    The run starts at `column` of the row `source`. It goes `right` by 1 or -1, or else by `stride` words.
    """
    while at < stop:
        bit, words, first = at & 63, (stop - at) >> 6, offset(target, at >> 6)
        if right and words and not bit:
            count = 64 * words
            _copy_words(source, column, right, first, words)
        else:
            count = min(64 - bit, stop - at)
            if right:
                cells = _read_cells(source, column if right > 0 else column - count + 1, count)
            else:
                cells = _read_column(source, column, stride, count)
            if right < 0:
                cells = reverse_bits(cells) >> np.uint64(64 - count)
            first[0] = first[0] | cells << np.uint64(bit) if bit else cells
        source, column, at = offset(source, stride * count), column + right * count, at + count


@inline
def _copy_words(row: Pointer, column: int, right: int, target: Pointer, words: int) -> None:
    """Fill whole `words` from a run that goes along a row. The compiler turns both loops into vector code."""
    if right > 0:
        for word in range(words):
            target[word] = _read_cells(offset(row, word), column, 64)
    else:
        for word in range(words):
            target[word] = reverse_bits(_read_cells(offset(row, -word), column - 63, 64))


@inline
def _read_cells(row: Pointer, column: int, count: int) -> np.uint64:
    """From 1 to 64 cells of a row, starting at `column`, as the low bits of a word."""
    bit, low, high = np.uint64(column & 63), row[column >> 6], row[(column + count - 1) >> 6]
    # Two shifts, since one by 64 is undefined.
    cells: np.uint64 = low >> bit | high << np.uint64(1) << np.uint64(63) - bit
    return cells & ~np.uint64(0) >> np.uint64(64 - count)


@inline
def _read_column(row: Pointer, column: int, stride: int, count: int) -> np.uint64:
    """From 1 to 64 cells of a column, in rows that are `stride` words apart, as the low bits of a word."""
    words, bit, cells = offset(row, column >> 6), np.uint64(column & 63), np.uint64(0)
    for index in range(count - 1, -1, -1):
        cells = cells + cells + (words[index * stride] >> bit & np.uint64(1))
    return cells
