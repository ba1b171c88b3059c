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
from fastlife._run.schedules import Schedule, as_ranges, usual_gap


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

    CHANGES compares a generation with the one before. DISTANCE compares with the stack's partners, or else
    with `partner`, a run that the sampler keeps in step, or else with the run itself `lag` generations later.
    CELLS on the plane are those in `window`. Once the run is known to repeat, the samples of one period are
    copied to all that follow.
    """

    def __init__(
        self,
        run: Run,
        measure: Measure,
        generations: Schedule,
        out: NDArray[Any],
        partner: Run | None = None,
        lag: int = 0,
        window: Box | None = None,
    ) -> None:
        super().__init__(measure, usual_gap(generations))
        self._partner, self._window, self._lag = partner, window, lag
        self._lead = partner.generation - run.generation if partner else lag
        self._previous: Cells | None = None
        self._ranges, self._rest = as_ranges(generations), out
        # The range that is being sampled, and how many of its samples have been taken.
        self._all, self.done = Tally(measure, range(0), out), 0
        self._take_if_due(run)

    def before(self, run: Run, limit: int) -> int:
        self.tallies, cycle = (), self._cycle(run)
        if cycle:
            self._replay(cycle)
        if not self._has_more():
            return limit
        measure, generations, out = self._all
        stop = len(generations)
        if cycle:  # Whole periods can be skipped only between two passes.
            stop = self.done + 1 if generations.step > cycle.period else self._replay(cycle)
        ahead = generations[self.done] - run.generation
        if self.is_in_kernel(run):
            if ahead > generations.step:  # Nothing need be counted on the way to a new range.
                return min(limit, ahead - 1)
            self.tallies = [Tally(measure, generations[self.done : stop], out[self.done : stop])]
            return min(limit, generations[stop - 1] - run.generation)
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

    def _has_more(self) -> bool:
        """Whether any sample is left. If the present range is finished, the next takes its place."""
        if self.done == len(self._all.generations) and (following := next(self._ranges, None)):
            out, self._rest = self._rest[: len(following)], self._rest[len(following) :]
            self._all, self.done = Tally(self._measure, following, out), 0
            self._every, self._engine = following.step, None
        return self.done < len(self._all.generations)

    def _take_if_due(self, run: Run) -> None:
        if not self._has_more() or self._all.generations[self.done] != run.generation:
            return
        measure, generations, out = self._all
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
        # A fresh copy has fewer generations to go than one that has fallen behind the run.
        if self._lag and (self._partner is None or self._partner.generation < run.generation):
            self._partner = run.copy()
        if partner := self._partner:
            other = partner.step(run.generation + self._lead - partner.generation).cells()
        count = (cells.differing(other) if other else cells).population()
        if count >= 2**63:
            raise LimitError("a series holds int64 values, and this one has passed 2^63; use grid.population")
        return count

    def _cycle(self, run: Run) -> Cycle | None:
        """The cycle in which the samples repeat, if one is known.

        Cells that move give no cycle when they are seen through a window, or compared with a partner.
        """
        ours = run.cycle
        if ours and ours.moves and self._measure is Measure.CELLS:
            return None
        if self._lag or not (ours and self._partner):
            return ours
        theirs = self._partner.cycle
        if theirs is None or ours.moves or theirs.moves:
            return None
        return Cycle(max(ours.start, theirs.start - self._lead), math.lcm(ours.period, theirs.period))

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
