"""Decides when a run on the plane is in HashLife, and when it is in tiles.

HashLife may be a million times quicker than tiles or ten times slower, and only a trial tells which.

1. A run starts in tiles, and measures their pace: the seconds for a generation.
2. HashLife has an allowance: a small share of the time that tiles have taken and would still take.
   While the pattern is calming down (shrinking or getting quicker, as a soup does), the time still to
   come is unsure and counts for little. Once it is steady, a short trial is likely to succeed.
3. A trial starts when the unspent allowance is enough for one. Each failure doubles what is enough.
4. A trial fails when HashLife has fallen behind the pace of tiles by more than the unspent allowance.
   The time in tiles after that earns a new allowance, since the pattern may change.

So a job that tiles would never finish goes to HashLife at once, and a chaotic job loses little more
than the allowance. All seconds here are estimates from counted work, so a job always takes the same path.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fastlife._cells import Cells, PlaneCells
from fastlife._engines import Engine, Job, Options
from fastlife._engines.base.job import ENDLESS
from fastlife._engines.tiles.calls import VISIT_SECONDS
from fastlife._planning.readiness import note_ready, startup_seconds
from fastlife._planning.scout import Scout

# The allowance is this share of the time that tiles have taken and would still take.
SHARE = 0.07
# While a pattern calms down, the time still to come counts with this share in place of SHARE.
CALMING_SHARE = 0.01
# These seconds are enough for a trial on a small pattern. The time still to come adds at most so many to the
# allowance of a calming pattern, and at least so many to that of a steady one.
SMALL_TRIAL_SECONDS = 0.004
# A trial needs an allowance of this many moves: there, back, and as much again for stepping.
TRIAL_MOVES = 3
# HashLife keeps up while it takes at most this many times as long as tiles. It gets quicker as it stores more
# results.
TOLERANCE = 1.5
# The allowance exceeds the time spent in tiles by at most this many seconds, as a failed trial fills memory.
MOST_SECONDS = 2.0
# A pattern is calming down if a round leaves it with less than this share of its population.
CALMING_POPULATION = 0.96
# A pattern is also calming down if the pace of tiles falls below this share of the last round's.
CALMING_PACE = 0.85
# A pattern is steady if a round changes its population by less than this share, as oscillators do.
STEADY_CHANGE = 0.01
# A round is a span of generations that makes the run half as old again. It has at least this many
# generations, so that a trend shows.
SHORTEST_ROUND = 64
# A round that has taken this many seconds needs only FEW_GENERATIONS, as a large pattern shows a trend soon.
SLOW_ROUND_SECONDS, FEW_GENERATIONS = 0.05, 8
# Seconds to move any pattern to the other engine.
MOVE_SECONDS = 6e-4
# Seconds more to move each layer of each tile.
TILE_MOVE_SECONDS = 6e-7
# Bytes that each layer of a tile takes while a tree is expanded.
TILE_BYTES = 1500


class _Span(NamedTuple):
    """Some generations, and the seconds that they took."""

    generations: int = 0
    seconds: float = 0.0

    def plus(self, generations: int, seconds: float) -> _Span:
        return _Span(min(self.generations + generations, ENDLESS), self.seconds + seconds)


class Trials(Scout):
    """Decides by trials when a run on the plane should be in HashLife."""

    # Every small grid has a scout, so the fields have their first values here.
    _in_tiles = _Span()  # all that tiles have stepped
    _round = _Span()  # what tiles have stepped in this round
    _trial = _Span()  # what HashLife has stepped since it was last ahead of tiles
    _pace = VISIT_SECONDS  # seconds for a generation in tiles; the least possible, until measured
    _last_round: tuple[int, float | None] | None = None  # the last round's final population and pace
    _is_calming, _is_steady = True, False
    _growth = 0.0  # of the pace, in seconds for each generation
    _filled, _empty = 1, 0  # the tiles with cells and without, at the end of the last round
    _tile_pace = VISIT_SECONDS  # seconds for a generation of an average tile, awake or not
    _every, _stop = ENDLESS, 0.0  # generations between samples, and HashLife's seconds for one
    _lost = 0.0  # seconds that failed trials have wasted
    _failures = 0  # trials that have failed
    _failed_at = 0.0  # seconds in tiles before the last failure

    def judges(self, kind: type[Engine]) -> bool:
        return kind.rival is not None

    def reason_to_start(self, kind: type[Engine], job: Job, cells: Cells, options: Options) -> str | None:
        if not cells.is_tree:
            return None
        wait = max(SMALL_TRIAL_SECONDS, startup_seconds(kind, job.problem))
        if not cells.is_vast and _move_seconds(cells.tile_count() * cells.layers, options.max_memory) <= wait:
            return None
        self._is_calming = False
        return "the cells are a tree that would take long to expand"

    def record(self, engine: Engine, generations: int, work: float) -> None:
        note_ready(type(engine), engine.problem)
        if engine.rival:
            stops = min(generations, self._every) / self._every
            self._trial = self._trial.plus(generations, work + stops * self._stop)
        elif work:  # A plane that is asleep says nothing about the pace.
            self._in_tiles = self._in_tiles.plus(generations, work)
            self._round = self._round.plus(generations, work)
            self._pace = work / generations

    def reason_to_use(self, kind: type[Engine], job: Job, engine: Engine) -> str | None:
        self._every, self._stop = job.every, kind.costs(job).stop
        if engine.rival:
            return "it keeps up with tiles" if self._keeps_up(engine.rival, job, engine) else None
        if self._last_round is None and job.generations >= SHORTEST_ROUND:
            self._last_round, self._round = (engine.cells().population(), None), _Span()
        shortest = SHORTEST_ROUND if self._round.seconds < SLOW_ROUND_SECONDS else FEW_GENERATIONS
        if self._round.generations >= max(shortest, self._in_tiles.generations // 3):
            self._end_round(engine.cells())
        return "tiles would take long enough to repay a trial" if self._may_try(kind, job, engine) else None

    def _end_round(self, cells: Cells) -> None:
        assert isinstance(cells, PlaneCells)
        population, pace = cells.population(), self._round.seconds / self._round.generations
        self._filled = int(np.count_nonzero(cells.squares()[1].any(axis=(1, 2))))
        self._empty = cells.tile_count() - self._filled
        if self._last_round:
            last_population, last_pace = self._last_round[0], self._last_round[1] or pace
            is_shrinking = population < CALMING_POPULATION * last_population
            self._is_calming = is_shrinking or pace < CALMING_PACE * last_pace
            self._is_steady = abs(population - last_population) < STEADY_CHANGE * population
            self._growth = max(0.0, pace - last_pace) / self._round.generations
        self._last_round, self._round = (population, pace), _Span()

    def _unspent(self, job: Job) -> float:
        """The seconds that HashLife may still lose, which are none if the job's passes are too short."""
        if self._pace * job.every < self._stop:
            return 0.0
        spent, left = self._in_tiles.seconds, job.generations
        ahead = self._pace * (self._trial.generations + left) + self._growth * left**2 / 2
        to_come = min(CALMING_SHARE * ahead, SMALL_TRIAL_SECONDS) if self._is_calming else SHARE * ahead
        to_come = max(to_come, SMALL_TRIAL_SECONDS * self._is_steady)
        allowance = min(SHARE * spent + to_come, spent + MOST_SECONDS)
        return max(allowance - self._lost, SHARE * (spent - self._failed_at))

    def _may_try(self, kind: type[Engine], job: Job, tiles: Engine) -> bool:
        """Whether the unspent allowance is enough to start a trial."""
        spent, ahead = self._in_tiles.seconds, self._pace * job.generations
        unspent = min(self._unspent(job), ahead / 2)
        if unspent < TRIAL_MOVES * MOVE_SECONDS:
            return False
        # Only a long run waits for the compiler, and only once tiles have had some time to finish it.
        startup = startup_seconds(kind, job.problem)
        if spent < (startup / 4 if ahead > 2 * startup else 4 * startup):
            return False
        # Ships leave trails of empty tiles, which HashLife does not take in.
        count = max(tiles.cells().tile_count() - self._empty, self._filled, 1)
        self._tile_pace = self._pace / count if spent else VISIT_SECONDS * tiles.layers
        return unspent >= TRIAL_MOVES * _move_seconds(count * tiles.layers) * 2.0**self._failures

    def _keeps_up(self, tiles: type[Engine], job: Job, engine: Engine) -> bool:
        """Whether the trial may go on. If not, the failure is recorded."""
        generations, seconds = self._trial
        if seconds <= TOLERANCE * generations * self._pace:  # Old gains do not excuse later losses.
            self._trial = _Span()
            return True

        def is_behind_by(margin: float) -> bool:
            expected = TOLERANCE * (generations + min(engine.under_way, ENDLESS)) * self._pace
            return seconds - expected > max(margin, self._unspent(job) - margin)

        if not is_behind_by(MOVE_SECONDS):
            return True
        # The pattern may have grown since tiles had it. Counting its tiles is slow, so it is left until now.
        cells = engine.cells()
        self._pace = self._tile_pace * cells.tile_count()
        move = _move_seconds(cells.tile_count() * cells.layers, engine.options.max_memory)
        if not is_behind_by(move + startup_seconds(tiles, job.problem)):
            return True
        self._lost += seconds - generations * self._pace + 2 * move
        self._trial, self._failures, self._failed_at = _Span(), self._failures + 1, self._in_tiles.seconds
        return False


def _move_seconds(tiles: int, max_memory: int | None = None) -> float:
    """The seconds to move so many layers of tiles to the other engine, or infinity if they would not fit."""
    if tiles * TILE_BYTES > (max_memory or math.inf):
        return math.inf
    return MOVE_SECONDS + tiles * TILE_MOVE_SECONDS
