"""What an experiment runs on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastlife._api.grid import Grid, RuleArgument
from fastlife._api.stacks import Ensemble
from fastlife._engines.stack.engine import suits_stack
from fastlife._rules import Rule

Rules = RuleArgument | Sequence[Rule | str]


def as_subject(board: Any, rule: Any, boundary: Any, backend: str, threads: int | None) -> Grid | Ensemble:
    """A private copy of a grid that is large or unbounded, and an ensemble for anything else."""
    if not isinstance(board, Grid):
        return Ensemble.from_arguments(board, rule, boundary, backend, threads)
    _, own_threads, max_memory = board._options
    threads = own_threads if threads is None else threads
    if not (rule is None or isinstance(rule, str | Rule)):
        return Ensemble.from_arguments(board, rule, boundary, backend, threads)
    grid = Grid(board, rule=rule, boundary=boundary, backend=backend, threads=threads, max_memory=max_memory)
    if grid.shape is not None and suits_stack(grid.shape, grid.rule.radius, grid._boundary):
        return Ensemble.from_arguments(grid, None, None, backend, threads)
    return grid
