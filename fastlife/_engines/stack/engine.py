"""The engine for many small boards. It holds one batch of them at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bytes, Integers
from fastlife._cells import Bitmap, words_for
from fastlife._engines import stack
from fastlife._engines.stack import NEVER, SLOTS
from fastlife._engines.stack.draws import draw_table
from fastlife._engines.stack.layout import new_parts
from fastlife._engines.stack.measures import Measure, Tally, new_counters, read_counters, tally_table
from fastlife._kernels.stencil import stencil
from fastlife._kernels.vectors import LINE_CELLS, LINE_WORDS
from fastlife._rules import Transition
from fastlife._rules.model.boundary import Boundary, Shape
from fastlife._rules.model.noise import Noise

# A sliced frame of this many lines is 16 MB. Past CACHED_LINES, a line costs about twice as much.
MOST_SLICED_LINES, CACHED_LINES = 1 << 18, 1 << 13
# The ghost cells of an unsliced row cost about as much as stepping this many lines.
GHOST_LINES = 2
# A worker's share of a batch. It hides the cost of the Python calls, and stays in the cache until it is read.
BATCH_LINES = 1 << 14
# Lines that a worker steps in one call: at most about 0.1 s, so that Ctrl-C is prompt.
CALL_LINES = 1 << 23
# Noise makes a line this many times dearer.
NOISE_COST = 8
# Fewer lines than this are stepped before a second thread has started.
WORKER_LINES = 1 << 13

NO_COUNTS, _NO_PLACES = np.empty((0, 0), np.int64), np.empty(0, np.int64)


class Draws(NamedTuple):
    """Under noise, each board's index in the user's stack and the number of its generation."""

    boards: Integers
    generations: NDArray[np.uint64]
    lead: int = 0  # of the partners' generations


class StackEngine:
    """Boards of one shape under a radius-1 rule or, with None, each under a Life-like rule of its own."""

    def __init__(
        self,
        shape: Shape,
        transition: Transition | None,
        boundary: Boundary,
        workers: int,
        noise: Noise | None = None,
    ) -> None:
        self.report: Callable[[int], object] | None = (
            None  # takes the generations of each call, times its boards
        )
        self._noise, self._draws = noise, draw_table(noise, np.arange(shape[0] if noise else 0))
        self._shape, self._transition, self._boundary, self._workers = shape, transition, boundary, workers
        self._layers = transition.layers if transition else 1
        self._scratch = memory.zeros((workers, stack.SCRATCH_WORDS), np.uint64)
        self._storage: dict[int, NDArray[np.uint64]] = {}

    def batches(self, count: int) -> Iterator[slice]:
        """How to cut `count` boards into loads."""
        start = 0
        while start < count:
            layout = self._layout_for(count - start)
            stop = start + layout.slots * self._workers * max(1, BATCH_LINES // _frame_lines(layout))
            yield slice(start, stop)
            start = stop

    def load(
        self,
        boards: Bytes,
        rules: Integers,
        draws: Draws | None = None,
        partners: Bytes | None = None,
        *,
        in_pairs: bool = False,
    ) -> None:
        """Start again with C-contiguous `boards`. Their `rules` matter only with no transition."""
        layout = self._layout = self._layout_for(len(boards))
        self._rules, self._elapsed = np.array(rules), 0
        self._stencil = stencil(self._transition, "stack" if layout.slots > 1 else "board")
        count = -(-len(boards) // layout.slots)
        self._frames = self._new_frames(count, 4 if in_pairs or partners is not None else 2)
        self._parts = new_parts(count, layout.height, *draws or ())
        self._write(boards, 0)
        if partners is not None:
            self._write(partners, 2)

    def read(self, out: Bytes | None = None) -> Bytes:
        """The boards, in C-contiguous `out` or a new array."""
        out = np.empty((len(self._rules), *self._shape), np.uint8) if out is None else out
        if self._layout.slots > 1:
            self._transpose(out, self._elapsed & 1, inwards=False)
        else:
            rows, width = np.ascontiguousarray(self._rows(self._elapsed & 1)), self._shape[1]
            Bitmap(rows.reshape(self._layers, -1, words_for(width)), width).to_states(out.reshape(-1, width))
        return out

    def step(self, generations: int) -> None:
        self._step(generations, [], NO_COUNTS, _NO_PLACES)

    def count(self, measure: Measure, every: int, counts: Integers, places: Integers) -> None:
        """Just after `load`, step until each of the zeroed counts[k, places[b]] has sample k of board b."""
        self._step(measure.start + (len(counts) - 1) * every, [Tally.of(measure, every)], counts, places)

    def heat(self, measure: Measure, generations: int, out: Integers) -> None:
        """Just after `load`, step and write each cell's count to C-contiguous `out`."""
        layout, workers = self._layout, self._workers_for(64)
        counters = new_counters(len(self._frames), layout, generations)
        self._step(generations, [Tally.of(measure)], counters, _NO_PLACES)
        tops, numbers = (
            np.arange(len(counters)) * layout.slots * layout.height,
            np.empty((workers, 64), np.int64),
        )
        read_counters(workers, counters, layout.table, self._parts, tops, False, generations, numbers, out)

    def find_repeats(
        self, generations: int, delays: Integers | int = NEVER, deadlines: Integers | int = NEVER
    ) -> Integers:
        """Each board's (MET, POPULATION) after a search, just after they were loaded `in_pairs`.

        Boards that are still WAITING afterwards can be read.
        """
        self._frames[:, 2] = self._frames[:, 3] = self._frames[:, 0]
        records = np.full((len(self._rules), 4), stack.WAITING)
        records[:, stack.DELAY], records[:, stack.DEADLINE] = delays, deadlines
        for workers, first, last in self._calls(generations):
            stack.find_repeats(workers, *self._arguments(), first, last, records)
            if stack.WAITING not in records[:, stack.MET]:
                break
        return records[:, [stack.MET, stack.POPULATION]]

    def _write(self, boards: Bytes, buffer: int) -> None:
        if self._layout.slots > 1:
            self._transpose(boards, buffer, inwards=True)
        else:
            rows = self._rows(buffer)
            packed = Bitmap.from_states(boards.reshape(-1, self._shape[1]), self._layers)
            rows[...] = packed.words.reshape(rows.shape)

    def _step(self, generations: int, tallies: list[Tally], counts: Integers, places: Integers) -> None:
        extras = self._parts, self._draws, tally_table(tallies), counts, places
        for workers, first, last in self._calls(generations):
            stack.step_frames(workers, *self._arguments(), first, last, *extras)

    def _arguments(self) -> tuple[NDArray[np.uint64], Integers, int, Integers, NDArray[np.uint64]]:
        return self._frames, self._layout.table, self._stencil.address, self._rules, self._scratch

    def _calls(self, generations: int) -> Iterator[tuple[int, int, int]]:
        """The workers, first generation and last generation of each call. There is at least one."""
        workers, end = self._workers_for(generations), self._elapsed + generations
        most = max(1, CALL_LINES // (self._frame_cost() * -(-len(self._frames) // workers)))
        while True:
            first, self._elapsed = self._elapsed, min(self._elapsed + most, end)
            yield workers, first, self._elapsed
            if self.report:
                self.report((self._elapsed - first) * len(self._rules))
            if self._elapsed == end:
                return

    def _frame_cost(self) -> int:
        return _frame_lines(self._layout) * (NOISE_COST if self._noise else 1)

    def _workers_for(self, generations: int) -> int:
        lines = len(self._frames) * self._frame_cost() * generations
        return max(1, min(self._workers, len(self._frames), lines // WORKER_LINES))

    def _layout_for(self, count: int) -> stack.Layout:
        """Sliced, if that is less work than a frame for each board. Noise is drawn only along rows."""
        height, width = self._shape
        lines = (height + 2) * (width + 2) * self._layers
        sliced_cost = -(-count // SLOTS) * lines * (1 if lines <= CACHED_LINES else 2)
        single_cost = count * height * (-(-width // LINE_CELLS) + GHOST_LINES) * self._layers
        slots = SLOTS if lines <= MOST_SLICED_LINES and sliced_cost < single_cost and not self._noise else 1
        return stack.make_layout(self._shape, self._layers, self._boundary, slots)

    def _new_frames(self, count: int, buffers: int) -> NDArray[np.uint64]:
        """Frames of one layout can be used again, since what must be empty in them is never written."""
        slots, words = self._layout.slots, count * buffers * _frame_lines(self._layout) * LINE_WORDS
        if len(self._storage.get(slots, ())) < words:
            memory.require(8 * words, "a batch of boards of {} x {} cells".format(*self._shape))
            self._storage[slots] = memory.zeros(words, np.uint64)
        return self._storage[slots][:words].reshape(count, buffers, -1)

    def _transpose(self, boards: Bytes, buffer: int, inwards: bool) -> None:
        cells = boards.reshape(len(boards), -1)
        cells.flags.writeable = False  # one type for Numba, whichever way the kernel's pointers copy
        frames, workers = self._frames.view(np.uint32), self._workers_for(LINE_WORDS)
        scratch = np.empty((workers, cells.shape[1]), np.uint32)
        stack.transpose(workers, cells, frames, buffer, self._layout.table, scratch, inwards)

    def _rows(self, buffer: int) -> NDArray[np.uint64]:
        """The cells of unsliced frames, as a view of (layers, boards, rows, words)."""
        layout = self._layout
        current = self._frames[:, buffer]
        layers = current.reshape(len(current), layout.layers, -1).swapaxes(0, 1)
        rows = layers[..., layout.origin : layout.origin + layout.height * layout.row_words]
        return rows.reshape(*rows.shape[:2], layout.height, -1)[..., : words_for(self._shape[1])]


def _frame_lines(layout: stack.Layout) -> int:
    return layout.layers * layout.layer_words // LINE_WORDS
