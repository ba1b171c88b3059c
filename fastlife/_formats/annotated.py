"""LifeHistory and LifeSuper, whose extra states annotate a two-state pattern. Odd states are alive.

Only a wall does more: it is never born, and it kills the live cells beside it.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Tiles

WALL = 6
WALL_WARNING = "wall cells (state 6) were left out, so the pattern evolves differently if it meets them"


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
