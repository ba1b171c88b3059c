"""The loop of `fastlife run`: stepping, with its checks, series, checkpoints and signals."""

from __future__ import annotations

import argparse
import contextlib
import signal
import sys
from typing import Any, NamedTuple

from fastlife._base.errors import LimitError
from fastlife._cli.compiling import Stopwatch
from fastlife._cli.hosts import Process
from fastlife._run import signals as _signals
from fastlife._run.checkpoints import save_checkpoint
from fastlife._run.progress import progress_bar
from fastlife._run.series_file import Series


class Job(NamedTuple):
    """A run from generation `first` to `last`. With a checkpoint it has a digest, and may be resumed."""

    first: int
    last: int
    digest: str | None
    resumed: bool


class Stepper:
    """Takes a grid to the end of a job. Afterwards `signal` says whether one stopped it early."""

    def __init__(self, host: Process, grid: Any, job: Job, args: argparse.Namespace) -> None:
        self._host, self._grid, self._job, self._args = host, grid, job, args
        self._series = None if args.populations is None else Series(args.populations)
        self._verifier = host.verifier(grid, job.last - grid.generation) if args.verify else None
        self._saved = grid.generation if job.resumed else None
        self.signal = 0
        self.seconds = 0.0

    @property
    def verified(self) -> int:
        return self._verifier.checked if self._verifier else 0

    def run(self) -> None:
        grid, job, engine = self._grid, self._job, self._grid._engine
        # A lone process with nothing to save may stop at once, in the middle of a pass.
        signals = (signal.SIGINT, signal.SIGTERM) if job.digest or self._host.ranks else ()
        with contextlib.ExitStack() as stack:
            received = stack.enter_context(_signals.deferred(*signals))
            if series := self._series:
                stack.callback(series.close)
                population = grid.population
                self._host.once(lambda: series.open(job.first, grid.generation, population, job.resumed))
            stopwatch = stack.enter_context(Stopwatch())
            # Timing the engine's own calls leaves out the reference's share of --verify.
            engine.advance, engine.census = stopwatch.timed(engine.advance), stopwatch.timed(engine.census)
            try:
                self._loop(received)
            except LimitError:
                if not self._host.ranks:  # A plane that has outgrown memory is still whole.
                    self._save()
                raise
            self._save()
            self.seconds = stopwatch.seconds

    def _loop(self, received: list[int]) -> None:
        grid, start, last, every = self._grid, self._grid.generation, self._job.last, self._args.every
        with progress_bar(last - start, sys.stderr.isatty()) as report:
            while grid.generation < last:
                self.signal = self._host.strongest(received)
                if self.signal:
                    return
                stop = min(last, (grid.generation // every + 1) * every) if every else last
                self._advance(stop - grid.generation)
                if grid.generation == stop:
                    self._save()
                report(grid.generation - start)

    def _advance(self, limit: int) -> None:
        grid, series = self._grid, self._series
        if series is None:
            (self._verifier or grid._engine).advance(limit)
            return
        first = grid.generation + 1
        if self._verifier:
            self._verifier.advance(1)
            populations = [grid.population]
        else:
            populations = grid._engine.census(limit).tolist()
        self._host.once(lambda: series.add(first, populations))

    def _save(self) -> None:
        if self._saved == self._grid.generation:
            return
        if self._series:
            self._host.once(self._series.sync)
        if digest := self._job.digest:
            self._host.export(self._grid, lambda now: save_checkpoint(now, self._args.checkpoint, digest))
        self._saved = self._grid.generation
