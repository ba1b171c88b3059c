"""The packed engine for bounded boards."""

from __future__ import annotations

import functools
import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._cells import Cells, words_for
from fastlife._cells.cells import Indices
from fastlife._cells.points import set_cells
from fastlife._engines.dense import Tiling, run_pass
from fastlife._engines.dense.cells import DenseCells
from fastlife._engines.engine import (
    BOARD,
    SURFACE,
    Engine,
    Observable,
    Options,
    Outlook,
    Problem,
    population,
)
from fastlife._kernels.edges import encode

# One generation of an array is quickest in bytes. More repay packing, unless they come to fewer cell
# updates than this, which is what setting up this engine costs.
SET_UP_UPDATES = 1 << 19

# Repeated calls of `step` on arrays of one shape plan their passes once.
_tiling = functools.lru_cache(maxsize=16)(Tiling)


def require_buffers(shape: tuple[int, int], words: tuple[int, ...], max_memory: int | None) -> None:
    """Raise LimitError unless a board of `shape` fits, twice over, in arrays of `words`."""
    memory.require(2 * 8 * math.prod(words), f"a board of {shape[0]} x {shape[1]} cells", max_memory)


class DenseEngine(Engine):
    """Two bitmaps. A pass reads one and writes the other, so an unfinished pass changes nothing."""

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}

    @classmethod
    def suits(cls, problem: Problem, outlook: Outlook) -> bool:
        if outlook.engine or outlook.generations is None:
            return True
        return (
            outlook.generations > 1 and outlook.generations * math.prod(problem.shape or ()) >= SET_UP_UPDATES
        )

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        shape, workers = cells.extent().shape, options.workers
        self._width, self._workers = shape[1], workers
        words = self.layers, shape[0], words_for(shape[1])
        require_buffers(shape, words, options.max_memory)
        self._edges = encode(problem.boundary, shape)
        self._tiling = _tiling(shape, problem.transition, problem.boundary, workers)
        self._scratch = np.zeros((workers, 0), np.uint64)
        self._no_counts = np.zeros((workers, 0), np.int64)
        # One attribute, so that Ctrl-C cannot come between the cells and their generation.
        self._state = 0, memory.zeros(words, np.uint64), memory.zeros(words, np.uint64)
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    @property
    def depth(self) -> int:
        return self._tiling.depth

    def advance(self, limit: int) -> None:
        self._pass(self._depth_within(limit), self._no_counts)

    def observe(self, limit: int, observables: tuple[Observable, ...]) -> NDArray[np.int64]:
        if observables != (population,):
            return super().observe(limit, observables)
        depth = self._depth_within(limit)
        counts = np.zeros((self._workers, depth), np.int64)
        self._pass(depth, counts)
        return np.asarray(counts.sum(axis=0, keepdims=True))

    def cells(self) -> DenseCells:
        return DenseCells(self._state[1], self._width, self._workers)

    def write(self, top: int, left: int, board: Cells) -> None:
        self.cells().paste(top, left, board)

    def write_points(self, rows: Indices, columns: Indices, states: NDArray[np.uint8]) -> None:
        set_cells(self._state[1], rows, columns, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        words, bit = self._state[1], 1 << column % 64
        for layer in range(self.layers):
            place = layer, row, column // 64
            words[place] = words.item(place) & ~bit | bit * (state >> layer & 1)

    def release_spare(self) -> None:
        elapsed, source, _ = self._state
        self._state = elapsed, source, memory.zeros(source.shape, np.uint64)

    def seams(self) -> list[tuple[int, int]]:
        return self._tiling.seams()

    def _depth_within(self, limit: int) -> int:
        """Equal passes, since a short last one would wait for memory."""
        passes = -(-limit // self._tiling.depth)
        return -(-limit // passes)

    def _pass(self, depth: int, counts: NDArray[np.int64]) -> None:
        elapsed, source, target = self._state
        plan = self._tiling.plan(depth)
        if self._scratch.shape[1] < plan.scratch_words:
            self._scratch = memory.zeros((self._workers, plan.scratch_words), np.uint64)

        def run(alone: bool) -> int:
            for shares in plan.calls:
                runs = shares.reshape(1, -1, shares.shape[2]) if alone else shares
                run_pass(len(runs), source, target, self._edges, runs, depth, self._scratch, counts)
            return depth

        if plan.guard:
            plan.guard.run(run)
        else:
            run(alone=False)
        self._state = elapsed + depth, target, source
