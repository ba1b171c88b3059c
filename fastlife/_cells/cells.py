"""`Cells`, the methods that cells have however they are stored, and `Bitmap`, into which they are read.

A bounded board need only say how to `read` a rectangle into a Bitmap. Every other method has a default built
on `read`, which a subclass replaces where it has a quicker way. The plane's cells are in `tiles.py`.
Everything here is NumPy, so it needs no compiling.
"""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Bytes, Integers, Words
from fastlife._cells.box import CONVERSION_BYTES, TILE, Box, bands, enclosing
from fastlife._cells.words import copy_shifted, highest_state, lowest_bit, set_bits, words_for

# A word whose 64 cells are all set.
ALL_BITS = (1 << 64) - 1
# The side, in cells, of the squares by which listed cells are grouped. Reading such a square takes little
# longer than reading one cell.
CLUSTER_SIDE = 512

# Runs of 32 cells: the row of each, its first column divided by 32, and its (N, layers) bits.
WordBatch = tuple[Integers, Integers, NDArray[np.uint32]]


class Cells(ABC):
    """Cells that are stored, or computed on demand."""

    shape: tuple[int, int] | None  # None on the plane
    layers: int  # bits in a state
    is_tree = False  # whether equal squares are stored once, so that listing every tile may be slow
    unpacked: NDArray[Any] | None = None  # the array that holds the cells, if one does

    @abstractmethod
    def read(self, box: Box) -> Bitmap:
        """A copy of the cells in `box`, which lies on the board."""

    def read_states(self, box: Box, out: NDArray[Any]) -> None:
        """Like `read`, into an array of any real dtype."""
        for band in bands(box.shape, self.layers):
            self.read(band.moved(box.top, box.left)).to_states(out[band.top : band.bottom])

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        """The states of the listed cells."""
        states = np.empty(len(rows), np.uint8)
        for box, chosen in clusters(rows, columns):
            states[chosen] = self.read(box).read_points(rows[chosen] - box.top, columns[chosen] - box.left)
        return states

    def extent(self) -> Box:
        """The whole of a board, or the bounding box on the plane."""
        return Box(0, 0, *self.shape) if self.shape else self.bbox() or Box(0, 0, 0, 0)

    def chunks(self) -> Iterator[tuple[Box, Bitmap]]:
        """Yield the extent from top to bottom, a band at a time, so that it never has to fit in memory."""
        extent = self.extent()
        for band in bands(extent.shape, self.layers):
            box = band.moved(extent.top, extent.left)
            yield box, self.read(box)

    def population(self) -> int:
        """The number of cells whose state is not 0."""
        return sum(bitmap.population() for _, bitmap in self.chunks())

    def bbox(self) -> Box | None:
        """The smallest box round the cells whose state is not 0."""
        found = ((box, bitmap.bbox()) for box, bitmap in self.chunks())
        return enclosing(inner.moved(box.top, box.left) for box, inner in found if inner)

    def highest_state(self) -> int:
        return max(highest_state(bitmap.words) for _, bitmap in self.chunks())

    def word_batches(self) -> Iterator[WordBatch]:
        """The runs of 32 cells that are not all dead, in reading order."""
        for box, bitmap in self.chunks():
            for band in bands(bitmap.shape, self.layers, CONVERSION_BYTES):
                words = bitmap.words[:, band.top : band.bottom].view(np.uint32)
                memory.require(8 * words.nbytes, "listing so long a row")
                rows, columns = np.nonzero(np.bitwise_or.reduce(words, axis=0))
                yield box.top + band.top + rows, columns, words[:, rows, columns].T

    def coordinates(self) -> Integers:
        """(N, 2) [row, column] of the cells whose state is not 0, in reading order."""
        count = self.population()
        memory.require(16 * count, f"a list of {count:,} coordinates")
        places, done = memory.counted(np.empty((count, 2), np.int64)), 0
        for rows, tile_columns, words in self.word_batches():
            owner, bit = set_bits(np.bitwise_or.reduce(words, axis=1))
            places[done : done + bit.size, 0] = rows[owner]
            places[done : done + bit.size, 1] = tile_columns[owner] * TILE + bit
            done += bit.size
        return places

    def states(self) -> NDArray[np.uint8]:
        """The state of each cell of `coordinates()`."""
        batches = [np.empty(0, np.uint8)]
        for _, _, words in self.word_batches():
            owner, bit = set_bits(np.bitwise_or.reduce(words, axis=1))
            state_bits = words[owner] >> bit[:, np.newaxis] & 1
            batches.append(np.packbits(state_bits, axis=1, bitorder="little")[:, 0])
        return np.concatenate(batches)

    def tile_count(self) -> int:
        """About how many tiles the cells fill. A board counts as full."""
        height, width = self.extent().shape
        return -(-height // TILE) * -(-width // TILE)

    @property
    def is_vast(self) -> bool:
        """Whether the cells are in a tree with so many tiles that it should not be expanded without need."""
        return False

    def frozen(self) -> Cells:
        """Return the cells as they are now, unaffected by any later step or edit."""
        return self.read(self.extent())

    def differing(self, other: Cells) -> Cells:
        """Return cells that are alive where these differ from `other`, which has the same shape.

        The result may be a view, and is then valid only while both are unchanged.
        """
        return _Differing(self, other)

    def identity(self) -> Iterator[bytes]:
        """Yield bytes that tell these cells from others.

        Checkpoints store a hash of the bytes, so their layout must never change.
        """
        for _, bitmap in self.chunks():
            yield bitmap.words.swapaxes(0, 1).astype("<u8").tobytes()

    def checksum(self) -> int:
        """Return a number that is equal for equal cells, wherever on the plane they are."""
        checksum = 0
        for piece in self.identity():
            checksum = zlib.crc32(piece, checksum)
        return checksum

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Cells):
            return NotImplemented
        if self.shape != other.shape:
            return False
        return all(np.array_equal(ours.words, other.read(box).words) for box, ours in self.chunks())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape}, {self.layers} layer(s)>"


class Bitmap(Cells):
    """A rectangle of cells, 64 to a word.

        words[layer, row]:    word 0            word 1
        bit                   63  ...  1  0     63  ...  1  0
        column                63  ...  1  0     127 ... 65 64      bits past the width are 0

    Layer p holds bit p of each cell's state. `words` may be a view with contiguous rows.
    """

    shape: tuple[int, int]

    def __init__(self, words: Words, width: int) -> None:
        self.words, self.width = words, width
        self.shape, self.layers = (words.shape[1], width), len(words)

    @classmethod
    def empty(cls, shape: tuple[int, int], layers: int = 1) -> Bitmap:
        height, width = shape
        memory.require(layers * height * words_for(width) * 8, f"a bitmap of {height} x {width} cells")
        return cls(memory.counted(np.zeros((layers, height, words_for(width)), np.uint64)), width)

    @classmethod
    def from_states(cls, states: NDArray[Any], layers: int = 1) -> Bitmap:
        """Pack a 2-D array of any real dtype and layout. With one layer, every nonzero cell is alive."""
        bitmap = cls.empty(states.shape, layers)
        packed = bitmap._bytes()
        for band in bands(bitmap.shape, 1, CONVERSION_BYTES):
            rows = slice(band.top, band.bottom)
            part = states[rows]
            if layers > 1:
                part = part.astype(np.uint8, copy=False)
            elif part.dtype.kind not in "biu" or part.itemsize > 1:
                part = part != 0  # packbits is vectorised for bytes only
            part = np.ascontiguousarray(part)
            for layer in range(layers):
                bits = part & (1 << layer) if layers > 1 else part
                packed[layer, rows] = np.packbits(bits, axis=-1, bitorder="little")
        return bitmap

    def to_states(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Unpack into a new uint8 array, or into `out`, which may have any real dtype and layout."""
        if out is None:
            height, width = self.shape
            memory.require(height * width, f"an array of {height} x {width} cells")
            out = np.empty(self.shape, np.uint8)
        self.read_states(Box(0, 0, *self.shape), out)
        return out

    def read_states(self, box: Box, out: NDArray[Any]) -> None:
        top, left, bottom, right = box
        if min(top, left, self.shape[0] - bottom, self.width - right) < 0:
            self.read(box).to_states(out)
            return
        packed, first = self.words.view(np.uint8)[:, top:bottom, left >> 3 : (right + 7) >> 3], left & 7
        rows = max(1, CONVERSION_BYTES // max(1, self.layers * packed.shape[2]))
        for start in range(0, bottom - top, rows):
            states = _unpacked(packed[:, start : start + rows])
            out[start : start + rows] = states[:, first : first + right - left]

    @classmethod
    def from_packed(cls, bits: NDArray[np.uint8], width: int) -> Bitmap:
        """Copy little-endian `np.packbits` rows, (rows, bytes) or (layers, rows, bytes), ignoring padding."""
        bits = bits if bits.ndim == 3 else bits[np.newaxis]
        bitmap = cls.empty((bits.shape[1], width), bits.shape[0])
        bitmap._bytes()[...] = bits[..., : -(-width // 8)]
        bitmap.clear_padding()
        return bitmap

    def to_packed(self) -> NDArray[np.uint8]:
        """New little-endian `np.packbits` rows: (rows, bytes) for one layer, else (layers, rows, bytes)."""
        packed = self._bytes().copy()
        return packed[0] if self.layers == 1 else packed

    def read(self, box: Box) -> Bitmap:
        """A copy of the cells in `box`. Those outside this bitmap are dead."""
        window = Bitmap.empty(box.shape, self.layers)
        inside = box.intersection(Box(0, 0, *self.shape))
        if inside is not None:
            rows = self.words[:, inside.top : inside.bottom]
            copy_shifted(rows, box.left, window.words[:, inside.top - box.top : inside.bottom - box.top])
            window.clear_padding()
        return window

    def write(self, top: int, left: int, bitmap: Bitmap) -> None:
        """Replace a rectangle, which must lie inside this bitmap, with one of no more layers."""
        height, width = bitmap.shape
        if height == 0 or width == 0:
            return
        target = self.words[:, top : top + height, left // 64 : words_for(left + width)]
        lead, tail = left % 64, (left + width) % 64
        before = target[..., 0] & np.uint64((1 << lead) - 1) if lead else None
        after = target[..., -1] & np.uint64(ALL_BITS >> tail << tail) if tail else None
        if before is not None:
            target[...] = 0
            copy_shifted(bitmap.words, -lead, target[: bitmap.layers])
            target[..., 0] |= before
        else:
            target[: bitmap.layers] = bitmap.words
            target[bitmap.layers :] = 0
        if after is not None:
            target[..., -1] |= after

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        bits = self.words.view(np.uint8)[:, rows, columns >> 3] >> (columns & 7).astype(np.uint8) & 1
        states: NDArray[np.uint8] = bits[0]
        for layer in range(1, self.layers):
            states |= bits[layer] << layer
        return states

    def paste(self, top: int, left: int, board: Cells) -> None:
        """Like `write`, for a board of any kind."""
        for box, bitmap in board.chunks():
            self.write(top + box.top, left, bitmap)

    def chunks(self) -> Iterator[tuple[Box, Bitmap]]:
        for band in bands(self.shape, self.layers):
            yield band, Bitmap(self.words[:, band.top : band.bottom], self.width)

    def population(self) -> int:
        return sum(
            int(np.bitwise_count(self._occupied(band)).sum(dtype=_counter_for(band)))
            for band in bands(self.shape, self.layers)
        )

    def bbox(self) -> Box | None:
        columns = np.bitwise_or.reduce(self.words, axis=(0, 1))
        used = np.flatnonzero(columns)
        if used.size == 0:
            return None
        first, last = int(used[0]), int(used[-1])
        rows = np.flatnonzero(np.bitwise_or.reduce(self.words[..., first : last + 1], axis=(0, 2)))
        left = 64 * first + lowest_bit(int(columns[first]))
        return Box(int(rows[0]), left, int(rows[-1]) + 1, 64 * last + int(columns[last]).bit_length())

    def clear_padding(self) -> None:
        """Clear the bits past the width, after `words` was filled in whole words."""
        if self.width % 64:
            self.words[..., -1] &= np.uint64((1 << self.width % 64) - 1)

    def _bytes(self) -> NDArray[np.uint8]:
        return self.words.view(np.uint8)[..., : -(-self.width // 8)]

    def _occupied(self, band: Box) -> Words:
        words = self.words[:, band.top : band.bottom]
        occupied: Words = words[0] if self.layers == 1 else np.bitwise_or.reduce(words, axis=0)
        return occupied


class _Differing(Cells):
    """A view that is alive where two boards differ. The `other` board may have fewer layers."""

    def __init__(self, board: Cells, other: Cells) -> None:
        self._board, self._other, self.shape, self.layers = board, other, board.shape, 1

    def read(self, box: Box) -> Bitmap:
        words, theirs = self._board.read(box).words, self._other.read(box).words
        words[: len(theirs)] ^= theirs
        return Bitmap(words if len(words) == 1 else np.bitwise_or.reduce(words, keepdims=True), box.width)


def clusters(rows: Integers, columns: Integers) -> Iterator[tuple[Box, NDArray[np.intp]]]:
    """Groups of listed cells that are worth reading at once: the box round each, and its rising indices."""
    squares = np.stack([rows, columns]) // CLUSTER_SIDE
    order = np.lexsort(squares[::-1])
    starts = np.flatnonzero(np.diff(squares[:, order]).any(axis=0)) + 1
    for chosen in np.split(order, starts) if len(order) else ():
        down, across = rows[chosen], columns[chosen]
        yield Box(int(down.min()), int(across.min()), int(down.max()) + 1, int(across.max()) + 1), chosen


def _unpacked(packed: Bytes) -> Bytes:
    """The states in (layers, rows, bytes), as rows of eight cells for each byte."""
    # The bytes are unpacked as one flat array, since NumPy is slow to start each row of a 2-D one.
    bits = np.unpackbits(packed.ravel(), bitorder="little").reshape(*packed.shape[:2], 8 * packed.shape[2])
    states: Bytes = bits[0]
    for layer in range(1, len(bits)):
        states |= bits[layer] * np.uint8(1 << layer)
    return states


def _counter_for(band: Box) -> type[np.unsignedinteger[Any]]:
    """Return the dtype in which to sum a band's population.

    Summing in 32 bits is twice as fast, and would overflow only for a single enormous row.
    """
    return np.uint32 if band.height * band.width < 1 << 32 else np.uint64
