"""Steps a window under a rule table, by walking its decision diagram.

A row goes through the diagram one level at a time, so no cell's look-up waits for another's. The scratch
memory holds a node for each cell of the row, and then three padded rows of states.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from fastlife._engines.uint8 import plan as field
from fastlife._engines.uint8.window import Window
from fastlife._jit import callee, inline
from fastlife._kernels.edges import HEIGHT, ROW_MODE, TWISTED, WIDTH, fold, locate
from fastlife._kernels.pointers import Pointer, offset, pointer_at


@inline
def _pad_row(
    padded: Pointer, source: int, edges: Pointer, row: int, left: int, right: int, last: int
) -> None:
    """Copy what `row` shows from column `left` - 1 to `right`. States above `last` become `last`."""
    width, count = edges[WIDTH], right - left
    shown = fold(row, edges[HEIGHT], edges[ROW_MODE])
    is_plain = shown >= 0 and (shown == row or not edges[TWISTED])
    if is_plain:
        cells, inner = pointer_at(np.uint8, source + shown * width + left), offset(padded, 1)
        for x in range(count):
            inner[x] = min(cells[x], np.uint8(last))
    for x in range(0, count + 2, count + 1 if is_plain else 1):
        y, column = locate(edges, row, left - 1 + x)
        padded[x] = 0 if y < 0 else min(pointer_at(np.uint8, source)[y * width + column], np.uint8(last))


@callee
def walk_window(
    kind: Any, source: int, target: int, stride: int, window: Window, plan_at: int, edges_at: int, memory: int
) -> None:
    """Step `window` as `step_window` does, by the plan of a rule table."""
    plan, edges = pointer_at(np.int64, plan_at), pointer_at(np.int64, edges_at)
    top, first_column, bottom, end_column = window
    strip, children = plan[field.STRIP], pointer_at(np.uint32, plan_at + 8 * plan[field.TABLE])
    nodes = pointer_at(np.uint32, memory + -memory % 4)
    rows = pointer_at(np.uint8, memory + 4 * strip + 4)
    for left in range(first_column, end_column, strip):
        count = min(strip, end_column - left)
        for y in range(top - 2, bottom):
            newest = offset(rows, (y - top + 2) % 3 * (strip + 2))
            _pad_row(newest, source, edges, y + 1, left, left + count, plan[field.LAST_STATE])
            if y < top:
                continue
            for x in range(count):
                nodes[x] = 0
            for at in range(plan[field.OFFSETS], plan[field.TABLE], 2):
                states = offset(rows, (y - top + 1 + plan[at]) % 3 * (strip + 2) + 1 + plan[at + 1])
                for x in range(count):
                    nodes[x] = children[nodes[x] + states[x]]
            stepped = pointer_at(np.uint8, target + y * stride + left)
            for x in range(count):
                stepped[x] = nodes[x]
