"""Applies a user's `progress=` and `timeout=` to all the runs of one call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from fastlife._base.progress import progress_bar
from fastlife._run.deadline import time_limit
from fastlife._run.run import Hook, Run


@contextlib.contextmanager
def watching(total: int, progress: bool, timeout: float | None) -> Iterator[tuple[Hook, ...]]:
    """Yield the hooks for a call that steps `total` generations, added up over all its boards."""
    with time_limit(timeout), progress_bar(total, progress) as report:
        yield (_Meter(report, total),) if progress else ()


class _Meter(Hook):
    """Reports the generations stepped so far, added up over all boards."""

    def __init__(self, report: Callable[[int], object], total: int) -> None:
        self._report, self._total, self._done = report, total, 0
        self._starts: dict[int, int] = {}  # where each run's pass began, as a hook may step another run

    def before(self, run: Run, limit: int) -> int:
        self._starts[id(run)] = run.generation
        return limit

    def after(self, run: Run) -> None:
        stack = run.engine.problem.stack
        boards = run.engine.problem.boards * (2 if stack and stack.partners else 1)
        self._done = min(self._done + boards * (run.generation - self._starts.pop(id(run))), self._total)
        self._report(self._done)
