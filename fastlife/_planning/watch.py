"""When a board is quiet enough to sleep, and when it no longer is.

The dense engine keeps no record of what changes, and so a chaotic board loses nothing to one. Now and
then a run steps a few random tiles twice instead, to see how many come back as they were.
"""

from __future__ import annotations

import math
import time
from random import Random

import numpy as np

from fastlife._cells import TILE, Box, Cells
from fastlife._engines.base.engine import Engine, Outlook, Problem
from fastlife._engines.sleep.border import BYTES_PER_EDGE_CELL
from fastlife._planning.readiness import startup_seconds
from fastlife._rules import Transition
from fastlife.reference._arrays import step_interior

# A board goes to sleep when at most the first share of its tiles is awake. With the second share awake,
# the two engines are equally quick. Both are larger where the dense engine's passes are short.
QUIET_SHARE, EVEN_SHARE = 0.1, 0.14
# In the dense engine's generations: moving the cells to another engine, and starting a pass over memory.
MOVE_GENERATIONS, PASS_GENERATIONS = 256, 4
# A board that had to be woken stays so for twice as long each time, so that vain moves cost little.
LEAST_WAKEFUL, MOST_WAKEFUL = 1 << 9, 1 << 14
GHOSTS_PER_VISIT = 8  # that take as long to renew
# The dense engine's time for a cell, as a rough guide to what lies ahead.
CELL_SECONDS = 2e-11
# A sample is batches of so many strips of tiles. On a chaotic board it ends after the first.
BATCHES, STRIP_TILES = (1, 2, 5), 4
# Samples take at most this share of the time, and the seconds between them grow with the run.
SAMPLING_SHARE = 0.008
SAMPLE_SECONDS, SAMPLE_GROWTH, LONGEST_INTERVAL = 0.05, 1 / 16, 1.0
# A narrower board is all border. A border's tables must be small beside the memory that any run may take.
LEAST_SIDE, MOST_BORDER_BYTES = 2 * TILE, 200_000_000


def can_sleep(shape: tuple[int, int]) -> bool:
    return min(shape) >= LEAST_SIDE and 2 * sum(shape) * BYTES_PER_EDGE_CELL <= MOST_BORDER_BYTES


class Watch:
    """What one run has seen of a board that is wide awake."""

    def __init__(self) -> None:
        self._first_generation = 0  # at which the board may go to sleep
        self._wakeful = LEAST_WAKEFUL // 2
        self._sampled = 0, 0  # the passes and the generation at the last sample
        self._passes, self._seconds, self._next_sample = 0, 0.0, 0.0

    def record(self, engine: Engine, seconds: float) -> None:
        """A pass has taken this long. The first may have compiled, and is not counted."""
        self._seconds += seconds if self._passes else 0.0
        self._passes += 1
        if engine.sleeps:
            self._first_generation = engine.generation + self._wakeful

    def finds_quiet(self, sleeper: type[Engine], problem: Problem, outlook: Outlook) -> bool:
        """Whether the `sleeper` should take over. A short run does not wait for it to compile."""
        assert problem.shape
        assert outlook.engine
        seconds = self._seconds
        if seconds < self._next_sample or problem.generation < self._first_generation:
            return False
        if not can_sleep(problem.shape):
            return False
        pace = CELL_SECONDS * math.prod(problem.shape) * problem.transition.layers
        ahead = pace * min(outlook.generations or 0, 1 << 64)
        if seconds + ahead < max(SAMPLE_SECONDS, 2 * MOVE_GENERATIONS * pace):
            return False
        startup = startup_seconds(sleeper, problem)
        if seconds + pace * outlook.engine.depth < (startup / 4 if ahead > 2 * startup else 4 * startup):
            return False
        passes, generations = self._passes - self._sampled[0], problem.generation - self._sampled[1]
        depth = min(generations // passes or 1, outlook.engine.depth) if passes else outlook.engine.depth
        self._sampled = self._passes, problem.generation
        start, cells, pick = time.thread_time(), outlook.engine.cells(), Random(self._passes)
        quiet = is_quiet(cells, problem.transition, QUIET_SHARE * _dense_cost(depth), pick)
        interval = min(SAMPLE_SECONDS + SAMPLE_GROWTH * seconds, LONGEST_INTERVAL)
        self._next_sample = seconds + max(interval, (time.thread_time() - start) / SAMPLING_SHARE)
        if quiet:
            self._wakeful = min(2 * self._wakeful, MOST_WAKEFUL)
        return quiet


def is_quiet(cells: Cells, transition: Transition, share: float, pick: Random) -> bool:
    """Whether at most `share` of some random tiles will be different after two generations."""
    height, width = cells.extent().shape
    tiles = min(STRIP_TILES, (width - 4) // TILE)
    strip, allowed = Box(0, 0, TILE + 4, tiles * TILE + 4), share * tiles * sum(BATCHES)
    for strips in BATCHES:
        states = np.empty((strips, *strip.shape), np.uint8)
        for sample in states:
            place = pick.randint(0, height - strip.height), pick.randint(0, width - strip.width)
            cells.read_states(strip.moved(*place), sample)
        changed = step_interior(step_interior(states, transition), transition) != states[:, 2:-2, 2:-2]
        allowed -= int(changed.any(axis=1).reshape(-1, TILE).any(axis=1).sum())
        if allowed < 0:
            return False
    return True


def _dense_cost(depth: int) -> float:
    """A generation of the dense engine in passes of `depth`, as a multiple of one in its deepest."""
    return 1 + PASS_GENERATIONS / depth


class Load:
    """How much more a sleeping board has lately cost than it would have in the dense engine, in visits."""

    def __init__(self, shape: tuple[int, int], is_twisted: bool) -> None:
        self._dense_generation, self._excess = EVEN_SHARE * math.prod(shape) / TILE**2, 0.0
        self._is_twisted = is_twisted  # and so stepped a generation at a time by the dense engine

    def record(self, limit: int, generations: int, visits: int, ghosts: int) -> None:
        """A call that was allowed `limit` has taken `generations`."""
        dense = self._dense_generation * generations * _dense_cost(1 if self._is_twisted else limit)
        self._excess = max(0.0, self._excess + visits + ghosts / GHOSTS_PER_VISIT - dense)

    @property
    def is_too_high(self) -> bool:
        return self._excess > MOVE_GENERATIONS * self._dense_generation
