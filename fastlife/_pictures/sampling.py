"""Reads the states or the density under each pixel, from packed cells.

A side of n cells on p pixels is cut at the edges i * n // p, so pixels cover whole cells and none twice.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Floats, Integers
from fastlife._cells import Box, Cells
from fastlife._pictures.blocks import count_blocks
from fastlife._pictures.view import View


def states_in(cells: Cells, box: Box) -> NDArray[np.uint8]:
    """The states in a box that is small enough to unpack. Places off a board are dead."""
    if cells.shape is None:
        return cells.read(box).to_states()
    states = np.zeros(box.shape, np.uint8)
    if inside := box.intersection(cells.extent()):
        cells.read_states(inside, states[inside.moved(-box.top, -box.left).slices])
    return states


def densities_in(cells: Cells, view: View) -> Floats:
    """The share of each pixel's cells whose state is not 0. No pixel may be smaller than a cell."""
    rows = _edges(view.box.top, view.box.height, view.height)
    columns = _edges(view.box.left, view.box.width, view.width)
    counts = count_blocks(cells, rows, columns)
    # In place and one axis at a time, for a pixel's area may pass float32's range.
    counts /= np.diff(rows).view(np.uint64).astype(np.float32)[:, np.newaxis]
    counts /= np.diff(columns).view(np.uint64).astype(np.float32)
    return counts


def _edges(start: int, cells: int, pixels: int) -> Integers:
    # Python's integers, since the product passes 64 bits on the plane.
    return np.array([start + pixel * cells // pixels for pixel in range(pixels + 1)], np.int64)
