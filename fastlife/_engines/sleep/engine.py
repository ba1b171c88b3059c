"""The engine for quiet boards."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from random import Random
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bits, Integers
from fastlife._base.errors import VerificationError
from fastlife._cells import TILE, Cells
from fastlife._cells.points import set_cells
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.problem import BOARD, SURFACE, Options, Problem
from fastlife._engines.sleep.border import find_border
from fastlife._engines.sleep.layout import MARGIN, TiledCells, tile_grid
from fastlife._engines.sleep.steps import (
    ELAPSED,
    GHOSTS,
    GROUP,
    IDLE,
    LAST_VISITS,
    SCRATCH_WORDS,
    VISITS,
    Board,
    changed_by_visits,
    run_steps,
    tile_loop,
)
from fastlife._engines.tiles.calls import (
    VERIFIED_STEPS,
    VISIT_SECONDS,
    TileCalls,
    populations_from,
    tile_costs,
)

# The most awake tiles that `seams` offers to the verifier.
_SEAMS = 64
# The tiles that an audit checks between two looks at the clock.
_AUDITED_TILES = 1 << 14
# About this share of the tiles of settled ash is awake.
_AWAKE_SHARE = 0.03
# Renewing this many ghost cells takes as long as one visit.
_GHOSTS_PER_VISIT = 8


class SleepingEngine(Engine):
    """Skips tiles whose surroundings match those of two generations ago."""

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}
    sleeps, compile_seconds = True, 3.0

    @classmethod
    def costs(cls, job: Job) -> Costs:
        tiles = job.cells / TILE**2
        return tile_costs(job, VISIT_SECONDS * (1 + _AWAKE_SHARE * tiles), VISIT_SECONDS * tiles)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._shape, self._grid = cells.extent().shape, tile_grid(cells.extent().shape)
        self._require_memory()
        self._border = find_border(self._shape, problem.boundary)
        groups = -(-math.prod(self._grid) // GROUP)
        self._board = Board(
            self._new_buffer(),
            self._new_buffer(),
            awake=memory.zeros((2, groups * GROUP), np.uint8),
            groups=np.zeros((2, groups + GROUP), np.uint8),
            stale=np.zeros(self._border.masks.shape[1] + GROUP, np.uint8),
            state=np.zeros(IDLE + 1, np.int64),
        )
        self._slept = 0  # an even number of generations, of any size, in which nothing was awake
        # The populations of the generation before and of this one, if the last pass counted them.
        self._populations: list[int] | None = None
        self._calls = TileCalls(options.workers, problem.transition.effort)
        self._scratch = memory.zeros((options.workers, SCRATCH_WORDS), np.uint32)
        if problem.transition.fills_space:  # Under B0, even empty tiles change.
            self._wake_all()
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        return self._slept + int(self._board.state[ELAPSED])

    @property
    def work(self) -> float:
        state = self._board.state
        return float(VISIT_SECONDS * (state.item(VISITS) + state.item(GHOSTS) / _GHOSTS_PER_VISIT))

    @property
    def depth(self) -> int:
        return VERIFIED_STEPS

    def advance(self, limit: int) -> None:
        if limit > 1 and self._is_asleep:
            self._slept += limit // 2 * 2
        else:
            self._run(self._steps_within(limit), self._calls.no_growth)

    def populations(self, limit: int) -> Integers:
        parity, start = self._parity, self.elapsed
        before = self._populations or [self._cells(each).population() for each in (1 - parity, parity)]
        growth = np.zeros((self._calls.workers, self._steps_within(limit)), np.int64)
        self._run(growth.shape[1], growth)
        if self._is_asleep:
            self._board.state[ELAPSED] += growth.shape[1] - (self.elapsed - start)
        counts = populations_from(before, growth, self.elapsed - start)
        self._populations = [*before, *counts[-2:].tolist()][-2:]
        return counts

    def cells(self) -> TiledCells:
        return self._cells(self._parity)

    def write(self, top: int, left: int, board: Cells) -> None:
        cells = self.cells()
        for box, bits in cells.edited(top, left, board):
            rows, columns = np.nonzero((cells.bits[box.slices] != bits).any(axis=(2, 3)))
            self._wake_for_edit((box.top + rows) * self._grid[1] + box.left + columns)
            cells.bits[box.top + rows, box.left + columns] = bits[rows, columns]

    def write_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        cells = self.cells()
        rows, columns = rows + cells.origin, columns + cells.origin
        tiles = (rows >> 5) * self._grid[1] + (columns >> 5)
        self._wake_for_edit(tiles)
        # As a bitmap, each layer of a tile is one row of 1,024 cells.
        words = cells.bits.view(np.uint64).reshape(-1, self.layers, TILE // 2).swapaxes(0, 1)
        set_cells(words, tiles, (rows & 31) << 5 | columns & 31, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        parity = self._parity
        row, column = row + MARGIN - parity, column + MARGIN - parity
        self._wake_for_edit((row >> 5) * self._grid[1] + (column >> 5))
        words, bit = self._buffer(parity), 1 << column % TILE
        for layer in range(self.layers):
            place = row >> 5, column >> 5, layer, row % TILE
            words[place] = words.item(place) & ~bit | bit * (state >> layer & 1)

    def copy(self) -> Self:
        self._require_memory()
        twin = copy.copy(self)
        twin._board = Board._make(map(_aligned_copy, self._board))
        twin._calls = TileCalls(self._calls.workers, self.problem.transition.effort)
        twin._scratch = memory.zeros(self._scratch.shape, np.uint32)
        return twin

    def release_spare(self) -> None:
        self._wake_all()
        board, spare = self._board, self._new_buffer()
        self._board = board._replace(even=spare) if self._parity else board._replace(odd=spare)

    def seams(self) -> list[tuple[int, int]]:
        """The corners of awake tiles, where a neighbour must wake if anything crosses."""
        awake = np.flatnonzero(self._board.awake[self._parity])
        rows, columns = np.divmod(awake[:: len(awake) // _SEAMS + 1], self._grid[1])
        return [*zip((TILE * rows - MARGIN).tolist(), (TILE * columns - MARGIN).tolist(), strict=True)]

    def audit(self, pick: Random, is_late: Callable[[], bool]) -> None:
        """Step the sleeping tiles, and raise VerificationError if one of them changes.

        The next step would skip that tile, and so would get it wrong.
        """
        parity, (height, width) = self._parity, self._grid
        loop = tile_loop(self.problem.transition, parity, False)
        firsts = list(range(width + 1, (height - 1) * width - 1, _AUDITED_TILES))
        pick.shuffle(firsts)
        for first in firsts:
            stop = min(first + _AUDITED_TILES, (height - 1) * width - 1)
            tiles = first + np.flatnonzero(self._board.awake[parity, first:stop] == 0)
            if stored := changed_by_visits(loop, self._board, self._border, parity, tiles):
                origin = MARGIN - (1 - parity)
                raise VerificationError(self.generation + 1, (stored[0] - origin, stored[1] - origin))
            if is_late():
                return

    @property
    def _parity(self) -> int:
        return int(self._board.state.item(ELAPSED)) & 1

    @property
    def _is_asleep(self) -> bool:
        return bool(self._board.state[IDLE] >= 2)

    def _buffer(self, parity: int) -> Bits:
        return self._board.odd if parity else self._board.even

    def _cells(self, parity: int) -> TiledCells:
        known = self._populations[parity == self._parity] if self._populations else None
        return TiledCells(self._buffer(parity), self._shape, parity, known)

    def _require_memory(self) -> None:
        nbytes = math.prod(self._grid) * (2 * 4 * TILE * self.layers + 6)
        memory.require(nbytes, "a board of {} x {} cells".format(*self._shape), self.options.max_memory)

    def _new_buffer(self) -> Bits:
        return memory.zeros((*self._grid, self.layers, TILE), np.uint32)

    def _steps_within(self, limit: int) -> int:
        return self._calls.steps_within(limit, int(self._board.state[LAST_VISITS]))

    def _run(self, steps: int, growth: NDArray[np.int64]) -> None:
        even, odd = (tile_loop(self.problem.transition, parity, growth.size > 0) for parity in (0, 1))
        state, loops, self._populations = self._board.state, (even.address, odd.address), None
        before = int(state[VISITS])

        def run(workers: int, visits: int, least: int) -> int:
            run_steps(workers, self._board, self._border, loops, steps, visits, least, self._scratch, growth)
            return int(state[VISITS]) - before

        self._calls.run(run, int(state[LAST_VISITS]))

    def _wake_for_edit(self, tiles: Integers | int) -> None:
        """Wake `tiles` and their readers for an edit.

        Call this before the edit. If the edit is then interrupted, waking too much has done no harm.
        """
        board, parity, self._populations = self._board, self._parity, None
        board.state[IDLE] = 0
        board.stale[self._border.numbers[tiles]] = 1
        # An edited tile no longer follows from its inputs, so it must be computed again even if they repeat.
        board.awake[1 - parity, tiles] = board.groups[1 - parity, tiles // GROUP] = 1
        for distance in (0, 1, self._grid[1], self._grid[1] + 1):
            readers = tiles + distance if parity else tiles - distance
            board.awake[parity, readers] = board.groups[parity, readers // GROUP] = 1

    def _wake_all(self) -> None:
        board, (height, width), self._populations = self._board, self._grid, None
        board.state[IDLE] = 0
        board.awake[:, : height * width].reshape(2, height, width)[:, 1:-1, 1:-1] = 1
        board.groups[:, :-GROUP] = 1


def _aligned_copy(array: Any) -> NDArray[Any]:
    twin = memory.zeros(array.shape, array.dtype)
    twin[...] = array
    return twin
