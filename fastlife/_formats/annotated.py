"""LifeHistory and LifeSuper, whose extra states annotate a two-state pattern. Odd states are alive.

Only a wall does more: it is never born, and it kills the live cells beside it.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Box, Tiles
from fastlife._rules import Transition
from fastlife.reference._sets import Cell, step_cells

WALL = 6
WALL_WARNING = "wall cells (state 6) were left out, so the pattern evolves differently if it meets them"
# Live cells to step, over all generations, in looking for a proof: about a tenth of a second.
_PROOF_CELLS = 10_000


def live_cells(tiles: Tiles) -> Tiles:
    return _where(tiles, tiles.bits[:, 0])


def walls(tiles: Tiles) -> Tiles:
    if tiles.layers < WALL.bit_length():
        return Tiles.empty()
    flips = np.array([0 if WALL >> layer & 1 else 2**32 - 1 for layer in range(tiles.layers)], np.uint32)
    return _where(tiles, np.bitwise_and.reduce(tiles.bits ^ flips[:, np.newaxis], axis=1))


def _where(tiles: Tiles, words: NDArray[np.uint32]) -> Tiles:
    used = words.any(axis=1)
    return Tiles(tiles.keys[used], words[used, np.newaxis])


def never_meet(alive: Tiles, wall: Tiles, rule: Transition) -> bool:
    """Whether, on the plane, the pattern soon dies, repeats or flies off without a wall changing a cell."""
    is_plain = rule.radius == 1 and rule.states == 2 and not rule.background(1)
    if not is_plain or max(alive.population(), wall.population()) > _PROOF_CELLS:
        return False
    blocked = _places(wall)
    steps = list(itertools.product((-1, 0, 1), repeat=2))
    deadly = {(row + down, column + across) for row, column in blocked for down, across in steps}
    danger = _box(deadly)

    cells, budget = dict.fromkeys(_places(alive), 1), _PROOF_CELLS
    boxes: list[Box] = []
    last_seen: dict[frozenset[Cell], int] = {}
    while cells and (budget := budget - len(cells)) >= 0:
        boxes.append(box := _box(cells))
        form = frozenset((row - box.top, column - box.left) for row, column in cells)
        if form in last_seen and _stays_clear(boxes[last_seen[form] :], danger):
            return True
        last_seen[form] = len(boxes) - 1
        following = step_cells(cells, rule)
        if any(cell in blocked or (cell in deadly and cell in cells) for cell in following):
            return False
        cells = following
    return not cells


def _stays_clear(period: list[Box], danger: Box) -> bool:
    """Whether a pattern that has gone through one period stays in place, or to one side of `danger`."""
    down, across = period[-1].top - period[0].top, period[-1].left - period[0].left
    return (
        down == across == 0
        or (down >= 0 and all(box.top >= danger.bottom for box in period))
        or (down <= 0 and all(box.bottom <= danger.top for box in period))
        or (across >= 0 and all(box.left >= danger.right for box in period))
        or (across <= 0 and all(box.right <= danger.left for box in period))
    )


def _places(tiles: Tiles) -> set[Cell]:
    return {(row, column) for row, column in tiles.coordinates().tolist()}


def _box(cells: Collection[Cell]) -> Box:
    rows, columns = zip(*cells, strict=True)
    return Box(min(rows), min(columns), max(rows) + 1, max(columns) + 1)
