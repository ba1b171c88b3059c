"""Cuts a board into pieces, and says what a pass over them costs."""

from __future__ import annotations

import functools
import inspect
import itertools
import math
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells import words_for
from fastlife._engines.dense.folded.frames import BANDS, MOST_WORDS, Frame
from fastlife._engines.dense.folded.steps import scratch_words
from fastlife._engines.dense.folded.twists import ghost_moves, mover_address
from fastlife._engines.dense.strips.tiling import (
    CACHE_SHARE,
    CALL_LINES,
    SHORT_LINES,
    THREADS_COST,
    WORKER_LINES,
)
from fastlife._jit.stalls import StallGuard
from fastlife._kernels.caches import data_caches
from fastlife._kernels.edges import COLUMN_MODE, ROW_MODE, WRAP, encode, fold
from fastlife._kernels.native import Routine
from fastlife._kernels.stencil import UNROLL, stencil
from fastlife._kernels.vectors import LINE_BYTES, LINE_WORDS
from fastlife._rules import Transition
from fastlife._rules.model.boundary import Boundary

# The most lines in a frame, without halos. That is 600 kB, which leaves room in a second-level cache of 1 MB
# for the frame's drift (see `steps.py`).
FRAME_LINES = 9600
# The most lines in a folded board, which is 16 MB. A pass of several rounds needs a third copy of the board,
# and a larger board is not worth one.
MOST_LINES = 1 << 18
# The most generations in a round. In more, the frame would drift out of the cache.
MAX_DEPTH = 64
# Generations in a full pass. Over so many, weaving costs about 2%. A longer pass would only delay the run's
# next choice of engine.
LONG_PASS = 1024

# Costs, in the time that it takes to step one line once.
COPY_COST = 4  # to copy a line to a frame and back
KEEP_COST = 1  # for a line of a frame that is kept from one round to the next
ROUND_COST = 1500  # to start several threads on a round, and wait for them
WEAVE_COST = 10  # to weave and unweave, for each line of a row's squares
ROW_WEAVE_COST = 150  # to weave and unweave, once for each row of a frame
LINE_COST = 1.1  # to step a line of a frame, which comes from the second-level cache
ROW_COST = 1.5  # to set a row's ghosts
GENERATION_COST = 15  # once for each generation of a frame, whatever its size
TWIST_COST = 1.5  # for each word of the ghost rows of a twisted surface

_fold = inspect.unwrap(fold)  # as plain Python


class FoldedPass(NamedTuple):
    """What `run_rounds` needs for a pass."""

    workers: int
    frames: Integers
    rounds: int
    scratch_words: int  # for each worker
    routine: Routine  # kept alive here, since the frames hold only its address


class _Cut(NamedTuple):
    """A way to step a board: in so many pieces and rounds, on so many workers."""

    cost: float
    workers: int
    pieces: int
    rounds: int


def can_fold(shape: tuple[int, int], transition: Transition, boundary: Boundary) -> bool:
    words = words_for(shape[1])
    lines = shape[0] * words * transition.layers // BANDS
    return not boundary.twists_columns and words <= MOST_WORDS and lines <= MOST_LINES


class Folding:
    """Plans passes over a board that `can_fold`, of up to `longest` generations."""

    def __init__(
        self, shape: tuple[int, int], transition: Transition, boundary: Boundary, workers: int
    ) -> None:
        self._height, self._width = shape
        self._transition, self._edges, self._workers = transition, encode(boundary, shape), workers
        self._boundary = boundary
        self._lines, self._layers = words_for(self._width), transition.layers
        self._square = 1 << (self._lines - 1).bit_length()
        self._row_lines = self._layers * (self._lines + 2)
        self._board_lines = -(-self._height // BANDS) * self._row_lines
        lines = self._board_lines // self._layers * transition.effort + GENERATION_COST
        self.longest = max(min(LONG_PASS, CALL_LINES // lines), SHORT_LINES // lines, MAX_DEPTH)
        self.plan = functools.lru_cache(maxsize=16)(self._plan)
        self.guard = StallGuard()  # for threaded rounds, which are all short

    @functools.cached_property
    def moves(self) -> Integers:
        """The moves that set the ghost rows of a twisted surface. Any other board has none."""
        shape = self._height, self._width
        return ghost_moves(shape, self._boundary) if self._boundary.twisted else np.zeros((0, 0), np.int64)

    def cost(self, generations: int) -> float:
        return self._cut(generations).cost

    def seams(self, generations: int) -> list[tuple[int, int]]:
        """The first cell of each band, and of each piece's own rows."""
        frames = [Frame(*fields) for fields in self.plan(generations).frames.tolist()]
        return [
            (frame.top + row, 0)
            for frame in frames
            for row in sorted({frame.own_start, *range(0, frame.height, frame.rows)})
            if frame.own_start <= row < frame.own_stop
        ]

    def _cut(self, generations: int) -> _Cut:
        """The cheapest cut for `generations`, among those for all the workers, half of them, and so on."""
        if self._boundary.twisted:
            # Each ghost row shows the other end of the board, so one frame must hold both ends.
            whole = self._cut_for(generations, 1, 1)
            return whole._replace(cost=whole.cost + generations * TWIST_COST * self._layers * self._lines)
        most = min(self._workers, self._height, max(self._board_lines * generations // WORKER_LINES, 1))
        teams = [most >> halvings for halvings in range(most.bit_length())]
        return min(
            self._cut_for(generations, team, -(-self._board_lines // (team * FRAME_LINES))) for team in teams
        )

    def _cut_for(self, generations: int, workers: int, turns: int) -> _Cut:
        """The cut in which each worker steps `turns` pieces, one after another."""
        pieces = min(turns * workers, self._height)
        own_rows = self._height / pieces / BANDS
        row_cost = self._transition.effort * LINE_COST * self._lines + self._layers * ROW_COST
        own_lines = own_rows * self._layers * self._lines
        round_cost = own_lines * (COPY_COST if turns > 1 else KEEP_COST) + (workers > 1) * ROUND_COST
        # A deeper round has more halo rows to step, and fewer rounds to pay for.
        halo_cost = 2 * row_cost / BANDS
        depth = MAX_DEPTH if pieces == 1 else min(math.isqrt(int(round_cost / halo_cost)) + 1, MAX_DEPTH)
        rounds = -(-generations // depth)
        rows = math.ceil(own_rows + (pieces > 1) * 2 * generations / rounds / BANDS)
        weaving = rows * self._layers * (ROW_WEAVE_COST + WEAVE_COST * self._square)
        start_cost = weaving + own_lines * COPY_COST + (workers > 1) * THREADS_COST
        cost = start_cost + rounds * round_cost + generations * ((rows + 1) * row_cost + GENERATION_COST)
        return _Cut(turns * cost, workers, pieces, rounds)

    def _plan(self, generations: int) -> FoldedPass:
        _, workers, pieces, rounds = self._cut(generations)
        depth, routine = -(-generations // rounds), stencil(self._transition, "stack")
        cuts = [self._height * piece // pieces for piece in range(pieces + 1)]
        halo = depth if pieces > 1 else 0
        frames = [self._frame(start, stop, halo, routine) for start, stop in itertools.pairwise(cuts)]
        scratch = max(scratch_words(frame, depth) for frame in frames)
        return FoldedPass(workers, np.array(frames), rounds, scratch, routine)

    def _frame(self, start: int, stop: int, halo: int, routine: Routine) -> Frame:
        """The frame for rows [start, stop) of the board, with `halo` more rows above and below.

        Every frame gets the board's edges all round, even where it was cut from the board. The wrong cells
        that this gives do not get through the halo within a round.
        """
        top, bottom = start - halo, stop + halo
        if self._edges[ROW_MODE] != WRAP:
            top, bottom = max(top, 0), min(bottom, self._height)
        cache_rows = int(data_caches()[0] * CACHE_SHARE) // (self._row_lines * LINE_BYTES)
        height, row_words = bottom - top, self._row_lines * LINE_WORDS
        rows = -(-height // BANDS)
        row_mask = 0 if self._boundary.twisted else -1  # Moves need empty ghost rows.

        def row_place(row: int) -> tuple[int, int]:
            shown = _fold(row, height, int(self._edges[ROW_MODE]))
            return (shown % rows * row_words + shown // rows, row_mask) if shown >= 0 else (0, 0)

        def column_place(column: int) -> tuple[int, int, int]:
            shown = _fold(column, self._width, int(self._edges[COLUMN_MODE]))
            return (shown % self._lines * LINE_WORDS, shown // self._lines, 1) if shown >= 0 else (0, 0, 0)

        last_row, _ = row_place(height - 1)
        last_column, last_bit, _ = column_place(self._width - 1)
        return Frame(
            *row_place(-1),
            *row_place(height),
            *column_place(-1),
            *column_place(self._width),
            last_row=last_row,
            last_column=last_column,
            last_bit=last_bit,
            top=top,
            height=height,
            own_start=start - top,
            own_stop=stop - top,
            halo=halo,
            rows=rows,
            block_rows=max((cache_rows - 2) // UNROLL, 1) * UNROLL,
            lines=self._lines,
            square=self._square,
            layers=self._layers,
            layer_words=(self._lines + 2) * LINE_WORDS,
            row_words=row_words,
            board_height=self._height,
            width=self._width,
            stencil=routine.address,
            moves=len(self.moves),
            mover=mover_address() if self._boundary.twisted else 0,
        )
