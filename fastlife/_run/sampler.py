"""Takes the samples of every series and history, on any engine."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import Box, Cells
from fastlife._engines import Engine, Measure, Tally
from fastlife._planning.planner import counts_in_kernel
from fastlife._run.repeats import Cycle
from fastlife._run.run import Hook, Run


class Counting(Hook):
    """A hook that takes a measure, inside the engine's kernel wherever the planner finds that quicker."""

    def __init__(self, measure: Measure, every: int) -> None:
        self.sampled = self._measure, self._every = measure, every
        self._engine: Engine | None = None
        self._is_in_kernel = False

    def is_in_kernel(self, run: Run) -> bool:
        if run.engine is not self._engine:
            self._engine, measure = run.engine, self._measure
            if run.engine.problem.stack:
                self._is_in_kernel = measure is not Measure.CELLS
            elif measure is not Measure.DISTANCE:  # Only a stack holds partners.
                job = run.job._replace(measure=measure, every=min(self._every, 1 << 60))
                self._is_in_kernel = counts_in_kernel(type(run.engine), job)
        return self._is_in_kernel


class Sampler(Counting):
    """Writes a measure of board b at `generations[k]` to `out[k, b]`, which starts as 0.

    CHANGES compares a generation with the one before. DISTANCE compares with the stack's partners or else
    with `partner`, a run that the sampler keeps in step. CELLS on the plane are those in `window`. Once the
    run is known to repeat, the samples of one period are copied to all that follow.
    """

    def __init__(
        self,
        run: Run,
        measure: Measure,
        generations: range,
        out: NDArray[Any],
        partner: Run | None = None,
        window: Box | None = None,
    ) -> None:
        super().__init__(measure, generations.step)
        self.done = 0  # how many samples are in `out`
        self._all, self._partner, self._window = Tally(measure, generations, out), partner, window
        self._lead = partner.generation - run.generation if partner else 0
        self._previous: Cells | None = None
        self._take_if_due(run)

    def before(self, run: Run, limit: int) -> int:
        measure, generations, out = self._all
        self.tallies, stop = (), len(generations)
        if self.done < stop and (cycle := self._cycle(run)):
            stop = self._replay(cycle)
            # Whole periods can be skipped only between two passes.
            stop = min(stop, self.done + 1) if generations.step > cycle.period else stop
        if self.done == len(generations):
            return limit
        if self.is_in_kernel(run):
            self.tallies = [Tally(measure, generations[self.done : stop], out[self.done : stop])]
            return min(limit, generations[stop - 1] - run.generation)
        ahead = generations[self.done] - run.generation
        if measure is Measure.CHANGES:
            if ahead > 1:
                return min(limit, ahead - 1)
            self._previous = run.cells().frozen()
        return min(limit, ahead)

    def after(self, run: Run) -> None:
        if self.tallies:
            self.done += self.tallies[0].reached_by(run.generation)
        else:
            self._take_if_due(run)

    def _take_if_due(self, run: Run) -> None:
        measure, generations, out = self._all
        if self.done == len(generations) or generations[self.done] != run.generation:
            return
        sample = slice(self.done, self.done + 1)
        if self._window:
            run.cells().read_states(self._window, out[self.done, 0])
        elif measure is Measure.CELLS:
            _read_whole(run.engine, out[self.done])
        elif run.engine.problem.stack:
            run.engine.observe(0, [Tally(measure, generations[sample], out[sample])])
        else:
            out[sample] = self._count(run)
        self.done += 1

    def _count(self, run: Run) -> int:
        cells, other = run.cells(), self._previous
        if partner := self._partner:
            other = partner.step(run.generation + self._lead - partner.generation).cells()
        count = (cells.differing(other) if other else cells).population()
        if count >= 2**63:
            raise LimitError("a series holds int64 values, and this one has passed 2^63; use grid.population")
        return count

    def _cycle(self, run: Run) -> Cycle | None:
        """How the run and any partner repeat together."""
        ours = run.cycle
        if not (ours and self._partner):
            return ours
        theirs = self._partner.cycle
        return theirs and Cycle(
            max(ours.start, theirs.start - self._lead), math.lcm(ours.period, theirs.period)
        )

    def _replay(self, cycle: Cycle) -> int:
        """Copy all remaining samples if a whole period has been sampled. Return how many must be taken."""
        measure, generations, out = self._all
        first = self._all.reached_by(cycle.start if measure is Measure.CHANGES else cycle.start - 1)
        lap = cycle.period // math.gcd(cycle.period, generations.step)  # in samples
        while first + lap <= self.done < len(generations):
            known = (self.done - first) // lap * lap
            size = min(known, len(generations) - self.done)
            out[self.done : self.done + size] = out[self.done - known : self.done - known + size]
            self.done += size
        return min(first + lap, len(generations))


def count_populations(run: Run, generations: int) -> Integers:
    """Step `run`, and return its population before the first generation and after each."""
    counts = np.zeros((generations + 1, 1), np.int64)
    wanted = range(run.generation, run.generation + generations + 1)
    run.step(generations, Sampler(run, Measure.POPULATION, wanted, counts))
    return counts[:, 0]


def _read_whole(engine: Engine, out: NDArray[Any]) -> None:
    try:
        engine.read_boards(out)
    except KeyboardInterrupt:
        # `out` may be the user's only copy of the board, so it is not left half written.
        engine.read_boards(out)
        raise
