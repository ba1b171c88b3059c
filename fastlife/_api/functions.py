"""The public functions that step arrays and make grids."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife import _formats
from fastlife._api.arrays import as_output, require_bounded, step_array, write_out
from fastlife._api.grid import Grid
from fastlife._api.stacks import Ensemble, step_stack
from fastlife._base.arguments import as_board, as_count
from fastlife._cells import Soup
from fastlife._engines import Options
from fastlife._rules import BoundaryArgument, Rule, RuleArgument, resolve
from fastlife._run.run import Run


def step(
    board: ArrayLike | Grid,
    generations: int = 1,
    *,
    rule: RuleArgument | Sequence[Rule | str] = None,
    boundary: BoundaryArgument = None,
    out: NDArray[Any] | None = None,
    backend: str = "auto",
    threads: int | None = None,
    verify: bool = False,
) -> NDArray[Any]:
    """Return what a board, or each board of a stack, becomes.

    Parameters
    ----------
    board : array_like or Grid
        (H, W) or (..., H, W). Under a two-state rule nonzero is alive. It is left unchanged,
        unless it is also `out`.
    generations : int
    rule : Rule, str or a sequence of them, optional
        Life by default. A sequence broadcasts against the board's leading axes.
    boundary : str or (str, str), optional
        "dead" (the default), "wrap", "reflect", "mirror", a (rows, columns) pair, or a surface.
    out : ndarray, optional
        Where to put the result: any writable array of its shape, the board included.
    backend : {"auto", "packed", "uint8", "reference"}
        All give the same cells.
    threads : int, optional
        At most this many; by default, as many as Numba has.
    verify : bool
        Check the kernel against the reference, as `Grid.step` does.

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
    generations = as_count(generations, "generations")
    is_one_rule = rule is None or isinstance(rule, str | Rule)
    if isinstance(board, Grid) and is_one_rule:
        with board._derived(rule, boundary, Options.checked(backend, threads)) as (snapshot, options):
            require_bounded(snapshot.boundary)
            out = as_output(out, snapshot.cells.extent().shape, np.dtype(np.uint8), snapshot.rule.states)
            run = Run(snapshot, options)
        write_out(run.step(generations, verify=verify).cells(), out)
        return out
    array = board if type(board) is np.ndarray or isinstance(board, Grid) else as_board(board, 2)
    if isinstance(array, Grid) or array.ndim != 2 or not is_one_rule:
        ensemble = Ensemble.from_arguments(array, rule, boundary, Options.checked(backend, threads))
        return step_stack(ensemble, generations, out, verify)
    chosen, edges, _ = resolve(rule, boundary, shape=array.shape)
    states = chosen._transition.states
    out = as_output(out, array.shape, as_board(array, states).dtype, states)
    step_array(array, out, generations, chosen, edges, backend, threads, verify)
    return out


def soup(shape: tuple[int, int], density: float = 0.5, *, seed: int | None = None) -> NDArray[np.uint8]:
    """A random board. A seed gives the same cells on every machine and in every release.

    Examples
    --------
    >>> soup((2, 8), seed=1).shape
    (2, 8)
    """
    cells = Soup(shape, density, seed)
    board = as_output(None, cells.shape, np.dtype(np.uint8), 2)
    cells.read_states(cells.extent(), board)
    return board


def load(
    path: str | os.PathLike[str] | IO[Any],
    *,
    shape: tuple[int, int] | None = None,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    invert: bool = False,
    backend: str = "auto",
    threads: int | None = None,
    max_memory: int | None = None,
) -> Grid:
    """Open a pattern file, an array file or a checkpoint. The format is told from the content.

    `path` may also be an open file.
    A pattern goes on the plane, unless its rule names a board or `shape` centres it on one.
    `rule` and `boundary` override the file. `invert` swaps the live and dead cells of a picture, an image,
    a table or an array. The other arguments are those of `Grid`.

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
        return Grid._of(Run(snapshot, Options.checked(backend, threads, max_memory)))


def loads(
    text: str | bytes,
    *,
    shape: tuple[int, int] | None = None,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
    invert: bool = False,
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
    return Grid._of(Run(snapshot, Options.checked(backend, threads, max_memory)))


def pattern(
    name: str,
    *,
    shape: tuple[int, int] | None = None,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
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
    return Grid._of(Run(snapshot, Options.checked(backend, threads, max_memory)))
