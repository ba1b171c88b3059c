"""Times an engine's own work."""

from __future__ import annotations

from fastlife._run.deadline import working_clock
from fastlife._run.run import Hook, Run


class Stopwatch(Hook):
    """Adds up the time in passes, less that spent compiling or loading code. It must be the last hook."""

    def __init__(self) -> None:
        self.seconds = self._started = 0.0

    def before(self, run: Run, limit: int) -> int:
        self._started = working_clock()
        return limit

    def after(self, run: Run) -> None:
        self.seconds += working_clock() - self._started
