"""The tiles near a board's edges: which of their cells are the board's, and which ghosts show them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bits, Integers
from fastlife._cells import TILE
from fastlife._engines.sleep.layout import MARGIN, own_cells, tile_grid
from fastlife._kernels.edges import shown_at
from fastlife._rules.model.boundary import Boundary

# Bytes for each cell of the board's perimeter that a Border takes, with the temporaries that make it.
BYTES_PER_EDGE_CELL = 200


class Border(NamedTuple):
    """Tables of the *border*: the tiles that reach beyond the board, or whose cells a ghost may show.

    A first index of length 2 is the parity. A place is 1024 * tile + 32 * row + column.
    """

    numbers: NDArray[np.int32]  # (tiles,): each tile's number in the border, from 1, or else 0
    masks: Bits  # (2, border + 1, 32): the board's own cells
    starts: Integers  # (2, border + 2): each tile's first row of `copies`
    copies: Integers  # (2, ghosts, 2): the place of a cell, and of a ghost that shows it


def find_border(shape: tuple[int, int], boundary: Boundary) -> Border:
    grid = tile_grid(shape)
    # An edge shows the last two rows or columns at most.
    inner = tuple(slice(MARGIN // TILE + 1, (size - 2 + MARGIN - 1) // TILE) for size in shape)
    is_border = np.ones(grid, bool)
    is_border[inner] = False
    tiles = np.flatnonzero(is_border)
    numbers = np.zeros(is_border.size, np.int32)
    numbers[tiles] = np.arange(1, len(tiles) + 1)
    masks = np.full((2, len(tiles) + 1, TILE), ~np.uint32(0))

    ghosts = _ring(*shape)
    shown = shown_at(ghosts, boundary, shape)
    pairs = np.stack([shown, ghosts], axis=1)[shown[:, 0] >= 0]
    starts, copies = np.empty((2, len(tiles) + 2), np.int64), np.empty((2, len(pairs), 2), np.int64)
    for parity in (0, 1):
        masks[parity, 1:] = own_cells(shape, parity, *np.divmod(tiles, grid[1]))
        rows, columns = np.moveaxis(pairs + MARGIN - parity, -1, 0)
        places = ((rows >> 5) * grid[1] + (columns >> 5)) << 10 | (rows & 31) << 5 | columns & 31
        copies[parity] = places[np.argsort(places[:, 0] >> 10, kind="stable")]
        starts[parity] = np.searchsorted(numbers[copies[parity, :, 0] >> 10], np.arange(len(tiles) + 2))
    return Border(numbers, masks, starts, copies)


def _ring(height: int, width: int) -> Integers:
    """(N, 2) rows and columns of the places that touch a board."""
    along, down = np.arange(-1, width + 1), np.arange(height)
    sides = (-1, along), (height, along), (down, -1), (down, width)
    return np.concatenate([np.stack(np.broadcast_arrays(*side), axis=1) for side in sides])
