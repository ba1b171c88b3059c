"""`step_inplace`: the classic update that needs no second board."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._api.inplace.marks import BIRTH, DEATH, mark, resolve_marks, shown_cell
from fastlife._base.arguments import SupportsDLPack, as_board, as_count, as_writable, quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._engines import Problem
from fastlife._jit import DISABLED
from fastlife._kernels.edges import encode
from fastlife._planning.table import capable
from fastlife._rules import BoundaryArgument, Counts, RuleArgument, Table, resolve
from fastlife._rules.model.boundary import Boundary
from fastlife._rules.model.neighborhoods import count_limits

Rows = Sequence[MutableSequence[Any]]

# The neighbours that one call of the kernel reads. They take about 100 ms, for which Ctrl-C must wait.
CALL_TAPS = 20_000_000
# Cells that a conversion holds at once, so that its memory does not grow with the board.
_BATCH = 8192


def step_inplace(
    board: NDArray[Any] | SupportsDLPack | Rows,
    generations: int = 1,
    *,
    rule: RuleArgument = None,
    boundary: BoundaryArgument = None,
) -> None:
    """Step a board in place, with extra memory that does not grow with the board.

    Each generation marks births with 2 and deaths with 3, then resolves the marks. `step` is much
    faster, but needs room for a second board. An interrupt leaves a whole generation with no marks.

    Parameters
    ----------
    board : ndarray or list of lists
        A writable (H, W) or (..., H, W) array of any layout, a CPU tensor, or a list of distinct rows,
        which stay the same objects. Nonzero is alive, and afterwards every cell is 0 or 1.
    generations : int
    rule : Rule or str, optional
        Any two-state rule. Life by default.
    boundary : str or (str, str), optional
        "dead" (the default), "wrap", "reflect", "mirror", a (rows, columns) pair, or a surface.

    Examples
    --------
    >>> board = [[0, 0, 0], [1, 1, 1], [0, 0, 0]]
    >>> step_inplace(board)
    >>> board
    [[0, 1, 0], [0, 1, 0], [0, 1, 0]]
    """
    generations = as_count(generations, "generations")
    cells = as_writable(board)
    if isinstance(cells, np.ndarray):
        array = _checked_array(cells)
        _step_array(array, generations, *_checked_rule(rule, boundary, array.shape[-2:]))
    else:
        _step_rows(cells, generations, *_checked_rule(rule, boundary, _checked_rows(cells)))


def _checked_rule(rule: Any, boundary: Any, shape: Any) -> tuple[Counts, Boundary]:
    resolved, edges, _ = resolve(rule, boundary, shape=shape)
    transition = resolved._transition
    if transition.states > 2:
        raise RuleError(
            f"step_inplace takes two-state rules, and this one has {transition.states}: use fl.step"
        )
    if isinstance(transition, Table):
        raise RuleError(f"step_inplace cannot run {resolved}, a table that fills empty space: use fl.step")
    if edges.unbounded:
        raise BoardError("a board cannot grow in place: for boundary='expand' use fl.Grid")
    capable(Problem(transition, edges, shape), "auto")  # refuses a radius that the surface cannot have
    return transition, edges


def _checked_array(board: NDArray[Any]) -> NDArray[Any]:
    array = as_board(board, 2)
    if not array.flags.writeable:
        raise BoardError("the board is read-only: step a copy, or use fl.step")
    return array


def _checked_rows(board: Any) -> tuple[int, int]:
    """Check that a list of lists can be stepped, and return its shape."""
    if not isinstance(board, list | tuple):
        raise BoardError(f"step_inplace takes an array or a list of lists, not {quote(board)}")
    for y, row in enumerate(board):
        if not isinstance(row, MutableSequence):
            raise BoardError(f"row {y} must be a list, so that it can be changed in place, not {quote(row)}")
        if len(row) != len(board[0]):
            raise BoardError(
                f"the board is ragged: row {y} has {len(row)} cells, and row 0 has {len(board[0])}"
            )
        for x, cell in enumerate(row):
            if not _is_cell(cell):
                raise BoardError(
                    f"cell ({y}, {x}) is {quote(cell)}; a cell is 0 (dead) or a positive whole number"
                )
    if not board or not board[0]:
        raise BoardError("a board needs at least one row and one column")
    addresses = np.fromiter(map(id, board), np.uintp, len(board))
    addresses.sort()
    if (addresses[1:] == addresses[:-1]).any():
        raise BoardError("some rows are one object, as in [[0] * n] * m; write [[0] * n for _ in range(m)]")
    return len(board), len(board[0])


def _is_cell(cell: Any) -> bool:
    if isinstance(cell, int | np.integer | np.bool_):
        return bool(cell >= 0)
    return isinstance(cell, numbers.Real) and float(cell) >= 0 and float(cell).is_integer()


def _run(generations: int, mark_all: Callable[[], None], resolve_all: Callable[[int], None]) -> None:
    """Mark and resolve each generation.

    An interrupt undoes the marks if marking is unfinished, and otherwise applies them.
    """
    for _ in range(generations):
        cleared = BIRTH
        try:
            mark_all()
            cleared = DEATH
            resolve_all(cleared)
        except BaseException:
            resolve_all(cleared)
            raise


class _Counting(NamedTuple):
    """A rule in the form that `mark` takes."""

    radius: int
    taps: NDArray[np.int64]
    slide: NDArray[np.int64]
    changes: NDArray[np.bool_]
    lowest: int


@functools.lru_cache(maxsize=8)
def _counting(transition: Counts) -> _Counting:
    weights, radius = transition.weight_array, transition.radius
    lowest, highest = count_limits(weights)
    changes = np.zeros((2, highest - lowest + 1), np.bool_)
    changes[1] = True
    for alive, ranges in enumerate((transition.birth, transition.survival)):
        for low, high in ranges:
            changes[alive, max(low - lowest, 0) : max(high + 1 - lowest, 0)] = not alive
    slide = -np.diff(weights, prepend=0, append=0)
    return _Counting(radius, _taps(weights, -radius), _taps(slide, -radius - 1), changes, lowest)


def _taps(weights: NDArray[Any], left: int) -> NDArray[np.int64]:
    rows, columns = np.nonzero(weights)
    taps = np.column_stack([rows - len(weights) // 2, columns + left, weights[rows, columns]])
    return np.ascontiguousarray(taps, np.int64)


def _step_array(array: NDArray[Any], generations: int, transition: Counts, boundary: Boundary) -> None:
    if DISABLED:
        for index in np.ndindex(array.shape[:-2]):
            board: Any = array[index].view(np.uint8) if array.dtype == np.bool_ else array[index]
            _step_rows(board, generations, transition, boundary)
        return
    height, width = array.shape[-2:]
    edges, counting = encode(boundary, (height, width)), _counting(transition)
    one = np.ones(1, array.dtype).view(np.uint8)
    key = int(np.flatnonzero(one)[0])
    address, strides = array.ctypes.data + key, array.strides
    cells = height * width
    # Every row starts with a whole count.
    cells_in_call = max(1, CALL_TAPS // (len(counting.slide) + len(counting.taps) // width + 4))

    def keys(index: tuple[int, ...]) -> tuple[int, int, int]:
        offset = sum(place * stride for place, stride in zip(index, strides[:-2], strict=True))
        return address + offset, strides[-2], strides[-1]

    def mark_all() -> None:
        for index in np.ndindex(array.shape[:-2]):
            for start in range(0, cells, cells_in_call):
                mark(keys(index), edges, start, min(start + cells_in_call, cells), *counting)

    def resolve_all(cleared: int) -> None:
        for index in np.ndindex(array.shape[:-2]):
            resolve_marks(keys(index), edges, one, key, cleared)

    # Compile now, so that cleaning up after an interrupt does not have to.
    resolve_marks((address, 0, 0), np.zeros_like(edges), one, key, DEATH)
    _make_binary(array.view(np.uint8) if array.dtype == np.bool_ else array)
    _run(generations, mark_all, resolve_all)


def _make_binary(array: NDArray[Any]) -> None:
    with np.nditer(
        array, ["external_loop", "buffered", "zerosize_ok"], ["readwrite"], buffersize=_BATCH
    ) as chunks:
        for chunk in chunks:
            cells = np.asarray(chunk)
            cells[...] = cells != 0


def _step_rows(board: Rows, generations: int, transition: Counts, boundary: Boundary) -> None:
    height, width = len(board), len(board[0])
    edges, counting = encode(boundary, (height, width)), _counting(transition)
    taps = counting.taps.tolist()

    def was_alive(y: int, x: int) -> bool:
        if not (0 <= y < height and 0 <= x < width):
            y, x = shown_cell(edges, y, x)
        return y >= 0 and board[y][x] in (1, DEATH)

    def mark_all() -> None:
        for y, row in enumerate(board):
            for x in range(width):
                count = sum(weight for down, across, weight in taps if was_alive(y + down, x + across))
                if counting.changes[int(row[x]), count - counting.lowest]:
                    row[x] = DEATH if row[x] else BIRTH

    def resolve_all(cleared: int) -> None:
        for row in board:
            for x in range(width):
                row[x] = int(row[x] not in (0, cleared))

    for row in board:
        for x in range(width):
            row[x] = int(row[x] != 0)
    _run(generations, mark_all, resolve_all)
