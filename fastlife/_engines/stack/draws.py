"""Applies noise to an unsliced frame. docs/noise.md specifies the draws.

A cell's random number is compared with a threshold from the top digit down, and one hash gives that
digit for 64 cells. Each digit decides half of the cells that are left, so a line needs about twelve
of the 32 digits. Only the cells that the rule would change draw for an update, so that draw needs fewer
digits still.
"""

from __future__ import annotations

import functools

import numpy as np
from numba import types

from fastlife._base.array_types import Integers, Words
from fastlife._cells.random.splitmix import FIRST_FACTOR, GAMMA, SECOND_FACTOR, draw
from fastlife._engines.stack.frames import ALL, NONE, make_frame
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.calls import kernel_address
from fastlife._kernels.pointers import Pointer, offset
from fastlife._kernels.vectors import LINE_WORDS, Line, any_set, lane_numbers, load, splat, store
from fastlife._rules.model.noise import DIGITS, Noise

# A table of draws holds the address of `_perturb`, three thresholds, and the numbers of the rows.
# A threshold has these fields: how many of its digits matter, how many leading zeros are compared with no
# test, whether it is 2^32, and then its digits. A digit, like that flag, is a word of all zeros or all ones.
_LENGTH, _ZEROS, _CERTAIN, _FIRST_DIGIT = range(4)
_UPDATE, _BIRTH, _DEATH, _ROWS = (1 + n * (_FIRST_DIGIT + DIGITS) for n in range(4))
NO_DRAWS = np.zeros(1, np.uint64)

# Digits that are compared between two tests for an undecided cell. Tests are spaced out, since the
# processor often mispredicts the last one.
_GROUP = 4
# The most leading zeros that are compared with no test. Seven lines in eight are decided after so many.
_MOST_ZEROS = 12


def draw_table(noise: Noise | None, rows: Integers) -> Words:
    """The table of draws for frames that hold some of these `rows` of a board."""
    if noise is None:
        return NO_DRAWS
    fields = [_address()]
    for threshold in noise._thresholds:
        digits = f"{threshold:0{DIGITS + 1}b}"
        zeros = min(DIGITS - len(digits[1:].lstrip("0")), _MOST_ZEROS) // _GROUP * _GROUP
        fields += [len(digits[1:].rstrip("0")), zeros, *(int(ALL) * int(digit) for digit in digits)]
    return np.concatenate([np.array(fields, np.uint64), noise._place.rows(rows).astype(np.uint64)])


@functools.cache
def _address() -> int:
    words = types.CPointer(types.uint64)
    return kernel_address(_perturb, words, words, types.CPointer(types.int64), words, words, 0, 0, 0, 0, 0, 0)


@callee
@plain_loops
def _perturb(
    old: Pointer,
    new: Pointer,
    table: Pointer,
    draws: Pointer,
    scratch: Pointer,
    seed: int,
    board: int,
    generation: int,
    top: int,
    first: int,
    stop: int,
) -> None:
    """Apply noise to rows [first, stop) of `new`, which the rule alone has stepped from `old`.

    The frame's row 0 is row `top` in the table of `draws`.
    """
    frame, key = make_frame(table), draw(draw(draw(np.uint64(seed), 2), generation), board)
    words = LINE_WORDS * frame.lines
    while not frame.own[words - 1]:
        words -= 1
    if words > LINE_WORDS // 2:
        lanes = lane_numbers() * splat(GAMMA << np.uint64(6))
        for row in range(first, stop):
            row_key, start = draw(key, draws[_ROWS + top + row]), frame.origin + row * frame.row_words
            for word in range(0, words, LINE_WORDS):
                states = lanes + splat(row_key + np.uint64(64 * word) * GAMMA)
                at = start + word
                store(new, at, _amended(load(old, at), load(new, at), load(frame.own, word), states, draws))
        return
    # Short rows would leave most lanes idle, so each lane takes the same word of a different row.
    for row in range(first, stop, LINE_WORDS):
        for word in range(words):
            start, rows = frame.origin + row * frame.row_words + word, min(LINE_WORDS, stop - row)
            store(scratch, 2 * LINE_WORDS, splat(NONE))
            for lane in range(rows):
                at = start + lane * frame.row_words
                scratch[lane], scratch[LINE_WORDS + lane] = old[at], new[at]
                scratch[2 * LINE_WORDS + lane] = frame.own[word]
                scratch[3 * LINE_WORDS + lane] = draw(key, draws[_ROWS + top + row + lane])
            before, after, own = load(scratch, 0), load(scratch, LINE_WORDS), load(scratch, 2 * LINE_WORDS)
            states = load(scratch, 3 * LINE_WORDS) + splat(np.uint64(64 * word) * GAMMA)
            store(scratch, 0, _amended(before, after, own, states, draws))
            for lane in range(rows):
                new[start + lane * frame.row_words] = scratch[lane]


@inline
def _amended(before: Line, after: Line, own: Line, states: Line, draws: Pointer) -> Line:
    """What the `own` cells become under noise, if the rule alone takes them from `before` to `after`."""
    update = offset(draws, _UPDATE)
    cells = before ^ _below((before ^ after) & own, before, update, update, states)
    states += splat(np.uint64(DIGITS) * GAMMA)
    return cells ^ _below(own, cells, offset(draws, _BIRTH), offset(draws, _DEATH), states)


@inline
def _below(cells: Line, alive: Line, if_dead: Pointer, if_alive: Pointer, states: Line) -> Line:
    """The `cells` whose random numbers are below their thresholds.

    A cell's threshold is `if_alive` or `if_dead`. Its number is drawn from the generator's `states`.
    """
    below = cells & _digit(alive, if_dead, if_alive, _CERTAIN)
    tied, length = cells ^ below, np.int64(max(if_dead[_LENGTH], if_alive[_LENGTH]))
    zeros = np.int64(min(if_dead[_ZEROS], if_alive[_ZEROS])) if length else 0
    # Where both thresholds have a 0, a drawn 1 puts a cell above them. Rare events spend most time here.
    for _ in range(0, zeros, 2):
        states, drawn, drawn_next = _draw_two(states)
        tied ^= tied & (drawn | drawn_next)
    for first in range(zeros, length, _GROUP):
        if not any_set(tied):
            break
        for digit in range(_FIRST_DIGIT + first, _FIRST_DIGIT + first + _GROUP, 2):
            states, drawn, drawn_next = _draw_two(states)
            below, tied = _compare(drawn, _digit(alive, if_dead, if_alive, digit), below, tied)
            below, tied = _compare(drawn_next, _digit(alive, if_dead, if_alive, digit + 1), below, tied)
    return below


@inline
def _compare(drawn: Line, wanted: Line, below: Line, tied: Line) -> tuple[Line, Line]:
    """The cells that are below their thresholds, and those still tied, after one more digit."""
    differs = tied & (drawn ^ wanted)
    return below | differs & wanted, tied ^ differs


@inline
def _digit(alive: Line, if_dead: Pointer, if_alive: Pointer, index: int) -> Line:
    """For each cell, the field at `index` of its threshold, which depends on whether the cell is `alive`."""
    return splat(if_dead[index]) ^ alive & (splat(if_dead[index]) ^ splat(if_alive[index]))


@inline
def _draw_two(states: Line) -> tuple[Line, Line, Line]:
    """The generator's states after two draws in each lane, and the two results.

    The draws are interleaved, so that the processor overlaps their multiplications.
    """
    a = states + splat(GAMMA)
    b = states = a + splat(GAMMA)
    a, b = a ^ a >> splat(30), b ^ b >> splat(30)
    a, b = a * splat(FIRST_FACTOR), b * splat(FIRST_FACTOR)
    a, b = a ^ a >> splat(27), b ^ b >> splat(27)
    a, b = a * splat(SECOND_FACTOR), b * splat(SECOND_FACTOR)
    return states, a ^ a >> splat(31), b ^ b >> splat(31)
