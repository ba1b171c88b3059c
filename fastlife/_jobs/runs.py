"""A run that leaves files as it goes, and can be stopped and resumed."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from fastlife._base.errors import LimitError, VerificationError
from fastlife._jobs.checkpoints import SERIES, Checkpoint, SaveTimes
from fastlife._jobs.hosts import Host
from fastlife._jobs.series_file import SeriesFile
from fastlife._jobs.series_rows import Row, SeriesRows
from fastlife._jobs.signals import ENDING_SIGNALS, stop_on
from fastlife._jobs.stopwatch import Stopwatch
from fastlife._run.run import Hook, Run
from fastlife._run.schedules import between
from fastlife._run.watching import watching


class RunJob(NamedTuple):
    """A run from generation `first` to `last`."""

    first: int
    last: int
    checkpoint: Checkpoint | None = None
    every: int | None = None  # generations between checkpoints
    series: Sequence[SeriesFile] = ()
    # Populations by generation. They identify a series file if the checkpoint has no checksum for it.
    populations: Mapping[int, int] = {}
    # Whether files are written after the job. If so, the job goes on when a series's pipe is closed.
    has_outputs: bool = False


class Ending(NamedTuple):
    signal: int  # that stopped the job early, or 0
    seconds: float  # in the engine
    failures: list[Exception]  # of the series and the checkpoint
    saved: bool  # the checkpoint holds the run's present generation


def finish(job: RunJob, run: Run, host: Host, *, verify: bool, progress: bool) -> Ending:
    """Take `run` from where it stands to the end of its job."""
    generations = job.last - run.generation
    # A lone process with nothing to save may stop at once, in the middle of a pass.
    signals = ENDING_SIGNALS if job.checkpoint or host.ranks else ()
    stopwatch = Stopwatch()
    with (
        stop_on(host, *signals) as stop,
        contextlib.closing(_Files(job, run, host)) as files,
        watching(generations, progress, None) as meter,
    ):
        checks = [host.verifier(run, generations)] if verify else []
        try:
            run.step(generations, *meter, stop, files, *files.hooks, *checks, stopwatch)
        except Exception as error:
            # An error leaves a whole generation, which is saved. The exceptions are ranks, which may be at
            # different generations, and cells that failed verification.
            if not (host.ranks or isinstance(error, VerificationError)):
                files.save(run)
                if job.checkpoint and files.saved == run.generation:
                    error.add_note(f"generation {run.generation} is in {job.checkpoint.path}")
            raise
        files.save(run)
        if run.generation == job.last:
            files.finish(run)
    signal = stop.signal if run.generation < job.last else 0
    return Ending(signal, stopwatch.seconds, files.failures, files.saved == run.generation)


class _Files(Hook):
    """Keeps the series and the checkpoint up to date. If either cannot be written, it ends the loop."""

    def __init__(self, job: RunJob, run: Run, host: Host) -> None:
        self._job, self._host, self._times = job, host, SaveTimes(job.every, run.generation, host)
        self.saved = job.checkpoint.generation if job.checkpoint else None
        self.failures: list[Exception] = []
        self._cannot_save = False
        self._open = list(job.series)
        if job.series and job.checkpoint and self.saved is not None:
            checksums = job.checkpoint.notes.get(SERIES, {})
            known = {**job.populations, run.generation: run.cells().population()}
            for file in job.series:  # All are checked before any is changed.
                checksum = checksums.get(file.option)
                host.once(functools.partial(file.resume, job.first, run.generation, checksum, known))
        # The series's hooks must nest inside this one, so that their rows are written before each save.
        self.hooks: list[SeriesRows] = []
        for file in job.series:
            host.once(file.open)
            wanted = between(run.generation, job.last, file.every)
            self.hooks.append(SeriesRows(run, wanted, functools.partial(self._add, file), file.lag))

    def before(self, run: Run, limit: int) -> int:
        return 0 if self.failures else self._times.room(run.generation, limit)

    def after(self, run: Run) -> None:
        if self._job.checkpoint and self._times.is_due(run.generation):
            with self._times.saving(run.generation):
                self.save(run)

    def save(self, run: Run) -> None:
        self._sync()
        if (checkpoint := self._job.checkpoint) and self.saved != run.generation and not self._cannot_save:
            checksums = {file.option: file.checksum(run.generation) for file in self._open}
            try:
                run.export(
                    lambda snapshot: checkpoint.save(snapshot, {SERIES: checksums} if checksums else {})
                )
                self.saved = run.generation
            except OSError as error:
                self.failures.append(error)
                self._cannot_save = True

    def finish(self, run: Run) -> None:
        for hook in self.hooks:
            try:
                hook.finish(run)
            except LimitError as error:  # The run's own result is still good.
                self.failures.append(error)
        self._sync()

    def close(self) -> None:
        while self._open:
            self._open.pop().close()

    def _add(self, file: SeriesFile, rows: Iterable[Row]) -> None:
        self._write(file, lambda: file.add(rows))

    def _sync(self) -> None:
        for file in self._open.copy():
            self._write(file, file.sync)

    def _write(self, file: SeriesFile, action: Callable[[], None]) -> None:
        if file not in self._open:
            return
        try:
            self._host.once(action)
        except OSError as error:
            self._open.remove(file)
            file.close()
            # The job can resume only from a checkpoint that is not past the end of its series.
            self._cannot_save |= self._host.once(lambda: os.path.isfile(file.path))
            if not (isinstance(error, BrokenPipeError) and self._job.has_outputs):
                self.failures.append(error)
