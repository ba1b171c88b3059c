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

# Seconds for one visit to a tile under Life.
VISIT_SECONDS = 2e-8
# The most visits in a call under Life. They take under 0.1 s, so that Ctrl-C is prompt.
CALL_VISITS = 1 << 22
# The most generations in a call. A call that counts the population needs a column of `growth` for each.
CALL_STEPS = 1 << 16
# The most visits in the first call. Calls start short, so that the run can soon choose its engine again.
FIRST_CALL_VISITS = 1 << 16
# Generations in a verified pass: enough for tiles to fall asleep and to wake within it.
VERIFIED_STEPS = 16
# The most generations in a call on several threads. Each of them may wait for the scheduler.
SHARED_STEPS = 32
# Counting the population makes a visit dearer by this share.
COUNT_SHARE = 0.4
# Fewer awake tiles than this are never worth a second thread, whichever threading layer Numba uses.
# For so few, `launch_seconds` need not ask Numba for its layer.
_NEVER_SHARED = 64


class TileCalls:
    """Chooses the length and the threads of each call of one engine's kernel.

    `effort` is the rule's cost relative to Life. In every method, `awake` is about how many tiles each step
    will visit.
    """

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
        """Call `kernel(workers, most visits, least visits for a worker)`, which returns the visits made."""
        if self._is_crowded(awake):
            self._guard.run(lambda alone: kernel(1 if alone else self.workers, self._visits, _least_share()))
        else:
            kernel(1, self._visits, 1)
        self._visits = min(self._visits * 9 // 8, self._most_visits)

    def _is_crowded(self, awake: int) -> bool:
        return self.workers > 1 and awake >= _NEVER_SHARED and awake >= 2 * _least_share()


@functools.cache
def _no_growth(workers: int) -> Integers:
    """A `growth` array with no columns, which tells a kernel not to count the population."""
    return np.empty((workers, 0), np.int64)


def _least_share() -> int:
    """The fewest tiles that are worth giving to a thread."""
    return int(5 * launch_seconds() / VISIT_SECONDS)


def populations_from(before: list[int], growth: Integers, steps: int) -> Integers:
    """The population after each of `steps` generations.

    `growth[worker, step]` is a change in population since two generations earlier. `before` has the
    populations of the two buffers at the start: first the buffer that the first step writes.
    """
    counts: Integers = growth[:, :steps].sum(axis=0)
    for first in (0, 1):
        counts[first::2] = before[first] + counts[first::2].cumsum()
    return counts


def tile_costs(job: Job, generation: float, reading: float) -> Costs:
    """The costs of an engine of tiles.

    `generation` is the seconds to step its cells once, and `reading` is the seconds to read them.
    """
    if job.measure is Measure.POPULATION:
        return Costs(reading, generation, 3 * PASS_SECONDS + reading, job.every * COUNT_SHARE * generation)
    return Costs(reading, generation, 20 * PASS_SECONDS + 10 * reading)
