"""Weaves a row of 2, 4 or 8 lines so that a cell's neighbours are in the lines beside its own.

    plain, 4 lines:   | 0 1 2 3 ... | 512 513 ... | 1024 ...   | 1536 ...   |
    woven:            | 0 4 8 ...   | 1 5 9 ...   | 2 6 10 ... | 3 7 11 ... |

A plain row is shifted twice for every vector, and read across cache lines. A woven one is shifted
only at its two ends, which makes a generation a third faster. Weaving costs about as much as
three generations in all, so deep passes use it and shallow ones do not.

The routines work in place, and are called as `call(address, first_row, row_words, rows)`.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir

from fastlife._jit.internals import cgutils
from fastlife._kernels.native import WORD, Routine, Target, new_function, routine, shuffle
from fastlife._kernels.vectors import LINE_BYTES, LINE_WORDS

WOVEN_LINES = 8  # at most, since a byte has eight cells to deal out

_WORDS, _BYTES = ir.VectorType(WORD, LINE_WORDS), ir.VectorType(ir.IntType(8), LINE_BYTES)
# For each bit of a cell's place within its byte, the places where that bit is 0.
_LOWER_HALVES = (0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F)


def weaver(lines: int, undo: bool) -> Routine:
    return routine(emit_weaver, lines, undo)


def emit_weaver(target: Target, count: int, undo: bool) -> Any:
    """The LLVM module of `weaver`.

    Write a cell's column in binary. Weaving rotates that number, so that its lowest digits choose the
    line. Dealing out the bytes does this for all but the three digits within a byte. Each of those
    is then exchanged with a digit of the line's number.
    """
    builder, (first, row_words, rows) = new_function(target, WORD.as_pointer(), WORD, WORD)
    digits = count.bit_length() - 1
    exchanges = [(bit, 1 << (bit - 3) % digits) for bit in (2, 1, 0)]
    # After the exchanges the line's number has the right digits, but with 4 lines in the wrong order.
    order = (0, 2, 1, 3) if count == 4 else range(count)

    with cgutils.for_range(builder, rows) as loop:
        row = builder.bitcast(builder.gep(first, [builder.mul(loop.index, row_words)]), _WORDS.as_pointer())
        places = [builder.gep(row, [WORD(line)]) for line in range(count)]
        lines = [builder.load(place, align=LINE_BYTES) for place in places]
        if undo:
            lines = [lines[line] for line in order]
            for bit, apart in reversed(exchanges):
                _exchange(builder, lines, bit, apart)
            lines = [_deal_bytes(builder, line, LINE_BYTES // count) for line in _transpose(builder, lines)]
        else:
            lines = _transpose(builder, [_deal_bytes(builder, line, count) for line in lines])
            for bit, apart in exchanges:
                _exchange(builder, lines, bit, apart)
            lines = [lines[line] for line in order]
        for place, line in zip(places, lines, strict=True):
            builder.store(line, place, align=LINE_BYTES)
    builder.ret(WORD(0))
    return builder.module


def _deal_bytes(builder: Any, line: Any, piles: int) -> Any:
    """Deal a line's bytes into `piles`, and lay those end to end."""
    line = builder.bitcast(line, _BYTES)
    order = [byte for pile in range(piles) for byte in range(pile, LINE_BYTES, piles)]
    return builder.bitcast(shuffle(builder, line, line, order), _WORDS)


def _transpose(builder: Any, lines: list[Any]) -> list[Any]:
    """Cut each of n lines into n parts, and make part j of line i into part i of line j."""
    lines, count = list(lines), len(lines)
    for apart in (1 << digit for digit in range(count.bit_length() - 1)):
        words = apart * LINE_WORDS // count
        lower = [word + (LINE_WORDS - words) * bool(word & words) for word in range(LINE_WORDS)]
        for low in (line for line in range(count) if not line & apart):
            pair = lines[low], lines[low + apart]
            lines[low] = shuffle(builder, *pair, lower)
            lines[low + apart] = shuffle(builder, *pair, [word + words for word in lower])
    return lines


def _exchange(builder: Any, lines: list[Any], bit: int, apart: int) -> None:
    """Swap the cells whose place has `bit` set with those that do not, in the line `apart` further on."""
    mask, shift = (ir.Constant(_WORDS, [value] * LINE_WORDS) for value in (_LOWER_HALVES[bit], 1 << bit))
    for low in (line for line in range(len(lines)) if not line & apart):
        a, b = lines[low], lines[low + apart]
        swapped = builder.and_(builder.xor(builder.lshr(a, shift), b), mask)
        lines[low], lines[low + apart] = builder.xor(a, builder.shl(swapped, shift)), builder.xor(b, swapped)
