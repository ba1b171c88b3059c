"""A rectangle of cells, 64 to a word.

    words[layer, row]:    word 0            word 1
    bit                   63  ...  1  0     63  ...  1  0
    column                63  ...  1  0     127 ... 65 64      bits past the width are 0

Layer p holds bit p of each cell's state. Everything here is NumPy, so it needs no compiling.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Integers, Words
from fastlife._cells.box import CONVERSION_BYTES, Box, bands
from fastlife._cells.cells import Cells

ALL_BITS = (1 << 64) - 1


def words_for(width: int) -> int:
    """Words in a row of `width` cells."""
    return -(-width // 64)


class Bitmap(Cells):
    """Packed cells. `words` is (layers, rows, words_for(width)), and may be a view with contiguous rows."""

    shape: tuple[int, int]

    def __init__(self, words: Words, width: int) -> None:
        self.words, self.width = words, width
        self.shape, self.layers = (words.shape[1], width), len(words)

    @classmethod
    def empty(cls, shape: tuple[int, int], layers: int = 1) -> Bitmap:
        height, width = shape
        memory.require(layers * height * words_for(width) * 8, f"a bitmap of {height} x {width} cells")
        return cls(np.zeros((layers, height, words_for(width)), np.uint64), width)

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
        packed = self._bytes()
        for band in bands(self.shape, self.layers, CONVERSION_BYTES):
            rows = slice(band.top, band.bottom)
            # Flat, since NumPy starts each row of a 2-D array slowly.
            part = np.ascontiguousarray(packed[:, rows])
            bits = np.unpackbits(part.reshape(-1), bitorder="little").reshape(self.layers, band.height, -1)
            for layer in range(1, self.layers):
                bits[0] |= bits[layer] * np.uint8(1 << layer)
            out[rows] = bits[0, :, : self.width]
        return out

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
            _copy_shifted(rows, box.left, window.words[:, inside.top - box.top : inside.bottom - box.top])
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
            _copy_shifted(bitmap.words, -lead, target[: bitmap.layers])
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


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a nonzero word."""
    return (word & -word).bit_length() - 1


def _counter_for(band: Box) -> type[np.unsignedinteger[Any]]:
    """Summing in 32 bits is twice as fast, and overflows only for a single enormous row."""
    return np.uint32 if band.height * band.width < 1 << 32 else np.uint64


def _copy_shifted(source: Words, left: int, target: Words) -> None:
    """Fill the zeroed `target` so that its column 0 is `source`'s column `left`, which may be negative."""
    first, shift = divmod(left, 64)
    size, available = target.shape[-1], source.shape[-1]
    start, stop = max(0, -first), min(size, available - first)
    if start < stop:
        np.right_shift(source[..., first + start : first + stop], shift, out=target[..., start:stop])
    start, stop = max(0, -first - 1), min(size, available - first - 1)
    if shift and start < stop:
        target[..., start:stop] |= source[..., first + 1 + start : first + 1 + stop] << np.uint64(64 - shift)
