"""A run that leaves files as it goes, and can be stopped and resumed."""

from __future__ import annotations

import contextlib
import signal
from typing import NamedTuple

from fastlife._base.errors import LimitError
from fastlife._engines import population
from fastlife._run.checkpoints import Checkpoint
from fastlife._run.hooks import Hook, Observations
from fastlife._run.hosts import Host
from fastlife._run.run import Run
from fastlife._run.series_file import SeriesFile
from fastlife._run.signals import stop_on
from fastlife._run.stopwatch import Stopwatch


class Job(NamedTuple):
    """A run from generation `first` to `last`."""

    first: int
    last: int
    checkpoint: Checkpoint | None = None
    every: int | None = None  # generations between checkpoints
    populations: str | None = None  # the path of a SeriesFile

    @property
    def resumed(self) -> bool:
        return self.checkpoint is not None and self.checkpoint.exists


class Ending(NamedTuple):
    signal: int  # that stopped the job early, or 0
    seconds: float  # in the engine


def finish(job: Job, run: Run, host: Host, *, verify: bool, progress: bool) -> Ending:
    """Take `run` from where it stands to the end of its job."""
    generations = job.last - run.generation
    # A lone process with nothing to save may stop at once, in the middle of a pass.
    signals = (signal.SIGINT, signal.SIGTERM) if job.checkpoint or host.ranks else ()
    with (
        stop_on(host, *signals) as stop,
        contextlib.closing(_Files(job, run, host)) as files,
        Stopwatch() as stopwatch,
    ):
        checks = [run.verifier(generations)] if verify else []
        try:
            run.step(generations, stop, files, *checks, stopwatch, progress=progress)
        except LimitError:
            if not host.ranks:  # A plane that has outgrown memory is still whole.
                files.save(run)
            raise
        files.save(run)
    return Ending(stop.signal if run.generation < job.last else 0, stopwatch.seconds)


class _Files(Hook):
    """Keeps the series and the checkpoint up to date."""

    def __init__(self, job: Job, run: Run, host: Host) -> None:
        self._job, self._host = job, host
        self._saved = run.generation if job.resumed else None
        self._series = series = None if job.populations is None else SeriesFile(job.populations)
        if series:
            self.observables, count = (population,), run.cells().population()
            host.once(lambda: series.open(job.first, run.generation, count, job.resumed))

    def before(self, run: Run, limit: int) -> int:
        every = self._job.every
        return min(limit, every - run.generation % every) if every else limit

    def after(self, run: Run, seen: Observations) -> None:
        if series := self._series:
            counts = seen[population].tolist()
            self._host.once(lambda: series.add(run.generation + 1 - len(counts), counts))
        if self._job.every and run.generation % self._job.every == 0:
            self.save(run)

    def save(self, run: Run) -> None:
        if self._saved == run.generation:
            return
        if self._series:
            self._host.once(self._series.sync)
        if self._job.checkpoint:
            run.export(self._job.checkpoint.save)
        self._saved = run.generation

    def close(self) -> None:
        if self._series:
            self._series.close()
