"""A pool's current generation, as Cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._cells import Bitmap, Box, PlaneCells, Tiles
from fastlife._cells.tiles import tiles_under
from fastlife._engines.plane.pool import NO_TILE, TILES, Pool, find_tiles

# Reading a small window takes as long as copying this many tiles.
_TILES_PER_READ = 500


class PoolCells(PlaneCells):
    """The buffers of one `parity`. They are stored `stagger` cells up and to the left of where they are."""

    def __init__(self, pool: Pool, parity: int, radius: int) -> None:
        self._pool, self._count = pool, int(pool.state[TILES])
        self._bits = pool.bits[parity, : self._count]
        self.layers, self.stagger = self._bits.shape[1], radius * parity

    def tiles(self) -> Tiles:
        return self._stored(np.arange(self._count)).moved(self.stagger, self.stagger)

    def read(self, box: Box) -> Bitmap:
        box = box.moved(-self.stagger, -self.stagger)
        return self.stored_under(box).read(box)

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        if len(rows) * _TILES_PER_READ < self._count:
            return super().read_points(rows, columns)
        return self._stored(np.arange(self._count)).read_points(rows - self.stagger, columns - self.stagger)

    def bbox(self) -> Box | None:
        box = self._stored(np.arange(self._count)).bbox()
        return box and box.moved(self.stagger, self.stagger)

    def population(self) -> int:
        return Tiles(self._pool.keys, self._bits).population()

    def tile_count(self) -> int:
        return self._count

    def stored_under(self, box: Box) -> Tiles:
        """A copy of the tiles that are stored in `box`."""
        cover = tiles_under(box)
        if cover.height * cover.width > self._count:
            keys = self._pool.keys[: self._count]
            return self._stored(np.flatnonzero(((keys >= cover[:2]) & (keys < cover[2:])).all(axis=1)))
        found = np.empty(cover.shape, np.int32)
        find_tiles(self._pool, cover.top, cover.left, found)
        return self._stored(np.extract(found != NO_TILE, found))

    def _stored(self, tiles: NDArray[np.integer]) -> Tiles:
        tiles = in_reading_order(self._pool, tiles[self._bits[tiles].any(axis=(1, 2))])
        return Tiles(self._pool.keys[tiles], self._bits[tiles])


def in_reading_order(pool: Pool, tiles: NDArray[Any]) -> NDArray[Any]:
    return tiles[np.lexsort(pool.keys[tiles].T[::-1])]
