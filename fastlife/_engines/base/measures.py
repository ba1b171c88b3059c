"""What can be measured while cells are stepped."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from fastlife._base.array_types import Integers


class Measure(Enum):
    CELLS = auto()  # the states themselves
    POPULATION = auto()  # how many cells are not 0
    CHANGES = auto()  # how many cells differ from the generation before
    DISTANCE = auto()  # how many cells differ from a partner's
    CHANGE_HEAT = auto()  # for each cell, in how many generations it changed
    LIVE_HEAT = auto()  # for each cell, in how many generations it was not 0
    REPEATS = auto()  # when the board equals a delayed copy of itself

    @property
    def is_heat(self) -> bool:
        return self in (Measure.CHANGE_HEAT, Measure.LIVE_HEAT)


class Tally(NamedTuple):
    """A request that an engine take a measure inside its kernel, at the `generations` that a pass reaches.

    The count of board b at `generations[k]` goes to `out[k, b]`, which starts as 0. Heat is added up
    over all the `generations`, and is written to `out[b]` by the pass that reaches the last of them.
    """

    measure: Measure
    generations: range
    out: Integers

    def reached_by(self, generation: int) -> int:
        """How many of the tally's generations are `generation` or earlier."""
        first, every = self.generations.start, self.generations.step
        return max(0, min(len(self.generations), (generation - first) // every + 1))

    def store(self, first: int, counts: Integers) -> None:
        """Copy the wanted counts to `out`. `counts` has one for every generation from `first` on."""
        chosen = counts[self.generations.start - first :: self.generations.step][: len(self.generations)]
        self.out[: len(chosen), 0] = chosen
