"""Computes the result of one node after any number of generations, a little at a time."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells.nodes import Nodes
from fastlife._cells.words import lowest_bit
from fastlife._engines.hashlife import kernels
from fastlife._engines.hashlife.base_case import BaseCase, base_case
from fastlife._engines.hashlife.kernels import (
    BASE_CASES,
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
from fastlife._engines.hashlife.small_leaves import SMALL_LEVEL
from fastlife._engines.hashlife.table import Table
from fastlife._rules import Transition

# Seconds for one turn of the kernel's loop, at most, under most rules.
_TURN_SECONDS = 1e-6
# A call of the kernel takes at most this many seconds, so that Ctrl-C is prompt under the slowest rules too.
_LONGEST_CALL = 0.01
# Seconds for each row that a jump adds to the table.
_ROW_SECONDS = 7e-8
# Seconds for each result above the base case, most of which go on looking up its parts.
_RESULT_SECONDS = 1e-7
# Seconds for Python to call the kernel.
_CALL_SECONDS = 5e-6

_tags = itertools.count(1)


class Plan(NamedTuple):
    """The steps that each level of the tree takes in a jump of `generations`.

    `levels` has a row of FIRST, SECOND and TAG for each level. A *tag* is a number that identifies the
    level's partial step. A node's partial result is valid only while the node has that tag.
    """

    generations: int
    parity: int  # of the jump's first generation if the background strobes, and otherwise 0
    base_case: BaseCase
    levels: NDArray[np.int64]

    @classmethod
    def of(
        cls,
        generations: int,
        transition: Transition,
        parity: int,
        top: int,
        last: Plan | None = None,
    ) -> Plan:
        """The plan for a jump of a node whose level is at most `top`.

        A level whose partial step is the same as in the `last` plan keeps its tag, and so its stored results.
        """
        if last and last[:2] == (generations, parity) and len(last.levels) > top:
            return last
        levels = np.zeros((top + 1, PLAN), np.int64)
        lowest = lowest_bit(generations)
        for level in range(SMALL_LEVEL + 2, top + 1):
            takes_half = generations >> level - 3 & 1
            levels[level, FIRST] = FULL if takes_half else PARTIAL
            levels[level, SECOND] = PARTIAL if takes_half and lowest < level - 3 else CENTRE
        levels[:, TAG] = next(_tags)
        if last and last.parity == parity:
            common_digits = lowest_bit(generations ^ last.generations | 1 << top)
            same = min(common_digits + 3, len(last.levels), len(levels))
            levels[:same, TAG] = last.levels[:same, TAG]
            return cls(generations, parity, last.base_case, levels)
        return cls(generations, parity, base_case(transition, parity), levels)


class Jump:
    """The computation of one node's result, which can be paused.

    The node must have level 6 or more, and its full step must be longer than the plan's generations.
    """

    def __init__(self, plan: Plan, node: int, level: int, step: int = PARTIAL) -> None:
        self.plan, self.level = plan, level
        self.seconds, self.collections = 0.0, 0  # The seconds are estimated from counted work.
        self._frames = np.zeros((level + 2, FRAME), np.int32)
        self._frames[level, STEP], self._frames[level, NEXT], self._frames[level, NODE] = step, UNSPLIT, node
        self._progress = np.array([level, 0, 0, 0])

    def run(self, table: Table, seconds: float = _LONGEST_CALL) -> int | None:
        """Work for at most about `seconds`. Return the result, or None if there is more to do."""
        turns = 1 + int(min(seconds, _LONGEST_CALL) / _TURN_SECONDS)
        generations, _, base, levels = self.plan
        routine = base.address, base.words.ctypes.data
        remainder = generations % (1 << table.leaf_level - 1)
        rows, results = table.used, sum(self._results)
        self._progress[BASE_CASES] = 0
        kernels.run(*table.arrays, self._frames, levels, self._progress, routine, remainder, turns)
        rows, results = table.used - rows, sum(self._results) - results
        self.seconds += _CALL_SECONDS + rows * _ROW_SECONDS + results * _RESULT_SECONDS
        self.seconds += self._progress.item(BASE_CASES) * base.seconds
        return int(self._frames[-1, PARTS]) if self._progress[LEVEL] > self.level else None

    @property
    def nodes(self) -> Nodes:
        """A view of the nodes in the frames at work, which a collection must keep and renumber."""
        self._frames[: self._progress[LEVEL]] = 0
        return self._frames[:, NODE:]

    @property
    def overhead(self) -> float:
        """The share of the computed results that were partial. A longer jump needs no more partial ones."""
        full, partial = self._results
        return partial / max(1, full + partial)

    @property
    def _results(self) -> tuple[int, int]:
        return self._progress.item(FULL_RESULTS), self._progress.item(PARTIAL_RESULTS)
