"""Gathers the rows of `fastlife run --series`: generation, population and activity."""

from __future__ import annotations

from collections.abc import Callable

from fastlife._cells import Cells
from fastlife._engines import population
from fastlife._engines.base.engine import changes
from fastlife._run.hooks import Hook, Observations
from fastlife._run.run import Run

Row = tuple[int, ...]

# From this interval on, stopping to compare two generations is quicker than observing them all.
STOP_AND_COMPARE = 32


class ActivityRows(Hook):
    """Passes on a row for each multiple of `every`, as soon as the run has left that generation."""

    def __init__(self, run: Run, every: int, write: Callable[[list[Row]], None]) -> None:
        self._every, self._write = every, write
        self._held: Cells | None = None  # the cells of a row that waits for the next generation
        self._generation, self._population = run.generation, run.cells().population()
        if every < (STOP_AND_COMPARE if run.shape else 2):
            self.observables = changes, population

    def before(self, run: Run, limit: int) -> int:
        if self.observables:
            return limit
        if ahead := -run.generation % self._every:
            return min(limit, ahead)
        self._generation, self._population = run.generation, run.cells().population()
        self._held = run.cells().frozen()
        return 1

    def after(self, run: Run, seen: Observations) -> None:
        if self.observables:
            counts = [self._population, *seen[population].tolist()]
            rows = zip(range(self._generation, run.generation), counts, seen[changes].tolist(), strict=False)
            self._write([row for row in rows if row[0] % self._every == 0])
            self._generation, self._population = run.generation, counts[-1]
        elif self._held is not None and run.generation > self._generation:
            self._write([(self._generation, self._population, changes(run.cells(), self._held))])
            self._held = None

    def finish(self, run: Run) -> None:
        """The row of the run's last generation needs one more, which a copy takes."""
        if run.generation % self._every == 0:
            now, following = run.cells(), run.copy().step(1).cells()
            self._write([(run.generation, now.population(), changes(following, now))])
