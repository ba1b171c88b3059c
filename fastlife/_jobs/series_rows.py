"""Turns the samples of a run into the rows of a series file, as the run goes."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines import Measure
from fastlife._run.run import Hook, Run
from fastlife._run.sampler import Sampler
from fastlife._run.schedules import Schedule, shifted, usual_gap

Row = tuple[int, ...]

# Rows that are sampled at a time, so that memory does not grow with the run.
CHUNK_ROWS = 1 << 16


class SeriesRows(Hook):
    """Passes on (generation, population) for each of `generations`, as soon as the run has reached it.

    With a `lag`, a row also says how many cells differ that many generations later.
    """

    _samplers: list[Sampler]
    _counts: Integers  # (columns, rows, 1), for the chunk
    _written: int  # rows of the chunk

    def __init__(
        self, run: Run, generations: Schedule, write: Callable[[Iterable[Row]], None], lag: int = 0
    ) -> None:
        self._left, self._write, self._lag = generations, write, lag
        self._wait = int(lag == 1)  # generations that a row waits for its activity. A copy runs a longer lag.
        self.sampled = Measure.CHANGES if self._wait else Measure.POPULATION, usual_gap(generations)
        self._start_chunk(run)
        self._write_ready(run)

    def before(self, run: Run, limit: int) -> int:
        for sampler in self._samplers:
            limit = sampler.before(run, limit)
        self.tallies = [tally for sampler in self._samplers for tally in sampler.tallies]
        return min(limit, self._chunk[-1] + self._wait - run.generation) if self._chunk else limit

    def after(self, run: Run) -> None:
        for sampler in self._samplers:
            sampler.after(run)
        self._write_ready(run)

    def _write_ready(self, run: Run) -> None:
        chunk = self._chunk
        ready = bisect.bisect(chunk, run.generation - self._wait)
        if ready > self._written:
            rows = slice(self._written, ready)
            self._write(zip(chunk[rows], *self._counts[:, rows, 0].tolist(), strict=True))
            self._written = ready
            if ready == len(chunk):
                self._start_chunk(run)

    def finish(self, run: Run) -> None:
        """Write the row of the run's last generation, if it waits for one more. A copy takes that step."""
        if self._chunk:
            run.copy().step(1, self)

    def _start_chunk(self, run: Run) -> None:
        self._chunk, self._left, self._written = self._left[:CHUNK_ROWS], self._left[CHUNK_ROWS:], 0
        chunk, self._counts = self._chunk, np.zeros((1 + bool(self._lag), len(self._chunk), 1), np.int64)
        self._samplers = [Sampler(run, Measure.POPULATION, chunk, self._counts[0])]
        if self._wait:
            self._samplers.append(Sampler(run, Measure.CHANGES, shifted(chunk, 1), self._counts[1]))
        elif self._lag:
            self._samplers.append(Sampler(run, Measure.DISTANCE, chunk, self._counts[1], lag=self._lag))
