"""Classifies the clusters at a board's edges, which may go on across a seam or depend on the edge."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines.arena.labelling import REACH
from fastlife._experiments.objects.classifier import Classifier, Objects, as_cells
from fastlife._experiments.objects.codes import EDGE, Cell
from fastlife._kernels.edges import shown_at
from fastlife._rules.model.boundary import Boundary, Shape

AT_EDGE = Objects((EDGE,), 1, (0, 0))

_NEARBY = np.array(list(itertools.product(range(-REACH, REACH + 1), repeat=2)))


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
            nearby = _NEARBY + pending.pop()
            cells = shown(nearby, self._shape, self._boundary)
            for place, cell in zip(as_cells(nearby), as_cells(cells), strict=True):
                if cell in places:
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


def shown(places: Integers, shape: Shape, boundary: Boundary) -> Integers:
    """Return the board's cell at each of (N, 2) places, or (-1, -1) beyond an edge that is no seam."""
    if boundary.sphere or not boundary.twisted:
        rows, columns = ("wrap" if wraps else "dead" for wraps in wrapped_axes(boundary))
        boundary = Boundary(rows, columns)
    return shown_at(places, boundary, shape)
