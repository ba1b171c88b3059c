"""The public measures of a run: populations, activity, distance and heat."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base.arguments import as_count, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._engines.stack.measures import CHANGES, DISTANCE, POPULATION, PREVIOUS, ZERO, Measure
from fastlife._experiments.fates.findings import FARTHEST
from fastlife._experiments.inputs import Rules, as_boards, as_pairs
from fastlife._experiments.series import Series, sampling
from fastlife._grid.grid import Grid
from fastlife._rules import BoundaryArgument, Noise

_HEATS = {"changes": Measure(PREVIOUS, per_cell=True), "alive": Measure(ZERO, per_cell=True)}


def populations(
    board: ArrayLike | Grid,
    generations: int,
    *,
    every: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.int64]:
    """Count the cells whose state is not 0 during a run, without storing its frames.

    Parameters
    ----------
    board : array_like or Grid
        A board, a stack (..., H, W) or a grid. It is left unchanged.
    generations : int
    every : int
        Count at generations 0, `every`, 2 * `every` and so on, up to `generations`.
    rule, boundary, noise, first_generation, backend, threads, progress
        As in `step`. The boundary may also be "expand".

    Returns
    -------
    ndarray
        int64 of shape (..., T), where T is ``generations // every + 1``.

    Examples
    --------
    >>> populations([[1, 1, 1], [0, 1, 0]], 6, every=2, boundary="expand")
    array([ 4,  6,  8, 12])
    """
    every, length = sampling(generations, every)
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    return Series(given, POPULATION, every, length).take(progress)


def activity(
    board: ArrayLike | Grid,
    generations: int,
    *,
    every: int = 1,
    lag: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.int64]:
    """Count the cells in which generation t and generation t + `lag` differ, for t = 0, `every` and so on.

    Parameters
    ----------
    lag : int
        With 2, blinkers and other oscillators of period 2 do not count.
    board, generations, every, rule, boundary, noise, first_generation, backend, threads, progress
        As in `populations`.

    Returns
    -------
    ndarray
        int64 of shape (..., T), where T is ``generations // every + 1``.

    Examples
    --------
    >>> activity([[1, 1, 1]], 2, boundary="expand")
    array([4, 4, 4])
    >>> activity([[1, 1, 1]], 2, lag=2, boundary="expand")
    array([0, 0, 0])
    """
    (every, length), lag = sampling(generations, every), _as_reachable(lag, "lag", 1)
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    if lag == 1:
        return Series(given, CHANGES, every, length).take(progress)
    return Series(given, DISTANCE, every, length, lag=lag).take(progress)


def distance(
    board: ArrayLike | Grid,
    other: ArrayLike | Grid,
    generations: int,
    *,
    every: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.int64]:
    """Count the cells in which two runs differ, at generations 0, `every` and so on.

    Both runs have one rule, one kind of edges and the same draws of noise. An array takes them from a
    grid that it is paired with.

    Parameters
    ----------
    board, other : array_like or Grid
        Boards of one shape, or stacks whose leading axes broadcast. They are left unchanged.
    generations, every, rule, boundary, noise, first_generation, backend, threads, progress
        As in `populations`.

    Returns
    -------
    ndarray
        int64 of shape (..., T), where T is ``generations // every + 1``.

    Examples
    --------
    >>> distance([[1, 1, 1]], [[1, 1, 0]], 2, boundary="expand")
    array([1, 3, 3])
    """
    every, length = sampling(generations, every)
    given, others = as_pairs(board, other, rule, boundary, noise, first_generation, backend, threads)
    return Series(given, DISTANCE, every, length, others).take(progress)


def heat(
    board: ArrayLike | Grid,
    generations: int,
    *,
    of: Literal["changes", "alive"] = "changes",
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    first_generation: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[np.int64]:
    """Count, for each cell of a bounded board, how often it changes during a run, or is alive.

    Parameters
    ----------
    of : {"changes", "alive"}
        The steps in which the cell's state changes, or the generations from 1 on in which it is not 0.
    board, generations, rule, boundary, noise, first_generation, backend, threads, progress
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
    return Series(given, _HEATS[of], 1, generations).take(progress)


def _as_reachable(generations: int, name: str, least: int) -> int:
    if (count := as_count(generations, name, least)) > FARTHEST:
        raise LimitError(f"no run reaches {name}={quote(count)}")
    return count
