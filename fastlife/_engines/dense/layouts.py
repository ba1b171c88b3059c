"""Chooses, for each pass over a board, between strips and the folded layout."""

from __future__ import annotations

import functools

from fastlife._cells import words_for
from fastlife._engines.base.problem import Problem
from fastlife._engines.dense.folded.frames import BANDS
from fastlife._engines.dense.folded.plan import GENERATION_COST, LINE_COST, ROW_COST, Folding, can_fold
from fastlife._engines.dense.strips.tiling import Tiling
from fastlife._engines.dense.strips.twists import has_deep_halos
from fastlife._kernels.vectors import LINE_CELLS
from fastlife._rules import Transition
from fastlife._rules.model.boundary import Boundary

# A board that takes this many lines for a generation keeps one more thread busy.
_THREAD_LINES = 500
# A folded board of up to this many lines stays in the first-level cache, where a line has this lower cost.
_SMALL_LINES, _SMALL_LINE_COST = 512, 0.8


def generation_lines(problem: Problem, workers: int) -> float:
    """About how many lines the busiest worker steps in one generation of a long pass."""
    assert problem.shape
    height, width = problem.shape
    halos = 2 * 64 * problem.boundary.twists_columns
    lines = height * (-(-(width + halos) // LINE_CELLS) + 0.5)
    if can_fold(problem.shape, problem.transition, problem.boundary):
        rows, words = -(-height // BANDS), words_for(width)
        line_cost = _SMALL_LINE_COST if rows * words <= _SMALL_LINES else LINE_COST
        lines = min(lines, rows * (line_cost * words + ROW_COST))
    lines *= problem.transition.effort
    return GENERATION_COST + lines / max(1.0, min(workers, lines / _THREAD_LINES))


def has_long_passes(problem: Problem) -> bool:
    """Whether a pass over the board can take many generations."""
    assert problem.shape
    rule_and_edges = problem.transition, problem.boundary
    return has_deep_halos(*rule_and_edges) or can_fold(problem.shape, *rule_and_edges)


class Layouts:
    """A board's `tiling`, and its `folding` if long passes are quicker that way."""

    def __init__(
        self, shape: tuple[int, int], transition: Transition, boundary: Boundary, workers: int
    ) -> None:
        self.tiling = Tiling(shape, transition, boundary, workers)
        self.folding: Folding | None = None
        self._least_folded = 0
        if can_fold(shape, transition, boundary):
            folding = Folding(shape, transition, boundary, workers)
            if folding.cost(folding.longest) < self.tiling.cost(folding.longest):
                self.folding, self._least_folded = folding, self._break_even(folding)

    def next_pass(self, limit: int) -> tuple[int, Folding | None]:
        """The depth of the next pass, with `limit` generations to go, and its folding or None for strips."""
        folding = self.folding if limit >= self._least_folded else None
        # Equal passes, since a short last one would wait for memory.
        passes = -(-limit // (folding.longest if folding else self.tiling.depth))
        return -(-limit // passes), folding

    def _break_even(self, folding: Folding) -> int:
        """The fewest generations, as a power of two, for which folding is as cheap as strips.

        The result is at most the tiling's depth. A verified pass has that depth, and must test the folding.
        """
        generations = 1
        while folding.cost(generations) > self.tiling.cost(generations):
            generations *= 2
            if generations >= self.tiling.depth:
                return self.tiling.depth
        return generations


# Repeated calls of `step` on arrays of one shape plan their passes once.
layouts_for = functools.lru_cache(maxsize=16)(Layouts)
