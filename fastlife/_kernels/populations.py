"""Counts the cells of packed rows, for a strip of a board and for a frame of a stack alike."""

from __future__ import annotations

from typing import Any

from fastlife._jit import inline
from fastlife._kernels.pointers import Pointer
from fastlife._kernels.vectors import LINE_WORDS, bit_counts, lane_sum, load, splat


@inline
def count_cells(first_row: Pointer, rows: int, mask: Pointer, layout: Any) -> int:
    """The number of nonzero cells under `mask` in `rows` rows. `layout` is a Strip or a stack's Frame."""
    counts = splat(0)
    for word in range(0, layout.lines * LINE_WORDS, LINE_WORDS):
        own = load(mask, word)
        if layout.layers == 1:  # The loop over layers would cost as much as the count.
            for row in range(rows):
                counts += bit_counts(load(first_row, word + row * layout.row_words) & own)
            continue
        for row in range(rows):
            at = word + row * layout.row_words
            occupied = load(first_row, at)
            for layer in range(1, layout.layers):
                occupied |= load(first_row, at + layer * layout.layer_words)
            counts += bit_counts(occupied & own)
    total: int = lane_sum(counts)
    return total
