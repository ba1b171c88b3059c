"""The cycles of a stack of boards, by Brent's method with all the boards of a frame in step.

Each stage waits for the boards to come back to where they were when it began. Those that do have
shown their least period, and the rest are packed together again for a longer stage. Then a second
run, of two copies one period apart, finds where each cycle begins. Every comparison is of the cells.
"""

from __future__ import annotations

import numpy as np

from fastlife._base.array_types import Bytes, Integers
from fastlife._engines.stack import NEVER, WAITING
from fastlife._engines.stack.engine import StackEngine
from fastlife._experiments.fates.findings import (
    FARTHEST,
    FINAL,
    LIFESPAN,
    PERIOD,
    POPULATION,
    TRANSIENT,
    unsettled,
)

# Packing the boards again costs about as much as this many generations.
FIRST_STAGE = 64


def find_cycles(engine: StackEngine, boards: Bytes, rules: Integers, limit: int) -> Integers:
    """The findings for each of `boards`, whose rule bits are `rules`."""
    findings, reach = unsettled(len(boards)), min(limit, FARTHEST)
    periods, found_at, began_at = np.zeros((3, len(boards)), np.int64)
    before_cycle, on_cycle = boards.copy(), np.empty_like(boards)

    active, current, previous = np.arange(len(boards)), boards, boards
    generation = previous_generation = 0
    while len(active):
        # A board that settles in time is on its cycle at the limit, with a period no longer than that.
        is_last = generation == reach
        length = reach if is_last else min(max(FIRST_STAGE, generation // 2), reach - generation)
        if is_last:
            findings[active, POPULATION] = findings[active, FINAL] = np.count_nonzero(current, axis=(1, 2))
        following = np.empty_like(current)
        met = _chase(engine, current, rules[active], length, out=following)[:, 0]
        found = met != WAITING
        periods[active[found]], found_at[active[found]] = met[found], generation
        on_cycle[active[found]] = current[found]
        # If the stage before was long enough to have seen this period, it began short of the cycle.
        late = found & (met <= generation - previous_generation)
        before_cycle[active[late]], began_at[active[late]] = previous[late], previous_generation
        if is_last:
            break
        active, current, previous = active[~found], following[~found], current[~found]
        previous_generation, generation = generation, generation + length

    # Boards with about as far to go share a frame.
    cyclic = np.flatnonzero(periods)
    cyclic = cyclic[np.argsort((found_at - began_at + periods)[cyclic])]
    period, start = periods[cyclic], began_at[cyclic]
    met, population = _chase(engine, before_cycle[cyclic], rules[cyclic], reach, period, reach - start).T
    findings[cyclic, POPULATION] = findings[cyclic, FINAL] = population
    settled = cyclic[met > 0]
    findings[settled, TRANSIENT] = findings[settled, LIFESPAN] = (start + met - period)[met > 0]
    findings[settled, PERIOD] = periods[settled]

    # The limit is at the same point of the cycle as the transient, unless the two are out of phase.
    phase = np.zeros_like(periods)
    phase[settled] = limit % periods[settled].astype(object)
    moving = settled[(phase[settled] - findings[settled, TRANSIENT]) % periods[settled] != 0]
    steps = (phase[moving] - found_at[moving] - 1) % periods[moving] + 1
    moving, steps = moving[np.argsort(steps)], np.sort(steps)
    findings[moving, FINAL] = _chase(engine, on_cycle[moving], rules[moving], reach, NEVER, steps)[:, 1]
    return findings


def _chase(
    engine: StackEngine,
    boards: Bytes,
    rules: Integers,
    generations: int,
    delays: Integers | int = NEVER,
    deadlines: Integers | int = NEVER,
    out: Bytes | None = None,
) -> Integers:
    """`engine.chase` for any number of boards. `out` gets those that are still waiting."""
    results = np.empty((len(boards), 2), np.int64)
    delays, deadlines = np.full(len(boards), delays), np.full(len(boards), deadlines)
    for batch in engine.batches(len(boards)):
        engine.load(boards[batch], rules[batch], in_pairs=True)
        results[batch] = engine.find_repeats(generations, delays[batch], deadlines[batch])
        if out is not None:
            engine.read(out[batch])
    return results
