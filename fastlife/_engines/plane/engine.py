"""The engines of the unbounded plane. They share their tiles, and differ in how one is stepped."""

from __future__ import annotations

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Box, Cells, Tiles
from fastlife._cells.tiles import check_within_plane, unique_keys
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import Costs, Job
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
    pool_bytes,
    room_needed,
    set_points,
    set_tiles,
)
from fastlife._engines.tiles.calls import (
    SHARED_STEPS,
    VERIFIED_STEPS,
    VISIT_SECONDS,
    TileCalls,
    populations_from,
    tile_costs,
)
from fastlife._engines.uint8 import plan_block
from fastlife._jit import launch_seconds
from fastlife._rules import Table
from fastlife._rules.model.background import against_background

# Room beyond twice the live tiles, so that a small pattern is not tidied every few generations.
SPARE_TILES = 1024
# Under max_memory, spare tiles take at most this share of it, as a tidy holds two pools.
SPARE_SHARE = 1 / 8
# A pool that never fills is tidied after this many visits a tile, when that costs about 1% more.
VISITS_PER_TIDY = 2048
# Moving this many takes under 0.1 s, so that Ctrl-C is prompt.
TILES_PER_MOVE = 1 << 16
# Fewer tiles than the first stay in the cache. A visit takes as long as reading the flags of the second.
CROWD, TILES_PER_VISIT = 1000, 1024
# Estimates take a pattern to have this many awake tiles.
TYPICAL_TILES = 64
# The changes in population of this many generations are kept, so a period up to that long can be guessed.
LOGGED_GENERATIONS = 1 << 16
# A period is guessed from this many generations in a row that match earlier ones.
MATCHED_GENERATIONS = 64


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
            self._step(limit, counting=False)

    def populations(self, limit: int) -> Integers:
        self._prepare()
        parity, start = self._parity, self.elapsed
        before = [PoolCells(self._pool, each, self._radius).population() for each in (1 - parity, parity)]
        growth = self._step(limit, counting=True)
        if self._asleep:
            self._pool.state[ELAPSED] += growth.shape[1] - (self.elapsed - start)
        return populations_from(before, growth, self.elapsed - start)

    @abstractmethod
    def _step(self, limit: int, counting: bool) -> Integers:
        """Take up to `limit` steps, the first of which has room.

        If `counting`, return each worker's changes in population, for as many steps as were tried.
        """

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
        capacity = self._capacity_for(len(tiles), room)
        try:
            new = new_pool(capacity, self.layers, self.options.max_memory, self._held_bytes)
        except LimitError:
            if room or old.state[AT_LIMIT]:
                raise
            old.state[VISITS] = 0  # The pool has room, and so can go on untidied.
            return
        for start in range(0, len(tiles), TILES_PER_MOVE):
            move_tiles(old, tiles[start : start + TILES_PER_MOVE], new)
        new.state[ELAPSED] = old.state[ELAPSED]
        self._pool = new

    def _capacity_for(self, tiles: int, room: int) -> int:
        """The size of a new pool for so many `tiles`, and `room` for more."""
        spare = tiles + SPARE_TILES
        if (most := self.options.max_memory) is not None:
            tile_bytes = pool_bytes(SPARE_TILES, self.layers) / SPARE_TILES
            spare = min(spare, 1 + int(SPARE_SHARE * most / tile_bytes))
        # A pool that has room does not grow.
        return tiles + room + spare if room else min(tiles + spare, len(self._pool.keys))

    @property
    def _held_bytes(self) -> int:
        return sum(array.nbytes for array in self._pool)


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
        self._calls = TileCalls(self._workers, problem.transition.effort)

    @property
    def depth(self) -> int:
        return VERIFIED_STEPS

    def _step(self, limit: int, counting: bool) -> Integers:
        steps = self._calls.steps_within(limit, self._awake)
        growth = np.zeros((self._workers, steps), np.int64) if counting else self._calls.no_growth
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
            self._work += self._calls.seconds(visits * self.problem.transition.effort, awake)
            return visits

        self._calls.run(run, awake)
        return growth


class Uint8Plane(_TilePlane):
    """Any rule up to radius 16, which a kernel on bytes takes as data."""

    backend = "uint8"
    max_radius: ClassVar = {PLANE: counted.MAX_TILE_RADIUS}

    # Seconds for a visit to a tile.
    _VISIT_SECONDS = 1.5e-6
    # A visit under a rule table takes this many seconds more for each level of its diagram.
    _LEVEL_SECONDS = 4e-7
    # A call makes about this many visits, which take under 0.1 s.
    _CALL_VISITS = 1 << 14

    @classmethod
    def costs(cls, job: Job) -> Costs:
        return tile_costs(job, TYPICAL_TILES * cls._VISIT_SECONDS, TYPICAL_TILES * VISIT_SECONDS)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        (even, even_bytes), (odd, odd_bytes) = (plan_block(rule, TILE) for rule in self._transitions)
        self._plans, self._visit_seconds = (even, odd), self._VISIT_SECONDS
        if isinstance(problem.transition, Table):
            self._visit_seconds += self._LEVEL_SECONDS * len(problem.transition.diagram.levels)
        self._scratch = np.zeros((self._workers, counted.TILE_BYTES + max(even_bytes, odd_bytes)), np.uint8)
        self._log = bytearray()  # the low byte of each recent generation's change in population

    def likely_period(self) -> int | None:
        """The period of the population in the latest generations, if it has one."""
        latest = self._log[-MATCHED_GENERATIONS:]
        earlier = self._log.rfind(latest, 0, -1)
        return len(self._log) - len(latest) - earlier if latest and earlier >= 0 else None

    def _step(self, limit: int, counting: bool) -> Integers:
        pool, awake, start = self._pool, self._awake, self.elapsed
        workers = max(1, min(self._workers, int(awake * self._visit_seconds / (4 * launch_seconds()))))
        # The workers suit the tiles that are awake now, so a call ends before those can change much.
        growth = np.zeros((workers, min(limit, SHARED_STEPS if workers > 1 else 8 * SHARED_STEPS)), np.int64)
        visits = int(pool.state[VISITS])
        counted.run_steps(workers, pool, self._radius, self._plans, self._scratch, self._CALL_VISITS, growth)
        self._work += (int(pool.state[VISITS]) - visits) * self._visit_seconds / workers
        self._log += growth[:, : self.elapsed - start].sum(axis=0).astype(np.uint8).tobytes()
        del self._log[:-LOGGED_GENERATIONS]
        return growth
