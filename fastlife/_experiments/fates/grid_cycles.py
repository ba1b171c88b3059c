"""The cycle of one grid, on any engine, by Brent's method.

The search goes in stages of growing length. Each stage waits for the grid to have the cells again that it had
when the stage began. The cells are compared only at generations where the populations repeat. Bisection
then finds where the cycle begins. On the plane, the cells may come back in another place.
"""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Tiles, Tree
from fastlife._engines import Measure
from fastlife._experiments.fates.findings import FINAL, LIFESPAN, POPULATION, unsettled
from fastlife._experiments.fates.pieces import Breakup, find_breakup
from fastlife._run.run import Run
from fastlife._run.sampler import Sampler

# Populations that must repeat before the cells are compared. This many seldom match by chance.
MATCHES = 16
# Generations in the shortest stage, which can show periods up to MATCHES.
FIRST_STAGE = 2 * MATCHES
# The most populations, or checksums, held at once.
MOST_COUNTS = 4096
# Times in a stage that the populations may repeat while the cells do not, as with a glider's constant
# population. After that, checksums of the cells choose the generations to compare.
PATIENCE = 8
# The longest step, in generations, of the search for a cycle's start. A search that is stopped loses only
# that.
LONGEST_PROBE = 4096


class Bookmark(NamedTuple):
    """What a search has learnt so far. With the cells of one generation, it lets the search be resumed."""

    least: int  # the lowest and the highest population so far
    most: int
    # Once the cycle is found, the cells are from no later than its start, and these describe it.
    period: int = 0
    down: int = 0
    across: int = 0
    on_cycle: int = 0  # a generation that lies on the cycle


class Place:
    """The point that a search has reached: a run and a bookmark. Another search could resume from them.

    When the search has ended, the `run` is not past the lifespan or the limit. In the last stage the `run`
    waits at the limit, and the `scout` is the copy that goes on past it to look for a period.
    """

    scout: Run | None

    def __init__(self, run: Run | None = None, bookmark: Bookmark | None = None) -> None:
        self.move(run, bookmark)

    def move(self, run: Run | None, bookmark: Bookmark | None = None) -> None:
        self.run, self.scout = run, None
        self.bookmark: Callable[[], Bookmark | None] = lambda: bookmark


def find_cycle(origin: Run, limit: int, place: Place | None = None) -> NDArray[np.int64]:
    """Return the findings for `origin`, which may be stepped.

    The search resumes from `place`, and moves it.
    """
    place = place or Place()
    known = place.bookmark()
    if known and known.period and place.run:
        return _trace_cycle(origin, place.run, known, limit, place)
    ahead = _Lookahead(place.run or origin.copy(), origin.generation, limit, known)
    place.run, place.bookmark = ahead.run, ahead.bookmark
    previous, seen = origin, 0  # the start of the stage before, and the longest period that it ruled out
    while True:
        generation = ahead.generation
        start = ahead.run.copy() if generation else origin
        # A grid that settles in time is on its cycle at the limit, with a period no longer than that.
        is_last = generation == limit
        length = min(max(FIRST_STAGE, generation // 2), limit - generation)
        scout = place.scout if is_last else None  # of a search that was stopped in its last stage
        if is_last:
            # The objects of a pattern that has fallen apart may have periods longer than a short limit.
            length = max(limit, 0 if start.shape else FIRST_STAGE - MATCHES) + MATCHES
            place.move(start, ahead.bookmark())
            place.scout = ahead.run
        # The scout may have been stopped before it had looked at the populations that it counted last.
        if scout and (untried := scout.generation - start.generation - MOST_COUNTS - MATCHES + 1) > MATCHES:
            place.scout, periods = scout, _checksum_repeats(start, scout, untried, length - MATCHES)
        else:
            periods = _candidates(ahead, start, length, is_last)
        follower = None
        for period in periods:
            is_first, follower = follower is None, follower or start.copy()
            follower.step(start.generation + period - follower.generation)
            if (shift := displacement(start, follower)) is not None:
                cycle = Bookmark(0, 0, period, *shift, start.generation)
                return _trace_cycle(origin, previous if period <= seen else origin, cycle, limit, place)
            if is_first and start.shape is None and (breakup := find_breakup(start, period, generation)):
                return _trace_breakup(origin, breakup, limit, place)
        if is_last:
            return _unsettled(start.cells().population())
        previous, seen = start, length - MATCHES


def displacement(first: Run, second: Run) -> tuple[int, int] | None:
    """Return the shift that takes the cells of `first` to those of `second`, or None if there is none."""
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

    def __init__(self, run: Run, first: int, limit: int, known: Bookmark | None) -> None:
        self.run, self._first, self._limit = run, first, limit
        self._least, self._most = known[:2] if known else 2 * (run.cells().population(),)
        self._fresh, self._fresh_from = np.zeros((0, 1), np.int64), 0  # the populations being counted

    def bookmark(self) -> Bookmark:
        counted = self._fresh[: self.run.generation + 1 - self._fresh_from, 0].tolist()
        return Bookmark(min([self._least, *counted]), max([self._most, *counted]))

    @property
    def generation(self) -> int:
        return self.run.generation - self._first

    def repeats(self, length: int) -> Iterator[int]:
        """Run for `length` generations, and yield each offset at which the opening populations recur.

        The offsets go up to `length - MATCHES`.
        """
        start, end = self.generation, self.generation + length
        counts = np.array([self.run.cells().population()])
        opening = None
        while self.generation < end:
            size = min(max(FIRST_STAGE, self.generation - start), MOST_COUNTS, end - self.generation)
            wanted = range(self.run.generation, self.run.generation + size + 1)
            self._fresh, self._fresh_from = np.zeros((size + 1, 1), np.int64), wanted.start
            self.run.step(size, Sampler(self.run, Measure.POPULATION, wanted, self._fresh))
            counts = np.concatenate([counts[-MATCHES:], self._fresh[1:, 0]])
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
                return  # A grid that settled by the limit would have shown this population before.


def _candidates(ahead: _Lookahead, start: Run, length: int, is_last: bool) -> Iterator[int]:
    """Run `ahead` for `length`, and yield rising offsets that include any period up to `length - MATCHES`."""
    repeats = ahead.repeats(length)
    yield from itertools.islice(repeats, PATIENCE)
    if untried := next(repeats, None):
        yield from _checksum_repeats(
            start, ahead.run if is_last else ahead.run.copy(), untried, length - MATCHES
        )
        if not is_last:  # A later stage needs the lowest and the highest population of this one.
            collections.deque(repeats, maxlen=0)


def _checksum_repeats(start: Run, scout: Run, least: int, most: int) -> Iterator[int]:
    """Yield the offsets from `least` to about `most` at which the checksum of `start` recurs.

    The method is baby steps and giant steps. The checksums of the first `stride` generations are kept. The
    `scout`, a copy that has been stepped to `least` or further, is then looked at every `stride` generations.
    Every period is an offset at which the scout is looked at, less an offset that was kept.
    """
    reached = scout.generation - start.generation
    stride = max(min(math.isqrt(most) + 1, MOST_COUNTS), reached - least + 1)
    run, seen = start.copy(), collections.defaultdict(list)
    for offset in range(stride):
        seen[run.cells().checksum()].append(offset)
        run.step(1)
    for offset in range(reached, max(most, reached) + stride, stride):
        checksum = scout.step(start.generation + offset - scout.generation).cells().checksum()
        yield from (offset - early for early in reversed(seen.get(checksum, ())) if offset - early >= least)


def _trace_cycle(origin: Run, early: Run, cycle: Bookmark, limit: int, place: Place) -> NDArray[np.int64]:
    """The findings for a `cycle` that begins at `early` or later."""
    entry, period, shift = early, cycle.period, (cycle.down, cycle.across)
    place.move(early, cycle)
    if early.generation < cycle.on_cycle:
        entry = _bisect(
            [early, early.copy().step(period)],
            cycle.on_cycle,
            lambda first, second: displacement(first, second) is not None,
            lambda run: place.move(run, cycle),
        )
    place.move(entry, cycle)
    transient, population = entry.generation - origin.generation, entry.cells().population()
    final = entry.copy().step((limit - transient) % period).cells().population()
    if transient + period <= limit:
        return np.array([transient, period, *shift, transient, population, final])
    return _unsettled(final)


def _trace_breakup(origin: Run, breakup: Breakup, limit: int, place: Place) -> NDArray[np.int64]:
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
        place.move(origin)
        return _unsettled(origin.step(limit).cells().population())
    place.move(entry)
    population = entry.cells().population()
    findings = _unsettled(entry.copy().step((limit - lifespan) % breakup.period).cells().population())
    findings[[LIFESPAN, POPULATION]] = lifespan, population
    return findings


def _unsettled(population: int) -> NDArray[np.int64]:
    findings = unsettled(1).ravel()
    findings[[POPULATION, FINAL]] = population
    return findings


def _bisect(
    runs: list[Run], last: int, holds: Callable[..., bool], passed: Callable[[Run], None] | None = None
) -> Run:
    """Step the `runs` together to the first generation where `holds(*runs)`, and return the first run.

    `holds` must be true by the first run's generation `last`. `passed` is given the first run whenever that
    is found to be too early, which is at least every LONGEST_PROBE generations.
    """
    if holds(*runs):
        return runs[0]
    while (gap := last - runs[0].generation) > 1:
        middle = [run.copy().step(min(gap // 2, LONGEST_PROBE) if passed else gap // 2) for run in runs]
        if holds(*middle):
            last = middle[0].generation
        else:
            runs = middle
            if passed:
                passed(runs[0])
    return runs[0].copy().step(1)
