"""Turns the user's boards into an Ensemble. Any grids among them bring their rule, edges and options."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.rules import RuleArray
from fastlife._base.arguments import as_board, as_count, quote
from fastlife._base.errors import BoardError
from fastlife._engines import Options
from fastlife._grid.grid import Grid
from fastlife._planning.table import inherit
from fastlife._rules import LIFE, Rule
from fastlife._rules.model.boundary import DEAD, Boundary
from fastlife._rules.model.noise import Noise, as_noise, effective, require_generation

# A grid of at most this many cells is unpacked once for all of a list of rules, and not read for each rule.
MOST_UNPACKED_CELLS = 1 << 20


def holds_grids(board: Any) -> bool:
    """Whether `board` is a grid, or nested sequences with a grid in them."""
    if isinstance(board, Sequence) and not isinstance(board, memoryview):
        return bool(board) and not np.isscalar(board[0]) and any(map(holds_grids, board))
    return isinstance(board, Grid)


def as_ensemble(
    board: Any,
    rule: Any,
    boundary: Any,
    options: Options,
    noise: Any = None,
    first_generation: Any = None,
) -> Ensemble:
    """Return the ensemble for the user's arguments, once checked. Noise that has no effect is dropped."""
    items = _flattened(board)
    noises = _as_noises(noise) if noise is not None else np.array(_shared_noise(items))
    noise = next(filter(None, noises.flat), None)
    if first_generation is not None:
        generation = as_count(first_generation, "first_generation")
    else:
        generation = _shared_generation(items) if noise else 0
    ensemble = _gather(board, rule, boundary, options, noise)
    if noises.ndim:
        try:
            leading = np.broadcast_shapes(ensemble.leading, noises.shape)
        except ValueError:
            raise BoardError(
                f"noises of shape {noises.shape} do not broadcast against a stack of {ensemble.leading}: "
                "give one for each board, or add an axis, as in boards[:, None], to pair each with all"
            ) from None
        ensemble = ensemble.broadcast_to(leading)
    ensemble.set_noise(noises, generation)
    return ensemble


def require_known_generation(board: Any, noise: Any, first_generation: Any) -> None:
    """Refuse arrays under noise without a `first_generation`, in a call that returns cells."""
    if noise is not None and not all(isinstance(item, Grid) for item in _flattened(board)):
        for each in _as_noises(noise).ravel().tolist():
            require_generation(each, first_generation)


def _gather(board: Any, rule: Any, boundary: Any, options: Options, noise: Noise | None) -> Ensemble:
    if not holds_grids(board):
        boards = as_board(board, 2)
        return Ensemble(boards, RuleArray(rule, boundary, boards.shape[-2:]), options)
    items, own_rules = _flattened(board), _rules_of(board)
    rule = own_rules if rule is None else rule
    edges = _shared_edges(items) if boundary is None else DEAD
    # On the plane the boards differ in size and place, so each is read only when its turn comes.
    grows = RuleArray(rule, boundary, None, edges).boundary.unbounded
    if grows:
        boards, originals = np.zeros((*np.shape(own_rules), 1, 1), np.uint8), items
    elif isinstance(board, Grid) and board.shape and _stays_packed(board.shape, rule):
        boards, originals = np.broadcast_to(np.uint8(0), board.shape), items
    else:
        boards, originals = as_board(board, 2, may_be_image=False), []
    rules = RuleArray(rule, boundary, boards.shape[-2:], edges)
    parent = next(item for item in items if isinstance(item, Grid))._run.options
    problems = [problem._replace(noise=noise) for problem in rules.problems(boards.shape[-2:])]
    return Ensemble(boards, rules, inherit(options, parent, *problems), originals=originals)


def _as_noises(noise: Any) -> NDArray[np.object_]:
    """The user's one noise or nested sequences of them as an array, with None for each that has no effect."""
    given = np.array(noise, object)
    return np.array([effective(as_noise(each)) for each in given.flat], object).reshape(given.shape)


def _stays_packed(shape: tuple[int, int], rule: Any) -> bool:
    return isinstance(rule, str | Rule) or math.prod(shape) > MOST_UNPACKED_CELLS or np.size(rule) == 1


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
