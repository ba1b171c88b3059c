"""How much of the processors a measurement really got."""

from __future__ import annotations

import os
import time
from typing import Any, Self

# The machine was busy if we got less than this share of one processor, or if other work left less than
# this share of the processors that the case could use.
FAIR_SHARE = 0.8
# The system counts in ticks of about 10 ms, so a shorter measurement is not judged.
LEAST_SECONDS = 0.1


class ProcessorTime:
    """Measures a block that uses up to `threads`.

    Our own time is not enough to go by: a small board uses fewer threads than it may, and threads that
    wait for one that was put aside may spin meanwhile.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __enter__(self) -> Self:
        self._start = _clocks()
        return self

    def __exit__(self, *_: object) -> None:
        self._spans = [end - start for start, end in zip(self._start, _clocks(), strict=True)]

    def record(self) -> dict[str, Any]:
        wall, process, machine = self._spans
        others = max(0.0, machine - process)
        left = len(_processors()) * wall - others
        share = min(process / wall, left / (self._threads * wall))
        return {
            "seconds": wall,
            "processor_seconds": process,
            "other_processor_seconds": others,
            "busy": wall >= LEAST_SECONDS and share < FAIR_SHARE,
        }


def _processors() -> list[int]:
    """Those on which this process may run."""
    return (
        sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [*range(os.cpu_count() or 1)]
    )


def _clocks() -> tuple[float, float, float]:
    """Seconds that have passed, and that this process and all work have had of its processors."""
    import psutil

    each = psutil.cpu_times(percpu=True)
    ours = [each[number] for number in _processors() if number < len(each)]
    # A virtual machine's host "steals" the time that it gives to others.
    kinds = "user", "nice", "system", "steal"
    worked = sum(getattr(times, kind, 0.0) for times in ours for kind in kinds)
    return time.perf_counter(), time.process_time(), worked
