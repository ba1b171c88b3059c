"""Woven rows, in which all of a cell's neighbours are at its own bit, so that a stencil shifts nothing.

A row's columns are dealt out to its lines in turn, from the last line to the first. A line fills
bit 0 of its 64 bytes, then bit 1, and so on. With four lines:

            join | line 0       | line 1       | line 2       | line 3       | join
    bit 0:   -1  | 3 7 ... 255  | 2 6 ... 254  | 1 5 ... 253  | 0 4 ... 252  | 256
    bit 1:  255  | 259 ... 511  | 258 ... 510  | 257 ... 509  | 256 ... 508  | 512

A cell's left and right neighbours are at its own place in the lines beside its own. The first and last
lines neighbour each other too, but moved by one byte. That move needs one more byte at each end of the
row, which is a *join*. The stencil sets the joins before each generation. Unless the row is a ring, it
leaves one bit of each as it was: the ghost cell beyond that end of the row.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from fastlife._jit import inline
from fastlife._jit.internals import cgutils
from fastlife._kernels.native import BYTE, WORD, call_llvm
from fastlife._kernels.vectors import LINE_BYTES, LINE_CELLS

# The places of a row's two ghost cells, in bits from the row's start and from its end.
BEFORE_START, AFTER_END = -8, 7


class Woven(NamedTuple):
    """The layout of woven rows: `lines` lines long, with their layers `layer_words` apart.

    In a `ring` the two ends of a row meet, as on a torus. The stencil for this layout ignores its arguments
    `row_words`, `layer_words` and `lines`. They are compiled in as constants, which need no registers.
    """

    lines: int
    layer_words: int
    ring: bool


@inline
def woven_bit(turn: int, line: int, lines: int) -> int:
    """Which bit of a row holds column `turn * lines + line`."""
    return (lines - 1 - line) * LINE_CELLS + 8 * (turn & 63) + (turn >> 6)


@inline
def woven_column(word: int, bit: int, lines: int) -> int:
    """Which column a row holds in that `bit` of that `word`."""
    turn = 64 * (bit & 7) + 8 * (word & 7) + (bit >> 3)
    return turn * lines + lines - 1 - (word >> 3)


def emit_joins(builder: Any, layout: Woven, first_row: Any, layer_rows: Any) -> None:
    """Emit a loop that sets both joins of `layer_rows` rows, where each layer counts as a row."""
    end = layout.lines * LINE_BYTES
    with cgutils.for_range(builder, layer_rows) as loop:
        row = builder.gep(first_row, [builder.mul(loop.index, WORD(layout.layer_words))])
        row = builder.bitcast(row, BYTE.as_pointer())
        west, east, first_line_end, last_line_start = (
            builder.gep(row, [WORD(byte)]) for byte in (-1, end, LINE_BYTES - 1, end - LINE_BYTES)
        )
        for join, copied, turns, outside in (west, first_line_end, 1, 0x01), (east, last_line_start, 7, 0x80):
            cells = builder.load(copied)
            cells = call_llvm(builder, "llvm.fshl.i8", BYTE, cells, cells, BYTE(turns))
            if not layout.ring:
                kept = builder.and_(builder.load(join), BYTE(outside))
                cells = builder.or_(builder.and_(cells, BYTE(~outside)), kept)
            builder.store(cells, join)
