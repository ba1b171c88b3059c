"""Tall, narrow boards, stored on their side so that their rows fill the vectors."""

from __future__ import annotations

import dataclasses
import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._cells import Box, Cells, Tiles, Window, words_for
from fastlife._cells.algebra.boards import Turned
from fastlife._cells.algebra.terms import Turn
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.measures import Measure
from fastlife._engines.base.problem import BOARD, SURFACE, Options, Problem
from fastlife._engines.dense.engine import DenseEngine, require_buffers
from fastlife._engines.dense.layouts import generation_lines
from fastlife._engines.dense.strips.cuts import is_narrow
from fastlife._rules import Table

# Seconds to transpose a board: once for the calls of NumPy, and then for each cell.
_TURN_SECONDS, _TURN_CELL_SECONDS = 1e-4, 1e-10
# Once it is transposed, a narrow board steps in about this share of the time.
_GAIN = 0.6
# A board that is not narrow is transposed if a generation then steps less than this share of the lines.
_FEWER_LINES = 0.7

_TRANSPOSE = Turn(transposes=True)


class TransposedEngine(Engine):
    """A dense engine in which rows and columns have changed places, in the rule and edges too."""

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        is_table = isinstance(problem.transition, Table)
        return super().refusal(problem) or ("cannot run rule tables" if is_table else None)

    @classmethod
    def costs(cls, job: Job) -> Costs:
        if not _is_quicker_on_its_side(job.problem):
            return Costs(math.inf, math.inf, math.inf)
        start, generation, stop, count = DenseEngine.costs(job)
        turning = _TURN_SECONDS + _TURN_CELL_SECONDS * job.cells
        stop += 0 if job.measure is Measure.POPULATION else turning
        return Costs(start + turning, _GAIN * generation, stop, _GAIN * count)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        height, width = cells.extent().shape
        require_buffers((height, width), (self.layers, width, words_for(height)), options.max_memory)
        assert not isinstance(problem.transition, Table)
        weights = tuple(zip(*problem.transition.weights, strict=True))
        turned = problem._replace(
            transition=dataclasses.replace(problem.transition, weights=weights),
            boundary=problem.boundary.transposed(),
            shape=(width, height),
        )
        # Filled by rows, which is the order in which files and soups are cheap to read.
        empty = Window(Tiles.empty(), Box(0, 0, width, height))
        self._inner = DenseEngine(turned, empty, options)
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        return self._inner.elapsed

    @property
    def depth(self) -> int:
        return self._inner.depth

    def advance(self, limit: int) -> None:
        self._inner.advance(limit)

    def populations(self, limit: int) -> Integers:
        return self._inner.populations(limit)

    def cells(self) -> Cells:
        return Turned(self._inner.cells(), _TRANSPOSE)

    def write(self, top: int, left: int, board: Cells) -> None:
        for box, bitmap in board.chunks():
            self._inner.write(left, top + box.top, Turned(bitmap, _TRANSPOSE))

    def write_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        self._inner.write_points(columns, rows, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        self._inner.write_cell(column, row, state)

    def release_spare(self) -> None:
        self._inner.release_spare()

    def seams(self) -> list[tuple[int, int]]:
        return [(column, row) for row, column in self._inner.seams()]


def _is_quicker_on_its_side(problem: Problem) -> bool:
    assert problem.shape
    turned = problem._replace(shape=problem.shape[::-1], boundary=problem.boundary.transposed())
    lines, turned_lines = generation_lines(problem, 1), generation_lines(turned, 1)
    return is_narrow(problem.shape) or turned_lines < _FEWER_LINES * lines
