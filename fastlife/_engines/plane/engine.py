"""The engines of the unbounded plane. They share their tiles, and differ in how one is stepped."""

from __future__ import annotations

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Box, Cells, PlaneCells, Tiles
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
    Pool,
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
from fastlife._rules import Table, Transition
from fastlife._rules.model.background import against_background

# Room beyond twice the live tiles, so that a small pattern is not tidied every few generations.
SPARE_TILES = 1024
# A pool that is likely to be dropped after one step has this many spare tiles, and one for each generation.
FEWEST_SPARE_TILES = 32
# After a step, a pool that uses at most this many tiles is dropped, and the cells are kept as plain tiles.
MOST_RESTING_TILES = 256
# A grid that has been stepped more often than this keeps its pool, as it is likely to be stepped again.
MOST_RESTS = 4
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
    """The cells *rest* as plain data, with no pool, until they are stepped or edited."""

    _pool: Pool
    _corner: tuple[int, int]  # where cell (0, 0) of the even buffers lies
    _uncounted: int  # the generations, of any number, that passed before this pool or while it slept

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        if isinstance(cells, PlaneCells) and cells.is_tree:
            cells = cells.frozen()
        else:
            cells = cells.placed() if isinstance(cells, PlaneCells) else Tiles.of(cells)
        # The cells and the generations that have elapsed. While this is set, nothing else describes them.
        self._resting: tuple[PlaneCells, int] | None = cells.with_layers(self.layers), 0
        self._work, self._rests = 0.0, 0
        if options.max_memory is not None or cells.is_vast:
            self.reserve()

    @property
    def elapsed(self) -> int:
        return self._resting[1] if self._resting else self._uncounted + self._pool.state.item(ELAPSED)

    @property
    def work(self) -> float:
        return self._work

    def reserve(self) -> None:
        self._leave_rest(SPARE_TILES)

    def rest(self) -> None:
        if self._resting or self._rests >= MOST_RESTS or self._pool.state.item(TILES) > MOST_RESTING_TILES:
            return
        self._resting = self.cells().placed(), self.elapsed
        self._rests += 1
        self._drop_pool()

    def advance(self, limit: int) -> None:
        self._prepare(limit)
        if limit > 1 and self._asleep:
            self._uncounted += limit // 2 * 2
        else:
            self._step(limit, counting=False)

    def populations(self, limit: int) -> Integers:
        self._prepare(limit)
        parity, start = self._parity, self.elapsed
        before = [PoolCells(self._pool, each, self._corner).population() for each in (1 - parity, parity)]
        growth = self._step(limit, counting=True)
        if self._asleep:
            self._pool.state[ELAPSED] += growth.shape[1] - (self.elapsed - start)
        return populations_from(before, growth, self.elapsed - start)

    @abstractmethod
    def _step(self, limit: int, counting: bool) -> Integers:
        """Take up to `limit` steps, the first of which has room.

        If `counting`, return each worker's changes in population, for as many steps as were tried.
        """

    @abstractmethod
    def _get_ready(self, transitions: list[Transition]) -> None:
        """Make what `_step` needs beside the pool. `transitions` has the rule for a step from each parity."""

    def _drop_pool(self) -> None:
        del self._pool

    def cells(self) -> PlaneCells:
        return self._resting[0] if self._resting else self._pool_cells()

    def write(self, top: int, left: int, board: Cells) -> None:
        check_within_plane(board.extent().moved(top, left))
        self.reserve()
        cells = self._pool_cells()
        box = board.extent().moved(top - cells.corner[0], left - cells.corner[1])
        old = cells.stored_under(box)
        old.bits &= ~old.mask_for(box)
        # The stored box may reach a little beyond the plane, so the board is cut into tiles near the origin.
        new = Tiles.from_board(board, box.top % TILE, box.left % TILE)
        new.keys = new.keys + np.array([box.top // TILE, box.left // TILE])
        tiles = Tiles.union([old, new], self.layers).placed().stored
        self._make_room(tiles.keys)
        set_tiles(self._pool, tiles.keys, tiles.bits)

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
        return self._pool.state.item(ELAPSED) & 1

    @property
    def _awake(self) -> int:
        return self._pool.state.item(QUEUED + self._parity)

    @property
    def _asleep(self) -> bool:
        return not (self._pool.state[QUEUED] or self._pool.state[QUEUED + 1])

    def _pool_cells(self) -> PoolCells:
        parity, (down, across) = self._parity, self._corner
        stagger = parity * self.problem.transition.radius
        return PoolCells(self._pool, parity, (down + stagger, across + stagger))

    def _leave_rest(self, spare: int) -> None:
        """Put resting cells in a new pool, which has so many `spare` tiles."""
        if not self._resting:
            return
        cells, elapsed = self._resting
        placed, most = cells.placed(), self.options.max_memory
        tiles, transition, generation = (
            placed.stored,
            self.problem.transition,
            self.problem.generation + elapsed,
        )
        pool = new_pool(_room_for(tiles.keys) + self._allowed(spare), self.layers, most)
        set_tiles(pool, tiles.keys, tiles.bits)
        self._get_ready([against_background(transition, generation + parity) for parity in (0, 1)])
        self._pool, self._corner, self._uncounted = pool, placed.corner, elapsed
        self._resting = None

    def _set_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        self.reserve()
        down, across = self._pool_cells().corner
        rows, columns = rows - down, columns - across
        if self._pool.state[TILES] + 4 * len(rows) >= len(self._pool.keys):
            self._make_room(unique_keys(rows // TILE, columns // TILE)[0])
        set_points(self._pool, rows, columns, states)

    def _make_room(self, keys: Integers) -> None:
        room = _room_for(keys)
        if self._pool.state[TILES] + room > len(self._pool.keys):
            self._tidy(room)

    def _prepare(self, limit: int) -> None:
        """Make the pool ready for a pass of up to `limit` generations."""
        self._leave_rest(
            min(FEWEST_SPARE_TILES + limit, SPARE_TILES) if self._rests < MOST_RESTS else SPARE_TILES
        )
        state = self._pool.state.tolist()
        if state[AT_LIMIT] or state[VISITS] > (1 if self._asleep else VISITS_PER_TIDY) * state[TILES]:
            self._tidy(0)
            if self._pool.state[AT_LIMIT] and self._has_cells_at_limit():
                raise LimitError("the pattern has reached the edge of the plane, where coordinates are ±2^62")
        while (needed := room_needed(self._pool.state.tolist())) > len(self._pool.keys):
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
        spare = self._allowed(tiles + SPARE_TILES)
        # A pool that has room does not grow.
        return tiles + room + spare if room else min(tiles + spare, len(self._pool.keys))

    def _allowed(self, spare: int) -> int:
        """As many of these `spare` tiles as max_memory allows."""
        if (most := self.options.max_memory) is None:
            return spare
        tile_bytes = pool_bytes(SPARE_TILES, self.layers) / SPARE_TILES
        return min(spare, 1 + int(SPARE_SHARE * most / tile_bytes))

    @property
    def _held_bytes(self) -> int:
        return sum(array.nbytes for array in self._pool)


def _room_for(keys: Integers) -> int:
    """The most tiles that setting these sorted `keys` adds to a pool, and one more."""
    # Each tile needs its three readers, but in a crowd most of those are among `keys` already.
    if len(keys) <= FEWEST_SPARE_TILES:
        return 4 * len(keys) + 1
    return 4 * len(keys) - 2 * int(np.count_nonzero((np.diff(keys, axis=0) == (0, 1)).all(axis=1))) + 1


class PackedPlane(_TilePlane):
    """Radius-1 rules, by their circuits."""

    backend = "packed"
    max_radius: ClassVar = {PLANE: 1}
    compile_seconds = 3.0

    @classmethod
    def costs(cls, job: Job) -> Costs:
        return tile_costs(job, TYPICAL_TILES * VISIT_SECONDS, TYPICAL_TILES * VISIT_SECONDS)

    def _get_ready(self, transitions: list[Transition]) -> None:
        self._transitions = transitions
        self._calls = TileCalls(self.options.workers, self.problem.transition.effort)

    @property
    def depth(self) -> int:
        return VERIFIED_STEPS

    def _step(self, limit: int, counting: bool) -> Integers:
        pool, awake = self._pool, self._awake
        steps = self._calls.steps_within(limit, awake)
        growth = np.zeros((self._calls.workers, steps), np.int64) if counting else self._calls.no_growth
        crowded = awake >= max(CROWD, pool.state.item(TILES) // TILES_PER_VISIT)
        even, odd = (
            packed.waking_loop(self._transitions[parity], parity, growth.size > 0, crowded)
            for parity in (0, 1)
        )
        loops = even.address, odd.address

        def run(workers: int, visits: int, least: int) -> int:
            before = pool.state.item(VISITS)
            packed.run_steps(workers, pool, loops, crowded, steps, visits, least, growth)
            visits = pool.state.item(VISITS) - before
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
        self._visit_seconds = self._VISIT_SECONDS
        if isinstance(problem.transition, Table):
            self._visit_seconds += self._LEVEL_SECONDS * len(problem.transition.diagram.levels)
        self._log = bytearray()  # the low byte of each recent generation's change in population

    def _get_ready(self, transitions: list[Transition]) -> None:
        (even, even_bytes), (odd, odd_bytes) = (plan_block(rule, TILE) for rule in transitions)
        self._plans, size = (even, odd), counted.TILE_BYTES + max(even_bytes, odd_bytes)
        self._scratch = np.zeros((self.options.workers, size), np.uint8)

    def _drop_pool(self) -> None:
        del self._pool, self._scratch

    def likely_period(self) -> int | None:
        """The period of the population in the latest generations, if it has one."""
        latest = self._log[-MATCHED_GENERATIONS:]
        earlier = self._log.rfind(latest, 0, -1)
        return len(self._log) - len(latest) - earlier if latest and earlier >= 0 else None

    def _step(self, limit: int, counting: bool) -> Integers:
        pool, awake, start = self._pool, self._awake, self.elapsed
        workers = max(1, min(len(self._scratch), int(awake * self._visit_seconds / (4 * launch_seconds()))))
        # The workers suit the tiles that are awake now, so a call ends before those can change much.
        growth = np.zeros((workers, min(limit, SHARED_STEPS if workers > 1 else 8 * SHARED_STEPS)), np.int64)
        visits = int(pool.state[VISITS])
        radius = self.problem.transition.radius
        counted.run_steps(workers, pool, radius, self._plans, self._scratch, self._CALL_VISITS, growth)
        self._work += (int(pool.state[VISITS]) - visits) * self._visit_seconds / workers
        self._log += growth[:, : self.elapsed - start].sum(axis=0).astype(np.uint8).tobytes()
        del self._log[:-LOGGED_GENERATIONS]
        return growth
