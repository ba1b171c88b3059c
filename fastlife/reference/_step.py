"""The public `reference.step`, which checks the arguments of `fastlife.step` and runs the plain loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base.arguments import as_board, as_count
from fastlife._base.errors import BoardError, RuleError
from fastlife._rules import LIFE, Rule, Transition, resolve
from fastlife._rules.model.boundary import DEAD, Boundary, parse_boundary
from fastlife._rules.model.noise import Noise, Place, as_noise, effective, require_fit, require_generation
from fastlife.reference._life import ALIVE, check_surface, next_generation
from fastlife.reference._noise import perturb


def step(
    board: ArrayLike,
    generations: int = 1,
    *,
    rule: str | Rule | Sequence[str | Rule] | None = None,
    boundary: str | tuple[str, str] | None = None,
    noise: Noise | None = None,
    first_generation: int | None = None,
) -> NDArray[Any]:
    """Advance a board in plain Python, with the same result as `fastlife.step`.

    Parameters
    ----------
    board : array_like or Grid
        Cells of shape (H, W), or a stack (..., H, W). It is left unchanged.
    generations : int, default 1
        How many generations to advance.
    rule : str, Rule or a sequence of them, optional
        A sequence broadcasts against the stack's leading axes. The default is the grid's rule, or Life.
    boundary : str or (str, str), optional
        What lies beyond the edges. The default comes from the rule's suffix or the grid, or is "dead".
    noise : Noise, optional
        The default is the grid's, or none.
    first_generation : int, optional
        The number of the board's generation, on which the draws depend. An array under noise needs it.

    Returns
    -------
    numpy.ndarray
        The new cells, with the board's dtype.

    Examples
    --------
    >>> step([[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    array([[0, 1, 0],
           [0, 1, 0],
           [0, 1, 0]])
    """
    generations = as_count(generations, "generations")
    own_rule, own_boundary, first, noise = LIFE, DEAD, 0, as_noise(noise)
    grid: Any = board  # The reference does not import Grid, which it checks.
    if isinstance(getattr(grid, "rule", None), Rule):
        own_rule, own_boundary = grid.rule, parse_boundary(grid.boundary)[0]
        first, noise = grid.generation, noise or grid.noise
    else:
        _check_listed_grids(board, rule, boundary, noise)
        require_generation(noise, first_generation)
    if first_generation is not None:
        first = as_count(first_generation, "first_generation")
    noise, boards = effective(noise), as_board(board, 2)
    shape = boards.shape[-2:]

    rules = np.array(rule, dtype=object)
    jobs: dict[Any, tuple[Transition, Boundary]] = {}
    for index in np.ndindex(rules.shape):
        bare, edges, _ = resolve(rules[index], boundary, rule=own_rule, boundary=own_boundary, shape=shape)
        if edges.unbounded:
            raise BoardError("boundary 'expand' needs a Grid, because an array cannot grow")
        check_surface(bare._transition, edges)
        require_fit(noise, bare._transition, edges)
        jobs[rules[index]] = bare._table or bare._transition, edges
    try:
        stack = np.broadcast_shapes(rules.shape, boards.shape[:-2])
    except ValueError:
        raise RuleError(
            f"rules of shape {rules.shape} do not match a stack of shape {boards.shape[:-2]}"
        ) from None

    rules, boards = np.broadcast_to(rules, stack), np.broadcast_to(boards, stack + shape)
    result = np.empty(boards.shape, boards.dtype)
    for number, index in enumerate(np.ndindex(stack)):
        placed = noise and noise._at(Place(number))
        result[index] = _run(boards[index], range(first, first + generations), *jobs[rules[index]], placed)
    return result


def _check_listed_grids(board: Any, rule: Any, boundary: Any, noise: Noise | None) -> None:
    """Refuse a sequence of grids if reading it as one array would drop a grid's rule, edges or noise."""
    if isinstance(board, Sequence) and not isinstance(board, memoryview):
        for part in board if board and not np.isscalar(board[0]) else ():
            _check_listed_grids(part, rule, boundary, noise)
    elif isinstance(getattr(board, "rule", None), Rule) and (
        (rule is None and board.rule != LIFE)
        or (boundary is None and board.boundary != "dead")
        or (noise is None and effective(board.noise))
    ):
        raise BoardError("a list would lose its grids' rules, edges or noise: give the reference one grid")


def _run(
    board: NDArray[Any], generations: range, rule: Transition, boundary: Boundary, noise: Noise | None
) -> list[list[int]]:
    rows = as_board(board, rule.states).tolist()
    cells = [[ALIVE if cell and rule.states == 2 else int(cell) for cell in row] for row in rows]
    for generation in generations:
        before, cells = cells, next_generation(cells, rule, boundary)
        if noise:
            cells = perturb(np.array(before), np.array(cells), noise, generation).tolist()
    return cells
