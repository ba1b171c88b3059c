"""Proves that a whole board has come back to an earlier state, after which its periods can be skipped.

By Brent's method: the board is remembered at ever longer intervals, and compared with that memory every
STRIDE generations. So the period that is found is a multiple of both the board's own and the stride.
A comparison usually ends at the first block, since it begins with the one that differed last time.
"""

from __future__ import annotations

import hashlib
import math
import time
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Box, Cells
from fastlife._engines import Observable, population
from fastlife._run.hooks import Hook, Observations

if TYPE_CHECKING:
    from fastlife._run.run import Run

# A whole number of the deepest passes, and of the common periods: 2, 3, 4, 5, 6, 8, 15 and 30.
STRIDE = 1920
# Shorter runs could not skip anything.
LEAST_GENERATIONS = 3 * STRIDE
# A block is this many cells, and this wide at most, on a board of few blocks.
BLOCK_CELLS, BLOCK_WIDTH, FEW_BLOCKS = 1 << 17, 1024, 1024
# Stepping gets this long for each bit that is remembered, so remembering takes under 3% of the time.
SECONDS_PER_BIT = 6e-9
# Of a board with more bits than this, or under max_memory, only each block's 512-bit hash is kept.
MOST_KEPT_BITS = 1 << 30
# The most populations that are kept to be told again, or that are told in one pass.
MOST_COUNTS = 1 << 20


class RepeatFinder(Hook):
    """Watches one call of `Run.step`, during which nothing can edit the cells."""

    def __init__(self, run: Run) -> None:
        cells = run.cells()
        bits = math.prod(cells.extent().shape) * cells.layers
        self._hashes = bits > MOST_KEPT_BITS or run.options.max_memory is not None
        self._interval = SECONDS_PER_BIT * bits
        self._first = self._marked = run.generation
        self._next_look, self._not_before = self._first + STRIDE, time.perf_counter() + self._interval
        self._blocks: list[tuple[Box, bytes]] = []
        self._counts: list[NDArray[np.int64]] = []  # the populations since the mark, if there is room
        self._period = 0

    def before(self, run: Run, limit: int) -> int:
        if self._period:
            return limit
        if room := self._next_look - run.engine.generation:
            return limit if limit < room else room
        self._look(run)
        return self.before(run, limit)

    def after(self, run: Run, seen: Observations) -> None:
        if population in seen and self._blocks and run.generation - self._marked <= MOST_COUNTS:
            self._counts.append(seen[population])

    def skip(self, run: Run, limit: int, observables: tuple[Observable, ...]) -> Observations | None:
        """Skip whole periods within `limit`, if there are any, and return what would have been seen."""
        period = self._period
        if not 0 < period <= limit:
            return None
        if not observables:
            run.skip(limit // period * period)
            return {}
        if observables != (population,) or period > MOST_COUNTS:
            return None
        counts = np.roll(np.concatenate(self._counts), -((run.generation - self._marked) % period))
        counts = np.tile(counts, min(limit, MOST_COUNTS) // period)
        run.skip(len(counts))
        return {population: counts}

    def _look(self, run: Run) -> None:
        self._next_look, since = run.generation + STRIDE, run.generation - self._marked
        if self._blocks and self._matches(run.cells()):
            self._period, self._blocks = since, []
        elif 2 * since >= self._marked - self._first and time.perf_counter() >= self._not_before:
            self._mark(run)

    def _mark(self, run: Run) -> None:
        cells, self._blocks, self._counts = run.cells(), [], []
        whole = cells.extent()
        # A block grows with a large board, which would otherwise have very many.
        scale = 1 + math.isqrt(whole.height * whole.width // (BLOCK_CELLS * FEW_BLOCKS))
        width = min(whole.width, scale * BLOCK_WIDTH)
        height = scale**2 * BLOCK_CELLS // max(width, 64)
        for top in range(0, whole.height, height):
            for left in range(0, whole.width, width):
                box = Box(top, left, min(top + height, whole.height), min(left + width, whole.width))
                self._blocks.append((box, self._record(cells, box)))
        self._marked, self._not_before = run.generation, time.perf_counter() + self._interval

    def _matches(self, cells: Cells) -> bool:
        for index, (box, record) in enumerate(self._blocks):
            if self._record(cells, box) != record:
                self._blocks.insert(0, self._blocks.pop(index))
                return False
        return True

    def _record(self, cells: Cells, box: Box) -> bytes:
        content = cells.read(box).words.tobytes()
        return hashlib.blake2b(content).digest() if self._hashes else content
