"""Tall, narrow boards, stored on their side so that their rows fill the vectors."""

from __future__ import annotations

import dataclasses

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Bitmap, Box, words_for
from fastlife._engines.dense.cuts import is_narrow
from fastlife._engines.dense.engine import PackedEngine, require_buffers
from fastlife._engines.engine import BoardEngine
from fastlife._rules import Transition
from fastlife._rules.boundary import Boundary, Shape


def packed_board(
    shape: Shape, transition: Transition, boundary: Boundary, workers: int, max_memory: int | None
) -> BoardEngine:
    """The packed engine, whichever way up is quicker."""
    engine = TransposedEngine if is_narrow(shape) and not boundary.twisted else PackedEngine
    return engine(shape, transition, boundary, workers, max_memory)


class TransposedEngine(BoardEngine):
    """A packed engine in which rows and columns have changed places, in the rule and edges too."""

    def __init__(
        self, shape: Shape, transition: Transition, boundary: Boundary, workers: int, max_memory: int | None
    ) -> None:
        self.shape, self.layers = shape, transition.layers
        require_buffers(shape, (self.layers, shape[1], words_for(shape[0])), max_memory)
        transition = dataclasses.replace(transition, weights=tuple(zip(*transition.weights, strict=True)))
        boundary = Boundary(boundary.columns, boundary.rows)
        self._inner = PackedEngine(shape[::-1], transition, boundary, workers, max_memory)

    @property
    def elapsed(self) -> int:
        return self._inner.elapsed

    @property
    def depth(self) -> int:
        return self._inner.depth

    def advance(self, limit: int) -> None:
        self._inner.advance(limit)

    def census(self, limit: int) -> NDArray[np.int64]:
        return self._inner.census(limit)

    def read(self, box: Box) -> Bitmap:
        return _transpose(self._inner.read(_turned(box)))

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        self._inner.write(left, top, _transpose(bitmap))

    def population(self) -> int:
        return self._inner.population()

    def bbox(self) -> Box | None:
        box = self._inner.bbox()
        return box and _turned(box)

    def seams(self) -> list[tuple[int, int]]:
        return [(column, row) for row, column in self._inner.seams()]


def _turned(box: Box) -> Box:
    return Box(box.left, box.top, box.right, box.bottom)


def _transpose(bitmap: Bitmap) -> Bitmap:
    """Transpose every 64 x 64 block at once, by swapping its corner quarters, then theirs, and so on."""
    layers, height, words = bitmap.words.shape
    padded = np.pad(bitmap.words, ((0, 0), (0, -height % 64), (0, 0)))
    rows = padded.reshape(layers, words_for(height), 64, words).transpose(2, 0, 3, 1).copy()
    for size in (32, 16, 8, 4, 2, 1):
        upper, lower = rows.reshape(32 // size, 2, -1).swapaxes(0, 1)
        swapped = (upper >> size ^ lower) & (1 << 64) // ((1 << size) + 1)
        upper ^= swapped << size
        lower ^= swapped
    columns = rows.transpose(1, 2, 0, 3).reshape(layers, 64 * words, words_for(height))
    return Bitmap(np.ascontiguousarray(columns[:, : bitmap.width]), height)
