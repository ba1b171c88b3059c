"""Checks the passes that an engine really runs against the reference, within a budget of time."""

from __future__ import annotations

import math
import random
import time

from fastlife._base.errors import VerificationError
from fastlife._run.predictions import Prediction, predict
from fastlife._run.run import Hook, Run

# The limits below are in processor seconds, chosen so that checking adds at most a second to a short run.
# Every pass is checked until checking has taken this long. The last pass is always checked too.
OPENING_SECONDS = 0.4
# Checks that take this long in all are then spread over the rest of the run.
SPREAD_SECONDS = 0.25
# The check of one pass may take this long, or what is left of OPENING_SECONDS if that is more.
CHECK_SECONDS = 0.1
# A long run spreads checks for this share of its stepping time, in place of SPREAD_SECONDS.
SPREAD_SHARE = 1 / 8
# The checks that are spread take at most this long, however long the run is.
MOST_SPREAD_SECONDS = 3.0


class Verifier(Hook):
    """Checks `generations` from generation `first` on."""

    def __init__(self, first: int, generations: int) -> None:
        self._first, self._generations = first, generations
        self._began, self._next_check = time.thread_time(), first
        self._seconds = 0.0  # spent on checking
        self._paid = 0.0  # the part of those seconds for which a gap has already been left
        self._random = random.Random(first)
        self._prediction: Prediction | None = None

    def before(self, run: Run, limit: int) -> int:
        if self._prediction is None:
            last_check = self._first + self._generations - run.engine.depth
            if (unchecked := min(self._next_check, last_check) - run.generation) > 0:
                return min(limit, unchecked)
            started = time.thread_time()
            deadline = started + max(CHECK_SECONDS, OPENING_SECONDS - self._seconds)
            generations = min(limit, run.engine.depth)
            self._prediction = predict(
                run.engine, generations, self._random, lambda: time.thread_time() > deadline
            )
            self._seconds += time.thread_time() - started
        return min(limit, self._prediction.generation - run.generation)

    def after(self, run: Run) -> None:
        if self._prediction is None or run.generation < self._prediction.generation:
            return
        started = time.thread_time()
        if (cell := self._prediction.wrong_cell(run.cells())) is not None:
            raise _wrong(run, cell)
        deadline = time.thread_time() + CHECK_SECONDS
        run.engine.audit(self._random, lambda: time.thread_time() > deadline)
        run.verified += self._prediction.updates
        self._prediction, now = None, time.thread_time()
        self._seconds += now - started
        self._next_check = run.generation + self._gap(run.generation - self._first, now - self._began)

    def _gap(self, done: int, seconds: float) -> int:
        """The generations to leave unchecked, so that the last check stays within the budget.

        The run has stepped `done` generations in `seconds`, checks included.
        """
        owed, self._paid = self._seconds - max(self._paid, OPENING_SECONDS), self._seconds
        whole_run = (seconds - self._seconds) * min(self._generations // done, 1 << 64)
        spread = min(max(SPREAD_SECONDS, SPREAD_SHARE * whole_run), MOST_SPREAD_SECONDS)
        return self._generations * max(0, math.ceil(1000 * owed / spread)) // 1000


def _wrong(run: Run, cell: tuple[int, int]) -> VerificationError:
    stack = run.engine.problem.stack
    if not (stack and run.shape):
        return VerificationError(run.generation, cell)
    board, row = divmod(cell[0], run.shape[0])
    error = VerificationError(run.generation + int(stack.ages[board]), (row, cell[1]))
    error.add_note(f"in board {stack.indices[board]} of the stack, counted in reading order")
    return error
