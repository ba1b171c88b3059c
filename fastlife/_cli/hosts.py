"""Runs a command on every rank of an MPI job, so that each message is printed only once."""

from __future__ import annotations

import argparse
import contextlib
import io
import sys
import time
import traceback
from collections.abc import Callable

from fastlife._cli.messages import FAILED, guarded, say
from fastlife._jobs.hosts import Host
from fastlife.mpi._run import Ranks
from fastlife.mpi._sharing import LostRankError
from fastlife.mpi._team import abort, library, team_of, wait_until

# Seconds that a failed rank waits for the rest to fail with it, before it ends the job by force.
_PATIENCE_SECONDS = 3.0
# Higher ranks wait up to this many seconds longer, so that only the lowest failed rank prints its error.
_STAGGER_SECONDS = 2.0


def host_of(args: argparse.Namespace) -> Host:
    return Ranks(team_of(None)) if args.mpi else Host()


def as_rank(command: Callable[[], int]) -> int:
    """Run `command` on this rank. Only rank 0 prints, unless another rank fails without it."""
    world, unsaid = library().COMM_WORLD, io.StringIO()
    team_of(world)  # now, while no rank can have failed
    with contextlib.ExitStack() as stack:
        if world.rank:
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            stack.enter_context(contextlib.redirect_stderr(unsaid))
        try:
            status = guarded(lambda: _aborting_if_a_rank_is_lost(command))
        except Exception:
            traceback.print_exc()
            status = FAILED

    def explain() -> None:
        if last_line := unsaid.getvalue().splitlines()[-1:]:
            print(f"{last_line[0]} (on rank {world.rank})", file=sys.stderr, flush=True)

    everyone = world.Ibarrier()
    deadline = time.monotonic() + _PATIENCE_SECONDS + _STAGGER_SECONDS * world.rank / world.size
    wait_until(lambda: everyone.Test() or (status != 0 and time.monotonic() > deadline))
    if not everyone.Test():
        explain()
        abort(status)
    if not world.bcast(status) and status:
        explain()
    return status


def _aborting_if_a_rank_is_lost(command: Callable[[], int]) -> int:
    try:
        return command()
    except LostRankError as error:
        say(f"error: {error}")
        abort(FAILED)
        raise
