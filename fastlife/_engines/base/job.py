"""A job as the planner sees it, and an engine's estimate of what the job costs.

Estimates are in seconds on a processor core of about 2020. Only their ratios matter. Estimates come from the
job alone and never from a clock, so that a job always gets the same plan.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from fastlife._engines.base.measures import Measure
from fastlife._engines.base.problem import Options, Problem

# A packed kernel steps one line of 512 cells under Life in this many seconds.
LINE_SECONDS = 3.6e-9
# Seconds for Python to go once round a run's loop and call a kernel.
PASS_SECONDS = 1.5e-5
# A job of this many generations stands for any longer one, and for a grid that may be stepped without end.
ENDLESS = 1 << 60
# A pattern on the plane has no fixed size, so estimates take it to have this many cells.
PLANE_CELLS = 1 << 14


class Job(NamedTuple):
    """All that a plan may depend on. Calls that must give the same cells become equal jobs."""

    problem: Problem  # at generation 0, and with no stack
    backend: str
    workers: int
    generations: int
    every: int  # generations between two samples, which is also the most that one pass may take
    measure: Measure = Measure.CELLS
    boards: int = 1
    rules: int = 1  # how many different Life-like rules the call's boards have
    is_packed: bool = True  # whether the cells start in a grid or a file, and not in an array

    @classmethod
    def of(
        cls, problem: Problem, options: Options, generations: int = ENDLESS, every: int = ENDLESS, **rest: Any
    ) -> Job:
        generations = min(generations, ENDLESS)
        problem = Problem(problem.transition, problem.boundary, problem.shape, 0, problem.noise)
        return cls(
            problem, options.backend, options.workers, generations, max(1, min(every, generations)), **rest
        )

    @property
    def cells(self) -> int:
        """The cells of one board."""
        return math.prod(self.problem.shape) if self.problem.shape else PLANE_CELLS


class Costs(NamedTuple):
    """The seconds that one engine takes over all the boards that it holds."""

    start: float  # to take the cells in
    generation: float  # to step them once
    stop: float  # to end a pass and take a sample from the cells
    tally: float = math.inf  # to take a sample inside the kernel, if the kernel can
