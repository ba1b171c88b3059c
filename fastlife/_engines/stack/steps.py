"""Steps every frame of a batch. The code for noise and for each measure is compiled only when it is used."""

from __future__ import annotations

from typing import NamedTuple

from fastlife._base.array_types import Integers, Words
from fastlife._engines.stack.frames import BAND_ROWS, RULE_BIT_WORDS, make_frame, set_rule_bits, step_rows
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


@parallel
@plain_loops
def step_frames(
    worker: int, workers: int, batch: Batch, stencil: int, first: int, last: int, countings: Integers
) -> None:
    """Step from generation `first` to `last`, and take the measures in the table of `countings`.

    A call that steps nothing measures generation `first` itself.
    """
    frames, rules, draws = batch.frames, batch.rules, pointer(batch.draws)
    frame, table, size = make_frame(batch.table), pointer(batch.table), frames.shape[2]
    rule_bits = pointer(batch.scratch[worker])
    sums = offset(rule_bits, RULE_BIT_WORDS)
    # Rows are measured while they are still in the cache, unless the marks need a whole spare buffer.
    rows_at_once = BAND_ROWS if frame.slots == frame.layers == 1 else frame.height
    for index in range(worker, len(frames), workers):
        part = pointer(batch.parts[index])
        boards = min(frame.slots, len(rules) - index * frame.slots)
        set_rule_bits(rule_bits, offset(pointer(rules), index * frame.slots), boards, frame)
        new, old = pointer(frames[index, first & 1]), pointer(frames[index, ~first & 1])
        for generation in range(first + (first < last), last + 1):
            copies = 0  # that are stepped: the boards, and any partners
            if generation > first:
                old, new, copies = new, old, frames.shape[1] // 2
            for top in range(0, frame.height, rows_at_once):
                bottom = min(top + rows_at_once, frame.height)
                for copy in range(copies):
                    source, target = offset(old, 2 * copy * size), offset(new, 2 * copy * size)
                    step_rows(source, target, top, bottom, frame, stencil, rule_bits)
                    if draws[0]:
                        key = part[SEED], part[BOARD], part[GENERATION + copy] + generation - 1, part[TOP]
                        call(draws[0], source, target, table, draws, sums, *key, top, bottom)
                rows = max(top, part[START]), min(bottom, part[STOP])
                for number in range(len(countings) if rows[0] < rows[1] else 0):
                    counting = read_record(Counting, pointer(countings[number]))
                    buffers, place = (new, old, offset(new, 2 * size)), (index, part[COLUMN], boards)
                    _measure(counting, generation, buffers, table, rows, sums, place)
        part[ELAPSED] = last


@inline
def _measure(
    counting: Counting,
    generation: int,
    buffers: tuple[Pointer, Pointer, Pointer],
    table: Pointer,
    rows: tuple[int, int],
    sums: Pointer,
    place: tuple[int, int, int],
) -> None:
    """Count some rows of a frame, if `generation` is one that is sampled."""
    (new, old, partner), (frame, column, boards) = buffers, place
    sample, remainder = generation - counting.first, 0
    if counting.every > 1:
        sample, remainder = divmod(sample, counting.every)
    if remainder or not 0 <= sample < counting.samples:
        return
    other = old if counting.against == PREVIOUS else partner if counting.against == PARTNER else new
    out = counting.out + (
        frame * counting.stride if counting.per_cell else sample * counting.stride + 8 * column
    )
    call(counting.address, new, other, old, table, *rows, sums, out, boards, sample)
