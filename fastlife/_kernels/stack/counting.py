"""The populations of a frame's boards."""

from __future__ import annotations

import numpy as np

from fastlife._jit import inline
from fastlife._kernels.lines import LINE_WORDS, Line, Pointer, bit_counts, lane_sum, load, splat, store
from fastlife._kernels.stack.frames import NONE, ONE, Frame
from fastlife._kernels.stack.layout import LANES

# A sliced count has a line for each binary digit, which limits a sliced board to 2^DIGITS - 1 cells.
DIGITS = 21
SCRATCH_WORDS = DIGITS * LINE_WORDS + LANES
_FIELD, _FIELD_ONES = np.uint64((1 << DIGITS) - 1), np.uint64(1 | 1 << DIGITS | 1 << 2 * DIGITS)


@inline
def count_lane(cells: Pointer, lane: int, frame: Frame) -> int:
    """The population of one board."""
    if frame.lanes == 1:
        counts = splat(NONE)
        for line in range(frame.lines):
            own = load(frame.own, line * LINE_WORDS)
            for row in range(frame.height):
                word = frame.origin + row * frame.row_words + line * LINE_WORDS
                occupied = load(cells, word)
                for plane in range(1, frame.planes):
                    occupied |= load(cells, word + plane * frame.plane_words)
                counts += bit_counts(occupied & own)
        population: int = lane_sum(counts)
        return population
    total = NONE
    for row in range(frame.height):
        for line in range(frame.lines):
            word = frame.origin + row * frame.row_words + line * LINE_WORDS + (lane >> 6)
            bits = cells[word]
            for plane in range(1, frame.planes):
                bits |= cells[word + plane * frame.plane_words]
            total += bits >> np.uint64(lane & 63) & ONE
    return np.int64(total)  # type: ignore[return-value]


@inline
def count_lanes(
    cells: Pointer, frame: Frame, scratch: Pointer, out: Pointer, places: Pointer, count: int
) -> None:
    """Write the population of each of the first `count` boards to `out[places[board]]`."""
    if frame.lanes == 1:
        out[places[0]] = count_lane(cells, 0, frame)
        return
    digits = _add_cells(cells, frame, scratch)
    # Turn digits into numbers, three to a word: those of bits n, n + 21 and n + 42. Bit 63 is left over.
    numbers = DIGITS * LINE_WORDS
    for bit in range(DIGITS + 1):
        shift, fields = splat(np.uint64(bit if bit < DIGITS else 63)), splat(NONE)
        for digit in range(digits - 1, -1, -1):
            fields = fields + fields | load(scratch, digit * LINE_WORDS) >> shift & splat(_FIELD_ONES)
        for field in range(3 if bit < DIGITS else 1):
            place = bit + field * DIGITS if bit < DIGITS else 63
            store(
                scratch,
                numbers + place * LINE_WORDS,
                fields >> splat(np.uint64(field * DIGITS)) & splat(_FIELD),
            )
    for lane in range(count):
        out[places[lane]] = scratch[numbers + (lane & 63) * LINE_WORDS + (lane >> 6)]


@inline
def _add_cells(cells: Pointer, frame: Frame, sums: Pointer) -> int:
    """Add up the cells of every lane into a line for each digit, and return the number of digits.

    This is the Harley-Seal count: carry-save adders take eight lines at a time.
    """
    digits = 3
    while frame.height * frame.lines >> digits:
        digits += 1
    for digit in range(digits):
        store(sums, digit * LINE_WORDS, splat(NONE))
    # With the ghosts cleared, the rows are one run of lines.
    for plane in range(frame.planes):
        for index in range(frame.ghost_count):
            store(cells, plane * frame.plane_words + frame.ghosts[2 * index], splat(NONE))
    ones = twos = fours = splat(NONE)
    for word in range(frame.origin, frame.origin + frame.height * frame.row_words, 8 * LINE_WORDS):
        ones, twos, first = _add_four(ones, twos, cells, word, frame)
        ones, twos, second = _add_four(ones, twos, cells, word + 4 * LINE_WORDS, frame)
        fours, carry = _add_three(fours, first, second)
        for digit in range(3, digits):
            before = load(sums, digit * LINE_WORDS)
            store(sums, digit * LINE_WORDS, before ^ carry)
            carry &= before
    store(sums, 0, ones)
    store(sums, LINE_WORDS, twos)
    store(sums, 2 * LINE_WORDS, fours)
    return digits


@inline
def _add_four(ones: Line, twos: Line, cells: Pointer, word: int, frame: Frame) -> tuple[Line, Line, Line]:
    """The new ones and twos after four more lines, and the carry."""
    a, b = load(cells, word), load(cells, word + LINE_WORDS)
    c, d = load(cells, word + 2 * LINE_WORDS), load(cells, word + 3 * LINE_WORDS)
    for plane in range(1, frame.planes):
        at = word + plane * frame.plane_words
        a, b = a | load(cells, at), b | load(cells, at + LINE_WORDS)
        c, d = c | load(cells, at + 2 * LINE_WORDS), d | load(cells, at + 3 * LINE_WORDS)
    ones, first = _add_three(ones, a, b)
    ones, second = _add_three(ones, c, d)
    twos, carry = _add_three(twos, first, second)
    return ones, twos, carry


@inline
def _add_three(a: Line, b: Line, c: Line) -> tuple[Line, Line]:
    return a ^ b ^ c, a & b | c & (a | b)
