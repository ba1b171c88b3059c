"""Proves that a run's cells have come back to an earlier state, after which whole periods can be skipped.

This is Brent's method. The cells are remembered in a mark, which is renewed each time the run has grown
half as old again. They are compared with the mark only at some generations, called looks.
A stride is the usual number of generations between two looks:

    mark     +120             +stride           +2 strides        ...     next mark
      |-------|-----------------|-----------------|-----------------|--------|

A look finds any period that divides its distance from the mark, and on the plane the cells may have moved
meanwhile. Wide rules have periods such as 166, which strides take long to find, so their engines guess the
period for the first look.

All seconds here are estimates from counted work, so a run always looks at the same generations.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import LIMIT, TILE, Tiles
from fastlife._engines import Engine
from fastlife._engines.base.job import PASS_SECONDS
from fastlife._run.marks import Mark, bits_in_mark, new_mark

# Generations to the first look: a multiple of the common periods 2, 3, 4, 5, 6, 8, 15 and 30.
COMMON_PERIOD = 120
# Each mark also gets one look at these distances, which every period up to 10, and up to 15, divides.
RARE_PERIODS = 2520, 360360
# Once the cells are known to repeat, these shorter periods are tried too, as they leave less to step.
SHORT_PERIODS = 2, 6, 30
# The usual stride, and the most generations to the first mark. Ending so long a pass for a look is free.
STRIDE = 16 * COMMON_PERIOD
# On a small board the stride grows until it takes this many seconds, so that looks take about 3% of the time.
STRIDE_SECONDS = 4e-3
# Seconds of stepping between two marks, for each bit of a mark, so that marks take under 3% of the time.
SECONDS_PER_BIT = 6e-9
# Further seconds of stepping between two marks on the plane, so that a mark's fixed cost is about 3% of them.
PLANE_MARK_SECONDS = 4e-3
# The first mark comes after fewer seconds, so that an oscillator or a ship is known before HashLife is tried.
FIRST_MARK_SECONDS = 1e-3
# A glider takes this many generations to move by one cell.
GLIDER_PERIOD = 4
# Seconds to put a small pattern in another place on the plane. A skip that saves less is not made.
SHIFT_SECONDS = 5e-4
# Putting a large pattern in another place costs as much as this many generations.
SHIFT_GENERATIONS = 64
# Cells that a skip leaves between a pattern and the edge of the plane, as tiles stop short of the edge.
EDGE_MARGIN = 4 * TILE


class Cycle(NamedTuple):
    """From generation `start` on, the cells repeat every `period` generations, moved by `shift`."""

    start: int
    period: int
    shift: tuple[int, int] = (0, 0)  # down and across
    shortest_skip: int = 0  # the fewest generations that take longer to step than to skip

    @property
    def moves(self) -> bool:
        return any(self.shift)

    def skipped(self, engine: Engine, limit: int) -> Engine | None:
        """Skip the whole periods that fit in `limit` generations, and return the engine with the result.

        The engine is a new one if the cells move. Returns None if no skip is possible or worth making.
        """
        laps = limit // self.period
        if laps <= 0 or laps * self.period < self.shortest_skip:
            return None
        if not self.moves:
            engine.skip(laps * self.period)
            return engine
        tiles, problem = Tiles.of(engine.cells()), engine.problem
        # The cells must stay on the plane within each period too. Stepping then finds where they leave it.
        reach = tiles.extent().grown(problem.transition.radius * self.period + EDGE_MARGIN)
        for shift, first, last in zip(self.shift, reach[:2], reach[2:], strict=True):
            room = LIMIT + first if shift < 0 else LIMIT - last
            laps = min(laps, room // abs(shift)) if shift else laps
        if laps <= 0:
            return None
        problem = problem._replace(generation=engine.generation + laps * self.period)
        try:
            return type(engine)(problem, tiles.moved(*(laps * each for each in self.shift)), engine.options)
        except LimitError:  # A new engine needs more room than the old one may have.
            return None


class RepeatFinder:
    """Looks for a cycle in a run, from its start or its last edit, over any number of steps."""

    # A program that edits before every step makes a new finder each time. To keep that quick, the fields that
    # always start with the same value have defaults here.
    _mark: Mark | None = None
    _stride, _is_paced = STRIDE, False  # A stride is paced once it suits the engine's speed.
    _passes, _seconds = 0, 0.0  # since the last mark
    _shorter: Sequence[int] = ()  # the periods that are still to be tried
    _proven: Cycle | None = None  # the cycle to report, unless a shorter period is found

    def __init__(self, generation: int, boards: int = 1, cycle: Cycle | None = None) -> None:
        self.cycle, self._boards = cycle, boards  # The cycle is of all the boards together.
        self._first = self._marked = generation
        self._next_look = generation + STRIDE

    @functools.cached_property
    def periods(self) -> Integers:
        """The period of each board, or 0 if none is known."""
        return np.zeros(self._boards, np.int64)

    def record(self, work: float) -> None:
        """Take note of a pass that added `work` to `engine.work`."""
        self._passes += 1
        self._seconds += work + PASS_SECONDS

    def room(self, engine: Engine, horizon: int) -> int | None:
        """Look if a look is due, and return the generations until the next one, if there will be one.

        The run is expected to go on for `horizon` generations.
        """
        if self.cycle or engine.rival:  # HashLife skips periods itself, and needs long passes to do so.
            return None
        if not self._is_paced and horizon > COMMON_PERIOD:
            self._stride, self._is_paced = _first_stride(engine), True
            self._next_look = min(self._next_look, self._first + self._stride)
        # A run of very short passes is slow enough to repay an early mark.
        if engine.generation >= self._next_look or (self._mark is None and self._passes >= COMMON_PERIOD):
            try:
                self._look(engine, horizon)
            except LimitError:  # The cells fit but a copy does not, so wait until the run is twice as old.
                self._mark, self._next_look = None, 2 * engine.generation - self._first + STRIDE
        return None if self.cycle else self._next_look - engine.generation

    def _look(self, engine: Engine, horizon: int) -> None:
        now, self._passes = engine.generation, 0
        since = now - self._marked
        # Under B0 the plane's background alternates, so only an even distance proves a period.
        if self._mark and since % 2 == 0 and (same := self._mark.matches(engine)).any():
            self.periods = np.where(same & (self.periods == 0), since, self.periods)
            if same.all():
                self._prove(engine, self._mark.shift(engine), since)
        if self._proven and self._shorter:
            self._next_look, self._shorter = self._marked + self._shorter[0], self._shorter[1:]
        elif self._proven:
            self.cycle, self._mark = self._proven, None
        elif self._is_time_to_mark(engine, horizon):
            self._stride = _stride_for(self._seconds / min(since, 1 << 60), now - self._first)
            self._mark = None  # so that two marks are never held at once
            self._mark, self._marked, self._seconds = new_mark(engine), now, 0.0
            self._next_look = now + _first_look(engine)
        else:
            gaps = *_strides(engine, self._stride), *(gap for gap in RARE_PERIODS if gap > since)
            self._next_look = now + min(gap - since % gap for gap in gaps)

    def _prove(self, engine: Engine, shift: tuple[int, int], period: int) -> None:
        """Take note that the cells are the marked ones, moved by `shift`."""
        if self._proven:
            self._proven, self._shorter = self._proven._replace(period=period, shift=shift), []
            return
        self._proven, self._shorter = Cycle(self._marked, period, shift), list(SHORT_PERIODS)
        self._marked = engine.generation
        if any(shift):
            shortest = max(SHIFT_GENERATIONS, int(SHIFT_SECONDS * period / self._seconds))
            self._proven, self._mark = self._proven._replace(shortest_skip=shortest), new_mark(engine)

    def _is_time_to_mark(self, engine: Engine, horizon: int) -> bool:
        age, since = engine.generation - self._first, engine.generation - self._marked
        least = 0.0 if engine.problem.shape else PLANE_MARK_SECONDS if self._mark else FIRST_MARK_SECONDS
        return (
            0 < age <= 3 * since
            and age <= 4 * horizon
            and self._seconds >= least + SECONDS_PER_BIT * bits_in_mark(engine)
        )


def _first_look(engine: Engine) -> int:
    """The generations from a mark to its first look.

    The engine guesses the period of the population. A ship may be reflected after that period, so the look
    comes at a multiple.
    """
    guess = (engine.log and engine.log.likely_period()) or 1
    return math.lcm(guess, GLIDER_PERIOD) if COMMON_PERIOD % guess else COMMON_PERIOD


def _first_stride(engine: Engine) -> int:
    """Generations to the first mark, which are fewer than STRIDE if each is slow."""
    # A board steps four times as long as a mark needs, so that the packed engines keep the full STRIDE.
    seconds = STRIDE_SECONDS + (4 * SECONDS_PER_BIT * bits_in_mark(engine) if engine.problem.shape else 0)
    stride = COMMON_PERIOD
    while stride < STRIDE and stride * engine.generation_seconds < seconds:
        stride *= 2
    return stride


def _stride_for(pace: float, age: int) -> int:
    """Generations between looks, for a run of that `age` whose generations take `pace` seconds each."""
    stride = COMMON_PERIOD
    while 2 * stride < age and (stride < STRIDE or stride * pace < STRIDE_SECONDS):
        stride *= 2
    return stride


def _strides(engine: Engine, stride: int) -> list[int]:
    """The generations between looks, for each series of looks that follows a mark.

    On a torus, one series finds the period of common ash and gliders together.
    """
    shape, boundary = engine.problem.shape, engine.problem.boundary
    if not (shape and boundary.rows == boundary.columns == "wrap"):
        return [stride]
    lap = math.lcm(STRIDE, GLIDER_PERIOD * math.lcm(*shape))
    return [stride, lap] if lap > stride else [stride // lap * lap]
