"""The reference on a board and on the plane."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from fastlife._base import memory
from fastlife._cells import TILE, Bitmap, Cells, Tiles
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.problem import BOARD, PLANE, SURFACE, Options, Problem
from fastlife._rules.model.transition import MAX_RADIUS
from fastlife.reference._arrays import step_board
from fastlife.reference._noise import perturb
from fastlife.reference._sets import step_cells

# Rough bytes of the reference's temporaries: for each cell of a board, and for each live cell of a plane.
_BOARD_BYTES, _PLANE_BYTES = 16, 1000


def as_mapping(cells: Cells) -> dict[tuple[int, int], int]:
    """A plane as the reference holds it: {(row, column): state}."""
    tiles = Tiles.of(cells)
    return dict(zip(map(tuple, tiles.coordinates().tolist()), tiles.states().tolist(), strict=True))


class ReferenceBoard(Engine):
    backend = "reference"
    max_radius: ClassVar = {BOARD: MAX_RADIUS, SURFACE: 1}
    runs_noise = True

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        height, width = shape = cells.extent().shape
        what = f"a reference grid of {height} x {width} cells"
        memory.require(_BOARD_BYTES * height * width, what, options.max_memory)
        self._state = 0, Bitmap.empty(shape, self.layers)
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    def advance(self, limit: int) -> None:
        elapsed, cells = self._state
        before, problem = cells.to_states(), self.problem
        after = step_board(before, problem.transition, problem.boundary)
        states = perturb(before, after, problem.noise, self.generation)
        self._state = elapsed + 1, Bitmap.from_states(states, self.layers)

    def cells(self) -> Bitmap:
        return self._state[1]

    def write(self, top: int, left: int, board: Cells) -> None:
        self.cells().paste(top, left, board)


class ReferencePlane(Engine):
    backend = "reference"
    max_radius: ClassVar = {PLANE: TILE // 2}  # the largest radius of any other engine on the plane

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._state = 0, Tiles.union([Tiles.of(cells)], self.layers)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    def advance(self, limit: int) -> None:
        elapsed, tiles = self._state
        memory.require(_PLANE_BYTES * tiles.population(), "the reference's plane", self.options.max_memory)
        cells = step_cells(as_mapping(tiles), self.problem.transition, self.generation)
        rows, columns = np.array(list(cells), np.int64).reshape(-1, 2).T
        self._state = elapsed + 1, Tiles.from_coordinates(rows, columns, list(cells.values()), self.layers)

    def cells(self) -> Tiles:
        return self._state[1]

    def write(self, top: int, left: int, board: Cells) -> None:
        old, box = self.cells(), board.extent().moved(top, left)
        places = old.coordinates()
        kept = ((places < box[:2]) | (places >= box[2:])).any(axis=1)
        outside = Tiles.from_coordinates(places[kept, 0], places[kept, 1], old.states()[kept], self.layers)
        self._state = self.elapsed, Tiles.union([outside, Tiles.from_board(board, top, left)], self.layers)
