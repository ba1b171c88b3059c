"""The cycle of one grid, on any engine, by Brent's method.

Each stage waits for the grid to come back to where it was when the stage began. Only generations at
which the populations repeat can be such a return, and only at those are the cells compared. Bisection
then finds where the cycle begins. On the plane a return may be to another place.
"""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Tiles, Tree
from fastlife._experiments.fates.findings import FINAL, LIFESPAN, POPULATION, unsettled
from fastlife._experiments.fates.pieces import Breakup, find_breakup
from fastlife._run.run import Run
from fastlife._run.sampler import count_populations

# Populations that must repeat before the cells are compared. Chance matches of so many are rare.
MATCHES = 16
FIRST_STAGE = 2 * MATCHES
# The most populations, or checksums, held at once.
MOST_COUNTS = 4096
# After this many false alarms in a stage, as a glider's constant population gives, checksums take over.
PATIENCE = 8


def find_cycle(origin: Run, limit: int) -> NDArray[np.int64]:
    """The findings for a run, which is used up."""
    ahead = _Lookahead(origin.copy(), limit)
    previous, seen = origin, 0  # the start of the stage before, and the longest period that it ruled out
    while True:
        generation = ahead.generation
        start = ahead.run.copy() if generation else origin
        # A grid that settles in time is on its cycle at the limit, with a period no longer than that.
        is_last = generation == limit
        length = limit + MATCHES if is_last else min(max(FIRST_STAGE, generation // 2), limit - generation)
        follower = None
        for period in _candidates(ahead, start, length):
            is_first, follower = follower is None, follower or start.copy()
            follower.step(start.generation + period - follower.generation)
            if (shift := displacement(start, follower)) is not None:
                return _trace_cycle(
                    origin, previous if period <= seen else origin, start, period, shift, limit
                )
            if is_first and start.shape is None and (breakup := find_breakup(start, period, generation)):
                return _trace_breakup(origin, breakup, limit)
        if is_last:
            return _unsettled(start.cells().population())
        previous, seen = start, length - MATCHES


def displacement(first: Run, second: Run) -> tuple[int, int] | None:
    """How far the cells of `first` must move to be those of `second`, or None if no move will do."""
    if first.shape is not None:
        return (0, 0) if first.cells() == second.cells() else None
    background = first.rule._transition.background
    if background(first.generation) != background(second.generation):
        return None
    before, after = (
        Tree.of(cells) if cells.is_vast else Tiles.of(cells) for cells in (first.cells(), second.cells())
    )
    old, new = before.bbox(), after.bbox()
    if old is None or new is None:
        return (0, 0) if old == new else None
    shift = new.top - old.top, new.left - old.left
    return shift if old.moved(*shift) == new and before.moved(*shift) == after else None


class _Lookahead:
    """Runs a grid ahead and watches its population."""

    def __init__(self, run: Run, limit: int) -> None:
        self.run, self._first, self._limit = run, run.generation, limit
        self._least = self._most = run.cells().population()

    @property
    def generation(self) -> int:
        return self.run.generation - self._first

    def repeats(self, length: int) -> Iterator[int]:
        """Run for `length`, and yield each offset up to `length - MATCHES` where the populations recur."""
        start, end = self.generation, self.generation + length
        counts = np.array([self.run.cells().population()])
        opening = None
        while self.generation < end:
            size = min(max(FIRST_STAGE, self.generation - start), MOST_COUNTS, end - self.generation)
            fresh = count_populations(self.run, size)
            counts = np.concatenate([counts[-MATCHES:], fresh[1:]])
            opening = counts[: MATCHES + 1] if opening is None else opening
            places = np.arange(len(counts) - MATCHES)
            for lag, count in enumerate(opening):
                places = places[counts[places + lag] == count]
            offsets = places + (self.generation - start + 1 - len(counts))
            yield from offsets[offsets > 0].tolist()
            least, most = int(counts.min()), int(counts.max())
            if start < self._limit:
                self._least, self._most = min(self._least, least), max(self._most, most)
            elif least < self._least or most > self._most:
                return  # a cycle that closed by the limit has no new populations to show


def _candidates(ahead: _Lookahead, start: Run, length: int) -> Iterator[int]:
    """Run `ahead` for `length`, and yield rising offsets that include any period up to `length - MATCHES`."""
    repeats, tried = ahead.repeats(length), 0
    for tried in itertools.islice(repeats, PATIENCE):
        yield tried
    if next(repeats, None):
        yield from (offset for offset in _checksum_repeats(start.copy(), length - MATCHES) if offset > tried)
        collections.deque(repeats, maxlen=0)


def _checksum_repeats(run: Run, most: int) -> Iterator[int]:
    """Baby steps and giant steps: every period is a multiple of the stride, less part of one."""
    stride = min(math.isqrt(most) + 1, MOST_COUNTS)
    seen = collections.defaultdict(list)
    for offset in range(stride):
        seen[run.cells().checksum()].append(offset)
        run.step(1)
    for offset in range(stride, most + stride, stride):
        yield from (offset - early for early in reversed(seen.get(run.cells().checksum(), ())))
        run.step(stride)


def _trace_cycle(
    origin: Run, early: Run, late: Run, period: int, shift: tuple[int, int], limit: int
) -> NDArray[np.int64]:
    """The findings for a cycle that begins between `early` and `late`."""
    entry = late
    if early is not late:
        pair = [early, early.copy().step(period)]
        entry = _bisect(pair, late.generation, lambda first, second: displacement(first, second) is not None)
    transient, population = entry.generation - origin.generation, entry.cells().population()
    final = entry.step((limit - transient) % period).cells().population()
    if transient + period <= limit:
        return np.array([transient, period, *shift, transient, population, final])
    return _unsettled(final)


def _trace_breakup(origin: Run, breakup: Breakup, limit: int) -> NDArray[np.int64]:
    """The findings for a pattern that falls apart, and so never repeats."""
    entry = _bisect([origin], breakup.run.generation, breakup.explains)
    # A ship may graze an object and leave both as they were, so bisection may have passed over an event.
    run, parting, is_explained = entry.copy(), breakup.parting(), True
    while run.generation < parting or not is_explained:
        was_explained, is_explained = is_explained, breakup.explains(run.step(1))
        if is_explained and not was_explained:
            entry = run.copy()
    lifespan = entry.generation - origin.generation
    if lifespan > limit:
        return _unsettled(origin.step(limit).cells().population())
    population = entry.cells().population()
    findings = _unsettled(entry.step((limit - lifespan) % breakup.period).cells().population())
    findings[[LIFESPAN, POPULATION]] = lifespan, population
    return findings


def _unsettled(population: int) -> NDArray[np.int64]:
    findings = unsettled(1).ravel()
    findings[[POPULATION, FINAL]] = population
    return findings


def _bisect(runs: list[Run], last: int, holds: Callable[..., bool]) -> Run:
    """The first of `runs` once all have run until `holds`, which is true by its generation `last`."""
    if holds(*runs):
        return runs[0]
    while (gap := last - runs[0].generation) > 1:
        middle = [run.copy().step(gap // 2) for run in runs]
        if holds(*middle):
            last = middle[0].generation
        else:
            runs = middle
    return runs[0].copy().step(1)
