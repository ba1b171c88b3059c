"""Runs two copies of each board, a hare and a tortoise, until they are equal.

The tortoise waits for DELAY generations. If it never starts, the hare meets it after one period of a
board that lies on its cycle. If it waits for exactly one period, they meet where the cycle begins.
"""

from __future__ import annotations

import numpy as np

from fastlife._engines.stack.counting import count_lane
from fastlife._engines.stack.frames import (
    ALL,
    NONE,
    ONE,
    RULE_BIT_WORDS,
    Frame,
    copy_lanes,
    equal_lanes,
    make_frame,
    set_rule_bits,
    step_frame,
)
from fastlife._engines.stack.layout import Integers, Words
from fastlife._jit import inline, lean_kernel
from fastlife._kernels.lines import LINE_WORDS, Line, Pointer, any_set, load, offset, pointer, splat, store

# A board's record. Its chase ends when the two meet or, failing that, at generation DEADLINE. MET is
# then that generation or -1, and POPULATION is the hare's.
DELAY, DEADLINE, MET, POPULATION = range(4)
WAITING, NEVER = 0, 1 << 62
_FIELDS = 4


@lean_kernel
def chase_frames(
    worker: int,
    workers: int,
    frames: Words,
    table: Integers,
    sweep: int,
    rules: Integers,
    scratch: Words,
    first: int,
    last: int,
    records: Integers,
) -> None:
    """Chase from generation `first` to `last`. A frame stops once none of its boards is WAITING.

    The hares of generation g are in `frames[f, g % 2]`, and the tortoises in `frames[f, 2 + g % 2]`.
    Both buffers of the tortoises start equal.
    """
    frame, rule_bits, size = make_frame(table), pointer(scratch[worker]), frames.shape[2]
    masks = offset(rule_bits, RULE_BIT_WORDS)
    for index in range(worker, len(frames), workers):
        board = index * frame.lanes
        count, own = min(frame.lanes, len(rules) - board), offset(pointer(records), board * _FIELDS)
        set_rule_bits(rule_bits, offset(pointer(rules), board), count, frame)
        buffers = offset(pointer(frames), 4 * index * size)
        waiting, resting, event = _review(own, count, first, masks)
        for generation in range(first + 1, last + 1):
            if not any_set(waiting):
                break
            old, hare = offset(buffers, (~generation & 1) * size), offset(buffers, (generation & 1) * size)
            step_frame(old, hare, frame, sweep, rule_bits)
            old, tortoise = offset(old, 2 * size), offset(hare, 2 * size)
            if any_set(waiting & (resting ^ splat(ALL))):
                step_frame(old, tortoise, frame, sweep, rule_bits)
                if any_set(waiting & resting):
                    copy_lanes(old, tortoise, resting, frame)
            met = equal_lanes(hare, tortoise, waiting, frame)
            if any_set(met) or generation == event:
                store(masks, 0, met)
                _finish(own, count, generation, masks, hare, frame)
                waiting, resting, event = _review(own, count, generation, masks)


@inline
def _finish(records: Pointer, count: int, generation: int, met: Pointer, hare: Pointer, frame: Frame) -> None:
    for lane in range(count):
        record = offset(records, lane * _FIELDS)
        has_met = met[lane >> 6] >> np.uint64(lane & 63) & ONE
        if has_met or (record[DEADLINE] == generation and record[MET] == WAITING):
            record[MET] = generation if has_met else -1
            record[POPULATION] = count_lane(hare, lane, frame)


@inline
def _review(records: Pointer, count: int, generation: int, masks: Pointer) -> tuple[Line, Line, int]:
    """The lanes that still chase, those whose tortoise rests for the next step, and when to look again."""
    store(masks, 0, splat(NONE))
    store(masks, LINE_WORDS, splat(NONE))
    event = NEVER
    for lane in range(count):
        record, bit = offset(records, lane * _FIELDS), ONE << np.uint64(lane & 63)
        if record[MET] == WAITING:
            masks[lane >> 6] |= bit
            event = min(event, record[DEADLINE])
            if generation < record[DELAY]:
                masks[LINE_WORDS + (lane >> 6)] |= bit
                event = min(event, record[DELAY])
    return load(masks, 0), load(masks, LINE_WORDS), event
