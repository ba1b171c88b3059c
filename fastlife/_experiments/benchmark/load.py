"""Measures how much processor time a benchmark got, and how much other programs took meanwhile."""

from __future__ import annotations

import time
from typing import Any, Self

import psutil

# The machine counts as busy if this process got less than this share of one processor, or if other work left
# less than this share of the processors that the case could use.
FAIR_SHARE = 0.8
# The system counts in ticks of about 10 ms, so a shorter measurement is not judged.
LEAST_SECONDS = 0.1


class ProcessorTime:
    """A context manager that measures the processor time of a block of code with up to `threads` threads.

    The process's own time cannot show a busy machine: a small board uses fewer threads than it may, and
    threads may spin while they wait for one that the system has paused. So other work is measured too.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __enter__(self) -> Self:
        self._start = _clocks()
        _loads()
        return self

    def __exit__(self, *_: object) -> None:
        self._wall, self._process = (end - start for start, end in zip(self._start, _clocks(), strict=True))
        self._loads = _loads()

    def record(self) -> dict[str, Any]:
        wall, process = self._wall, self._process
        others = max(0.0, sum(self._loads) * wall - process)
        left = len(self._loads) * wall - others
        return {
            "seconds": wall,
            "processor_seconds": process,
            "other_processor_seconds": others,
            "busy": wall >= LEAST_SECONDS and min(process, left / self._threads) < FAIR_SHARE * wall,
        }


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _loads() -> list[float]:
    """Return, for each processor that this process may use, its load from 0 to 1 since the last call."""
    percents = dict(enumerate(psutil.cpu_percent(percpu=True)))
    allowed = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else percents
    return [percents.get(number, 0) / 100 for number in allowed]
