"""The uint8 engine: a byte for each cell, two buffers, and one generation in each pass."""

from __future__ import annotations

import functools
import math
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bytes, Integers
from fastlife._cells import ArrayBoard, Cells
from fastlife._engines import uint8 as kernels
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.guesses import PeriodLog
from fastlife._engines.base.job import PASS_SECONDS, Costs, Job
from fastlife._engines.base.measures import Measure
from fastlife._engines.base.problem import BOARD, SURFACE, Options, Problem
from fastlife._jit.stalls import StallGuard
from fastlife._kernels.edges import encode
from fastlife._kernels.vectors import LANES
from fastlife._rules import Table, Transition
from fastlife._rules.model import rule_bits
from fastlife._rules.model.boundary import Boundary, Shape
from fastlife._rules.model.transition import MAX_RADIUS

# The fewest processor cycles that are worth waking a thread for: about 20 microseconds.
SHARE_CYCLES = 80_000
# The most cycles in one call. Ctrl-C waits for the running call, so this keeps a call within about 0.1 s.
CALL_CYCLES = 150_000_000
# A generation of fewer cycles than this is shorter than a wait for the scheduler, so its threads can stall.
STALL_CYCLES = 4_000_000
# Seconds for a cycle at a quarter of the usual speed. Threads that are slower than this may be stalling.
SLOW_CYCLE_SECONDS = 1.2e-9
# Whole rows stream from memory better. So a board is cut between rows, unless that takes this many times the
# cycles of a cut between columns.
_ROWS_PREFERENCE = 1.25
# Bytes by which the second buffer is offset. A store holds up later loads from the same address modulo 4 KiB.
_BUFFER_OFFSET = 2048
# Seconds to step one cell under a Life-like rule, under another totalistic one, and under one with weights.
CELL_SECONDS, TOTALISTIC_CELL_SECONDS, WEIGHTED_CELL_SECONDS = 8e-11, 2e-10, 1e-9
# Seconds to take one cell through one level of a rule table's diagram.
LEVEL_SECONDS = 4e-10
# Seconds to begin a row, for each cell of the rule's radius.
ROW_SECONDS = 8e-9
# Seconds to begin each board of a stack.
BOARD_SECONDS = 5e-8
# Seconds to copy one cell into the engine or out of it.
COPY_SECONDS = 1e-10
# The most cells in a batch of boards, so that one generation of the batch is short enough for Ctrl-C.
BATCH_CELLS = 1 << 28

_NO_HASHES = np.empty((0, 0), np.uint8)


class _Split(NamedTuple):
    """How to step boards of one shape under one rule."""

    stepper: int
    plan: Integers
    edges: Integers
    windows: Integers  # (calls in a generation, workers, 4)
    cycles: int  # for one call
    scratch_shape: tuple[int, int]

    def run(
        self,
        boards: tuple[int, int],
        clock: Integers,
        generations: int,
        scratch: Bytes,
        log: PeriodLog | None,
    ) -> None:
        """Step between the boards at two addresses, by fewer generations if that would take long."""
        workers, rule, hashes = len(scratch), (self.stepper, self.plan, self.edges), _NO_HASHES
        if len(self.windows) == 1:
            generations = max(1, min(generations, CALL_CYCLES // self.cycles))
            hashes = hashes if log is None else np.empty((workers, generations), np.uint8)
            kernels.step_shared(workers, self.windows[0], scratch, boards, clock, generations, hashes, *rule)
            if log is not None:
                log.add(hashes)
            return
        # The clock moves last, so an interrupt between the calls leaves the old generation current.
        for windows in self.windows:
            kernels.step_shared(workers, windows, scratch, boards, clock.copy(), 1, hashes, *rule)
        clock[0] += 1


@functools.lru_cache(maxsize=64)
def _split_for(transition: Transition, boundary: Boundary, shape: Shape, workers: int) -> _Split:
    height, width = shape
    plan = kernels.make_plan(transition, width)
    # Each window starts by reading a margin of 2 * radius, so thinner ones only add work and memory.
    most = min(kernels.cycles(plan, height, width) // SHARE_CYCLES, max(shape) // (4 * transition.radius))
    workers = max(1, min(workers, most))
    down, across, cycles = _cut_finer(plan, shape, 1, 1, workers)
    while cycles > CALL_CYCLES and (finer := _cut_finer(plan, shape, down, across, 2))[2] < 0.75 * cycles:
        down, across, cycles = finer
    windows = [
        (top, left, bottom, right)
        for top, bottom in pairwise(height * part // down for part in range(down + 1))
        for left, right in pairwise(width * part // across for part in range(across + 1))
    ]
    plan = kernels.make_plan(transition, -(-width // across))
    return _Split(
        kernels.stepper_address(plan, boundary),
        plan,
        encode(boundary, shape),
        np.array(windows, np.int64).reshape(-1, workers, 4),
        cycles,
        (workers, int(plan[kernels.SCRATCH_BYTES])),
    )


def _cut_finer(plan: Integers, shape: Shape, down: int, across: int, factor: int) -> tuple[int, int, int]:
    """Cut a grid of `down` x `across` windows finer by `factor`, along the cheaper axis.

    Returns the new `down` and `across`, and the cycles for one window.
    """
    height, width = -(-shape[0] // down), -(-shape[1] // across)
    by_rows = kernels.cycles(plan, -(-height // factor), width)
    by_columns = kernels.cycles(plan, height, -(-width // factor))
    if shape[1] < across * factor or (shape[0] >= down * factor and by_rows < _ROWS_PREFERENCE * by_columns):
        return down * factor, across, by_rows
    return down, across * factor, by_columns


def step_once(source: Bytes, target: Bytes, transition: Transition, boundary: Boundary, workers: int) -> None:
    """Step one generation between C-contiguous uint8 boards, or stacks, of one shape that do not overlap.

    Nothing is checked. `source` may be read-only. Under a two-state rule any nonzero byte is alive.
    """
    split = _split_for(transition, boundary, source.shape[-2:], workers)
    scratch = np.empty(split.scratch_shape, np.uint8)
    if split.windows.size == 4:
        if source.ndim > 2:
            source, target = source.reshape(-1, source.shape[-1]), target.reshape(-1, source.shape[-1])
        kernels.step_board(split.stepper, source, target, split.plan, split.edges, scratch)
        return
    for index in np.ndindex(source.shape[:-2]):
        split.run(
            (source[index].ctypes.data, target[index].ctypes.data), np.zeros(1, np.int64), 1, scratch, None
        )


class Uint8Engine(Engine):
    """Steps between two arrays of states.

    The kernel counts generations in `_clock`, and the parity of that count says which array is current.
    """

    backend = "uint8"
    max_radius: ClassVar = {BOARD: MAX_RADIUS, SURFACE: 1}
    takes_stacks = True

    @classmethod
    def batch(cls, job: Job) -> int:
        if job.measure is Measure.CELLS and job.rules == 1:
            return max(1, BATCH_CELLS // _padded_cells(job))
        return 1

    @classmethod
    def costs(cls, job: Job) -> Costs:
        cells, transition = job.boards * _padded_cells(job), job.problem.transition
        if isinstance(transition, Table):
            cell_seconds = LEVEL_SECONDS * len(transition.diagram.levels)
        elif rule_bits.from_transition(transition) is not None and not job.problem.boundary.twisted:
            cell_seconds = CELL_SECONDS
        else:
            cell_seconds = TOTALISTIC_CELL_SECONDS if transition.is_totalistic else WEIGHTED_CELL_SECONDS
        rows = job.boards * (job.problem.shape or (0, 0))[0]
        seconds = cells * cell_seconds + rows * transition.radius * ROW_SECONDS + job.boards * BOARD_SECONDS
        seconds /= job.workers if job.cells * cell_seconds > 3 * PASS_SECONDS else 1
        copying = job.boards * job.cells * COPY_SECONDS
        start = 2 * PASS_SECONDS + copying
        return Costs(start, seconds + (PASS_SECONDS if job.boards > 1 else 0), 2 * PASS_SECONDS + 2 * copying)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        height, width = shape = cells.extent().shape
        size = height * width
        assert problem.shape
        what = f"a board of {height} x {width} cells on the uint8 back end"
        memory.require(2 * size, what, options.max_memory)  # before planning, which may compile
        self._split = _split_for(problem.transition, problem.boundary, problem.shape, options.workers)
        memory.require(2 * size + math.prod(self._split.scratch_shape), what, options.max_memory)
        self._buffers: tuple[Bytes, Bytes] = (
            memory.zeros(shape, np.uint8),
            memory.zeros(_BUFFER_OFFSET + size, np.uint8)[_BUFFER_OFFSET:].reshape(shape),
        )
        self._addresses = self._buffers[0].ctypes.data, self._buffers[1].ctypes.data
        self._scratch = np.empty(self._split.scratch_shape, np.uint8)
        self._clock = np.zeros(1, np.int64)
        self._guard = StallGuard(good_pace=self._split.cycles * SLOW_CYCLE_SECONDS)
        # Wide rules have periods such as 166, which a run finds soon only with a guess.
        if problem.transition.radius > 1:
            self.log = PeriodLog()
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        return int(self._clock[0])

    def advance(self, limit: int) -> None:
        problem = self.problem
        if problem.boards == 1:
            if len(self._scratch) > 1 and self._split.cycles < STALL_CYCLES:
                self._guard.run(functools.partial(self._step_board, limit))
            else:
                self._step_board(limit, alone=False)
            return
        source, target = (self._boards(self.elapsed + parity) for parity in (0, 1))
        step_once(source, target, problem.transition, problem.boundary, self.options.workers)
        self._clock += 1

    def cells(self) -> ArrayBoard:
        return ArrayBoard(self._buffers[self.elapsed % 2], self.layers)

    def read_boards(self, out: NDArray[Any], partners: bool = False) -> None:
        out[...] = self._boards(self.elapsed)

    def write(self, top: int, left: int, board: Cells) -> None:
        whole = board.extent()
        board.read_states(whole, self.cells().unpacked[whole.moved(top, left).slices])

    def seams(self) -> list[tuple[int, int]]:
        strip = int(self._split.plan[kernels.STRIP])
        windows = self._split.windows.reshape(-1, 4).tolist()
        return [(top, column) for top, left, _, right in windows for column in range(left, right, strip)]

    def _step_board(self, limit: int, alone: bool) -> int:
        """Step a single board, on one thread if `alone`. Return the generations that were stepped."""
        split, scratch, start = self._split, self._scratch, self.elapsed
        if alone:
            split = _split_for(self.problem.transition, self.problem.boundary, self._buffers[0].shape, 1)
            scratch = np.empty(split.scratch_shape, np.uint8)
        split.run(self._addresses, self._clock, limit, scratch, self.log)
        return self.elapsed - start

    def _boards(self, elapsed: int) -> Bytes:
        """The buffer of that generation, as (boards, rows, columns)."""
        buffer = self._buffers[elapsed % 2]
        return buffer.reshape(self.problem.boards, -1, buffer.shape[1])


def _padded_cells(job: Job) -> int:
    """The cells that the kernel steps for one board, since it takes a row in whole vectors."""
    height, width = job.problem.shape or (0, 0)
    return height * -(-width // LANES) * LANES
