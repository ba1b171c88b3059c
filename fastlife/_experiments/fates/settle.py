"""The public `settle` and `Fate`: when each board starts to repeat, and with what period."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._arrays.ensemble import Batch, Ensemble
from fastlife._base import memory
from fastlife._base.arguments import as_count
from fastlife._base.progress import progress_bar
from fastlife._engines import Measure, Options
from fastlife._experiments.fates.findings import unsettled
from fastlife._experiments.fates.grid_cycles import find_cycle
from fastlife._experiments.fates.small import as_patterns, find_on_plane
from fastlife._experiments.fates.stack_cycles import find_cycles
from fastlife._experiments.inputs import Rules
from fastlife._grid.grid import Grid
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._grid.pickles import PublicName
from fastlife._rules import BoundaryArgument
from fastlife._rules.model.noise import require_none
from fastlife._run.deadline import time_limit
from fastlife._run.run import Hook
from fastlife._run.watching import watching

# Cells in the boards that are settled together. With more boards, the few that settle last fill more of a
# stack's 512 slots. But the search keeps about eight copies of them, at a byte a cell.
POOL_CELLS = 1 << 23
# The planner is told that a soup takes this many generations to settle for each row and column that it has.
GENERATIONS_PER_SIDE_CELL = 16


@dataclass(frozen=True)
class Fate:
    """What `settle` found: Python scalars for one board, and arrays of the leading shape for a stack.

    Generations count from the board as it was given.

    Attributes
    ----------
    settled : bool
        Whether ``transient + period <= max_generations``.
    transient : int
        The first generation that lies on the cycle, or -1 if not settled.
    period : int
        The least period, or -1 if not settled. An empty board and a still life have period 1.
    displacement : (int, int)
        The rows and columns that a spaceship on the plane moves in a period, and otherwise (0, 0).
        For a stack, an array of shape (..., 2).
    lifespan : int
        The first generation that holds only still lifes, oscillators and escaping ships, or -1 if
        none was found by `max_generations`. It equals `transient` if the board settled.
    population : int
        At generation `lifespan` or, if there is none, at `max_generations`.

    Examples
    --------
    >>> settle([[0, 1, 0], [0, 0, 1], [1, 1, 1]], 10, boundary="expand")
    Fate(settled=True, transient=0, period=4, displacement=(1, 1), lifespan=0, population=5)
    """

    settled: bool | NDArray[np.bool_]
    transient: int | NDArray[np.int64]
    period: int | NDArray[np.int64]
    displacement: tuple[int, int] | NDArray[np.int64]
    lifespan: int | NDArray[np.int64]
    population: int | NDArray[np.int64]

    def to_records(self) -> NDArray[np.void]:
        """A structured array with a row for each board, which ``pandas.DataFrame`` reads directly.

        The displacement is in two columns, `down` and `across`.

        Examples
        --------
        >>> settle([np.eye(3), np.ones((3, 3))], 100).to_records()[["transient", "period"]].tolist()
        [(2, 1), (2, 1)]
        """
        down, across = np.reshape(self.displacement, (-1, 2)).T
        columns = {name: np.ravel(value) for name, value in vars(self).items() if name != "displacement"}
        columns.update(down=down, across=across)
        return np.asarray(
            np.rec.fromarrays(columns.values(), [(name, each.dtype) for name, each in columns.items()])
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fate):
            return NotImplemented
        return all(np.array_equal(value, getattr(other, name)) for name, value in vars(self).items())

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.call, (PublicName("Fate"), *vars(self).values())


@keeps_to_max_memory
def settle(
    board: ArrayLike | Grid,
    max_generations: int,
    *,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> Fate:
    """Find exactly when each board starts to repeat, and with what period.

    Memory does not grow with the run, and a board costs no more time once it has settled. To be sure
    that a board does not settle in time, it may be run for twice `max_generations`.

    Parameters
    ----------
    board : array_like or Grid
        A board, a stack (..., H, W), a grid or a list of grids. It is left unchanged. On the plane, a list
        may also hold arrays of any shapes.
    max_generations : int
    rule, boundary, backend, threads, progress, timeout
        As in `step`. The boundary may also be "expand".

    Returns
    -------
    Fate

    Examples
    --------
    >>> settle([np.eye(3), np.ones((3, 3))], 100).transient
    array([2, 2])
    >>> r_pentomino = [[0, 1, 1], [1, 1, 0], [0, 1, 0]]
    >>> fate = settle(r_pentomino, 2000, boundary="expand")
    >>> fate.settled, fate.lifespan, fate.population
    (False, 1103, 116)
    """
    limit = as_count(max_generations, "max_generations")
    boards = as_patterns(board, rule, boundary, Options.checked(backend, threads))
    require_none(boards.noise, "settling")
    if boards.boundary.unbounded and boards.count > 1:
        with time_limit(timeout), progress_bar(boards.count, progress, "pattern") as report:
            findings = find_on_plane(boards, limit, report)
    else:
        with watching(2 * limit * boards.count, progress, timeout) as hooks:
            findings = find_all(boards, limit, hooks)
    columns: list[Any] = [
        np.array(each.reshape(boards.leading)) if boards.leading else each.item() for each in findings.T
    ]
    transient, period, down, across, lifespan, population, _ = columns
    shift = np.stack([down, across], axis=-1) if boards.leading else (down, across)
    return Fate(period > 0, transient, period, shift, lifespan, population)


def find_all(ensemble: Ensemble, limit: int, hooks: tuple[Hook, ...] = ()) -> NDArray[np.int64]:
    """The findings for each board."""
    memory.require(128 * ensemble.count, f"the fates of {ensemble.count:,} boards")
    findings = unsettled(ensemble.count)
    pool = pool_size(ensemble.shape)
    likely = min(limit, GENERATIONS_PER_SIDE_CELL * sum(ensemble.shape))
    for indices, job, plan in ensemble.parts(Measure.REPEATS, likely, 1):
        if plan.as_stack:
            for some in np.array_split(indices, -(-len(indices) // pool)):
                findings[some] = find_cycles(ensemble, Batch(some, job, plan), limit, hooks)
            continue
        for index in indices:
            run = ensemble.run(index)
            run.hooks = hooks
            findings[index] = find_cycle(run, limit)
    return findings


def pool_size(shape: tuple[int, int]) -> int:
    """Return how many boards to settle together. A tiny board counts as 64 cells, for its findings."""
    return max(1, POOL_CELLS // max(shape[0] * shape[1], 64))
