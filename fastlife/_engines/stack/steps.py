"""Steps every frame of a batch, and counts its boards on the way if asked."""

from __future__ import annotations

from fastlife._engines.stack.counting import count_boards
from fastlife._engines.stack.frames import RULE_BIT_WORDS, make_frame, set_rule_bits, step_frame
from fastlife._engines.stack.layout import Integers, Words
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import offset, pointer


@parallel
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
    every: int,
    counts: Integers,
    places: Integers,
) -> None:
    """Step from generation `first` to `last`. Generation g of frame f is in `frames[f, g % 2]`.

    `rules` has the rule bits of each board. If `every` is not 0, the population of board b at
    generation `k * every` goes to `counts[k, places[b]]`.
    """
    frame, rule_bits = make_frame(table), pointer(scratch[worker])
    sums = offset(rule_bits, RULE_BIT_WORDS)
    for index in range(worker, len(frames), workers):
        board = index * frame.slots
        count = min(frame.slots, len(rules) - board)
        set_rule_bits(rule_bits, offset(pointer(rules), board), count, frame)
        old, new = pointer(frames[index, first & 1]), pointer(frames[index, ~first & 1])
        for generation in range(first, last + 1):
            if generation > first:
                step_frame(old, new, frame, stencil, rule_bits)
                old, new = new, old
            if every and generation % every == 0 and (generation > first or first == 0):
                row = offset(pointer(counts), generation // every * counts.shape[1])
                count_boards(old, new, frame, sums, row, offset(pointer(places), board), count)
