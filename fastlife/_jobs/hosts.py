"""Where a job runs. This is one process; `fastlife.mpi` has the same calls for many."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from fastlife._cells import Snapshot
from fastlife._engines import Options
from fastlife._run.run import Hook, Run
from fastlife._run.verification import Verifier

Result = TypeVar("Result")


class Host:
    ranks: int | None = None

    def once(self, action: Callable[[], Result]) -> Result:
        """Do something that must happen only once in a job, such as writing a file."""
        return action()

    def everywhere(self, action: Callable[[], Result]) -> Result:
        """Do something in every process of the job. If it fails in one, it fails in all."""
        return action()

    def highest(self, number: int) -> int:
        """The highest `number` in any process."""
        return number

    def start(self, snapshot: Snapshot, options: Options) -> Run:
        return Run(snapshot, options)

    def verifier(self, run: Run, generations: int) -> Hook:
        """A hook that checks the next `generations` of a run from `start` against the reference."""
        return Verifier(run.generation, generations)
