"""Recognises a table that behaves as a counting rule does, so that the two compare equal and run alike."""

from __future__ import annotations

import functools

import numpy as np

from fastlife._rules.model import normal
from fastlife._rules.model.table import DIAGRAM_ORDER, Diagram, Table
from fastlife._rules.model.transition import Counts
from fastlife._rules.tables.diagrams import reduced


@functools.lru_cache(maxsize=16)
def as_counts(table: Table) -> Counts | None:
    """Return the counting rule that behaves as `table` does, or None.

    A table that fills empty space has none, because a B0 counting rule runs on the plane and such a table
    does not.
    """
    if table.fills_space:
        return None
    blocks = np.stack([normal.ARRANGEMENTS] * 2).astype(np.uint8)
    blocks[1, :, 1, 1] = 1
    lives = table.diagram.step_interior(blocks)[..., 0, 0] == 1
    if _diagram_of(lives, table.states).digest != table.diagram.digest:
        return None
    return normal.from_table(lives, table.states)


def _diagram_of(lives: normal.Table, states: int) -> Diagram:
    """The diagram of a rule in which only state 1 counts, and the higher states age."""
    # A node stands for the cell's state and for which of the neighbours so far are in state 1.
    is_alive = (np.arange(states) == 1).astype(np.int32)
    levels = [np.arange(states, dtype=np.int32)[np.newaxis]]
    outcomes = np.empty((states, 256), np.int32)
    outcomes[:] = (np.arange(1, states + 1) % states)[:, np.newaxis]
    outcomes[0], outcomes[1, lives[1]] = lives[0], 1
    # Cells that are ageing ignore their neighbours, so only states 0 and 1 need more than one node a level.
    keys = [(state, 0) for state in range(states)]
    for down, right in DIAGRAM_ORDER[1:]:
        weight = int(normal.TABLE_WEIGHTS[1 + down, 1 + right])
        numbers: dict[tuple[int, int], int] = {}
        pairs = [
            [numbers.setdefault((state, seen + added * (state < 2)), len(numbers)) for added in (0, weight)]
            for state, seen in keys
        ]
        levels.append(np.array(pairs, np.int32)[:, is_alive])
        keys = list(numbers)
    levels[-1] = np.array([outcomes[key] for key in keys])[levels[-1]]
    return reduced(DIAGRAM_ORDER, levels)
