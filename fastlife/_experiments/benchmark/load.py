"""Measures how much processor time a benchmark got, and how much other programs took meanwhile."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import psutil

# The machine counts as busy if this process got less than this share of one processor, or if other work left
# less than this share of the processors that the case could use.
FAIR_SHARE = 0.8
# The system counts in ticks of about 10 ms, so a shorter measurement is not judged.
LEAST_SECONDS = 0.1


@contextlib.contextmanager
def processor_time(threads: int) -> Iterator[dict[str, Any]]:
    """Measure a block of code with up to `threads` threads. Yield a record, which is filled in at its end.

    The process's own time cannot show a busy machine: a small board uses fewer threads than it may, and
    threads may spin while they wait for one that the system has paused. So other work is measured too.
    """
    record: dict[str, Any] = {}
    starts, _ = _clocks(), _loads()
    yield record
    wall, process = (end - start for start, end in zip(starts, _clocks(), strict=True))
    loads = _loads()
    others = max(0.0, sum(loads) * wall - process)
    left = len(loads) * wall - others
    is_busy = wall >= LEAST_SECONDS and min(process, left / threads) < FAIR_SHARE * wall
    record.update(seconds=wall, processor_seconds=process, other_processor_seconds=others, busy=is_busy)


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _loads() -> list[float]:
    """Return, for each processor that this process may use, its load from 0 to 1 since the last call."""
    percents = dict(enumerate(psutil.cpu_percent(percpu=True)))
    allowed = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else percents
    return [percents.get(number, 0) / 100 for number in allowed]
