"""Steps every frame of a batch, with noise and measures if asked. Both are compiled only if they are."""

from __future__ import annotations

from fastlife._base.array_types import Integers, Words
from fastlife._engines.stack.frames import BAND_ROWS, RULE_BIT_WORDS, make_frame, set_rule_bits, step_rows
from fastlife._engines.stack.layout import BOARD, ELAPSED, GENERATION, START, STOP, TOP
from fastlife._engines.stack.measures import PARTNER, PREVIOUS, Tally
from fastlife._jit import plain_loops
from fastlife._kernels.calls import call, parallel
from fastlife._kernels.pointers import offset, pointer, read_record


@parallel
@plain_loops
def step_frames(
    worker: int,
    workers: int,
    frames: Words,
    table: Integers,
    stencil: int,
    rules: Integers,
    scratch: Words,
    first: int,
    last: int,
    parts: Integers,
    draws: Words,
    tallies: Integers,
    counts: Integers,
    places: Integers,
) -> None:
    """Step from generation `first` to `last`.

    Generation g of frame f is in `frames[f, g % 2]`, and that of its partner, if it has one, in
    `frames[f, 2 + g % 2]`. `rules` has the rule bits of each board. Sample k of board b is added to
    `counts[k, places[b]]`, or for a measure of each cell, to the counters `counts[f]`. A tally may
    overwrite the generation before, so one that looks at it must come first.
    """
    frame, rule_bits, size = make_frame(table), pointer(scratch[worker]), frames.shape[2]
    sums, fields = offset(rule_bits, RULE_BIT_WORDS), pointer(table)
    # Rows are measured while they are still in the cache, unless the marks need a whole spare buffer.
    at_once = BAND_ROWS if frame.slots == frame.layers == 1 else frame.height
    for index in range(worker, len(frames), workers):
        board, part = index * frame.slots, pointer(parts[index])
        count, own_places = min(frame.slots, len(rules) - board), offset(pointer(places), board)
        set_rule_bits(rule_bits, offset(pointer(rules), board), count, frame)
        new, old = pointer(frames[index, first & 1]), pointer(frames[index, ~first & 1])
        for generation in range(first, last + 1):
            if generation > first:
                old, new = new, old
            for top in range(0, frame.height, at_once):
                bottom = min(top + at_once, frame.height)
                for run in range(frames.shape[1] // 2 if generation > first else 0):
                    source, target = offset(old, 2 * run * size), offset(new, 2 * run * size)
                    step_rows(source, target, top, bottom, frame, stencil, rule_bits)
                    if draws[0]:
                        key = part[BOARD], part[GENERATION + run] + generation - 1, part[TOP]
                        call(draws[0], source, target, fields, pointer(draws), *key, top, bottom)
                rows = max(top, part[START]), min(bottom, part[STOP])
                for number in range(len(tallies) if generation > first or first == 0 else 0):
                    tally = read_record(Tally, pointer(tallies[number]))
                    sample, remainder = generation - tally.start, 0
                    if tally.every > 1:
                        sample, remainder = divmod(sample, tally.every)
                    if sample < 0 or remainder or rows[0] >= rows[1]:
                        continue
                    out = offset(
                        pointer(counts),
                        (index if tally.per_cell else sample) * counts.shape[1] + tally.column,
                    )
                    partner = offset(new, 2 * size * (tally.against == PARTNER))
                    other = old if tally.against == PREVIOUS else partner
                    call(tally.address, new, other, old, fields, *rows, sums, out, own_places, count, sample)
        part[ELAPSED] = last
