"""The packed engine for bounded boards."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._cells import Bitmap, Box, bands, words_for
from fastlife._engines.dense import Tiling, run_pass
from fastlife._engines.dense.packing import convert, count_bits
from fastlife._engines.engine import BoardEngine
from fastlife._kernels.edges import encode
from fastlife._kernels.lines import LINE_WORDS
from fastlife._rules import Transition
from fastlife._rules.boundary import Boundary

# NumPy packs or counts fewer cells than this within a millisecond.
_COMPILED_CELLS = 1 << 22

# Repeated calls of `step` on arrays of one shape plan their passes once.
_tiling = functools.lru_cache(maxsize=16)(Tiling)


def require_buffers(shape: tuple[int, int], words: tuple[int, ...], max_memory: int | None) -> None:
    """Raise LimitError unless a board of `shape` fits, twice over, in arrays of `words`."""
    memory.require(2 * 8 * math.prod(words), f"a board of {shape[0]} x {shape[1]} cells", max_memory)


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
        self.shape, self.layers, self._workers = shape, transition.layers, workers
        words = self.layers, shape[0], words_for(shape[1])
        require_buffers(shape, words, max_memory)
        self._edges = encode(boundary, shape)
        self._tiling = _tiling(shape, transition, boundary, workers)
        self._scratch = np.zeros((workers, 0), np.uint64)
        self._no_counts = np.zeros((workers, 0), np.int64)
        # One attribute, so that Ctrl-C cannot come between the cells and their generation.
        self._state = 0, memory.zeros(words, np.uint64), memory.zeros(words, np.uint64)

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
        counts = np.zeros((self._workers, depth), np.int64)
        self._pass(depth, counts)
        return np.asarray(counts.sum(axis=0))

    def read(self, box: Box) -> Bitmap:
        return self._cells.read(box)

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        self._cells.write(top, left, bitmap)

    def read_states(self, box: Box, out: NDArray[Any]) -> None:
        if not self._convert(box.top, out, packs=False):
            super().read_states(box, out)

    def write_states(self, top: int, left: int, states: NDArray[Any]) -> None:
        if not self._convert(top, states, packs=True):
            super().write_states(top, left, states)

    def population(self) -> int:
        words = self._state[1].reshape(-1)
        if self.layers > 1 or 64 * len(words) < _COMPILED_CELLS:
            return self._cells.population()
        counts = np.empty(self._workers, np.int64)
        count_bits(self._workers, words, counts)
        return int(counts.sum() + np.bitwise_count(words[len(words) // LINE_WORDS * LINE_WORDS :]).sum())

    def bbox(self) -> Box | None:
        return self._cells.bbox()

    def seams(self) -> list[tuple[int, int]]:
        return self._tiling.seams()

    @property
    def _cells(self) -> Bitmap:
        return Bitmap(self._state[1], self.shape[1])

    def _convert(self, top: int, states: NDArray[Any], packs: bool) -> bool:
        """Pack or unpack whole rows from `top` on, if the kernel can and they are worth compiling it for."""
        is_plain = self.layers == 1 and states.itemsize == 1 and states.flags.c_contiguous
        if not is_plain or states.shape[1] != self.shape[1] or states.size < _COMPILED_CELLS:
            return False
        words = self._state[1][0, top:]
        for band in bands(states.shape):
            rows = slice(band.top, band.bottom)
            convert(self._workers, states[rows].view(np.uint8), words[rows], packs)
        return True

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
