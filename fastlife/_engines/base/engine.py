"""The calls that every engine answers."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import LimitError
from fastlife._cells import ArrayBoard, Cells
from fastlife._cells.cells import clusters
from fastlife._engines.base.guesses import PeriodLog
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.measures import Tally
from fastlife._engines.base.problem import Options, Problem
from fastlife._rules import Table

# The default costs of an engine are NumPy's: the seconds to step one cell, and to begin a generation.
_NUMPY_CELL_SECONDS, _NUMPY_CALL_SECONDS = 1e-8, 1e-4
# Noise makes a cell this many times dearer for NumPy.
_NUMPY_NOISE_COST = 25


class NoRoomError(LimitError):
    """An engine has run out of memory. The engine's `rival` might still hold the cells."""


class Engine(ABC):
    """Cells that can be stepped. An interrupt or an error always leaves a whole generation."""

    backend: ClassVar[str]
    max_radius: ClassVar[dict[str, int]]  # for each space in which the engine runs
    runs_noise: ClassVar[bool] = False
    takes_stacks: ClassVar[bool] = False  # whether the engine's problem may have a Stack
    mixes_rules: ClassVar[bool] = False  # whether each board of a stack may have its own Life-like rule
    sleeps: ClassVar[bool] = False  # whether the engine skips the quiet parts of a board
    rival: ClassVar[type[Engine] | None] = None  # for HashLife: the engine that steps every generation
    compile_seconds: ClassVar[float] = 0.0  # the wait on first use, which a run weighs before moving here
    log: PeriodLog | None = None  # kept by the engines whose generations are slow enough

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        """Why the engine cannot run `problem`, as the end of a sentence, or None if it can."""
        most, radius = cls.max_radius.get(problem.space), problem.transition.radius
        if most is None:
            return "cannot run"
        if problem.noise and not cls.runs_noise:
            return "cannot run noise"
        if radius > most:
            return f"runs rules up to radius {most}, and this rule has radius {radius}"
        if (
            isinstance(table := problem.transition, Table)
            and table.fills_space
            and problem.boundary.unbounded
        ):
            return "cannot run a rule table that changes empty space"
        if cls.backend == "packed" and not problem.transition.has_circuit:
            return "cannot run so intricate a rule table, as backend='auto' can"
        return None

    @classmethod
    def batch(cls, job: Job) -> int:
        """How many of the job's boards one instance of this engine would hold."""
        return 1

    @classmethod
    def costs(cls, job: Job) -> Costs:
        """The estimated seconds that the engine would take for a job of one batch."""
        noise_cost = _NUMPY_NOISE_COST if job.problem.noise else 1
        seconds = _NUMPY_CALL_SECONDS + _NUMPY_CELL_SECONDS * job.cells * noise_cost
        return Costs(seconds, seconds, seconds)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        """Take a copy of `cells`, which may have fewer layers than the rule, or raise LimitError."""
        self.problem, self.options = problem, options
        self.layers = problem.transition.layers

    @property
    @abstractmethod
    def elapsed(self) -> int:
        """Generations that this engine has stepped."""

    @property
    def generation(self) -> int:
        return self.problem.generation + self.elapsed

    def present_problem(self) -> Problem:
        """The problem, with the present generation as its start."""
        problem, elapsed = self.problem, self.elapsed
        return Problem(*problem[:3], problem.generation + elapsed, *problem[4:]) if elapsed else problem

    @property
    def work(self) -> float:
        """The seconds that the stepping so far is estimated to have taken, from counts and not a clock."""
        return self.elapsed * self.generation_seconds

    @functools.cached_property
    def generation_seconds(self) -> float:
        """The estimated seconds of one generation, whatever the cells."""
        return self.costs(Job.of(self.problem, self.options, boards=self.problem.boards)).generation

    def seconds_for(self, generations: int) -> float:
        """The estimated seconds for `generations` more, or infinity if the cells do not tell at once."""
        return math.inf

    @property
    def depth(self) -> int:
        """Generations in one pass over memory."""
        return 1

    @property
    def under_way(self) -> int:
        """Generations in the jump that the last pass left unfinished."""
        return 0

    @abstractmethod
    def advance(self, limit: int) -> None:
        """Step at most `limit` generations, in calls short enough for Ctrl-C.

        A pass takes at least one generation, unless it is part of a jump that the next pass goes on with.
        """

    def observe(self, limit: int, tallies: Sequence[Tally]) -> None:
        """Step as `advance` does, and fill the tallies.

        The caller asks only for measures to which `costs` gives a finite `tally`.
        """
        first, counts = self.generation + 1, self.populations(limit)
        for tally in tallies:
            tally.store(first, counts)

    def populations(self, limit: int) -> Integers:
        """Step as `advance` does, and return the population after each generation."""
        raise NotImplementedError

    @abstractmethod
    def cells(self) -> Cells:
        """All the cells, valid until the next change. The boards of a stack lie one below another."""

    def read_boards(self, out: NDArray[Any], partners: bool = False) -> None:
        """Write the states of the boards, or of their partners, to `out` of (boards, rows, columns)."""
        cells = self.cells()
        for index, board in enumerate(out):
            top = index * len(board)
            cells.read_states(cells.extent()._replace(top=top, bottom=top + len(board)), board)

    def contents(self) -> NDArray[Any]:
        """A copy of a stack's cells, in a form of the engine's choice, to pass to `unchanged` later."""
        states = np.empty((self.problem.boards, *(self.problem.shape or ())), np.uint8)
        self.read_boards(states)
        return states

    def unchanged(self, contents: NDArray[Any]) -> NDArray[np.bool_]:
        """For each board of a stack, whether the board and any partner are as they were in `contents`."""
        now = self.contents()
        return np.asarray((now == contents).reshape(self.problem.boards, -1).all(axis=1))

    @abstractmethod
    def write(self, top: int, left: int, board: Cells) -> None:
        """Replace a rectangle of cells."""

    def write_points(self, rows: Integers, columns: Integers, states: Bytes) -> None:
        """Set the listed cells. If one is listed twice, the later state counts."""
        for box, chosen in clusters(rows, columns):
            window = self.cells().read(box).to_states()
            window[rows[chosen] - box.top, columns[chosen] - box.left] = states[chosen]
            self.write(box.top, box.left, ArrayBoard(window, self.layers))

    def write_cell(self, row: int, column: int, state: int) -> None:
        self.write(row, column, ArrayBoard(np.array([[state]], np.uint8), self.layers))

    def copy(self) -> Self:
        return type(self)(self.present_problem(), self.cells(), self.options)

    def skip(self, generations: int) -> None:
        """Add `generations` to the count without stepping. The caller knows that the cells repeat then."""
        self.problem = self.problem._replace(generation=self.problem.generation + generations)

    def reserve(self) -> None:  # noqa: B027
        """Allocate now the memory that the first pass would otherwise allocate, or raise LimitError."""

    def rest(self) -> None:  # noqa: B027
        """Free the memory for stepping after a step, if that is cheap, since a user may keep many grids."""

    def release_spare(self) -> None:  # noqa: B027
        """Free the memory that does not hold the present cells, before another engine copies the cells."""

    def audit(self, pick: Random, is_late: Callable[[], bool]) -> None:  # noqa: B027
        """Check what the engine remembers besides its cells, and raise VerificationError at a fault.

        The check ends early once `is_late()` is true.
        """

    def seams(self) -> list[tuple[int, int]]:
        """Cells where one piece of work meets another, and so where a faulty kernel would show."""
        return []
