"""Classifies the clusters at a board's edges, which may go on across a seam or depend on the edge."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from fastlife._engines.arena.labelling import REACH
from fastlife._experiments.objects.classifier import Classifier, Objects
from fastlife._experiments.objects.codes import EDGE, Cell
from fastlife._rules.model.boundary import Boundary, Join, Shape

AT_EDGE = Objects((EDGE,), 1, (0, 0))

_NEARBY = list(itertools.product(range(-REACH, REACH + 1), repeat=2))


class Border:
    """The cells near a board's edges.

    `cells` has each cell that lives in the next `generations`, and says whether it is alive now.
    """

    def __init__(self, cells: dict[Cell, bool], generations: int, shape: Shape, boundary: Boundary) -> None:
        self._cells, self._generations, self._shape, self._boundary = cells, generations, shape, boundary
        self._wraps = wrapped_axes(boundary)

    def classify(self, classifier: Classifier, longest_period: int) -> Iterator[Objects | None]:
        """Yield each cluster's objects, or AT_EDGE if the cluster would behave otherwise on the plane."""
        remaining = set(self._cells)
        for start in self._cells:
            if start not in remaining:
                continue
            places, is_flat = self._unrolled(start)
            remaining -= places.keys()
            live = [place for cell, place in places.items() if self._cells[cell]]
            if not is_flat or not live:
                yield AT_EDGE
            elif not any(map(self._is_beside_wall, places)):
                yield classifier.classify(live, longest_period)
            elif (cycle := classifier.cycle(live, longest_period)) and not any(cycle.shift):
                alone = cycle.cells(self._generations)
                yield classifier.classify(live, longest_period) if alone == set(places.values()) else AT_EDGE
            else:
                yield AT_EDGE

    def _unrolled(self, start: Cell) -> tuple[dict[Cell, Cell], bool]:
        """Return the place on the plane of each cell in `start`'s cluster, and whether each has only one.

        A cell has several places if the cluster goes right round the board and meets itself.
        """
        places, pending, is_flat = {start: start}, [start], True
        while pending:
            row, column = pending.pop()
            for down, across in _NEARBY:
                place = row + down, column + across
                if (cell := shown(*place, self._shape, self._boundary)) in places:
                    is_flat &= places[cell] == place
                elif cell in self._cells:
                    places[cell] = place
                    pending.append(place)
        return places, is_flat

    def _is_beside_wall(self, cell: Cell) -> bool:
        axes = zip(cell, self._shape, self._wraps, strict=True)
        return any(not wraps and not REACH <= place < size - REACH for place, size, wraps in axes)


@functools.cache
def wrapped_axes(boundary: Boundary) -> tuple[bool, bool]:
    return boundary.rows == "wrap" and not boundary.sphere, boundary.columns == "wrap" and not boundary.sphere


def shown(row: Any, column: Any, shape: Shape, boundary: Boundary) -> tuple[Any, Any]:
    """Return the board's cell at a place that may lie across any number of seams. Arrays will do too."""
    (height, width), wraps = shape, wrapped_axes(boundary)
    if wraps[0]:
        laps, row = divmod(row, height)
        column = _crossed(column, width, boundary.row_join, laps)
    if wraps[1]:
        laps, column = divmod(column, width)
        row = _crossed(row, height, boundary.column_join, laps)
    return row % height if wraps[0] else row, column


def _crossed(position: Any, size: int, join: Join, laps: Any) -> Any:
    if join.flip:
        return position + laps % 2 * (size - 1 - 2 * position - join.shift)
    return position + laps * join.shift
