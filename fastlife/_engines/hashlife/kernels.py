"""The hash table and the recursion.

A node is the number of a row of 32 bytes. A leaf has a row for each layer, and a branch has one:

    int32     0    1     2    3     4       5         6    7
            | nw | ne  | sw | se  | FULL  | PARTIAL | the tag of the partial step |
    int64     north      south      results           tag

Rows are filled in order, so that nodes made together lie together. They are found through `slots`, by
linear probing. A slot holds a node in its low bits, and above them the rest of the node's hash, so a
probe seldom reads a row in vain. The top bit of a hash says whether it is a leaf's.

The recursion keeps its call stack in an array, with a *frame* for each level. So the kernel can return at
any time, and go on later.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._jit import inline, lean_kernel, plain_loops
from fastlife._kernels.calls import call
from fastlife._kernels.pointers import Pointer, address_of, offset, pointer, pointer_at, prefetch

# Bytes in a row of the table, which holds one layer of a leaf of 16 x 16 cells.
ROW_BYTES = 32
# Positions in a table's `sizes`: the rows in use, the rows that a leaf takes, and the level of the leaves.
USED, LEAF_ROWS, LOWEST_LEVEL = range(3)
# Each node's level is recorded in a byte, so any higher level is recorded as this one.
HIGH_LEVEL = 255
# The steps that a node can be asked for. CENTRE takes no generations, and gives the node's central half.
# FULL and PARTIAL are also the places of their results in a row, seen as int32.
FULL, PARTIAL, CENTRE = 4, 5, 6
# In place of a result that has not been computed.
UNKNOWN = -1
# Positions in a frame: the step that the node is asked for, the number of the next of its 13 parts, the node,
# and the parts. Each part is replaced by its result once that is known. FRAME is a frame's length.
STEP, NEXT, NODE, PARTS, FRAME = 0, 1, 2, 3, 16
# The value at NEXT before the node's first nine parts have been found.
UNSPLIT = -1
# Positions in a level's row of a plan: the step that a partial step asks of the first nine parts, the step
# that it asks of the last four, and the partial step's tag. PLAN is the row's length.
FIRST, SECOND, TAG, PLAN = 0, 1, 2, 3
# Positions in a jump's `progress`: the level at work, how many full and partial results were computed above
# the base case, and how many base cases.
LEVEL, FULL_RESULTS, PARTIAL_RESULTS, BASE_CASES = range(4)
# The most nodes that the recursion makes between two looks at the room that is left.
NODES_AT_ONCE = 16

# A branch's two pairs of children, and its hash.
_Key = tuple[int, int, Any]


class _Table(NamedTuple):
    words: Pointer
    levels: Pointer
    slots: Pointer
    mask: int
    used: Pointer
    leaf_rows: int
    leaf_level: int


@inline
def _table(rows: Integers, levels: NDArray[np.uint8], slots: NDArray[np.uint32], sizes: Integers) -> _Table:
    arrays = pointer(rows), pointer(levels), pointer(slots)
    return _Table(*arrays, len(slots) - 1, pointer(sizes), sizes[LEAF_ROWS], sizes[LOWEST_LEVEL])


@inline
def _mix(north: int, south: int) -> Any:
    mixed = np.uint64(north) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(south) * np.uint64(0xC2B2AE3D27D4EB4F)
    return (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)


@inline
def _leaf_hash(words: Pointer, rows: int) -> Any:
    """The hash of a leaf, with its top bit set, or 0 if the leaf is empty."""
    mixed, cells = 0, 0
    for index in range(0, 4 * rows, 2):
        mixed = np.int64(_mix(words[index] ^ mixed, words[index + 1]))  # type: ignore[assignment]
        cells |= words[index] | words[index + 1]
    return (mixed >> 33 & 0x7FFFFFFF | 1 << 31) if cells else 0


@inline
def _branch(table: _Table, level: int, key: _Key) -> int:
    """The node with these children, which is made if it is new."""
    north, south, code = key
    if north | south == 0:
        return 0
    words, slots = table.words, table.slots
    place, mark = code & table.mask, code & ~table.mask
    while slots[place]:
        node: int = slots[place] ^ mark
        if node <= table.mask and words[4 * node] == north and words[4 * node + 1] == south:
            return node
        place = place + 1 & table.mask
    fresh: int = table.used[0]
    table.used[0], table.levels[fresh], slots[place] = fresh + 1, min(level, HIGH_LEVEL), mark | fresh
    row = offset(words, 4 * fresh)
    row[0], row[1], row[2], row[3] = north, south, UNKNOWN, 0  # UNKNOWN fills both results
    return fresh


@inline
def _leaf(table: _Table) -> int:
    """The node for the leaf whose cells were written to the first free rows. A new leaf keeps those rows."""
    fresh: int = table.used[0]
    cells, slots = offset(table.words, 4 * fresh), table.slots
    code = _leaf_hash(cells, table.leaf_rows)
    if code == 0:
        return 0
    place, mark = code & table.mask, code & ~table.mask
    while slots[place]:
        node: int = slots[place] ^ mark
        if node <= table.mask:
            difference = 0
            for index in range(4 * table.leaf_rows):
                difference |= cells[index] ^ table.words[4 * node + index]
            if difference == 0:
                return node
        place = place + 1 & table.mask
    table.used[0], table.levels[fresh], slots[place] = fresh + table.leaf_rows, table.leaf_level, mark | fresh
    return fresh


@inline
def _pair(west: int, east: int) -> Any:
    return np.int64(west) | np.int64(east) << 32


@inline
def _inner(west: int, east: int) -> int:
    """The pair of nodes that meet in the middle when the pairs `west` and `east` lie side by side."""
    return west >> 32 | east << 32


@inline
def _key(table: _Table, north: int, south: int) -> _Key:
    """The key of the branch with these two pairs of children.

    The branch's slot is prefetched, so make all the keys of a turn before looking any of them up.
    """
    code = np.int64(_mix(north, south) >> np.uint64(33))
    prefetch(table.slots, code & table.mask)
    return north, south, code


@inline
def _split(table: _Table, level: int, node: int, parts: Pointer) -> None:
    """Write a node's first nine parts, of `level`, to `parts`. The four at the corners are its children."""
    words = table.words
    north, south = words[4 * node], words[4 * node + 1]
    nw, ne, sw, se = north & 0xFFFFFFFF, north >> 32, south & 0xFFFFFFFF, south >> 32
    upper, lower = _inner(words[4 * nw + 1], words[4 * ne + 1]), _inner(words[4 * sw], words[4 * se])
    top = _key(table, _inner(words[4 * nw], words[4 * ne]), upper)
    left = _key(table, words[4 * nw + 1], words[4 * sw])
    middle = _key(table, upper, lower)
    right = _key(table, words[4 * ne + 1], words[4 * se])
    bottom = _key(table, lower, _inner(words[4 * sw + 1], words[4 * se + 1]))
    parts[0], parts[1], parts[2] = nw, _branch(table, level, top), ne
    parts[3], parts[4] = _branch(table, level, left), _branch(table, level, middle)
    parts[5] = _branch(table, level, right)
    parts[6], parts[7], parts[8] = sw, _branch(table, level, bottom), se


@inline
def _regroup(table: _Table, level: int, parts: Pointer) -> None:
    """Find the last four parts, from the results of the first nine."""
    west, east = _pair(parts[3], parts[4]), _pair(parts[4], parts[5])
    nw, ne = _key(table, _pair(parts[0], parts[1]), west), _key(table, _pair(parts[1], parts[2]), east)
    sw, se = _key(table, west, _pair(parts[6], parts[7])), _key(table, east, _pair(parts[7], parts[8]))
    parts[9], parts[10] = _branch(table, level, nw), _branch(table, level, ne)
    parts[11], parts[12] = _branch(table, level, sw), _branch(table, level, se)


@inline
def _remember(table: _Table, node: int, step: int, tag: int, result: int) -> None:
    pointer_at(np.int32, address_of(table.words))[8 * node + step] = result
    if step == PARTIAL:
        table.words[4 * node + 3] = tag


@inline
def _recall(table: _Table, node: int, step: int, tag: int) -> int:
    """The stored result of a node's `step`, or UNKNOWN."""
    if step == FULL or (step == PARTIAL and table.words[4 * node + 3] == tag):
        return int(pointer_at(np.int32, address_of(table.words))[8 * node + step])
    return UNKNOWN if node else 0


@inline
def _base_result(table: _Table, routine: tuple[int, int], node: int, generations: int) -> int:
    start = address_of(table.words)
    leaves = pointer_at(np.int32, start + ROW_BYTES * node)
    nw, ne = start + ROW_BYTES * leaves[0], start + ROW_BYTES * leaves[1]
    sw, se = start + ROW_BYTES * leaves[2], start + ROW_BYTES * leaves[3]
    call(routine[0], nw, ne, sw, se, start + ROW_BYTES * table.used[0], generations, routine[1])
    return _leaf(table)


@inline
def _centre(table: _Table, level: int, node: int) -> int:
    words = table.words
    children = pointer_at(np.int32, address_of(words) + ROW_BYTES * node)
    north = _inner(words[4 * children[0] + 1], words[4 * children[1] + 1])
    south = _inner(words[4 * children[2]], words[4 * children[3]])
    return _branch(table, level - 1, _key(table, north, south))


@inline
def _frame(frames: NDArray[np.int32], level: int) -> Pointer:
    return offset(pointer(frames), FRAME * level)


@inline
def _plan(plans: Integers, level: int) -> Pointer:
    return offset(pointer(plans), PLAN * level)


@lean_kernel
def run(
    rows: Integers,
    levels: NDArray[np.uint8],
    slots: NDArray[np.uint32],
    sizes: Integers,
    frames: NDArray[np.int32],
    plans: Integers,
    progress: Integers,
    routine: tuple[int, int],
    remainder: int,
    turns: int,
) -> None:
    """Go on with a jump for so many `turns` of the loop, or until the jump ends or the table is full.

    `routine` has the addresses of the base case's code and memory. `remainder` is the generations of the base
    case's partial step. The jump's result ends up as the first part of the last frame.
    """
    table, level, top = _table(rows, levels, slots, sizes), progress[LEVEL], len(frames) - 2
    last_row = len(rows) - NODES_AT_ONCE * table.leaf_rows
    base_step = 1 << table.leaf_level - 1  # the generations of the base case's full step
    while level <= top and turns > 0 and table.used[0] <= last_row:
        turns -= 1
        frame, plan = _frame(frames, level), _plan(plans, level)
        parts, place = offset(frame, PARTS), int(np.int64(frame[NEXT]))
        if place == UNSPLIT:
            _split(table, level - 1, frame[NODE], parts)
            place = 0
        elif place == 9:
            _regroup(table, level - 1, parts)
        stop = 9 if place < 9 else 13
        step = FULL if frame[STEP] == FULL else plan[FIRST if place < 9 else SECOND]
        tag = _plan(plans, level - 1)[TAG]  # of the parts
        while place < stop:
            part = int(np.int64(parts[place]))
            result = _recall(table, part, step, tag)
            if result == UNKNOWN:
                if level == table.leaf_level + 2:
                    generations = base_step if step == FULL else remainder if step == PARTIAL else 0
                    result = _base_result(table, routine, part, generations)
                    if step != CENTRE:
                        progress[BASE_CASES] += 1
                        _remember(table, part, step, tag, result)
                elif step == CENTRE:
                    result = _centre(table, level - 1, part)
                else:
                    break
            parts[place] = result
            place += 1
        frame[NEXT] = place
        if place < stop:  # A part's result is unknown, so the level below computes it.
            level -= 1
            child = _frame(frames, level)
            child[STEP], child[NEXT], child[NODE] = step, UNSPLIT, parts[place]
        elif place == 13:  # The node's result is complete, and replaces a part on the level above.
            key = _key(table, _pair(parts[9], parts[10]), _pair(parts[11], parts[12]))
            result = _branch(table, level - 1, key)
            _remember(table, frame[NODE], frame[STEP], plan[TAG], result)
            progress[FULL_RESULTS if frame[STEP] == FULL else PARTIAL_RESULTS] += 1
            level += 1
            parent = _frame(frames, level)
            parent[PARTS + parent[NEXT]] = result
            parent[NEXT] += 1
    progress[LEVEL] = level


@lean_kernel
@plain_loops
def add(
    rows: Integers,
    levels: NDArray[np.uint8],
    slots: NDArray[np.uint32],
    sizes: Integers,
    level: int,
    contents: Integers,
    nodes: NDArray[np.int32],
) -> int:
    """Write to `nodes` the node for each row of `contents`, which holds leaves' cells or branches' children.

    Returns how many nodes there was room for.
    """
    table, width = _table(rows, levels, slots, sizes), contents.shape[1]
    for index in range(len(nodes)):
        if table.used[0] + table.leaf_rows > len(rows):
            return index
        given = offset(pointer(contents), width * index)
        if level == table.leaf_level:
            for word in range(width):
                table.words[4 * table.used[0] + word] = given[word]
            pointer(nodes)[index] = _leaf(table)
        else:
            pointer(nodes)[index] = _branch(table, level, _key(table, given[0], given[1]))
    return len(nodes)


@lean_kernel
@plain_loops
def pad(
    rows: Integers,
    levels: NDArray[np.uint8],
    slots: NDArray[np.uint32],
    sizes: Integers,
    quarters: Integers,
    level: int,
    new_level: int,
) -> int:
    """The node of `new_level` that has, in its middle, a square of `level` with these four children.

    The table must have room for four nodes a level. `quarters` is overwritten.
    """
    table, node = _table(rows, levels, slots, sizes), 0
    for index in range(4 * (new_level - level) + 1):
        above, quadrant = level + (index >> 2), index & 3
        if above == new_level:
            north, south = _pair(quarters[0], quarters[1]), _pair(quarters[2], quarters[3])
        else:  # The quarter becomes the innermost child of a larger quarter.
            pair = quarters[quadrant] << (0 if quadrant & 1 else 32)
            north, south = (pair, 0) if quadrant & 2 else (0, pair)
        quarters[quadrant] = node = _branch(table, above, _key(table, north, south))
    return node


@lean_kernel
@plain_loops
def fill_slots(
    rows: Integers,
    levels: NDArray[np.uint8],
    slots: NDArray[np.uint32],
    sizes: Integers,
    start: int,
    stop: int,
) -> None:
    """Enter the nodes of rows [start, stop) in `slots`, where they must not be already."""
    table = _table(rows, levels, slots, sizes)
    for node in range(start, stop):
        words, level = offset(table.words, 4 * node), table.levels[node]
        if node + 16 < stop:
            _key(table, words[4 * 16], words[4 * 16 + 1])  # prefetches the slot of a later node
        if level:
            is_leaf = level == table.leaf_level
            code = _leaf_hash(words, table.leaf_rows) if is_leaf else _key(table, words[0], words[1])[2]
            place = code & table.mask
            while table.slots[place]:
                place = place + 1 & table.mask
            table.slots[place] = code & ~table.mask | node
