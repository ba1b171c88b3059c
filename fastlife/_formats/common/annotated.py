"""LifeHistory and LifeSuper, whose extra states annotate a two-state pattern. Odd states are alive.

Only a wall does more: it is never born, and it kills the live cells beside it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import PlaneCells, Tiles

WALL = 6


def live_cells(cells: PlaneCells) -> PlaneCells:
    return cells.with_layers(1)


def walls(cells: PlaneCells) -> PlaneCells:
    return cells.recoded(_is_wall) if cells.layers >= WALL.bit_length() else Tiles.empty()


def _is_wall(bits: NDArray[Any]) -> NDArray[Any]:
    matches = [bits[:, layer] if WALL >> layer & 1 else ~bits[:, layer] for layer in range(bits.shape[1])]
    return np.asarray(np.bitwise_and.reduce(matches))[:, np.newaxis]
