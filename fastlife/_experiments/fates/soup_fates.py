"""The fates of many small patterns on the plane, with a head start from the soup search's compiled loop.

That loop only guesses when a pattern has settled. The exact search starts a little before then, and its
answer stands if the pattern had not yet settled there.
"""

from __future__ import annotations

import collections

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._engines.arena import settling
from fastlife._experiments.fates.findings import LIFESPAN, TRANSIENT
from fastlife._experiments.fates.grid_cycles import find_cycle
from fastlife._run.run import Run

# Fewer boards than this do not repay compiling the loop.
FEWEST_BOARDS = 256
# Boards in one call of the loop: about a twentieth of a second.
BATCH = 256
# How long before its guess to start. The guess is late if spaceships had to leave the debris first.
HEAD_STARTS = 160, 1024


def guess_lifespans(ensemble: Ensemble, indices: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each of these boards, a generation by which it seems to have settled, or else a number below 1."""
    guesses, (height, width) = np.zeros(len(indices), np.int64), ensemble.shape
    transition, codes = ensemble.rule(indices[0])._transition, ensemble.codes[indices]
    is_plain = transition.radius == 1 and transition.states == 2 and not transition.background(1)
    are_soups = ensemble.boundary.unbounded and 1 < max(height, width) <= settling.SOUP_SIDE
    is_wanted = len(indices) >= FEWEST_BOARDS and ensemble.options.backend in ("auto", "packed")
    if is_plain and are_soups and is_wanted and (codes == codes[0]).all():
        space = settling.new_workspace(ensemble.options.workers)
        margins = (0, 0), (0, settling.SOUP_SIDE - height), (0, settling.SOUP_SIDE - width)
        for start in range(0, len(indices), BATCH):
            batch = slice(start, start + BATCH)
            soups = np.pad(ensemble.cells(indices[batch]), margins)
            collections.deque(settling.settle(soups, transition, space, guesses[batch]), maxlen=0)
    return guesses


def find_cycle_near(origin: Run, limit: int, guess: int) -> NDArray[np.int64]:
    """What `find_cycle` gives, whether or not the `guess` is a good one."""
    for skipped in (guess - lead for lead in HEAD_STARTS if guess - lead > 0 and guess < limit):
        findings = find_cycle(origin.copy().step(skipped), limit - skipped)
        if findings[LIFESPAN] > 0:
            findings[LIFESPAN] += skipped
            findings[TRANSIENT] += skipped if findings[TRANSIENT] >= 0 else 0
            return findings
    return find_cycle(origin, limit)
