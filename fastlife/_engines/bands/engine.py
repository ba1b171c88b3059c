"""The packed engine for a board under noise."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Bitmap, Box, Cells
from fastlife._engines.bands.bands import Bands
from fastlife._engines.engine import BOARD, SURFACE, Engine, Observable, Options, Outlook, Problem, population
from fastlife._engines.stack.measures import POPULATION, Tally

# The reference takes several times longer over a generation with noise, so it checks no more at once.
MOST_DEPTH = 8


class BandEngine(Engine):
    """Steps every cell in every generation, with plain rows, for which the draws are defined."""

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}
    runs_noise = True

    @classmethod
    def suits(cls, problem: Problem, outlook: Outlook) -> bool:
        return problem.noise is not None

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
        if observables != (population,):
            return super().observe(limit, observables)
        counts = self._bands.new_counts(self._bands.reach(limit))
        self._bands.advance(limit, Tally.of(POPULATION)._replace(start=self.elapsed + 1), counts)
        return np.asarray(counts.sum(axis=1)[np.newaxis])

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
