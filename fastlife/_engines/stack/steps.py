"""Steps every frame of a batch. The code for noise and for each measure is compiled only when it is used."""

from __future__ import annotations

from typing import NamedTuple

from fastlife._base.array_types import Integers, Words
from fastlife._engines.stack.frames import (
    BLOCK_ROWS,
    RULE_BIT_WORDS,
    Frame,
    make_frame,
    set_rule_bits,
    step_rows,
)
from fastlife._engines.stack.layout import BOARD, COLUMN, ELAPSED, GENERATION, SEED, START, STOP, TOP
from fastlife._engines.stack.measures import PARTNER, PREVIOUS, Counting
from fastlife._jit import inline, plain_loops
from fastlife._kernels.calls import call, parallel
from fastlife._kernels.pointers import Pointer, offset, pointer, read_record


class Batch(NamedTuple):
    """The arrays of an engine that steps frames."""

    # Generation g of frame f is in frames[f, g % 2]. Its partner, if it has one, is in frames[f, 2 + g % 2].
    frames: Words
    table: Integers  # of the frames' Layout
    rules: Integers  # the rule bits of each board
    scratch: Words  # a row for each worker
    parts: Integers  # a record for each frame, from `new_parts`
    draws: Words  # from `draw_table`


class _Work(NamedTuple):
    """One frame of a batch, and what a worker needs to step it."""

    table: Pointer  # of the frames' Layout
    number: int  # of the frame in the batch
    part: Pointer  # the frame's record in `Batch.parts`
    boards: int  # in the frame
    partner: int  # words from a buffer to its partner's
    rule_bits: Pointer
    sums: Pointer  # scratch memory
    draws: Pointer


@parallel
@plain_loops
def step_frames(
    worker: int, workers: int, batch: Batch, stencil: int, first: int, last: int, countings: Integers
) -> None:
    """Step from generation `first` to `last`, and take the measures in the table of `countings`.

    A call that steps nothing measures generation `first` itself.
    """
    frames, frame = batch.frames, make_frame(batch.table)
    steps = first < last
    copies = frames.shape[1] // 2 if steps else 0  # to step: the boards, and any partners
    # Rows are measured while they are still in the cache, unless the marks need a whole spare buffer.
    rows_at_once = BLOCK_ROWS if frame.slots == frame.layers == 1 else frame.height
    for index in range(worker, len(frames), workers):
        work = _start_frame(batch, frame, index, worker)
        for generation in range(first + steps, last + 1):
            new, old = pointer(frames[index, generation & 1]), pointer(frames[index, ~generation & 1])
            for top in range(0, frame.height, rows_at_once):
                rows = top, min(top + rows_at_once, frame.height)
                for copy in range(copies):
                    source, target = offset(old, copy * work.partner), offset(new, copy * work.partner)
                    step_rows(source, target, *rows, frame, stencil, work.rule_bits)
                    _add_noise(work, source, target, work.part[GENERATION + copy] + generation - 1, rows)
                for number in range(len(countings)):
                    counting = read_record(Counting, pointer(countings[number]))
                    _measure(work, counting, old, new, generation, rows)
        work.part[ELAPSED] = last


@inline
def _start_frame(batch: Batch, frame: Frame, index: int, worker: int) -> _Work:
    """Put the rules of one frame's boards in the worker's scratch memory, and describe the work on it."""
    rule_bits, first_board = pointer(batch.scratch[worker]), index * frame.slots
    boards = min(frame.slots, len(batch.rules) - first_board)
    set_rule_bits(rule_bits, offset(pointer(batch.rules), first_board), boards, frame)
    part, partner = pointer(batch.parts[index]), 2 * batch.frames.shape[2]
    sums = offset(rule_bits, RULE_BIT_WORDS)
    return _Work(pointer(batch.table), index, part, boards, partner, rule_bits, sums, pointer(batch.draws))


@inline
def _add_noise(work: _Work, old: Pointer, new: Pointer, generation: int, rows: tuple[int, int]) -> None:
    """Apply the batch's noise, if it has any, to some rows that the rule has stepped from `generation`."""
    if work.draws[0]:
        key = work.part[SEED], work.part[BOARD], generation, work.part[TOP]
        call(work.draws[0], old, new, work.table, work.draws, work.sums, *key, *rows)


@inline
def _measure(
    work: _Work, counting: Counting, old: Pointer, new: Pointer, generation: int, rows: tuple[int, int]
) -> None:
    """Take a measure over `rows`, leaving out any halo, if `generation` is one that is sampled."""
    top, bottom = max(rows[0], work.part[START]), min(rows[1], work.part[STOP])
    sample, remainder = generation - counting.first, 0
    if counting.every > 1:
        sample, remainder = divmod(sample, counting.every)
    if top >= bottom or remainder or not 0 <= sample < counting.samples:
        return
    partner = offset(new, work.partner)
    other = old if counting.against == PREVIOUS else partner if counting.against == PARTNER else new
    if counting.per_cell:
        out = counting.out + work.number * counting.stride
    else:
        out = counting.out + sample * counting.stride + 8 * work.part[COLUMN]
    call(counting.address, new, other, old, work.table, top, bottom, work.sums, out, work.boards, sample)
