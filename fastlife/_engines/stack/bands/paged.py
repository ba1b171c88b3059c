"""Tall, narrow boards under noise.

A row of a frame takes 256 bytes however few cells it has, and draws are made by row, so such a board cannot
be turned on its side. It is kept as packed bytes instead, and stepped in frames a page of rows at a time.
"""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from fastlife._base import memory
from fastlife._cells import Box, Cells
from fastlife._cells.adapters import PackedBoard
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.problem import BOARD, Options, Problem
from fastlife._engines.stack.bands.engine import BandEngine
from fastlife._engines.stack.framed import wastes_frames

# Rows in a page, whose frames then take 5 MB.
PAGE_ROWS = 1 << 14
# A pass steps about this many rows in all, which takes half a second, but at least one generation.
PASS_ROWS = 1 << 23


class PagedEngine(Engine):
    backend = "packed"
    max_radius: ClassVar = {BOARD: 1}
    runs_noise = True

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        is_needed = problem.noise and wastes_frames(problem)
        return super().refusal(problem) or (None if is_needed else "has no need of pages")

    @classmethod
    def costs(cls, job: Job) -> Costs:
        return BandEngine.costs(job)._replace(tally=math.inf)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        height, width = self._shape = cells.extent().shape
        shape = 2, 1, height, -(-width // 8)
        memory.require(math.prod(shape), f"a board of {height} x {width} cells", options.max_memory)
        self._buffers = memory.zeros(shape, np.uint8)
        self._state = 0, 0  # the generations stepped, and the buffer that holds the cells
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        return self._state[0]

    def advance(self, limit: int) -> None:
        (height, width), (elapsed, current) = self._shape, self._state
        source, target = self._buffers[current], self._buffers[1 - current]
        noise, halo = self.problem.noise, min(limit, max(1, PASS_ROWS // height))
        assert noise
        place, options = noise._place, self.options._replace(max_memory=None)
        for top in range(0, height, PAGE_ROWS):
            bottom = min(top + PAGE_ROWS, height)
            first, stop = top - halo, bottom + halo
            if self.problem.boundary.rows != "wrap":
                first, stop = max(first, 0), min(stop, height)
            draws = noise._at(place._replace(top=place.top + first, height=place.height or height))
            problem = self.problem._replace(
                shape=(stop - first, width), generation=self.generation, noise=draws
            )
            page = BandEngine(
                problem, PackedBoard(source[:, np.arange(first, stop) % height], width), options
            )
            while page.elapsed < halo:
                page.advance(halo - page.elapsed)
            target[:, top:bottom] = page.read(Box(top - first, 0, bottom - first, width)).to_packed()
        self._state = elapsed + halo, 1 - current

    def cells(self) -> Cells:
        return PackedBoard(self._buffers[self._state[1]], self._shape[1])

    def write(self, top: int, left: int, board: Cells) -> None:
        for box, bitmap in board.chunks():
            rows = Box(top + box.top, 0, top + box.bottom, self._shape[1])
            edited = self.cells().read(rows)
            edited.write(0, left, bitmap)
            self._buffers[self._state[1], :, rows.top : rows.bottom] = edited.to_packed()

    def seams(self) -> list[tuple[int, int]]:
        return [(row, 0) for row in range(0, self._shape[0], PAGE_ROWS)]
