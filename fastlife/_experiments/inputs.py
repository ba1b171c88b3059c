"""What an experiment runs on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastlife._api.grid import Grid
from fastlife._api.indexing import read_whole
from fastlife._api.stacks import Ensemble, RuleArray, as_ensemble
from fastlife._cells import Snapshot
from fastlife._engines import Options, Problem
from fastlife._engines.choice import steps_as_stack
from fastlife._rules import Rule, RuleArgument
from fastlife._run.run import Run

Rules = RuleArgument | Sequence[Rule | str]


def as_input(board: Any, rule: Any, boundary: Any, backend: str, threads: int | None) -> Run | Ensemble:
    """The user's arguments as something that the experiment is free to step."""
    options = Options.checked(backend, threads)
    if isinstance(board, Grid) and (rule is None or isinstance(rule, str | Rule)):
        with board._derived(rule, boundary, options) as (snapshot, options):
            return input_from(snapshot, options)
    return as_ensemble(board, rule, boundary, options, can_grow=True)


def input_from(snapshot: Snapshot, options: Options) -> Run | Ensemble:
    """A run, or for a small board a stack of one."""
    if not steps_as_stack(Problem.of(snapshot), options.backend):
        return Run(snapshot, options)
    board = read_whole(snapshot.cells)
    return Ensemble(board, RuleArray(snapshot.rule, None, board.shape, snapshot.boundary), options)
