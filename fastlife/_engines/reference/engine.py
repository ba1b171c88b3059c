"""The reference behind the engine interface, for `backend="reference"`."""

from __future__ import annotations

import numpy as np

from fastlife._base import memory
from fastlife._cells import Bitmap, Box, Tiles
from fastlife._engines.engine import BoardEngine, PlaneEngine
from fastlife._rules import Transition
from fastlife._rules.boundary import Boundary
from fastlife.reference._arrays import step_board
from fastlife.reference._sets import step_cells

# Roughly what the reference's temporaries take, for each cell of a board and each live cell of a plane.
_BOARD_BYTES, _PLANE_BYTES = 16, 1000


def as_mapping(tiles: Tiles) -> dict[tuple[int, int], int]:
    """Tiles as the reference holds them: {(row, column): state}."""
    return dict(zip(map(tuple, tiles.coordinates().tolist()), tiles.states().tolist(), strict=True))


class ReferenceBoard(BoardEngine):
    def __init__(
        self,
        shape: tuple[int, int],
        transition: Transition,
        boundary: Boundary,
        workers: int,
        max_memory: int | None,
    ) -> None:
        height, width = shape
        memory.require(
            _BOARD_BYTES * height * width, f"a reference grid of {height} x {width} cells", max_memory
        )
        self.shape, self.layers = shape, transition.layers
        self._transition, self._boundary = transition, boundary
        self._state = 0, Bitmap.empty(shape, self.layers)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    def advance(self, limit: int) -> None:
        elapsed, cells = self._state
        states = step_board(cells.to_states(), self._transition, self._boundary)
        self._state = elapsed + 1, Bitmap.from_states(states, self.layers)

    def read(self, box: Box) -> Bitmap:
        return self._state[1].read(box)

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        self._state[1].write(top, left, bitmap)

    def population(self) -> int:
        return self._state[1].population()

    def bbox(self) -> Box | None:
        return self._state[1].bbox()


class ReferencePlane(PlaneEngine):
    def __init__(self, transition: Transition, generation: int, workers: int, max_memory: int | None) -> None:
        self.layers = transition.layers
        self._transition, self._generation, self._max_memory = transition, generation, max_memory
        self._state = 0, Tiles.empty(self.layers)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    def advance(self, limit: int) -> None:
        elapsed, tiles = self._state
        memory.require(_PLANE_BYTES * tiles.population(), "the reference's plane", self._max_memory)
        cells = step_cells(as_mapping(tiles), self._transition, self._generation + elapsed)
        rows, columns = np.array(list(cells), np.int64).reshape(-1, 2).T
        self._state = elapsed + 1, Tiles.from_coordinates(rows, columns, list(cells.values()), self.layers)

    def cells(self) -> Tiles:
        return self._state[1]

    def fill(self, cells: Tiles) -> None:
        self._state = self.elapsed, cells

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        old = self.cells()
        places = old.coordinates()
        kept = ((places < (top, left)) | (places >= np.add((top, left), bitmap.shape))).any(axis=1)
        outside = Tiles.from_coordinates(places[kept, 0], places[kept, 1], old.states()[kept], self.layers)
        self.fill(Tiles.union([outside, Tiles.from_board(bitmap, top, left)], self.layers))

    def population(self) -> int:
        return self.cells().population()
