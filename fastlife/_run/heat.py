"""Adds up each cell's heat: the number of generations in which it changes or is alive."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines import Measure, Tally
from fastlife._run.run import Run
from fastlife._run.sampler import Counting

# Generations in the first span. Reading a kernel's counters after a span costs as much as several hundred
# generations, so spans must be long.
FIRST_SPAN = 4096


def add_heat(
    run: Run, measure: Measure, generations: int, out: Integers, should_stop: Callable[[], bool]
) -> None:
    """Step `run` in spans, until `should_stop`, and put its heat in the zeroed (boards, rows, columns) `out`.

    Once the run is known to repeat, one period stands for all the whole periods that are left.
    """
    start, end = run.generation, run.generation + generations
    while (left := end - run.generation) and not should_stop():
        span, laps = min(left, max(FIRST_SPAN, run.generation - start)), 1
        if run.cycle:
            span = min(left, run.cycle.period)
            laps = left // span
        heat = out if run.generation == start and laps == 1 else np.zeros_like(out)
        wanted = range(run.generation + 1, run.generation + 1 + span)
        run.step(span, _Heat(Tally(measure, wanted, heat))).step((laps - 1) * span)
        if heat is not out:
            heat *= laps
            out += heat


class _Heat(Counting):
    """Fills in a tally of heat: inside the engine's kernel, or else by reading every generation."""

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally.measure, 1)
        self._tally = tally

    def before(self, run: Run, limit: int) -> int:
        if self.is_in_kernel(run):
            self.tallies = [self._tally]
            return limit
        self.tallies = ()
        self._before, self._after = np.zeros((2, *self._tally.out.shape), np.uint8)
        if self._tally.measure is Measure.CHANGE_HEAT:
            run.engine.read_boards(self._before)
        return 1

    def after(self, run: Run) -> None:
        if not self.tallies:
            run.engine.read_boards(self._after)
            np.add(self._tally.out, self._before != self._after, out=self._tally.out)
