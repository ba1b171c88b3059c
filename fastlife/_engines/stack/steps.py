"""Steps every frame of a batch, with noise and measures if asked. Both are compiled only if they are."""

from __future__ import annotations

from fastlife._engines.stack.frames import RULE_BIT_WORDS, make_frame, set_rule_bits, step_frame
from fastlife._engines.stack.layout import BOARD, ELAPSED, GENERATION, TOP, Integers, Words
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
    for index in range(worker, len(frames), workers):
        board, part = index * frame.slots, pointer(parts[index])
        count, own_places = min(frame.slots, len(rules) - board), offset(pointer(places), board)
        set_rule_bits(rule_bits, offset(pointer(rules), board), count, frame)
        old, new = pointer(frames[index, first & 1]), pointer(frames[index, ~first & 1])
        for generation in range(first, last + 1):
            if generation > first:
                for run in range(frames.shape[1] // 2):
                    source, target = offset(old, 2 * run * size), offset(new, 2 * run * size)
                    step_frame(source, target, frame, stencil, rule_bits)
                    if draws[0]:
                        number = part[GENERATION + run] + generation - 1
                        call(draws[0], source, target, fields, pointer(draws), part[BOARD], number, part[TOP])
                old, new = new, old
            for number in range(len(tallies) if generation > first or first == 0 else 0):
                tally = read_record(Tally, pointer(tallies[number]))
                sample, remainder = divmod(generation - tally.start, tally.every)
                if sample < 0 or remainder:
                    continue
                out = offset(
                    pointer(counts), (index if tally.per_cell else sample) * counts.shape[1] + tally.column
                )
                partner = offset(old, 2 * size * (tally.against == PARTNER))
                other = new if tally.against == PREVIOUS else partner
                call(tally.address, old, other, new, fields, part, sums, out, own_places, count, sample)
        part[ELAPSED] = last
