"""Where a board's cells are among its tiles, and the tiles of one generation as Cells."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bits, Integers
from fastlife._cells import TILE, Bitmap, Box, Cells, bands
from fastlife._cells.box import BAND_BYTES
from fastlife._cells.tiles import tiles_under

# Cells above and to the left of the board: a tile for the ghosts, and a tile for the readers of the ghosts.
MARGIN = 2 * TILE


def tile_grid(shape: tuple[int, int]) -> tuple[int, int]:
    """How many rows and columns of tiles a board needs. The outermost tiles never hold a cell."""
    return (shape[0] + MARGIN) // TILE + 2, (shape[1] + MARGIN) // TILE + 2


def own_cells(shape: tuple[int, int], parity: int, rows: Integers, columns: Integers) -> Bits:
    """For the tile in each of `rows` and `columns`, the 32 words in which the board's own cells are set."""
    down, across = (
        TILE * each[:, np.newaxis] + np.arange(TILE) - MARGIN + parity for each in (rows, columns)
    )
    words = np.packbits((across >= 0) & (across < shape[1]), axis=1, bitorder="little").view(np.uint32)
    return words * ((down >= 0) & (down < shape[0]))


class TiledCells(Cells):
    """The buffer of one `parity`, whose `bits` are (tile rows, tile columns, layers, 32)."""

    shape: tuple[int, int]

    def __init__(self, bits: Bits, shape: tuple[int, int], parity: int, population: int | None) -> None:
        self.bits, self.shape, self.layers, self._population = bits, shape, bits.shape[2], population
        self.origin = MARGIN - parity  # where the board's first cell is stored, on both axes

    def read(self, box: Box) -> Bitmap:
        cover, inside = self._cover(box)
        return self._gather(cover).read(inside)

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        rows, columns = rows + self.origin, columns + self.origin
        bits = self.bits[rows >> 5, columns >> 5, :, rows & 31] >> (columns[:, np.newaxis] & 31) & 1
        return np.packbits(bits, axis=1, bitorder="little")[:, 0]

    def population(self) -> int:
        if self._population is not None:
            return self._population
        # Only the outer tiles need a mask, to hide their ghosts.
        start = MARGIN // TILE
        bottom, right = (max(start, (size + self.origin) // TILE) for size in self.shape)
        outer = np.ones(self.bits.shape[:2], bool)
        outer[start:bottom, start:right] = False
        rows, columns = np.nonzero(outer)
        mask = own_cells(self.shape, MARGIN - self.origin, rows, columns)
        inner = self.bits[start:bottom, start:right]
        step = max(1, BAND_BYTES // self.bits[0].nbytes)
        parts = (inner[top : top + step] for top in range(0, len(inner), step))
        return _count(self.bits[rows, columns] & mask[:, np.newaxis]) + sum(map(_count, parts))

    def edited(self, top: int, left: int, board: Cells) -> Iterator[tuple[Box, Bits]]:
        """Rectangles of tiles, and what they hold once `board` is written at (top, left)."""
        place = board.extent().moved(top, left)
        cover, _ = self._cover(place)
        for band in bands((cover.height, cover.width * TILE), self.layers, BAND_BYTES // TILE):
            upper, lower = (TILE * (cover.top + row) - self.origin for row in (band.top, band.bottom))
            if part := place.intersection(place._replace(top=upper, bottom=lower)):
                tiles, inside = self._cover(part)
                bitmap = self._gather(tiles)
                bitmap.write(inside.top, inside.left, board.read(part.moved(-top, -left)))
                yield tiles, self._as_tiles(bitmap)

    def _cover(self, box: Box) -> tuple[Box, Box]:
        """The tiles under `box`, and where it lies among their cells."""
        stored = box.moved(self.origin, self.origin)
        cover = tiles_under(stored)
        return cover, stored.moved(-TILE * cover.top, -TILE * cover.left)

    def _gather(self, tiles: Box) -> Bitmap:
        bitmap = Bitmap.empty((TILE * tiles.height, TILE * tiles.width), self.layers)
        self._as_tiles(bitmap)[...] = self.bits[tiles.slices]
        return bitmap

    def _as_tiles(self, bitmap: Bitmap) -> Bits:
        words = bitmap.words.view(np.uint32)
        rows = words.reshape(self.layers, bitmap.shape[0] // TILE, TILE, words.shape[2])
        return rows[..., : bitmap.width // TILE].transpose(1, 3, 0, 2)


def _count(tiles: NDArray[Any]) -> int:
    words = tiles.view(np.uint64)
    occupied = words if words.shape[-2] == 1 else np.bitwise_or.reduce(words, axis=-2)
    return int(np.bitwise_count(occupied).sum(dtype=np.uint64))
