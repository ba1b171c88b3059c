"""The public `history`, which keeps a frame of cells for each sampled generation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._arrays.execution import Execution
from fastlife._arrays.grids import require_known_generation
from fastlife._base import memory
from fastlife._base.errors import BoardError
from fastlife._cells import Box, enclosing
from fastlife._engines import Measure
from fastlife._experiments.inputs import Noises, Rules, as_boards, sampled_generations
from fastlife._grid.grid import Grid
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._rules import BoundaryArgument
from fastlife._run.run import Run
from fastlife._run.sampler import Sampler
from fastlife._run.schedules import Schedule, shifted
from fastlife._run.watching import watching


@keeps_to_max_memory
def history(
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
) -> NDArray[Any]:
    """Return the frames of a run. The parameters are those of `populations`.

    Under noise, an array needs `first_generation`, as in `step`.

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
    wanted = sampled_generations(generations, every)
    require_known_generation(board, noise, first_generation)
    given = as_boards(board, rule, boundary, noise, first_generation, backend, threads)
    if given.boundary.unbounded and given.leading:
        raise BoardError("boards on the plane grow to different sizes, so history takes one at a time")
    runs = 2 if given.boundary.unbounded else given.count  # The plane is run first to find its extent.
    with watching(runs * wanted[-1], progress, timeout) as hooks:
        if given.boundary.unbounded:
            run = given.run(0)
            run.hooks = hooks
            return _plane_history(run, wanted, given.dtype)
        result = _new_frames(given.count, len(wanted), given.shape, given.dtype)
        Execution(Measure.CELLS, wanted, result.swapaxes(0, 1), hooks).take(given)
    return result.reshape(*given.leading, len(wanted), *given.shape)


def _plane_history(run: Run, wanted: Schedule, dtype: np.dtype[Any]) -> NDArray[Any]:
    box = _extent(run.copy(), wanted, dtype)
    result = _new_frames(1, len(wanted), box.shape, dtype)
    if result.size:
        generations = shifted(wanted, run.generation)
        run.step(wanted[-1], Sampler(run, Measure.CELLS, generations, result.swapaxes(0, 1), window=box))
    return np.asarray(result[0])


def _extent(run: Run, wanted: Schedule, dtype: np.dtype[Any]) -> Box:
    """Return the box round every frame on the plane. Raise LimitError once the frames cannot fit."""
    box, checked = None, 0
    for generation in shifted(wanted, run.generation):
        box = enclosing([box, run.step(generation - run.generation).cells().bbox()])
        if box is None:
            break
        if box.height * box.width > 2 * checked:
            _require(1, len(wanted), box.shape, dtype)
            checked = box.height * box.width
    return box or Box(0, 0, 0, 0)


def _new_frames(count: int, length: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
    _require(count, length, shape, dtype)
    return memory.counted(np.empty((count, length, *shape), dtype))


def _require(count: int, length: int, shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
    nbytes = length * max(1, count * shape[0] * shape[1] * dtype.itemsize)
    advice = "keep fewer frames with every=, or use fl.populations"
    memory.require(nbytes, f"a history of frames of {shape[0]} x {shape[1]} cells", advice=advice)
