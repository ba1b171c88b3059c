"""A pool's current generation, as Cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bits, Integers
from fastlife._cells import TILE, Bitmap, Box, PlaneCells, Tiles
from fastlife._cells.tiles import PlacedTiles, tiles_under
from fastlife._engines.plane.pool import NO_TILE, TILES, Pool, find_tiles

# Reading a small window takes as long as copying this many tiles.
_TILES_PER_READ = 500


class PoolCells(PlaneCells):
    """The buffers of one `parity`. Cell (0, 0) of the stored tiles lies at `corner`."""

    def __init__(self, pool: Pool, parity: int, corner: tuple[int, int]) -> None:
        self._pool, self._count = pool, int(pool.state[TILES])
        self._bits = pool.bits[parity, : self._count]
        self.layers, self.corner = self._bits.shape[1], corner

    def tiles(self) -> Tiles:
        return self._all_stored().moved(*self.corner)

    def placed(self) -> PlacedTiles:
        return PlacedTiles(self._all_stored(), self.corner)

    def squares(self) -> tuple[Integers, Bits]:
        return self._pool.keys[: self._count] * TILE + self.corner, self._bits

    def read(self, box: Box) -> Bitmap:
        box = box.moved(-self.corner[0], -self.corner[1])
        return self.stored_under(box).read(box)

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        if len(rows) * _TILES_PER_READ < self._count:
            return super().read_points(rows, columns)
        return self.placed().read_points(rows, columns)

    def bbox(self) -> Box | None:
        return self.placed().bbox()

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

    def _all_stored(self) -> Tiles:
        rows = self._bits.reshape(self._count, -1).view(np.uint64)
        return self._copy_of(np.bitwise_or.reduce(rows, axis=1).nonzero()[0])

    def _stored(self, tiles: NDArray[np.integer]) -> Tiles:
        return self._copy_of(tiles[self._bits[tiles].any(axis=(1, 2))])

    def _copy_of(self, tiles: NDArray[np.integer]) -> Tiles:
        tiles = in_reading_order(self._pool, tiles)
        return Tiles(self._pool.keys.take(tiles, axis=0), self._bits.take(tiles, axis=0))


def in_reading_order(pool: Pool, tiles: NDArray[Any]) -> NDArray[Any]:
    return tiles if len(tiles) < 2 else tiles[np.lexsort(pool.keys.take(tiles, axis=0).T[::-1])]
