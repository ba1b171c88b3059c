"""A board stepped as one band of rows on each rank, in an ordinary engine."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_count
from fastlife._base.errors import FastlifeError, LimitError, VerificationError
from fastlife._cells import Bitmap, Board, Box, Snapshot, bands, enclosing
from fastlife._engines import Capability, Engine
from fastlife._jit import thread_count
from fastlife._run.verification import Verifier
from fastlife.mpi._layout import Layout
from fastlife.mpi._team import Team, library, wait_until


class Bands:
    """The calls of an engine, made by every rank together. Only `fill` and `read_own` are local."""

    def __init__(self, team: Team, snapshot: Snapshot, shape: tuple[int, int]) -> None:
        self.team, self.shape = team, shape
        self.elapsed = 0
        self._transition, self._boundary = snapshot.rule._transition, snapshot.boundary
        self._first_generation = snapshot.generation
        self.layers = self._transition.layers
        self.layout = layout = Layout(
            shape[0], team.size, self._transition.radius, self._boundary.rows == "wrap"
        )
        self._band, self._extent = layout.band(team.rank), layout.extent(team.rank)
        self._ghosts = layout.ghosts(team.rank)
        self._lent = [
            (rank, piece.rows)
            for rank in range(team.size)
            for piece in layout.ghosts(rank)
            if piece.owner == team.rank
        ]
        self._engine: Engine
        self._ghost_life = 0  # generations until the ghost rows must be renewed
        self._torn = False

    @property
    def generation(self) -> int:
        return self._first_generation + self.elapsed

    def fill(self, cells: Board, kind: Capability, threads: int | None, max_memory: int | None) -> None:
        """Make this rank's engine, and read only its own rows into it."""
        workers = thread_count(self.team.threads if threads is None else threads)
        sharers = self.team.ranks_on_host if max_memory is None else 1
        if max_memory is not None:
            max_memory = as_count(max_memory, "max_memory", 1)
        elif sharers > 1:
            # Untouched pages look free, so each rank alone would find room that is there only once.
            max_memory = memory.shared_room() // sharers
        if not self._band:
            return
        shape = len(self._extent), self.shape[1]
        try:
            self._engine = kind.engine(shape, self._transition, self._boundary, workers, max_memory)
        except LimitError as error:
            share = f" for each of the {sharers} ranks on this host" if sharers > 1 else ""
            raise LimitError(f"a rank's band does not fit: {error}{share}") from None
        for box in self._own_boxes():
            self._engine.write(box.top - self._extent.start, 0, cells.read(box))

    def advance(self, limit: int, verifier: Verifier | None = None) -> None:
        """Step at least one generation and at most `limit`."""
        self.require_whole()
        self._torn = True
        if not self._ghost_life:
            self._exchange()
            self._ghost_life = self.layout.generations
        generations = min(limit, self._ghost_life)
        self.team.each(lambda: self._step_locally(generations, verifier))
        self._ghost_life -= generations
        self.elapsed += generations
        self._torn = False

    def census(self, limit: int) -> NDArray[np.int64]:
        """One generation at a time, since the kernel's own counts would include the ghost rows."""
        self.advance(1)
        return np.array([self.population()])

    def population(self) -> int:
        self.require_whole()
        return sum(self.team.each(lambda: sum(self.read_own(box).population() for box in self._own_boxes())))

    def bbox(self) -> Box | None:
        def own() -> Box | None:
            found = ((box.top, self.read_own(box).bbox()) for box in self._own_boxes())
            return enclosing(box.moved(top, 0) for top, box in found if box)

        self.require_whole()
        return enclosing(self.team.each(own))

    def read_own(self, box: Box) -> Bitmap:
        return self._engine.read(box.moved(-self._extent.start, 0))

    def require_whole(self) -> None:
        if self._torn:
            raise FastlifeError(
                "a step failed and left the ranks at different generations; load a checkpoint"
            )

    def local_verifier(self, generations: int) -> Verifier | None:
        if not self._band:
            return None
        return Verifier(self._engine, self._transition, self._boundary, self.generation, generations)

    def _own_boxes(self) -> list[Box]:
        pieces = bands((len(self._band), self.shape[1]), self.layers)
        return [box.moved(self._band.start, 0) for box in pieces]

    def _exchange(self) -> None:
        """MPI keeps the order of messages between two ranks, and both list their pieces in one order."""
        comm, width = self.team.comm, self.shape[1]
        incoming = [(piece, Bitmap.empty((len(piece.rows), width), self.layers)) for piece in self._ghosts]
        outgoing = [(rank, self.read_own(Box(rows.start, 0, rows.stop, width))) for rank, rows in self._lent]
        requests = [comm.Irecv(bitmap.words, piece.owner, 0) for piece, bitmap in incoming]
        requests += [comm.Isend(bitmap.words, rank, 0) for rank, bitmap in outgoing]
        wait_until(lambda: library().Request.Testall(requests))
        for piece, bitmap in incoming:
            self._engine.write(piece.place - self._extent.start, 0, bitmap)

    def _step_locally(self, generations: int, verifier: Verifier | None) -> None:
        if not self._band:
            return
        end = self._engine.elapsed + generations
        try:
            while self._engine.elapsed < end:
                (verifier or self._engine).advance(end - self._engine.elapsed)
        except VerificationError as error:
            row, column = error.cell
            raise VerificationError(
                error.generation, ((self._extent.start + row) % self.shape[0], column)
            ) from None


class BandVerifier:
    """Like Verifier: each rank checks its own kernel against the reference."""

    def __init__(self, board: Bands, generations: int) -> None:
        self._board, self._local = board, board.local_verifier(generations)

    def advance(self, limit: int) -> None:
        self._board.advance(limit, self._local)

    @property
    def checked(self) -> int:
        return sum(self._board.team.each(lambda: self._local.checked if self._local else 0))
