"""The two engines of the unbounded plane, which keep the same pool of tiles but step a tile differently."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells import TILE, Cells
from fastlife._engines.base.guesses import PeriodLog
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.problem import PLANE, Options, Problem
from fastlife._engines.plane import counted, packed
from fastlife._engines.plane.pool import (
    ELAPSED,
    QUEUED,
    TILES,
    VISITS,
)
from fastlife._engines.plane.pooled import PooledPlane
from fastlife._engines.tiles.calls import (
    SHARED_STEPS,
    VERIFIED_STEPS,
    VISIT_SECONDS,
    TileCalls,
    tile_costs,
)
from fastlife._engines.uint8 import plan_block
from fastlife._jit import launch_seconds
from fastlife._jit.stalls import StallGuard
from fastlife._rules import Table, Transition

# The fewest awake tiles that are stepped as a crowd (see `packed.py`). Fewer stay in the cache anyway.
CROWD = 1000
# Reading the flags of this many tiles takes as long as one visit. A crowd's step reads every tile's flag, so
# a crowd also needs at least one awake tile for every TILES_PER_VISIT tiles in the pool.
TILES_PER_VISIT = 1024
# Seconds that a generation of packed tiles takes beyond its visits.
GENERATION_SECONDS = 6e-8
# Estimates take a pattern to have this many awake tiles.
TYPICAL_TILES = 64


class PackedPlane(PooledPlane):
    """Steps radius-1 rules on the plane, with their circuits."""

    backend = "packed"
    max_radius: ClassVar = {PLANE: 1}
    compile_seconds = 3.0

    @classmethod
    def costs(cls, job: Job) -> Costs:
        return tile_costs(job, TYPICAL_TILES * VISIT_SECONDS, TYPICAL_TILES * VISIT_SECONDS)

    def _get_ready(self, transitions: tuple[Transition, ...]) -> None:
        self._transitions = transitions
        self._calls = TileCalls(self.options.workers, self.problem.transition.effort)

    @property
    def depth(self) -> int:
        return VERIFIED_STEPS

    def _step(self, limit: int, counting: bool) -> Integers:
        pool, calls, state = self._pool, self._calls, self._pool.state.tolist()
        awake = state[QUEUED + (state[ELAPSED] & 1)]
        steps = calls.steps_within(limit, awake)
        growth = np.zeros((calls.workers, steps), np.int64) if counting else calls.no_growth
        crowded = awake >= CROWD and awake >= state[TILES] // TILES_PER_VISIT
        even = packed.waking_loop(self._transitions[0], 0, growth.size > 0, crowded)
        odd = packed.waking_loop(self._transitions[1], 1, growth.size > 0, crowded)
        loops = even.address, odd.address

        def run(workers: int, visits: int, least: int) -> int:
            before = pool.state.item(VISITS), pool.state.item(ELAPSED)
            packed.run_steps(workers, pool, loops, crowded, steps, visits, least, growth)
            visits, stepped = pool.state.item(VISITS) - before[0], pool.state.item(ELAPSED) - before[1]
            self._work += calls.seconds(visits * calls.effort, awake) + stepped * GENERATION_SECONDS
            return visits

        calls.run(run, awake)
        return growth


class Uint8Plane(PooledPlane):
    """Steps any rule up to radius 16 on the plane, with the uint8 kernel, which takes the rule as data."""

    backend = "uint8"
    max_radius: ClassVar = {PLANE: counted.MAX_TILE_RADIUS}

    # Seconds for a visit to a tile.
    _VISIT_SECONDS = 2.5e-6
    # A visit under a rule table takes this many seconds more for each level of its diagram.
    _LEVEL_SECONDS = 4e-7
    # A call makes about this many visits, which take under 0.1 s.
    _CALL_VISITS = 1 << 14

    @classmethod
    def costs(cls, job: Job) -> Costs:
        return tile_costs(job, TYPICAL_TILES * cls._VISIT_SECONDS, TYPICAL_TILES * VISIT_SECONDS)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._visit_seconds = self._VISIT_SECONDS
        if isinstance(problem.transition, Table):
            self._visit_seconds += self._LEVEL_SECONDS * len(problem.transition.diagram.levels)
        self.log: PeriodLog = PeriodLog()  # of each generation's change in population

    def _get_ready(self, transitions: tuple[Transition, ...]) -> None:
        (even, even_bytes), (odd, odd_bytes) = (plan_block(rule, TILE) for rule in transitions)
        self._plans, size = (even, odd), counted.TILE_BYTES + max(even_bytes, odd_bytes)
        self._scratch = np.zeros((self.options.workers, size), np.uint8)
        self._guard = StallGuard(good_pace=2 * self._visit_seconds)

    def _drop_pool(self) -> None:
        del self._pool, self._scratch

    def _step(self, limit: int, counting: bool) -> Integers:
        pool, awake, start = self._pool, self._awake, self.elapsed
        workers = max(1, min(len(self._scratch), int(awake * self._visit_seconds / (4 * launch_seconds()))))
        # The number of workers suits the tiles that are awake now, so a call ends before those change much.
        growth = np.zeros((workers, min(limit, SHARED_STEPS if workers > 1 else 8 * SHARED_STEPS)), np.int64)
        visits = int(pool.state[VISITS])
        radius = self.problem.transition.radius

        def run(alone: bool) -> int:
            team = 1 if alone else workers
            counted.run_steps(team, pool, radius, self._plans, self._scratch, self._CALL_VISITS, growth)
            return int(pool.state[VISITS]) - visits

        if workers > 1:
            self._guard.run(run)
        else:
            run(alone=True)
        self._work += (int(pool.state[VISITS]) - visits) * self._visit_seconds / workers
        self.log.add(growth[:, : self.elapsed - start])
        return growth
