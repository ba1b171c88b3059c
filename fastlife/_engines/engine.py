"""What every engine answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Bitmap, Board, Box, Tiles, bands
from fastlife._cells.adapters import ArrayBoard


class Engine(ABC):
    """Cells that can be stepped. An interrupt or an error always leaves a whole generation."""

    layers: int

    @property
    @abstractmethod
    def elapsed(self) -> int:
        """Generations stepped so far."""

    @property
    def depth(self) -> int:
        """Generations in one pass over memory."""
        return 1

    @abstractmethod
    def advance(self, limit: int) -> None:
        """Step at least one generation and at most `limit`, in calls short enough for Ctrl-C."""

    def census(self, limit: int) -> NDArray[np.int64]:
        """Like `advance`, and return the population after each generation."""
        self.advance(1)
        return np.array([self.population()])

    @abstractmethod
    def read(self, box: Box) -> Bitmap:
        """A copy of the cells in `box`."""

    @abstractmethod
    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        """Replace a rectangle of cells."""

    @abstractmethod
    def population(self) -> int:
        """The number of cells whose state is not 0."""

    @abstractmethod
    def bbox(self) -> Box | None:
        """The smallest box round those cells."""

    @abstractmethod
    def cells(self) -> Board | Tiles:
        """All the cells, valid until the next change."""

    @abstractmethod
    def fill(self, cells: Any) -> None:
        """Give a new engine its cells, in the form that `cells` returns."""

    def read_states(self, box: Box, out: NDArray[Any]) -> None:
        """Like `read`, into an array."""
        for band in bands(box.shape, self.layers):
            self.read(band.moved(box.top, box.left)).to_states(out[band.top : band.bottom])

    def write_states(self, top: int, left: int, states: NDArray[Any]) -> None:
        """Like `write`, from an array."""
        self.write(top, left, Bitmap.from_states(states, self.layers))


class BoardEngine(Engine):
    """An engine for a bounded board, made from (shape, transition, boundary, workers, max_memory)."""

    shape: tuple[int, int]

    def cells(self) -> Board:
        return self

    def fill(self, cells: Board) -> None:
        for band in bands(self.shape, self.layers):
            if isinstance(cells, ArrayBoard):
                self.write_states(band.top, 0, cells.array[band.top : band.bottom])
            else:
                self.write(band.top, 0, cells.read(band))

    def seams(self) -> list[tuple[int, int]]:
        """Cells where one piece of work meets another, and so where a faulty kernel would show."""
        return []


class PlaneEngine(Engine):
    """An engine for the plane, made from (transition, generation, workers, max_memory).

    Under a B0 rule its cells are those that differ from the background.
    """

    @abstractmethod
    def cells(self) -> Tiles: ...

    def read(self, box: Box) -> Bitmap:
        return self.cells().read(box)

    def bbox(self) -> Box | None:
        return self.cells().bbox()
