"""The engines of the unbounded plane. They share their tiles, and differ in how one is stepped."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Box, Cells, Tiles
from fastlife._cells.tiles import check_within_plane, unique_keys
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import PASS_SECONDS, Costs, Job
from fastlife._engines.base.problem import PLANE, Options, Problem
from fastlife._engines.plane import counted, packed
from fastlife._engines.plane.cells import PoolCells, in_reading_order
from fastlife._engines.plane.pool import (
    AT_LIMIT,
    ELAPSED,
    LAST_KEY,
    QUEUED,
    TILES,
    VISITS,
    find_used,
    move_tiles,
    new_pool,
    room_needed,
    set_points,
    set_tiles,
)
from fastlife._engines.tiles.calls import (
    VERIFIED_STEPS,
    VISIT_SECONDS,
    TileCalls,
    populations_from,
    tile_costs,
)
from fastlife._engines.uint8 import plan_block
from fastlife._jit import launch_seconds
from fastlife._rules.model.background import against_background

# Room beyond twice the live tiles, so that a small pattern is not tidied every few generations.
SPARE_TILES = 1024
# A pool that never fills is tidied after this many visits a tile, when that costs about 1% more.
VISITS_PER_TIDY = 2048
# Moving this many takes under 0.1 s, so that Ctrl-C is prompt.
TILES_PER_MOVE = 1 << 16
# Fewer tiles than the first stay in the cache. A visit takes as long as reading the flags of the second.
CROWD, TILES_PER_VISIT = 1000, 1024
# Estimates take a pattern to have this many awake tiles.
TYPICAL_TILES = 64


class _TilePlane(Engine):
    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        transition, generation = problem.transition, problem.generation
        self._transitions = [against_background(transition, generation + parity) for parity in (0, 1)]
        self._radius, self._workers = transition.radius, options.workers
        self._pool = new_pool(1, self.layers, options.max_memory)
        self._slept = 0  # an even number of generations, of any size, in which nothing was awake
        self._work = 0.0
        self._set(Tiles.of(cells))

    @property
    def elapsed(self) -> int:
        return self._slept + int(self._pool.state[ELAPSED])

    @property
    def work(self) -> float:
        return self._work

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

    def write_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        if len(rows):
            check_within_plane(
                Box(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)
            )
            self._set_points(rows, columns, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        check_within_plane(Box(row, column, row + 1, column + 1))
        self._set_points(np.array([row]), np.array([column]), np.array([state], np.uint8))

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
        self._make_room(tiles.keys)
        # Any other layout, or a read-only array, would compile the kernel again.
        keys, bits = np.require(tiles.keys, None, ["C", "W"]), np.require(tiles.bits, None, ["C", "W"])
        set_tiles(self._pool, keys, bits)

    def _set_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        stagger = self._radius * self._parity
        if self._pool.state[TILES] + 4 * len(rows) >= len(self._pool.keys):
            self._make_room(unique_keys((rows - stagger) // TILE, (columns - stagger) // TILE)[0])
        set_points(self._pool, stagger, rows, columns, states)

    def _make_room(self, keys: Integers) -> None:
        # Each tile needs its three readers, but in a crowd most of those are among `keys` already.
        neighbours = np.count_nonzero((np.diff(keys, axis=0) == (0, 1)).all(axis=1))
        room = 4 * len(keys) - 2 * int(neighbours) + 1
        if self._pool.state[TILES] + room > len(self._pool.keys):
            self._tidy(room)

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
        used = np.zeros(count, np.uint8)
        if count > 1:  # so that a short run never waits for this kernel
            find_used(old, used)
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

    @classmethod
    def costs(cls, job: Job) -> Costs:
        return tile_costs(job, TYPICAL_TILES * VISIT_SECONDS, TYPICAL_TILES * VISIT_SECONDS)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._calls = TileCalls(self._workers, self.layers)

    @property
    def depth(self) -> int:
        return VERIFIED_STEPS

    def populations(self, limit: int) -> Integers:
        self._prepare()
        parity, start = self._parity, self.elapsed
        growth = np.zeros((self._workers, self._calls.steps_within(limit, self._awake)), np.int64)
        before = [PoolCells(self._pool, each, self._radius).population() for each in (1 - parity, parity)]
        self._run(growth.shape[1], growth)
        if self._asleep:
            self._pool.state[ELAPSED] += growth.shape[1] - (self.elapsed - start)
        return populations_from(before, growth, self.elapsed - start)

    def _step(self, limit: int) -> None:
        self._run(self._calls.steps_within(limit, self._awake), self._calls.no_growth)

    def _run(self, steps: int, growth: NDArray[np.int64]) -> None:
        crowded = self._awake >= max(CROWD, int(self._pool.state[TILES]) // TILES_PER_VISIT)
        even, odd = (
            packed.waking_loop(self._transitions[parity], parity, growth.size > 0, crowded)
            for parity in (0, 1)
        )
        pool, awake, loops = self._pool, self._awake, (even.address, odd.address)

        def run(workers: int, visits: int, least: int) -> int:
            before = pool.state[VISITS]
            packed.run_steps(workers, pool, loops, crowded, steps, visits, least, growth)
            visits = int(pool.state[VISITS] - before)
            self._work += self._calls.seconds(visits * self.layers, awake)
            return visits

        self._calls.run(run, awake)


class Uint8Plane(_TilePlane):
    """Any neighbourhood up to radius 16, by counting in bytes."""

    backend = "uint8"
    max_radius: ClassVar = {PLANE: counted.MAX_TILE_RADIUS}

    _VISIT_SECONDS = 2e-6

    @classmethod
    def costs(cls, job: Job) -> Costs:
        costs = tile_costs(
            job, PASS_SECONDS + TYPICAL_TILES * cls._VISIT_SECONDS, TYPICAL_TILES * VISIT_SECONDS
        )
        return costs._replace(tally=math.inf)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._plans, scratch_bytes = zip(*(plan_block(rule, TILE) for rule in self._transitions), strict=True)
        self._scratch = np.empty((self._workers, counted.TILE_BYTES + max(scratch_bytes)), np.uint8)

    def _step(self, limit: int) -> None:
        workers = max(1, min(self._workers, int(self._awake * self._VISIT_SECONDS / (4 * launch_seconds()))))
        self._work += self._awake * self._VISIT_SECONDS / workers
        counted.run_step(workers, self._pool, self._radius, self._plans[self._parity], self._scratch)
