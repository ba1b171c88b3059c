"""Checks the arguments that experiments share: the boards, and the generations to sample."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.grids import as_ensemble, holds_grids
from fastlife._base.arguments import as_board, as_count, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._engines import Options
from fastlife._engines.base.job import ENDLESS
from fastlife._rules import Noise, Rule, RuleArgument
from fastlife._run.schedules import Schedule

Noises = Noise | Sequence[Noise | None] | None
Rules = RuleArgument | Sequence[Rule | str]


def sampled_generations(generations: Any, every: Any) -> Schedule:
    """The generations at which the user's arguments ask for samples."""
    every = as_count(every, "every", 1)
    if np.iterable(generations) and not isinstance(generations, str):
        return _listed(generations, every)
    generations = as_count(generations, "generations")
    if ENDLESS < every <= generations:
        raise LimitError(f"no run reaches a second sample at every={quote(every)}")
    if generations // every > ENDLESS:
        raise LimitError(f"{quote(generations // every)} samples would not fit in any memory")
    return range(0, generations + 1, every) if every <= generations else range(1)


def _listed(generations: Any, every: int) -> Schedule:
    if every != 1:
        raise BoardError("every= does not go with a list of generations, which itself says when to sample")
    is_rising_range = isinstance(generations, range) and generations.start >= 0 < generations.step
    listed = generations if is_rising_range else [as_count(each, "each generation") for each in generations]
    if not listed:
        raise BoardError("the list of generations is empty")
    for earlier, later in () if is_rising_range else itertools.pairwise(listed):
        if later <= earlier:
            raise BoardError(f"the generations must rise, but {quote(later)} follows {quote(earlier)}")
    if listed[-1] > ENDLESS:
        raise LimitError(f"no run reaches a sample at generation {quote(listed[-1])}")
    return listed


def as_boards(
    board: Any, rule: Any, boundary: Any, noise: Any, first_generation: Any, backend: str, threads: int | None
) -> Ensemble:
    options = Options.checked(backend, threads)
    return as_ensemble(board, rule, boundary, options, noise, first_generation)


def as_pairs(board: Any, other: Any, *arguments: Any) -> tuple[Ensemble, Ensemble]:
    """Like `as_boards`, for two inputs that must share their settings. The two are broadcast together."""
    if not holds_grids(board) and holds_grids(other):
        board, other = other, board
    first = as_boards(board, *arguments)
    if holds_grids(other):
        second = as_boards(other, *arguments)
    else:
        second = Ensemble(as_board(other, 2), first.rules, first.options, first.codes.reshape(first.leading))
        second.set_noise(first.noises, first.generation)
    try:
        leading = np.broadcast_shapes(first.leading, second.leading)
    except ValueError:
        raise BoardError(f"stacks of {first.leading} and {second.leading} boards do not broadcast") from None
    first, second = first.broadcast_to(leading), second.broadcast_to(leading)
    differs = {
        "rule": first.rules.others != second.rules.others or not np.array_equal(first.codes, second.codes),
        "boundary": first.boundary != second.boundary,
        "noise": not np.array_equal(first.noises, second.noises),
        "first_generation": first.noise and first.generation != second.generation,
    }
    for name in filter(differs.get, differs):
        raise BoardError(f"the two runs must have the same {name}, and these grids do not: pass {name}=")
    if first.shape != second.shape and not first.boundary.unbounded:
        raise BoardError(f"the two boards must have one shape, not {first.shape} and {second.shape}")
    return first, second
