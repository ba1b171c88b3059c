"""One row of cells: from the ring of padded rows to counts, and from counts to next states.

`plan` is a pointer to the plan, and `kind` the type of a count. Other places are addresses, and
`ring` is three: the ring's start, which is also that of the scratch memory, its newest row, and its end.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fastlife._jit import inline
from fastlife._kernels.counts import plan as field
from fastlife._kernels.counts.lanes import (
    LANES,
    cumulative_sum,
    last_lane,
    load,
    load_part,
    pointer,
    prefetch,
    select,
    size_of,
    splat,
    store,
    store_part,
    widen,
)

Byte = np.uint8
# The addresses of a row's states and of its next states, its length, and two addresses to prefetch.
Row = tuple[int, int, int, int, int]


@inline
def load_states(address: int, count: int, last_state: Any) -> Any:
    """Up to `count` cells. Under a two-state rule this makes any nonzero byte a 1."""
    cells = load(Byte, address) if count >= LANES else load_part(address, count)
    return select(cells < last_state, cells, last_state)


@inline
def _add_taps(kind: Any, ring: Any, plan: Any, batch: int, source: int, target: int, columns: int) -> None:
    """`target` = `source` + scale * (a + b + c + d - e - f - g - h), for the batch at `plan[batch]`."""
    scale = plan[batch]
    a, b = _tap(ring, plan[batch + 1]), _tap(ring, plan[batch + 2])
    c, d = _tap(ring, plan[batch + 3]), _tap(ring, plan[batch + 4])
    e, f = _tap(ring, plan[batch + 5]), _tap(ring, plan[batch + 6])
    g, h = _tap(ring, plan[batch + 7]), _tap(ring, plan[batch + 8])
    x = 0
    while x < columns:
        added = load(Byte, a + x) + load(Byte, b + x) + load(Byte, c + x) + load(Byte, d + x)
        taken = load(Byte, e + x) + load(Byte, f + x) + load(Byte, g + x) + load(Byte, h + x)
        change = widen(kind, added - taken)
        if scale != 1:
            change = change * splat(kind, scale)
        store(target + x * size_of(kind), load(kind, source + x * size_of(kind)) + change)
        x += LANES


@inline
def _tap(ring: tuple[int, int, int], offset: int) -> int:
    """The address `offset` bytes round the ring from its newest row. NO_TAP gives the row of zeros."""
    start, newest, end = ring
    if offset == field.NO_TAP:
        return end
    return newest + offset if newest + offset < end else newest + offset - (end - start)


@inline
def _count_row(kind: Any, plan: Any, ring: tuple[int, int, int], columns: int, parity: int) -> int:
    """Add up the taps and carry the sums that run down on to this row. Returns the result's address."""
    size, stride, zeros = size_of(kind), plan[field.SUM_STRIDE], ring[2]
    old = ring[0] + plan[field.SUMS_AT] + parity * stride
    new = ring[0] + plan[field.SUMS_AT] + (1 - parity) * stride
    slant, slants_end = plan[field.SLANTS], plan[field.BATCHES]
    # The taps go straight into the first running sum, if there is one.
    source = old - plan[slant] * size if slant < slants_end else zeros
    for batch in range(plan[field.BATCHES], plan[field.BIRTHS], field.BATCH_FIELDS):
        _add_taps(kind, ring, plan, batch, source, new, columns)
        source = new
    for later in range(slant + 1, slants_end):
        old, new = old + 2 * stride, new + 2 * stride
        above = old - plan[later] * size
        for at in range(0, columns * size, LANES * size):
            store(new + at, load(kind, source + at) + load(kind, above + at))
        source = new
    return source


@inline
def _in_more_ranges(kind: Any, counts: Any, plan: Any, start: int, end: int, found: Any) -> Any:
    while start < end:
        found |= counts - splat(kind, plan[start]) < splat(kind, plan[start + 1])
        start += 2
    return found


@inline
def step_row(
    kind: Any, plan_at: int, ring: tuple[int, int, int], row: Row, parity: int, wanted: bool
) -> None:
    """Count a row's neighbours and, if it is `wanted`, write its next states."""
    plan, size = pointer(np.int64, plan_at), size_of(kind)
    source, target, columns, next_source, next_target = row
    lead, spare = plan[field.LEAD], ring[0] + plan[field.COUNTS_AT]
    counts = _count_row(kind, plan, ring, lead + columns + plan[field.TRAIL], parity)
    if not wanted:
        return
    for _ in range(plan[field.SUMS_ACROSS]):
        carry = splat(kind, 0)
        for at in range(0, (lead + columns) * size, LANES * size):
            sums = cumulative_sum(load(kind, counts + at))
            store(spare + at, sums + carry)
            carry += last_lane(sums)
        counts = spare
    counts += lead * size

    births, survivals, table = plan[field.BIRTHS], plan[field.SURVIVALS], plan[field.TABLE]
    if table < plan[field.END]:
        entries, lowest = pointer(Byte, plan_at + 8 * table), plan[field.LOWEST_COUNT]
        numbers, outcomes = pointer(kind, counts), pointer(kind, spare)
        for x in range(columns):
            outcomes[x] = entries[kind(numbers[x] - lowest)]
        counts = spare

    zero, one, last_state = splat(Byte, 0), splat(Byte, 1), splat(Byte, plan[field.LAST_STATE])
    birth_low, birth_length = splat(kind, plan[births]), splat(kind, plan[births + 1])
    survival_low, survival_length = splat(kind, plan[survivals]), splat(kind, plan[survivals + 1])
    more_ranges = table - births > 4
    x = 0
    while x < columns:
        prefetch(next_source + x)
        prefetch(next_target + x)
        count = load(kind, counts + x * size)
        born, survives = count - birth_low < birth_length, count - survival_low < survival_length
        if more_ranges:
            born = _in_more_ranges(kind, count, plan, births + 2, survivals, born)
            survives = _in_more_ranges(kind, count, plan, survivals + 2, table, survives)
        state = load_states(source + x, columns - x, last_state)
        empty = state == zero
        aged = select(empty | (state == last_state), zero, state + one)
        state = select(empty & born | (state == one) & survives, one, aged)
        if columns - x >= LANES:
            store(target + x, state)
        else:
            store_part(target + x, state, columns - x)
        x += LANES
