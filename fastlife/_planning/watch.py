"""Decides when a board is quiet enough to sleep, and when it no longer is.

The dense engine keeps no record of which tiles change, since that would slow down a chaotic board.
Now and then the watch steps a few random tiles for two generations instead, and counts those that differ.
All seconds here are estimates from counted work.
"""

from __future__ import annotations

import functools
import math
from random import Random

import numpy as np

from fastlife._cells import TILE, Box, Cells
from fastlife._engines import Engine, Job, Measure, Problem
from fastlife._engines.dense.layouts import has_long_passes
from fastlife._engines.sleep.border import BYTES_PER_EDGE_CELL
from fastlife._engines.tiles.calls import VISIT_SECONDS
from fastlife._planning.readiness import note_ready, startup_seconds
from fastlife._planning.scout import Scout
from fastlife._rules import Table, Transition
from fastlife.reference._arrays import step_interior

# A board goes to sleep when at most this share of its tiles is awake, which leaves a margin for bad samples.
QUIET_SHARE = 0.1
# With this share of the tiles awake, the sleeping and the dense engine are equally quick.
EVEN_SHARE = 0.14
# Moving the cells to another engine costs as much as this many generations of the dense engine.
MOVE_GENERATIONS = 256
# Starting a pass over memory costs the dense engine as much as this many generations.
PASS_GENERATIONS = 4
# A board that had to be woken stays awake for this many generations, and twice as long after each
# further waking, so that needless moves cost little.
LEAST_WAKEFUL = 1 << 9
# The doubling ends at this many generations, so that the board can still go to sleep later.
MOST_WAKEFUL = 1 << 14
# A sample is three batches of this many rows of tiles. On a chaotic board it ends after the first batch.
BATCHES = 3, 5, 16
# The tiles in one row of a sample.
STRIP_TILES = 4
# Seconds of stepping between the first samples, which then take under 1% of the time.
SAMPLE_SECONDS = 0.05
# The interval between samples grows by this share of the seconds stepped so far.
SAMPLE_GROWTH = 1 / 16
# The most seconds between two samples, so that a board that has become quiet is soon noticed.
LONGEST_INTERVAL = 1.0
# A board with a side of fewer cells than this is all border, and never sleeps.
LEAST_SIDE = 2 * TILE
# The tables of a border may take this many bytes, which is small beside the memory of such a board.
MOST_BORDER_BYTES = 200_000_000


def can_sleep(shape: tuple[int, int]) -> bool:
    return min(shape) >= LEAST_SIDE and 2 * sum(shape) * BYTES_PER_EDGE_CELL <= MOST_BORDER_BYTES


class Watch(Scout):
    """Decides from samples when a board should be in the sleeping engine."""

    def __init__(self, problem: Problem) -> None:
        self._shape = problem.shape or (0, 0)
        self._seconds = self._next_sample = 0.0  # stepped while awake, and when to sample next
        self._samples = 0
        self._wakeful = LEAST_WAKEFUL // 2
        self._first_generation = 0  # at which the board may go to sleep
        self._slept, self._visits = 0, 0.0  # generations and visits since the last decision
        self._excess = 0.0  # what sleeping has lately cost beyond staying awake, in visits

    def judges(self, kind: type[Engine]) -> bool:
        return kind.sleeps and can_sleep(self._shape)

    def record(self, engine: Engine, generations: int, work: float) -> None:
        if engine.sleeps:
            note_ready(type(engine), engine.problem)
            self._slept, self._visits = self._slept + generations, self._visits + work / VISIT_SECONDS
            self._first_generation = engine.generation + self._wakeful
        else:
            self._seconds += work

    def reason_to_use(self, kind: type[Engine], job: Job, engine: Engine) -> str | None:
        if engine.sleeps:
            return None if self._costs_too_much(job) else "few tiles change"
        if self._is_time_to_sample(kind, job, engine) and self._finds_quiet(job, engine):
            self._wakeful, self._excess = min(2 * self._wakeful, MOST_WAKEFUL), 0.0
            return "a sample of tiles shows that few of them change"
        return None

    def _costs_too_much(self, job: Job) -> bool:
        """Whether sleeping has lately lost more than moving back would cost."""
        even_visits = EVEN_SHARE * math.prod(self._shape) / TILE**2
        dense = even_visits * min(self._slept, 1 << 60) * _dense_cost(job)
        self._excess, self._slept, self._visits = max(0.0, self._excess + self._visits - dense), 0, 0.0
        return self._excess > MOVE_GENERATIONS * even_visits

    def _is_time_to_sample(self, sleeper: type[Engine], job: Job, engine: Engine) -> bool:
        """Whether the job is long enough to repay a move, and any wait for the `sleeper` to compile."""
        if self._seconds < self._next_sample or engine.generation < self._first_generation:
            return False
        pace = engine.costs(job).generation
        ahead = pace * job.generations
        if self._seconds + ahead < max(SAMPLE_SECONDS, 2 * MOVE_GENERATIONS * pace):
            return False
        startup = startup_seconds(sleeper, job.problem)
        patience = startup / 4 if self._seconds + ahead > 2 * startup else 4 * startup
        return self._seconds + pace * engine.depth >= patience

    def _finds_quiet(self, job: Job, engine: Engine) -> bool:
        self._samples += 1
        interval = min(SAMPLE_SECONDS + SAMPLE_GROWTH * self._seconds, LONGEST_INTERVAL)
        self._next_sample = self._seconds + interval
        share = QUIET_SHARE * _dense_cost(job)
        return is_quiet(engine.cells(), job.problem.transition, share, Random(self._samples))


def is_quiet(cells: Cells, transition: Transition, share: float, pick: Random) -> bool:
    """Whether at most `share` of some random tiles will be different after two generations."""
    height, width = cells.extent().shape
    tiles = min(STRIP_TILES, (width - 4) // TILE)
    strip, allowed = Box(0, 0, TILE + 4, tiles * TILE + 4), share * tiles * sum(BATCHES)
    # Matching a table's lines, as the reference does, would take too long for a sample.
    step = (
        transition.diagram.step_interior
        if isinstance(transition, Table)
        else functools.partial(step_interior, transition=transition)
    )
    for strips in BATCHES:
        states = np.empty((strips, *strip.shape), np.uint8)
        for sample in states:
            place = pick.randint(0, height - strip.height), pick.randint(0, width - strip.width)
            cells.read_states(strip.moved(*place), sample)
        changed = step(step(states)) != states[:, 2:-2, 2:-2]
        allowed -= int(changed.any(axis=1).reshape(-1, TILE).any(axis=1).sum())
        if allowed < 0:
            return False
    return True


def _dense_cost(job: Job) -> float:
    """The cost of a dense generation in the passes that `job` allows, as a multiple of the least cost."""
    if not has_long_passes(job.problem):
        return 1 + PASS_GENERATIONS
    return 1.0 if job.measure is Measure.POPULATION else 1 + PASS_GENERATIONS / job.every
