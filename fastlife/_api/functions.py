"""The public functions that step arrays and make grids."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife import _formats
from fastlife._arrays.direct import as_output, plan_array, step_directly
from fastlife._arrays.grids import as_ensemble, require_known_generation
from fastlife._arrays.stepping import step_boards
from fastlife._base import memory
from fastlife._base.arguments import SupportsDLPack, as_board, as_count
from fastlife._base.errors import RuleError
from fastlife._cells import soups
from fastlife._engines import Options
from fastlife._grid.grid import Grid
from fastlife._grid.limits import keeps_to_max_memory
from fastlife._rules import BoundaryArgument, Noise, Rule, RuleArgument


def step(
    board: ArrayLike | SupportsDLPack | Grid | Sequence[Grid],
    generations: ArrayLike = 1,
    *,
    rule: RuleArgument | Sequence[Rule | str] = None,
    boundary: BoundaryArgument = None,
    noise: Noise | Sequence[Noise | None] | None = None,
    first_generation: int | None = None,
    out: NDArray[Any] | SupportsDLPack | None = None,
    backend: str = "auto",
    threads: int | None = None,
    verify: bool = False,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[Any]:
    """Return what a board, or each board of a stack, becomes.

    Parameters
    ----------
    board : array_like, Grid or a sequence of grids
        (H, W) or (..., H, W). Under a two-state rule nonzero is alive. It is left unchanged,
        unless it is also `out`.
    generations : int or array_like
        An array broadcasts against the board's leading axes.
    rule : Rule, str or a sequence of them, optional
        Life by default. A sequence broadcasts against the board's leading axes.
    boundary : str or (str, str), optional
        "dead" (the default), "wrap", "reflect", "mirror", a (rows, columns) pair, or a surface.
    noise : Noise or a sequence of them, optional
        Random dynamics. By default a grid's own, or none. A sequence broadcasts against the board's
        leading axes, and each board then draws as it would alone.
    first_generation : int, optional
        The number of the board's generation, on which the draws of `noise` depend. A grid has its
        own. An array under noise needs it: 0, or the count of a loop.
    out : ndarray or tensor, optional
        Where to put the result: any writable array of its shape, the board included.
    backend : {"auto", "packed", "uint8", "reference"}
        All give the same cells.
    threads : int, optional
        At most this many; by default, as many as Numba has.
    verify : bool
        Check the kernel against the reference, as `Grid.step` does.
    progress : bool
        Show a progress bar on stderr if the call takes more than a second.
    timeout : float, optional
        Seconds after which the call raises a LimitError that is also a TimeoutError. Compiling
        does not count.

    Returns
    -------
    ndarray
        `out`, or a new array of the board's shape and dtype.

    Examples
    --------
    >>> step([[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    array([[0, 1, 0],
           [0, 1, 0],
           [0, 1, 0]])
    """
    is_one_count = type(generations) is int or not np.iterable(generations) or isinstance(generations, str)
    count: Any = as_count(generations, "generations") if is_one_count else generations
    is_bare = is_one_count and noise is None and first_generation is None and not verify
    # Most small calls repeat an earlier one, so its plan is looked up without building an ensemble.
    if is_bare and timeout is None and type(board) is np.ndarray and board.ndim > 1:
        try:
            direct = plan_array(rule, boundary, board.shape, count, backend, threads)
        except (TypeError, RuleError):  # A sequence of rules, or a fault that `as_ensemble` will report.
            direct = None
        if direct:
            states = direct[0].problem.transition.states
            result = as_output(out, board.shape, as_board(board, states).dtype, states)
            step_directly(board, result, *direct)
            return result if out is None else out  # type: ignore[return-value]
    require_known_generation(board, noise, first_generation)
    ensemble = as_ensemble(board, rule, boundary, Options.checked(backend, threads), noise, first_generation)
    with memory.limited(ensemble.options.max_memory):
        result = step_boards(ensemble, count, out, verify, progress, timeout)
    return result if out is None else out  # type: ignore[return-value]


def soup(
    shape: tuple[int, ...], density: ArrayLike = 0.5, *, seed: ArrayLike | None = None
) -> NDArray[np.uint8]:
    """A random board, or a stack of them. A seed gives the same cells on every machine and in every release.

    Parameters
    ----------
    shape : (H, W) or (..., H, W)
    density : float or array_like
        The chance that a cell is alive. An array broadcasts against the leading axes.
    seed : int or array_like, optional
        With one seed, ``soup((N, H, W))`` is ``soup((N * H, W))`` reshaped. An array broadcasts against
        the leading axes, and gives each board the cells of ``soup((H, W), seed=its own)``.

    Examples
    --------
    >>> soup((2, 8), seed=1).shape
    (2, 8)
    >>> soup((32, 32), [0.2, 0.3, 0.4], seed=1).shape
    (3, 32, 32)
    """
    return soups(shape, density, seed)


@keeps_to_max_memory
def load(
    path: str | os.PathLike[str] | IO[Any],
    *,
    shape: tuple[int, int] | None = None,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    invert: bool | None = None,
    backend: str = "auto",
    threads: int | None = None,
    max_memory: int | None = None,
) -> Grid:
    """Open a pattern file, an array file or a checkpoint. The format is told from the content.

    `path` may also be an open file.
    A pattern goes on the plane, unless its rule names a board or `shape` centres it on one.
    `rule`, `boundary` and `noise` override the file. `invert` swaps the live and dead cells of a picture,
    an image, a table or an array. Where it is unclear which are alive, it must be True or False.
    The other arguments are those of `Grid`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pattern("acorn").save(pathlib.Path(folder, "acorn.rle"))
    ...     load(pathlib.Path(folder, "acorn.rle")).population
    7
    """
    snapshot = _formats.load(path, rule=rule, boundary=boundary, shape=shape, invert=invert)
    with _formats.blaming(path):
        return Grid._start(snapshot, noise, backend, threads, max_memory)


@keeps_to_max_memory
def loads(
    text: str | bytes,
    *,
    shape: tuple[int, int] | None = None,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    invert: bool | None = None,
    backend: str = "auto",
    threads: int | None = None,
    max_memory: int | None = None,
) -> Grid:
    """Like `load`, from a file's content.

    Examples
    --------
    >>> loads("bo$2bo$3o!").step(4).bbox
    (1, 1, 4, 4)
    """
    snapshot = _formats.loads(text, rule=rule, boundary=boundary, shape=shape, invert=invert)
    return Grid._start(snapshot, noise, backend, threads, max_memory)


@keeps_to_max_memory
def pattern(
    name: str,
    *,
    shape: tuple[int, int] | None = None,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    noise: Noise | None = None,
    backend: str = "auto",
    threads: int | None = None,
    max_memory: int | None = None,
) -> Grid:
    """Like `load`, for a built-in pattern such as "glider", "acorn" or "gosper-gun".

    Examples
    --------
    >>> pattern("r-pentomino").step(1103).population
    116
    """
    snapshot = _formats.pattern(name, rule=rule, boundary=boundary, shape=shape)
    return Grid._start(snapshot, noise, backend, threads, max_memory)
