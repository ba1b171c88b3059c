"""Predicts an engine's cells with the reference, for verification.

A small grid is predicted whole, and a large one in some windows. A window's future depends only on the cells
within `radius * generations` of it, so the reference steps just those cells.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Bytes, Integers
from fastlife._cells import Box, Cells, PlaneCells
from fastlife._cells.box import WHOLE_PLANE
from fastlife._engines import Engine, Problem, Stack
from fastlife._engines.reference.engine import as_mapping
from fastlife._rules import Rule, Transition
from fastlife._rules.model import rule_bits
from fastlife._rules.model.noise import Place
from fastlife.reference._arrays import source_cells, step_board, step_interior
from fastlife.reference._noise import perturb
from fastlife.reference._sets import Cell, step_cells

# A board is predicted whole up to this many cell updates, which take the reference about 0.1 s.
WHOLE_BOARD_UPDATES = 1 << 24
# The plane is predicted whole up to this many visits to a live cell's neighbour, which take about as long.
WHOLE_PLANE_VISITS = 1 << 19
# The cells on a window's side, enough to span more than a word.
WINDOW = 96
# A prediction has up to this many windows on seams, and as many at random places.
RANDOM_WINDOWS = 8
# The reference could not step more boards of a stack than this in the time that a check may take.
MOST_BOARDS = 1 << 14


class Prediction(NamedTuple):
    generation: int
    updates: int  # the cell updates that the prediction covers
    windows: list[tuple[Box, Bytes]]
    plane: dict[Cell, int] | None = None  # the state of each live cell, if the plane is predicted whole

    def wrong_cell(self, cells: Cells) -> Cell | None:
        """A cell that is not as predicted, if there is one."""
        if self.plane is not None and (differing := as_mapping(cells).items() ^ self.plane.items()):
            return min(differing)[0]
        for box, expected in self.windows:
            for row, column in np.argwhere(_read(cells, box) != expected)[:1].tolist():
                return box.top + row, box.left + column
        return None


def predict(engine: Engine, generations: int, pick: Random, is_late: Callable[[], bool]) -> Prediction:
    """Predict the cells of `engine` after `generations`.

    Once `is_late()` is true, the prediction ends with fewer windows or generations.
    """
    problem, cells = engine.problem._replace(generation=engine.generation), engine.cells()
    neighbours = (2 * problem.transition.radius + 1) ** 2
    if cells.shape is None and cells.population() * engine.depth * neighbours <= WHOLE_PLANE_VISITS:
        return _predict_plane(problem, cells, generations, is_late)
    if problem.stack:
        return _predict_boards(problem, problem.stack, cells, generations, pick, is_late)
    if problem.boundary.twisted and problem.noise:  # `_predict_on_surface` adds the noise only once.
        generations = 1
    windows: list[tuple[Box, Bytes]] = []
    covered = 0
    for box in _windows(engine, generations, pick):
        if added := _cells_outside(box, [earlier for earlier, _ in windows]):
            windows.append((box, _predict_window(problem, cells, box, generations)))
            covered += added
        if is_late():
            break
    return Prediction(problem.generation + generations, covered * generations, windows)


def _cells_outside(box: Box, others: list[Box]) -> int:
    outside = np.ones(box.shape, bool)
    for other in others:
        if common := box.intersection(other):
            outside[common.moved(-box.top, -box.left).slices] = False
    return int(np.count_nonzero(outside))


def _predict_boards(
    problem: Problem, stack: Stack, cells: Cells, generations: int, pick: Random, is_late: Callable[[], bool]
) -> Prediction:
    """Predict whole boards of a stack: the first, the last, and then others at random."""
    height, width = problem.shape or (0, 0)
    order = np.random.default_rng(pick.getrandbits(64)).permutation(problem.boards)[:MOST_BOARDS]
    windows = []
    for board in dict.fromkeys([0, problem.boards - 1, *order.tolist()]):
        box = Box(board * height, 0, (board + 1) * height, width)
        transition, states = problem.transition, _read(cells, box)
        if stack.rule_bits is not None:
            transition = Rule(rule_bits.to_text(int(stack.rule_bits[board])))._transition
        noise = problem.noise
        if noise and stack.seeds is not None:
            noise = dataclasses.replace(noise, seed=int(stack.seeds[board]))
        noise = noise and noise._at(Place(int(stack.indices[board])))
        first = problem.generation + int(stack.ages[board])
        for generation in range(first, first + generations):
            states = perturb(states, step_board(states, transition, problem.boundary), noise, generation)
        windows.append((box, states))
        if is_late():
            break
    return Prediction(problem.generation + generations, len(windows) * height * width * generations, windows)


def _predict_plane(
    problem: Problem, cells: Cells, generations: int, is_late: Callable[[], bool]
) -> Prediction:
    expected, updates = as_mapping(cells), 0
    for generation in range(problem.generation, problem.generation + generations):
        updates += len(expected)
        expected = step_cells(expected, problem.transition, generation)
        if is_late():  # an explosive rule outgrows the reference within a pass
            break
    return Prediction(generation + 1, updates, [], expected)


def _windows(engine: Engine, generations: int, pick: Random) -> Iterator[Box]:
    cells = engine.cells()
    if cells.shape:
        whole, (height, width) = cells.extent(), cells.shape
        if height * width * generations * engine.problem.transition.radius <= WHOLE_BOARD_UPDATES:
            yield whole
            return
        places = list(itertools.product(*((0, size, pick.randrange(size)) for size in cells.shape)))
        seams = engine.seams()
        places += pick.sample(seams, min(len(seams), RANDOM_WINDOWS))
        places += [(pick.randrange(height), pick.randrange(width)) for _ in range(RANDOM_WINDOWS)]
    else:
        assert isinstance(cells, PlaneCells)
        whole, places = WHOLE_PLANE, [*cells.landmarks(pick, RANDOM_WINDOWS)]
    pick.shuffle(places)  # time may run out, and no kind of place should always be the one left out
    for row, column in places:
        if box := Box(row, column, row, column).grown(WINDOW // 2).intersection(whole):
            yield box


def _predict_window(problem: Problem, cells: Cells, box: Box, generations: int) -> Bytes:
    transition, boundary = problem.transition, problem.boundary
    reach = box.grown(transition.radius * generations)
    if cells.shape is None:
        states = _read(cells, reach) ^ np.uint8(transition.background(problem.generation))
        background = np.uint8(transition.background(problem.generation + generations))
        return _step_inwards(states, transition, generations) ^ background
    if boundary.twisted and box != cells.extent():
        return _predict_on_surface(problem, cells, box, generations)
    # The cells go wrong along a cut through the board, but that error cannot reach `box` in time.
    height, width = cells.shape
    top, row_pieces = _along(reach.top, reach.bottom, height, boundary.rows)
    left, column_pieces = _along(reach.left, reach.right, width, boundary.columns)
    boxes = [[Box(upper, first, lower, last) for first, last in column_pieces] for upper, lower in row_pieces]
    states = np.block([[_read(cells, piece) for piece in row] for row in boxes])
    if Box(0, 0, *states.shape).moved(top, left) == reach and not problem.noise:
        return _step_inwards(states, transition, generations)
    places = (top + np.arange(len(states))) % height, (left + np.arange(states.shape[1])) % width
    for generation in range(problem.generation, problem.generation + generations):
        states = perturb(states, step_board(states, transition, boundary), problem.noise, generation, *places)
    return states[box.moved(-top, -left).slices]


def _step_inwards(states: Bytes, transition: Transition, generations: int) -> Bytes:
    """Step a window that crosses no edge. The window shrinks each time, which saves most of the work."""
    for _ in range(generations):
        states = step_interior(states, transition)
    return states


def _predict_on_surface(problem: Problem, cells: Cells, box: Box, generations: int) -> Bytes:
    """Predict a window of a twisted surface.

    The cells on which the window depends form no rectangle, so they are listed one by one.
    """
    shape = cells.extent().shape

    def around(numbers: Integers) -> Integers:
        """The 3 x 3 cells round each of some cells. A cell is given by its number in reading order."""
        rows, columns = (each[:, np.newaxis, np.newaxis] for each in np.divmod(numbers, shape[1]))
        down, right = np.ogrid[-1:2, -1:2]
        rows, columns = source_cells(rows + down, columns + right, shape, problem.boundary)
        return rows * shape[1] + columns

    # rings[k] lists the cells at distance k from the box. Their neighbours are at k - 1, k or k + 1.
    rows, columns = np.ogrid[box.slices]
    rings = [(rows * shape[1] + columns).ravel()]
    for _ in range(generations):
        rings.append(np.setdiff1d(around(rings[-1]), np.concatenate(rings[-2:])))
    listed, ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    order = np.argsort(listed)
    neighborhoods = order[np.searchsorted(listed[order], around(listed[: ends[-2]]))]
    states = cells.read_points(*np.divmod(listed, shape[1]))
    before = states[: ends[0]].reshape(box.shape)
    for end in ends[-2::-1]:
        side_by_side = states[neighborhoods[:end]].transpose(1, 0, 2).reshape(3, -1)
        states = step_interior(side_by_side, problem.transition)[0, ::3]
    return perturb(
        before, states.reshape(box.shape), problem.noise, problem.generation, rows[:, 0], columns[0]
    )


def _read(cells: Cells, box: Box) -> Bytes:
    states = np.empty(box.shape, np.uint8)
    cells.read_states(box, states)
    return states


def _along(start: int, stop: int, size: int, mode: str) -> tuple[int, list[tuple[int, int]]]:
    """Cover [start, stop) on one axis of a board, whose edges have that `mode`.

    Returns the coordinate at which the cover starts, and the (start, stop) on the board of each piece.
    """
    if mode != "wrap":
        start, stop = max(start, 0), min(stop, size)
    elif stop - start >= size:
        start, stop = 0, size
    pieces = [(max(start - lap, 0), min(stop - lap, size)) for lap in (-size, 0, size)]
    return start, [(first, last) for first, last in pieces if first < last]
