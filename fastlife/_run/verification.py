"""Checks the passes that an engine really runs against the reference.

Before a sampled pass, the reference predicts the whole grid if it is small, and otherwise some
windows. After the pass the engine's cells must match. A window's future depends only on the cells
within `radius * generations` of it, so that is all the reference has to step.
"""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fastlife._base.errors import VerificationError
from fastlife._cells import LIMIT, TILE, Box
from fastlife._engines import Engine, PlaneEngine
from fastlife._engines.engine import BoardEngine
from fastlife._engines.reference.engine import as_mapping
from fastlife._rules import Transition
from fastlife._rules.boundary import DEAD, Boundary
from fastlife.reference._arrays import source_cells, step_board, step_interior
from fastlife.reference._sets import step_cells

# Processor seconds for checking. Every pass is checked until the first allowance is spent, the second
# is spread over the rest of the run, and the last pass is always checked. A pass may take the third,
# or what is left of the first.
OPENING_SECONDS, SPREAD_SECONDS, PASS_SECONDS = 1.5, 1.5, 0.4
# The most that the reference steps whole in about PASS_SECONDS: cell updates, and on the plane
# live cells times their neighbours.
WHOLE_BOARD_UPDATES, WHOLE_PLANE_VISITS = 1 << 26, 1 << 19
# A window's side, which spans more than a word, and how many go on seams and on random places.
WINDOW, RANDOM_WINDOWS = 96, 8

States = NDArray[np.uint8]


class Verifier:
    """Runs `engine` for `generations` in place of its own `advance`. `first` is its generation now."""

    def __init__(
        self, engine: Engine, transition: Transition, boundary: Boundary, first: int, generations: int
    ) -> None:
        self._engine, self._transition, self._boundary = engine, transition, boundary
        self._start, self._generations = engine.elapsed, generations
        self._generation_at_zero = first - engine.elapsed
        self._seconds = 0.0
        self._random = random.Random(first)
        self.checked = 0

    def advance(self, limit: int) -> None:
        engine = self._engine
        done = engine.elapsed - self._start
        # How far the run must get before the reference has earned the time that it has spent.
        due = self._generations * int(1000 * (self._seconds - OPENING_SECONDS) / SPREAD_SECONDS) // 1000
        unchecked = min(due, self._generations - engine.depth) - done
        if unchecked > 0:
            engine.advance(min(limit, unchecked))
            return
        started = time.thread_time()
        deadline = started + max(PASS_SECONDS, OPENING_SECONDS - self._seconds)
        if isinstance(engine, PlaneEngine) and self._is_small_plane(engine):
            self._check_plane(engine, min(limit, engine.depth), deadline)
        else:
            self._check_windows(min(limit, engine.depth), deadline)
        self._seconds += time.thread_time() - started

    @property
    def _generation(self) -> int:
        return self._generation_at_zero + self._engine.elapsed

    def _step_engine(self, generations: int) -> None:
        started, end = time.thread_time(), self._engine.elapsed + generations
        while self._engine.elapsed < end:
            self._engine.advance(end - self._engine.elapsed)
        self._seconds -= time.thread_time() - started

    def _is_small_plane(self, engine: PlaneEngine) -> bool:
        return engine.population() * engine.depth * self._transition.weight_array.size <= WHOLE_PLANE_VISITS

    def _check_plane(self, engine: PlaneEngine, limit: int, deadline: float) -> None:
        expected, updates = as_mapping(engine.cells()), 0
        for generation in range(self._generation, self._generation + limit):
            updates += len(expected)
            expected = step_cells(expected, self._transition, generation)
            if time.thread_time() > deadline:  # an explosive rule outgrows the reference within a pass
                break
        self._step_engine(generation + 1 - self._generation)
        if wrong := as_mapping(engine.cells()).items() ^ expected.items():
            raise VerificationError(self._generation, min(wrong)[0])
        self.checked += updates

    def _check_windows(self, generations: int, deadline: float) -> None:
        predictions = []
        for box in self._windows(generations):
            predictions.append((box, self._predict(box, generations)))
            if time.thread_time() > deadline:
                break
        self._step_engine(generations)
        for box, expected in predictions:
            wrong = np.argwhere(self._read(box) != expected)
            if len(wrong):
                row, column = wrong[0].tolist()
                raise VerificationError(self._generation, (box.top + row, box.left + column))
            self.checked += expected.size * generations

    def _windows(self, generations: int) -> Iterator[Box]:
        engine, pick = self._engine, self._random
        if isinstance(engine, BoardEngine):
            whole = Box(0, 0, *engine.shape)
            height, width = engine.shape
            if height * width * generations * self._transition.radius <= WHOLE_BOARD_UPDATES:
                yield whole
                return
            places = list(itertools.product(*((0, size, pick.randrange(size)) for size in engine.shape)))
            seams = engine.seams()
            places += pick.sample(seams, min(len(seams), RANDOM_WINDOWS))
            places += [(pick.randrange(height), pick.randrange(width)) for _ in range(RANDOM_WINDOWS)]
        else:
            assert isinstance(engine, PlaneEngine)
            whole = Box(-LIMIT, -LIMIT, LIMIT, LIMIT)
            keys = engine.cells().keys
            outermost = [*keys.argmin(axis=0), *keys.argmax(axis=0)]
            places = (TILE * keys[outermost + pick.choices(range(len(keys)), k=RANDOM_WINDOWS)]).tolist()
        pick.shuffle(places)  # time may run out, and no kind of place should always be the one left out
        for row, column in places:
            if box := Box(row, column, row, column).grown(WINDOW // 2).intersection(whole):
                yield box

    def _predict(self, box: Box, generations: int) -> States:
        """What the reference makes of `box` after `generations`."""
        engine, transition, boundary = self._engine, self._transition, self._boundary
        reach = box.grown(transition.radius * generations)
        if not isinstance(engine, BoardEngine):
            states = self._read(reach) ^ np.uint8(transition.background(self._generation))
            for _ in range(generations):
                states = step_board(states, transition, DEAD)
            states ^= np.uint8(transition.background(self._generation + generations))
            return _part(states, reach, box)
        if boundary.twisted:
            rows, columns = np.ogrid[reach.top : reach.bottom, reach.left : reach.right]
            return step_interior(
                self._gather(box, *source_cells(rows, columns, engine.shape, boundary)), transition
            )
        # Where the window is cut from the board its edges are wrong, but that cannot reach the box.
        height, width = engine.shape
        top, bottom, row_pieces = _along(reach.top, reach.bottom, height, boundary.rows)
        left, right, column_pieces = _along(reach.left, reach.right, width, boundary.columns)
        states = np.block([[self._read(Box(t, l, b, r)) for l, r in column_pieces] for t, b in row_pieces])  # noqa: E741
        for _ in range(generations):
            states = step_board(states, transition, boundary)
        return _part(states, Box(top, left, bottom, right), box)

    def _gather(self, box: Box, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> States:
        """`box` inside a ring one cell wide, whose cells are at `rows` and `columns`."""
        states = np.pad(self._read(box), 1)
        ring = np.pad(np.zeros(box.shape, bool), 1, constant_values=True)
        places = zip(rows[ring].tolist(), columns[ring].tolist(), strict=True)
        states[ring] = [self._read(Box(row, column, row + 1, column + 1)).item() for row, column in places]
        return states

    def _read(self, box: Box) -> States:
        states = np.empty(box.shape, np.uint8)
        self._engine.read_states(box, states)
        return states


def _along(start: int, stop: int, size: int, mode: str) -> tuple[int, int, list[tuple[int, int]]]:
    """The range to step on one axis so as to cover [start, stop), and its pieces on the board."""
    if mode != "wrap":
        start, stop = max(start, 0), min(stop, size)
    elif stop - start >= size:
        start, stop = 0, size
    pieces = [(max(start - lap, 0), min(stop - lap, size)) for lap in (-size, 0, size)]
    return start, stop, [(first, last) for first, last in pieces if first < last]


def _part(states: States, place: Box, box: Box) -> States:
    top, left, bottom, right = box.moved(-place.top, -place.left)
    return states[top:bottom, left:right]
