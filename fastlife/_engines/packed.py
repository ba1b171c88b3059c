"""The packed engine for bounded boards."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from fastlife import _memory
from fastlife._boundary import Boundary
from fastlife._cells import Bitmap, Box, words_for
from fastlife._engines.engine import BoardEngine
from fastlife._kernels.dense import Tiling, run_pass
from fastlife._kernels.edges import encode
from fastlife._rules import Transition


class PackedEngine(BoardEngine):
    """Two bitmaps. A pass reads one and writes the other, so an unfinished pass changes nothing."""

    def __init__(
        self,
        shape: tuple[int, int],
        transition: Transition,
        boundary: Boundary,
        workers: int,
        max_memory: int | None = None,
    ) -> None:
        self.shape, self.planes = shape, transition.planes
        height, width = shape
        words = self.planes, height, words_for(width)
        _memory.require(2 * 8 * math.prod(words), f"a board of {height} x {width} cells", max_memory)
        self._edges = encode(boundary, shape)
        self._tiling = Tiling(shape, transition, boundary, workers)
        self._scratch = np.zeros((workers, 0), np.uint64)
        self._no_counts = np.zeros((workers, 0), np.int64)
        # One attribute, so that Ctrl-C cannot come between the cells and their generation.
        self._state = 0, _memory.zeros(words, np.uint64), _memory.zeros(words, np.uint64)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    @property
    def depth(self) -> int:
        return self._tiling.depth

    def advance(self, limit: int) -> None:
        self._pass(self._depth_within(limit), self._no_counts)

    def census(self, limit: int) -> NDArray[np.int64]:
        depth = self._depth_within(limit)
        counts = np.zeros((len(self._scratch), depth), np.int64)
        self._pass(depth, counts)
        return np.asarray(counts.sum(axis=0))

    def read(self, box: Box) -> Bitmap:
        return self._cells.read(box)

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        self._cells.write(top, left, bitmap)

    def population(self) -> int:
        return self._cells.population()

    def bbox(self) -> Box | None:
        return self._cells.bbox()

    def seams(self) -> list[tuple[int, int]]:
        return self._tiling.seams()

    @property
    def _cells(self) -> Bitmap:
        return Bitmap(self._state[1], self.shape[1])

    def _depth_within(self, limit: int) -> int:
        """Equal passes, since a short last one would wait for memory."""
        passes = -(-limit // self._tiling.depth)
        return -(-limit // passes)

    def _pass(self, depth: int, counts: NDArray[np.int64]) -> None:
        elapsed, source, target = self._state
        plan = self._tiling.plan(depth)
        if self._scratch.shape[1] < plan.scratch_words:
            self._scratch = _memory.zeros((len(self._scratch), plan.scratch_words), np.uint64)
        for runs in plan.calls:
            run_pass(len(runs), source, target, self._edges, runs, depth, self._scratch, counts)
        self._state = elapsed + depth, target, source
