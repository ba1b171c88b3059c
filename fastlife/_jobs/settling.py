"""The search of `--until-stable`, which can be stopped and resumed.

The search must run past the generation at which the pattern settles in order to find it. The search
therefore saves to the job's checkpoint only if nothing else depends on that file, or else to a hidden one.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastlife._base.errors import UsageError
from fastlife._cells import Snapshot
from fastlife._engines import Options
from fastlife._experiments.fates.findings import LIFESPAN
from fastlife._experiments.fates.grid_cycles import Bookmark, Place, find_cycle
from fastlife._experiments.fates.settle import as_fate
from fastlife._experiments.fates.verdicts import as_record
from fastlife._jobs.checkpoints import SEARCH, Checkpoint, SaveTimes
from fastlife._jobs.hosts import Host
from fastlife._jobs.signals import ENDING_SIGNALS, Stop, stop_on
from fastlife._jobs.stopwatch import Stopwatch
from fastlife._rules.model.noise import require_none
from fastlife._run.run import Hook, Run
from fastlife._run.watching import watching


class StoppedError(Exception):
    """A `signal` has stopped the search, which is saved at `generation`."""

    def __init__(self, signal: int, generation: int) -> None:
        self.signal, self.generation = signal, generation


class Settled(NamedTuple):
    fate: dict[str, Any]
    run: Run  # at the lifespan, or else at the limit
    resumed_from: int | None
    seconds: float  # in the engine


def hidden_path(checkpoint: Checkpoint) -> Path:
    path = Path(checkpoint.path)
    return path.with_name(f".{path.name[:200]}.search.npz")


def hidden_checkpoint(source: Snapshot, checkpoint: Checkpoint) -> Checkpoint:
    """The file for the search of a job whose own `checkpoint` must stay where it is."""
    path = hidden_path(checkpoint)
    try:
        return Checkpoint.of_job(source, str(path), False)
    except UsageError:  # The hidden file is left from an earlier job of that name.
        path.unlink()
        return Checkpoint.of_job(source, str(path), False)


def settle(
    source: Snapshot, options: Options, last: int, file: Checkpoint | None, every: int | None, progress: bool
) -> Settled:
    """Find what `source` becomes by generation `last`, going on from `file` and saving there."""
    require_none(source.noise, "settling")
    limit, note = last - source.generation, file.notes.get(SEARCH, {}) if file else {}
    findings = note.get("findings") if note.get("limit") == limit else None
    bookmark = Bookmark(*note["bookmark"]) if note.get("bookmark") else None
    place, stopwatch = Place(), Stopwatch()
    if file and (findings or (bookmark and bookmark.on_cycle <= last)):
        place = Place(Run(file.resume(source, last), options), bookmark)
    resumed_from = place.run.generation if place.run else None
    with (
        stop_on(Host(), *(ENDING_SIGNALS if file else ())) as stop,
        watching(2 * limit, progress, None) as meter,
    ):
        saver = _Saver(place, file, SaveTimes(every, resumed_from or source.generation, Host()), stop)
        hooks = *meter, saver, stopwatch
        if place.run:
            place.run.hooks = hooks
        with saver.saving_first():
            if not findings:
                origin = Run(source, options)
                origin.hooks = hooks
                findings = find_cycle(origin, limit, place).tolist()
            assert place.run
            end = last if findings[LIFESPAN] < 0 else source.generation + findings[LIFESPAN]
            if place.run.generation < end:
                place.move(place.run)  # A bookmark is true of one generation only.
            saver.note = {"limit": limit, "findings": findings}
            run = place.run.step(end - place.run.generation)
        saver.save()
    run.hooks = ()
    return Settled(as_record(as_fate(np.array(findings)), limit), run, resumed_from, stopwatch.seconds)


class _Saver(Hook):
    """Follows every run of a search, and saves the search's place."""

    def __init__(self, place: Place, file: Checkpoint | None, times: SaveTimes, stop: Stop) -> None:
        self._place, self._file, self._times, self._stop = place, file, times, stop
        self.note: dict[str, Any] = {}

    def before(self, run: Run, limit: int) -> int:
        if self._stop.received and self._place.run:
            raise StoppedError(self._stop.received, self._place.run.generation)
        return self._times.room(run.generation, limit) if run is self._place.run else limit

    def after(self, run: Run) -> None:
        if self._file and self._place.run and self._times.is_due(self._place.run.generation):
            self.save()

    def save(self) -> None:
        if self._file and (run := self._place.run):
            with self._times.saving(run.generation):
                self._file.save(run.snapshot(), {SEARCH: self.note | {"bookmark": self._place.bookmark()}})

    @contextlib.contextmanager
    def saving_first(self) -> Iterator[None]:
        """Save the search if the block raises an error, and then let the error through."""
        try:
            yield
        except Exception:
            self.save()
            raise
