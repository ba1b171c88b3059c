"""Sets the ring of cells just beyond the board's edges, in rows [start, stop) of a scratch buffer."""

from __future__ import annotations

import numpy as np

from fastlife._engines.dense.strips.strips import Edges, Strip, place_of
from fastlife._jit import inline
from fastlife._kernels.edges import COLUMN_MODE, HEIGHT, ROW_MODE, WIDTH, WRAP, fold
from fastlife._kernels.pointers import Pointer, offset
from fastlife._kernels.vectors import LINE_WORDS, load, rotate, splat, store
from fastlife._kernels.woven import BEFORE_START

_NONE, _ONE = np.uint64(0), np.uint64(1)


@inline
def set_ghosts(rows: Pointer, start: int, stop: int, strip: Strip, edges: Edges) -> None:
    """Set the ghosts from the cells that they show, which are in the buffer too."""
    if edges[ROW_MODE] != WRAP:
        for row in (start, stop - 1):
            if not 0 <= row < edges[HEIGHT]:
                shown = fold(row, edges[HEIGHT], edges[ROW_MODE])
                ghost = offset(rows, (row - start) * strip.row_words)
                source = offset(rows, (shown - start) * strip.row_words)
                for word in range(0, strip.row_words - LINE_WORDS, LINE_WORDS):
                    store(ghost, word, load(source, word) if shown >= 0 else splat(_NONE))

    if strip.ring or (strip.left_halo and strip.right_halo):
        return
    # One loop sets both sides. On a side with a halo, the loop harmlessly sets the unused word beyond it.
    width, mode = edges[WIDTH], edges[COLUMN_MODE]
    west_bit = np.uint64(64 + BEFORE_START if strip.woven else 63)
    west_column = -1 if strip.left_halo else fold(-1, width, mode)
    west, west_shift, west_mask = _ghost_source(west_column, west_bit, strip)
    word, bit = (strip.lines * LINE_WORDS, _NONE) if strip.right_halo else place_of(width, strip)
    east_column = -1 if strip.right_halo else fold(width, width, mode)
    east, east_shift, east_mask = _ghost_source(east_column, bit, strip)
    kept = ~(_ONE << bit)
    for _ in range((stop - start) * strip.layers):
        rows[-1] = rotate(rows[west], west_shift) & west_mask
        rows[word] = rows[word] & kept | rotate(rows[east], east_shift) & east_mask
        rows = offset(rows, strip.layer_words)


@inline
def _ghost_source(shown: int, bit: np.uint64, strip: Strip) -> tuple[int, np.uint64, np.uint64]:
    """The word, rotation and mask that bring column `shown`, or for -1 a dead cell, to `bit`."""
    if shown < 0:
        return 0, _NONE, _NONE
    word, source_bit = place_of(shown, strip)
    return word, bit - source_bit, _ONE << bit
