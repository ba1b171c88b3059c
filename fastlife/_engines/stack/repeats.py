"""Finds when boards repeat, by stepping two copies of each board until the copies are equal.

The leading copy starts at once. The trailing copy *rests* for DELAY generations first. That serves two ends:

- If the board is already on its cycle and the trailing copy never starts, the copies meet after one period.
- If the trailing copy rests for exactly one period, the copies meet when it reaches the start of the cycle.
"""

from __future__ import annotations

import numpy as np

from fastlife._base.array_types import Integers, Words
from fastlife._engines.stack.counting import count_board
from fastlife._engines.stack.frames import (
    ALL,
    NONE,
    ONE,
    RULE_BIT_WORDS,
    Frame,
    copy_slots,
    equal_slots,
    make_frame,
    set_rule_bits,
    step_frame,
)
from fastlife._jit import inline
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import LINE_WORDS, Line, any_set, load, splat, store

# The fields of a board's record. The search ends when the copies meet, or else at generation DEADLINE. MET is
# WAITING until then, and becomes the generation of the meeting, or -1 if there was none. POPULATION becomes
# the leading copy's population.
DELAY, DEADLINE, MET, POPULATION = range(4)
WAITING, NEVER = 0, 1 << 62
_FIELDS = 4


@parallel
def find_repeats(
    worker: int,
    workers: int,
    frames: Words,
    table: Integers,
    stencil: int,
    rules: Integers,
    scratch: Words,
    first: int,
    last: int,
    records: Integers,
) -> None:
    """Search from generation `first` to `last`. A frame stops once none of its boards is WAITING.

    The leading copies of generation g are in `frames[f, g % 2]`, and the trailing ones in
    `frames[f, 2 + g % 2]`. Both buffers of the trailing copies must start with the same cells.
    """
    frame, rule_bits, size = make_frame(table), pointer(scratch[worker]), frames.shape[2]
    masks = offset(rule_bits, RULE_BIT_WORDS)
    for index in range(worker, len(frames), workers):
        board = index * frame.slots
        count, own = min(frame.slots, len(rules) - board), offset(pointer(records), board * _FIELDS)
        set_rule_bits(rule_bits, offset(pointer(rules), board), count, frame)
        buffers = offset(pointer(frames), 4 * index * size)
        waiting, resting, event = _review(own, count, first, masks)
        for generation in range(first + 1, last + 1):
            if not any_set(waiting):
                break
            old, leading = offset(buffers, (~generation & 1) * size), offset(buffers, (generation & 1) * size)
            step_frame(old, leading, frame, stencil, rule_bits)
            old, trailing = offset(old, 2 * size), offset(leading, 2 * size)
            if any_set(waiting & (resting ^ splat(ALL))):
                step_frame(old, trailing, frame, stencil, rule_bits)
                if any_set(waiting & resting):
                    copy_slots(old, trailing, resting, frame)
            met = equal_slots(leading, trailing, waiting, frame)
            if any_set(met) or generation == event:
                store(masks, 0, met)
                _finish(own, count, generation, masks, leading, frame)
                waiting, resting, event = _review(own, count, generation, masks)


@inline
def _finish(
    records: Pointer, count: int, generation: int, met: Pointer, leading: Pointer, frame: Frame
) -> None:
    """End the searches of the boards whose copies have `met`, or whose deadline is this generation."""
    for slot in range(count):
        record = offset(records, slot * _FIELDS)
        has_met = met[slot >> 6] >> np.uint64(slot & 63) & ONE
        if has_met or (record[DEADLINE] == generation and record[MET] == WAITING):
            record[MET] = generation if has_met else -1
            record[POPULATION] = count_board(leading, slot, frame)


@inline
def _review(records: Pointer, count: int, generation: int, masks: Pointer) -> tuple[Line, Line, int]:
    """Return the mask of the slots still WAITING, the mask of those whose trailing copy rests, and an event.

    The event is the next generation at which a deadline falls or a rest ends. `masks` is scratch memory.
    """
    store(masks, 0, splat(NONE))
    store(masks, LINE_WORDS, splat(NONE))
    event = NEVER
    for slot in range(count):
        record, bit = offset(records, slot * _FIELDS), ONE << np.uint64(slot & 63)
        if record[MET] == WAITING:
            masks[slot >> 6] |= bit
            event = min(event, record[DEADLINE])
            if generation < record[DELAY]:
                masks[LINE_WORDS + (slot >> 6)] |= bit
                event = min(event, record[DELAY])
    return load(masks, 0), load(masks, LINE_WORDS), event
