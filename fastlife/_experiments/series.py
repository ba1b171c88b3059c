"""A run's populations, and its frames."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._api.grid import Grid
from fastlife._api.stacks import place
from fastlife._base import memory
from fastlife._base.arguments import as_count, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import Box, enclosing
from fastlife._engines import population
from fastlife._engines.engine import as_series_value
from fastlife._experiments.findings import FARTHEST
from fastlife._experiments.inputs import Rules, as_input
from fastlife._rules import BoundaryArgument
from fastlife._run.hooks import Hook, Observations
from fastlife._run.run import Run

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
    given = as_input(board, rule, boundary, backend, threads)
    leading, count = ((), 1) if isinstance(given, Run) else (given.leading, given.count)
    memory.require(8 * length * max(count, 1), "the series of populations")
    # Time comes first in memory, since the kernel counts a whole batch of boards at each generation.
    counts = np.empty((length, count), np.int64)
    if isinstance(given, Run):
        count_populations(given, every, counts[:, 0])
    else:
        for indices, engine in given.parts():
            if engine is None:
                for index in indices:
                    count_populations(given.run(index), every, counts[:, index])
            else:
                for batch in given.batches(indices, engine):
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
    given = as_input(board, rule, boundary, backend, threads)
    if isinstance(given, Run):
        return _run_history(given, every, length, np.dtype(np.uint8))
    if given.boundary.unbounded:
        if given.leading:
            raise BoardError("boards on the plane grow to different sizes, so history takes one at a time")
        return _run_history(given.run(0), every, length, given.dtype)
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


def _sampling(generations: Any, every: Any) -> tuple[int, int]:
    """The interval and the number of samples."""
    generations, every = as_count(generations, "generations"), as_count(every, "every", 1)
    if FARTHEST < every <= generations:
        raise LimitError(f"no run reaches a second sample at every={quote(every)}")
    return (every, generations // every + 1) if every <= generations else (1, 1)


def count_populations(run: Run, every: int, out: NDArray[np.int64]) -> None:
    """Fill `out` with the population now and after every so many generations."""
    out[0] = as_series_value(run.cells().population())
    if every >= STOP_AND_COUNT:
        for sample in range(1, len(out)):
            out[sample] = as_series_value(run.step(every).cells().population())
    else:
        run.step((len(out) - 1) * every, _Sampler(run.generation, every, out))


class _Sampler(Hook):
    observables = (population,)

    def __init__(self, first: int, every: int, out: NDArray[np.int64]) -> None:
        self._first, self._every, self._out = first, every, out

    def after(self, run: Run, seen: Observations) -> None:
        counts, every = seen[population], self._every
        earliest = run.generation - self._first - len(counts) + 1  # the generation of counts[0]
        skipped = -earliest % every
        samples, start = counts[skipped::every], (earliest + skipped) // every
        self._out[start : start + len(samples)] = samples


def _run_history(run: Run, every: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    box = Box(0, 0, *run.shape) if run.shape else _extent(run.copy(), every, length, dtype)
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
