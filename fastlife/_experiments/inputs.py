"""What an experiment runs on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.grids import as_ensemble, holds_grids
from fastlife._arrays.rules import RuleArray
from fastlife._base.arguments import as_board
from fastlife._base.errors import BoardError
from fastlife._cells import Snapshot
from fastlife._engines import Options, Problem
from fastlife._grid.grid import Grid
from fastlife._grid.indexing import read_whole
from fastlife._planning.planner import steps_as_stack
from fastlife._rules import Rule, RuleArgument
from fastlife._rules.model.noise import require_none
from fastlife._run.run import Run

Rules = RuleArgument | Sequence[Rule | str]


def as_input(board: Any, rule: Any, boundary: Any, backend: str, threads: int | None) -> Run | Ensemble:
    """The user's arguments as something that the experiment is free to step, in search of repeats."""
    options = Options.checked(backend, threads)
    if isinstance(board, Grid) and (rule is None or isinstance(rule, str | Rule)):
        with board._derived(rule, boundary, options) as (snapshot, options):
            return input_from(snapshot, options)
    ensemble = as_ensemble(board, rule, boundary, options, can_grow=True)
    require_none(ensemble.noise, "settling")
    return ensemble


def as_boards(
    board: Any, rule: Any, boundary: Any, noise: Any, first_generation: Any, backend: str, threads: int | None
) -> Ensemble:
    options = Options.checked(backend, threads)
    return as_ensemble(board, rule, boundary, options, noise, first_generation, can_grow=True)


def as_pairs(board: Any, other: Any, *arguments: Any) -> tuple[Ensemble, Ensemble]:
    """Like `as_boards`, for two that run alike, broadcast against each other."""
    if not holds_grids(board) and holds_grids(other):
        board, other = other, board
    first = as_boards(board, *arguments)
    if holds_grids(other):
        second = as_boards(other, *arguments)
    else:
        second = Ensemble(as_board(other, 2), first.rules, first.options, first.codes.reshape(first.leading))
        second.set_noise(first.noise, first.generation)
    try:
        leading = np.broadcast_shapes(first.leading, second.leading)
    except ValueError:
        raise BoardError(f"stacks of {first.leading} and {second.leading} boards do not broadcast") from None
    first, second = first.broadcast_to(leading), second.broadcast_to(leading)
    differs = {
        "rule": first.rules.others != second.rules.others or not np.array_equal(first.codes, second.codes),
        "boundary": first.boundary != second.boundary,
        "noise": first.noise != second.noise,
        "first_generation": first.noise and first.generation != second.generation,
    }
    for name in filter(differs.get, differs):
        raise BoardError(f"the two runs must have the same {name}, and these grids do not: pass {name}=")
    if first.shape != second.shape and not first.boundary.unbounded:
        raise BoardError(f"the two boards must have one shape, not {first.shape} and {second.shape}")
    return first, second


def input_from(snapshot: Snapshot, options: Options) -> Run | Ensemble:
    """A run, or for a small board a stack of one."""
    require_none(snapshot.noise, "settling")
    if not steps_as_stack(Problem.of(snapshot), options.backend):
        return Run(snapshot, options)
    board = read_whole(snapshot.cells)
    return Ensemble(board, RuleArray(snapshot.rule, None, board.shape, snapshot.boundary), options)
