"""The frames of a run."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._arrays.ensemble import Ensemble, place
from fastlife._base import memory
from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import Box, enclosing
from fastlife._experiments.inputs import Rules, as_boards
from fastlife._experiments.series import sampling
from fastlife._grid.grid import Grid
from fastlife._rules import BoundaryArgument, Noise
from fastlife._run.meter import metered
from fastlife._run.run import Run


def history(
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
    every, length = sampling(generations, every)
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    if given.boundary.unbounded and given.leading:
        raise BoardError("boards on the plane grow to different sizes, so history takes one at a time")
    runs = 2 if given.boundary.unbounded else given.count  # The plane is run first to find its extent.
    with metered(runs * (length - 1) * every, progress) as given.meter:
        if given.boundary.unbounded:
            return _plane_history(given.run(0), every, length, given.dtype)
        return _board_history(given, every, length)


def _board_history(given: Ensemble, every: int, length: int) -> NDArray[Any]:
    result = _new_frames(given.count, length, given.shape, given.dtype)
    for indices, engine in given.parts():
        if engine is None:
            for index in indices:
                _record(given.run(index), every, Box(0, 0, *given.shape), result[index])
            continue
        for batch in given.batches(indices, engine):
            where = place(batch)
            for frame in range(length):
                engine.step(every if frame else 0)
                result[where, frame] = engine.read()
    return result.reshape(*given.leading, length, *given.shape)


def _plane_history(run: Run, every: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    box = _extent(run.copy(), every, length, dtype)
    result: NDArray[Any] = _new_frames(1, length, box.shape, dtype)[0]
    if result.size:
        _record(run, every, box, result)
    return result


def _extent(run: Run, every: int, length: int, dtype: np.dtype[Any]) -> Box:
    """The box round every frame on the plane. A run is refused as soon as it outgrows the memory."""
    box, checked = None, 0
    for frame in range(length):
        box = enclosing([box, run.step(every if frame else 0).cells().bbox()])
        if box is None:
            break
        if box.height * box.width > 2 * checked:
            _require(1, length, box.shape, dtype)
            checked = box.height * box.width
    return box or Box(0, 0, 0, 0)


def _record(run: Run, every: int, box: Box, out: NDArray[Any]) -> None:
    for frame in range(len(out)):
        run.step(every if frame else 0).cells().read_states(box, out[frame])


def _new_frames(count: int, length: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    _require(count, length, shape, dtype)
    return np.empty((count, length, *shape), dtype)


def _require(count: int, length: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
    nbytes = length * max(1, count * shape[0] * shape[1] * dtype.itemsize)
    try:
        memory.require(nbytes, f"a history of frames of {shape[0]} x {shape[1]} cells")
    except LimitError as error:
        raise LimitError(f"{error}; keep fewer frames with every=, or use fl.populations") from None
