"""Steps one row of cells: from the ring of padded rows to counts, and from counts to next states.

`plan` is a pointer to the plan, and `kind` is the type of a count. Other memory is given by address.
Each stage is a loop along the row, with its addresses in registers. The loops that add taps and that write
states also prefetch, so that fetching overlaps with computing.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fastlife._engines.uint8 import plan as field
from fastlife._jit import inline
from fastlife._kernels.parts import load_part, store_part
from fastlife._kernels.pointers import pointer_at, prefetch, size_of
from fastlife._kernels.vectors import LANES, cumulative_sum, last_lane, load, select, splat, store, widen

Byte = np.uint8
# Three addresses: the ring's start, which is the start of the scratch memory, its newest row, and its end.
Ring = tuple[int, int, int]
# The addresses of a row's states and of its next states, its length, and two addresses to prefetch.
Row = tuple[int, int, int, int, int]


@inline
def load_states(address: int, count: int, last_state: Any) -> Any:
    """A vector of up to `count` cells, none above `last_state`. With two states, any nonzero byte gives 1."""
    cells = load(address, 0, Byte) if count >= LANES else load_part(address, count)
    return select(cells < last_state, cells, last_state)


@inline
def store_states(address: int, count: int, states: Any) -> None:
    """Write up to `count` cells."""
    if count >= LANES:
        store(address, 0, states)
    else:
        store_part(address, states, count)


@inline
def first_ranges(kind: Any, plan: Any) -> Any:
    """The first range of births, the first range of survivals, and whether the plan has any more ranges.

    `outcomes` needs these for every vector, so they are read once and kept in registers.
    """
    births, survivals = plan[field.BIRTHS], plan[field.SURVIVALS]
    birth = splat(plan[births], kind), splat(plan[births + 1], kind)
    survival = splat(plan[survivals], kind), splat(plan[survivals + 1], kind)
    return birth, survival, plan[field.TABLE] - births > 4


@inline
def _merged(kind: Any, plan: Any, start: int, end: int, counts: Any, first: Any) -> Any:
    """`counts`, in which any count within a range of `plan[start:end]` is replaced by `first`.

    `first` is a count within the first range, so that one comparison then tests for all the ranges.
    """
    merged = counts
    while start < end:
        merged = select(counts - splat(plan[start], kind) < splat(plan[start + 1], kind), first, merged)
        start += 2
    return merged


@inline
def outcomes(kind: Any, plan: Any, first: Any, counts: Any) -> Any:
    """Masks of the counts that give birth and of those that give survival.

    Use the masks before any branch. Without AVX-512, LLVM splits a mask into single lanes at a branch.
    """
    birth, survival, more = first
    for_birth = for_survival = counts
    if more:
        for_birth = _merged(kind, plan, plan[field.BIRTHS] + 2, plan[field.SURVIVALS], counts, birth[0])
        for_survival = _merged(kind, plan, plan[field.SURVIVALS] + 2, plan[field.TABLE], counts, survival[0])
    return for_birth - birth[0] < birth[1], for_survival - survival[0] < survival[1]


@inline
def _add_taps(
    kind: Any, ring: Ring, plan: Any, batch: int, source: int, target: int, columns: int, ahead: int
) -> None:
    """`target` = `source` + scale * (a + b + c + d - e - f - g - h), for the batch at `plan[batch]`."""
    scale = plan[batch]
    a, b = _tap(ring, plan[batch + 1]), _tap(ring, plan[batch + 2])
    c, d = _tap(ring, plan[batch + 3]), _tap(ring, plan[batch + 4])
    e, f = _tap(ring, plan[batch + 5]), _tap(ring, plan[batch + 6])
    g, h = _tap(ring, plan[batch + 7]), _tap(ring, plan[batch + 8])
    x = 0
    while x < columns:
        prefetch(ahead, x)
        added = load(a, x, Byte) + load(b, x, Byte) + load(c, x, Byte) + load(d, x, Byte)
        taken = load(e, x, Byte) + load(f, x, Byte) + load(g, x, Byte) + load(h, x, Byte)
        change = widen(added - taken, kind)
        if scale != 1:
            change = change * splat(scale, kind)
        store(target, x * size_of(kind), load(source, x * size_of(kind), kind) + change)
        x += LANES


@inline
def _tap(ring: Ring, offset: int) -> int:
    """The address `offset` bytes round the ring from its newest row. NO_TAP gives the row of zeros."""
    start, newest, end = ring
    if offset == field.NO_TAP:
        return end
    return newest + offset if newest + offset < end else newest + offset - (end - start)


@inline
def _count_row(kind: Any, plan: Any, ring: Ring, columns: int, parity: int, ahead: int) -> int:
    """Add up the taps and carry the sums that run down on to this row. Returns the result's address."""
    size, stride, zeros = size_of(kind), plan[field.SUM_STRIDE], ring[2]
    old = ring[0] + plan[field.SUMS_AT] + parity * stride
    new = ring[0] + plan[field.SUMS_AT] + (1 - parity) * stride
    slant, slants_end = plan[field.SLANTS], plan[field.BATCHES]
    # The taps go straight into the first running sum, if there is one.
    source = old - plan[slant] * size if slant < slants_end else zeros
    batch = plan[field.BATCHES]
    while batch < plan[field.BIRTHS]:
        _add_taps(kind, ring, plan, batch, source, new, columns, ahead)
        source, batch = new, batch + field.BATCH_FIELDS
    for later in range(slant + 1, slants_end):
        old, new = old + 2 * stride, new + 2 * stride
        above = old - plan[later] * size
        for at in range(0, columns * size, LANES * size):
            store(new, at, load(source, at, kind) + load(above, at, kind))
        source = new
    return source


@inline
def step_row(kind: Any, plan_at: int, ring: Ring, row: Row, parity: int, wanted: bool) -> None:
    """Count a row's neighbours and, if it is `wanted`, write its next states."""
    plan, size = pointer_at(np.int64, plan_at), size_of(kind)
    source, target, columns, next_source, next_target = row
    lead, spare = plan[field.LEAD], ring[0] + plan[field.COUNTS_AT]
    counts = _count_row(kind, plan, ring, lead + columns + plan[field.TRAIL], parity, next_source)
    if not wanted:
        return
    for _ in range(plan[field.SUMS_ACROSS]):
        carry = splat(0, kind)
        for at in range(0, (lead + columns) * size, LANES * size):
            sums = cumulative_sum(load(counts, at, kind))
            store(spare, at, sums + carry)
            carry += last_lane(sums)
        counts = spare
    counts += lead * size

    if plan[field.TABLE] < plan[field.END]:
        entries, lowest = pointer_at(Byte, plan_at + 8 * plan[field.TABLE]), plan[field.LOWEST_COUNT]
        numbers, found = pointer_at(kind, counts), pointer_at(kind, spare)
        for x in range(columns):
            found[x] = entries[kind(numbers[x] - lowest)]
        counts = spare

    zero, one, last_state = splat(0, Byte), splat(1, Byte), splat(plan[field.LAST_STATE], Byte)
    first = first_ranges(kind, plan)
    x = 0
    while x < columns:
        prefetch(next_target, x)
        states = load_states(source + x, columns - x, last_state)
        born, survives = outcomes(kind, plan, first, load(counts, x * size, kind))
        empty = states == zero
        aged = select(empty | (states == last_state), zero, states + one)
        store_states(target + x, columns - x, select(empty & born | (states == one) & survives, one, aged))
        x += LANES
