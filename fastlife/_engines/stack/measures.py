"""Takes measures of frames while they are stepped.

Every measure *marks* the cells that differ from something: from 0, from the generation before, or from a
partner. The marks are then added up, either over each board or, for each cell, over time.

Sums over time are carry-save counters, with two bits for each binary digit: a sum and a pending mark. The
marks of odd generations are only stored, as pending. The marks of even generations are added to the pending
marks and the sum, and the carry goes to the next digit in the same way. So a generation touches two digits
on average.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import types

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._engines.base.measures import Measure
from fastlife._engines.stack.counting import add_three, count_slots
from fastlife._engines.stack.frames import ALL, NONE, ONE, Frame, make_frame
from fastlife._engines.stack.layout import START, STOP, Layout
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.calls import kernel_address, parallel
from fastlife._kernels.pointers import Pointer, address_of, offset, pointer, prefetch
from fastlife._kernels.vectors import (
    LINE_WORDS,
    Line,
    bit_counts,
    lane_numbers,
    lane_sum,
    load,
    splat,
    store,
    trailing_zeros,
)
from fastlife._kernels.woven import woven_column

# What a measure compares the cells with.
ZERO, PREVIOUS, PARTNER = range(3)
# Counters are prefetched this many words ahead, since those of high digits leave the cache between uses.
_AHEAD_WORDS = 32 * LINE_WORDS
_AGAINST = {
    Measure.POPULATION: ZERO,
    Measure.LIVE_HEAT: ZERO,
    Measure.CHANGES: PREVIOUS,
    Measure.CHANGE_HEAT: PREVIOUS,
    Measure.DISTANCE: PARTNER,
}


class Counting(NamedTuple):
    """A tally as a record of integers, for `step_frames`."""

    address: int  # of the function that adds up the marks
    against: int  # ZERO, PREVIOUS or PARTNER
    per_cell: int  # whether the marks are added up over time
    first: int  # the generation of the first sample, counted from the engine's start
    every: int
    samples: int
    out: int  # the address of an array with a row for each sample, or if `per_cell`, for each frame
    stride: int  # bytes from one of those rows to the next

    @classmethod
    def of(cls, measure: Measure, first: int, every: int, samples: int, out: Integers) -> Counting:
        address = _address(_add_over_time if measure.is_heat else _add_over_boards)
        against = _AGAINST[measure]
        return cls(address, against, measure.is_heat, first, every, samples, out.ctypes.data, out.strides[0])


@functools.cache
def _address(function: Any) -> int:
    words, numbers = types.CPointer(types.uint64), types.CPointer(types.int64)
    return kernel_address(function, words, words, words, numbers, 0, 0, words, numbers, 0, 0)


def _counter_words(layout: Any) -> int:
    """The words in one block of counters, which has a bit for each cell of a frame and no ghosts.

    The block has an odd number of lines, so that the blocks spread over the sets of the cache.
    """
    return int(layout.height * layout.lines | 1) * LINE_WORDS


_counter_words_inline = inline(_counter_words)


def new_counters(frames: int, layout: Layout, generations: int) -> Integers:
    """Counters of zeros for up to `generations` marks a cell.

    For each binary digit of `generations`, each frame has a block of sums and a block of pending marks.
    """
    shape = frames, 2 * max(generations, 1).bit_length() * _counter_words(layout)
    memory.require(8 * shape[0] * shape[1], "the counters of a heat map")
    return memory.zeros(shape, np.int64)


@callee
@plain_loops
def _add_over_boards(
    cells: Pointer,
    other: Pointer,
    spare: Pointer,
    table: Pointer,
    start: int,
    stop: int,
    scratch: Pointer,
    out: Pointer,
    count: int,
    sample: int,
) -> None:
    """Add the marks of the frame's `count` boards to the first places of `out`."""
    frame = make_frame(table)
    cells, other, mask = _one_layer(cells, other, spare, frame, frame.slots > 1)
    if frame.slots > 1:
        count_slots(cells, frame, scratch, out, count)
        return
    stride, total = frame.row_words, splat(NONE)
    for column in range(0, frame.lines * LINE_WORDS, LINE_WORDS):
        own, ones, twos = load(frame.own, column), splat(NONE), splat(NONE)
        word, end = frame.origin + column + start * stride, frame.origin + stop * stride
        fours = splat(NONE)
        while word + 3 * stride < end:  # Adders take four rows at a time, since counting bits is dear.
            pair = _marks(cells, other, mask, word), _marks(cells, other, mask, word + stride)
            ones, first = add_three(ones, *pair)
            word += 2 * stride
            pair = _marks(cells, other, mask, word), _marks(cells, other, mask, word + stride)
            ones, second = add_three(ones, *pair)
            word += 2 * stride
            twos, carry = add_three(twos, first, second)
            fours += bit_counts(carry & own)
        total += (fours << splat(2)) + (bit_counts(twos & own) << splat(1)) + bit_counts(ones & own)
        while word < end:
            total += bit_counts(_marks(cells, other, mask, word) & own)
            word += stride
    out[0] += lane_sum(total)


@callee
@plain_loops
def _add_over_time(
    cells: Pointer,
    other: Pointer,
    spare: Pointer,
    table: Pointer,
    start: int,
    stop: int,
    scratch: Pointer,
    out: Pointer,
    count: int,
    sample: int,
) -> None:
    """Add the marks to the frame's counters in `out`, which hold `sample` generations so far."""
    frame = make_frame(table)
    cells, other, mask = _one_layer(cells, other, spare, frame, False)
    size, full = _counter_words_inline(frame), trailing_zeros(np.uint64(sample + 1))
    for row in range(start, stop):
        for line in range(frame.lines):
            carry = _marks(cells, other, mask, frame.origin + row * frame.row_words + line * LINE_WORDS)
            word = (row * frame.lines + line) * LINE_WORDS
            for _ in range(full):
                prefetch(out, word + _AHEAD_WORDS)
                prefetch(out, word + size + _AHEAD_WORDS)
                total, carry = add_three(load(out, word), load(out, word + size), carry)
                store(out, word, total)
                word += 2 * size
            prefetch(out, word + size + _AHEAD_WORDS)
            store(out, word + size, carry)


@inline
def _one_layer(
    cells: Pointer, other: Pointer, spare: Pointer, frame: Frame, stored: bool
) -> tuple[Pointer, Pointer, Line]:
    """Reduce a comparison to one layer, and return the (cells, other, mask) to pass to `_marks`.

    If `cells` and `other` are the same buffer, a cell is marked where it is not 0. The marks are written to
    `spare` if the frame has several layers, or if two buffers are compared and the marks must be `stored`.
    """
    is_alone = address_of(cells) == address_of(other)
    mask = splat(NONE if is_alone else ALL)
    if frame.layers == 1 and (is_alone or not stored):
        return cells, other, mask
    for word in range(0, frame.layer_words, LINE_WORDS):
        marks = splat(NONE)
        for layer in range(frame.layers):
            marks |= _marks(cells, other, mask, word + layer * frame.layer_words)
        store(spare, word, marks)
    return spare, spare, splat(NONE)


@inline
def _marks(cells: Pointer, other: Pointer, mask: Line, word: int) -> Line:
    return load(cells, word) ^ load(other, word) & mask


@parallel
@plain_loops
def read_counters(
    worker: int,
    workers: int,
    counters: Integers,
    table: Integers,
    parts: Integers,
    tops: Integers,
    woven: bool,
    generations: int,
    numbers: Integers,
    out: Integers,
) -> None:
    """Write the counters to `out`, which is (boards, rows, columns).

    With the boards one below another, a frame's row 0 is row `tops[frame]`. `numbers` is scratch memory, with
    64 places for each worker.
    """
    frame, (boards, height, width) = make_frame(table), out.shape
    size = _counter_words_inline(frame)
    sums, digits = pointer(numbers[worker]), counters.shape[1] // (2 * size)
    for index in range(worker, len(counters), workers):
        for row in range(parts[index, START], parts[index, STOP]):
            target = offset(pointer(out), (tops[index] + row) * width)
            for word in range(frame.lines * LINE_WORDS):
                if frame.slots == 1:
                    first, stride, count = 64 * word, 1, 64 if woven else width - 64 * word
                else:
                    slot, stride = 64 * (word % LINE_WORDS), height * width
                    first, count = slot * stride + word // LINE_WORDS, boards - index * frame.slots - slot
                if count <= 0:
                    continue
                source = offset(pointer(counters[index]), row * frame.lines * LINE_WORDS + word)
                _write_counts(source, size, digits, generations, sums)
                for bit in range(min(count, 64)):
                    place = woven_column(word, bit, frame.lines) if woven else first + bit * stride
                    if place < width or not woven:
                        target[place] = sums[bit]


@inline
def _write_counts(word: Pointer, size: int, digits: int, generations: int, out: Pointer) -> None:
    """Turn a word of every block of counters into the 64 numbers that they hold."""
    for bit in range(0, 64, LINE_WORDS):
        shifts, numbers = lane_numbers() + splat(np.uint64(bit)), splat(NONE)
        for digit in range(digits - 1, -1, -1):
            numbers += numbers + (splat(word[2 * digit * size]) >> shifts & splat(ONE))
            if generations >> digit & 1:
                numbers += splat(word[(2 * digit + 1) * size]) >> shifts & splat(ONE)
        store(out, bit, numbers)
