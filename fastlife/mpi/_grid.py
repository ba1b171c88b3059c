"""The public face of a board on many ranks."""

from __future__ import annotations

import os
import signal
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

from fastlife import _formats
from fastlife._api import sources
from fastlife._base.arguments import as_count
from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot, Soup, Tiles
from fastlife._cells.soup import as_seed
from fastlife._engines import select
from fastlife._rules import Rule, resolve
from fastlife._rules.boundary import Boundary
from fastlife._run import signals as _signals
from fastlife._run.progress import progress_bar
from fastlife.mpi._slabs import Bands, BandVerifier
from fastlife.mpi._streaming import on_leader
from fastlife.mpi._team import Team, team_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from fastlife._api.grid import BoundaryArgument, RuleArgument

Result = TypeVar("Result")


class DistributedGrid:
    """A board of which each MPI rank holds a band of rows. Make one with `random` or `load`.

    Every rank must make the same calls in the same order, and that includes reading `population`
    and `bbox`. An error on any rank is raised on all. The cells are those that a `Grid` would have.

    Attributes
    ----------
    metadata : dict
        As for `Grid`. Rank 0's is saved.

    Examples
    --------
    In a script started by ``mpiexec -n 4 python script.py``::

        grid = DistributedGrid.random((4096, 4096), seed=1, boundary="wrap")
        grid.step(1000).save("end.npz")
    """

    metadata: dict[str, Any]
    _engine: Bands
    _rule: Rule
    _boundary: Boundary
    _backend: str
    _verified = 0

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
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
        comm: Intracomm | None = None,
    ) -> Self:
        """The cells of `Grid.random`, of which each rank makes only its own.

        `threads` and `max_memory` are for each rank, and default to its share of its host.
        `comm` defaults to all ranks.
        """
        team = team_of(comm)
        seed = team.agreed(lambda: seed, "the seed")
        drawn = team.once(lambda: as_seed(seed))

        def read() -> Snapshot:
            require_bands(resolve(rule, boundary)[1])  # before a soup for the plane is made whole
            return sources.from_soup(Soup(shape, density, drawn), rule, boundary)

        return cls._from_source(team, read, backend, threads, max_memory)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        shape: tuple[int, int] | None = None,
        rule: RuleArgument = None,
        boundary: BoundaryArgument = None,
        backend: str = "auto",
        threads: int | None = None,
        max_memory: int | None = None,
        comm: Intracomm | None = None,
    ) -> Self:
        """Like `fastlife.load`, from a file that every rank can see.

        Of a checkpoint, each rank reads only its own rows. The other arguments are those of `random`.
        """

        def read() -> Snapshot:
            return _formats.load(path, rule=rule, boundary=boundary, shape=shape)

        return cls._from_source(team_of(comm), read, backend, threads, max_memory)

    @classmethod
    def _from_source(
        cls,
        team: Team,
        read: Callable[[], Snapshot],
        backend: str,
        threads: int | None,
        max_memory: int | None,
    ) -> Self:
        grid = cls.__new__(cls)

        def prepare() -> tuple[object, ...]:
            with warnings.catch_warnings(action="ignore" if team.rank else None):
                snapshot = read()
            cells, rule, boundary = snapshot.cells, snapshot.rule, snapshot.boundary
            require_bands(boundary)
            assert not isinstance(cells, Tiles)
            kind = select(backend, rule._transition, boundary)
            grid._engine = Bands(team, snapshot, cells.shape)
            grid._engine.fill(cells, kind, threads, max_memory)
            grid._rule, grid._boundary, grid._backend = rule, boundary, kind.backend
            grid.metadata = snapshot.metadata
            return cells.shape, str(rule), boundary.public, snapshot.generation

        team.agreed(prepare, "the board's shape, rule, edges or generation")
        return grid

    def step(self, generations: int = 1, *, verify: bool = False, progress: bool = False) -> Self:
        """Like `Grid.step`. Ctrl-C on any rank stops all of them at one whole generation."""
        engine, team = self._engine, self._engine.team
        generations, verify = team.agreed(
            lambda: (as_count(generations, "generations"), bool(verify)), "generations and verify"
        )
        start, verifier = engine.elapsed, BandVerifier(engine, generations) if verify else None
        with (
            _signals.deferred(signal.SIGINT) as received,
            progress_bar(generations, progress and team.rank == 0) as report,
        ):
            interrupted = False
            while (done := engine.elapsed - start) < generations and not interrupted:
                report(done)
                (verifier or engine).advance(generations - done)
                interrupted = any(team.each(received.copy))
            self._verified += verifier.checked if verifier else 0
        if interrupted:
            raise KeyboardInterrupt
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Like `Grid.save`. Rank 0 writes, and fetches the other ranks' rows a megabyte at a time."""
        self._export(lambda snapshot: _formats.save(snapshot, path))

    def _export(self, writer: Callable[[Snapshot], Result]) -> Result:
        record = self._rule, self._boundary, self.generation, self.metadata
        return on_leader(self._engine, lambda cells: writer(Snapshot(cells, *record)))

    @property
    def generation(self) -> int:
        """The number of the current generation."""
        return self._engine.generation

    @property
    def population(self) -> int:
        """The number of cells on the whole board whose state is not 0. Every rank must ask."""
        return self._engine.population()

    @property
    def bbox(self) -> tuple[int, int, int, int] | None:
        """As for `Grid`. Every rank must ask."""
        box = self._engine.bbox()
        return box and (box.top, box.left, box.bottom, box.right)

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, columns) of the whole board."""
        return self._engine.shape

    @property
    def rule(self) -> Rule:
        """The rule, without a grid suffix."""
        return self._rule

    @property
    def boundary(self) -> str | tuple[str, str]:
        """The edges, in the form that `boundary=` takes."""
        return self._boundary.public

    @property
    def backend(self) -> str:
        """The back end in use, never "auto"."""
        return self._backend

    @property
    def verified(self) -> int:
        """Cell updates that the ranks have checked against the reference, ghost rows included."""
        return self._verified

    def __repr__(self) -> str:
        return (
            f"<DistributedGrid {self._rule}, shape {self.shape}, boundary {self.boundary!r}, "
            f"generation {self.generation}, on {self._engine.team.size} ranks>"
        )


def require_bands(boundary: Boundary) -> None:
    """Refuse edges under which a band of rows needs more than the rows above and below it."""
    if boundary.unbounded or boundary.twisted:
        other = "the expanding plane: give a size" if boundary.unbounded else f"the surface {boundary.public}"
        raise BoardError(f"MPI runs boards with dead, wrap, reflect or mirror edges, not {other}")
