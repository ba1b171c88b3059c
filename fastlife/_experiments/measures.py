"""The public measures of a run: populations, activity, distance and heat."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.execution import Execution
from fastlife._base import memory
from fastlife._base.arguments import as_count, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._engines import Measure
from fastlife._experiments.fates.findings import FARTHEST
from fastlife._experiments.inputs import Noises, Rules, as_boards, as_pairs, sampled_generations
from fastlife._grid.grid import Grid
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._rules import BoundaryArgument
from fastlife._run.run import Hook
from fastlife._run.schedules import Schedule, shifted
from fastlife._run.watching import watching

_HEATS = {"changes": Measure.CHANGE_HEAT, "alive": Measure.LIVE_HEAT}


@keeps_to_max_memory
def populations(
    board: ArrayLike | Grid,
    generations: int | Iterable[int],
    *,
    every: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noises = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[np.int64]:
    """Count the cells whose state is not 0 during a run, without storing its frames.

    Parameters
    ----------
    board : array_like or Grid
        A board, a stack (..., H, W) or a grid. It is left unchanged.
    generations : int or a sequence of them
        A rising sequence samples just those generations.
    every : int
        Count at generations 0, `every`, 2 * `every` and so on, up to `generations`.
    rule, boundary, noise, first_generation, backend, threads, progress, timeout
        As in `step`. The boundary may also be "expand".

    Returns
    -------
    ndarray
        int64 of shape (..., T), where T is ``generations // every + 1``, or the length of a sequence.

    Examples
    --------
    >>> populations([[1, 1, 1], [0, 1, 0]], 6, every=2, boundary="expand")
    array([ 4,  6,  8, 12])
    >>> populations([[1, 1, 1], [0, 1, 0]], [0, 1, 10, 100], boundary="expand")
    array([ 4,  7, 12, 12])
    """
    wanted = sampled_generations(generations, every)
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    with watching(given.count * wanted[-1], progress, timeout) as hooks:
        return series_of(given, Measure.POPULATION, wanted, hooks)


@keeps_to_max_memory
def activity(
    board: ArrayLike | Grid,
    generations: int | Iterable[int],
    *,
    every: int = 1,
    lag: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noises = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[np.int64]:
    """Count the cells in which generation t and generation t + `lag` differ, for t = 0, `every` and so on.

    Parameters
    ----------
    lag : int
        With 2, blinkers and other oscillators of period 2 do not count.
    board, generations, every, rule, boundary, noise, first_generation, backend, threads, progress, timeout
        As in `populations`.

    Returns
    -------
    ndarray
        int64 of shape (..., T), where T is ``generations // every + 1``, or the length of a sequence.

    Examples
    --------
    >>> activity([[1, 1, 1]], 2, boundary="expand")
    array([4, 4, 4])
    >>> activity([[1, 1, 1]], 2, lag=2, boundary="expand")
    array([0, 0, 0])
    """
    wanted, lag = sampled_generations(generations, every), _as_reachable(lag, "lag", 1)
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    with watching(given.count * (lag + wanted[-1] * min(lag, 2)), progress, timeout) as hooks:
        return activity_of(given, wanted, lag, hooks)


@keeps_to_max_memory
def distance(
    board: ArrayLike | Grid,
    other: ArrayLike | Grid,
    generations: int | Iterable[int],
    *,
    every: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noises = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[np.int64]:
    """Count the cells in which two runs differ, at generations 0, `every` and so on.

    Both runs have one rule, one kind of edges and the same draws of noise. An array takes them from a
    grid that it is paired with.

    Parameters
    ----------
    board, other : array_like or Grid
        Boards of one shape, or stacks whose leading axes broadcast. They are left unchanged.
    generations, every, rule, boundary, noise, first_generation, backend, threads, progress, timeout
        As in `populations`.

    Returns
    -------
    ndarray
        int64 of shape (..., T), where T is ``generations // every + 1``, or the length of a sequence.

    Examples
    --------
    >>> distance([[1, 1, 1]], [[1, 1, 0]], 2, boundary="expand")
    array([1, 3, 3])
    """
    wanted = sampled_generations(generations, every)
    given, others = as_pairs(board, other, rule, boundary, noise, first_generation, backend, threads)
    with watching(2 * given.count * wanted[-1], progress, timeout) as hooks:
        return series_of(given, Measure.DISTANCE, wanted, hooks, others)


@keeps_to_max_memory
def heat(
    board: ArrayLike | Grid,
    generations: int,
    *,
    of: Literal["changes", "alive"] = "changes",
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noises = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[np.int64]:
    """Count, for each cell of a bounded board, how often it changes during a run, or is alive.

    Parameters
    ----------
    of : {"changes", "alive"}
        The steps in which the cell's state changes, or the generations from 1 on in which it is not 0.
    board, generations, rule, boundary, noise, first_generation, backend, threads, progress, timeout
        As in `populations`.

    Returns
    -------
    ndarray
        int64 of shape (..., H, W).

    Examples
    --------
    >>> heat([[0, 0, 0], [1, 1, 1], [0, 0, 0]], 10)
    array([[ 0, 10,  0],
           [10,  0, 10],
           [ 0, 10,  0]])
    """
    generations = _as_reachable(generations, "generations", 0)
    if not isinstance(of, str) or of not in _HEATS:
        raise BoardError(f"of must be 'changes' or 'alive', not {quote(of)}")
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    if given.boundary.unbounded:
        raise BoardError("a heat map needs a bounded board, not the plane: give the pattern a shape=")
    memory.require(8 * max(given.count, 1) * math.prod(given.shape), "the heat map")
    out = memory.counted(np.zeros((1, given.count, *given.shape), np.int64))
    with watching(given.count * generations, progress, timeout) as hooks:
        if generations:
            Execution(_HEATS[of], range(1, generations + 1), out, hooks).take(given)
    return out.reshape(*given.leading, *given.shape)


def activity_of(
    boards: Ensemble, generations: Schedule, lag: int, hooks: tuple[Hook, ...] = ()
) -> NDArray[np.int64]:
    """Return how many cells of each board differ between each of `generations` and `lag` later."""
    if lag == 1:
        return series_of(boards, Measure.CHANGES, shifted(generations, 1), hooks)
    return series_of(boards, Measure.DISTANCE, generations, hooks, boards, lag)


def series_of(
    boards: Ensemble,
    measure: Measure,
    generations: Schedule,
    hooks: tuple[Hook, ...] = (),
    partners: Ensemble | None = None,
    lag: int = 0,
) -> NDArray[np.int64]:
    """Return a count for each board at each of `generations`, as (..., T).

    For a distance, each board is compared with its partner as that is `lag` generations later.
    """
    memory.require(8 * len(generations) * max(boards.count, 1), "the series")
    # Time comes first in memory, since the kernel counts a whole batch of boards at each generation.
    out = memory.counted(np.zeros((len(generations), boards.count), np.int64))
    Execution(measure, generations, out, hooks).take(boards, partners, lag)
    return np.moveaxis(out.reshape(len(generations), *boards.leading), 0, -1)


def _as_reachable(generations: int, name: str, least: int) -> int:
    if (count := as_count(generations, name, least)) > FARTHEST:
        raise LimitError(f"no run reaches {name}={quote(count)}")
    return count
