"""The fixed neighbourhood shapes, under the letters that Golly gives them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The weight of the cell x columns right and y rows down, within the square of radius r.
# Hexagonal shapes are sheared onto the square grid: NE and SW are not adjacent.
SHAPES: dict[str, Callable[[Any, Any, int], Any]] = {
    "M": lambda x, y, r: True,  # Moore
    "N": lambda x, y, r: abs(x) + abs(y) <= r,  # von Neumann
    "C": lambda x, y, r: x * x + y * y <= r * r + r,  # circle
    "H": lambda x, y, r: abs(x - y) <= r,  # hexagon
    "2": lambda x, y, r: x * x + y * y <= r * r,  # Euclidean disc
    "+": lambda x, y, r: (x == 0) | (y == 0),  # cross
    "X": lambda x, y, r: abs(x) == abs(y),  # saltire
    "*": lambda x, y, r: (x == 0) | (y == 0) | (abs(x) == abs(y)),  # star
    "#": lambda x, y, r: (abs(x) == 1) | (abs(y) == 1),  # hash
    "B": lambda x, y, r: (x + y) % 2 == 1,  # checkerboard
    "D": lambda x, y, r: (x + y) % 2 == 0,  # aligned checkerboard
    "A": lambda x, y, r: (x == 0) | (y == 0) | (x == y),  # asterisk
    "3": lambda x, y, r: ((x == 0) & (y < 0)) | ((y == 0) & (x < 0)) | ((x == y) & (x > 0)),  # tripod
    "G": lambda x, y, r: (r + 1 - abs(x)) * (r + 1 - abs(y)),  # Gaussian
}

MAX_GAUSSIAN_RADIUS = 50  # Golly's limit; the counts grow as the fourth power of the radius

NAMED_SHAPES = {"moore": "M", "von_neumann": "N", "hex": "H", "circle": "C"}


def shape_weights(letter: str, radius: int) -> NDArray[np.int32]:
    """The weights of a shape, with 0 in the centre."""
    offsets = np.arange(-radius, radius + 1, dtype=np.int32)
    weights = np.empty((offsets.size, offsets.size), np.int32)
    weights[:] = SHAPES[letter](offsets, offsets[:, None], radius)
    weights[radius, radius] = 0
    return weights


def shape_letter(weights: NDArray[np.int32]) -> str | None:
    """Return the letter of the first shape that has exactly these weights, or None."""
    radius = len(weights) // 2
    letters = (letter for letter in SHAPES if letter != "G" or radius <= MAX_GAUSSIAN_RADIUS)
    return next(
        (letter for letter in letters if np.array_equal(weights, shape_weights(letter, radius))), None
    )


def count_limits(weights: NDArray[np.int32]) -> tuple[int, int]:
    """Return the least and the greatest count that the weights can give."""
    return int(np.minimum(weights, 0).sum(dtype=np.int64)), int(np.maximum(weights, 0).sum(dtype=np.int64))
