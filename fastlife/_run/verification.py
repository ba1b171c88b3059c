"""Checks the passes that an engine really runs against the reference, within a budget of time."""

from __future__ import annotations

import random
import time
from typing import TYPE_CHECKING

from fastlife._base.errors import VerificationError
from fastlife._run.hooks import Hook, Observations
from fastlife._run.predictions import Prediction, predict

if TYPE_CHECKING:
    from fastlife._run.run import Run

# Processor seconds for checking. Every pass is checked until the first allowance is spent, the second
# is spread over the rest of the run, and the last pass is always checked. A pass may take the third,
# or what is left of the first.
OPENING_SECONDS, SPREAD_SECONDS, PASS_SECONDS = 1.5, 1.5, 0.4
# The same budget for a whole stack: in seconds, and in the cell updates that the reference does meanwhile.
STACK_SECONDS, STACK_UPDATES = OPENING_SECONDS + SPREAD_SECONDS, 1 << 28


class Verifier(Hook):
    """Checks `generations` from generation `first` on."""

    def __init__(self, first: int, generations: int) -> None:
        self._first, self._generations = first, generations
        self._seconds = 0.0
        self._random = random.Random(first)
        self._prediction: Prediction | None = None

    def before(self, run: Run, limit: int) -> int:
        if self._prediction is None:
            if (unchecked := self._next_check(run.engine.depth) - run.generation) > 0:
                return min(limit, unchecked)
            started = time.thread_time()
            deadline = started + max(PASS_SECONDS, OPENING_SECONDS - self._seconds)
            generations = min(limit, run.engine.depth)
            self._prediction = predict(
                run.engine, generations, self._random, lambda: time.thread_time() > deadline
            )
            self._seconds += time.thread_time() - started
        return min(limit, self._prediction.generation - run.generation)

    def after(self, run: Run, seen: Observations) -> None:
        if self._prediction is None or run.generation < self._prediction.generation:
            return
        started = time.thread_time()
        if (cell := self._prediction.wrong_cell(run.cells())) is not None:
            raise VerificationError(run.generation, cell)
        run.verified += self._prediction.updates
        self._prediction = None
        self._seconds += time.thread_time() - started

    def _next_check(self, depth: int) -> int:
        """The generation by which the reference has earned the time that it has spent."""
        thousandths = int(1000 * (self._seconds - OPENING_SECONDS) / SPREAD_SECONDS)
        return self._first + min(self._generations * thousandths // 1000, self._generations - depth)
