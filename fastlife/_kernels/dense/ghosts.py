"""Sets the ring of cells just beyond the board's edges, in rows [start, stop) of a scratch buffer."""

from __future__ import annotations

import numpy as np

from fastlife._jit import inline
from fastlife._kernels.dense.strips import Edges, Strip
from fastlife._kernels.edges import COLUMN_MODE, HEIGHT, ROW_MODE, WIDTH, WRAP, fold, locate
from fastlife._kernels.lines import LINE_WORDS, Pointer, offset

_NONE, _ONE, _ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)


@inline
def set_ghosts(rows: Pointer, start: int, stop: int, strip: Strip, edges: Edges) -> None:
    """Plain edges show cells that are in the buffer too, so this works at any generation."""
    if edges[ROW_MODE] != WRAP:
        for row in (start, stop - 1):
            if not 0 <= row < edges[HEIGHT]:
                shown = fold(row, edges[HEIGHT], edges[ROW_MODE])
                ghost = offset(rows, (row - start) * strip.row_words)
                source = offset(rows, (shown - start) * strip.row_words)
                for word in range(strip.row_words - LINE_WORDS):
                    ghost[word] = source[word] if shown >= 0 else _NONE

    width, origin = edges[WIDTH], 64 * (strip.first - strip.left_halo)
    count, stride = (stop - start) * strip.planes, strip.plane_words
    if not strip.left_halo:
        shown = fold(-1, width, edges[COLUMN_MODE])
        source, shift = offset(rows, max(shown, 0) >> 6), np.uint64(63 - shown & 63)
        mask = _ALL if shown >= 0 else _NONE
        for index in range(count):
            rows[index * stride - 1] = source[index * stride] << shift & mask
    if not strip.right_halo:
        shown = fold(width, width, edges[COLUMN_MODE])
        source, target = offset(rows, max(shown - origin, 0) >> 6), offset(rows, width - origin >> 6)
        shift, bit = np.uint64(shown & 63), np.uint64(width & 63)
        mask, kept = _ONE if shown >= 0 else _NONE, (_ONE << bit) - _ONE
        for index in range(count):
            at = index * stride
            target[at] = target[at] & kept | (source[at] >> shift & mask) << bit


@inline
def set_twisted_ghosts(
    rows: Pointer, start: int, stop: int, strip: Strip, edges: Edges, board: Pointer
) -> None:
    """A twisted surface shows distant cells, which only `board` has, so its passes are one deep."""
    origin = 64 * (strip.first - strip.left_halo)
    first, last = 64 * strip.first - 1, min(64 * strip.stop, edges[WIDTH])
    for row in range(start, stop):
        for column in range(first, last + 1, last - first if 0 <= row < edges[HEIGHT] else 1):
            shown_row, shown = locate(edges, row, column)
            source = offset(board, shown_row * strip.board_row_words + (shown >> 6))
            target = offset(rows, (row - start) * strip.row_words + (column - origin >> 6))
            bit = np.uint64(column & 63)
            for plane in range(strip.planes):
                cell = source[plane * strip.board_plane_words] >> np.uint64(shown & 63) & _ONE
                at = plane * strip.plane_words
                target[at] = target[at] & ~(_ONE << bit) | cell << bit
