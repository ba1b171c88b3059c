"""An engine, and the one loop that drives it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self, TypeVar

from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import LimitError
from fastlife._base.forks import new_lock
from fastlife._cells import Cells, Snapshot
from fastlife._engines import Engine, Job, Measure, Options, Problem, Stack, Tally
from fastlife._engines.base.engine import NoRoomError
from fastlife._engines.base.job import PASS_SECONDS
from fastlife._planning.planner import History, Plan, is_brief, log_plan, new_scout, plan, record_pass
from fastlife._rules.model.boundary import Boundary
from fastlife._run.deadline import check_deadline
from fastlife._run.repeats import Cycle, RepeatFinder

Result = TypeVar("Result")

# Planning takes some microseconds, so a run plans again only after this many estimated seconds of stepping.
PLAN_SECONDS = 0.002


class Hook:
    """Takes part in a run's loop. Hooks nest: `before` goes in the order given, and `after` in reverse."""

    # The measure that the hook samples and the generations between its samples, on which the plan depends.
    # Any other hook is invisible to the planner.
    sampled: tuple[Measure, int] | None = None
    # What the engine is to count during the next pass. `before` sets this.
    tallies: Sequence[Tally] = ()

    def before(self, run: Run, limit: int) -> int:
        """The most generations that the next pass may take, up to `limit`. 0 ends the loop."""
        return limit

    def after(self, run: Run) -> None:
        """Called after the pass, which may have taken fewer generations than it was allowed, or none."""


class Run:
    """Cells that are being stepped, in whichever engine the planner chooses.

    A `job` is given for a run that will do just that job and then be dropped. With `together`, the
    snapshot's cells are the boards of that stack, and the run keeps the engine of that plan.
    """

    may_skip = True  # whether quiet tiles and whole periods may be skipped; a benchmark says no
    hooks: tuple[Hook, ...] = ()  # that take part in every step of this run and of its copies

    def __init__(
        self,
        snapshot: Snapshot,
        options: Options,
        job: Job | None = None,
        together: tuple[Stack, Plan] | None = None,
    ) -> None:
        stack, chosen = together or (None, None)
        problem = Problem.of(snapshot, stack)
        self.rule, self.boundary, self.shape = snapshot.rule, snapshot.boundary, problem.shape
        self.metadata, self.noise, self.options = snapshot.metadata, snapshot.noise, options
        self.verified = 0  # cell updates that have been checked against the reference
        self.has_skipped = False
        # Kernels release the GIL, so two threads could otherwise work on these cells at once.
        self.lock = new_lock(self, options.max_memory)
        self.job, self._has_one_job = job or Job.of(problem, options), job is not None
        self._scout = new_scout(problem)
        self._too_large: frozenset[type[Engine]] = frozenset()
        self._unplanned = 0.0 if job else PLAN_SECONDS  # estimated seconds of stepping since the last plan
        self.repeats: RepeatFinder | None = None  # An edit drops the finder, and the next step makes one.
        self._edited = problem.generation  # the generation at which the cells were last edited
        self.engine = self._first_engine(problem, snapshot, chosen)

    @property
    def generation(self) -> int:
        return self.engine.generation

    @property
    def backend(self) -> str:
        return self.engine.backend

    @property
    def problem(self) -> Problem:
        return self.engine.present_problem()

    @property
    def cycle(self) -> Cycle | None:
        """How the cells repeat, once that is proven."""
        return self.repeats.cycle if self.repeats and self.may_skip else None

    def cells(self) -> Cells:
        """The cells, valid until the next change."""
        return self.engine.cells()

    def snapshot(self) -> Snapshot:
        """The run as plain data, valid until the next change."""
        return Snapshot(self.cells(), self.rule, self.boundary, self.generation, self.metadata, self.noise)

    def export(self, writer: Callable[[Snapshot], Result]) -> Result:
        """Return `writer(snapshot)`. Under MPI, only one rank calls `writer`."""
        with self.lock:
            return writer(self.snapshot())

    def write(self, top: int, left: int, board: Cells) -> None:
        self.repeats = None
        self.engine.write(top, left, board)

    def write_points(self, rows: Integers, columns: Integers, states: Bytes) -> None:
        self.repeats = None
        self.engine.write_points(rows, columns, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        self.repeats = None
        self.engine.write_cell(row, column, state)

    def copy(self) -> Self:
        with self.lock:
            twin = self._twin(self.engine.copy())
            twin._scout = _shallow_copy(self._scout)
            twin.repeats = self.repeats and _shallow_copy(self.repeats)
        twin._scout.moved()
        return twin

    def with_cells(self, cells: Cells, boundary: Boundary | None = None) -> Run:
        """A new run of other cells, with these settings and this generation."""
        engine, problem = self.engine, self.engine.present_problem()
        if self.shape or cells.is_tree or engine.rival:
            metadata, boundary = copy.deepcopy(self.metadata), boundary or self.boundary
            return Run(
                Snapshot(cells, self.rule, boundary, problem.generation, metadata, self.noise), self.options
            )
        # The plan for tiles does not depend on them until they are stepped.
        twin = self._twin(type(engine)(problem, cells, self.options))
        twin._scout, twin.repeats, twin.has_skipped = new_scout(problem), None, False
        twin._unplanned, twin._too_large = PLAN_SECONDS, frozenset()
        return twin

    def replace_cells(self, cells: Cells) -> None:
        """Take other cells of the same shape, and plan for them afresh. If that fails, nothing changes."""
        fresh = self.with_cells(cells)
        self.repeats, self._unplanned = None, PLAN_SECONDS
        self.engine, self._scout, self._too_large = fresh.engine, fresh._scout, frozenset()

    def replay(self, generations: Iterable[int]) -> Iterator[Snapshot]:
        """Step a copy, and yield its snapshot at each of the rising `generations`, counted from now."""
        run = self.copy()
        start = run.generation
        for generation in generations:
            yield run.step(start + generation - run.generation).snapshot()

    def step(self, generations: int, *hooks: Hook) -> Self:
        """Advance, unless a hook ends the loop early. An error leaves a whole generation."""
        with self.lock:
            self._loop(generations, (*self.hooks, *hooks))
            self.engine.rest()
        return self

    def switch(self, kind: type[Engine]) -> None:
        """Move the cells to a new engine. If that fails, they stay where they are."""
        self.engine.release_spare()
        engine = kind(self.problem, self.cells(), self.options)
        engine.reserve()
        self.engine = engine
        self.has_skipped |= kind.sleeps
        self._scout.moved()

    def _twin(self, engine: Engine) -> Self:
        """A run with these settings, on `engine`. The caller must give it its own scout and RepeatFinder."""
        twin = _shallow_copy(self)
        twin.engine, twin.metadata = engine, copy.deepcopy(self.metadata) if self.metadata else {}
        twin.lock, twin.verified = new_lock(twin, self.options.max_memory), 0
        return twin

    def _loop(self, generations: int, hooks: tuple[Hook, ...]) -> None:
        now, problem = self.engine.generation, self.engine.problem
        end = now + generations
        if not hooks and is_brief(self.engine, generations):  # No plan, scout or skip could repay its cost.
            while limit := end - self.engine.generation:
                check_deadline()
                self.engine.advance(limit)
            return
        if self.repeats is None:
            self.repeats, self._edited = RepeatFinder(now, problem.boards), now
        may_repeat = self.may_skip and not problem.noise and self.options.backend != "reference"
        sampled = (hooks and _dearest_sample(hooks)) or (Measure.CELLS, generations)
        if sampled[0] is not self.job.measure or generations > 2 * self.job.generations:
            self._unplanned = PLAN_SECONDS
        # A run that earlier calls have stepped far is likely to be stepped as far again.
        earlier = 0 if self._has_one_job else now - self._edited

        while limit := end - now:
            check_deadline()
            horizon = max(limit, earlier)
            if self._unplanned >= PLAN_SECONDS:
                self._plan_again(horizon, *sampled)
            if may_repeat:
                limit = min(limit, self.repeats.room(self.engine, horizon) or limit)
            tallies: list[Tally] = []
            for hook in hooks:
                if not (limit := hook.before(self, limit)):
                    return
                tallies += hook.tallies
            if not self._skip_periods(limit, tallies):
                self._pass(limit, tallies)
            for hook in reversed(hooks):
                hook.after(self)
            now = self.engine.generation

    def _skip_periods(self, limit: int, tallies: Sequence[Tally]) -> bool:
        """Skip the whole periods within `limit` in which nothing is counted, and say if there were any."""
        if (cycle := self.cycle) is None:
            return False
        for tally in tallies:
            limit = min(limit, tally.generations.start - 1 - self.generation)
        if (engine := cycle.skipped(self.engine, limit)) is None:
            return False
        self.engine = engine
        self.has_skipped = True
        return True

    def _pass(self, limit: int, tallies: Sequence[Tally]) -> None:
        """Step one pass of at most `limit` generations, or leave an engine that has run out of memory."""
        engine = self.engine
        elapsed, work = engine.elapsed, engine.work
        try:
            if tallies:
                engine.observe(limit, tallies)
            else:
                engine.advance(limit)
        except NoRoomError:
            rival = plan(self.job).engine if engine.rival and self.options.backend == "auto" else None
            if not (rival and self._follow(Plan(rival, f"{type(engine).__name__} has run out of memory"))):
                raise
            self._too_large |= {type(engine)}
            return
        work = engine.work - work
        self._unplanned += work + PASS_SECONDS
        record_pass(self._scout, engine, engine.elapsed - elapsed, work)
        if self.repeats:
            self.repeats.record(work)

    def _first_engine(self, problem: Problem, snapshot: Snapshot, chosen: Plan | None) -> Engine:
        chosen = chosen or plan(self.job, History(self._scout, start=(snapshot.cells, self.options)))
        log_plan("starts on", self.job, chosen)
        return chosen.engine(problem, snapshot.cells, self.options)

    def _plan_again(self, generations: int, measure: Measure, every: int) -> None:
        self._unplanned = 0.0
        if self.engine.problem.stack:
            return
        self.job = Job.of(self.engine.problem, self.options, generations, every, measure=measure)
        scout = self._scout if self.may_skip or not self.shape else None
        # The few generations that are left between skipped periods repay no move.
        if self.cycle is None:
            self._follow(plan(self.job, History(scout, self.engine, too_large=self._too_large)))

    def _follow(self, chosen: Plan) -> bool:
        """Move to the plan's engine if the cells fit there, and say whether they are there now."""
        if chosen.engine is not type(self.engine) and chosen.engine not in self._too_large:
            try:
                self.switch(chosen.engine)
                log_plan("moves to", self.job, chosen)
            except LimitError:
                self._too_large |= {chosen.engine}
        return chosen.engine is type(self.engine)


def _shallow_copy(original: Result) -> Result:
    """Return what `copy.copy` would, in a tenth of the time."""
    twin = object.__new__(type(original))
    twin.__dict__ = original.__dict__.copy()
    return twin


def _dearest_sample(hooks: Sequence[Hook]) -> tuple[Measure, int] | None:
    """The sampling that the plan is made for: the most frequent, and of those the costliest measure."""
    sampled = [hook.sampled for hook in hooks if hook.sampled]
    return min(sampled, key=lambda each: (each[1], -each[0].value)) if sampled else None
