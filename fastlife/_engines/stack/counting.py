"""The populations of a frame's boards."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastlife._engines.stack.frames import NONE, ONE, Frame
from fastlife._engines.stack.layout import SLOTS
from fastlife._jit import inline
from fastlife._kernels.native import host
from fastlife._kernels.pointers import Pointer, instruction, offset
from fastlife._kernels.populations import count_cells
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._kernels.vectors import LINE_WORDS, Line, lane_numbers, load, splat, store
from fastlife._rules.circuits.circuit import MAJORITY

# The counts of a sliced frame are added up in a line for each of up to 32 binary digits. Scratch memory
# holds those lines, and then a number for each slot.
_DIGIT_WORDS = 32 * LINE_WORDS
SCRATCH_WORDS = _DIGIT_WORDS + SLOTS
_HALF, _LOW_HALF, _ONE_IN_EACH_HALF = np.uint64(32), np.uint64(0xFFFFFFFF), np.uint64(1 | 1 << 32)


@inline
def count_board(cells: Pointer, slot: int, frame: Frame) -> int:
    """The population of one board."""
    if frame.slots == 1:
        return count_cells(offset(cells, frame.origin), frame.height, frame.own, frame)
    total = NONE
    for row in range(frame.height):
        for line in range(frame.lines):
            word = frame.origin + row * frame.row_words + line * LINE_WORDS + (slot >> 6)
            bits = cells[word]
            for layer in range(1, frame.layers):
                bits |= cells[word + layer * frame.layer_words]
            total += bits >> np.uint64(slot & 63) & ONE
    return np.int64(total)  # type: ignore[return-value]


@inline
def count_slots(cells: Pointer, frame: Frame, scratch: Pointer, out: Pointer, count: int) -> None:
    """Write the populations of a sliced layer's first `count` boards to `out`."""
    for index in range(frame.ghost_count):  # Without ghosts, the rows are one run of lines.
        store(cells, frame.ghosts[2 * index], splat(NONE))
    digits = _add_cells(cells, frame, scratch)
    if count == SLOTS:
        _write_numbers(scratch, digits, out)
        return
    numbers = offset(scratch, _DIGIT_WORDS)
    _write_numbers(scratch, digits, numbers)
    for slot in range(count):
        out[slot] = numbers[slot]


@inline
def _add_cells(cells: Pointer, frame: Frame, sums: Pointer) -> int:
    """Add up the cells of every slot into a line for each digit, and return the number of digits.

    This is the Harley-Seal count: carry-save adders take eight lines at a time.
    """
    digits = 5
    while frame.height * frame.lines >> digits:
        digits += 1
    for digit in range(digits):
        store(sums, digit * LINE_WORDS, splat(NONE))
    ones = twos = fours = eights = sixteens = splat(NONE)
    end = frame.origin + frame.height * frame.row_words
    for start in range(frame.origin, end, 32 * LINE_WORDS):
        carry = splat(NONE)  # out of the sixteens. A slot carries at most once in 32 lines.
        for word in range(start, min(start + 32 * LINE_WORDS, end), 8 * LINE_WORDS):
            ones, twos, first = _add_four(ones, twos, cells, word)
            ones, twos, second = _add_four(ones, twos, cells, word + 4 * LINE_WORDS)
            fours, eight = add_three(fours, first, second)
            eights, sixteen = eights ^ eight, eights & eight
            sixteens, carry = sixteens ^ sixteen, carry | sixteens & sixteen
        for digit in range(5, digits):
            before = load(sums, digit * LINE_WORDS)
            store(sums, digit * LINE_WORDS, before ^ carry)
            carry &= before
    for digit, line in enumerate((ones, twos, fours, eights, sixteens)):
        store(sums, digit * LINE_WORDS, line)
    return digits


@inline
def _write_numbers(sums: Pointer, digits: int, numbers: Pointer) -> None:
    """Turn the lines of digits into a number for each slot.

    Slots n and n + 32 of a word are converted together, in the two halves of one lane.
    """
    for word in range(LINE_WORDS):
        for bit in range(0, 32, LINE_WORDS):
            shifts, pairs = lane_numbers() + splat(np.uint64(bit)), splat(NONE)
            for digit in range(digits - 1, -1, -1):
                bits = splat(sums[digit * LINE_WORDS + word]) >> shifts
                pairs = pairs + pairs | bits & splat(_ONE_IN_EACH_HALF)
            store(numbers, 64 * word + bit, pairs & splat(_LOW_HALF))
            store(numbers, 64 * word + bit + 32, pairs >> splat(_HALF))


@inline
def _add_four(ones: Line, twos: Line, cells: Pointer, word: int) -> tuple[Line, Line, Line]:
    """The new ones and twos after four more lines, and the carry."""
    ones, first = add_three(ones, load(cells, word), load(cells, word + LINE_WORDS))
    ones, second = add_three(ones, load(cells, word + 2 * LINE_WORDS), load(cells, word + 3 * LINE_WORDS))
    twos, carry = add_three(twos, first, second)
    return ones, twos, carry


@inline
def add_three(a: Line, b: Line, c: Line) -> tuple[Line, Line]:
    """The sum and the carry of three lines, bit by bit."""
    return a ^ b ^ c, _majority(a, b, c)


@instruction(lambda a, b, c: a(a, b, c))
def _majority(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """The bits that are set in at least two of three lines.

    With AVX-512 this emits one instruction, where LLVM would choose two.
    """
    logic = VectorLogic(builder, host(), 64)
    if logic.fan_in == 3:
        return logic.gate(MAJORITY, (a, b, c))
    return builder.or_(builder.and_(a, b), builder.and_(c, builder.xor(a, b)))
