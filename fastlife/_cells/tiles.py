"""The cells of an unbounded plane, kept as the 32 x 32 tiles that hold any.

keys[i] = (row >> 5, column >> 5)        sorted, unique, and no tile is empty
bits[i, layer, row % 32]                 bit column % 32 of this word is bit `layer` of the cell's state
"""

from __future__ import annotations

import bisect
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bits, Integers
from fastlife._base.errors import LimitError
from fastlife._cells.box import BAND_BYTES, LIMIT, TILE, Box, bands
from fastlife._cells.cells import Bitmap, Cells, WordBatch
from fastlife._cells.words import as_one_layer, highest_state, lowest_bit

# Changes the states in (N, layers, rows) words of any size, and keeps dead cells dead.
Recode = Callable[[NDArray[Any]], NDArray[Any]]
# The farthest that the corner of placed tiles may be from the origin, in cells. Past this, whole tiles of the
# shift move into the keys, so that coordinates fit in 64 bits.
_FAR_CORNER = 1 << 32


class PlaneCells(Cells):
    """Cells of the unbounded plane. Under a B0 rule, they are those that differ from the background.

    A subclass gives `read`, `population`, `bbox`, `tile_count` and `tiles`, on which the rest is built.
    """

    shape = None

    @abstractmethod
    def tiles(self) -> Tiles: ...

    def placed(self) -> PlacedTiles:
        """The cells as they are now, in tiles that may lie on any lattice."""
        return PlacedTiles(self.tiles())

    def squares(self) -> tuple[Integers, Bits]:
        """Return the first cell and the bits of each tile, in any order and not copied.

        Tiles may be empty.
        """
        tiles = self.tiles()
        return tiles.keys * TILE, tiles.bits

    def moved(self, down: int, across: int) -> PlaneCells:
        return self.tiles().moved(down, across)

    def recoded(self, recode: Recode) -> PlaneCells:
        """Return the cells with their states changed by `recode`."""
        return self.tiles().recoded(recode)

    def with_layers(self, layers: int) -> PlaneCells:
        """The cells with layers added, or the highest dropped."""
        if layers == self.layers:
            return self
        padding = (0, 0), (0, max(0, layers - self.layers)), (0, 0)
        return self.recoded(lambda bits: np.pad(bits[:, :layers], padding))

    def highest_state(self) -> int:
        return highest_state(self.tiles().bits.swapaxes(0, 1))

    def word_batches(self) -> Iterator[WordBatch]:
        return self.tiles().word_batches()

    def landmarks(self, pick: Random, count: int) -> list[tuple[int, int]]:
        """The corners of some tiles: the outermost, and `count` more at random."""
        keys = self.tiles().keys
        if len(keys) == 0:
            return []
        chosen = [*keys.argmin(axis=0), *keys.argmax(axis=0), *pick.choices(range(len(keys)), k=count)]
        return [(row, column) for row, column in (TILE * keys[chosen]).tolist()]

    def frozen(self) -> PlaneCells:
        return self.tiles()

    def differing(self, other: Cells) -> Cells:
        return Tiles.union([self.tiles(), Tiles.of(other)], combine=np.bitwise_xor).recoded(as_one_layer)

    def identity(self) -> Iterator[bytes]:
        tiles = self.tiles()
        yield tiles.keys.astype("<i8").tobytes()
        yield tiles.bits.astype("<u4").tobytes()

    def checksum(self) -> int:
        places = self.coordinates()
        return zlib.crc32((places - places[:1]).tobytes())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PlaneCells):
            return NotImplemented
        if other.is_vast:
            return other == self
        ours, theirs = self.tiles(), other.tiles()
        return np.array_equal(ours.keys, theirs.keys) and np.array_equal(ours.bits, theirs.bits)


class Tiles(PlaneCells):
    """A sparse pattern: `keys` is int64 (N, 2) and `bits` is uint32 (N, layers, 32)."""

    def __init__(self, keys: Integers, bits: Bits) -> None:
        self.keys, self.bits, self.layers = keys, bits, bits.shape[1]

    @classmethod
    def empty(cls, layers: int = 1) -> Tiles:
        return cls(np.empty((0, 2), np.int64), np.empty((0, layers, TILE), np.uint32))

    @classmethod
    def of(cls, cells: Cells) -> Tiles:
        """Any cells as tiles. A board's first cell goes to (0, 0)."""
        return cells.tiles() if isinstance(cells, PlaneCells) else cls.from_board(cells)

    @classmethod
    def from_coordinates(
        cls, rows: ArrayLike, columns: ArrayLike, states: ArrayLike = 1, layers: int | None = None
    ) -> Tiles:
        """Return the tiles of cells in any order. `layers` defaults to the fewest that hold the states.

        A cell may be listed more than once, with the same state.
        """
        rows, columns = _as_coordinates(rows), _as_coordinates(columns)
        states = np.broadcast_to(np.asarray(states, np.uint32), rows.shape)
        layers = layers or int(states.max(initial=1)).bit_length()
        state_bits = states[:, np.newaxis] >> np.arange(layers, dtype=np.uint32) & 1
        words = state_bits << (columns & 31).astype(np.uint32)[:, np.newaxis]
        live = states != 0
        return cls.from_words(rows[live], columns[live] >> 5, words[live])

    @classmethod
    def from_words(cls, rows: Integers, tile_columns: Integers, words: Bits) -> Tiles:
        """The inverse of `word_batches`, for nonzero words in any order. Words in one place are combined."""
        keys, tile = unique_keys(rows >> 5, tile_columns)
        bits = _zeroed_tiles(len(keys), words.shape[1])
        places = tile * (words.shape[1] * TILE) + (rows & 31)
        for layer in range(words.shape[1]):
            np.bitwise_or.at(bits.reshape(-1), places + layer * TILE, words[:, layer])
        return cls(keys, bits)

    @classmethod
    def from_board(cls, board: Cells, top: int = 0, left: int = 0) -> Tiles:
        """The cells of `board`, with its first cell at (top, left)."""
        place = board.extent().moved(top, left)
        check_within_plane(place)
        cover = tiles_under(place)
        pieces = []
        for band in bands((cover.height, cover.width * TILE), board.layers, BAND_BYTES // TILE):
            piece = band.moved(cover.top, cover.left)
            area = Box(piece.top * TILE, cover.left * TILE, piece.bottom * TILE, cover.right * TILE)
            if (inside := area.intersection(place)) is None:
                continue
            aligned = board.read(inside.moved(-top, -left)).read(area.moved(-inside.top, -inside.left))
            blocks = aligned.words.view(np.uint32).reshape(board.layers, piece.height, TILE, -1)
            rows, columns = np.nonzero(np.bitwise_or.reduce(blocks, axis=(0, 2)))
            keys = np.stack([rows + piece.top, columns + cover.left], axis=1)
            memory.require(len(keys) * board.layers * TILE * 4, "the next tiles of the board")
            pieces.append(cls(keys, memory.counted(np.ascontiguousarray(blocks[:, rows, :, columns]))))
        return cls.union(pieces, board.layers)

    @classmethod
    def union(cls, pieces: Sequence[Tiles], layers: int = 1, combine: np.ufunc = np.bitwise_or) -> Tiles:
        """The tiles of all `pieces`, with at least `layers` layers. `combine` joins bits in one place."""
        layers = max([layers, *(piece.layers for piece in pieces)])
        if len(pieces) == 1 and pieces[0].layers == layers:
            return pieces[0]
        keys, tile = unique_keys(*np.concatenate([cls.empty().keys, *(piece.keys for piece in pieces)]).T)
        bits = _zeroed_tiles(len(keys), layers)
        done = 0
        for piece in pieces:
            place = tile[done : done + len(piece.keys)], slice(piece.layers)
            old = bits[place]
            bits[place] = combine(old, piece.bits, out=old)
            done += len(piece.keys)
        return cls(keys, bits)

    def tiles(self) -> Tiles:
        return self

    def tile_count(self) -> int:
        return len(self.keys)

    def recoded(self, recode: Recode) -> Tiles:
        bits = recode(self.bits)
        used = bits.any(axis=(1, 2))
        return Tiles(self.keys[used], bits[used])

    def moved(self, down: int, across: int) -> Tiles:
        if down == across == 0 or (box := self.bbox()) is None:
            return self
        check_within_plane(box.moved(down, across))
        (tiles_down, rows), (tiles_across, columns) = divmod(down, TILE), divmod(across, TILE)
        pieces = []
        for right in range(2 if columns else 1):
            shifted = self.bits
            if columns:
                shifted = shifted >> np.uint32(TILE - columns) if right else shifted << np.uint32(columns)
            for below in range(2 if rows else 1):
                part = shifted[..., TILE - rows :] if below else shifted[..., : TILE - rows]
                used = np.flatnonzero(part.any(axis=(1, 2)))
                bits = _zeroed_tiles(len(used), self.layers)
                bits[..., slice(rows) if below else slice(rows, None)] = part[used]
                offset = np.array([tiles_down + below, tiles_across + right])
                pieces.append(Tiles(self.keys[used] + offset, bits))
        return Tiles.union(pieces)

    def under(self, box: Box) -> Tiles:
        """A copy of the tiles that `box` meets."""
        cover = tiles_under(box)
        start, stop = (bisect.bisect_left(self.keys[:, 0], row) for row in (cover.top, cover.bottom))
        columns = self.keys[start:stop, 1]
        chosen = start + np.flatnonzero((columns >= cover.left) & (columns < cover.right))
        return Tiles(self.keys[chosen], self.bits[chosen])

    def mask_for(self, box: Box) -> Bits:
        """(N, 1, 32) bits that are set for the cells of each tile that lie in `box`."""
        rows, columns = (self.keys[:, [axis]] * TILE + np.arange(TILE) for axis in (0, 1))
        inside = np.packbits((columns >= box.left) & (columns < box.right), axis=1, bitorder="little")
        mask: Bits = inside.view(np.uint32) * ((rows >= box.top) & (rows < box.bottom))
        return mask[:, np.newaxis]

    def read(self, box: Box) -> Bitmap:
        window, met = Bitmap.empty(box.shape, self.layers), self.under(box)
        if len(keys := met.keys) == 0:
            return window
        # Lay out only the tiles' own extent, so that a large, nearly empty window stays cheap.
        (top, left), (bottom, right) = keys.min(axis=0).tolist(), (keys.max(axis=0) + 1).tolist()
        area = Box(top * TILE, left * TILE, bottom * TILE, right * TILE)
        aligned = Bitmap.empty(area.shape, self.layers)
        blocks = aligned.words.view(np.uint32).reshape(self.layers, bottom - top, TILE, -1)
        blocks[:, keys[:, 0] - top, :, keys[:, 1] - left] = met.bits
        if (inside := area.intersection(box)) is not None:
            part = aligned.read(inside.moved(-area.top, -area.left))
            window.write(inside.top - box.top, inside.left - box.left, part)
        return window

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        keys, places = unique_keys(*np.hstack([self.keys.T, [rows >> 5, columns >> 5]]))
        tile_of_key = np.full(len(keys), -1)
        tile_of_key[places[: len(self.keys)]] = np.arange(len(self.keys))
        tiles = tile_of_key[places[len(self.keys) :]]
        present, states = tiles >= 0, np.zeros(len(rows), np.uint8)
        bits = self.bits[tiles[present], :, rows[present] & 31] >> (columns[present, np.newaxis] & 31) & 1
        states[present] = np.packbits(bits, axis=1, bitorder="little")[:, 0]
        return states

    def population(self) -> int:
        words = np.ascontiguousarray(as_one_layer(self.bits)).view(np.uint64)
        return int(np.bitwise_count(words).sum(dtype=np.uint64))

    def bbox(self) -> Box | None:
        if len(self.keys) == 0:
            return None
        rows, columns = self.keys.T
        top, left, bottom, right = int(rows[0]), int(columns.min()), int(rows[-1]), int(columns.max())

        def used_rows(tile_row: int) -> NDArray[np.intp]:
            return np.flatnonzero(self.bits[rows == tile_row].any(axis=(0, 1)))

        def used_columns(tile_column: int) -> int:
            return int(np.bitwise_or.reduce(self.bits[columns == tile_column], axis=None))

        return Box(
            top * TILE + int(used_rows(top)[0]),
            left * TILE + lowest_bit(used_columns(left)),
            bottom * TILE + int(used_rows(bottom)[-1]) + 1,
            right * TILE + used_columns(right).bit_length(),
        )

    def word_batches(self) -> Iterator[WordBatch]:
        tile_rows = self.keys[:, 0]
        start = 0
        while start < len(tile_rows):
            last = min(start + BAND_BYTES // (4 * TILE), len(tile_rows)) - 1
            stop = bisect.bisect_right(tile_rows, tile_rows[last], lo=last)
            keys, bits = self.keys[start:stop], self.bits[start:stop]
            offset, tile = np.nonzero(as_one_layer(bits)[:, 0].T)
            # Each of the 32 offsets is a sorted run already, which the stable sort merges quickly.
            rows = keys[tile, 0] * TILE + offset
            order = np.argsort(rows, kind="stable")
            offset, tile = offset[order], tile[order]
            yield rows[order], keys[tile, 1], bits[tile, :, offset]
            start = stop


class PlacedTiles(PlaneCells):
    """Tiles on a lattice of their own, so that a shift need not touch their cells.

    Cell (0, 0) of the `stored` tiles lies at `corner`.
    """

    def __init__(self, tiles: Tiles, corner: tuple[int, int] = (0, 0)) -> None:
        (down, across), keys, bits = corner, tiles.keys, tiles.bits
        if abs(down) > _FAR_CORNER or abs(across) > _FAR_CORNER:
            keys, corner = keys + np.array([down // TILE, across // TILE]), (down % TILE, across % TILE)
        # Any other layout, or a read-only array, would compile each kernel again.
        if not (keys.flags.carray and bits.flags.carray):
            keys, bits = keys.copy(), bits.copy()
        self.stored = tiles if keys is tiles.keys else Tiles(keys, bits)
        self.corner, self.layers = corner, tiles.layers

    def placed(self) -> PlacedTiles:
        return self

    def tiles(self) -> Tiles:
        return self.stored.moved(*self.corner)

    def recoded(self, recode: Recode) -> PlacedTiles:
        return PlacedTiles(self.stored.recoded(recode), self.corner)

    def highest_state(self) -> int:
        return self.stored.highest_state()

    def read(self, box: Box) -> Bitmap:
        return self.stored.read(box.moved(-self.corner[0], -self.corner[1]))

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        return self.stored.read_points(rows - self.corner[0], columns - self.corner[1])

    def population(self) -> int:
        return self.stored.population()

    def bbox(self) -> Box | None:
        box = self.stored.bbox()
        return box and box.moved(*self.corner)

    def tile_count(self) -> int:
        return len(self.stored.keys)

    def landmarks(self, pick: Random, count: int) -> list[tuple[int, int]]:
        down, across = self.corner
        return [(row + down, column + across) for row, column in self.stored.landmarks(pick, count)]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PlacedTiles):
            (down, rows), (across, columns) = (
                divmod(a - b, TILE) for a, b in zip(self.corner, other.corner, strict=True)
            )
            if rows == columns == 0:
                return Tiles(self.stored.keys + np.array([down, across]), self.stored.bits) == other.stored
        return super().__eq__(other)


def placed(cells: Cells) -> PlacedTiles:
    """Any cells as they are now, in tiles. A board's first cell goes to (0, 0)."""
    return (cells if isinstance(cells, PlaneCells) else Tiles.from_board(cells)).placed()


def check_within_plane(box: Box) -> None:
    if min(box.top, box.left) < -LIMIT or max(box.bottom, box.right) > LIMIT:
        raise LimitError("coordinates on the plane must lie within ±2^62")


def _as_coordinates(values: ArrayLike) -> Integers:
    array = np.asarray(values)
    if array.size:
        check_within_plane(Box(int(array.min()), 0, int(array.max()) + 1, 0))
    return array.astype(np.int64, copy=False)


def tiles_under(box: Box) -> Box:
    return Box(box.top >> 5, box.left >> 5, -(-box.bottom >> 5), -(-box.right >> 5))


def _zeroed_tiles(count: int, layers: int) -> Bits:
    memory.require(count * layers * TILE * 4, f"a pattern of {count:,} tiles")
    return memory.counted(np.zeros((count, layers, TILE), np.uint32))


def unique_keys(rows: Integers, columns: Integers) -> tuple[Integers, NDArray[Any]]:
    """The distinct (row, column) pairs, sorted, and where each given pair went."""
    if len(rows):
        top, left = int(rows.min()), int(columns.min())
        height, width = int(rows.max()) + 1 - top, int(columns.max()) + 1 - left
        if height * width <= len(rows):  # Dense keys can be ranked in a table, much faster than by sorting.
            places = (rows - top) * width + (columns - left)
            used = np.zeros(height * width, bool)
            used[places] = True
            keys = np.argwhere(used.reshape(height, width)) + np.array([top, left])
            return np.ascontiguousarray(keys), (np.cumsum(used) - 1)[places]
    order = np.lexsort((columns, rows))
    rows, columns = rows[order], columns[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    index = np.empty_like(order)
    index[order] = np.cumsum(is_new) - 1
    return np.stack([rows[is_new], columns[is_new]], axis=1), index
