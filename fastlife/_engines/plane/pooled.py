"""What the two engines of the unbounded plane share: a pool of tiles, with its edits and its upkeep.

To *tidy* is to move the tiles to a new pool, leaving behind those that are empty and asleep.
"""

from __future__ import annotations

import functools
import math
from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Box, Cells, PlaneCells, Tiles
from fastlife._cells.tiles import PlacedTiles, check_within_plane, placed, unique_keys
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.problem import Options, Problem
from fastlife._engines.plane.cells import PoolCells, in_reading_order
from fastlife._engines.plane.pool import (
    AT_LIMIT,
    ELAPSED,
    LAST_KEY,
    MOST_RESTING_TILES,
    QUEUED,
    TILES,
    VISITS,
    Pool,
    find_used,
    get_tiles,
    give_back,
    move_tiles,
    new_pool,
    pool_bytes,
    room_needed,
    set_points,
    set_tiles,
    small_pool,
)
from fastlife._engines.tiles.calls import (
    VISIT_SECONDS,
    populations_from,
)
from fastlife._rules import Transition
from fastlife._rules.model.background import against_background

# Tiles of room beyond twice the live ones, so that a small pattern is not tidied every few generations.
SPARE_TILES = 1024
# A grid that has rested this many times keeps its pool from then on, as it is likely to be stepped again.
MOST_RESTS = 4
# Under max_memory, spare tiles take at most this share of it, as a tidy holds two pools.
SPARE_SHARE = 1 / 8
# A pool that never fills is tidied after this many visits for each of its tiles. Tidying then adds about 1%.
VISITS_PER_TIDY = 2048
# Tiles that a tidy moves in one call. They take under 0.1 s, so that Ctrl-C is prompt.
TILES_PER_MOVE = 1 << 16
# The most generations for which `seconds_for` gives an estimate.
ESTIMATED_GENERATIONS = 1024


class PooledPlane(Engine):
    """An engine whose cells are in a pool of tiles. A subclass says how the tiles are stepped.

    The cells *rest* as plain data, with no pool, until they are stepped or edited. A small pattern goes back
    to rest after a step.
    """

    _pool: Pool
    _corner: tuple[int, int]  # where cell (0, 0) of the even buffers lies
    _uncounted: int  # generations that the pool did not count: before it was made, or while all slept
    _visit_seconds = VISIT_SECONDS
    _is_lent = False  # whether a view of the pool may be in use
    _work, _rests = 0.0, 0

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        if type(cells) is not PlacedTiles:
            cells = cells.frozen() if cells.is_tree else placed(cells)
        # While the cells rest: the cells, and the generations that have elapsed. No pool is valid then.
        self._resting: tuple[PlaneCells, int] | None = cells.with_layers(self.layers), 0  # type: ignore[attr-defined]
        if options.max_memory is not None or (cells.is_tree and cells.is_vast):
            self.reserve()

    @property
    def elapsed(self) -> int:
        return self._resting[1] if self._resting else self._uncounted + self._pool.state.item(ELAPSED)

    @property
    def work(self) -> float:
        return self._work

    def seconds_for(self, generations: int) -> float:
        if not self._resting or generations > ESTIMATED_GENERATIONS:
            return math.inf
        return 4 * self._resting[0].tile_count() * generations * self._visit_seconds

    def reserve(self) -> None:
        if not self._resting:
            return
        (cells, elapsed), most = self._resting, self.options.max_memory
        cells = cells.placed()
        keys, bits = cells.stored.keys, cells.stored.bits
        if most is None and len(keys) <= MOST_RESTING_TILES:
            pool = small_pool(self.layers)
        else:
            pool = new_pool(_room_for(keys) + self._allowed(SPARE_TILES), self.layers, most)
        # With its corner up and to the left of the origin, a pool's last tiles still lie on the plane.
        (up, down), (left, across) = divmod(-cells.corner[0], TILE), divmod(-cells.corner[1], TILE)
        set_tiles(pool, keys, bits, -up, -left)
        self._get_ready(_transitions(self.problem.transition, self.problem.generation + elapsed & 1))
        self._pool, self._corner, self._uncounted, self._is_lent = pool, (-down, -across), elapsed, False
        self._resting = None

    def rest(self) -> None:
        if self._resting or self._rests >= MOST_RESTS:
            return
        pool, state = self._pool, self._pool.state.tolist()
        if state[TILES] > MOST_RESTING_TILES:
            return
        keys = np.empty((state[TILES], 2), np.int64)
        bits = np.empty((state[TILES], self.layers, TILE), np.uint32)
        count = get_tiles(pool, keys, bits)
        stored = Tiles(keys[:count].copy(), bits[:count].copy())
        cells = PlacedTiles(stored, self._corner_at(state[ELAPSED] & 1))
        self._resting = cells, self._uncounted + state[ELAPSED]
        self._rests += 1
        self._drop_pool()
        if not self._is_lent:
            give_back(pool)

    def advance(self, limit: int) -> None:
        if self._prepare() or limit == 1:
            self._step(limit, counting=False)
        else:
            self._uncounted += limit // 2 * 2

    def populations(self, limit: int) -> Integers:
        self._prepare()
        parity, start = self._parity, self.elapsed
        before = [PoolCells(self._pool, each, self._corner).population() for each in (1 - parity, parity)]
        growth = self._step(limit, counting=True)
        if self._asleep:
            self._pool.state[ELAPSED] += growth.shape[1] - (self.elapsed - start)
        return populations_from(before, growth, self.elapsed - start)

    @abstractmethod
    def _step(self, limit: int, counting: bool) -> Integers:
        """Step up to `limit` generations. The pool must have room for the first of them.

        If `counting`, return each worker's changes in population, with a column for every generation that the
        call was allowed.
        """

    @abstractmethod
    def _get_ready(self, transitions: tuple[Transition, ...]) -> None:
        """Make what `_step` needs beside the pool. `transitions` has the rule for a step from each parity."""

    def _drop_pool(self) -> None:
        del self._pool

    def cells(self) -> PlaneCells:
        if self._resting:
            return self._resting[0]
        self._is_lent = True
        return self._pool_cells()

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
        set_tiles(self._pool, tiles.keys, tiles.bits, 0, 0)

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
        return PoolCells(self._pool, self._parity, self._corner_at(self._parity))

    def _corner_at(self, parity: int) -> tuple[int, int]:
        """Where cell (0, 0) of the buffers of this parity lies."""
        stagger = parity and self.problem.transition.radius
        return self._corner[0] + stagger, self._corner[1] + stagger

    def _set_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        self.reserve()
        down, across = self._corner_at(self._parity)
        rows, columns = rows - down, columns - across
        if self._pool.state[TILES] + 4 * len(rows) >= len(self._pool.keys):
            self._make_room(unique_keys(rows // TILE, columns // TILE)[0])
        set_points(self._pool, rows, columns, states)

    def _make_room(self, keys: Integers) -> None:
        room = _room_for(keys)
        if self._pool.state[TILES] + room > len(self._pool.keys):
            self._tidy(room)

    def _prepare(self) -> bool:
        """Make the pool ready for a pass, and say whether any tile is awake."""
        if self._resting:
            self.reserve()
        state = self._pool.state.tolist()
        is_awake = bool(state[QUEUED] or state[QUEUED + 1])
        # A large pool is tidied as soon as it sleeps, since the pattern may have died.
        visits = VISITS_PER_TIDY if is_awake or state[TILES] <= MOST_RESTING_TILES else 1
        if state[AT_LIMIT] or state[VISITS] > visits * state[TILES]:
            self._tidy(0)
            if self._pool.state[AT_LIMIT] and self._has_cells_at_limit():
                raise LimitError("the pattern has reached the edge of the plane, where coordinates are ±2^62")
            state = self._pool.state.tolist()
        while (needed := room_needed(state)) > len(self._pool.keys):
            self._tidy(needed - state[TILES])
            state = self._pool.state.tolist()
        return is_awake

    def _has_cells_at_limit(self) -> bool:
        """Whether a tile at the edge of the plane holds a cell. The user may have erased what was there."""
        pool = self._pool
        return bool(pool.bits[self._parity, (abs(pool.keys) > LAST_KEY).any(axis=1)].any())

    def _tidy(self, room: int) -> None:
        """Move to a new pool, leaving behind the tiles that are empty and asleep."""
        old, count = self._pool, self._pool.state[TILES]
        used = np.zeros(count, np.uint8)
        if count > 1:  # so that a short run never waits for `find_used` to be compiled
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


@functools.lru_cache(maxsize=64)
def _transitions(transition: Transition, parity: int) -> tuple[Transition, ...]:
    """The rules for a step from a generation of this parity, and for the next step."""
    return tuple(against_background(transition, parity + step) for step in (0, 1))


def _room_for(keys: Integers) -> int:
    """One more than the most tiles that setting these sorted `keys` can add to a pool."""
    # Each tile needs its three other readers. Two tiles side by side have two of their readers in common.
    return 4 * len(keys) - 2 * int(np.count_nonzero((np.diff(keys, axis=0) == (0, 1)).all(axis=1))) + 1
