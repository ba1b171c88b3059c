"""DistributedGrid, the public class for a board on many ranks."""

from __future__ import annotations

import os
import signal
import warnings
from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Self

from fastlife import _formats
from fastlife._base.arguments import as_count, as_seed
from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot, Soup
from fastlife._engines import Options
from fastlife._grid import sources
from fastlife._grid.base_grid import BaseGrid
from fastlife._jobs.signals import stop_on
from fastlife._rules import Noise, resolve
from fastlife._run.deadline import Deadline
from fastlife._run.run import Hook, Run
from fastlife._run.watching import watching
from fastlife.mpi._run import Ranks, SlabRun, require_slabs
from fastlife.mpi._team import Team, team_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from fastlife._rules import BoundaryArgument, RuleArgument


class DistributedGrid(BaseGrid):
    """A board of which each MPI rank holds a slab of rows. Make one with `random` or `load`.

    Every rank must make the same calls in the same order, and that includes reading `population`
    and `bbox`. An error on any rank is raised on all. The cells are those that a `Grid` would have.
    Rank 0 saves, with its own `metadata`, and fetches the other ranks' rows a megabyte at a time.

    Examples
    --------
    Put these in a script, and start it with ``mpiexec -n 4 python script.py``.

    >>> grid = DistributedGrid.random((256, 256), seed=1, boundary="wrap")
    >>> grid.step(100).generation
    100
    """

    _run: SlabRun

    def __init__(self, *_: object, **__: object) -> None:
        raise BoardError("no rank holds a whole board, so use DistributedGrid.random or DistributedGrid.load")

    @classmethod
    def random(
        cls,
        shape: tuple[int, int],
        density: float = 0.5,
        *,
        seed: int | None = None,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        noise: Noise | None = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
        comm: Intracomm | None = None,
    ) -> Self:
        """The cells of `Grid.random`, of which each rank makes only its own.

        `threads` and `max_memory` are for each rank, and default to its share of its host.
        `comm` defaults to all ranks. A `noise` must have the same seed on all of them.

        Examples
        --------
        >>> DistributedGrid.random((100, 200), density=1).population
        20000
        """
        team = team_of(comm)
        seed = team.agreed(lambda: seed, "the seed")
        drawn = team.once(lambda: as_seed(seed))

        def read() -> Snapshot:
            require_slabs(resolve(rule, boundary)[1])  # before a soup for the plane is made whole
            return sources.from_soup(Soup(shape, density, drawn), rule, boundary)

        return cls._start(team, read, noise, backend, threads, max_memory)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        shape: tuple[int, int] | None = None,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        noise: Noise | None = None,
        invert: bool | None = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
        comm: Intracomm | None = None,
    ) -> Self:
        """Like `fastlife.load`, from a file that every rank can see.

        Of a checkpoint, each rank reads only its own rows. The other arguments are those of `random`.

        Examples
        --------
        >>> DistributedGrid.random((100, 200), seed=1).step(10).save("job.npz")
        >>> DistributedGrid.load("job.npz").generation
        10
        """

        def read() -> Snapshot:
            return _formats.load(path, rule=rule, boundary=boundary, shape=shape, invert=invert)

        return cls._start(team_of(comm), read, noise, backend, threads, max_memory)

    @classmethod
    def _start(cls, team: Team, read: Callable[[], Snapshot], noise: Noise | None, *options: Any) -> Self:
        grid, ranks = cls.__new__(cls), Ranks(team)
        with warnings.catch_warnings(action="ignore" if team.rank else None):  # Rank 0 shows them once.
            snapshot = ranks.everywhere(lambda: sources.with_noise(read(), noise))
        grid._run = ranks.start(snapshot, ranks.everywhere(lambda: Options.checked(*options)))
        return grid

    def step(
        self,
        generations: int = 1,
        *,
        verify: bool = False,
        progress: bool = False,
        timeout: float | None = None,
    ) -> Self:
        """Like `Grid.step`. Ctrl-C or a timeout on any rank stops all of them at one whole generation.

        Examples
        --------
        >>> DistributedGrid.random((100, 200), density=1).step().population  # Only the corners survive.
        4
        """
        team = self._run.team
        generations, verify, timeout = team.agreed(
            lambda: (as_count(generations, "generations"), bool(verify), timeout),
            "generations, verify and timeout",
        )
        ranks = Ranks(team)
        timer = [] if timeout is None else [_Timer(ranks, Deadline.of(timeout))]
        checks = [ranks.verifier(self._run, generations)] if verify else []
        with (
            stop_on(ranks, signal.SIGINT) as stop,
            watching(generations, progress and team.rank == 0, None) as hooks,
        ):
            self._run.step(generations, *hooks, stop, *timer, *checks)
        if stop.signal:
            raise KeyboardInterrupt
        return self

    def __repr__(self) -> str:
        return (
            f"<DistributedGrid {self.rule}, shape {self.shape}, boundary {self.boundary!r}, "
            f"generation {Decimal(self.generation)}, on {self._run.team.size} ranks>"
        )


class _Timer(Hook):
    """Raises on all the ranks, before one pass, once any rank's deadline has passed."""

    def __init__(self, ranks: Ranks, deadline: Deadline) -> None:
        self._ranks, self._deadline = ranks, deadline

    def before(self, run: Run, limit: int) -> int:
        if self._ranks.highest(self._deadline.has_passed()):
            raise self._deadline.error()
        return limit
