"""What an engine is given, and what it answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import as_count
from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._cells import ArrayBoard, Cells, Snapshot
from fastlife._cells.cells import clusters
from fastlife._jit import thread_count
from fastlife._rules import Noise, Transition
from fastlife._rules.model.boundary import Boundary, Shape
from fastlife._rules.model.noise import effective

if TYPE_CHECKING:
    from fastlife._planning.contest import Contest
    from fastlife._planning.watch import Watch

BOARD, SURFACE, PLANE = "a board", "a twisted surface", "the plane"

# A count of the cells, which may depend on those of the generation before.
Observable = Callable[[Cells, Cells], int]


def population(cells: Cells, previous: Cells) -> int:
    """An Observable, which the packed engines count while they step."""
    return cells.population()


def changes(cells: Cells, previous: Cells) -> int:
    """The Observable of activity, which the engine of bands counts while it steps."""
    return cells.differing(previous).population()


def as_series_value(value: int) -> int:
    if value >= 2**63:
        raise LimitError("a series holds int64 values, and this one has passed 2^63; use grid.population")
    return value


class NoRoomError(LimitError):
    """An engine has run out of memory, which its rival might not."""


class Problem(NamedTuple):
    """All that decides how cells evolve."""

    transition: Transition
    boundary: Boundary
    shape: Shape | None
    generation: int = 0
    noise: Noise | None = None  # only if it has some effect

    @classmethod
    def of(cls, snapshot: Snapshot) -> Problem:
        transition, noise = snapshot.rule._transition, effective(snapshot.noise)
        return cls(transition, snapshot.boundary, snapshot.cells.shape, snapshot.generation, noise)

    @property
    def space(self) -> str:
        return PLANE if self.boundary.unbounded else SURFACE if self.boundary.twisted else BOARD


class Options(NamedTuple):
    """The user's settings, none of which changes a cell."""

    backend: str = "auto"
    threads: int | None = None
    max_memory: int | None = None

    @classmethod
    def checked(cls, backend: str, threads: Any, max_memory: Any = None) -> Options:
        return cls(
            backend,
            None if threads is None else as_count(threads, "threads", 1),
            None if max_memory is None else as_count(max_memory, "max_memory", 1),
        )

    @property
    def workers(self) -> int:
        return thread_count(self.threads)


class Outlook(NamedTuple):
    """What is known about a run when its engine is chosen."""

    generations: int | None = None  # that are left to step, if that is known
    engine: Engine | None = None  # that has the cells now, unless the run is only starting
    contest: Contest | None = None  # with that engine: what the run has measured
    start: tuple[Cells, Options] | None = None  # without it: what the first engine will be given
    watch: Watch | None = None  # with it, if the run may let a board sleep
    observables: tuple[Observable, ...] = ()  # that are wanted at every generation


class Engine(ABC):
    """Cells that can be stepped. An interrupt or an error always leaves a whole generation."""

    backend: ClassVar[str]
    max_radius: ClassVar[dict[str, int]]  # for each space in which it runs
    rival: ClassVar[type[Engine] | None] = None  # the steady engine that it challenges, as in `contest.py`
    compile_seconds: ClassVar[float] = 0.0  # on first use, for an engine that a run may move to
    runs_noise: ClassVar[bool] = False
    sleeps: ClassVar[bool] = False  # whether it leaves out the quiet parts of a board

    @classmethod
    def refusal(cls, problem: Problem) -> str | None:
        """Why it cannot run `problem`, as the end of a sentence, or None if it can."""
        most, radius = cls.max_radius.get(problem.space), problem.transition.radius
        if most is None:
            return "cannot run"
        if problem.noise and not cls.runs_noise:
            return "cannot run noise"
        return f"runs rules up to radius {most}, and this rule has radius {radius}" if radius > most else None

    @classmethod
    def suits(cls, problem: Problem, outlook: Outlook) -> bool:
        """Whether it would be quicker than the engines after it in the table."""
        return True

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

        That is at least one, unless the engine is part way through a jump that the next pass goes on with.
        """

    def observe(self, limit: int, observables: tuple[Observable, ...]) -> NDArray[np.int64]:
        """Like `advance`, and return a row for each observable, with its value after each generation."""
        before = self.elapsed
        previous = None if observables == (population,) else self.cells().frozen()
        while self.elapsed == before:
            self.advance(1)
        cells = self.cells()
        return np.array(
            [[as_series_value(observable(cells, previous or cells))] for observable in observables]
        )

    @abstractmethod
    def cells(self) -> Cells:
        """All the cells, valid until the next change."""

    @abstractmethod
    def write(self, top: int, left: int, board: Cells) -> None:
        """Replace a rectangle of cells."""

    def write_points(self, rows: Integers, columns: Integers, states: NDArray[np.uint8]) -> None:
        """Set the listed cells. If one is listed twice, the later state counts."""
        for box, chosen in clusters(rows, columns):
            window = self.cells().read(box).to_states()
            window[rows[chosen] - box.top, columns[chosen] - box.left] = states[chosen]
            self.write(box.top, box.left, ArrayBoard(window, self.layers))

    def write_cell(self, row: int, column: int, state: int) -> None:
        self.write(row, column, ArrayBoard(np.array([[state]], np.uint8), self.layers))

    def copy(self) -> Self:
        return type(self)(self.problem._replace(generation=self.generation), self.cells(), self.options)

    def skip(self, generations: int) -> None:
        """Count generations after which the cells are known to be as they are now."""
        self.problem = self.problem._replace(generation=self.problem.generation + generations)

    def release_spare(self) -> None:  # noqa: B027
        """Give back the memory that does not hold the present cells, as another engine will copy those."""

    def audit(self, pick: Random, is_late: Callable[[], bool]) -> None:  # noqa: B027
        """Check what it remembers besides its cells, until it `is_late`. Raises VerificationError."""

    def seams(self) -> list[tuple[int, int]]:
        """Cells where one piece of work meets another, and so where a faulty kernel would show."""
        return []
