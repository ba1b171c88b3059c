"""Times an engine's own work."""

from __future__ import annotations

import time

from numba.core import event

from fastlife._jit.internals import start_numba
from fastlife._run.run import Hook, Run


class Stopwatch(Hook):
    """Adds up the time in passes, less that spent compiling or loading code. Make it the last hook."""

    def __init__(self) -> None:
        self.seconds = self._started = 0.0
        self._compiler = event.TimingListener()

    def before(self, run: Run, limit: int) -> int:
        self._started = self._clock()
        return limit

    def after(self, run: Run) -> None:
        self.seconds += self._clock() - self._started

    def __enter__(self) -> Stopwatch:
        start_numba()  # which would swamp a short run
        event.register("numba:compiler_lock", self._compiler)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compiler_lock", self._compiler)

    def _clock(self) -> float:
        return time.perf_counter() - (float(self._compiler.duration) if self._compiler.done else 0.0)
