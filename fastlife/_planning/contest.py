"""The choice, by measurement, between a steady engine and a challenger whose pace cannot be foretold.

HashLife may be a million times quicker than tiles or ten times slower, and only running it tells which.
So a run keeps a balance of seconds. The steady engine pays a share of its own time into it. Once that
reaches a stake, the challenger takes over. It pays for its time, and is credited with what the steady
engine would have taken for the same generations. When the balance is spent the steady engine returns,
and the stake doubles. Failed trials therefore cost no more than that share of the run.

The steady engine's pace changes with the pattern. So now and then it is measured again, on a copy.
"""

from __future__ import annotations

import math

from fastlife._base.errors import LimitError
from fastlife._cells import Cells
from fastlife._engines import Engine, Job, Options, Problem
from fastlife._planning.readiness import note_ready, startup_seconds
from fastlife._planning.scout import Scout

# The share that goes on trials rises with what there is to gain. It is greatest, and a trial is bold,
# when the steady engine would need this many times its time so far.
LEAST_SHARE, MOST_SHARE, BOLD_RATIO = 0.1, 0.4, 100
FIRST_STAKE = 0.002
# A bold trial may borrow this many times the time so far, to finish a jump that could repay it.
LOAN_RATIO = 2
# That jump is given up when it has taken this many times as long as the steady engine would.
MOST_LOSS = 1.25
# Once the steady engine is this many times quicker, the pattern has calmed, and old trials say little.
CALMED = 4
# A jump has a fixed cost, so passes that take the steady engine less than this are left to it.
SHORTEST_CHALLENGED_PASS = 0.001
# For each layer of a tile: the time to move it to another engine, the time to step it, and its room.
MOVE_SECONDS, STEP_SECONDS, TILE_BYTES = 2e-6, 2e-8, 1500
# Measuring again may take this share of the time so far, each time that doubles.
PROBE_SHARE, PROBE_GENERATIONS = 1 / 40, 32
# Generations are counted in floats, up to this.
_COUNTLESS = 10**30


class Contest(Scout):
    """What one run has measured."""

    def __init__(self) -> None:
        self._is_warm = False  # An engine's first pass may compile, and is not counted.
        self._seconds, self._generations = 0.0, 0  # that have not been entered in the balance
        self._limit = 1  # of the last pass
        self._spent = self._balance = self._next_review = 0.0
        self._stake = FIRST_STAKE
        self._pace = self._last_pace = 0.0  # the steady engine's seconds for a generation
        self._tried_pace = 0.0  # that pace, when the last trial began
        self._most_loan = math.inf  # for a run that starts with the challenger
        self._move = 0.0  # seconds to change engine, as last reckoned

    def moved(self) -> None:
        self._is_warm, self._seconds, self._generations, self._last_pace = False, 0.0, 0, 0.0

    def judges(self, kind: type[Engine]) -> bool:
        return kind.rival is not None

    def reason_to_start(self, kind: type[Engine], job: Job, cells: Cells, options: Options) -> str | None:
        if cells.is_tree and (
            cells.is_vast
            or _move_seconds(cells, options) > max(FIRST_STAKE, startup_seconds(kind, job.problem))
        ):
            return "the cells are a tree that would take long to expand"
        return None

    def record(self, engine: Engine, generations: int, work: float) -> None:
        seconds = work
        if not self._is_warm:
            self._is_warm, seconds = True, 0.0
            note_ready(type(engine), engine.problem)
            if engine.rival is None:
                return
        self._seconds += seconds
        self._generations += generations

    def reason_to_use(self, kind: type[Engine], job: Job, engine: Engine) -> str | None:
        problem, self._limit = engine.problem._replace(generation=engine.generation), job.every
        if engine.rival is None:
            return "a trial is due" if self._is_due(kind, problem, engine, job.generations) else None
        return "it keeps up with tiles" if self._holds_on(engine.rival, problem, engine) else None

    def _is_due(self, challenger: type[Engine], problem: Problem, steady: Engine, left: int) -> bool:
        if self._seconds < FIRST_STAKE / 4:
            return False
        seconds, generations = self._settle()
        pace = seconds / max(generations, 1)
        # A stall, or a kernel that is compiled late, spoils one measurement but seldom two.
        self._pace, self._last_pace = min(pace, self._last_pace), pace
        if 0 < CALMED * self._pace < self._tried_pace:
            self._balance, self._tried_pace = max(self._balance, 0.0), 0.0
        ahead = self._pace * left
        boldness = min(1.0, ahead / (BOLD_RATIO * self._spent))
        self._balance += seconds * max(LEAST_SHARE, MOST_SHARE * math.sqrt(boldness))
        if self._balance < self._stake or self._pace * min(self._limit, left) < SHORTEST_CHALLENGED_PASS:
            return False
        startup = startup_seconds(challenger, problem)
        if self._spent < (startup / 4 if ahead > 2 * startup else 4 * startup):
            return False
        self._move = _move_seconds(steady.cells(), steady.options._replace(max_memory=None))
        if self._balance < self._stake + 2 * self._move or ahead < 2 * self._balance:
            return False
        self._balance -= self._move
        self._stake, self._next_review = self._balance, 2 * self._spent
        self._tried_pace = self._pace
        self._most_loan = LOAN_RATIO * self._spent if boldness == 1 else 0.0
        return True

    def _holds_on(self, steady: type[Engine], problem: Problem, challenger: Engine) -> bool:
        if self._spent + self._seconds >= self._next_review:
            self._review(steady, problem, challenger)
        if self._generations:  # Otherwise a jump is under way, and is judged when it ends.
            seconds, generations = self._settle()
            saved = generations * self._pace - seconds
            if saved > 0:  # The next jump is expected to pay too, however long it is.
                self._balance, self._most_loan = self._balance + saved, math.inf
            else:  # Old savings must not keep it here once it has become the slower.
                self._balance = min(self._balance + saved, self._stake)
                self._most_loan = min(self._most_loan, LOAN_RATIO * self._spent)
        if not self._can_pay(challenger):
            self._review(steady, problem, challenger)
        if self._can_pay(challenger):
            return True
        self._balance = self._balance - self._settle()[0] - self._move
        self._stake *= 2
        return False

    def _can_pay(self, challenger: Engine) -> bool:
        """Leaving has a cost too. And a jump that may still pay for itself is lent some time."""
        loan = min(MOST_LOSS * min(challenger.under_way, _COUNTLESS) * self._pace, self._most_loan)
        return self._balance + self._move + loan > self._seconds

    def _settle(self) -> tuple[float, int]:
        seconds, generations = self._seconds, min(self._generations, _COUNTLESS)
        self._spent, self._seconds, self._generations = self._spent + seconds, 0.0, 0
        return seconds, generations

    def _review(self, steady: type[Engine], problem: Problem, challenger: Engine) -> None:
        """Bring the steady engine's pace, and the cost of moving to it, up to date."""
        spent, cells = self._spent + self._seconds, challenger.cells()
        was_due, self._next_review = spent >= self._next_review, max(2 * spent, 4 * FIRST_STAKE)
        before, self._move = self._move, _move_seconds(cells, challenger.options)
        self._move += startup_seconds(steady, problem)
        if was_due and 2 * self._move < PROBE_SHARE * spent:
            try:
                self._pace = _measure_pace(steady(problem, cells, challenger.options))
            except LimitError:
                self._move = math.inf
        elif not self._pace or self._move > 2 * before:
            self._pace = STEP_SECONDS * cells.tile_count() * cells.layers


def _move_seconds(cells: Cells, options: Options) -> float:
    tiles = cells.tile_count() * cells.layers
    return math.inf if tiles * TILE_BYTES > (options.max_memory or math.inf) else tiles * MOVE_SECONDS


def _measure_pace(engine: Engine) -> float:
    """Seconds for a generation, once what is still has gone to sleep."""
    while engine.elapsed < 4:
        engine.advance(4 - engine.elapsed)
    start = engine.work
    engine.advance(PROBE_GENERATIONS)
    return (engine.work - start) / (engine.elapsed - 4)
