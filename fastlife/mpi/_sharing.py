"""Shares independent tasks among the ranks with `mpi4py.futures`. Rank 0 hands them out, and computes too."""

from __future__ import annotations

import collections
import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any

from fastlife._base.errors import FastlifeError
from fastlife._jobs.hosts import Share
from fastlife._jobs.signals import ENDING_SIGNALS, handling
from fastlife.mpi._team import Team

# Tasks for each rank that may be out at once, so that one slow task does not hold up the other ranks.
TASKS_PER_RANK = 4
# When a rank is late, rank 0 does its task too. The rank is lost if rank 0 then waits this many seconds
# in vain, which leave a slow rank time to compile.
PATIENCE_SECONDS = 30.0
# The wait is longer by this many times what the task took on rank 0, since ranks differ in speed.
PATIENCE_RATIO = 10

_work: Callable[[Any], Any]  # what this rank does with a task


class LostRankError(FastlifeError):
    """A rank has stopped answering. Other ranks may be waiting for it, so only an abort can end the job."""


@contextlib.contextmanager
def sharing(team: Team, work: Callable[[Any], Any]) -> Iterator[Share | None]:
    """On rank 0, yield a map from tasks to results. The other ranks do `work`, and then yield None."""
    from mpi4py.futures import MPICommExecutor

    global _work
    _work, pool = work, MPICommExecutor(team.comm)
    if team.rank:
        # A launcher passes a signal to every rank, and rank 0 alone decides when to stop.
        with handling(lambda *_: None, *ENDING_SIGNALS), pool:
            pass
        yield None
        return
    executor: Any = pool.__enter__()  # Leaving the context would wait for a lost rank.
    is_lost = False
    try:
        yield lambda tasks: _results(executor, tasks, team.size)
    except LostRankError:
        is_lost = True
        raise
    finally:
        executor.shutdown(wait=not is_lost, cancel_futures=True)


def _do(task: Any) -> Any:
    return _work(task)


def _results(executor: futures.Executor, tasks: Iterator[Any], ranks: int) -> Iterator[Any]:
    """The result of each task, in order. While rank 0 waits, it takes back tasks that no rank has begun."""
    pending: collections.deque[list[Any]] = collections.deque()  # of a task and its future
    while True:
        pending += (
            [task, executor.submit(_do, task)]
            for task in itertools.islice(tasks, TASKS_PER_RANK * ranks - len(pending))
        )
        if not pending:
            return
        task, future = pending[0]
        if not future.done() and (entry := next((each for each in pending if each[1].cancel()), None)):
            entry[1] = futures.Future()
            entry[1].set_result(_do(entry[0]))
            continue
        if not futures.wait([future], PATIENCE_SECONDS / 3).done:
            began, result = time.monotonic(), _do(task)
            patience = PATIENCE_SECONDS + PATIENCE_RATIO * (time.monotonic() - began)
            if not futures.wait([future], patience).done:
                yield result
                finished = itertools.takewhile(futures.Future.done, [each for _, each in pending][1:])
                yield from (each.result() for each in finished)
                raise LostRankError("a rank has stopped answering; what was finished is saved")
        yield pending.popleft()[1].result()
