"""The processes on which a job runs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from fastlife._cells import Snapshot
from fastlife._engines import Options
from fastlife._run.run import Hook, Run
from fastlife._run.verification import Verifier

Result = TypeVar("Result")
# Computes tasks, and gives their results in the same order.
Share = Callable[[Iterator[Any]], Iterator[Any]]


class Host:
    """A job's single process. `fastlife.mpi` overrides these calls for a job on many ranks."""

    ranks: int | None = None
    threads: int | None = None  # that this process should use, unless the user says otherwise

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
        """A hook that checks the next `generations` against the reference. `run` comes from `start`."""
        return Verifier(run.generation, generations)

    def sharing(self, work: Callable[[Any], Any]) -> contextlib.AbstractContextManager[Share | None]:
        """A context in which one process gets a Share that calls `work`. The others help, then get None."""
        return contextlib.nullcontext(lambda tasks: map(work, tasks))
