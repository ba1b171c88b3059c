"""Turns the user's boards into an Ensemble. Any grids among them bring their rule, edges and options."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.rules import RuleArray
from fastlife._base.arguments import as_board, as_count, quote
from fastlife._base.errors import BoardError, warn
from fastlife._engines import Options
from fastlife._grid.grid import Grid
from fastlife._planning.planner import STACK_CELLS, inherit
from fastlife._rules import LIFE
from fastlife._rules.model.boundary import DEAD, PLANE, Boundary
from fastlife._rules.model.noise import Noise, as_noise, effective


def holds_grids(board: Any) -> bool:
    """Whether `board` is a grid, or nested sequences with a grid in them."""
    if isinstance(board, list | tuple):
        return bool(board) and not np.isscalar(board[0]) and any(map(holds_grids, board))
    return isinstance(board, Grid)


def as_ensemble(
    board: Any,
    rule: Any,
    boundary: Any,
    options: Options,
    noise: Any = None,
    first_generation: Any = None,
    *,
    can_grow: bool,
) -> Ensemble:
    """Unless the boards `can_grow`, a sequence of grids on the plane stands for their bounding boxes."""
    items = _flattened(board)
    noise = effective(as_noise(noise) or _shared_noise(items))
    if first_generation is not None:
        generation = as_count(first_generation, "first_generation")
    else:
        generation = _shared_generation(items) if noise else 0
    ensemble = _gather(board, rule, boundary, options, can_grow, noise)
    ensemble.set_noise(noise, generation)
    return ensemble


def _gather(
    board: Any, rule: Any, boundary: Any, options: Options, can_grow: bool, noise: Noise | None
) -> Ensemble:
    if not holds_grids(board):
        boards = as_board(board, 2)
        return Ensemble(boards, RuleArray(rule, boundary, boards.shape[-2:]), options)
    items, own_rules = _flattened(board), _rules_of(board)
    rule = own_rules if rule is None else rule
    edges = _shared_edges(items) if boundary is None else DEAD
    if edges == PLANE and not can_grow and not isinstance(board, Grid):
        warn(
            "grids on the plane are stepped as their bounding boxes, with dead edges; grid.step lets one grow"
        )
        edges = DEAD
    # On the plane the boards differ in size and place, so each is read only when its turn comes.
    grows = RuleArray(rule, boundary, None, edges).boundary.unbounded
    # A large grid is never unpacked.
    is_large = can_grow and isinstance(board, Grid) and board.shape and math.prod(board.shape) > STACK_CELLS
    if grows:
        boards = np.zeros((*np.shape(own_rules), 1, 1), np.uint8)
    else:
        boards = np.broadcast_to(np.uint8(0), board.shape) if is_large else as_board(board, 2)
    rules = RuleArray(rule, boundary, boards.shape[-2:], edges)
    parent = next(item for item in items if isinstance(item, Grid))._run.options
    problems = [problem._replace(noise=noise) for problem in rules.problems(boards.shape[-2:])]
    return Ensemble(
        boards, rules, inherit(options, parent, *problems), originals=items if grows or is_large else ()
    )


def _shared_noise(items: list[Any]) -> Noise | None:
    noises = {effective(item.noise) if isinstance(item, Grid) else None for item in items}
    if len(noises) > 1:
        raise BoardError("the boards of a stack share their noise, but these differ in it: pass noise=")
    return noises.pop()


def _shared_generation(items: list[Any]) -> int:
    generations = {item.generation if isinstance(item, Grid) else 0 for item in items}
    if len(generations) > 1:
        raise BoardError(
            "boards under noise share their generation, but these differ in it: pass first_generation="
        )
    return generations.pop()


def _flattened(board: Any) -> list[Any]:
    if isinstance(board, Grid) or not holds_grids(board):
        return [board]
    return [item for part in board for item in _flattened(part)]


def _rules_of(board: Any) -> Any:
    """The rule of each board, in lists that are nested as the boards are."""
    if isinstance(board, Grid):
        return board.rule
    return [_rules_of(part) for part in board] if holds_grids(board) else LIFE


def _shared_edges(items: list[Any]) -> Boundary:
    edges = {item._run.boundary if isinstance(item, Grid) else DEAD for item in items}
    if len(edges) > 1:
        names = " and ".join(sorted(quote(each.public) for each in edges)[:2])
        raise BoardError(f"the boards of a stack share their edges, but these have {names}: pass boundary=")
    return edges.pop()
