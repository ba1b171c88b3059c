"""A run that all the ranks of a team make together."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot
from fastlife._engines import Engine, Measure, Options, Problem, Tally
from fastlife._jobs.hosts import Host, Share
from fastlife._planning.planner import Plan, plan
from fastlife._rules.model.boundary import Boundary
from fastlife._run.run import Hook, Run
from fastlife._run.verification import Verifier
from fastlife.mpi._sharing import sharing
from fastlife.mpi._slabs import SlabEngine
from fastlife.mpi._streaming import on_leader
from fastlife.mpi._team import Team

Result = TypeVar("Result")


class Ranks(Host):
    """A Host whose processes are the ranks of a team."""

    def __init__(self, team: Team) -> None:
        self.team, self.ranks, self.threads = team, team.size, team.threads

    def once(self, action: Callable[[], Result]) -> Result:
        return self.team.once(action)

    def everywhere(self, action: Callable[[], Result]) -> Result:
        results: list[Result] = []
        self.team.each(lambda: results.append(action()))
        return results[0]

    def highest(self, number: int) -> int:
        return max(self.team.each(lambda: number))

    def sharing(self, work: Callable[[Any], Any]) -> AbstractContextManager[Share | None]:
        return sharing(self.team, work) if self.team.size > 1 else super().sharing(work)

    def verifier(self, run: Run, generations: int) -> Hook:
        assert isinstance(run, SlabRun)
        return _SlabVerifier(run.engine, generations)

    def start(self, snapshot: Snapshot, options: Options) -> SlabRun:
        terms = snapshot.cells.shape, str(snapshot.rule), snapshot.boundary.public, snapshot.generation
        self.team.agreed(lambda: terms, "the board's shape, rule, edges or generation")
        self.team.agreed(lambda: snapshot.noise, "the noise")
        require_slabs(snapshot.boundary)
        return self.everywhere(lambda: SlabRun(self.team, snapshot, options))


class SlabRun(Run):
    """A run of a SlabEngine, which every rank steps together."""

    engine: SlabEngine
    may_skip = False  # No rank can compare the whole board. Each one's own run may still sleep.

    def __init__(self, team: Team, snapshot: Snapshot, options: Options) -> None:
        self.team = team
        super().__init__(snapshot, options)

    @property
    def backend(self) -> str:
        """The back end of this rank's own run. A rank with no rows names the one that it would have."""
        if self.engine.local:
            return self.engine.local.backend
        return plan(self.job).engine.backend

    def export(self, writer: Callable[[Snapshot], Result]) -> Result:
        snapshot = self.snapshot()
        return on_leader(self.engine, lambda cells: writer(dataclasses.replace(snapshot, cells=cells)))

    def _first_engine(self, problem: Problem, snapshot: Snapshot, chosen: Plan | None) -> Engine:
        return SlabEngine(self.team, snapshot, self.options)

    def _pass(self, limit: int, tallies: Sequence[Tally]) -> None:
        super()._pass(limit, tallies)
        self.has_skipped = self.engine.local is not None and self.engine.local.has_skipped

    def _plan_again(self, generations: int, measure: Measure, every: int) -> None:
        """Leave the planning to each rank's own run."""


class _SlabVerifier(Hook):
    """Each rank checks its own kernel against the reference, ghost rows included."""

    def __init__(self, engine: SlabEngine, generations: int) -> None:
        self._engine = engine
        self._hooks = (Verifier(engine.local.generation, generations),) if engine.local else ()

    def before(self, run: Run, limit: int) -> int:
        self._engine.local_hooks = self._hooks
        return limit

    def after(self, run: Run) -> None:
        self._engine.local_hooks, local = (), self._engine.local
        run.verified = sum(self._engine.team.each(lambda: local.verified if local else 0))


def require_slabs(boundary: Boundary) -> None:
    """Refuse edges under which a slab needs more than the rows above and below it."""
    if boundary.unbounded or boundary.twisted:
        other = "the expanding plane: give a size" if boundary.unbounded else f"the surface {boundary.public}"
        raise BoardError(f"MPI runs boards with dead, wrap, reflect or mirror edges, not {other}")
