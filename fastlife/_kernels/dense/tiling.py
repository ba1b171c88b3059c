"""How a board is cut into strips, runs and blocks, from its shape and the processor's cache."""

from __future__ import annotations

import functools
import itertools
import math
from pathlib import Path

import numpy as np

from fastlife._boundary import Boundary
from fastlife._cells import words_for
from fastlife._kernels.dense.passes import Integers, scratch_words
from fastlife._kernels.dense.strips import MAX_DEPTH
from fastlife._kernels.lines import LINE_BYTES, LINE_WORDS

# The share of the first-level cache for a block's two buffers. The rest is for rows in transit.
CACHE_SHARE = 0.8
# A block pays for two extra rows and a wide strip saves on halos; the two costs balance here.
DEEP_BLOCK_ROWS = 24
# A shallow pass waits for memory, which streams best along wide strips.
SHALLOW_BLOCK_ROWS, SHALLOW_DEPTH = 8, 8
# Lines that a worker steps in one call. At most about 0.1 s, so that Ctrl-C is prompt.
CALL_LINES = 1 << 22
# Fewer lines than this are stepped before a second thread has started.
WORKER_LINES = 1 << 12
# Loading and storing a row costs about as much as stepping it this many times.
TRANSFER_COST = 4


@functools.cache
def first_level_cache() -> int:
    """Bytes of first-level data cache in a core."""
    try:
        return int(Path("/sys/devices/system/cpu/cpu0/cache/index0/size").read_text().strip("K\n")) << 10
    except (OSError, ValueError):
        return 32 << 10


class Tiling:
    """The calls of `run_pass` that cover a board, for passes of any depth up to `depth`."""

    def __init__(self, shape: tuple[int, int], planes: int, boundary: Boundary, workers: int) -> None:
        self._height, self._words, self._planes, self._workers = (
            shape[0],
            words_for(shape[1]),
            planes,
            workers,
        )
        self._wraps = boundary.columns == "wrap" and not boundary.twisted
        self._cache_lines = int(first_level_cache() * CACHE_SHARE) // (2 * LINE_BYTES * planes)
        self._calls: dict[int, list[Integers]] = {}
        # Each run steps `depth` rows too many, and pays for one transfer in `depth` generations.
        run_rows = self._height * len(self._strips(DEEP_BLOCK_ROWS)) / workers
        balanced = max(SHALLOW_DEPTH, math.isqrt(int(TRANSFER_COST * run_rows)))
        self.depth = 1 if boundary.twisted else min(balanced, MAX_DEPTH)

    @property
    def scratch_shape(self) -> tuple[int, int]:
        """A row of scratch words for each worker."""
        sizes = (
            scratch_words(lines, self._planes, self._block_rows(lines), depth)
            for rows, depth in ((DEEP_BLOCK_ROWS, MAX_DEPTH), (SHALLOW_BLOCK_ROWS, SHALLOW_DEPTH))
            for lines in {lines for lines, _ in self._strips(rows)}
        )
        return self._workers, max(sizes)

    def calls(self, depth: int) -> list[Integers]:
        """The `runs` argument of each call in a pass; its length is the number of workers."""
        if depth not in self._calls:
            self._calls[depth] = self._plan(depth)
        return self._calls[depth]

    def seams(self) -> list[tuple[int, int]]:
        """The first cell of each run of a full pass."""
        runs = np.concatenate(self.calls(self.depth), axis=1).reshape(-1, 7).tolist()
        return [(top, 64 * first) for first, _, _, _, top, bottom, _ in runs if top < bottom]

    def _plan(self, depth: int) -> list[Integers]:
        strips = self._strips(SHALLOW_BLOCK_ROWS if depth < SHALLOW_DEPTH else DEEP_BLOCK_ROWS)
        work = self._height * sum(lines for lines, _ in strips) * self._planes * (depth + TRANSFER_COST)
        workers = max(1, min(self._workers, work // WORKER_LINES))
        calls = -(-work // (workers * CALL_LINES))
        shares = self._share_out(strips, calls * workers)
        runs = np.zeros((workers, calls, max(map(len, shares)), 7), np.int64)
        for index, share in enumerate(shares):
            runs[divmod(index, calls)][: len(share)] = np.reshape(share, (-1, 7))
        return list(np.ascontiguousarray(runs.swapaxes(0, 1)))

    def _share_out(
        self, strips: list[tuple[int, tuple[int, ...]]], count: int
    ) -> list[list[tuple[int, ...]]]:
        """Lay the strips end to end, and cut them into `count` shares of equal area."""
        total = self._height * sum(lines for lines, _ in strips)
        shares: list[list[tuple[int, ...]]] = [[] for _ in range(count)]
        done = 0
        for lines, strip in strips:
            end = done + lines * self._height
            for index in range(done * count // total, -(-end * count // total)):
                top, bottom = ((total * cut // count - done) // lines for cut in (index, index + 1))
                shares[index].append(
                    (*strip, max(top, 0), min(bottom, self._height), self._block_rows(lines))
                )
            done = end
        return shares

    def _strips(self, block_rows: int) -> list[tuple[int, tuple[int, ...]]]:
        """Each strip's lines, and its (first word, last word + 1, left halo, right halo)."""
        widest = max(self._cache_lines // block_rows, 4)
        if self._words <= widest * LINE_WORDS:
            return [(-(-self._words // LINE_WORDS), (0, self._words, 0, 0))]
        outer = int(self._wraps)
        count = -(-(self._words + 2 * outer - 2) // (widest * LINE_WORDS - 2))
        total = -(-(self._words + 2 * (count - 1 + outer)) // LINE_WORDS)
        strips, first = [], 0
        for before, after in itertools.pairwise(total * index // count for index in range(count + 1)):
            left, right = int(before > 0 or outer), int(after < total or outer)
            stop = min(first + (after - before) * LINE_WORDS - left - right, self._words)
            strips.append((after - before, (first, stop, left, right)))
            first = stop
        return strips

    def _block_rows(self, lines: int) -> int:
        return max((self._cache_lines // (lines + 1) - 2) // 4 * 4, 4)
