"""Steps, compares and copies one frame, which may be sliced or unsliced."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._jit import inline
from fastlife._kernels.calls import call
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import LINE_WORDS, Line, any_set, load, rotate, splat, store
from fastlife._rules.circuits.rules import RULE_BITS

NONE, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)
# Rows in one call of the stencil, which walks down columns. So many rows keep three columns in the cache, and
# their pages in the TLB.
BLOCK_ROWS = 32
RULE_BIT_WORDS = RULE_BITS * LINE_WORDS


class Frame(NamedTuple):
    """A Layout's table, unpacked."""

    slots: int
    height: int
    lines: int
    layers: int
    row_words: int
    layer_words: int
    origin: int
    ghost_count: int
    own: Pointer
    ghosts: Pointer


@inline
def make_frame(table: Integers) -> Frame:
    own = offset(pointer(table), 8)
    ghosts = offset(own, table[2] * LINE_WORDS)
    return Frame(table[0], table[1], table[2], table[3], table[4], table[5], table[6], table[7], own, ghosts)


@inline
def set_rule_bits(rule_bits: Pointer, rules: Pointer, count: int, frame: Frame) -> None:
    """Spell out the Life-like `rules` of the frame's `count` boards, as a line for each rule bit."""
    for rule_bit in range(RULE_BITS):
        line = offset(rule_bits, rule_bit * LINE_WORDS)
        store(line, 0, splat(ALL if frame.slots == 1 and rules[0] >> rule_bit & 1 else NONE))
        for slot in range(count):
            line[slot >> 6] |= np.uint64(rules[slot] >> rule_bit & 1) << np.uint64(slot & 63)


@inline
def step_frame(source: Pointer, target: Pointer, frame: Frame, stencil: int, rule_bits: Pointer) -> None:
    step_rows(source, target, 0, frame.height, frame, stencil, rule_bits)


@inline
def step_rows(
    source: Pointer, target: Pointer, start: int, stop: int, frame: Frame, stencil: int, rule_bits: Pointer
) -> None:
    """Step rows [start, stop) of a frame.

    A generation must begin with a call for row 0, which sets the ghosts of the whole frame.
    """
    for layer in range(0 if start else frame.layers):
        _set_ghosts(offset(source, layer * frame.layer_words), frame)
    for top in range(start, stop, BLOCK_ROWS):
        first, rows = frame.origin + top * frame.row_words, min(BLOCK_ROWS, stop - top)
        above, block = offset(source, first - frame.row_words), offset(target, first)
        call(stencil, above, block, frame.row_words, frame.layer_words, rows, frame.lines, rule_bits, 0)


@inline
def _set_ghosts(cells: Pointer, frame: Frame) -> None:
    for index in range(frame.ghost_count):
        if frame.slots > 1:
            store(cells, frame.ghosts[2 * index], load(cells, frame.ghosts[2 * index + 1]))
        else:
            move = offset(frame.ghosts, 4 * index)
            rotated, mask = rotate(cells[move[1]], np.uint64(move[2])), np.uint64(move[3])
            cells[move[0]] = cells[move[0]] & ~mask | rotated & mask


@inline
def equal_slots(first: Pointer, second: Pointer, slots: Line, frame: Frame) -> Line:
    """The mask of those `slots` whose boards are equal in the frames `first` and `second`."""
    for layer in range(frame.layers):
        for row in range(frame.height):
            start, differences = layer * frame.layer_words + frame.origin + row * frame.row_words, splat(NONE)
            for line in range(frame.lines):
                word = line * LINE_WORDS
                changed = load(first, start + word) ^ load(second, start + word)
                differences |= changed & load(frame.own, word)
            if frame.slots == 1 and any_set(differences):
                differences = splat(ALL)
            slots &= differences ^ splat(ALL)
            if not any_set(slots):
                return slots
    return slots


@inline
def copy_slots(source: Pointer, target: Pointer, slots: Line, frame: Frame) -> None:
    """Copy some boards of a sliced frame."""
    for line in range(frame.layers * frame.layer_words // LINE_WORDS):
        old = load(target, line * LINE_WORDS)
        store(target, line * LINE_WORDS, old ^ (old ^ load(source, line * LINE_WORDS)) & slots)
