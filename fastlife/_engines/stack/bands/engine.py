"""The packed engine for a board under noise, or whose activity is observed."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Bitmap, Box, Cells
from fastlife._engines.base.engine import (
    BOARD,
    SURFACE,
    Engine,
    Observable,
    Options,
    Outlook,
    Problem,
    changes,
    population,
)
from fastlife._engines.stack.bands.bands import Bands
from fastlife._engines.stack.measures import CHANGES, POPULATION, Tally

# The reference takes several times longer over a generation with noise, so it checks no more at once.
MOST_DEPTH = 8
# In the order in which the kernel can take them.
MEASURES = {changes: CHANGES, population: POPULATION}


class BandEngine(Engine):
    """Steps every cell in every generation, with plain rows, for which the draws are defined."""

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}
    runs_noise = True

    @classmethod
    def suits(cls, problem: Problem, outlook: Outlook) -> bool:
        return problem.noise is not None or changes in outlook.observables

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._bands = Bands(problem, cells, options)

    @property
    def elapsed(self) -> int:
        return self._bands.elapsed

    @property
    def depth(self) -> int:
        return 1 if self.problem.boundary.twisted else MOST_DEPTH

    def advance(self, limit: int) -> None:
        self._bands.advance(limit)

    def observe(self, limit: int, observables: tuple[Observable, ...]) -> NDArray[np.int64]:
        if not MEASURES.keys() >= set(observables):
            return super().observe(limit, observables)
        bands = self._bands
        tallies = [
            Tally.of(measure)._replace(start=self.elapsed + 1, column=observables.index(each) * bands.workers)
            for each, measure in MEASURES.items()
            if each in observables
        ]
        counts = bands.new_counts(bands.reach(limit), len(observables))
        bands.advance(limit, tallies, counts)
        return np.asarray(counts.reshape(len(counts), len(observables), -1).sum(axis=2).T)

    def cells(self) -> Cells:
        return _BandCells(self._bands)

    def write(self, top: int, left: int, board: Cells) -> None:
        self._bands.write(top, left, board)

    def seams(self) -> list[tuple[int, int]]:
        return [(row, 0) for row in self._bands.cuts[:-1]]


class _BandCells(Cells):
    def __init__(self, bands: Bands) -> None:
        self._bands, self.shape, self.layers = bands, bands.shape, bands.layers

    def read(self, box: Box) -> Bitmap:
        return self._bands.read(box)
