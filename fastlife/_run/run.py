"""An engine, and the one loop that drives it."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._base.forks import new_lock
from fastlife._base.progress import progress_bar
from fastlife._cells import Cells, Snapshot
from fastlife._engines import Engine, Observable, Options, Outlook, Problem
from fastlife._engines.base.engine import NoRoomError
from fastlife._planning.contest import Contest
from fastlife._planning.planner import choose
from fastlife._planning.watch import Watch
from fastlife._run.hooks import Hook, Observations
from fastlife._run.meter import Meter
from fastlife._run.repeats import LEAST_GENERATIONS, RepeatFinder
from fastlife._run.verification import Verifier

Result = TypeVar("Result")

# Choosing takes some microseconds, which would show in short passes. So it is repeated only this often.
CHOICE_SECONDS = 0.002


class Run:
    """Cells on their way through the generations, in whichever engine suits them.

    `generations` is given for a run that will be stepped just that far and then dropped.
    """

    may_skip = True  # the quiet parts of a board, and its whole periods. A benchmark must not.
    meter: Hook | None = None  # follows every step of this run and its copies, for a larger job's progress

    def __init__(self, snapshot: Snapshot, options: Options, generations: int | None = None) -> None:
        self.rule, self.boundary, self.shape = snapshot.rule, snapshot.boundary, snapshot.cells.shape
        self.metadata, self.noise, self.options = snapshot.metadata, snapshot.noise, options
        self.verified = 0  # cell updates that have been checked against the reference
        # Kernels release the GIL, so two threads could otherwise work on these cells at once.
        self.lock = new_lock(self)
        self.engine = self._first_engine(snapshot, generations)
        self.has_skipped = False
        # The first choice may not have known how far the run would go.
        self._next_choice = 0.0 if generations is None else time.perf_counter() + CHOICE_SECONDS
        self._too_large: frozenset[type[Engine]] = frozenset()
        self._contest, self._watch = Contest(), Watch()

    @property
    def generation(self) -> int:
        return self.engine.generation

    @property
    def backend(self) -> str:
        return self.engine.backend

    @property
    def problem(self) -> Problem:
        return self.engine.problem._replace(generation=self.generation)

    def cells(self) -> Cells:
        """Valid until the next change."""
        return self.engine.cells()

    def snapshot(self) -> Snapshot:
        """The run as plain data, valid until the next change."""
        return Snapshot(self.cells(), self.rule, self.boundary, self.generation, self.metadata, self.noise)

    def export(self, writer: Callable[[Snapshot], Result]) -> Result:
        """Give the snapshot to `writer`, once in the whole job."""
        with self.lock:
            return writer(self.snapshot())

    def write(self, top: int, left: int, board: Cells) -> None:
        self.engine.write(top, left, board)

    def write_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        self.engine.write_points(rows, columns, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        self.engine.write_cell(row, column, state)

    def copy(self) -> Self:
        twin = copy.copy(self)
        with self.lock:
            twin.engine, twin.metadata = self.engine.copy(), copy.deepcopy(self.metadata)
            twin._contest, twin._watch = copy.copy(self._contest), copy.copy(self._watch)
        twin._contest.restart()
        twin.lock, twin.verified = new_lock(twin), 0
        return twin

    def replay(self, generations: Iterable[int]) -> Iterator[Snapshot]:
        """The future at each of the rising `generations`, counted from now, on a copy."""
        run = self.copy()
        start = run.generation
        for generation in generations:
            yield run.step(start + generation - run.generation).snapshot()

    def step(self, generations: int, *hooks: Hook, verify: bool = False, progress: bool = False) -> Self:
        """Advance, unless a hook ends the loop early. An error leaves a whole generation."""
        with self.lock:
            if self.meter:
                hooks = self.meter, *hooks
            if verify:
                hooks = *hooks, self.verifier(generations)
            if progress:
                with progress_bar(generations, True) as report:
                    self._loop(generations, (Meter(report, generations), *hooks))
            else:
                self._loop(generations, hooks)
        return self

    def verifier(self, generations: int) -> Hook:
        """A hook that checks the next `generations` against the reference."""
        return Verifier(self.generation, generations)

    def switch(self, kind: type[Engine]) -> None:
        """Move the cells to a new engine. If that fails, they stay where they are."""
        self.engine.release_spare()
        self.engine = kind(self.problem, self.cells(), self.options)
        self.has_skipped |= kind.sleeps
        self._contest.restart()

    def skip(self, generations: int) -> None:
        """Pass over generations after which the cells are known to be as they are now."""
        self.engine.skip(generations)
        self.has_skipped = True

    def _loop(self, generations: int, hooks: tuple[Hook, ...]) -> None:
        end = self.generation + generations
        observables = (
            tuple(dict.fromkeys(each for hook in hooks for each in hook.observables)) if hooks else ()
        )
        repeats = None
        if (
            generations >= LEAST_GENERATIONS
            and self.shape
            and self.may_skip
            and not self.engine.problem.noise
            and self.options.backend != "reference"
        ):
            repeats = RepeatFinder(self)
            hooks = *hooks, repeats
        while limit := end - self.generation:
            if time.perf_counter() >= self._next_choice:
                self._choose_again(limit, observables)
                self._next_choice = time.perf_counter() + CHOICE_SECONDS
            for hook in hooks:
                if not (limit := hook.before(self, limit)):
                    return
            if repeats is None or (seen := repeats.skip(self, limit, observables)) is None:
                seen = self._pass(limit, observables)
            for hook in reversed(hooks):
                hook.after(self, seen)

    def _pass(self, limit: int, observables: tuple[Observable, ...]) -> Observations:
        engine, seen = self.engine, {}
        before, start = engine.elapsed, time.perf_counter()
        try:
            if observables:
                seen = dict(zip(observables, engine.observe(limit, observables), strict=True))
            else:
                engine.advance(limit)
        except NoRoomError:
            if not (engine.rival and self.options.backend == "auto" and self._try_switch(engine.rival)):
                raise
            self._too_large |= {type(engine)}
            return self._pass(limit, observables)
        seconds = time.perf_counter() - start
        self._contest.record(engine, 1 if observables else limit, engine.elapsed - before, seconds)
        self._watch.record(engine, seconds)
        return seen

    def _first_engine(self, snapshot: Snapshot, generations: int | None) -> Engine:
        problem = Problem.of(snapshot)
        kind = choose(
            problem, self.options.backend, Outlook(generations, start=(snapshot.cells, self.options))
        )
        return kind(problem, snapshot.cells, self.options)

    def _choose_again(self, generations: int, observables: tuple[Observable, ...]) -> None:
        outlook = Outlook(
            generations,
            self.engine,
            self._contest,
            watch=self._watch if self.may_skip else None,
            observables=observables,
        )
        kind = choose(self.problem, self.options.backend, outlook)
        if kind is not type(self.engine):
            self._try_switch(kind)

    def _try_switch(self, kind: type[Engine]) -> bool:
        if kind not in self._too_large:
            try:
                self.switch(kind)
            except LimitError:
                self._too_large |= {kind}
        return type(self.engine) is kind
