"""A run's populations, and its frames."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._api.grid import BoundaryArgument, Grid
from fastlife._api.stacks import place
from fastlife._base import memory
from fastlife._base.arguments import as_count, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import Box, enclosing
from fastlife._experiments.findings import FARTHEST
from fastlife._experiments.inputs import Rules, as_subject

# Counting inside the kernel slows every generation. From this interval on, it is quicker to stop and count.
STOP_AND_COUNT = 64


def populations(
    board: ArrayLike | Grid,
    generations: int,
    *,
    every: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    backend: str = "auto",
    threads: int | None = None,
) -> NDArray[np.int64]:
    """Count the cells whose state is not 0 during a run, without storing its frames.

    Parameters
    ----------
    board : array_like or Grid
        A board, a stack (..., H, W) or a grid. It is left unchanged.
    generations : int
    every : int
        Count at generations 0, `every`, 2 * `every` and so on, up to `generations`.
    rule, boundary, backend, threads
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
    every, length = _sampling(generations, every)
    subject = as_subject(board, rule, boundary, backend, threads)
    leading, count = ((), 1) if isinstance(subject, Grid) else (subject.leading, subject.count)
    memory.require(8 * length * max(count, 1), "the series of populations")
    # Time comes first in memory, since the kernel counts a whole batch of boards at each generation.
    counts = np.empty((length, count), np.int64)
    if isinstance(subject, Grid):
        _count(subject, every, counts[:, 0])
    else:
        for indices, engine in subject.parts():
            if engine is None:
                for index in indices:
                    _count(subject.grid(index), every, counts[:, index])
            else:
                for batch in subject.batches(indices, engine):
                    engine.step((length - 1) * every, every, counts, batch)
    return np.moveaxis(counts.reshape(length, *leading), 0, -1)


def history(
    board: ArrayLike | Grid,
    generations: int,
    *,
    every: int = 1,
    rule: Rules = None,
    boundary: BoundaryArgument = None,
    backend: str = "auto",
    threads: int | None = None,
) -> NDArray[Any]:
    """Return the frames of a run. The parameters are those of `populations`.

    Returns
    -------
    ndarray
        (..., T, H, W) in the board's dtype. On the plane, each frame shows the smallest box that
        holds the cells of them all.

    Raises
    ------
    LimitError
        If the frames would not fit in memory.

    Examples
    --------
    >>> history([[1, 1, 1, 1, 1]], 2)
    array([[[1, 1, 1, 1, 1]],
    <BLANKLINE>
           [[0, 1, 1, 1, 0]],
    <BLANKLINE>
           [[0, 0, 1, 0, 0]]])
    """
    every, length = _sampling(generations, every)
    subject = as_subject(board, rule, boundary, backend, threads)
    if isinstance(subject, Grid):
        return _grid_history(subject, every, length, np.dtype(np.uint8))
    if subject.boundary.unbounded:
        if subject.leading:
            raise BoardError("boards on the plane grow to different sizes, so history takes one at a time")
        return _grid_history(subject.grid(0), every, length, subject.dtype)
    result = _new_frames(subject.count, length, subject.shape, subject.dtype)
    for indices, engine in subject.parts():
        if engine is None:
            for index in indices:
                _record(subject.grid(index), every, Box(0, 0, *subject.shape), result[index])
            continue
        for batch in subject.batches(indices, engine):
            where = place(batch)
            for frame in range(length):
                engine.step(every if frame else 0)
                result[where, frame] = engine.read()
    return result.reshape(*subject.leading, length, *subject.shape)


def _sampling(generations: Any, every: Any) -> tuple[int, int]:
    """The interval and the number of samples."""
    generations, every = as_count(generations, "generations"), as_count(every, "every", 1)
    if FARTHEST < every <= generations:
        raise LimitError(f"no run reaches a second sample at every={quote(every)}")
    return (every, generations // every + 1) if every <= generations else (1, 1)


def _count(grid: Grid, every: int, out: NDArray[np.int64]) -> None:
    out[0] = grid.population
    if every >= STOP_AND_COUNT:
        for sample in range(1, len(out)):
            out[sample] = grid.step(every).population
        return
    done, end = 0, (len(out) - 1) * every
    while done < end:
        counts = grid._engine.census(end - done)
        out[done // every + 1 : (done + len(counts)) // every + 1] = counts[~done % every :: every]
        done += len(counts)


def _grid_history(grid: Grid, every: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    box = Box(0, 0, *grid.shape) if grid.shape else _extent(grid.copy(), every, length, dtype)
    result: NDArray[Any] = _new_frames(1, length, box.shape, dtype)[0]
    if result.size:
        _record(grid, every, box, result)
    return result


def _extent(grid: Grid, every: int, length: int, dtype: np.dtype[Any]) -> Box:
    """The box round every frame on the plane. A run is refused as soon as it outgrows the memory."""
    box, checked = None, 0
    for frame in range(length):
        box = enclosing([box, grid.step(every if frame else 0)._engine.bbox()])
        if box is None:
            break
        if box.height * box.width > 2 * checked:
            _require(1, length, box.shape, dtype)
            checked = box.height * box.width
    return box or Box(0, 0, 0, 0)


def _record(grid: Grid, every: int, box: Box, out: NDArray[Any]) -> None:
    for frame in range(len(out)):
        grid.step(every if frame else 0)._engine.read_states(box, out[frame])


def _new_frames(count: int, length: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    _require(count, length, shape, dtype)
    return np.empty((count, length, *shape), dtype)


def _require(count: int, length: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
    nbytes = length * max(1, count * shape[0] * shape[1] * dtype.itemsize)
    try:
        memory.require(nbytes, f"a history of frames of {shape[0]} x {shape[1]} cells")
    except LimitError as error:
        raise LimitError(f"{error}; keep fewer frames with every=, or use fl.populations") from None
