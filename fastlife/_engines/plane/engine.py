"""The engines of the unbounded plane. They share their tiles, and differ in how one is stepped."""

from __future__ import annotations

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Cells, Tiles
from fastlife._engines.engine import (
    PLANE,
    Engine,
    Observable,
    Options,
    Problem,
    population,
)
from fastlife._engines.plane import counted, packed
from fastlife._engines.plane.cells import PoolCells, in_reading_order
from fastlife._engines.plane.pool import (
    AT_LIMIT,
    ELAPSED,
    LAST_KEY,
    QUEUED,
    TILES,
    VISITS,
    move_tiles,
    new_pool,
    room_needed,
    set_tiles,
)
from fastlife._engines.uint8 import plan_block
from fastlife._jit import launch_seconds
from fastlife._jit.stalls import StallGuard
from fastlife._rules.background import against_background

# Room beyond twice the live tiles, so that a small pattern is not tidied every few generations.
SPARE_TILES = 1024
# A pool that never fills is tidied after this many visits a tile, when that costs about 1% more.
VISITS_PER_TIDY = 2048
# Moving this many takes under 0.1 s, so that Ctrl-C is prompt.
TILES_PER_MOVE = 1 << 16


class _TilePlane(Engine):
    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        transition, generation = problem.transition, problem.generation
        self._transitions = [against_background(transition, generation + parity) for parity in (0, 1)]
        self._radius, self._workers = transition.radius, options.workers
        self._pool = new_pool(1, self.layers, options.max_memory)
        self._slept = 0  # an even number of generations, of any size, in which nothing was awake
        self._set(cells.tiles())

    @property
    def elapsed(self) -> int:
        return self._slept + int(self._pool.state[ELAPSED])

    def advance(self, limit: int) -> None:
        self._prepare()
        if limit > 1 and self._asleep:
            self._slept += limit // 2 * 2
        else:
            self._step(limit)

    @abstractmethod
    def _step(self, limit: int) -> None:
        """Take up to `limit` steps, the first of which has room."""

    def cells(self) -> PoolCells:
        return PoolCells(self._pool, self._parity, self._radius)

    def write(self, top: int, left: int, board: Cells) -> None:
        cells = self.cells()
        box = board.extent().moved(top - cells.stagger, left - cells.stagger)
        old = cells.stored_under(box)
        rows, columns = (old.keys[:, [axis]] * TILE + np.arange(TILE) for axis in (0, 1))
        inside = np.packbits((columns >= box.left) & (columns < box.right), axis=1, bitorder="little")
        old.bits &= ~(inside.view(np.uint32) * ((rows >= box.top) & (rows < box.bottom)))[:, np.newaxis]
        self._set(Tiles.union([old, Tiles.from_board(board, box.top, box.left)], self.layers))

    @property
    def _parity(self) -> int:
        return int(self._pool.state[ELAPSED]) & 1

    @property
    def _awake(self) -> int:
        return int(self._pool.state[QUEUED + self._parity])

    @property
    def _asleep(self) -> bool:
        return not (self._pool.state[QUEUED] or self._pool.state[QUEUED + 1])

    def _set(self, tiles: Tiles) -> None:
        keys, bits = tiles.keys, tiles.bits
        # Each tile needs its three readers, but in a crowd most of those are among `keys` already.
        neighbours = np.count_nonzero((np.diff(keys, axis=0) == (0, 1)).all(axis=1))
        room = 4 * len(keys) - 2 * int(neighbours) + 1
        if self._pool.state[TILES] + room > len(self._pool.keys):
            self._tidy(room)
        # Any other layout, or a read-only array, would compile the kernel again.
        set_tiles(self._pool, np.require(keys, None, ["C", "W"]), np.require(bits, None, ["C", "W"]))

    def _prepare(self) -> None:
        state = self._pool.state
        if state[AT_LIMIT] or state[VISITS] > (1 if self._asleep else VISITS_PER_TIDY) * state[TILES]:
            self._tidy(0)
        if self._pool.state[AT_LIMIT] and self._has_cells_at_limit():
            raise LimitError("the pattern has reached the edge of the plane, where coordinates are ±2^62")
        while (needed := int(room_needed(self._pool.state))) > len(self._pool.keys):
            self._tidy(needed - int(self._pool.state[TILES]))

    def _has_cells_at_limit(self) -> bool:
        """Tiles there may also be empty, as when the user has erased what reached them."""
        pool = self._pool
        return bool(pool.bits[self._parity, (abs(pool.keys) > LAST_KEY).any(axis=1)].any())

    def _tidy(self, room: int) -> None:
        """Move to a new pool, leaving behind the tiles that are empty and asleep."""
        old, count = self._pool, self._pool.state[TILES]
        used = old.queued[:, :count].any(axis=0) | old.bits[:, :count].any(axis=(0, 2, 3))
        tiles = in_reading_order(old, np.flatnonzero(used))
        capacity = 2 * len(tiles) + room + SPARE_TILES
        # A pool that has room does not grow, so a pattern that fits max_memory goes on fitting.
        new = new_pool(
            capacity if room else min(capacity, len(old.keys)), self.layers, self.options.max_memory
        )
        for start in range(0, len(tiles), TILES_PER_MOVE):
            move_tiles(old, tiles[start : start + TILES_PER_MOVE], new)
        new.state[ELAPSED] = old.state[ELAPSED]
        self._pool = new


class PackedPlane(_TilePlane):
    """Radius-1 rules, by their circuits."""

    backend = "packed"
    max_radius: ClassVar = {PLANE: 1}
    compile_seconds = 3.0

    # A visit to a tile takes about this long, and a call makes at most 0.1 s of them.
    _VISIT_SECONDS, _CALL_VISITS, _CALL_STEPS = 2e-8, 1 << 22, 1 << 16
    # The first calls are shorter, so that the run can soon choose its engine again.
    _FIRST_CALL_VISITS = 1 << 15
    # Each shared step may wait for the scheduler, so a call takes few.
    _SHARED_STEPS = 32

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._guard = StallGuard(good_pace=4 * self._VISIT_SECONDS * self.layers)
        self._call_visits = self._FIRST_CALL_VISITS

    @property
    def depth(self) -> int:
        return 16  # enough for tiles to fall asleep and wake within a verified pass

    def observe(self, limit: int, observables: tuple[Observable, ...]) -> NDArray[np.int64]:
        if observables != (population,):
            return super().observe(limit, observables)
        self._prepare()
        parity, start = self._parity, self.elapsed
        growth = np.zeros((self._workers, self._call_steps(limit)), np.int64)
        before = [PoolCells(self._pool, each, self._radius).population() for each in (1 - parity, parity)]
        self._run(growth.shape[1], growth)
        counts: NDArray[np.int64] = growth.sum(axis=0)
        for first in (0, 1):
            counts[first::2] = before[first] + counts[first::2].cumsum()
        if self._asleep:
            self._pool.state[ELAPSED] += len(counts) - (self.elapsed - start)
        return counts[np.newaxis, : self.elapsed - start]

    def _step(self, limit: int) -> None:
        self._run(self._call_steps(limit), np.empty((self._workers, 0), np.int64))

    def _run(self, steps: int, growth: NDArray[np.int64]) -> None:
        even, odd = (
            packed.tile_loop(self._transitions[parity], parity, growth.size > 0) for parity in (0, 1)
        )
        pool, loops = self._pool, (even.address, odd.address)

        def run(alone: bool) -> int:
            workers, visits = 1 if alone else self._workers, pool.state[VISITS]
            packed.run_steps(workers, pool, loops, steps, self._call_visits, self._share, growth)
            return int(pool.state[VISITS] - visits)

        if self._is_crowded:
            self._guard.run(run)
        else:
            run(alone=True)
        self._call_visits = min(self._call_visits * 9 // 8, self._CALL_VISITS)

    def _call_steps(self, limit: int) -> int:
        return min(limit, self._SHARED_STEPS if self._is_crowded else self._CALL_STEPS)

    @property
    def _share(self) -> int:
        """The fewest tiles that repay a thread."""
        return int(5 * launch_seconds() / self._VISIT_SECONDS)

    @property
    def _is_crowded(self) -> bool:
        return self._workers > 1 and self._awake >= 2 * self._share


class Uint8Plane(_TilePlane):
    """Any neighbourhood up to radius 16, by counting in bytes."""

    backend = "uint8"
    max_radius: ClassVar = {PLANE: counted.MAX_TILE_RADIUS}

    _VISIT_SECONDS = 2e-6

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._plans, scratch_bytes = zip(*(plan_block(rule, TILE) for rule in self._transitions), strict=True)
        self._scratch = np.empty((self._workers, counted.TILE_BYTES + max(scratch_bytes)), np.uint8)

    def _step(self, limit: int) -> None:
        workers = max(1, min(self._workers, int(self._awake * self._VISIT_SECONDS / (4 * launch_seconds()))))
        counted.run_step(workers, self._pool, self._radius, self._plans[self._parity], self._scratch)
