"""The result of one node after any number of generations, computed a little at a time."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells.nodes import Nodes
from fastlife._cells.words import lowest_bit
from fastlife._engines.hashlife import kernels
from fastlife._engines.hashlife.base_case import base_case
from fastlife._engines.hashlife.kernels import (
    BASE_LEVEL,
    BASE_STEP,
    CENTRE,
    FIRST,
    FRAME,
    FULL,
    FULL_RESULTS,
    LEVEL,
    NEXT,
    NODE,
    PARTIAL,
    PARTIAL_RESULTS,
    PARTS,
    PLAN,
    SECOND,
    STEP,
    TAG,
    UNSPLIT,
)
from fastlife._engines.hashlife.table import Table
from fastlife._kernels.native import Routine
from fastlife._rules import Transition

# A turn of the kernel takes 50 to 500 ns under most rules, so a call takes about a millisecond.
_TURNS = 1 << 13

_tags = itertools.count(1)


class Plan(NamedTuple):
    """How each level takes its share of a jump."""

    generations: int
    parity: int  # of the first generation, where the background strobes
    routine: Routine
    levels: NDArray[np.int64]

    @classmethod
    def of(
        cls, generations: int, transition: Transition, parity: int, top: int, last: Plan | None = None
    ) -> Plan:
        """Levels whose partial step is the same as in the `last` plan keep its tag, and so their results."""
        if last and last[:2] == (generations, parity) and len(last.levels) > top:
            return last
        levels = np.zeros((top + 1, PLAN), np.int64)
        lowest = lowest_bit(generations)
        for level in range(BASE_LEVEL + 1, top + 1):
            takes_half = generations >> level - 3 & 1
            levels[level, FIRST] = FULL if takes_half else PARTIAL
            levels[level, SECOND] = PARTIAL if takes_half and lowest < level - 3 else CENTRE
        levels[:, TAG] = next(_tags)
        if last and last.parity == parity:
            common_digits = lowest_bit(generations ^ last.generations | 1 << top)
            same = min(common_digits + 3, len(last.levels), len(levels))
            levels[:same, TAG] = last.levels[:same, TAG]
        return cls(generations, parity, base_case(transition, parity), levels)


class Jump:
    """`node` is of level 6 or more, and a full step of it is longer than the plan's."""

    def __init__(self, plan: Plan, node: int, level: int, step: int = PARTIAL) -> None:
        self.plan, self.level = plan, level
        self.seconds, self.collections = 0.0, 0
        self._frames = np.zeros((level + 2, FRAME), np.int32)
        self._frames[level, STEP], self._frames[level, NEXT], self._frames[level, NODE] = step, UNSPLIT, node
        self._progress = np.array([level, 0, 0])

    def run(self, table: Table) -> int | None:
        """The result, or None if there is more to do."""
        generations, _, routine, levels = self.plan
        remainder = generations % BASE_STEP
        kernels.run(*table.arrays, self._frames, levels, self._progress, routine.address, remainder, _TURNS)
        return int(self._frames[-1, PARTS]) if self._progress[LEVEL] > self.level else None

    @property
    def nodes(self) -> Nodes:
        """A view of the nodes in the frames at work, which a collection must keep and renumber."""
        self._frames[: self._progress[LEVEL]] = 0
        return self._frames[:, NODE:]

    @property
    def overhead(self) -> float:
        """The share of the work that went on partial steps, which a longer jump would do no more of."""
        full, partial = self._progress[[FULL_RESULTS, PARTIAL_RESULTS]].tolist()
        return float(partial / max(1, full + partial))
