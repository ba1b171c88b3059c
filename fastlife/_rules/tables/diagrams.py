"""Makes the decision diagram of a table's lines or of a tree, a whole level at a time.

Each line gets a small diagram of its own, in which node 0 of every level means "no match" and a last child
is the new state plus one. Neighbouring diagrams are then merged in pairs, the earlier winning, until one
is left. To keep the diagrams small until then, states of a neighbour that no line tells apart share a child.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.errors import LimitError
from fastlife._rules.model.table import CENTRE, DIAGRAM_ORDER, Diagram, Level, Line, Lines, Offset, RuleTree

# The most lines that a table may stand for, with bound variables and symmetries written out. This many take
# seconds.
MOST_CASES = 1 << 20
# The most children in all the nodes of a diagram, which then takes 128 MiB. Real tables have up to 20
# million.
MOST_CHILDREN = 1 << 25
# Bytes that sorting and merging take for each child.
_WORKING_BYTES = 48
# The most ways to match part of a line that `permute` may list. This many take seconds.
_MOST_PARTIAL_MATCHES = 1 << 22

_Numbers = NDArray[Any]
# A line with no variables: the numbers of its sets of states, the cell's first, and then its new state.
_Case = tuple[int, ...]
# For each way to match the neighbours so far, the numbers of the sets that are still unmatched, sorted.
_Unmatched = frozenset[tuple[int, ...]]


def of_lines(table: Lines, states: int) -> Diagram:
    offsets = [offset for offset in DIAGRAM_ORDER if offset == CENTRE or offset in table.neighbors]
    numbers: dict[frozenset[int], int] = {}
    cases = np.array(list(dict.fromkeys(_cases(table, states, offsets, numbers))), np.int64)
    require_room(len(numbers) * states)
    members = np.zeros((len(numbers), states), bool)
    for allowed, number in numbers.items():
        members[number, list(allowed)] = True
    _, examples, classes = np.unique(
        members[np.unique(cases[:, 1:-1])].T, axis=0, return_index=True, return_inverse=True
    )

    build = _in_any_order if table.symmetries is None else _in_order
    levels, below = build(cases, members[:, examples])
    top, roots = _tests(members, cases[:, 0], below)
    levels = [top, *levels]
    while len(roots) > 1:
        levels, roots = _merge_pairs(levels, roots)
    require_room(sum(map(len, levels)) * states)
    levels = [levels[0][roots], *(level[:, classes.ravel()] for level in levels[1:])]
    levels[-1] = levels[-1] - 1
    return reduced(offsets, levels)


def of_tree(tree: RuleTree) -> Diagram:
    """Return the diagram of a tree.

    A tree reads the cell last and a diagram reads it first, so the diagram has a copy of the tree for each
    state of the cell.
    """
    *upper, last = _reachable([tree.nodes[-1:], *[tree.nodes] * len(tree.neighbors)])
    outcomes, copy_of_state = distinct(last.T)
    copies: list[list[Level]] = [[] for _ in upper]
    counts, roots = [0] * len(upper), []
    for below in outcomes:
        for depth in reversed(range(len(upper))):
            level, below = distinct(below[upper[depth]])
            copies[depth].append(level)
            below = below + counts[depth]
            counts[depth] += len(level)
        roots.append(below[0])
        require_room(sum(counts) * last.shape[1])
    top = np.array(roots, np.int32)[np.newaxis, copy_of_state]
    return reduced([CENTRE, *tree.neighbors], [top, *map(np.concatenate, copies)])


def reduced(offsets: Sequence[Offset], levels: Sequence[Level]) -> Diagram:
    """The diagram with no equal or unused nodes, and no level for a neighbour that never matters."""
    kept: list[tuple[Offset, Level]] = []
    numbers = np.arange(levels[0].shape[1], dtype=np.int32)
    for offset, level in reversed(list(zip(offsets, _reachable(levels), strict=True))):
        children = numbers[level]
        if offset != CENTRE and (children == children[:, :1]).all():
            numbers = children[:, 0]
        else:
            children, numbers = distinct(children)
            kept.insert(0, (offset, children))
    return Diagram([offset for offset, _ in kept], [level for _, level in kept])


def distinct(rows: _Numbers) -> tuple[Level, Level]:
    """The different rows in an order that depends only on their contents, and where each row went."""
    rows = np.ascontiguousarray(rows, np.int32)
    _, firsts, places = np.unique(
        rows.view(f"V{rows[0].nbytes}")[:, 0], return_index=True, return_inverse=True
    )
    return rows[firsts], places.astype(np.int32)


def require_room(children: int) -> None:
    if children > MOST_CHILDREN:
        raise LimitError(
            f"the rule is too intricate: its decision diagram would pass {MOST_CHILDREN:,} entries"
        )
    memory.require(_WORKING_BYTES * children, "the rule's decision diagram")


def _reachable(levels: Sequence[Level]) -> list[Level]:
    """The levels with only the nodes that the first level leads to."""
    kept = [levels[0]]
    for level in levels[1:]:
        is_used = np.zeros(len(level), bool)
        is_used[kept[-1]] = True
        kept[-1] = (is_used.cumsum(dtype=np.int32) - 1)[kept[-1]]
        kept.append(level[is_used])
    return kept


def _cases(
    table: Lines, states: int, offsets: list[Offset], numbers: dict[frozenset[int], int]
) -> Iterator[_Case]:
    """Write out the bound variables and symmetries, with the cells in the order of `offsets`.

    Each new set of states is entered in `numbers`. The last cases say that an unmatched cell stays.
    """
    places = [table.neighbors.index(offset) for offset in offsets[1:]]
    orders = [[0, *(1 + order[at] for at in places)] for order in table.symmetries or [range(len(places))]]
    bindings = sum(math.prod(map(len, line.bound.values())) for line in table.lines)
    if bindings * len(orders) > MOST_CASES:
        raise LimitError(
            f"with its bound variables and symmetries written out, the table has {bindings * len(orders):,} "
            f"lines, and the limit is {MOST_CASES:,}"
        )
    anything = frozenset(range(states))
    staying = Line(("cell", *[anything] * len(places)), "cell", {"cell": tuple(range(states))})
    for line in (*table.lines, staying):
        for values in itertools.product(*line.bound.values()):
            value_of = dict(zip(line.bound, values, strict=True))
            sets = (frozenset([value_of[term]]) if isinstance(term, str) else term for term in line.inputs)
            inputs = [numbers.setdefault(allowed, len(numbers)) for allowed in sets]
            output = value_of[line.output] if isinstance(line.output, str) else line.output
            for order in orders:
                yield *[inputs[at] for at in order], output


def _tests(members: NDArray[np.bool_], sets: _Numbers, below: _Numbers) -> tuple[Level, _Numbers]:
    """A level whose nodes go on to `below` for the states in `sets`, and the node for each such pair."""
    pairs, nodes = np.unique(sets << 32 | below, return_inverse=True)
    require_room(len(pairs) * members.shape[1])
    level = members[pairs >> 32] * pairs.astype(np.int32)[:, np.newaxis]
    return np.pad(level, ((1, 0), (0, 0))), nodes + 1


def _in_order(cases: _Numbers, members: NDArray[np.bool_]) -> tuple[list[Level], _Numbers]:
    """The levels for the neighbours, and each case's node in the first of them."""
    levels: list[Level] = []
    nodes = cases[:, -1] + 1
    for sets in cases.T[-2:0:-1]:
        level, nodes = _tests(members, sets, nodes)
        levels.insert(0, level)
    return levels, nodes


def _in_any_order(cases: _Numbers, members: NDArray[np.bool_]) -> tuple[list[Level], _Numbers]:
    """Like `_in_order`, for cases whose neighbours may come in any order."""
    classes, listed = members.shape[1], 0
    rows: list[list[Sequence[int]]] = [[[0] * classes] for _ in cases.T[1:-1]]
    member_lists = members.tolist()

    @functools.cache
    def node(unmatched: _Unmatched, output: int) -> int:
        nonlocal listed
        if not unmatched or () in unmatched:
            return output + 1 if unmatched else 0
        listed += 8 * len(unmatched) + classes // 8
        if listed > _MOST_PARTIAL_MATCHES:
            raise LimitError("the rule is too intricate: its lines match in too many ways under permute")
        rests: dict[int, set[tuple[int, ...]]] = {}
        for sets in unmatched:
            for at, number in enumerate(sets):
                rests.setdefault(number, set()).add(sets[:at] + sets[at + 1 :])
        fits = list(zip(*(member_lists[number] for number in rests), strict=True))
        children = {
            fit: node(frozenset().union(*itertools.compress(rests.values(), fit)), output)
            for fit in dict.fromkeys(fits)
        }
        level = rows[-len(sets)]
        level.append([children[fit] for fit in fits])
        return len(level) - 1

    nodes = [node(frozenset([tuple(sorted(case[1:-1]))]), case[-1]) for case in cases.tolist()]
    return [np.array(level, np.int32) for level in rows], np.array(nodes)


def _merge_pairs(levels: list[Level], roots: _Numbers) -> tuple[list[Level], _Numbers]:
    """Merge the diagrams in pairs. The second of a pair applies only where the first has no match."""
    always_match: list[_Numbers] = [np.arange(levels[-1].max() + 1) > 0]
    for level in reversed(levels):
        always_match.insert(0, np.asarray(always_match[0][level].all(axis=1)))

    # On the way down, a merged node is known by its pair. The pair (0, 0) keeps node 0 in every level.
    roots = np.pad(roots, (2, len(roots) % 2))
    first, second = roots[0::2], roots[1::2]
    merged, children = [], 0
    for depth, is_final in enumerate(always_match):
        second = np.where(is_final[first] | (first == second), 0, second)
        pairs = np.where(first == 0, second, second.astype(np.int64) << 32 | first)
        if depth == len(levels):
            merged.append(pairs.astype(np.int32))
            break
        pairs, nodes = np.unique(pairs, return_inverse=True)
        merged.append(nodes.reshape(first.shape).astype(np.int32))
        children += len(pairs) * levels[depth].shape[1]
        require_room(children)
        first, second = levels[depth][pairs & 0xFFFFFFFF], levels[depth][pairs >> 32]

    for depth in range(len(levels), 0, -1):
        merged[depth], numbers = distinct(merged[depth])
        merged[depth - 1] = numbers[merged[depth - 1]]
    return merged[1:], merged[0][1:]
