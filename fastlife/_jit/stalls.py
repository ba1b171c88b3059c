"""Notices when short threaded calls stall, and runs them on one thread for a while.

If other processes hold the cores, each launch waits some milliseconds for a thread to be scheduled.
A small grid then steps ten or a hundred times slower than it would on one thread.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from time import perf_counter

# A call of fewer seconds has not stalled, since a wait for the scheduler is at least this long.
STALL_SECONDS = 0.002
# Seconds of stalls after which one thread is used. Threads that have just woken may share a core for a
# moment, so only many stalls count. One call adds at most a quarter of this, since it may have been
# compiling.
PATIENCE_SECONDS = 0.25
# Seconds for which one thread is then used: long enough that trying the threads again costs little.
ALONE_SECONDS = 4.0


class StallGuard:
    """Chooses between all threads and one. A unit of work done within `good_pace` seconds has not stalled."""

    def __init__(self, good_pace: float = 0.0) -> None:
        self._good_pace = good_pace
        self._stalled = self._alone_until = 0.0
        self._stalled_pace, self._paces_alone = math.inf, list[float]()

    def run(self, work: Callable[[bool], int]) -> None:
        """Call `work(alone)`, which returns how many units it did."""
        start = perf_counter()
        alone = start < self._alone_until
        units = work(alone)
        seconds = perf_counter() - start
        pace = seconds / max(units, 1)
        if alone:
            self._learn(pace)
        elif seconds < STALL_SECONDS or pace < self._good_pace:
            self._stalled = max(self._stalled - seconds, 0.0)
        else:
            self._stalled += min(seconds, PATIENCE_SECONDS / 4)
            if self._stalled >= PATIENCE_SECONDS:
                self._stalled, self._stalled_pace, self._paces_alone = 0.0, pace, []
                self._alone_until = perf_counter() + ALONE_SECONDS

    def _learn(self, pace: float) -> None:
        """Record the pace on one thread, and go back to all threads if one is no quicker.

        The work itself was then slow, and had not stalled. Two calls are needed, as the first may have
        compiled.
        """
        self._paces_alone = [*self._paces_alone[-1:], pace]
        if len(self._paces_alone) == 2 and min(self._paces_alone) > self._stalled_pace:
            self._good_pace, self._alone_until = min(self._paces_alone), 0.0
