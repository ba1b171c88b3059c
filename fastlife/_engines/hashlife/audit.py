"""Checks the results that are stored in HashLife's table, few of which a verified pass would reach.

The results of nodes of 32 x 32 cells are compared with the reference. A larger result is computed again from
the results of the level below, so if every result is checked, every result is right. A few results are also
computed again in a new table, in smaller and uneven jumps. When time is short, each check takes a random
sample.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random

import numpy as np

from fastlife._base.errors import VerificationError
from fastlife._cells import Tree, nodes
from fastlife._cells.nodes import LEAF, TILE_LEVEL, Nodes
from fastlife._engines.base.engine import Engine
from fastlife._engines.hashlife.jump import Jump, Plan
from fastlife._engines.hashlife.kernels import FULL, PARTIAL, TAG, UNKNOWN
from fastlife._engines.hashlife.table import Table
from fastlife.reference._arrays import step_interior

# The most rows of the table that one audit looks at.
SAMPLED_ROWS = 1 << 16
# How many results of tiles, and of larger nodes, are checked between two looks at the clock: about 2 ms.
TILE_BATCH, LARGER_BATCH = 64, 64
# How many results of each step are computed again in smaller jumps.
REPEATS = 2
# The highest level that is checked. The cells of a larger node may have no valid coordinates.
REPEATED_LEVEL = 60


class Audit:
    """One check of the results in `table`. Only the partial results with the tags of `plan` are checked."""

    def __init__(self, engine: Engine, table: Table, plan: Plan, is_late: Callable[[], bool]) -> None:
        self._engine, self._table, self._plan, self._is_late = engine, table, plan, is_late

    def run(self, pick: Random) -> None:
        """Raise VerificationError if a result is wrong."""
        table, random = self._table, np.random.default_rng(pick.getrandbits(64))
        sample = random.choice(table.used, min(table.used, SAMPLED_ROWS), replace=False).astype(np.int32)
        levels = table.arrays.levels[sample]
        highest = min(len(self._plan.levels) - 1, REPEATED_LEVEL)
        sample = sample[(levels >= TILE_LEVEL) & (levels <= highest)]
        levels, checks = table.arrays.levels[sample], []
        for step in (FULL, PARTIAL):
            known = table.fields[sample, step] != UNKNOWN
            if step == PARTIAL:
                known &= table.arrays.rows[sample, 3] == self._plan.levels[levels, TAG]
            tiles, larger = sample[known & (levels == TILE_LEVEL)], sample[known & (levels > TILE_LEVEL)]
            checks += [self._check_tiles(tiles, step), self._check_from_halves(larger, step)]
            checks.append(self._repeat_in_smaller_jumps(larger[:REPEATS], step))
        # Each check is a generator that yields after a little work. The checks take turns, and each gets at
        # least one turn, however late it is.
        while checks:
            checks = [check for check in checks if next(check, False) and not self._is_late()]

    def _generations(self, level: int, step: int) -> int:
        return 1 << level - 2 if step == FULL else self._plan.generations % (1 << level - 2)

    def _first_generation(self, step: int) -> int:
        """A generation with the parity of the one from which this kind of `step` starts."""
        return self._plan.parity if step == PARTIAL else 0

    def _check_tiles(self, sample: Nodes, step: int) -> Iterator[bool]:
        transition, first = self._engine.problem.transition, self._first_generation(step)
        generations = self._generations(TILE_LEVEL, step)
        for start in range(0, len(sample), TILE_BATCH):
            batch, tree = sample[start : start + TILE_BATCH], self._table.tree(0, TILE_LEVEL, (0, 0))
            states = nodes.states_of(tree.bits_of(batch)) ^ np.uint8(transition.background(first))
            for _ in range(generations):
                states = step_interior(states, transition)
            centre = slice(LEAF // 2 - generations, LEAF + LEAF // 2 - generations)
            expected = states[:, centre, centre] ^ np.uint8(transition.background(first + generations))
            found = nodes.states_of(tree.leaves[self._table.fields[batch, step]])
            for _, row, column in np.argwhere(found != expected)[:1].tolist():
                raise self._error(TILE_LEVEL, row, column)
            yield True

    def _check_from_halves(self, sample: Nodes, step: int) -> Iterator[bool]:
        table = self._table
        plan = self._plan if step == PARTIAL else self._even_plan()
        for count, node in enumerate(sample.tolist(), 1):
            level, stored = int(table.arrays.levels[node]), int(table.fields[node, step])
            # The jump does not finish in one call if the table is full, or if a collection has removed the
            # results below this one. The node is then left unchecked.
            result = Jump(plan, node, level, step).run(table)
            if result is None:
                yield True
            elif result != stored:
                self._compare(level, self._tree(stored, level - 1), self._tree(result, level - 1))
            if count % LARGER_BATCH == 0:
                yield True

    def _repeat_in_smaller_jumps(self, sample: Nodes, step: int) -> Iterator[bool]:
        engine = self._engine
        for node in sample.tolist():
            level = int(self._table.arrays.levels[node])
            problem = engine.problem._replace(generation=self._first_generation(step))
            stored = self._tree(int(self._table.fields[node, step]), level - 1)
            twin = type(engine)(problem, self._tree(node, level), engine.options)
            generations, start = self._generations(level, step), 1 << level - 2
            while twin.elapsed < generations:
                twin.advance(min(generations // 3 + 1, generations - twin.elapsed))
                yield True
            self._compare(level, stored, Tree.of(twin.cells()).framed((start, start), level - 1))

    def _even_plan(self) -> Plan:
        return Plan.of(self._plan.generations, self._engine.problem.transition, 0, len(self._plan.levels) - 1)

    def _tree(self, node: int, level: int) -> Tree:
        return self._table.tree(node, level, (0, 0))

    def _compare(self, level: int, found: Tree, expected: Tree) -> None:
        """Raise VerificationError if two results of a node of `level` differ, naming a cell that differs."""
        row = column = 0
        for below in reversed(range(TILE_LEVEL, level)):
            corners = [
                (row + i * (1 << below), column + j * (1 << below)) for i, j in nodes.QUADRANTS.tolist()
            ]
            for corner in corners[: 1 if below == level - 1 else 4]:
                if _square(found, corner, below) != _square(expected, corner, below):
                    row, column = corner
                    break
            else:
                return
        ours, theirs = (_square(tree, (row, column), TILE_LEVEL) for tree in (found, expected))
        differs = ours.read(ours.square).to_states() != theirs.read(ours.square).to_states()
        down, across = np.argwhere(differs)[0]
        raise self._error(level, row + int(down), column + int(across))

    def _error(self, level: int, row: int, column: int) -> VerificationError:
        error = VerificationError(self._engine.generation, (row, column))
        error.add_note(f"The cell is counted within a square of side 2^{level - 1} in HashLife's table.")
        return error


def _square(tree: Tree, corner: tuple[int, int], level: int) -> Tree:
    """The square of `level` at `corner`, where `corner` is measured from the tree's own corner."""
    return tree.moved(-tree.corner[0], -tree.corner[1]).framed(corner, level)
