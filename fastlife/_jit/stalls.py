"""Notices when short threaded calls stall, and runs them on one thread for a while.

If other processes hold the cores, each launch waits some milliseconds for a thread to be scheduled.
A small grid then steps ten or a hundred times slower than it would on one thread.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from time import perf_counter

# A wait for the scheduler is at least this long, and a few of them close together are no accident.
STALL_SECONDS, STALLS, FORGETTING = 0.002, 4, 0.95
# Trying the threads again costs STALLS stalls, which is little beside this many, up to a limit.
ALONE_STALLS, LONGEST_ALONE_SECONDS = 64, 10.0


class StallGuard:
    """Chooses between all threads and one. A unit of work done within `brisk` seconds has not stalled."""

    def __init__(self, brisk: float = 0.0) -> None:
        self._brisk = brisk
        self._stalls = self._alone_until = 0.0
        self._calls_alone, self._best_alone = 0, math.inf

    def run(self, work: Callable[[bool], int]) -> None:
        """Call `work(alone)`, which returns how many units it did."""
        start = perf_counter()
        alone = start < self._alone_until
        units = work(alone)
        seconds = perf_counter() - start
        pace = seconds / max(units, 1)
        if alone:
            self._calls_alone += 1
            self._best_alone = min(self._best_alone, pace)
        # The first call alone may have compiled, so it cannot show that the work itself is slow.
        elif (
            seconds < STALL_SECONDS
            or pace < self._brisk
            or (self._calls_alone > 1 and pace < self._best_alone)
        ):
            self._stalls *= FORGETTING
        else:
            self._stalls += 1
            if self._stalls >= STALLS:
                self._stalls = 0
                self._alone_until = perf_counter() + min(ALONE_STALLS * seconds, LONGEST_ALONE_SECONDS)
