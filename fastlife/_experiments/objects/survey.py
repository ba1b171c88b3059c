"""Counts the objects of a run that seems to have settled.

The run is watched for a while, and all cells that live meanwhile are put in clusters. If each cluster
repeats on its own within that while, none has affected another, and only a spaceship ever can.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Cells, Tiles
from fastlife._engines.arena.labelling import REACH
from fastlife._experiments.objects.borders import Border
from fastlife._experiments.objects.classifier import Classifier, Objects
from fastlife._experiments.objects.clusters import Clusters
from fastlife._experiments.objects.codes import EDGE, UNCLASSIFIED
from fastlife._run.run import Run

# The first watch is long enough for the commonest objects, and short enough to leave short trails.
FIRST_WATCH = 4
# A cluster is run alone for at least this long.
SHORTEST_TRIAL = 64


class Survey(NamedTuple):
    counts: Counter[str]
    longest_period: int
    ships_may_hit: bool  # on the plane

    @property
    def doubts(self) -> int:
        return self.counts[EDGE] + self.counts[UNCLASSIFIED]


def survey(run: Run, classifier: Classifier, longest_watch: int) -> Survey:
    """Watch for longer and longer, until every cluster is accounted for or `longest_watch` is reached."""
    watch = FIRST_WATCH
    while True:
        found = _survey(run, classifier, watch)
        if found.longest_period > watch:
            watch = found.longest_period
        elif found.doubts and watch < longest_watch:
            watch = min(4 * watch, longest_watch)
        else:
            return found


def _survey(run: Run, classifier: Classifier, watch: int) -> Survey:
    now, ever = run.cells(), _ever_alive(run.copy(), watch)
    rows, columns = ever.coordinates().T
    clusters = Clusters(rows, columns, now.read_points(rows, columns) != 0)
    trial = max(SHORTEST_TRIAL, 4 * watch)
    is_inland = np.ones(len(clusters.boxes), bool)
    for axis, size in enumerate(run.shape or ()):
        is_inland &= (clusters.boxes[:, axis] >= REACH) & (clusters.boxes[:, axis + 2] < size - REACH)
    kinds, which, boxes = clusters.classify(is_inland, classifier, trial)
    found: Counter[Objects | None] = Counter()
    for kind, count in zip(*np.unique(which, return_counts=True), strict=True):
        found[kinds[kind]] += int(count)
    if run.shape:
        groups = clusters.groups(np.flatnonzero(~is_inland)).values()
        cells = {cell: alive for group in groups for cell, alive in group.items()}
        found.update(Border(cells, watch, run.shape, run.boundary).classify(classifier, trial))
    counts: Counter[str] = Counter()
    for objects, count in found.items():
        for code in objects.codes if objects else [UNCLASSIFIED]:
            counts[code] += count
    velocities = np.array([np.divide(each.shift, each.period) if each else (0, 0) for each in kinds])
    may_hit = run.shape is None and len(which) > 0 and _may_hit(boxes, velocities[which])
    return Survey(counts, max((each.period for each in found if each), default=1), may_hit)


def _ever_alive(run: Run, generations: int) -> Cells:
    if run.shape is None:
        tiles = Tiles.of(run.cells())
        for _ in range(generations - 1):
            tiles = Tiles.union([tiles, Tiles.of(run.step(1).cells())])
        return tiles
    bitmap = run.cells().read(run.cells().extent())
    for _ in range(generations - 1):
        for box, chunk in run.step(1).cells().chunks():
            bitmap.words[:, box.top : box.bottom] |= chunk.words
    return bitmap


def _may_hit(boxes: NDArray[np.int64], velocities: NDArray[np.float64]) -> bool:
    """Whether some ship is not both apart from another cluster along an axis, and not closing along it."""
    lows, highs = boxes[:, :2], boxes[:, 2:] + REACH
    for ship in np.flatnonzero(velocities.any(axis=1)):
        velocity = velocities[ship]
        is_behind = (highs[ship] < lows) & (velocity <= velocities)
        is_ahead = (highs < lows[ship]) & (velocities <= velocity)
        if not ((is_behind | is_ahead).any(axis=1) | (velocities == velocity).all(axis=1)).all():
            return True
    return False
