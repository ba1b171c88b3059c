"""Proves that a run's cells have come back to an earlier state, after which whole periods can be skipped.

This is Brent's method. The cells are remembered in a mark, which is renewed each time the run has grown
half as old again. They are compared with the mark only at some generations, called looks:

    mark     +120             +stride           +2 strides        ...     next mark
      |-------|-----------------|-----------------|-----------------|--------|

A look finds any period that divides its distance from the mark. All seconds here are estimates from
counted work, so a run always looks at the same generations.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines import Engine
from fastlife._engines.base.job import PASS_SECONDS
from fastlife._run.marks import Mark, bits_in_mark, new_mark

# Generations to the first look: a multiple of the common periods 2, 3, 4, 5, 6, 8, 15 and 30.
COMMON_PERIOD = 120
# Once the cells are known to repeat, these shorter periods are tried too, as they leave less to step.
SHORT_PERIODS = 2, 6, 30
# Generations before the first mark, and the usual stride. So long a pass loses nothing by being cut off.
STRIDE = 16 * COMMON_PERIOD
# On a small board the stride grows until it takes this many seconds, so that looks take about 3% of the time.
STRIDE_SECONDS = 1.5e-3
# Seconds of stepping between two marks, for each bit of a mark, so that marks take under 3% of the time.
SECONDS_PER_BIT = 6e-9
# A glider takes this many generations to move by one cell.
GLIDER_PERIOD = 4


class Cycle(NamedTuple):
    """From generation `start` on, the cells repeat every `period` generations."""

    start: int
    period: int


class RepeatFinder:
    """Follows a run from its start or its last edit, over any number of steps."""

    def __init__(self, generation: int, boards: int = 1, cycle: Cycle | None = None) -> None:
        self.cycle = cycle  # of all the boards together
        self.periods: Integers = np.zeros(boards, np.int64)  # of each board, or 0 if none is known
        self._first = self._marked = generation
        self._mark: Mark | None = None
        self._next_look, self._stride = generation + STRIDE, STRIDE
        self._passes, self._seconds = 0, 0.0  # since the last mark
        self._shorter: list[int] = []  # the periods that are still to be tried
        self._proven: Cycle | None = None  # the cycle that stands if none of those is found

    def record(self, work: float) -> None:
        """Take note of a pass that added `work` to its engine's."""
        self._passes += 1
        self._seconds += work + PASS_SECONDS

    def room(self, engine: Engine, horizon: int) -> int | None:
        """Look if a look is due, and return the generations until the next one, if there will be one.

        The run is expected to go on for `horizon` generations.
        """
        if self.cycle or engine.rival:  # HashLife skips periods itself, and needs long passes to do so.
            return None
        # A run of very short passes is slow enough to repay an early mark.
        if engine.generation >= self._next_look or (self._mark is None and self._passes >= COMMON_PERIOD):
            self._look(engine, horizon)
        return None if self.cycle else self._next_look - engine.generation

    def _look(self, engine: Engine, horizon: int) -> None:
        now, self._passes = engine.generation, 0
        since = now - self._marked
        # Under B0 the plane's background alternates, so only an even distance proves a period.
        if self._mark and since % 2 == 0 and (same := self._mark.matches(engine)).any():
            if self._proven:
                self._shorter = [] if same.all() else self._shorter
                self._proven = self._proven._replace(period=since) if same.all() else self._proven
            else:
                self.periods = np.where(same & (self.periods == 0), since, self.periods)
                if same.all():
                    self._proven, self._shorter = Cycle(self._marked, since), list(SHORT_PERIODS)
                    self._marked = now  # The cells are the marked ones again.
        if self._proven and self._shorter:
            self._next_look, self._shorter = self._marked + self._shorter[0], self._shorter[1:]
        elif self._proven:
            self.cycle, self._mark = self._proven, None
        elif self._is_time_to_mark(engine, horizon):
            self._stride = _stride_for(self._seconds / min(since, 1 << 60), now - self._first)
            self._mark = None  # so that two marks are never held at once
            self._mark, self._marked, self._seconds = new_mark(engine), now, 0.0
            self._next_look = now + COMMON_PERIOD
        else:
            self._next_look = now + min(gap - since % gap for gap in (self._stride, *_glider_laps(engine)))

    def _is_time_to_mark(self, engine: Engine, horizon: int) -> bool:
        age, since = engine.generation - self._first, engine.generation - self._marked
        return (
            0 < age <= 3 * since
            and age <= 4 * horizon
            and self._seconds >= SECONDS_PER_BIT * bits_in_mark(engine)
        )


def _stride_for(pace: float, age: int) -> int:
    """Generations between looks, for a run of that `age` whose generations take `pace` seconds each."""
    stride = COMMON_PERIOD
    while 2 * stride < age and (stride < STRIDE or stride * pace < STRIDE_SECONDS):
        stride *= 2
    return stride


def _glider_laps(engine: Engine) -> list[int]:
    """On a torus, the period of common ash and gliders together, which strides would take long to find."""
    shape, boundary = engine.problem.shape, engine.problem.boundary
    if shape and boundary.rows == boundary.columns == "wrap":
        return [math.lcm(STRIDE, GLIDER_PERIOD * math.lcm(*shape))]
    return []
