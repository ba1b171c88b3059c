"""The packed engine for bounded boards."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_states
from fastlife._base.array_types import Integers
from fastlife._cells import Cells, words_for
from fastlife._cells.points import set_cells, set_window
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import LINE_SECONDS, PASS_SECONDS, Costs, Job
from fastlife._engines.base.measures import Measure
from fastlife._engines.base.problem import BOARD, SURFACE, Options, Problem
from fastlife._engines.dense import run_pass
from fastlife._engines.dense.cells import DenseCells
from fastlife._engines.dense.folded.plan import Folding
from fastlife._engines.dense.folded.steps import counter_address, run_rounds
from fastlife._engines.dense.layouts import generation_lines, has_long_passes, layouts_for
from fastlife._engines.dense.strips.tiling import TRANSFER_COST
from fastlife._kernels.edges import encode

# Seconds of Python to set up the engine and plan its first pass.
START_SECONDS = 6e-5
# Short passes are taken together for about this many seconds, since a run's loop costs PASS_SECONDS a turn.
ADVANCE_SECONDS = 1e-3
# Seconds to pack one cell of an array, and to unpack it again.
CELL_SECONDS = 2e-10
# Counting the population adds this share to the time of a generation.
COUNT_SHARE = 0.5
# Seconds that counting adds to each generation as well, whatever the board's size.
COUNT_SECONDS = 2e-8
# What it costs to end a pass and take a sample, as (multiples of PASS_SECONDS, generations of stepping).
# Every measure but the population reads the cells twice or unpacks them.
_STOPS = {
    Measure.CELLS: (2, 30),
    Measure.POPULATION: (3, 14),
    Measure.CHANGES: (7, 40),
    Measure.DISTANCE: (7, 40),
}
# The cost of a sample, in the same units, for a heat map or any other measure.
_HEAT_STOP = 8, 300
# Up to this many cells, setting each one is quicker than packing and shifting them with NumPy.
FEW_CELLS = 1 << 13


def require_buffers(shape: tuple[int, int], words: tuple[int, ...], max_memory: int | None) -> None:
    """Raise LimitError unless two uint64 arrays of shape `words` fit. `shape` is for the message."""
    memory.require(2 * 8 * math.prod(words), f"a board of {shape[0]} x {shape[1]} cells", max_memory)


class DenseEngine(Engine):
    """Steps every cell of a packed board, between two bitmaps.

    A pass reads one bitmap and writes the other, so an unfinished pass changes nothing.
    """

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}

    @classmethod
    def costs(cls, job: Job) -> Costs:
        assert job.problem.shape
        lines = generation_lines(job.problem, job.workers)
        seconds = LINE_SECONDS * lines
        passes, generations = _STOPS.get(job.measure, _HEAT_STOP)
        stop = passes * PASS_SECONDS + generations * seconds
        count = math.inf
        if job.measure is Measure.POPULATION:
            count = job.every * (COUNT_SHARE * seconds + COUNT_SECONDS)
        if not has_long_passes(job.problem):  # Each generation is a pass of its own, over unwoven rows.
            seconds = PASS_SECONDS + LINE_SECONDS * TRANSFER_COST * (lines + job.problem.shape[0])
        return Costs(START_SECONDS + (0 if job.is_packed else CELL_SECONDS * job.cells), seconds, stop, count)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        shape, workers = cells.extent().shape, options.workers
        self._width, self._workers = shape[1], workers
        words = self.layers, shape[0], words_for(shape[1])
        require_buffers(shape, words, options.max_memory)
        self._edges = encode(problem.boundary, shape)
        self._layouts = layouts_for(shape, problem.transition, problem.boundary, workers)
        self._tiling = self._layouts.tiling
        self._scratch = np.zeros((workers, 0), np.uint64)
        self._spare: NDArray[np.uint64] | None = None  # a third bitmap, for folded passes of several rounds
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
        depth, folding = self._layouts.next_pass(limit)
        passes = 1 if depth == limit else max(1, int(ADVANCE_SECONDS / (depth * self.generation_seconds)))
        for _ in range(min(passes, limit // depth)):
            self._pass(depth, folding, self._no_counts)

    def populations(self, limit: int) -> Integers:
        depth, folding = self._layouts.next_pass(limit)
        counts = np.zeros((self._workers, depth), np.int64)
        self._pass(depth, folding, counts)
        return np.asarray(counts.sum(axis=0))

    def cells(self) -> DenseCells:
        return DenseCells(self._state[1], self._width, self._workers)

    def write(self, top: int, left: int, board: Cells) -> None:
        if board.unpacked is not None and board.unpacked.size <= FEW_CELLS:
            set_window(self._state[1], top, left, as_states(board.unpacked, 1 << self.layers))
        else:
            self.cells().paste(top, left, board)

    def write_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        set_cells(self._state[1], rows, columns, states)

    def write_cell(self, row: int, column: int, state: int) -> None:
        words, bit = self._state[1], 1 << column % 64
        for layer in range(self.layers):
            place = layer, row, column // 64
            words[place] = words.item(place) & ~bit | bit * (state >> layer & 1)

    def release_spare(self) -> None:
        elapsed, source, _ = self._state
        self._state, self._spare = (elapsed, source, memory.zeros(source.shape, np.uint64)), None

    def seams(self) -> list[tuple[int, int]]:
        folding = self._layouts.folding
        return folding.seams(self.depth) if folding else self._tiling.seams()

    def _pass(self, depth: int, folding: Folding | None, counts: NDArray[np.int64]) -> None:
        elapsed, source, target = self._state
        if folding:
            self._step_folded(folding, depth, counts)
        else:
            self._step_strips(depth, counts)
        self._state = elapsed + depth, target, source

    def _step_strips(self, depth: int, counts: NDArray[np.int64]) -> None:
        _, source, target = self._state
        plan = self._tiling.plan(depth)
        scratch = self._scratch_of(plan.scratch_words)

        def run(alone: bool) -> int:
            for shares in plan.calls:
                spans = shares.reshape(1, -1, shares.shape[2]) if alone else shares
                run_pass(len(spans), source, target, self._edges, spans, depth, scratch, counts)
            return depth

        if plan.guard:
            plan.guard.run(run)
        else:
            run(alone=False)

    def _step_folded(self, folding: Folding, depth: int, counts: NDArray[np.int64]) -> None:
        _, source, target = self._state
        plan = folding.plan(depth)
        scratch, counter = self._scratch_of(plan.scratch_words), counter_address() if counts.size else 0
        if plan.rounds > 1 and self._spare is None:
            self._spare = memory.zeros(source.shape, np.uint64)
        boards = source, target, target if self._spare is None else self._spare

        def run(alone: bool) -> int:
            workers = 1 if alone else plan.workers
            run_rounds(
                workers, *boards, plan.frames, folding.moves, depth, plan.rounds, scratch, counter, counts
            )
            return depth

        if plan.workers > 1:
            folding.guard.run(run)
        else:
            run(alone=False)

    def _scratch_of(self, words: int) -> NDArray[np.uint64]:
        if self._scratch.shape[1] < words:
            self._scratch = memory.zeros((self._workers, words), np.uint64)
        return self._scratch
