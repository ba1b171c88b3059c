"""Proves that a pattern on the plane has fallen apart into pieces that repeat and never meet again.

The cells are cut along gaps too wide for any signal to cross in one period. If every piece is
back after that period, moved or not, it repeats on its own for ever. If no two pieces are closing in on
each other, so does the whole collection.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Tiles
from fastlife._run.run import Run

CellList = NDArray[np.int64]  # (N, 3): row, column and state, in reading order

# The fewest generations that ships are given to leave the other objects behind.
LEAST_WAIT = 4096
# Periods that are waited on top of that. A gap must be two cells wide for each generation of the period, and
# a glider takes four generations to move one cell.
WAIT_PERIODS = 32
# The most pieces. Every pair of them is compared, which for this many takes a few seconds.
MOST_PIECES = 8192


class Piece(NamedTuple):
    low: NDArray[np.int64]  # the corners of a box that no other piece reaches during a period
    high: NDArray[np.int64]
    shift: NDArray[np.int64]


class Breakup(NamedTuple):
    """A `run` that consists of `pieces` which repeat with this `period`, but not all with one velocity."""

    run: Run
    period: int
    pieces: list[Piece]

    def explains(self, earlier: Run) -> bool:
        """Whether `earlier` is nothing but the pieces, traced back to its generation."""
        laps, phase = divmod(earlier.generation - self.run.generation, self.period)
        later = self.run.copy().step(phase)
        if later.cells().population() != earlier.cells().population():
            return False
        cells = _cells(later)
        traced = cells.copy()
        for low, high, shift in self.pieces:
            start, stop = np.searchsorted(cells[:, 0], [low[0], high[0] + 1])
            columns = cells[start:stop, 1]
            traced[start + np.flatnonzero((low[1] <= columns) & (columns <= high[1])), :2] += laps * shift
        return np.array_equal(traced[np.lexsort((traced[:, 1], traced[:, 0]))], _cells(earlier))

    def parting(self) -> int:
        """The first generation from which the pieces, traced back, are too far apart to touch."""
        lows, highs, shifts = map(np.array, zip(*self.pieces, strict=True))
        laps = 1 << 62
        for low, high, shift in self.pieces:
            if shift.any():
                gaps = np.hstack([lows - high, low - highs]) - 1
                speeds = np.hstack([shifts - shift, shift - shifts])
                apart = np.where((gaps >= 0) & (speeds >= 0), gaps // np.maximum(speeds, 1), 0)
                apart[(gaps >= 0) & (speeds == 0)] = laps  # These pieces pass each other at a distance.
                laps = min(laps, apart.max(axis=1)[speeds.any(axis=1)].min(initial=laps))
        return self.run.generation - int(laps) * self.period


def find_breakup(start: Run, rhythm: int, age: int) -> Breakup | None:
    """Step a copy of `start` until it has fallen apart into pieces. Return None if it is not seen to.

    The population of `start` repeats every `rhythm` generations. The search lasts about as long again as the
    pattern's `age`.
    """
    # A turn or a flip keeps the population, so a period may be four times the rhythm. Small objects
    # of period 3 may not change the population at all.
    period = math.lcm(4 * rhythm, 12)
    end = start.generation + max(age, LEAST_WAIT) + WAIT_PERIODS * period
    run, population, pause = start.copy(), start.cells().population(), period
    while population and run.cells().population() == population:
        following = run.copy().step(period)
        if following.cells().population() != population:
            break
        pieces = _split(_cells(run), _cells(following), (period + 1) * run.rule.radius)
        if pieces and _never_meet(pieces):
            return Breakup(run, period, pieces) if len(pieces) > 1 else None
        if run.generation >= end:
            break
        run, pause = following.step(pause), 2 * pause
    return None


def _cells(run: Run) -> CellList:
    tiles = Tiles.of(run.cells())
    return np.column_stack([tiles.coordinates(), tiles.states()])


def _split(before: CellList, after: CellList, reach: int) -> list[Piece] | None:
    """Cut the cells into pieces that each come back, given that none acts farther away than `reach`."""
    pieces, pending = [], [(before, after)]
    while pending:
        before, after = pending.pop()
        if len(before) != len(after):
            return None
        shift = after[0, :2] - before[0, :2]
        if np.array_equal(before + np.append(shift, 0), after):
            pieces.append(Piece(before[:, :2].min(axis=0) - reach, before[:, :2].max(axis=0) + reach, shift))
            continue
        places = np.sort(before[:, :2], axis=0)
        is_gap = np.diff(places, axis=0) > 2 * reach
        axis = int(is_gap.sum(axis=0).argmax())
        cuts = places[:-1, axis][is_gap[:, axis]] + reach
        if not len(cuts) or len(pieces) + len(pending) + len(cuts) >= MOST_PIECES:
            return None
        pending += zip(_cut(before, axis, cuts), _cut(after, axis, cuts), strict=True)
    return pieces


def _cut(cells: CellList, axis: int, cuts: NDArray[np.int64]) -> list[CellList]:
    """The cells up to the first cut, those up to the second, and so on, each still in reading order."""
    parts = np.searchsorted(cuts, cells[:, axis])
    sizes = np.bincount(parts, minlength=len(cuts) + 1)
    return np.split(cells[np.argsort(parts, kind="stable")], sizes.cumsum()[:-1])


def _never_meet(pieces: list[Piece]) -> bool:
    """Whether each pair is apart along some axis, and is not closing along it."""
    lows, highs, shifts = map(np.array, zip(*pieces, strict=True))
    for low, high, shift in pieces:
        safe = ((high < lows) & (shift <= shifts)) | ((highs < low) & (shifts <= shift))
        if np.count_nonzero(safe.any(axis=1)) < len(pieces) - 1:
            return False
    return True
