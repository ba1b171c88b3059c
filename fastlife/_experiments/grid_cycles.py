"""The cycle of one grid, on any engine, by Brent's method.

Each stage waits for the grid to come back to where it was when the stage began. Only generations at
which the populations repeat can be such a return, and only at those are the cells compared. Bisection
then finds where the cycle begins. On the plane a return may be to another place.
"""

from __future__ import annotations

import collections
import itertools
import math
import zlib
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from fastlife._api.grid import Grid
from fastlife._cells import bands
from fastlife._experiments.findings import FINAL, LIFESPAN, POPULATION, unsettled
from fastlife._experiments.pieces import Breakup, find_breakup, tiles_of

# Populations that must repeat before the cells are compared. Chance matches of so many are rare.
RUN = 16
FIRST_STAGE = 2 * RUN
# The most populations, or checksums, held at once.
MOST_COUNTS = 4096
# After this many false alarms in a stage, as a glider's constant population gives, checksums take over.
PATIENCE = 8


def find_cycle(origin: Grid, limit: int) -> NDArray[np.int64]:
    """The findings for a grid, which is left unchanged."""
    scout = _Scout(origin.copy(), limit)
    previous, seen = origin, 0  # the start of the stage before, and the longest period that it ruled out
    while True:
        start, generation = scout.grid.copy(), scout.generation
        # A grid that settles in time is on its cycle at the limit, with a period no longer than that.
        is_last = generation == limit
        length = limit + RUN if is_last else min(max(FIRST_STAGE, generation // 2), limit - generation)
        follower = None
        for period in _candidates(scout, start, length):
            is_first, follower = follower is None, follower or start.copy()
            follower.step(start.generation + period - follower.generation)
            if (shift := displacement(start, follower)) is not None:
                return _trace_cycle(
                    origin, previous if period <= seen else origin, start, period, shift, limit
                )
            if is_first and start.shape is None and (breakup := find_breakup(start, period, generation)):
                return _trace_breakup(origin, breakup, limit)
        if is_last:
            return _unsettled(start.population)
        previous, seen = start, length - RUN


def displacement(first: Grid, second: Grid) -> tuple[int, int] | None:
    """How far the cells of `first` must move to be those of `second`, or None if no move will do."""
    if first.shape is not None:
        return (0, 0) if first == second else None
    background = first.rule._transition.background
    if background(first.generation) != background(second.generation):
        return None
    before, after = tiles_of(first), tiles_of(second)
    old, new = before.bbox(), after.bbox()
    if old is None or new is None:
        return (0, 0) if old == new else None
    shift = new.top - old.top, new.left - old.left
    if old.moved(*shift) != new or not np.array_equal(before.coordinates() + shift, after.coordinates()):
        return None
    return shift if before.layers == 1 or np.array_equal(before.states(), after.states()) else None


class _Scout:
    """Runs a grid ahead and watches its population."""

    def __init__(self, grid: Grid, limit: int) -> None:
        self.grid, self._first, self._limit = grid, grid.generation, limit
        self._least = self._most = grid.population

    @property
    def generation(self) -> int:
        return self.grid.generation - self._first

    def repeats(self, length: int) -> Iterator[int]:
        """Run for `length`, and yield each offset up to `length - RUN` from which the populations recur."""
        start, end = self.generation, self.generation + length
        counts = np.array([self.grid.population])
        opening = None
        while self.generation < end:
            size = min(max(FIRST_STAGE, self.generation - start), MOST_COUNTS, end - self.generation)
            counts = np.concatenate([counts[-RUN:], self._census(size)])
            opening = counts[: RUN + 1] if opening is None else opening
            places = np.arange(len(counts) - RUN)
            for lag, count in enumerate(opening):
                places = places[counts[places + lag] == count]
            offsets = places + (self.generation - start + 1 - len(counts))
            yield from offsets[offsets > 0].tolist()
            least, most = int(counts.min()), int(counts.max())
            if start < self._limit:
                self._least, self._most = min(self._least, least), max(self._most, most)
            elif least < self._least or most > self._most:
                return  # a cycle that closed by the limit has no new populations to show

    def _census(self, generations: int) -> NDArray[np.int64]:
        end, parts = self.generation + generations, []
        while self.generation < end:
            parts.append(self.grid._engine.census(end - self.generation))
        return np.concatenate(parts)


def _candidates(scout: _Scout, start: Grid, length: int) -> Iterator[int]:
    """Run the scout for `length`, and yield rising offsets that include any period up to `length - RUN`."""
    repeats, tried = scout.repeats(length), 0
    for tried in itertools.islice(repeats, PATIENCE):
        yield tried
    if next(repeats, None):
        yield from (offset for offset in _checksum_repeats(start.copy(), length - RUN) if offset > tried)
        collections.deque(repeats, maxlen=0)


def _checksum_repeats(grid: Grid, most: int) -> Iterator[int]:
    """Baby steps and giant steps: every period is a multiple of the stride, less part of one."""
    stride = min(math.isqrt(most) + 1, MOST_COUNTS)
    seen = collections.defaultdict(list)
    for offset in range(stride):
        seen[_checksum(grid)].append(offset)
        grid.step()
    for offset in range(stride, most + stride, stride):
        yield from (offset - early for early in reversed(seen.get(_checksum(grid), ())))
        grid.step(stride)


def _checksum(grid: Grid) -> int:
    """On the plane it does not depend on where the pattern is."""
    if grid.shape is None:
        places = grid.coordinates()
        return zlib.crc32((places - places[:1]).tobytes())
    checksum = 0
    for band in bands(grid.shape, grid._engine.layers):
        checksum = zlib.crc32(grid._engine.read(band).words.tobytes(), checksum)
    return checksum


def _trace_cycle(
    origin: Grid, early: Grid, late: Grid, period: int, shift: tuple[int, int], limit: int
) -> NDArray[np.int64]:
    """The findings for a cycle that begins between `early` and `late`."""
    pair = [early, early.copy().step(period)]
    entry = _bisect(pair, late.generation, lambda first, second: displacement(first, second) is not None)
    transient, population = entry.generation - origin.generation, entry.population
    final = entry.copy().step((limit - transient) % period).population
    if transient + period <= limit:
        return np.array([transient, period, *shift, transient, population, final])
    return _unsettled(final)


def _trace_breakup(origin: Grid, breakup: Breakup, limit: int) -> NDArray[np.int64]:
    """The findings for a pattern that falls apart, and so never repeats."""
    entry = _bisect([origin], breakup.grid.generation, breakup.explains)
    lifespan = entry.generation - origin.generation
    if lifespan > limit:
        return _unsettled(origin.copy().step(limit).population)
    findings = _unsettled(entry.copy().step((limit - lifespan) % breakup.period).population)
    findings[[LIFESPAN, POPULATION]] = lifespan, entry.population
    return findings


def _unsettled(population: int) -> NDArray[np.int64]:
    findings = unsettled(1).ravel()
    findings[[POPULATION, FINAL]] = population
    return findings


def _bisect(grids: list[Grid], last: int, holds: Callable[..., bool]) -> Grid:
    """The first of `grids` once all have run until `holds`, which is true by its generation `last`."""
    if holds(*grids):
        return grids[0]
    while (gap := last - grids[0].generation) > 1:
        middle = [grid.copy().step(gap // 2) for grid in grids]
        if holds(*middle):
            last = middle[0].generation
        else:
            grids = middle
    return grids[0].copy().step()
