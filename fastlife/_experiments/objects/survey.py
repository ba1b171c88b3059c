"""Counts the objects of a run that seems to have settled.

The run is stepped for some generations, the *watch*, and all cells that live meanwhile are put in clusters.
Each cluster is then run alone, which is its *trial*. If each cluster repeats on its own within the length of
the watch, none has affected another, and only a spaceship ever can.
"""

from __future__ import annotations

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._cells import Cells, Tiles
from fastlife._engines.arena.labelling import REACH
from fastlife._experiments.objects.borders import Border
from fastlife._experiments.objects.classifier import LONGEST_PERIOD, Classifier, Objects
from fastlife._experiments.objects.clusters import Clusters
from fastlife._experiments.objects.codes import EDGE, UNCLASSIFIED
from fastlife._run.run import Run

# Generations in the first watch: enough for the commonest objects, and few enough that ships leave short
# trails.
FIRST_WATCH = 4
# Generations in the shortest trial, which finds most periods while the watch is still short.
SHORTEST_TRIAL = 64
# Generations in the longest trial. Naming an object takes time and memory for every cell of every phase.
LONGEST_TRIAL = 4 * LONGEST_PERIOD
# About the most bytes that a listed cell takes while it is put in clusters.
CELL_BYTES = 100
# Generations of the plane that are joined in one call, which spreads the call's fixed cost.
_JOINED = 16


class _Boxes(NamedTuple):
    """The (N, 2) corners of boxes, both inclusive."""

    lows: Integers
    highs: Integers


class Survey(NamedTuple):
    counts: Counter[str]
    longest_period: int
    ships_may_hit: bool  # On a board, this is true if there is any ship.

    @property
    def doubts(self) -> int:
        """The number of clusters that have a label in place of a code."""
        return self.counts[EDGE] + self.counts[UNCLASSIFIED]


def survey(run: Run, classifier: Classifier, longest_watch: int) -> Survey:
    """Watch for longer and longer, until every cluster is accounted for or `longest_watch` is reached."""
    watch = FIRST_WATCH
    while True:
        found = _survey(run, classifier, watch)
        if found.counts[UNCLASSIFIED] and watch >= LONGEST_PERIOD:
            return found  # A longer watch would not run that cluster for any longer.
        if found.longest_period > watch:
            watch = found.longest_period
        elif found.doubts and watch < longest_watch:
            watch = min(4 * watch, longest_watch)
        else:
            return found


def _survey(run: Run, classifier: Classifier, watch: int) -> Survey:
    now, ever = run.cells(), ever_alive(run.copy(), watch)
    count = ever.population()
    memory.require(CELL_BYTES * count, f"grouping {count:,} cells into objects", run.options.max_memory)
    rows, columns = ever.coordinates().T
    clusters = Clusters(rows, columns, now.read_points(rows, columns) != 0)
    trial = min(max(SHORTEST_TRIAL, 4 * watch), LONGEST_TRIAL)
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
    may_hit = any(each and any(each.shift) for each in found) if run.shape else _may_hit(kinds, which, boxes)
    return Survey(counts, max((each.period for each in found if each), default=1), may_hit)


def ever_alive(run: Run, generations: int) -> Cells:
    """Step `run`, and return the cells that live in any of `generations`, counted from the present one."""
    if run.shape is None:
        phases = [Tiles.of(run.cells().frozen())]
        for _ in range(generations - 1):
            phases.append(Tiles.of(run.step(1).cells().frozen()))
            phases = [Tiles.union(phases)] if len(phases) > _JOINED else phases
        return Tiles.union(phases)
    bitmap = run.cells().read(run.cells().extent())
    for _ in range(generations - 1):
        for box, chunk in run.step(1).cells().chunks():
            bitmap.words[:, box.top : box.bottom] |= chunk.words
    return bitmap


def _may_hit(kinds: list[Objects | None], which: Integers, boxes: Integers) -> bool:
    """Say whether some cluster is on course for another.

    Each of the `boxes`, whose edges are inclusive, holds a cluster throughout its first period.
    """
    moves = [(each.shift, each.period) if each else ((0, 0), 1) for each in kinds]
    shifts = np.array([shift for shift, _ in moves], np.int64).reshape(-1, 2)
    velocities = shifts / np.array([period for _, period in moves]).reshape(-1, 1)
    # A box moves smoothly, and its ship a period at a time. So the box must also hold the period before.
    lows = boxes[:, :2] - np.maximum(shifts, 0)[which]
    highs = boxes[:, 2:] - np.minimum(shifts, 0)[which] + REACH
    distinct, fleet_of_kind = np.unique(velocities, axis=0, return_inverse=True)
    members = (fleet_of_kind[which] == fleet for fleet in range(len(distinct)))
    fleets = zip(distinct, (_Boxes(lows[each], highs[each]) for each in members), strict=True)
    return any(
        _may_catch(ours - theirs, our_boxes, their_boxes)
        for (ours, our_boxes), (theirs, their_boxes) in itertools.combinations(fleets, 2)
    )


def _may_catch(velocity: NDArray[np.float64], moving: _Boxes, resting: _Boxes) -> bool:
    """Say whether boxes that are `moving` with a `velocity` may meet boxes at rest.

    The plane is cut into lanes along the velocity. Nothing meets if, in every lane, the last of the moving
    boxes is already past the furthest box at rest.
    """
    axis = int(np.abs(velocity).argmax())
    slope, is_forward = velocity[1 - axis] / velocity[axis], velocity[axis] > 0
    lanes, ends = [], []
    for (lows, highs), is_moving in (moving, True), (resting, False):
        drifts = slope * lows[:, axis], slope * highs[:, axis]
        error = 1e-15 * (np.abs(lows).max(axis=1) + 1.0)  # of a float, far from the origin
        # A lane is two cells wide, so that its number fits 64 bits anywhere on the plane.
        first = ((lows[:, 1 - axis] - np.maximum(*drifts) - error) // 2).astype(np.int64)
        widths = ((highs[:, 1 - axis] - np.minimum(*drifts) + error) // 2).astype(np.int64) + 1 - first
        lanes.append(np.repeat(first + widths - widths.cumsum(), widths) + np.arange(widths.sum()))
        end = (lows if is_moving == is_forward else highs)[:, axis]
        ends.append(np.repeat(end if is_forward else -end, widths))
    used, where = np.unique(lanes[1], return_inverse=True)
    furthest = np.full(len(used), np.iinfo(np.int64).min)
    np.maximum.at(furthest, where, ends[1])
    is_shared = np.isin(lanes[0], used)
    return bool((ends[0][is_shared] <= furthest[np.searchsorted(used, lanes[0][is_shared])]).any())
