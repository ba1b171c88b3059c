"""The engine for many small boards, each under a radius-1 rule or under a Life-like rule of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_states
from fastlife._base.array_types import Bytes, Integers, Words
from fastlife._cells import ArrayBoard, Bitmap, Cells, words_for
from fastlife._engines.base.job import LINE_SECONDS, PASS_SECONDS, Costs, Job
from fastlife._engines.base.measures import Measure, Tally
from fastlife._engines.base.problem import Options, Problem, Stack
from fastlife._engines.stack.counting import SCRATCH_WORDS
from fastlife._engines.stack.draws import draw_table
from fastlife._engines.stack.framed import COUNT_SHARE, NOISE_COST, FramedEngine, unsliced_seconds
from fastlife._engines.stack.frames import RULE_BIT_WORDS
from fastlife._engines.stack.layout import ELAPSED, SLOTS, make_layout, new_parts
from fastlife._engines.stack.repeats import find_repeats
from fastlife._engines.stack.steps import Batch, step_frames
from fastlife._engines.stack.transpose import transpose
from fastlife._kernels.stencil import stencil
from fastlife._kernels.vectors import LINE_WORDS

# A sliced frame has at most this many lines, which is 16 MB.
MOST_SLICED_LINES = 1 << 18
# Past this many lines a frame leaves the second-level cache, and each line costs about twice as much.
CACHED_LINES = 1 << 13
# A board of more cells than this gets no frame, which would be far larger than any cache.
MOST_CELLS = 1 << 24
# Seconds for one generation of a worker's share of a batch. A share of this size hides the cost of the Python
# calls, and still stays in the cache until it is read.
BATCH_SECONDS = 6e-5
# Seconds that one call of the kernel may take, so that Ctrl-C is prompt.
CALL_SECONDS = 0.05
# The fewest seconds of work that are worth giving to a thread.
WORKER_SECONDS = 3e-5
# The stencil that takes its rules as data is this many times slower than one compiled for Life.
MIXED_RULES_COST = 2.5
# A line of an unsliced frame is this many times dearer than in a strip, as each generation is a call.
UNSLICED_COST = 1.25
# Seconds of Python to set up the engine and read it.
START_SECONDS = 1e-4
# Seconds to move one cell from an array into a frame and back.
CELL_SECONDS = 3e-10


class StackEngine(FramedEngine):
    """Holds a batch of boards in frames of one layout."""

    mixes_rules = True

    @classmethod
    def batch(cls, job: Job) -> int:
        slots, seconds = _frame_for(job)
        return slots * job.workers * max(1, int(BATCH_SECONDS / seconds))

    @classmethod
    def costs(cls, job: Job) -> Costs:
        is_needless = job.boards == job.rules == 1 and job.measure is not Measure.REPEATS
        if is_needless or job.cells > MOST_CELLS:
            return Costs(math.inf, math.inf, math.inf)
        slots, seconds = _frame_for(job)
        frames = -(-job.boards // slots)
        seconds *= -(-frames // job.workers)
        moving = CELL_SECONDS * job.boards * job.cells
        generation = seconds * (NOISE_COST if job.problem.noise else MIXED_RULES_COST if job.rules > 1 else 1)
        count = math.inf if job.measure is Measure.CELLS else COUNT_SHARE * seconds
        return Costs(
            START_SECONDS + moving + 16 * seconds, generation, PASS_SECONDS + seconds + moving, count
        )

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        stack = problem.stack or Stack(np.zeros(1, np.int64), np.zeros(1, np.int64))
        self._shape = height, width = problem.shape or (0, 0)
        slots, seconds = _frame_for(Job.of(problem, options, boards=problem.boards))
        self._frame_seconds = seconds * (NOISE_COST if problem.noise else 1)
        self._layout = layout = make_layout(self._shape, self.layers, problem.boundary, slots)
        rule = problem.transition if stack.rule_bits is None else None
        self._stencil = stencil(rule, "stack" if slots > 1 else "board")

        shape = (
            -(-problem.boards // slots),
            4 if stack.partners or stack.has_copies else 2,
            self.layers * layout.layer_words,
        )
        # max_memory is for one grid. A stack of grids keeps to the budget of its call.
        limit = None if problem.stack else options.max_memory
        memory.require(8 * math.prod(shape), f"a batch of boards of {height} x {width} cells", limit)
        parts = new_parts(shape[0], height, np.arange(shape[0]) * slots)
        if problem.noise:  # Boards under noise have a frame each.
            seeds = problem.noise.seed if stack.seeds is None else stack.seeds
            generations = stack.ages.astype(np.uint64) + problem.generation % 2**64
            parts = new_parts(
                shape[0], height, np.arange(shape[0]), stack.indices, generations, stack.lead, seeds
            )
        self._batch = Batch(
            memory.zeros(shape, np.uint64),
            layout.table,
            np.zeros(problem.boards, np.int64) if stack.rule_bits is None else np.array(stack.rule_bits),
            memory.zeros((options.workers, RULE_BIT_WORDS + SCRATCH_WORDS), np.uint64),
            parts,
            draw_table(problem.noise, np.arange(height if problem.noise else 0)),
        )
        self._load(cells, 0)
        if stack.has_copies:  # A copy that is not yet being stepped is read at both parities.
            self._batch.frames[:, 2] = self._batch.frames[:, 3] = self._batch.frames[:, 0]
        elif stack.partners:
            self._load(stack.partners, 2)

    def observe(self, limit: int, tallies: Sequence[Tally]) -> None:
        """Step as `advance` does, and fill the tallies.

        A tally of REPEATS holds the records of `find_repeats`. A frame is then stepped only until the
        searches of all its boards have ended.
        """
        if tallies[0].measure is not Measure.REPEATS:
            super().observe(limit, tallies)
            return
        batch, first, generations = self._batch, self.elapsed, self._reach(limit)
        frames = batch.frames, batch.table, self._stencil.address, batch.rules, batch.scratch
        find_repeats(self._workers_for(generations), *frames, first, first + generations, tallies[0].out)
        batch.parts[:, ELAPSED] = first + generations

    def cells(self) -> ArrayBoard:
        boards = np.empty((self.problem.boards, *self._shape), np.uint8)
        self.read_boards(boards)
        return ArrayBoard(boards.reshape(-1, self._shape[1]), self.layers)

    def read_boards(self, out: NDArray[Any], partners: bool = False) -> None:
        is_plain = out.itemsize == 1 and out.flags.c_contiguous
        boards = out.view(np.uint8) if is_plain else np.empty(out.shape, np.uint8)
        buffer, width = 2 * partners + self.elapsed % 2, self._shape[1]
        if self._layout.slots > 1:
            self._transpose(boards, buffer, inwards=False)
        else:
            rows = np.ascontiguousarray(self._rows(buffer)).reshape(self.layers, -1, words_for(width))
            Bitmap(rows, width).to_states(boards.reshape(-1, width))
        if not is_plain:
            out[...] = boards

    def contents(self) -> Words:
        """A copy of the cells as (frames, copies, layers, rows, words), without the ghosts."""
        layout, frames = self._layout, self._batch.frames[:, self.elapsed % 2 :: 2]
        words = frames.reshape(*frames.shape[:2], self.layers, -1)[..., layout.origin :]
        rows = words[..., : layout.height * layout.row_words].reshape(*words.shape[:3], layout.height, -1)
        return rows[..., : len(layout.own)] & layout.own

    def unchanged(self, contents: NDArray[Any]) -> NDArray[np.bool_]:
        differences = self.contents() ^ contents
        if self._layout.slots == 1:
            return np.asarray(~differences.reshape(len(differences), -1).any(axis=1))
        rows = np.bitwise_or.reduce(differences, axis=(1, 2, 3))
        slots = np.bitwise_or.reduce(rows.reshape(len(rows), -1, LINE_WORDS), axis=1)
        return np.asarray(np.unpackbits(slots.view(np.uint8), bitorder="little")[: self.problem.boards] == 0)

    def write(self, top: int, left: int, board: Cells) -> None:
        cells, whole = self.cells(), board.extent()
        board.read_states(whole, cells.unpacked[whole.moved(top, left).slices])
        self._load(cells, self.elapsed % 2)

    def _reach(self, limit: int) -> int:
        frames = -(-len(self._batch.frames) // self.options.workers)
        return min(limit, max(1, int(CALL_SECONDS / (frames * self._frame_seconds))))

    def _step(self, generations: int, countings: Integers) -> None:
        first, workers = self.elapsed, self._workers_for(generations)
        step_frames(workers, self._batch, self._stencil.address, first, first + generations, countings)

    def _tops(self) -> Integers:
        return np.arange(len(self._batch.frames)) * self._layout.slots * self._layout.height

    def _workers_for(self, generations: int) -> int:
        frames = len(self._batch.frames)
        worthwhile = int(frames * self._frame_seconds * generations / WORKER_SECONDS)
        return max(1, min(self.options.workers, frames, worthwhile))

    def _load(self, cells: Cells, buffer: int) -> None:
        if self._layout.slots == 1:
            rows, packed = self._rows(buffer), cells.read(cells.extent()).words
            rows[: len(packed)] = packed.reshape(len(packed), *rows.shape[1:])
            return
        states = cells.read(cells.extent()).to_states() if cells.unpacked is None else cells.unpacked
        states = states if states.itemsize == 1 else as_states(states, 1 << self.layers)
        self._transpose(np.ascontiguousarray(states).view(np.uint8), buffer, inwards=True)

    def _transpose(self, boards: Bytes, buffer: int, inwards: bool) -> None:
        cells = boards.reshape(self.problem.boards, -1)
        cells.flags.writeable = False  # one type for Numba, whichever way the kernel's pointers copy
        frames, workers = self._batch.frames.view(np.uint32), self._workers_for(LINE_WORDS)
        scratch = np.empty((workers, cells.shape[1]), np.uint32)
        transpose(workers, cells, frames, buffer, self._layout.table, scratch, inwards)

    def _rows(self, buffer: int) -> Words:
        """The cells of unsliced frames, as a view of (layers, boards, rows, words)."""
        layout, current = self._layout, self._batch.frames[:, buffer]
        layers = current.reshape(len(current), layout.layers, -1).swapaxes(0, 1)
        rows = layers[..., layout.origin : layout.origin + layout.height * layout.row_words]
        return rows.reshape(*rows.shape[:2], layout.height, -1)[..., : words_for(self._shape[1])]


def _frame_for(job: Job) -> tuple[int, float]:
    """The boards in a frame, and the seconds for one generation of that frame without noise.

    Frames are sliced if that is quicker than a frame for each board. Noise needs unsliced frames.
    """
    height, width = job.problem.shape or (0, 0)
    transition = job.problem.transition
    lines = (height + 2) * (width + 2) * transition.layers
    line_seconds = LINE_SECONDS * transition.effort / transition.layers
    sliced, single = line_seconds * lines * (0.75 if lines <= CACHED_LINES else 1.5), unsliced_seconds(job)
    single *= UNSLICED_COST
    rounds = [-(-job.boards // (slots * job.workers)) for slots in (SLOTS, 1)]
    if lines <= MOST_SLICED_LINES and rounds[0] * sliced < rounds[1] * single and not job.problem.noise:
        return SLOTS, sliced
    return 1, single
