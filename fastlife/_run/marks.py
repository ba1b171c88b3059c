"""Remembers the cells of one generation, so that a later generation can be compared with them."""

from __future__ import annotations

import functools
import hashlib
import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import TILE, Box, Cells, Tiles
from fastlife._engines import Engine

# A board is remembered in blocks of this many cells, so that a comparison can end at the first difference.
BLOCK_CELLS = 1 << 17
# A block is at most this many cells wide, so that a change in one place makes few blocks differ.
BLOCK_WIDTH = 1024
# A board that would have more blocks than this gets larger ones.
FEW_BLOCKS = 1024
# Of a board with more bits than this, or under max_memory, only a 512-bit hash of each block is kept.
MOST_KEPT_BITS = 1 << 30
# A tile of the plane counts as this many cells. Many tiles are the empty trails of ships, and are not copied.
TILE_CELLS = TILE**2 // 4


class Mark(ABC):
    """The remembered cells of one generation."""

    @abstractmethod
    def matches(self, engine: Engine) -> NDArray[np.bool_]:
        """Return, for each board of `engine`, whether it has the remembered cells.

        On the plane, the cells also match if they have moved.
        """

    def shift(self, engine: Engine) -> tuple[int, int]:
        """How far down and across the cells have moved, if they match."""
        return 0, 0


def new_mark(engine: Engine) -> Mark:
    if engine.problem.stack:
        return _StackMark(engine)
    return _BoardMark(engine) if engine.problem.shape else _PlaneMark(engine)


def bits_in_mark(engine: Engine) -> int:
    """About how many bits `new_mark` would copy."""
    shape = engine.problem.shape
    cells = math.prod(shape) * engine.problem.boards if shape else engine.cells().tile_count() * TILE_CELLS
    return cells * engine.layers


class _StackMark(Mark):
    def __init__(self, engine: Engine) -> None:
        self._contents = engine.contents()

    def matches(self, engine: Engine) -> NDArray[np.bool_]:
        return engine.unchanged(self._contents)


class _PlaneMark(Mark):
    def __init__(self, engine: Engine) -> None:
        self._tiles = Tiles.of(engine.cells())
        self._population = self._tiles.population()

    @functools.cached_property
    def _box(self) -> Box:
        return self._tiles.extent()

    def matches(self, engine: Engine) -> NDArray[np.bool_]:
        cells = engine.cells()
        if cells.population() != self._population:
            return np.array([False])
        tiles = Tiles.of(cells)
        is_alike = tiles.extent().shape == self._box.shape
        return np.array([is_alike and tiles == self._tiles.moved(*self._shift_of(tiles))])

    def shift(self, engine: Engine) -> tuple[int, int]:
        return self._shift_of(engine.cells())

    def _shift_of(self, cells: Cells) -> tuple[int, int]:
        box = cells.extent()
        return box.top - self._box.top, box.left - self._box.left


class _BoardMark(Mark):
    def __init__(self, engine: Engine) -> None:
        cells = engine.cells()
        whole = cells.extent()
        self._hashes = bits_in_mark(engine) > MOST_KEPT_BITS or engine.options.max_memory is not None
        scale = 1 + math.isqrt(whole.height * whole.width // (BLOCK_CELLS * FEW_BLOCKS))
        width = min(whole.width, scale * BLOCK_WIDTH)
        height = scale**2 * BLOCK_CELLS // max(width, 64)
        boxes = (
            Box(top, left, min(top + height, whole.height), min(left + width, whole.width))
            for top in range(0, whole.height, height)
            for left in range(0, whole.width, width)
        )
        self._blocks = [(box, self._record(cells, box)) for box in boxes]

    def matches(self, engine: Engine) -> NDArray[np.bool_]:
        cells, blocks = engine.cells(), self._blocks
        for index, (box, record) in enumerate(blocks):
            if self._record(cells, box) != record:
                # The block that differs now will probably differ next time too, so it goes first.
                self._blocks = [blocks[index], *blocks[:index], *blocks[index + 1 :]] if index else blocks
                return np.array([False])
        return np.array([True])

    def _record(self, cells: Cells, box: Box) -> bytes:
        content = cells.read(box).words.tobytes()
        return hashlib.blake2b(content).digest() if self._hashes else content
