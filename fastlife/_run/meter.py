"""One progress bar for a run, or for a job of many runs or boards."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from fastlife._base.progress import progress_bar
from fastlife._run.hooks import Hook, Observations

if TYPE_CHECKING:
    from fastlife._run.run import Run


class Meter(Hook):
    """Adds up the generations of every board, up to `total`."""

    def __init__(self, report: Callable[[int], object], total: int) -> None:
        self._report, self._total, self._done, self._before = report, total, 0, 0

    def add(self, generations: int) -> None:
        self._done = min(self._done + generations, self._total)
        self._report(self._done)

    def before(self, run: Run, limit: int) -> int:
        self._before = run.generation
        return limit

    def after(self, run: Run, seen: Observations) -> None:
        self.add(run.generation - self._before)


@contextlib.contextmanager
def metered(total: int, shown: bool) -> Iterator[Meter | None]:
    with progress_bar(total, shown) as report:
        yield Meter(report, total) if shown else None
