"""Carries out a job on any number of boards: a run for each batch that the planner makes of them.

When enough boards of a stack are found to repeat, its run ends early. The boards that repeat and those that
do not then become smaller jobs, which are planned afresh. So the last few boards get runs of their own.
"""

from __future__ import annotations

import bisect
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.direct import step_directly
from fastlife._arrays.ensemble import Batch, Ensemble, place
from fastlife._base import memory
from fastlife._cells import ArrayBoard
from fastlife._engines import Measure
from fastlife._planning.planner import repays_splitting
from fastlife._run.heat import add_heat
from fastlife._run.repeats import Cycle, RepeatFinder
from fastlife._run.run import Hook, Run
from fastlife._run.sampler import Sampler
from fastlife._run.schedules import Schedule, shifted, usual_gap
from fastlife._run.verification import OPENING_SECONDS, Verifier


class Execution:
    """Measures boards at each of `generations`, into `out`.

    The measure of board b after `generations[k]` steps goes to `out[k, b]`. Heat is added up over all the
    `generations`, into `out[0, b]`. For a count or heat, `out` must start as zeros. Every run gets the
    `hooks`.
    """

    def __init__(
        self,
        measure: Measure,
        generations: Schedule,
        out: NDArray[Any],
        hooks: tuple[Hook, ...] = (),
        verify_until: float = 0.0,
    ) -> None:
        self._measure, self._generations, self._out = measure, generations, out
        self._hooks, self._verify_until = hooks, verify_until

    @staticmethod
    def verification_deadline() -> float:
        """The `verify_until` of a verified call. Runs are checked until then, and the last run always is."""
        return time.monotonic() + OPENING_SECONDS

    def take(
        self,
        boards: Ensemble,
        partners: Ensemble | None = None,
        lag: int = 0,
        elapsed: int = 0,
        period: int = 0,
    ) -> None:
        """Measure `boards`, which have had `elapsed` of their steps, and may be known to have a `period`.

        Each board is compared with its partner as that is `lag` generations later.
        """
        measure, generations, out = self._measure, self._generations, self._out
        left = generations[-1] - elapsed
        done = bisect.bisect(generations, elapsed) if elapsed else 0
        every = usual_gap(generations) if len(generations) > 1 else left
        for batch in boards.batches(measure, min(left, period or left), every):
            where = place(boards.indices[batch.indices])
            rows = slice(0, 1) if measure.is_heat else slice(done, None)
            is_view = isinstance(where, slice) and not (measure.is_heat and elapsed)
            part = out[rows, where] if is_view else self._room_for(out[rows], len(batch.indices))

            run = partner = None
            if batch.plan.is_direct and len(part) == 1 and not (period or self._verify_until):
                problem = batch.job.problem._replace(transition=boards.rule(batch.indices[0])._transition)
                step_directly(
                    boards.cells(batch.indices), part[0], batch.job._replace(problem=problem), batch.plan
                )
            else:
                run, partner = self._start(boards, batch, partners, lag, period)
                is_last = batch.indices[-1] == boards.count - 1
                unfinished = self._step(
                    run, partner, 0 if partner else lag, generations[done:], elapsed, part, is_last
                )

            if not is_view:
                out[rows, where] = out[rows, where] + part if measure.is_heat else part
            if run and unfinished:
                self._take_apart(boards, batch, run, generations[-1] - unfinished)

    def _start(
        self, boards: Ensemble, batch: Batch, partners: Ensemble | None, lag: int, period: int
    ) -> tuple[Run, Run | None]:
        """The run of a batch, and that of its partners unless the same engine holds them."""
        partner = None
        if partners and batch.plan.as_stack and len(batch.indices) > 1:
            cells = partners.cells(batch.indices)
            if lag:
                ahead = partners.later(batch.indices, cells, 0, renumbered=True)
                cells = np.empty_like(cells)
                Execution(Measure.CELLS, range(lag, lag + 1), cells[np.newaxis], self._hooks).take(ahead)
            layers = batch.job.problem.transition.layers
            run = boards.start(batch, ArrayBoard(cells.reshape(-1, boards.shape[1]), layers), lag)
        elif partners and (batch.plan.as_stack or not lag):
            partner = partners.run(batch.indices[0])
            partner.hooks = self._hooks
            run = boards.start(batch, partner.step(lag).cells(), lag)
            partner = None if batch.plan.as_stack else partner
        else:
            run = boards.start(batch)
        run.hooks = self._hooks
        for each in (run, partner) if period else ():
            if each:
                each.repeats = RepeatFinder(each.generation, cycle=Cycle(each.generation, period))
        return run, partner

    def _step(
        self,
        run: Run,
        partner: Run | None,
        lag: int,
        wanted: Schedule,
        elapsed: int,
        out: NDArray[Any],
        is_last: bool,
    ) -> int:
        """Step a run and fill `out`. Return the generations that are left if the run ends early."""
        measure, wanted = self._measure, shifted(wanted, run.generation - elapsed)
        left, retirement = wanted[-1] - run.generation, _Retirement(wanted[-1])
        if measure.is_heat:
            add_heat(run, measure, left, out[0], lambda: retirement.is_due(run))
        else:
            hooks: list[Hook] = [retirement] if run.engine.problem.boards > 1 else []
            hooks.append(Sampler(run, measure, wanted, out, partner, lag))
            if self._verify_until and (is_last or time.monotonic() < self._verify_until):
                hooks.append(Verifier(run.generation, left))
            run.step(left, *hooks)
        return wanted[-1] - run.generation

    def _take_apart(self, boards: Ensemble, batch: Batch, run: Run, elapsed: int) -> None:
        """Go on with a job for each period that the run has found, and one for the boards that have none."""
        stack = run.engine.problem.stack
        assert run.repeats
        assert stack
        cells = np.empty((2 if stack.partners else 1, len(batch.indices), *boards.shape), np.uint8)
        for is_partner, copy in enumerate(cells):
            run.engine.read_boards(copy, bool(is_partner))
        for period in np.unique(run.repeats.periods).tolist():
            chosen = run.repeats.periods == period
            later, *partners = (boards.later(batch.indices[chosen], copy[chosen], 0) for copy in cells)
            self.take(later, partners[0] if partners else None, 0, elapsed, period)

    @staticmethod
    def _room_for(out: NDArray[Any], boards: int) -> NDArray[Any]:
        memory.require(out.nbytes // out.shape[1] * boards, f"the results of {boards:,} boards")
        return np.zeros((len(out), boards, *out.shape[2:]), out.dtype)


class _Retirement(Hook):
    """Ends the run of a stack once it is cheaper to split off the boards that repeat."""

    def __init__(self, end: int) -> None:
        self._end, self._is_due = end, False
        self._periods: object = None  # the array of periods that was last considered

    def before(self, run: Run, limit: int) -> int:
        return 0 if self.is_due(run) else limit

    def is_due(self, run: Run) -> bool:
        if run.repeats is None or run.cycle or run.engine.problem.boards == 1:
            return False
        if (periods := run.repeats.periods) is not self._periods:
            self._periods = periods
            self._is_due = bool(periods.any()) and repays_splitting(
                run.job, self._end - run.generation, periods
            )
        return self._is_due
