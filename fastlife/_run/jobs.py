"""A run that leaves files as it goes, and can be stopped and resumed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from fastlife._base.errors import VerificationError
from fastlife._engines import population
from fastlife._run.checkpoints import Checkpoint
from fastlife._run.hooks import Hook, Observations
from fastlife._run.hosts import Host
from fastlife._run.run import Run
from fastlife._run.series_file import SeriesFile
from fastlife._run.signals import ENDING_SIGNALS, stop_on
from fastlife._run.stopwatch import Stopwatch


class Job(NamedTuple):
    """A run from generation `first` to `last`."""

    first: int
    last: int
    checkpoint: Checkpoint | None = None
    every: int | None = None  # generations between checkpoints
    populations: str | None = None  # the path of a SeriesFile
    has_outputs: bool = False  # which are written after it, so it goes on if the series loses its reader

    @property
    def resumed(self) -> bool:
        return self.checkpoint is not None and self.checkpoint.exists


class Ending(NamedTuple):
    signal: int  # that stopped the job early, or 0
    seconds: float  # in the engine
    failures: list[OSError]  # of the series and the checkpoint
    saved: bool  # the checkpoint holds the run's present generation


def finish(job: Job, run: Run, host: Host, *, verify: bool, progress: bool) -> Ending:
    """Take `run` from where it stands to the end of its job."""
    generations = job.last - run.generation
    # A lone process with nothing to save may stop at once, in the middle of a pass.
    signals = ENDING_SIGNALS if job.checkpoint or host.ranks else ()
    with (
        stop_on(host, *signals) as stop,
        contextlib.closing(_Files(job, run, host)) as files,
        Stopwatch() as stopwatch,
    ):
        checks = [run.verifier(generations)] if verify else []
        try:
            run.step(generations, stop, files, *checks, stopwatch, progress=progress)
        except Exception as error:
            # An error leaves a whole generation, but ranks may differ in which, and a wrong cell is not kept.
            if not (host.ranks or isinstance(error, VerificationError)):
                files.save(run)
                if job.checkpoint and files.saved == run.generation:
                    error.add_note(f"generation {run.generation} is in {job.checkpoint.path}")
            raise
        files.save(run)
    signal = stop.signal if run.generation < job.last else 0
    return Ending(signal, stopwatch.seconds, files.failures, files.saved == run.generation)


class _Files(Hook):
    """Keeps the series and the checkpoint up to date. If either cannot be written, it ends the loop."""

    def __init__(self, job: Job, run: Run, host: Host) -> None:
        self._job, self._host = job, host
        self.saved = run.generation if job.resumed else None
        self.failures: list[OSError] = []
        self._cannot_save = False
        self._series = series = None if job.populations is None else SeriesFile(job.populations)
        if series:
            self.observables, count = (population,), run.cells().population()
            host.once(lambda: series.open(job.first, run.generation, count, job.resumed))

    def before(self, run: Run, limit: int) -> int:
        if self.failures:
            return 0
        every = self._job.every
        return min(limit, every - run.generation % every) if every else limit

    def after(self, run: Run, seen: Observations) -> None:
        if series := self._series:
            counts = seen[population].tolist()
            self._write_series(lambda: series.add(run.generation + 1 - len(counts), counts))
        if self._job.every and run.generation % self._job.every == 0:
            self.save(run)

    def save(self, run: Run) -> None:
        if self._series:
            self._write_series(self._series.sync)
        if self._job.checkpoint and self.saved != run.generation and not self._cannot_save:
            try:
                run.export(self._job.checkpoint.save)
                self.saved = run.generation
            except OSError as error:
                self.failures.append(error)
                self._cannot_save = True

    def close(self) -> None:
        if self._series:
            self._series.close()
        self._series = None

    def _write_series(self, action: Callable[[], None]) -> None:
        try:
            self._host.once(action)
        except OSError as error:
            self.close()
            if not (isinstance(error, BrokenPipeError) and self._job.has_outputs):
                self.failures.append(error)
