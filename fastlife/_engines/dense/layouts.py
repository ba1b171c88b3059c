"""Chooses, for each pass over a board, between strips and the folded layout."""

from __future__ import annotations

import functools

from fastlife._engines.dense.folded.plan import Folding, can_fold
from fastlife._engines.dense.strips.tiling import Tiling
from fastlife._rules import Transition
from fastlife._rules.model.boundary import Boundary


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
        """The generations in the first pass of `limit`, and the folding if it is folded."""
        folding = self.folding if limit >= self._least_folded else None
        # Equal passes, since a short last one would wait for memory.
        passes = -(-limit // (folding.longest if folding else self.tiling.depth))
        return -(-limit // passes), folding

    def _break_even(self, folding: Folding) -> int:
        """The generations that repay weaving. A full pass is always folded, as that is what gets verified."""
        generations = 1
        while folding.cost(generations) > self.tiling.cost(generations):
            generations *= 2
            if generations >= self.tiling.depth:
                return self.tiling.depth
        return generations


# Repeated calls of `step` on arrays of one shape plan their passes once.
layouts_for = functools.lru_cache(maxsize=16)(Layouts)
