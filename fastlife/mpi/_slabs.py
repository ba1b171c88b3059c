"""An engine that gives each rank a slab of rows, which the rank steps in an ordinary run."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Self

from fastlife._base import memory
from fastlife._base.errors import FastlifeError, LimitError, VerificationError
from fastlife._cells import Bitmap, Box, Cells, Snapshot, enclosing
from fastlife._engines import Engine, Options, Problem
from fastlife._rules.model.noise import Place
from fastlife._run.run import Hook, Run
from fastlife.mpi._layout import Layout
from fastlife.mpi._team import Team, library, wait_until


class SlabEngine(Engine):
    """Steps a board of which each rank holds a slab.

    Every rank must make the same calls. Only the constructor and `read_own` involve no other rank.
    """

    backend = "mpi"  # Each rank's own run has the back end that the user sees.

    def __init__(self, team: Team, snapshot: Snapshot, options: Options) -> None:
        super().__init__(Problem.of(snapshot), snapshot.cells, options)
        self.team, self.shape = team, snapshot.cells.extent().shape
        self.layout = Layout(self.shape[0], team.size, snapshot.rule.radius, snapshot.boundary.rows == "wrap")
        self._own, self._held = self.layout.slab(team.rank), self.layout.extent(team.rank)
        self._ghosts = self.layout.ghosts(team.rank)
        self._lent = [
            (rank, piece.rows)
            for rank in range(team.size)
            for piece in self.layout.ghosts(rank)
            if piece.owner == team.rank
        ]
        self.local = self._start_local(snapshot) if self._own else None
        self.local_hooks: tuple[Hook, ...] = ()
        self._elapsed = 0
        self._ghost_life = 0  # generations until the ghost rows must be renewed
        self._torn = False  # whether a pass is unfinished, so that the ranks may differ in generation

    @property
    def elapsed(self) -> int:
        return self._elapsed

    def advance(self, limit: int) -> None:
        self._require_whole()
        self._torn = True
        if not self._ghost_life:
            self._exchange()
            self._ghost_life = self.layout.generations
        generations = min(limit, self._ghost_life)
        self.team.each(lambda: self._step_locally(generations))
        self._ghost_life -= generations
        self._elapsed += generations
        self._torn = False

    def cells(self) -> Cells:
        self._require_whole()
        return _SharedBoard(self)

    def write(self, top: int, left: int, board: Cells) -> None:
        raise FastlifeError("a board that ranks share cannot be edited")

    def copy(self) -> Self:
        twin = copy.copy(self)

        def copy_local() -> None:
            twin.local = self.local and self.local.copy()

        self.team.each(copy_local)
        return twin

    def read_own(self, box: Box) -> Bitmap:
        assert self.local
        return self.local.cells().read(box.moved(-self._held.start, 0))

    def _start_local(self, snapshot: Snapshot) -> Run:
        max_memory, sharers = self.options.max_memory, self.team.ranks_on_host
        is_shared = max_memory is None and sharers > 1
        if is_shared:
            # Untouched pages look free, so every rank on the host would count the same memory as its own.
            max_memory = memory.shared_room() // sharers
        options = Options(self.options.backend, self.options.threads or self.team.threads, max_memory)
        noise = snapshot.noise and snapshot.noise._at(Place(top=self._held.start, height=self.shape[0]))
        rows = _Rows(snapshot.cells, self._own, self._held)
        try:
            return Run(dataclasses.replace(snapshot, cells=rows, noise=noise), options)
        except LimitError as error:
            share = f" for each of the {sharers} ranks on this host" if is_shared else ""
            raise LimitError(f"a rank's slab does not fit: {error}{share}") from None

    def _require_whole(self) -> None:
        if self._torn:
            raise FastlifeError(
                "a step failed and left the ranks at different generations; load a checkpoint"
            )

    def _exchange(self) -> None:
        """Renew the ghost rows from the ranks that own them.

        Messages need no tags: MPI keeps their order between two ranks, and both list their pieces in one
        order.
        """
        if self.local is None:
            return
        comm, width = self.team.comm, self.shape[1]
        incoming = [(piece, Bitmap.empty((len(piece.rows), width), self.layers)) for piece in self._ghosts]
        outgoing = [(rank, self.read_own(Box(rows.start, 0, rows.stop, width))) for rank, rows in self._lent]
        requests = [comm.Irecv(bitmap.words, piece.owner, 0) for piece, bitmap in incoming]
        requests += [comm.Isend(bitmap.words, rank, 0) for rank, bitmap in outgoing]
        wait_until(lambda: library().Request.Testall(requests))
        for piece, bitmap in incoming:
            self.local.write(piece.place - self._held.start, 0, bitmap)

    def _step_locally(self, generations: int) -> None:
        try:
            if self.local:
                self.local.step(generations, *self.local_hooks)
        except VerificationError as error:
            row, column = error.cell
            raise VerificationError(
                error.generation, ((self._held.start + row) % self.shape[0], column)
            ) from None


class _Rows(Cells):
    """The rows `held` of a board. Only those that are also `own` are read from it, and the rest are dead."""

    def __init__(self, board: Cells, own: range, held: range) -> None:
        width = board.extent().width
        self._board, self._own, self._top = board, Box(own.start, 0, own.stop, width), held.start
        self.shape, self.layers = (len(held), width), board.layers

    def read(self, box: Box) -> Bitmap:
        window, box = Bitmap.empty(box.shape, self.layers), box.moved(self._top, 0)
        if part := box.intersection(self._own):
            window.write(part.top - box.top, 0, self._board.read(part))
        return window


class _SharedBoard(Cells):
    """The whole board. All ranks together can count it, but each can read only its own rows."""

    def __init__(self, engine: SlabEngine, read: Callable[[Box], Bitmap] | None = None) -> None:
        self._engine, self.shape, self.layers = engine, engine.shape, engine.layers
        self._own, self._read = engine.layout.slab(engine.team.rank), read or engine.read_own

    def read(self, box: Box) -> Bitmap:
        return self._read(box)

    def frozen(self) -> Cells:
        rows = _Rows(self, self._own, self._own).frozen()
        return _SharedBoard(self._engine, lambda box: rows.read(box.moved(-self._own.start, 0)))

    def differing(self, other: Cells) -> Cells:
        return _SharedBoard(self._engine, super().differing(other).read)

    def population(self) -> int:
        return sum(self._engine.team.each(_Rows(self, self._own, self._own).population))

    def bbox(self) -> Box | None:
        def own() -> Box | None:
            box = _Rows(self, self._own, self._own).bbox() if self._own else None
            return box and box.moved(self._own.start, 0)

        return enclosing(self._engine.team.each(own))
