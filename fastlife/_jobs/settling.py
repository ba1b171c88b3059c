"""The search of `--until-stable`, which can be stopped and resumed.

The search must run past the generation at which the pattern settles in order to find it. The search
therefore saves to the job's checkpoint only if nothing else depends on that file, or else to a hidden one.
In its last stage the search has a second run, the scout, which gets a hidden file of its own.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from fastlife._base.errors import UsageError
from fastlife._cells import Snapshot
from fastlife._engines import Options
from fastlife._experiments.fates.findings import LIFESPAN
from fastlife._experiments.fates.grid_cycles import Bookmark, Place, find_cycle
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


def hidden_path(checkpoint: Checkpoint, purpose: str = "search") -> Path:
    path = Path(checkpoint.path)
    return path.with_name(f".{path.name[:200]}.{purpose}.npz")


def hidden_checkpoint(source: Snapshot, path: Path) -> Checkpoint:
    """The checkpoint in a hidden file of the search. What another job has left there is removed."""
    try:
        return Checkpoint.of_job(source, str(path), False)
    except UsageError:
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
        if (path := hidden_path(file, "scout")).exists():
            scout = hidden_checkpoint(source, path)
            if scout.generation and scout.notes.get(SEARCH) == {"limit": limit}:
                place.scout = Run(scout.resume(source, scout.generation), options)
    resumed_from = place.run.generation if place.run else None
    with (
        stop_on(Host(), *(ENDING_SIGNALS if file else ())) as stop,
        watching(2 * limit, progress, None) as meter,
    ):
        times = SaveTimes(every, resumed_from or source.generation, Host())
        saver = _Saver(place, limit, file, times, stop)
        hooks = *meter, saver, stopwatch
        for resumed in filter(None, [place.run, place.scout]):
            resumed.hooks = hooks
        try:
            if not findings:
                origin = Run(source, options)
                origin.hooks = hooks
                findings = find_cycle(origin, limit, place).tolist()
            assert place.run
            end = last if findings[LIFESPAN] < 0 else source.generation + findings[LIFESPAN]
            # A bookmark is true of one generation only.
            place.move(place.run, place.bookmark() if place.run.generation == end else None)
            saver.note = {"limit": limit, "findings": findings}
            run = place.run.step(end - place.run.generation)
        except Exception:
            saver.save()
            raise
        saver.save()
    if file:
        hidden_path(file, "scout").unlink(missing_ok=True)
    run.hooks = ()
    return Settled(as_record(findings, limit), run, resumed_from, stopwatch.seconds)


class _Saver(Hook):
    """Follows every run of a search, and saves the search's place."""

    def __init__(
        self, place: Place, limit: int, file: Checkpoint | None, times: SaveTimes, stop: Stop
    ) -> None:
        self._place, self._limit, self._file, self._times, self._stop = place, limit, file, times, stop
        self.note: dict[str, Any] = {}

    @property
    def _leader(self) -> Run | None:
        """The run whose generation shows how far the search has got."""
        return self._place.scout or self._place.run

    def before(self, run: Run, limit: int) -> int:
        if self._stop.received and self._leader:
            raise StoppedError(self._stop.received, self._leader.generation)
        return self._times.room(run.generation, limit) if run is self._leader else limit

    def after(self, run: Run) -> None:
        if self._leader and self._times.is_due(self._leader.generation):
            self.save()

    def save(self) -> None:
        if self._file and (run := self._place.run):
            with self._times.saving((self._leader or run).generation):
                self._file.save(run.snapshot(), {SEARCH: self.note | {"bookmark": self._place.bookmark()}})
                if scout := self._place.scout:
                    file = Checkpoint(str(hidden_path(self._file, "scout")), self._file.digest)
                    file.save(scout.snapshot(), {SEARCH: {"limit": self._limit}})
