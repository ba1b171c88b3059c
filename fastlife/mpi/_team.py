"""The ranks of a communicator, acting so that they fail together and none is left waiting."""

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
# On an abort, mpiexec drops any output that it has not yet passed on.
_FORWARDING_SECONDS = 0.5
# A wait spins for as long as the shortest sleep would take, and its naps then add at most a tenth to it.
_SPIN_SECONDS, _NAP_SHARE, _LONGEST_NAP_SECONDS = 100e-6, 0.1, 1e-3


@functools.cache
def library() -> Any:
    """mpi4py's MPI module. Importing it starts MPI, so that waits until it is needed."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise FastlifeError(
            "MPI needs mpi4py and an MPI library: run pip install mpi4py, and also "
            f"pip install mpich if this machine has no MPI of its own ({str(error).partition(chr(10))[0]})"
        ) from None
    for name in _LAUNCHED:
        # Fewer is no fault: within an allocation, mpiexec has Slurm start only one task on each host.
        if (started := os.environ.get(name, "")).isdecimal() and int(started) > MPI.COMM_WORLD.size:
            raise FastlifeError(
                f"the ranks cannot see each other: {name} is {started}, but MPI has {MPI.COMM_WORLD.size}; "
                "use the mpiexec of the MPI that mpi4py loads, or give srun the --mpi= that suits it"
            )
    atexit.register(_abort_after_uncaught_error)
    return MPI


def _abort_after_uncaught_error() -> None:
    """A rank that ends normally waits for the others, which may be waiting for it."""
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
    """Every rank must make the same calls in the same order. Rank 0 leads."""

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
        """Every rank's result. If `action` fails anywhere, every rank raises the first error."""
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
        """Rank 0 acts, and every rank gets its result or its error."""
        return cast(Result, self.each(lambda: None if self.rank else action())[0])

    def agreed(self, action: Callable[[], Result], what: str) -> Result:
        """Like `each`, for a result that must be the same everywhere."""
        first, *others = self.each(action)
        for rank, other in enumerate(others, start=1):
            if other != first:
                raise BoardError(f"ranks 0 and {rank} differ in {what}: {quote(first)} and {quote(other)}")
        return first

    def receive(self, source: int) -> Any:
        wait_until(lambda: self.comm.iprobe(source))
        return self.comm.recv(source=source)

    def _gather(self, value: object) -> list[Any]:
        """`comm.allgather`, which mpi4py offers only in a form that spins."""
        own = pickle.dumps(value)
        size, sizes = np.array([len(own)], np.int64), np.empty(self.size, np.int64)
        wait_until(self.comm.Iallgather(size, sizes).Test)
        # Equal parts need no array of counts, which mpi4py would free while the gathering still runs.
        padded, parts = own.ljust(int(sizes.max())), np.empty((self.size, int(sizes.max())), np.uint8)
        wait_until(self.comm.Iallgather(padded, parts).Test)
        return [pickle.loads(part.tobytes()) for part in parts]  # A pickle marks its own end.


def wait_until(done: Callable[[], bool]) -> None:
    """MPI's own waiting spins, and so starves the awaited rank if the two share a core."""
    start = time.monotonic()
    while not done():
        if (waited := time.monotonic() - start) > _SPIN_SECONDS:
            time.sleep(min(waited * _NAP_SHARE, _LONGEST_NAP_SECONDS))


def team_of(comm: Any) -> Team:
    """One team for each communicator, since MPI has only a few thousand of those to duplicate."""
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
    """An error that another rank can unpickle."""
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
