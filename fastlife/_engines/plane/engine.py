"""The engines of the unbounded plane. They share their tiles, and differ in how one is stepped."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Bitmap, Box, Tiles
from fastlife._cells.tiles import tiles_under
from fastlife._engines.engine import PlaneEngine
from fastlife._engines.plane import counted, packed
from fastlife._engines.plane.pool import (
    AT_LIMIT,
    ELAPSED,
    LAST_KEY,
    NO_TILE,
    QUEUED,
    TILES,
    VISITS,
    find_tiles,
    move_tiles,
    new_pool,
    room_needed,
    set_tiles,
)
from fastlife._engines.uint8 import plan_block
from fastlife._jit import launch_seconds
from fastlife._jit.stalls import StallGuard
from fastlife._rules import Transition
from fastlife._rules.background import against_background

# Room beyond twice the live tiles, so that a small pattern is not tidied every few generations.
SPARE_TILES = 1024
# A pool that never fills is tidied after this many visits a tile, when that costs about 1% more.
VISITS_PER_TIDY = 2048
# Moving this many takes under 0.1 s, so that Ctrl-C is prompt.
TILES_PER_MOVE = 1 << 16


class _TilePlane(PlaneEngine):
    def __init__(self, transition: Transition, generation: int, workers: int, max_memory: int | None) -> None:
        self.layers, self._radius = transition.layers, transition.radius
        self._transitions = [against_background(transition, generation + parity) for parity in (0, 1)]
        self._workers, self._max_memory = workers, max_memory
        self._pool = new_pool(1, self.layers, max_memory)
        self._slept = 0  # an even number of generations, of any size, in which nothing was awake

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

    def cells(self) -> Tiles:
        return self._stored(np.arange(self._pool.state[TILES])).moved(self._stagger, self._stagger)

    def read(self, box: Box) -> Bitmap:
        box = box.moved(-self._stagger, -self._stagger)
        return self._stored(self._tiles_in(box)).read(box)

    def bbox(self) -> Box | None:
        box = self._stored(np.arange(self._pool.state[TILES])).bbox()
        return box and box.moved(self._stagger, self._stagger)

    def population(self) -> int:
        return self._population(self._parity)

    def fill(self, cells: Tiles) -> None:
        self._set(cells.keys, cells.bits)

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        box = Box(0, 0, *bitmap.shape).moved(top - self._stagger, left - self._stagger)
        old = self._stored(self._tiles_in(box))
        rows, columns = (old.keys[:, [axis]] * TILE + np.arange(TILE) for axis in (0, 1))
        inside = np.packbits((columns >= box.left) & (columns < box.right), axis=1, bitorder="little")
        old.bits &= ~(inside.view(np.uint32) * ((rows >= box.top) & (rows < box.bottom)))[:, np.newaxis]
        new = Tiles.union([old, Tiles.from_board(bitmap, box.top, box.left)], self.layers)
        self._set(new.keys, new.bits)

    @property
    def _parity(self) -> int:
        return int(self._pool.state[ELAPSED]) & 1

    @property
    def _stagger(self) -> int:
        return self._radius * self._parity

    @property
    def _awake(self) -> int:
        return int(self._pool.state[QUEUED + self._parity])

    @property
    def _asleep(self) -> bool:
        return not (self._pool.state[QUEUED] or self._pool.state[QUEUED + 1])

    def _population(self, parity: int) -> int:
        pool = self._pool
        return Tiles(pool.keys, pool.bits[parity, : pool.state[TILES]]).population()

    def _tiles_in(self, box: Box) -> NDArray[np.integer]:
        cover, pool = tiles_under(box), self._pool
        if cover.height * cover.width > pool.state[TILES]:
            keys = pool.keys[: pool.state[TILES]]
            return np.flatnonzero(((keys >= cover[:2]) & (keys < cover[2:])).all(axis=1))
        found = np.empty(cover.shape, np.int32)
        find_tiles(pool, cover.top, cover.left, found)
        return np.extract(found != NO_TILE, found)

    def _stored(self, tiles: NDArray[np.integer]) -> Tiles:
        """A copy of `tiles` where they are stored, which on odd generations is not where they are."""
        bits = self._pool.bits[self._parity]
        tiles = self._in_reading_order(tiles[bits[tiles].any(axis=(1, 2))])
        return Tiles(self._pool.keys[tiles], bits[tiles])

    def _in_reading_order(self, tiles: NDArray[Any]) -> NDArray[Any]:
        return tiles[np.lexsort(self._pool.keys[tiles].T[::-1])]

    def _set(self, keys: NDArray[np.int64], bits: NDArray[np.uint32]) -> None:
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
        while (needed := room_needed(self._pool)) > len(self._pool.keys):
            self._tidy(needed - int(self._pool.state[TILES]))

    def _has_cells_at_limit(self) -> bool:
        """Tiles there may also be empty, as when the user has erased what reached them."""
        pool = self._pool
        return bool(pool.bits[self._parity, (abs(pool.keys) > LAST_KEY).any(axis=1)].any())

    def _tidy(self, room: int) -> None:
        """Move to a new pool, leaving behind the tiles that are empty and asleep."""
        old, count = self._pool, self._pool.state[TILES]
        used = old.queued[:, :count].any(axis=0) | old.bits[:, :count].any(axis=(0, 2, 3))
        tiles = self._in_reading_order(np.flatnonzero(used))
        capacity = 2 * len(tiles) + room + SPARE_TILES
        # A pool that has room does not grow, so a pattern that fits max_memory goes on fitting.
        new = new_pool(capacity if room else min(capacity, len(old.keys)), self.layers, self._max_memory)
        for start in range(0, len(tiles), TILES_PER_MOVE):
            move_tiles(old, tiles[start : start + TILES_PER_MOVE], new)
        new.state[ELAPSED] = old.state[ELAPSED]
        self._pool = new


class PackedPlane(_TilePlane):
    """Radius-1 rules, by their circuits."""

    # A visit to a tile takes about this long, and a call makes at most 0.1 s of them.
    _VISIT_SECONDS, _CALL_VISITS, _CALL_STEPS = 2e-8, 1 << 22, 1 << 16
    # Each shared step may wait for the scheduler, so a call takes few.
    _SHARED_STEPS = 32

    def __init__(self, transition: Transition, generation: int, workers: int, max_memory: int | None) -> None:
        super().__init__(transition, generation, workers, max_memory)
        self._guard = StallGuard(good_pace=4 * self._VISIT_SECONDS * self.layers)

    @property
    def depth(self) -> int:
        return 16  # enough for tiles to fall asleep and wake within a verified pass

    def census(self, limit: int) -> NDArray[np.int64]:
        self._prepare()
        parity, start = self._parity, self.elapsed
        growth = np.zeros((self._workers, self._call_steps(limit)), np.int64)
        before = self._population(1 - parity), self._population(parity)
        self._run(growth.shape[1], growth)
        counts: NDArray[np.int64] = growth.sum(axis=0)
        for first in (0, 1):
            counts[first::2] = before[first] + counts[first::2].cumsum()
        if self._asleep:
            self._pool.state[ELAPSED] += len(counts) - (self.elapsed - start)
        return counts[: self.elapsed - start]

    def _step(self, limit: int) -> None:
        self._run(self._call_steps(limit), np.empty((self._workers, 0), np.int64))

    def _run(self, steps: int, growth: NDArray[np.int64]) -> None:
        even, odd = (
            packed.tile_loop(self._transitions[parity], parity, growth.size > 0) for parity in (0, 1)
        )
        pool, loops = self._pool, (even.address, odd.address)

        def run(alone: bool) -> int:
            workers, visits = 1 if alone else self._workers, pool.state[VISITS]
            packed.run_steps(workers, pool, loops, steps, self._CALL_VISITS, self._share, growth)
            return int(pool.state[VISITS] - visits)

        if self._is_crowded:
            self._guard.run(run)
        else:
            run(alone=True)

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

    _VISIT_SECONDS = 2e-6

    def __init__(self, transition: Transition, generation: int, workers: int, max_memory: int | None) -> None:
        super().__init__(transition, generation, workers, max_memory)
        self._plans, scratches = zip(*(plan_block(rule, TILE) for rule in self._transitions), strict=True)
        self._scratch = np.empty((workers, max(map(len, scratches))), np.uint8)

    def _step(self, limit: int) -> None:
        workers = max(1, min(self._workers, int(self._awake * self._VISIT_SECONDS / (4 * launch_seconds()))))
        counted.run_step(workers, self._pool, self._radius, self._plans[self._parity], self._scratch)
