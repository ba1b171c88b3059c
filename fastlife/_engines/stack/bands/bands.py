"""Cuts a board into bands of rows, each in a frame of the stack's kernel that fits the second-level cache.

    board rows    0 . . . . . . . . . . . . . . . . . H
    frame 0       | own rows     | halo |
    frame 1               | halo | own rows | halo |
    frame 2                     |   halo    | own rows |      all frames have one height

Where a frame is cut from the board its edge is wrong, and the error creeps in by a row a generation.
So the halos are copied afresh from their owners before it reaches a frame's own rows.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator, Sequence

import numpy as np

from fastlife._base import memory
from fastlife._base.array_types import Integers, Words
from fastlife._cells import Bitmap, Box, Cells, words_for
from fastlife._engines import stack
from fastlife._engines.base.engine import Options, Problem
from fastlife._engines.stack.bands.weaving import weave
from fastlife._engines.stack.draws import draw_table
from fastlife._engines.stack.engine import NO_COUNTS
from fastlife._engines.stack.layout import ELAPSED, START, STOP, TOP, is_ring, new_parts
from fastlife._engines.stack.measures import Tally, new_counters, read_counters, tally_table
from fastlife._jit.stalls import StallGuard
from fastlife._kernels.stencil import stencil
from fastlife._kernels.vectors import LINE_CELLS, LINE_WORDS
from fastlife._kernels.woven import Woven

# A frame of this many lines is 128 KB, so a few of them stay in the second-level cache.
FRAME_LINES = 1 << 11
# However wide the board, a band has this many rows, so that the halos stay a small share.
FEWEST_ROWS = 64
# A band has at least this many rows for each row of its halos.
ROWS_PER_HALO_ROW = 16
# Where stepping a line costs 1: a call with its copying of halos, and stepping a line under noise.
CALL_COST, NOISE_COST = 12_000, 16
# A board of fewer lines is not worth a second thread.
THREADED_LINES = 1 << 9
# Lines that a worker steps in one call: about 0.1 s under noise, so that Ctrl-C is prompt.
CALL_LINES = 1 << 21


class Bands:
    """A board under a radius-1 rule. With a `lead` it has a partner, whose draws are that far ahead."""

    def __init__(self, problem: Problem, cells: Cells, options: Options, lead: int | None = None) -> None:
        height, width = self.shape = cells.extent().shape
        self._problem, self._is_woven = problem, False
        self.layers = problem.transition.layers
        lines = -(-width // LINE_CELLS) * self.layers
        count = 1 if problem.boundary.twisted else _band_count(height, lines, options.workers)
        rows = -(-height // count)
        row_cost = -(-count // options.workers) * lines * (NOISE_COST if problem.noise else 1)
        self.halo = 0 if count == 1 else _halo_rows(rows, row_cost)
        wraps = problem.boundary.rows == "wrap"
        rows = rows + 2 * self.halo if wraps else min(rows + 2 * self.halo, height)
        shape = count, 2 if lead is None else 4, self.layers
        nbytes = 64 * math.prod(shape) * (rows + 2) * (lines // self.layers + 1)
        memory.require(nbytes, f"a board of {height} x {width} cells", options.max_memory)

        self._layout = layout = stack.make_layout((rows, width), self.layers, problem.boundary, 1)
        self._frames = memory.zeros((*shape[:2], self.layers * layout.layer_words), np.uint64)
        words = self._frames.reshape(*shape, -1)[..., layout.origin : layout.origin + rows * layout.row_words]
        self._rows = words.reshape(*shape, rows, -1)[..., : layout.lines * LINE_WORDS]

        cuts = np.array([height * band // count for band in range(count + 1)])
        self._tops = cuts[:-1] - self.halo if wraps else np.clip(cuts[:-1] - self.halo, 0, height - rows)
        self.cuts: list[int] = cuts.tolist()
        board = problem.noise._place.board if problem.noise else 0
        self._parts = new_parts(count, rows, board, problem.generation % 2**64, lead or 0)
        self._parts[:, START], self._parts[:, STOP] = cuts[:-1] - self._tops, cuts[1:] - self._tops
        self._parts[:, TOP] = rows * np.arange(count)
        shown = (self._tops[:, np.newaxis] + np.arange(rows)) % height
        self._draws = draw_table(problem.noise, shown.ravel())
        self._halos, self._owners = self._find_halos(shown)
        self._fresh_until = 0  # the generation at which the halos are used up

        self.workers = min(options.workers, count)
        self._most = max(1, CALL_LINES * self.workers // (count * rows * lines))
        self._stencil, self._guard = stencil(problem.transition, "board"), StallGuard()
        self._scratch = memory.zeros((self.workers, stack.SCRATCH_WORDS), np.uint64)
        self._places = np.arange(count) % self.workers  # so that no two workers add to one count
        self.write(0, 0, cells)

    @property
    def elapsed(self) -> int:
        """The kernel itself records this, so Ctrl-C cannot come between the cells and their generation."""
        return int(self._parts[0, ELAPSED])

    def weave(self) -> None:
        """Before the first generation, make the steps quicker. The cells can then only be measured."""
        layout, width, boundary = self._layout, self.shape[1], self._problem.boundary
        if layout.lines == 1 or self.layers > 1 or self._problem.noise:
            return
        weave(self.workers, self._frames, layout.table, np.empty((self.workers, layout.row_words), np.uint64))
        self._layout = stack.make_layout((layout.height, width), self.layers, boundary, 1, woven=True)
        self._stencil = stencil(
            self._problem.transition, Woven(layout.lines, layout.row_words, is_ring(width, boundary))
        )
        self._is_woven = True

    def reach(self, limit: int) -> int:
        """How far the next `advance` goes."""
        if self.halo:
            limit = min(limit, max(self._fresh_until - self.elapsed, 0) or self.halo)
        return min(limit, self._most)

    def advance(self, limit: int, tallies: Sequence[Tally] = (), counts: Integers = NO_COUNTS) -> None:
        """Step up to `limit` generations. `counts` is from `new_counts` or `new_counters`."""
        first, generations = self.elapsed, self.reach(limit)
        if self.halo and self._fresh_until <= first:
            current = self._rows[:, first & 1 :: 2]
            current[self._halos[0], :, :, self._halos[1]] = current[self._owners[0], :, :, self._owners[1]]
            self._fresh_until = first + self.halo
        frames = self._frames, self._layout.table, self._stencil.address, self._places, self._scratch
        extras = self._parts, self._draws, tally_table(tallies), counts, self._places

        def run(alone: bool) -> int:
            stack.step_frames(1 if alone else self.workers, *frames, first, first + generations, *extras)
            return generations

        self._guard.run(run)

    def new_counts(self, samples: int, series: int = 1) -> Integers:
        """Room for some series. Each is the sum of a column for each worker."""
        memory.require(8 * samples * series * self.workers, "the series")
        return np.zeros((samples, series * self.workers), np.int64)

    def new_counters(self, generations: int) -> Integers:
        return new_counters(len(self._frames), self._layout, generations)

    def read_counters(self, counters: Integers, out: Integers) -> None:
        numbers = np.empty((self.workers, 64), np.int64)
        frames = self._layout.table, self._parts, self._tops
        read_counters(self.workers, counters, *frames, self._is_woven, self.elapsed, numbers, out[np.newaxis])

    def read(self, box: Box) -> Bitmap:
        window = Bitmap.empty(box.shape, self.layers)
        for top, bottom, words in self._own_rows(box.top, box.bottom, 0):
            piece = Bitmap(words, self.shape[1]).read(Box(0, box.left, bottom - top, box.right))
            window.write(top - box.top, 0, piece)
        return window

    def write(self, top: int, left: int, board: Cells, run: int = 0) -> None:
        """Replace a rectangle of the board, or for `run` 1, of its partner."""
        self._fresh_until = 0
        for box, bitmap in board.chunks():
            first = top + box.top
            for start, stop, words in self._own_rows(first, top + box.bottom, run):
                piece = Bitmap(bitmap.words[:, start - first : stop - first], bitmap.width)
                Bitmap(words, self.shape[1]).write(0, left, piece)

    def _own_rows(self, top: int, bottom: int, run: int) -> Iterator[tuple[int, int, Words]]:
        """Rows [top, bottom) of the board, in a piece for each band. Bits past the width are not 0."""
        for band in range(bisect.bisect(self.cuts, top) - 1, bisect.bisect_left(self.cuts, bottom)):
            start, stop = max(top, self.cuts[band]), min(bottom, self.cuts[band + 1])
            rows = slice(start - self._tops[band], stop - self._tops[band])
            yield (
                start,
                stop,
                self._rows[band, 2 * run + self.elapsed % 2, :, rows, : words_for(self.shape[1])],
            )

    def _find_halos(self, shown: Integers) -> tuple[tuple[Integers, ...], tuple[Integers, ...]]:
        """The frames and rows of all halo rows, and those of the rows that they copy."""
        rows = np.arange(shown.shape[1])
        halos = np.nonzero((rows < self._parts[:, [START]]) | (rows >= self._parts[:, [STOP]]))
        owners = np.searchsorted(self.cuts, shown[halos], "right") - 1
        return halos, (owners, shown[halos] - self._tops[owners])


def _band_count(height: int, lines: int, workers: int) -> int:
    count = -(-height // max(FRAME_LINES // (lines + 1), FEWEST_ROWS))
    if height * lines >= THREADED_LINES:
        count = -(-count // workers) * workers
    return max(1, min(count, height // ROWS_PER_HALO_ROW))


def _halo_rows(rows: int, row_cost: int) -> int:
    """A deeper halo wastes steps, at `row_cost` for a row in each of a worker's bands, but saves calls."""
    return max(1, min(math.isqrt(CALL_COST // (2 * row_cost)), rows // ROWS_PER_HALO_ROW))
