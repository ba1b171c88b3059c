"""How much work goes into one call of a kernel that steps packed tiles, and on how many threads."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines.base.job import PASS_SECONDS, Costs, Job
from fastlife._engines.base.measures import Measure
from fastlife._jit import launch_seconds
from fastlife._jit.stalls import StallGuard

# A visit to a tile takes about this long, and a call makes at most 0.1 s of them.
VISIT_SECONDS, CALL_VISITS, CALL_STEPS = 2e-8, 1 << 22, 1 << 16
# The first calls are shorter, so that the run can soon choose its engine again.
FIRST_CALL_VISITS = 1 << 15
# Enough for tiles to fall asleep and wake within a verified pass.
VERIFIED_STEPS = 16
# Each shared step may wait for the scheduler, so a call takes few.
SHARED_STEPS = 32
# Counting the population makes a visit dearer by this share.
COUNT_SHARE = 0.4
# Fewer awake tiles than this repay no kind of threads, so Numba need not be asked which kind it has.
_NEVER_SHARED = 64


class TileCalls:
    """`awake` is about how many tiles each step will visit."""

    def __init__(self, workers: int, effort: int) -> None:
        self.workers, self.effort, self.no_growth = workers, effort, _no_growth(workers)
        self._most_visits = CALL_VISITS // effort
        self._visits = min(FIRST_CALL_VISITS, self._most_visits)

    @functools.cached_property
    def _guard(self) -> StallGuard:
        return StallGuard(good_pace=4 * VISIT_SECONDS * self.effort)

    def steps_within(self, limit: int, awake: int) -> int:
        return min(limit, SHARED_STEPS if self._is_crowded(awake) else CALL_STEPS)

    def seconds(self, visits: int, awake: int) -> float:
        """The estimated time for `visits` under Life, whether or not the threads stall."""
        return visits * VISIT_SECONDS / (self.workers if self._is_crowded(awake) else 1)

    def run(self, kernel: Callable[[int, int, int], int], awake: int) -> None:
        """Call `kernel(workers, most visits, least visits for a worker)`, which returns how many it made."""
        if self._is_crowded(awake):
            self._guard.run(lambda alone: kernel(1 if alone else self.workers, self._visits, _least_share()))
        else:
            kernel(1, self._visits, 1)
        self._visits = min(self._visits * 9 // 8, self._most_visits)

    def _is_crowded(self, awake: int) -> bool:
        return self.workers > 1 and awake >= _NEVER_SHARED and awake >= 2 * _least_share()


@functools.cache
def _no_growth(workers: int) -> Integers:
    return np.empty((workers, 0), np.int64)


def _least_share() -> int:
    """The fewest tiles that repay a thread."""
    return int(5 * launch_seconds() / VISIT_SECONDS)


def populations_from(before: list[int], growth: Integers, steps: int) -> Integers:
    """The population after each of `steps`, given that of each buffer, in the order of writing."""
    counts: Integers = growth[:, :steps].sum(axis=0)
    for first in (0, 1):
        counts[first::2] = before[first] + counts[first::2].cumsum()
    return counts


def tile_costs(job: Job, generation: float, reading: float) -> Costs:
    """The costs of an engine of packed tiles that steps in `generation` seconds, and is read in `reading`."""
    if job.measure is Measure.POPULATION:
        return Costs(reading, generation, 3 * PASS_SECONDS + reading, job.every * COUNT_SHARE * generation)
    return Costs(reading, generation, 20 * PASS_SECONDS + 10 * reading)
