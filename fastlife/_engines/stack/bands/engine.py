"""Cuts a board into bands of rows, each in a frame of the stack's kernel that fits the second-level cache.

    board rows    0 . . . . . . . . . . . . . . . . . H
    frame 0       | own rows     | halo |
    frame 1               | halo | own rows | halo |
    frame 2                     |   halo    | own rows |      all frames have one height

Where a frame is cut from the board, its outermost row is wrong, and wrong cells spread by a row a generation.
So the halos are copied again, from the frames that own those rows, before the wrong cells get through them.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator, Sequence

import numpy as np

from fastlife._base import memory
from fastlife._base.array_types import Integers, Words
from fastlife._cells import Bitmap, Box, Cells, words_for
from fastlife._engines.base.job import PASS_SECONDS, Costs, Job
from fastlife._engines.base.measures import Tally
from fastlife._engines.base.problem import Options, Problem
from fastlife._engines.stack.bands.weaving import weave
from fastlife._engines.stack.counting import SCRATCH_WORDS
from fastlife._engines.stack.draws import draw_table
from fastlife._engines.stack.framed import COUNT_SHARE, NOISE_COST, FramedEngine, is_counted, unsliced_seconds
from fastlife._engines.stack.frames import RULE_BIT_WORDS
from fastlife._engines.stack.layout import START, STOP, TOP, is_ring, make_layout, new_parts
from fastlife._engines.stack.steps import Batch, step_frames
from fastlife._jit.stalls import StallGuard
from fastlife._kernels.stencil import stencil
from fastlife._kernels.vectors import LINE_CELLS, LINE_WORDS
from fastlife._kernels.woven import Woven

# A frame of this many lines is 128 KB, so a few of them stay in the second-level cache.
FRAME_LINES = 1 << 11
# However wide the board, the cache does not limit a band to fewer rows than this, so that halos stay a small
# share of the work.
FEWEST_ROWS = 64
# A band has at least this many rows for each row of its halos.
ROWS_PER_HALO_ROW = 16
# A call, with its copying of halos, costs as much as stepping this many lines.
CALL_COST = 12_000
# A board of fewer lines than this is not worth a second thread.
THREADED_LINES = 1 << 9
# Lines that a worker steps in one call: about 0.1 s under noise, so that Ctrl-C is prompt.
CALL_LINES = 1 << 21
# A frame comes from the second-level cache, which makes a line this many times dearer than in a strip.
FRAME_COST = 1.4
# Weaving a board costs about what it saves in this many generations.
WEAVE_FROM = 256
# Seconds of Python to set up the engine.
START_SECONDS = 2e-4
# Seconds to copy one cell into the engine or out of it.
CELL_SECONDS = 1e-10


class BandEngine(FramedEngine):
    """Steps one board that has noise, or whose measure compares cells.

    If the problem has a Stack, the Stack holds this one board, and may give it a partner.
    """

    @classmethod
    def costs(cls, job: Job) -> Costs:
        height, width = job.problem.shape or (0, 0)
        bands = _band_count(job.problem, -(-width // LINE_CELLS), job.workers)
        seconds = unsliced_seconds(job) / min(bands, job.workers)
        generation = seconds * (NOISE_COST if job.problem.noise else FRAME_COST)
        if bands > 1:  # Each call ends when the halos are used up.
            generation += 3 * PASS_SECONDS / max(1, height // bands // ROWS_PER_HALO_ROW)
        copying = CELL_SECONDS * job.cells
        count = COUNT_SHARE * seconds if is_counted(job.measure) else math.inf
        return Costs(START_SECONDS + copying, generation, 4 * PASS_SECONDS + 2 * seconds + copying, count)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        height, width = self.shape = cells.extent().shape
        partner, lead = (problem.stack.partners, problem.stack.lead) if problem.stack else (None, 0)
        lines = -(-width // LINE_CELLS) * self.layers
        count = _band_count(problem, lines, options.workers)
        rows = -(-height // count)
        row_cost = -(-count // options.workers) * lines * (NOISE_COST if problem.noise else 1)
        self._halo = 0 if count == 1 else _halo_rows(rows, row_cost)
        wraps = problem.boundary.rows == "wrap"
        rows = rows + 2 * self._halo if wraps else min(rows + 2 * self._halo, height)
        shape = count, 4 if partner else 2, self.layers
        nbytes = 64 * math.prod(shape) * (rows + 2) * (lines // self.layers + 1)
        memory.require(nbytes, f"a board of {height} x {width} cells", options.max_memory)

        self._layout = layout = make_layout((rows, width), self.layers, problem.boundary, 1)
        frames = memory.zeros((*shape[:2], self.layers * layout.layer_words), np.uint64)
        words = frames.reshape(*shape, -1)[..., layout.origin : layout.origin + rows * layout.row_words]
        self._rows = words.reshape(*shape, rows, -1)[..., : layout.lines * LINE_WORDS]

        cuts = np.array([height * band // count for band in range(count + 1)])
        self._first_rows: Integers = cuts[:-1] - self._halo
        if not wraps:
            self._first_rows = np.clip(self._first_rows, 0, height - rows)
        self._cuts: list[int] = cuts.tolist()
        self._workers = min(options.workers, count)
        board, seed = (problem.noise._place.board, problem.noise.seed) if problem.noise else (0, 0)
        columns = np.arange(count) % self._workers  # so that no two workers add to one count
        parts = new_parts(count, rows, columns, board, problem.generation % 2**64, lead, seed)
        parts[:, START], parts[:, STOP] = cuts[:-1] - self._first_rows, cuts[1:] - self._first_rows
        parts[:, TOP] = rows * np.arange(count)
        shown = (self._first_rows[:, np.newaxis] + np.arange(rows)) % height
        scratch = memory.zeros((self._workers, RULE_BIT_WORDS + SCRATCH_WORDS), np.uint64)
        no_rules = np.zeros(count, np.int64)
        self._batch = Batch(
            frames, layout.table, no_rules, scratch, parts, draw_table(problem.noise, shown.ravel())
        )
        self._halos, self._owners = self._find_halos(shown)
        self._fresh_until = 0  # the generation at which the halos are used up

        work = count * rows * lines // self.layers * problem.transition.effort
        self._most = max(1, CALL_LINES * self._workers // work)
        self._stencil, self._guard = stencil(problem.transition, "board"), StallGuard()
        self.write(0, 0, cells)
        if partner:
            self.write(0, 0, partner, copy=1)

    def observe(self, limit: int, tallies: Sequence[Tally]) -> None:
        # The cells of a stack are only measured and never read, so they may be woven.
        if self.problem.stack and self.elapsed == 0 and limit >= WEAVE_FROM:
            self._weave()
        super().observe(limit, tallies)

    def cells(self) -> Cells:
        assert not self._layout.is_woven
        return _BandCells(self)

    def contents(self) -> Words:
        own_rows = (
            self._rows[band, self.elapsed % 2 :: 2, :, start:stop]
            for band, (start, stop) in enumerate(self._batch.parts[:, [START, STOP]].tolist())
        )
        return np.asarray(np.concatenate(list(own_rows), axis=2) & self._layout.own)

    def read(self, box: Box) -> Bitmap:
        window = Bitmap.empty(box.shape, self.layers)
        for top, bottom, words in self._own_rows(box.top, box.bottom, 0):
            piece = Bitmap(words, self.shape[1]).read(Box(0, box.left, bottom - top, box.right))
            window.write(top - box.top, 0, piece)
        return window

    def write(self, top: int, left: int, board: Cells, copy: int = 0) -> None:
        """Replace a rectangle of the board, or for `copy` 1, of its partner."""
        self._fresh_until = 0
        for box, bitmap in board.chunks():
            first = top + box.top
            for start, stop, words in self._own_rows(first, top + box.bottom, copy):
                piece = Bitmap(bitmap.words[:, start - first : stop - first], bitmap.width)
                Bitmap(words, self.shape[1]).write(0, left, piece)

    def seams(self) -> list[tuple[int, int]]:
        return [(row, 0) for row in self._cuts[:-1]]

    def _reach(self, limit: int) -> int:
        return min(limit, self._most)

    def _step(self, generations: int, countings: Integers) -> None:
        end = self.elapsed + generations
        self._call(end, countings)
        while self.elapsed < end:
            self._call(end, countings)

    def _call(self, end: int, countings: Integers) -> None:
        """Step towards generation `end`, as far as the halos last."""
        first = self.elapsed
        if self._halo and self._fresh_until <= first:
            current = self._rows[:, first & 1 :: 2]
            current[self._halos[0], :, :, self._halos[1]] = current[self._owners[0], :, :, self._owners[1]]
            self._fresh_until = first + self._halo
        last = min(end, self._fresh_until) if self._halo else end

        def run(alone: bool) -> int:
            workers = 1 if alone else self._workers
            step_frames(workers, self._batch, self._stencil.address, first, last, countings)
            return last - first

        self._guard.run(run)

    def _tops(self) -> Integers:
        return self._first_rows

    def _room_for(self, out: Integers) -> Integers:
        return np.zeros((len(out), self._workers), np.int64) if self._workers > 1 else out

    def _weave(self) -> None:
        layout, width, boundary = self._layout, self.shape[1], self.problem.boundary
        if layout.lines == 1 or self.layers > 1 or self.problem.noise:
            return
        scratch = np.empty((self._workers, layout.row_words), np.uint64)
        weave(self._workers, self._batch.frames, layout.table, scratch)
        self._layout = make_layout((layout.height, width), self.layers, boundary, 1, woven=True)
        self._batch = self._batch._replace(table=self._layout.table)
        woven = Woven(layout.lines, layout.row_words, is_ring(width, boundary))
        self._stencil = stencil(self.problem.transition, woven)

    def _own_rows(self, top: int, bottom: int, copy: int) -> Iterator[tuple[int, int, Words]]:
        """Yield rows [top, bottom) of the board as (start, stop, words), a piece for each band.

        `copy` 1 gives the partner's rows. The bits past the board's width need not be 0.
        """
        for band in range(bisect.bisect(self._cuts, top) - 1, bisect.bisect_left(self._cuts, bottom)):
            start, stop = max(top, self._cuts[band]), min(bottom, self._cuts[band + 1])
            rows = slice(start - self._first_rows[band], stop - self._first_rows[band])
            buffer = 2 * copy + self.elapsed % 2
            yield start, stop, self._rows[band, buffer, :, rows, : words_for(self.shape[1])]

    def _find_halos(self, shown: Integers) -> tuple[tuple[Integers, ...], tuple[Integers, ...]]:
        """The frames and rows of all halo rows, and those of the rows that they copy."""
        rows = np.arange(shown.shape[1])
        halos = np.nonzero((rows < self._batch.parts[:, [START]]) | (rows >= self._batch.parts[:, [STOP]]))
        owners = np.searchsorted(self._cuts, shown[halos], "right") - 1
        return halos, (owners, shown[halos] - self._first_rows[owners])


def _band_count(problem: Problem, lines: int, workers: int) -> int:
    if problem.shape is None or problem.boundary.twisted:
        return 1
    height = problem.shape[0]
    count = -(-height // max(FRAME_LINES // (lines + 1), FEWEST_ROWS))
    if height * lines >= THREADED_LINES:
        count = -(-count // workers) * workers
    return max(1, min(count, height // ROWS_PER_HALO_ROW))


def _halo_rows(rows: int, row_cost: int) -> int:
    """The rows of each halo of a band of `rows`.

    A deeper halo saves calls, but wastes steps. `row_cost` is the cost of one more row in each of a worker's
    bands.
    """
    return max(1, min(math.isqrt(CALL_COST // (2 * row_cost)), rows // ROWS_PER_HALO_ROW))


class _BandCells(Cells):
    def __init__(self, engine: BandEngine) -> None:
        self._engine, self.shape, self.layers = engine, engine.shape, engine.layers

    def read(self, box: Box) -> Bitmap:
        return self._engine.read(box)
