"""Where `fastlife run` runs: in this process, or on every rank of an MPI job."""

from __future__ import annotations

import argparse
import contextlib
import io
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from fastlife._api.grid import Grid
from fastlife._cells import Snapshot
from fastlife._cli.messages import FAILED, guarded
from fastlife._run.verification import Verifier
from fastlife.mpi import DistributedGrid
from fastlife.mpi._slabs import BandVerifier
from fastlife.mpi._team import abort, library, team_of

Result = TypeVar("Result")

# How long a failed rank waits for the rest to fail with it, before it ends the job by force.
# Higher ranks wait a little longer, so that only one of them speaks.
_PATIENCE_SECONDS, _STAGGER_SECONDS, _POLL_SECONDS = 3.0, 2.0, 0.002


class Process:
    """One process with a Grid."""

    ranks: int | None = None

    def once(self, action: Callable[[], Result]) -> Result:
        """Do something that must happen only once in a job, such as writing a file."""
        return action()

    def everywhere(self, action: Callable[[], Result]) -> Result:
        """Do something in every process of the job. If it fails in one, it fails in all."""
        return action()

    def strongest(self, signals: list[int]) -> int:
        """The signal that should stop the job, or 0."""
        return max(signals, default=0)

    def start(self, snapshot: Snapshot, args: argparse.Namespace) -> Any:
        return Grid._from_snapshot(snapshot, args.backend, args.threads)

    def export(self, grid: Any, writer: Callable[[Snapshot], None]) -> None:
        writer(grid._snapshot())

    def verifier(self, grid: Any, generations: int) -> Verifier | BandVerifier:
        return Verifier(grid._engine, grid.rule._transition, grid._boundary, grid.generation, generations)


class Ranks(Process):
    """All the ranks, with a DistributedGrid."""

    def __init__(self) -> None:
        self._team = team_of(None)
        self.ranks = self._team.size

    def once(self, action: Callable[[], Result]) -> Result:
        return self._team.once(action)

    def everywhere(self, action: Callable[[], Result]) -> Result:
        results: list[Result] = []
        self._team.each(lambda: results.append(action()))
        return results[0]

    def strongest(self, signals: list[int]) -> int:
        return max(self._team.each(lambda: max(signals, default=0)))

    def start(self, snapshot: Snapshot, args: argparse.Namespace) -> Any:
        return DistributedGrid._from_source(self._team, lambda: snapshot, args.backend, args.threads, None)

    def export(self, grid: Any, writer: Callable[[Snapshot], None]) -> None:
        grid._export(writer)

    def verifier(self, grid: Any, generations: int) -> Verifier | BandVerifier:
        return BandVerifier(grid._engine, generations)


def as_rank(command: Callable[[], int]) -> int:
    """Run `command` as one of many ranks, of which only rank 0 is heard unless another fails alone."""
    world, unsaid = library().COMM_WORLD, io.StringIO()
    team_of(world)  # now, while no rank can have failed
    with contextlib.ExitStack() as stack:
        if world.rank:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            stack.enter_context(contextlib.redirect_stderr(unsaid))
        try:
            status = guarded(command)
        except Exception:
            traceback.print_exc()
            status = FAILED

    def explain() -> None:
        if last_line := unsaid.getvalue().splitlines()[-1:]:
            print(f"{last_line[0]} (on rank {world.rank})", file=sys.stderr, flush=True)

    everyone = world.Ibarrier()
    deadline = time.monotonic() + _PATIENCE_SECONDS + _STAGGER_SECONDS * world.rank / world.size
    while not everyone.Test():
        if status and time.monotonic() > deadline:
            explain()
            abort(status)
        time.sleep(_POLL_SECONDS)
    if not world.bcast(status) and status:
        explain()
    return status
