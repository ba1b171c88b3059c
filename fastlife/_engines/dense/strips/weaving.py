"""Weaves a row of 2, 4 or 8 lines, as `_kernels/woven.py` lays it out, and back.

A plain row is shifted twice for every vector, and a woven one never, which makes a generation a third
faster. Weaving costs about as much as two generations in all, so only deep passes use it.

The routines work in place, and are called as `call(address, first_row, row_words, rows)`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastlife._jit.internals import cgutils
from fastlife._kernels.native import WORD, Routine, Target, new_function, routine, shuffle
from fastlife._kernels.vectors import LINE_BYTES, LINE_WORDS

# The most lines in a woven strip, since a byte has eight cells to deal out.
WOVEN_LINES = 8

_WORDS, _BYTES = ir.VectorType(WORD, LINE_WORDS), ir.VectorType(ir.IntType(8), LINE_BYTES)
# For each bit of a cell's place within its byte, the places where that bit is 0.
_LOWER_HALVES = (0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F)


def weaver(lines: int, undo: bool) -> Routine:
    """Return the routine that weaves rows of so many `lines`, or with `undo` makes them plain again."""
    return routine(emit_weaver, lines, undo)


def emit_weaver(target: Target, count: int, undo: bool) -> Any:
    """Return the LLVM module of `weaver`.

    A place in a row has a line, a byte within that line, and a bit within that byte. Weaving only reorders
    the binary digits of a cell's column among those three. For a row of 8 lines, whose columns have the
    digits a to l:

                  line     byte           bit
        plain     a b c    d e f g h i    j k l
        woven     j k l    d e f g h i    a b c

    Each of three `_exchange` stages swaps one digit of the bit with one digit of the line. With 2 or 4 lines
    the line has too few digits for that, so `_interleave` stages also pass digits through the byte: the
    line's digit becomes the byte's lowest, and the byte's highest becomes the line's. At the end the lines
    are stored in the order that `_kernels/woven.py` shows.
    """
    builder, (first, row_words, rows) = new_function(target, WORD.as_pointer(), WORD, WORD)
    digits = count.bit_length() - 1
    stages: list[Callable[[list[Any]], None]] = []
    for bit in (2, 1, 0):
        apart = 1 << (bit - 3) % digits
        stages.append(functools.partial(_exchange, builder, bit, apart))
        if bit >= digits:
            stages.append(functools.partial(_interleave, builder, undo, apart))
    # The line's number then has the right digits, but with 4 lines in the wrong order.
    woven_order = (3, 1, 2, 0) if count == 4 else range(count)[::-1]

    with cgutils.for_range(builder, rows) as loop:
        row = builder.bitcast(builder.gep(first, [builder.mul(loop.index, row_words)]), _WORDS.as_pointer())
        plain = [builder.gep(row, [WORD(line)]) for line in range(count)]
        woven = [plain[line] for line in woven_order]
        lines = [builder.load(place, align=LINE_BYTES) for place in (woven if undo else plain)]
        for stage in reversed(stages) if undo else stages:
            stage(lines)
        for place, line in zip(plain if undo else woven, lines, strict=True):
            builder.store(line, place, align=LINE_BYTES)
    builder.ret(WORD(0))
    return builder.module


def _interleave(builder: Any, undo: bool, apart: int, lines: list[Any]) -> None:
    """Take bytes in turn from each line and the one `apart` further on."""
    if undo:
        order = [*range(0, 2 * LINE_BYTES, 2), *range(1, 2 * LINE_BYTES, 2)]
    else:
        order = [start + byte for byte in range(LINE_BYTES) for start in (0, LINE_BYTES)]
    for low in (line for line in range(len(lines)) if not line & apart):
        a, b = builder.bitcast(lines[low], _BYTES), builder.bitcast(lines[low + apart], _BYTES)
        lines[low] = builder.bitcast(shuffle(builder, a, b, order[:LINE_BYTES]), _WORDS)
        lines[low + apart] = builder.bitcast(shuffle(builder, a, b, order[LINE_BYTES:]), _WORDS)


def _exchange(builder: Any, bit: int, apart: int, lines: list[Any]) -> None:
    """Swap cells between each line and the one `apart` further on.

    The first line gives the cells whose place within their byte has `bit` set, and takes the second line's
    cells whose place does not.
    """
    mask, shift = (ir.Constant(_WORDS, [value] * LINE_WORDS) for value in (_LOWER_HALVES[bit], 1 << bit))
    for low in (line for line in range(len(lines)) if not line & apart):
        a, b = lines[low], lines[low + apart]
        swapped = builder.and_(builder.xor(builder.lshr(a, shift), b), mask)
        lines[low], lines[low + apart] = builder.xor(a, builder.shl(swapped, shift)), builder.xor(b, swapped)
