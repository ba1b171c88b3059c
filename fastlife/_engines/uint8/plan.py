"""A rule as data for the kernels: one int64 array, so that no rule needs code of its own.

This array is the *plan*. A plan starts with the fields named below, and some of those give the bounds of
lists that follow the fields. The plan also lays out a worker's scratch memory:

    | ring: the last few padded rows | zeros | two rows for each sum that runs down | counts | halo |

A row of the ring holds 1 for each live cell. Running sums must start where every tap reads zero, so
counts begin LEAD columns before the window and end TRAIL after it, and zeros flank the row:

    | zeros | radius | the window's columns | radius | zeros |
                     ^ ORIGIN
"""

from __future__ import annotations

import collections
import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._engines.uint8.taps import ACROSS, BATCH_TAPS, DOWN_LEFT, DOWN_RIGHT, SPREAD, Taps, find_taps
from fastlife._kernels.vectors import LANES
from fastlife._rules import Counts, Table, Transition
from fastlife._rules.model import rule_bits
from fastlife._rules.model.neighborhoods import count_limits
from fastlife._rules.model.transition import Ranges, Weights

(
    RADIUS,
    LAST_STATE,
    LIFE_LIKE,  # whether there are two states and the plain 3 x 3 count
    COST,  # rough cycles for a vector of cells
    COUNT_BYTES,  # 1, 2 or 4
    STRIP,  # most columns that are taken down the window together
    LEAD,  # columns that are counted before the window
    TRAIL,  # columns that are counted after the window
    ORIGIN,  # where the window's first column is in a row of the ring
    RING_STRIDE,  # bytes from one row of the ring to the next
    RING_BYTES,
    SUM_STRIDE,  # bytes from one row of sums to the next
    SUMS_AT,  # this field and the next two are offsets in the scratch memory
    COUNTS_AT,
    HALO_AT,
    SCRATCH_BYTES,
    SUMS_ACROSS,  # how many running sums go along the row
    LOWEST_COUNT,
    # Each of the remaining fields is where a list begins in the plan. A list ends where the next begins.
    SLANTS,  # for each sum that runs down, the columns that it moves right with each row
    BATCHES,  # a scale, four taps to add and four to subtract, as bytes round the ring from its newest row
    BIRTHS,  # (lowest count, length), at least one
    SURVIVALS,
    OFFSETS,  # for each level of a rule table's diagram, the row and column of the cell that it reads
    # Empty, or a byte for each count from the lowest: an outcome, to which the ranges then apply.
    # A rule table has its flat diagram here, and no other list but OFFSETS.
    TABLE,
    END,
) = range(25)

BATCH_FIELDS = 1 + 2 * BATCH_TAPS
NO_TAP = -1
_NO_TAPS = [NO_TAP] * BATCH_TAPS

# In this order, the outcomes that give birth are a range, and so are those that give survival.
_NEITHER, _BORN, _BOTH, _SURVIVES = range(4)


# The most columns in a strip. A 3 x 3 count of so many stays in a first-level cache of 48 KB.
_STRIP = 4096
# A strip may be this many radii wide, if that is more. Otherwise most of the work would go on its margins.
_STRIP_RADII = 16
# A rule with more ranges of counts than this looks up its outcomes in TABLE. That is done a cell at a time,
# which costs as much as comparing a vector with this many ranges.
_MOST_RANGES = 40
# The most bytes in such a table, which has one for each possible count.
_LARGEST_TABLE = 1 << 22
# Cycles for a vector of cells to be padded and to have its next states chosen.
_BASE_COST = 12
# Cycles for a vector of cells to go through one level of a diagram.
_LEVEL_COST = 100
# Cycles to start a row, apart from its halo.
_ROW_COST = 60


def make_plan(transition: Transition, width: int | None = None) -> NDArray[np.int64]:
    """The plan for boards of any width, with scratch memory to suit `width`. Never write to the plan."""
    widest = max(_STRIP, _STRIP_RADII * transition.radius)
    strip = _whole_vectors(min(width or widest, widest))
    return _table_plan(transition, strip) if isinstance(transition, Table) else _plan(transition, strip)


def walks_diagram(plan: NDArray[np.int64]) -> bool:
    return bool(plan[OFFSETS] < plan[TABLE])


def cycles(plan: NDArray[np.int64], height: int, width: int) -> int:
    """Roughly how many cycles one core takes to step a window of this size."""
    radius, strip, lead, trail, cost = plan[[RADIUS, STRIP, LEAD, TRAIL, COST]].tolist()
    strips = -(-width // strip)
    vectors = _whole_vectors(width + strips * (lead + trail)) // LANES
    return int((height + 2 * radius) * (vectors * cost + strips * (_ROW_COST + 4 * radius)))


@functools.lru_cache(maxsize=64)
def _taps(neighborhood: Weights) -> tuple[Taps, int, int]:
    """The taps, and the lowest and highest count that they can give."""
    weights, radius = np.array(neighborhood, np.int32), len(neighborhood) // 2
    taps = find_taps(weights)
    weights[radius, radius] = taps.centre
    return taps, *count_limits(weights)


@functools.lru_cache(maxsize=64)
def _plan(transition: Counts, strip: int) -> NDArray[np.int64]:
    taps, lowest, highest = _taps(transition.weights)
    radius = transition.radius
    slants = [direction[1] for direction in taps.directions if direction != ACROSS]
    count_bytes = next(size for size in (1, 2, 4) if highest - lowest < 256**size)
    lead = 2 * radius + SPREAD if {ACROSS, DOWN_RIGHT} & {*taps.directions} else 0
    trail = 2 * radius + SPREAD if DOWN_LEFT in taps.directions else 0
    counted = _whole_vectors(lead + strip + trail)
    origin = _whole_vectors(lead + radius + SPREAD)
    ring_stride = _whole_vectors(origin - lead + counted + radius + LANES)
    ring_rows = 2 * radius + 1 + len(slants)
    offsets = (taps.rows - radius) % ring_rows * ring_stride + origin - lead + taps.columns

    births = _ranges(transition.birth, 0, lowest, highest)
    survivals = _ranges(transition.survival, taps.centre, lowest, highest)
    ranges, table = len(births) + len(survivals), np.empty(0, np.int64)
    if ranges > _MOST_RANGES and highest - lowest < _LARGEST_TABLE:
        ranges, table = _MOST_RANGES, _table(births, survivals, lowest, highest)
        births, survivals = [(_BORN, 2)], [(_BOTH, 2)]

    head = np.zeros(END + 1, np.int64)
    head[[RADIUS, LAST_STATE, LOWEST_COUNT]] = radius, transition.states - 1, lowest
    head[[COUNT_BYTES, STRIP, LEAD, TRAIL, ORIGIN]] = count_bytes, strip, lead, trail, origin
    head[COST] = (_BASE_COST + 2 * ranges) * count_bytes + taps.cost
    head[LIFE_LIKE] = rule_bits.from_transition(transition) is not None and taps.centre == 0
    head[SUMS_ACROSS] = taps.directions.count(ACROSS)
    head[[RING_STRIDE, RING_BYTES]] = ring_stride, ring_rows * ring_stride
    # A vector of zeros between the rows of sums is what a slanted sum reads beyond either end.
    head[SUM_STRIDE] = stride = (counted + LANES) * count_bytes
    head[SUMS_AT] = head[RING_BYTES] + stride
    head[COUNTS_AT] = head[SUMS_AT] + 2 * max(len(slants), 1) * stride
    head[HALO_AT] = head[COUNTS_AT] + stride
    head[SCRATCH_BYTES] = head[HALO_AT] + 8 * 2 * radius + LANES  # with room to align the start

    parts = slants, _batches(taps.weights, offsets), births, survivals, (), table
    return _with_lists(head, parts)


@functools.lru_cache(maxsize=8)
def _table_plan(table: Table, strip: int) -> NDArray[np.int64]:
    diagram, head = table.diagram, np.zeros(END + 1, np.int64)
    head[[RADIUS, LAST_STATE, COUNT_BYTES, STRIP]] = 1, table.states - 1, 1, strip
    head[COST] = _LEVEL_COST * len(diagram.levels)
    head[SCRATCH_BYTES] = 7 * strip + LANES  # a node of four bytes and three states for each column
    children = np.pad(diagram.flat, (0, len(diagram.flat) % 2)).view(np.int64)
    return _with_lists(head, ((), (), (), (), diagram.offsets, children))


def _with_lists(head: NDArray[np.int64], parts: tuple[ArrayLike, ...]) -> NDArray[np.int64]:
    lists = [np.asarray(part, np.int64).ravel() for part in parts]
    head[SLANTS:] = np.cumsum([len(head), *map(len, lists)])
    return np.concatenate([head, *lists])


def _whole_vectors(columns: int) -> int:
    return -(-columns // LANES) * LANES


def _batches(weights: NDArray[np.int32], offsets: NDArray[np.intp]) -> list[list[int]]:
    sides = collections.defaultdict[int, list[int]](list)
    for weight, offset in zip(weights.tolist(), offsets.tolist(), strict=True):
        sides[weight].append(offset)
    batches = []
    for scale in sorted(set(map(abs, sides))):
        for start in range(0, max(len(sides[scale]), len(sides[-scale])), BATCH_TAPS):
            added, taken = (sides[sign * scale][start : start + BATCH_TAPS] + _NO_TAPS for sign in (1, -1))
            batches.append([scale, *added[:BATCH_TAPS], *taken[:BATCH_TAPS]])
    return batches


def _ranges(ranges: Ranges, shift: int, lowest: int, highest: int) -> list[tuple[int, int]]:
    """The `ranges` of counts, moved by `shift`, each as (low, length).

    Each range is cut to the counts that can occur, so that it cannot wrap round in the kernel's integers.
    """
    cut = [(max(low + shift, lowest), min(high + shift, highest)) for low, high in ranges]
    if (lowest, highest) in cut:
        return [(lowest, 1), (lowest + 1, highest - lowest)]  # The whole length might wrap to 0.
    return [(low, high - low + 1) for low, high in cut if low <= high] or [(0, 0)]


def _table(
    births: list[tuple[int, int]], survivals: list[tuple[int, int]], lowest: int, highest: int
) -> NDArray[np.int64]:
    born, survives = np.zeros((2, _whole_vectors(highest - lowest + 1)), np.bool_)
    for flags, ranges in ((born, births), (survives, survivals)):
        for low, length in ranges:
            flags[low - lowest : low - lowest + length] = True
    outcomes = np.select([born & survives, born, survives], [_BOTH, _BORN, _SURVIVES], _NEITHER)
    return outcomes.astype(np.uint8).view(np.int64)
