"""The HashLife engine, which keeps the root of the tree, edits it, and chooses the lengths of its jumps.

All seconds here are estimates from counted work, so that a run always takes the same jumps.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from fastlife._base.array_types import Bytes, Integers
from fastlife._base.errors import LimitError
from fastlife._cells import LIMIT, Box, Cells, Tree
from fastlife._cells.box import WHOLE_PLANE
from fastlife._cells.nodes import LEAF, LEAF_LEVEL, in_fours, leaves_of, states_of
from fastlife._cells.tiles import check_within_plane, unique_keys
from fastlife._cells.tree import leaves_in
from fastlife._engines.base.engine import Engine, NoRoomError
from fastlife._engines.base.job import Costs, Job
from fastlife._engines.base.measures import Measure
from fastlife._engines.base.problem import PLANE, Options, Problem
from fastlife._engines.hashlife.audit import Audit
from fastlife._engines.hashlife.jump import Jump, Plan
from fastlife._engines.hashlife.table import Table
from fastlife._engines.plane.engine import PackedPlane

# The bounds on a pass, in seconds. Between them, a pass takes a quarter of the time spent so far.
# A longer jump spans several passes.
SHORTEST_PASS, LONGEST_PASS = 0.001, 0.1
# Jumps grow until they take about this many seconds, so that progress shows and an interrupt loses little.
JUMP_SECONDS = 0.25
# A jump is also kept within this many times the time spent so far, so that an abandoned trial loses little.
JUMP_RATIO = 3
# A jump grows, whatever its seconds, while more than this share of its work goes on partial steps.
MOST_OVERHEAD = 0.05
# The generations of the first jump: few, so that little is lost on a chaotic pattern.
# The *stride* is the length that the engine has chosen for its next jump.
FIRST_STRIDE = 64
# A jump is at most this many times as long as the one before, as its cost may grow faster than its length.
MOST_GROWTH = 16
# Seconds for Python to start and finish a jump.
FIXED_SECONDS = 3e-5
# Seconds to count the cells of a small tree.
COUNT_SECONDS = 4e-4
# The engine raises NoRoomError if its table has been collected more often than this since jumps last grew,
# and more than MOST_JUMPS jumps remain.
MOST_COLLECTIONS = 500
# A number of jumps that would take years.
MOST_JUMPS = 1 << 40
# From this level up, a root's quarters are whole tiles.
_SMALLEST_ROOT = 6

Result = TypeVar("Result")


class _Root(NamedTuple):
    """The root node, with all that changes along with it, so that one assignment replaces everything."""

    table: Table
    node: int
    level: int
    centre: tuple[int, int]
    elapsed: int

    def tree(self) -> Tree:
        half = 1 << self.level - 1
        return self.table.tree(self.node, self.level, (self.centre[0] - half, self.centre[1] - half))

    def padded(self, level: int) -> _Root:
        """A root of at least `level`, with this root's cells in its middle."""
        if level <= self.level:
            return self
        return self._replace(node=self.table.add_padded(self._quarters(), self.level, level), level=level)

    def trimmed(self) -> _Root:
        """The smallest root that has this root's centre and all its cells."""
        fields, quarters, level = self.table.fields, self._quarters(), self.level
        while level > _SMALLEST_ROOT:
            children = fields.take(quarters, axis=0).tolist()
            inner = [row[3 - quadrant] for quadrant, row in enumerate(children)]
            if sum(sum(row[:4]) for row in children) > sum(inner):
                break
            quarters, level = inner, level - 1
        return self._replace(node=self.table.add_padded(quarters, level, level), level=level)

    def covering(self, box: Box) -> _Root:
        """A root with this root's cells, which is large enough to cover `box`."""
        reach = max(abs(edge - middle) for edge, middle in zip(box, 2 * self.centre, strict=True))
        return self.padded(reach.bit_length() + 1)

    def _quarters(self) -> list[int]:
        quarters: list[int] = self.table.fields[self.node, :4].tolist()
        return quarters


class HashLife(Engine):
    """Radius-1 rules on the plane. Nothing is compiled until the first step or edit."""

    backend = "hashlife"
    max_radius: ClassVar = {PLANE: 1}
    rival, compile_seconds = PackedPlane, 4.0

    @classmethod
    def costs(cls, job: Job) -> Costs:
        """The cost of a stop alone. The other costs depend on the cells, so they are given as 0."""
        return Costs(0.0, 0.0, FIXED_SECONDS if job.measure is Measure.CELLS else COUNT_SECONDS)

    def __init__(self, problem: Problem, cells: Cells, options: Options) -> None:
        super().__init__(problem, cells, options)
        self._root: _Root | None = None
        tree = Tree.of(Tree.of(cells).compact().with_layers(self.layers))
        self._view: tuple[_Root | None, Tree] = None, tree
        self._jump: Jump | None = None  # a jump that the last pass left unfinished
        self._plan: Plan | None = None
        self._stride, self._seconds = FIRST_STRIDE, 0.0
        self._longest_jump = 0  # in generations
        self._collections = 0  # since a jump of that length was first finished

    @property
    def elapsed(self) -> int:
        return self._root.elapsed if self._root else 0

    @property
    def work(self) -> float:
        return self._seconds

    @property
    def depth(self) -> int:
        # The generations of a verified pass. A jump of 21 takes full, partial and centre steps.
        return 21

    @property
    def under_way(self) -> int:
        return self._jump.plan.generations if self._jump else 0

    def cells(self) -> Tree:
        if self._root is not None and self._root is not self._view[0]:
            self._view = self._root, self._root.tree()
        return self._view[1]

    def advance(self, limit: int) -> None:
        jump, self._jump = self._jump, None  # so that an error or an interrupt drops the jump
        if not self._started().node:
            self._root = self._started()._replace(elapsed=self.elapsed + limit)
            return
        if self._collections > MOST_COLLECTIONS and limit > MOST_JUMPS * self._longest_jump:
            self._collections = 0
            raise self._started().table.no_room()
        if jump is None or jump.plan.generations > limit:
            jump = self._with_room(lambda root: self._start_jump(root, min(limit, self._stride)))
        try:
            result = self._work_on(jump)
            if result is None:
                self._jump = jump
            else:
                self._finish(jump, result)
        except LimitError:
            # A shorter jump holds fewer nodes, and stops nearer to the edge of the plane.
            if jump.plan.generations == 1:
                raise
            self._stride = 1 << max(0, jump.plan.generations.bit_length() - 3)

    def write(self, top: int, left: int, board: Cells) -> None:
        self._jump = None
        self._root = self._with_room(lambda root: _edited(root, board.extent().moved(top, left), board))

    def write_points(self, rows: Integers, columns: Integers, states: Bytes) -> None:
        if len(rows):
            box = Box(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)
            check_within_plane(box)
            self._jump = None
            self._root = self._with_room(lambda root: _with_points(root.covering(box), rows, columns, states))

    def audit(self, pick: Random, is_late: Callable[[], bool]) -> None:
        if self._root and self._plan:
            Audit(self, self._root.table, self._plan, is_late).run(pick)

    def _start_jump(self, root: _Root, generations: int) -> Jump:
        transition = self.problem.transition
        # Results are kept for steps from even generations. If the background strobes and the generation is
        # odd, a jump of one generation comes first.
        parity = int(transition.background(self.generation) != transition.background(0))
        generations = 1 if parity else generations
        # The cells must stay within the result, which is the central half.
        root = root.padded(max(root.level + 2, generations.bit_length() + 3))
        self._plan = Plan.of(generations, transition, parity, root.level, self._plan)
        return Jump(self._plan, root.node, root.level)

    def _work_on(self, jump: Jump) -> int | None:
        """Work on `jump` for one pass. Return its result, or None if it is unfinished."""
        allowed = min(max(SHORTEST_PASS, self._seconds / 4), LONGEST_PASS)
        table, start, result = self._started().table, jump.seconds, None
        while result is None and jump.seconds - start < allowed:
            if table.is_full and not table.grow():
                table = self._collect(jump).table
            result = jump.run(table, allowed)
        self._seconds += jump.seconds - start
        return result

    def _finish(self, jump: Jump, result: int) -> None:
        root, generations = self._started(), jump.plan.generations
        root = root._replace(node=result, level=jump.level - 1, elapsed=root.elapsed + generations).trimmed()
        if max(map(abs, root.centre)) + (1 << root.level - 1) > LIMIT:
            box = root.tree().bbox()
            if box and box.intersection(WHOLE_PLANE) != box:
                raise LimitError("the pattern has reached the edge of the plane, where coordinates are ±2^62")
        self._root = root
        if generations > self._longest_jump:
            self._longest_jump, self._collections = generations, 0
        if generations == self._stride:
            self._stride = _next_stride(jump, min(JUMP_SECONDS, SHORTEST_PASS + JUMP_RATIO * self._seconds))

    def _started(self) -> _Root:
        """The root, which is built from the starting cells on first use."""
        if self._root is None:
            tree, table = self._view[1], Table(self.problem.transition, self.options.max_memory)
            tree = tree.raised(_SMALLEST_ROOT)
            (top, left), half = tree.corner, 1 << tree.level - 1
            self._root = _Root(table, table.add_tree(tree), tree.level, (top + half, left + half), 0)
        return self._root

    def _with_room(self, action: Callable[[_Root], Result]) -> Result:
        """Return `action(root)`. If the table runs out of room, collect its garbage and try once more."""
        root = self._started()
        try:
            return action(root)
        except NoRoomError:
            return action(self._collect())

    def _collect(self, jump: Jump | None = None) -> _Root:
        """Move to a table without garbage, keeping the nodes that `jump` is using. Return the new root."""
        root = self._started()
        at_work = jump.nodes if jump else np.empty(0, np.int32)
        table, nodes = root.table.collected(np.append(at_work, root.node))
        self._root = root._replace(table=table, node=int(nodes[-1]))
        self.cells()  # Renew the view, which would otherwise keep the old table in memory.
        self._collections += 1
        if jump:
            at_work[...] = nodes[:-1].reshape(at_work.shape)
            jump.collections += 1
        return self._root


def _next_stride(jump: Jump, seconds: float) -> int:
    """The generations of the jump after `jump`, which should take about so many `seconds`."""
    stride = jump.plan.generations
    if jump.collections > 2:  # Results are being lost before they are used again.
        return max(1, stride // 2)
    if jump.seconds < JUMP_SECONDS / MOST_GROWTH and stride > LIMIT:
        return stride**2  # A pattern that stays on the plane for so long is almost surely periodic.
    growth, overhead = 1, 0 if jump.collections else jump.overhead
    while growth < MOST_GROWTH and (2 * growth * jump.seconds < seconds or overhead > growth * MOST_OVERHEAD):
        growth *= 2
    if growth == 1 and jump.seconds > 8 * JUMP_SECONDS and jump.overhead < MOST_OVERHEAD / 4:
        return max(1, stride // 2)
    return stride * growth


def _edited(root: _Root, box: Box, board: Cells) -> _Root:
    """A root in which `board` replaces the cells in `box`.

    Only the leaves under `box` are made again, and the nodes on the way from them to the root.
    """
    root = root.covering(box)
    tree = root.tree()
    area = tree.leaves_round(box)
    bitmap = tree.read(area)
    bitmap.paste(box.top - area.top, box.left - area.left, board)
    nodes = root.table.add_leaves(leaves_in(bitmap).reshape(-1, tree.layers, LEAF))
    for level, (grid, met) in enumerate(reversed(list(tree.nodes_under(box))), LEAF_LEVEL + 1):
        grid[met] = nodes.reshape(grid[met].shape)
        nodes = root.table.add(level, in_fours(grid).reshape(-1, 4))
    return root._replace(node=int(nodes[0])).trimmed()


def _with_points(root: _Root, rows: Integers, columns: Integers, states: Bytes) -> _Root:
    """A root in which the listed cells are set. `root` must cover the cells.

    Their leaves are made again, and then the nodes above those, a level at a time.
    """
    tree = root.tree()
    # Distances from the corner may pass 63 bits in cells, but not in leaves.
    (top, down), (left, across) = (divmod(start, LEAF) for start in tree.corner)
    rows, columns = rows - down, columns - across
    keys, leaf_of = unique_keys(rows // LEAF - top, columns // LEAF - left)
    places = []  # for the changed nodes of each level: the parent among the next level's, and the quadrant
    for _ in tree.branches:
        quadrants = 2 * (keys[:, 0] & 1) + (keys[:, 1] & 1)
        keys, parents = unique_keys(keys[:, 0] >> 1, keys[:, 1] >> 1)
        places.append((parents, quadrants))

    nodes, children = np.array([root.node], np.int32), []
    for place in reversed(places):
        children.append(root.table.fields[nodes, :4])
        nodes = children[-1][place]

    cells = states_of(tree.leaves[nodes])
    cells[leaf_of, rows % LEAF, columns % LEAF] = states
    nodes = root.table.add_leaves(leaves_of(cells, tree.layers))
    for level, place in enumerate(places, LEAF_LEVEL + 1):
        children[-1][place] = nodes
        nodes = root.table.add(level, children.pop())
    return root._replace(node=int(nodes[0])).trimmed()
