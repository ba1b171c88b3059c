"""What the engine for a stack and the engine for a board in bands share: one kernel, and its measures."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._engines.base.engine import Engine
from fastlife._engines.base.job import LINE_SECONDS, Job
from fastlife._engines.base.measures import Measure, Tally
from fastlife._engines.base.problem import BOARD, SURFACE, Problem
from fastlife._engines.stack.layout import ELAPSED, Layout
from fastlife._engines.stack.measures import PREVIOUS, Counting, new_counters, read_counters
from fastlife._engines.stack.steps import Batch
from fastlife._kernels.vectors import LINE_CELLS

# Noise makes a line about this many times dearer to step.
NOISE_COST = 12
# The ghost cells of an unsliced row cost about as much as stepping this many lines.
GHOST_LINES = 1
# Counting a line costs this share of stepping it.
COUNT_SHARE = 0.6
# Generations in a verified pass. They are few, since the reference is several times slower under noise.
VERIFIED_GENERATIONS = 8
# A board of more rows than this would take over 16 MB of frames,
MOST_NARROW_ROWS = 1 << 16
# which is over 16 times its packed size if it has no more columns than this.
NARROW_COLUMNS = 64

_NO_COUNTINGS = np.empty((0, len(Counting._fields)), np.int64)


def unsliced_seconds(job: Job) -> float:
    """Seconds for one generation of one board in a frame of its own, on one thread and without noise."""
    height, width = job.problem.shape or (0, 0)
    return LINE_SECONDS * height * (-(-width // LINE_CELLS) + GHOST_LINES) * job.problem.transition.effort


def wastes_frames(problem: Problem) -> bool:
    """Whether a board is so tall and narrow that its frames would be nearly empty.

    A twisted surface under noise is the exception, since no other packed engine runs that.
    """
    height, width = problem.shape or (0, 0)
    is_narrow = height > MOST_NARROW_ROWS and width <= NARROW_COLUMNS
    return is_narrow and not (problem.noise and problem.boundary.twisted)


class FramedEngine(Engine):
    """Steps every cell in every generation, in frames."""

    backend = "packed"
    max_radius: ClassVar = {BOARD: 1, SURFACE: 1}
    runs_noise = takes_stacks = True

    _batch: Batch
    _layout: Layout
    _counters: Integers | None = None  # of a heat map that is being added up

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        return super().refusal(problem) or ("would waste its frames" if wastes_frames(problem) else None)

    @property
    def elapsed(self) -> int:
        # The kernel itself records this, so Ctrl-C cannot come between the cells and their generation.
        return int(self._batch.parts[0, ELAPSED])

    @property
    def depth(self) -> int:
        return 1 if self.problem.boundary.twisted else VERIFIED_GENERATIONS

    def advance(self, limit: int) -> None:
        self._step(self._reach(limit), _NO_COUNTINGS)

    def observe(self, limit: int, tallies: Sequence[Tally]) -> None:
        generations = self._reach(limit)
        if tallies[0].measure.is_heat:
            self._add_heat(generations, tallies[0])
            return
        end = self.generation + generations
        counts = [self._room_for(tally.out[: tally.reached_by(end)]) for tally in tallies]
        countings = [self._counting(*each) for each in zip(tallies, counts, strict=True)]
        # Counting may overwrite the generation before, so a measure that compares with it goes first.
        countings.sort(key=lambda counting: counting.against != PREVIOUS)
        self._step(generations, np.array(countings, np.int64))
        for tally, columns in zip(tallies, counts, strict=True):
            if columns.shape[1] > self.problem.boards:
                columns.sum(axis=1, out=tally.out[: len(columns), 0])

    @abstractmethod
    def _reach(self, limit: int) -> int:
        """The generations, up to `limit`, that the next call of the kernel may take."""

    @abstractmethod
    def _step(self, generations: int, countings: Integers) -> None:
        """Call `step_frames`."""

    @abstractmethod
    def _tops(self) -> Integers:
        """For each frame, which row of the cells is the frame's row 0."""

    def _room_for(self, out: Integers) -> Integers:
        """The array to which the kernel adds the counts for `out`.

        This is `out` itself, or an array with more columns, which `observe` then adds up.
        """
        return out

    def _counting(self, tally: Tally, out: Integers) -> Counting:
        first = tally.generations.start - self.problem.generation
        samples = len(tally.generations) if tally.measure.is_heat else len(out)
        return Counting.of(
            tally.measure, min(first, 1 << 62), min(tally.generations.step, 1 << 62), samples, out
        )

    def _add_heat(self, generations: int, tally: Tally) -> None:
        batch, total, workers = self._batch, len(tally.generations), len(self._batch.scratch)
        if self._counters is None:
            self._counters = new_counters(len(batch.frames), self._layout, total)
        self._step(generations, np.array([self._counting(tally, self._counters)], np.int64))
        if self.generation == tally.generations[-1]:
            frames, numbers = (batch.table, batch.parts, self._tops()), np.empty((workers, 64), np.int64)
            read_counters(workers, self._counters, *frames, self._layout.is_woven, total, numbers, tally.out)
            self._counters = None


def is_counted(measure: Measure) -> bool:
    """Whether `step_frames` can take a measure."""
    return measure not in (Measure.CELLS, Measure.REPEATS)
