"""The uint8 engine: a byte for each cell, two buffers, and one generation in each pass."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife import _memory
from fastlife._boundary import Boundary, Shape
from fastlife._cells import Bitmap, Box
from fastlife._kernels import counts
from fastlife._kernels.edges import encode
from fastlife._rules import Transition

# A worker's share must be worth waking a thread for: about 20 µs.
_SHARE_CYCLES = 50_000
# Ctrl-C waits for the running call, so keep that to about 50 ms.
_CALL_CYCLES = 120_000_000
# Keeps the buffers from aliasing at 4 KiB, where a store would hold up the loads that follow it.
_BUFFER_OFFSET = 2048


class _Job(NamedTuple):
    """How to step boards of one shape under one rule."""

    sweep: int
    plan: NDArray[np.int64]
    edges: NDArray[np.int64]
    workers: int
    by_rows: bool  # whether the workers share out the rows or the columns
    cycles: int  # for one generation
    scratch_bytes: int  # for one worker

    def new_scratch(self) -> NDArray[np.uint8]:
        return np.empty((self.workers, self.scratch_bytes), np.uint8)


@functools.lru_cache(maxsize=64)
def _job(transition: Transition, boundary: Boundary, shape: Shape, workers: int) -> _Job:
    height, width = shape
    plan = counts.make_plan(transition, width)
    workers = max(1, min(workers, counts.cycles(plan, height, width) // _SHARE_CYCLES))
    # Each share starts by reading a margin of 2 * radius, so thinner ones only add work and memory.
    workers = max(1, min(workers, max(shape) // (4 * transition.radius)))
    for_rows = counts.cycles(plan, -(-height // workers), width)
    for_columns = counts.cycles(plan, height, -(-width // workers))
    # Whole rows stream from memory better, so they win unless they are clearly more work.
    by_rows = for_rows < 1.25 * for_columns
    if not by_rows:
        plan = counts.make_plan(transition, -(-width // workers))
    cycles = for_rows if by_rows else for_columns
    sweep = counts.sweep_address(plan, boundary)
    return _Job(
        sweep, plan, encode(boundary, shape), workers, by_rows, cycles, int(plan[counts.SCRATCH_BYTES])
    )


def step_once(
    source: NDArray[np.uint8],
    target: NDArray[np.uint8],
    transition: Transition,
    boundary: Boundary,
    workers: int,
) -> None:
    """Step one generation between C-contiguous uint8 boards of one shape that do not overlap.

    Nothing is checked. `source` may be read-only. Under a two-state rule any nonzero byte is alive.
    """
    job = _job(transition, boundary, source.shape, workers)
    if job.workers == 1:
        counts.step_board(job.sweep, source, target, job.plan, job.edges)
    else:
        boards, clock = (source.ctypes.data, target.ctypes.data), np.zeros(1, np.int64)
        counts.step_shared(
            job.workers, boards, clock, 1, job.by_rows, job.sweep, job.plan, job.edges, job.new_scratch()
        )


class Uint8Engine:
    """A bounded board that starts empty."""

    depth = 1

    def __init__(
        self, shape: Shape, transition: Transition, boundary: Boundary, workers: int, max_memory: int | None
    ) -> None:
        height, width = shape
        cells = height * width
        what = f"a uint8 grid of {height} x {width} cells"
        _memory.require(2 * cells, what, max_memory)  # first, since planning assumes a sane size
        self._job = _job(transition, boundary, shape, workers)
        _memory.require(2 * cells + self._job.workers * self._job.scratch_bytes, what, max_memory)
        self.shape = shape
        self.planes = transition.planes
        self._buffers = (
            _memory.zeros(shape, np.uint8),
            _memory.zeros(_BUFFER_OFFSET + cells, np.uint8)[_BUFFER_OFFSET:].reshape(shape),
        )
        self._addresses = self._buffers[0].ctypes.data, self._buffers[1].ctypes.data
        self._scratch = self._job.new_scratch()
        self._clock = np.zeros(1, np.int64)

    @property
    def elapsed(self) -> int:
        return int(self._clock[0])

    @property
    def _cells(self) -> NDArray[np.uint8]:
        return self._buffers[self.elapsed % 2]

    def advance(self, limit: int) -> None:
        job = self._job
        generations = max(1, min(limit, _CALL_CYCLES // job.cycles))
        counts.step_shared(
            job.workers,
            self._addresses,
            self._clock,
            generations,
            job.by_rows,
            job.sweep,
            job.plan,
            job.edges,
            self._scratch,
        )

    def read(self, box: Box) -> Bitmap:
        return Bitmap.from_states(self._cells[box.top : box.bottom, box.left : box.right], self.planes)

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        height, width = bitmap.shape
        bitmap.to_states(self._cells[top : top + height, left : left + width])

    def population(self) -> int:
        return int(np.count_nonzero(self._cells))

    def bbox(self) -> Box | None:
        rows = np.flatnonzero(self._cells.max(axis=1))
        if rows.size == 0:
            return None
        top, bottom = int(rows[0]), int(rows[-1]) + 1
        columns = np.flatnonzero(self._cells[top:bottom].max(axis=0))
        return Box(top, int(columns[0]), bottom, int(columns[-1]) + 1)
