"""Steps a window of the board under any rule of weighted counts, a row at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastlife._engines.uint8 import plan as field
from fastlife._engines.uint8.rows import load_states, step_row
from fastlife._jit import callee, inline
from fastlife._kernels.edges import COLUMN_MODE, HEIGHT, ROW_MODE, TWISTED, WIDTH, fold, locate
from fastlife._kernels.pointers import pointer_at
from fastlife._kernels.vectors import LANES, select, splat, store

Window = tuple[int, int, int, int]  # top, left, bottom, right


@inline
def _pad_row(
    padded: int, source: int, edges: Any, row: int, left: int, right: int, halo: Any, last: int
) -> None:
    """Write 1 at `padded` + x for each x from `left` to `right` where `row` shows a live cell.

    `halo` lists the columns that stand in for those beyond the board. `last` is the last state.
    """
    width = edges[WIDTH]
    live, cells = pointer_at(np.uint8, padded), pointer_at(np.uint8, source)
    inside_left, inside_right = max(left, 0), min(right, width)
    zero, one, last_state = splat(0, np.uint8), splat(1, np.uint8), splat(last, np.uint8)
    shown = fold(row, edges[HEIGHT], edges[ROW_MODE])
    if edges[TWISTED] and shown != row:
        inside_left = inside_right = right
    for x in range(inside_left, inside_right, LANES):
        states = zero if shown < 0 else load_states(source + shown * width + x, inside_right - x, last_state)
        store(padded, x, select(states == one, one, zero))
    before = inside_left - left
    for index in range(before + right - inside_right):
        x = left + index if index < before else inside_right + index - before
        y, column = locate(edges, row, x) if edges[TWISTED] else (shown, halo[index])
        live[x] = y >= 0 and column >= 0 and min(np.int64(cells[y * width + column]), last) == 1


@inline
def _list_halo(halo: Any, edges: Any, left: int, right: int) -> None:
    """For each column from `left` to `right` that is beyond the board, the column that it shows."""
    width, before = edges[WIDTH], max(-left, 0)
    for index in range(before + max(right - width, 0)):
        x = index - before if index < before else width + index - before
        halo[index] = fold(x, width, edges[COLUMN_MODE])


@callee
def step_window(
    kind: Any, source: int, target: int, stride: int, window: Window, plan_at: int, edges_at: int, memory: int
) -> None:
    """Step `window` of the board at `source`. Cell (y, x) goes to `target` + y * `stride` + x.

    `kind` is the type of a count, and `memory` the address of the plan's scratch memory.
    """
    plan, edges = pointer_at(np.int64, plan_at), pointer_at(np.int64, edges_at)
    top, first_column, bottom, end_column = window
    radius, width = plan[field.RADIUS], edges[WIDTH]
    scratch = memory + -memory % LANES
    halo = pointer_at(np.int64, scratch + plan[field.HALO_AT])
    # Sums that run down must see every row that the window's top row counts.
    first_counted = top - 2 * radius if plan[field.SLANTS] < plan[field.BATCHES] else top
    for left in range(first_column, end_column, plan[field.STRIP]):
        right = min(left + plan[field.STRIP], end_column)
        for at in range(0, plan[field.COUNTS_AT], LANES):
            store(scratch, at, splat(0, np.uint8))
        _list_halo(halo, edges, left - radius, right + radius)
        newest = 0
        for y in range(top - 2 * radius, bottom):
            newest += plan[field.RING_STRIDE]
            newest = newest if newest < plan[field.RING_BYTES] else 0
            padded, last = scratch + newest + plan[field.ORIGIN] - left, plan[field.LAST_STATE]
            _pad_row(padded, source, edges, y + radius, left - radius, right + radius, halo, last)
            if y < first_counted:
                continue
            ring = scratch, scratch + newest, scratch + plan[field.RING_BYTES]
            old, new = source + y * width + left, target + y * stride + left
            row = old, new, right - left, old + (radius + 1) * width, new + stride
            step_row(kind, plan_at, ring, row, y & 1, y >= top)
