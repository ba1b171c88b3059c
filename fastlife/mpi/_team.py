"""Collective calls in which all the ranks fail together, so that none is left waiting."""

from __future__ import annotations

import atexit
import functools
import os
import pickle
import sys
import time
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar, cast

import numpy as np

from fastlife._base import cgroups
from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, FastlifeError

Result = TypeVar("Result")

# Where the launchers of MPICH, Open MPI and Slurm say how many ranks they started.
_LAUNCHED = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
# Seconds to wait before an abort, at which mpiexec drops any output that it has not yet passed on.
_FORWARDING_SECONDS = 0.5
# A wait polls without sleeping for this many seconds, which the shortest sleep would take anyway.
_SPIN_SECONDS = 100e-6
# Each sleep then lasts this share of the wait so far, and so lengthens the wait by at most that share.
_NAP_SHARE = 0.1
# The most seconds of one sleep, so that a long wait still ends promptly.
_LONGEST_NAP_SECONDS = 1e-3


@functools.cache
def library() -> Any:
    """Return mpi4py's MPI module. It is imported only now, because importing it starts MPI."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise FastlifeError(
            "MPI needs mpi4py and an MPI library: run pip install mpi4py, and also "
            f"pip install mpich if this machine has no MPI of its own ({str(error).partition(chr(10))[0]})"
        ) from None
    for name in _LAUNCHED:
        # Fewer tasks than ranks are no fault: under mpiexec, Slurm starts only one task on each host.
        if (started := os.environ.get(name, "")).isdecimal() and int(started) > MPI.COMM_WORLD.size:
            raise FastlifeError(
                f"the ranks cannot see each other: {name} is {started}, but MPI has {MPI.COMM_WORLD.size}; "
                "use the mpiexec of the MPI that mpi4py loads, or give srun the --mpi= that suits it"
            )
    atexit.register(_abort_after_uncaught_error)
    return MPI


def _abort_after_uncaught_error() -> None:
    """Abort the job if this rank is ending with an uncaught error.

    A normal exit would wait for the other ranks, which may be waiting for this one.
    """
    mpi = library()
    crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    if crashed and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1:
        abort(1)


def abort(status: int) -> None:
    """End every rank of the job, whatever it is waiting for."""
    sys.stdout.flush()
    sys.stderr.flush()
    time.sleep(_FORWARDING_SECONDS)
    library().COMM_WORLD.Abort(status)


class Team:
    """The ranks of one communicator, led by rank 0. Every rank must make the same calls in the same order."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm.Dup()  # so that these messages never meet the user's
        self.rank: int = comm.rank
        self.size: int = comm.size
        host = comm.Split_type(library().COMM_TYPE_SHARED)
        cores = host.allgather(own := _cores())
        host.Free()
        self.ranks_on_host = len(cores)
        self.threads = fair_threads(own, cores)
        if quota := cgroups.processor_quota():
            self.threads = min(self.threads, max(1, quota // len(cores)))

    def each(self, action: Callable[[], Result]) -> list[Result]:
        """Call `action` on every rank, and return all the results.

        If `action` fails anywhere, every rank raises the error of the lowest rank that failed.
        """
        result = failure = None
        try:
            result = action()
        except Exception as error:
            failure = error
        results, failures = zip(*self._gather((result, failure and portable(failure))), strict=True)
        failed = [rank for rank, error in enumerate(failures) if error is not None]
        if not failed:
            return list(results)
        first = failure if failure is not None and failed[0] == self.rank else failures[failed[0]]
        if failed[0] > 0:
            first.add_note(f"on rank {failed[0]}")
        raise first

    def once(self, action: Callable[[], Result]) -> Result:
        """Call `action` on rank 0. Every rank gets its result or its error."""
        return cast(Result, self.each(lambda: None if self.rank else action())[0])

    def agreed(self, action: Callable[[], Result], what: str) -> Result:
        """Call `action` on every rank, and return the result, which must be the same on all."""
        first, *others = self.each(action)
        for rank, other in enumerate(others, start=1):
            if other != first:
                raise BoardError(f"ranks 0 and {rank} differ in {what}: {quote(first)} and {quote(other)}")
        return first

    def receive(self, source: int) -> Any:
        wait_until(lambda: self.comm.iprobe(source))
        return self.comm.recv(source=source)

    def _gather(self, value: object) -> list[Any]:
        """Return every rank's `value`, as `comm.allgather` does, but without spinning while it waits."""
        own = pickle.dumps(value)
        size, sizes = np.array([len(own)], np.int64), np.empty(self.size, np.int64)
        wait_until(self.comm.Iallgather(size, sizes).Test)
        # Equal parts need no array of counts, which mpi4py would free while the gathering still runs.
        padded, parts = own.ljust(int(sizes.max())), np.empty((self.size, int(sizes.max())), np.uint8)
        wait_until(self.comm.Iallgather(padded, parts).Test)
        return [pickle.loads(part.tobytes()) for part in parts]  # A pickle marks its own end.


def wait_until(done: Callable[[], bool]) -> None:
    """Poll until `done()`, with short sleeps.

    MPI's own waiting spins, and so takes the processor from the awaited rank if the two share a core.
    """
    start = time.monotonic()
    while not done():
        if (waited := time.monotonic() - start) > _SPIN_SECONDS:
            time.sleep(min(waited * _NAP_SHARE, _LONGEST_NAP_SECONDS))


def team_of(comm: Any) -> Team:
    """Return the team of `comm`. It is made only once, since MPI allows only a few thousand communicators."""
    comm = library().COMM_WORLD if comm is None else comm
    if not isinstance(comm, library().Intracomm) or not comm:
        raise BoardError(f"comm must be an mpi4py communicator that holds this rank, not {quote(comm)}")
    if comm.Get_attr(_team_key()) is None:
        comm.Set_attr(_team_key(), Team(comm))
    return cast(Team, comm.Get_attr(_team_key()))


@functools.cache
def _team_key() -> int:
    return int(library().Comm.Create_keyval(delete_fn=lambda comm, key, team: team.comm.Free()))


def portable(error: Exception) -> Exception:
    """Return `error`, or a FastlifeError with its message if another rank could not unpickle it."""
    try:
        return cast(Exception, pickle.loads(pickle.dumps(error)))
    except Exception:
        return FastlifeError(f"{type(error).__name__}: {error}")


def fair_threads(own: frozenset[int], everyone: list[frozenset[int]]) -> int:
    """A rank's share of the cores it may use. mpiexec may bind ranks to cores, to sockets or not at all."""
    users = Counter(core for cores in everyone for core in cores)
    return max(1, int(sum(Fraction(1, users[core]) for core in own)))


def _cores() -> frozenset[int]:
    return frozenset(os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1))
