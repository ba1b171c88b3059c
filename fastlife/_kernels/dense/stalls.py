"""Notices when short threaded passes stall, and runs them on one thread for a while.

If other processes hold the cores, each pass waits some milliseconds for a thread to be scheduled.
A small board then steps ten times slower than it would on one thread.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from time import perf_counter

# A wait for the scheduler is at least this long, and a few of them close together are no accident.
STALL_SECONDS, STALLS, FORGETTING = 0.002, 4, 0.95
# Trying the threads again costs STALLS waits, which is little beside this.
ALONE_SECONDS = 0.5


class StallGuard:
    """Chooses between all threads and one, for passes that are all the same amount of work."""

    def __init__(self) -> None:
        self._stalls = self._alone_until = 0.0
        self._passes_alone, self._best_alone = 0, math.inf

    def run(self, work: Callable[[bool], object]) -> None:
        """Call `work(alone)`."""
        start = perf_counter()
        alone = start < self._alone_until
        work(alone)
        seconds = perf_counter() - start
        if alone:
            self._passes_alone += 1
            self._best_alone = min(self._best_alone, seconds)
        # The first pass alone may have compiled, so it cannot show that the work itself is slow.
        elif seconds < STALL_SECONDS or (self._passes_alone > 1 and seconds < self._best_alone):
            self._stalls *= FORGETTING
        else:
            self._stalls += 1
            if self._stalls >= STALLS:
                self._stalls, self._alone_until = 0, perf_counter() + ALONE_SECONDS
