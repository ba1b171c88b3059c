"""The questions that all cells answer, however they are stored.

A bounded board need only say how to `read` a rectangle, and a plane how to give its `tiles`. Every other
answer has a default built on that, which a kind of cells replaces where it knows a quicker way.
"""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._cells import blocks
from fastlife._cells.box import CONVERSION_BYTES, TILE, Box, bands, enclosing

if TYPE_CHECKING:
    from fastlife._cells.bitmap import Bitmap
    from fastlife._cells.tiles import Tiles
    from fastlife._cells.tree import Tree

# Reading a square of this side takes little longer than reading one cell.
CLUSTER_SIDE = 512

# Runs of 32 cells: the row of each, its first column divided by 32, and its (N, layers) bits.
WordBatch = tuple[Integers, Integers, NDArray[np.uint32]]
# Changes the states in (N, layers, rows) words of any size, and keeps dead cells dead.
Recode = Callable[[NDArray[Any]], NDArray[Any]]


class Cells(ABC):
    """Cells that are stored, or computed on demand."""

    shape: tuple[int, int] | None  # None on the plane
    layers: int  # bits in a state
    is_tree = False  # whether equal squares are stored once, so that listing them all has a cost
    unpacked: NDArray[Any] | None = None  # the array that holds them, if one does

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
        """The extent from top to bottom, a band at a time, so that it never has to fit in memory."""
        extent = self.extent()
        for band in bands(extent.shape, self.layers):
            box = band.moved(extent.top, extent.left)
            yield box, self.read(box)

    def population(self) -> int:
        """The number of cells whose state is not 0."""
        return sum(bitmap.population() for _, bitmap in self.chunks())

    def bbox(self) -> Box | None:
        """The smallest box round those cells."""
        found = ((box, bitmap.bbox()) for box, bitmap in self.chunks())
        return enclosing(inner.moved(box.top, box.left) for box, inner in found if inner)

    def word_batches(self) -> Iterator[WordBatch]:
        """The runs of 32 cells that are not all dead, in reading order."""
        for box, bitmap in self.chunks():
            for band in bands(bitmap.shape, self.layers, CONVERSION_BYTES):
                words = bitmap.words[:, band.top : band.bottom].view(np.uint32)
                rows, columns = np.nonzero(np.bitwise_or.reduce(words, axis=0))
                yield box.top + band.top + rows, columns, words[:, rows, columns].T

    def coordinates(self) -> Integers:
        """(N, 2) [row, column] of the cells whose state is not 0, in reading order."""
        count = self.population()
        memory.require(16 * count, f"a list of {count:,} coordinates")
        places, done = np.empty((count, 2), np.int64), 0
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

    def tiles(self) -> Tiles:
        """The cells on the plane, where a board's first cell goes to (0, 0)."""
        from fastlife._cells.tiles import Tiles  # which is itself a kind of Cells

        return Tiles.from_board(self)

    def tree(self) -> Tree:
        """Those cells as a quadtree."""
        from fastlife._cells.tree import Tree

        return Tree.from_tiles(self.tiles())

    def tile_count(self) -> int:
        """About how many tiles they fill."""
        return len(self.tiles().keys)

    @property
    def is_vast(self) -> bool:
        """Whether they are held in a tree, and should not be expanded without need."""
        return False

    def landmarks(self, pick: Random, count: int) -> list[tuple[int, int]]:
        """The corners of some tiles: the outermost, and `count` more at random."""
        keys = self.tiles().keys
        if len(keys) == 0:
            return []
        chosen = [*keys.argmin(axis=0), *keys.argmax(axis=0), *pick.choices(range(len(keys)), k=count)]
        return [(row, column) for row, column in (TILE * keys[chosen]).tolist()]

    def count_blocks(self, rows: Integers, columns: Integers) -> NDArray[np.float32]:
        """The population of each block between these edges, which may lie off a board."""
        return blocks.count_board(self, rows, columns)

    def frozen(self) -> Cells:
        """The cells as they are now, whatever later becomes of these."""
        return self.read(self.extent()) if self.shape else self.tiles()

    def differing(self, other: Cells) -> Cells:
        """Alive where these differ from `other`, which has the same shape. Valid while both are."""
        from fastlife._cells.adapters import Differing

        return Differing(self, other) if self.shape else self.tiles().differing(other)

    def identity(self) -> Iterator[bytes]:
        """Bytes that tell these cells from others. Checkpoints store their hash, so they never change."""
        for _, bitmap in self.chunks():
            yield bitmap.words.swapaxes(0, 1).astype("<u8").tobytes()

    def checksum(self) -> int:
        """Equal for equal cells, wherever on the plane they are."""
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


class PlaneCells(Cells):
    """Cells of the unbounded plane. Under a B0 rule, they are those that differ from the background."""

    shape = None

    @abstractmethod
    def tiles(self) -> Tiles: ...

    def moved(self, down: int, across: int) -> PlaneCells:
        return self.tiles().moved(down, across)

    def recoded(self, recode: Recode) -> PlaneCells:
        """The cells in other states."""
        return self.tiles().recoded(recode)

    def with_layers(self, layers: int) -> PlaneCells:
        """The cells with layers added, or the highest dropped."""
        if layers == self.layers:
            return self
        padding = (0, 0), (0, max(0, layers - self.layers)), (0, 0)
        return self.recoded(lambda bits: np.pad(bits[:, :layers], padding))

    def highest_state(self) -> int:
        return highest_state(self.tiles().bits.swapaxes(0, 1))

    def read(self, box: Box) -> Bitmap:
        return self.tiles().read(box)

    def population(self) -> int:
        return self.tiles().population()

    def bbox(self) -> Box | None:
        return self.tiles().bbox()

    def word_batches(self) -> Iterator[WordBatch]:
        return self.tiles().word_batches()

    def count_blocks(self, rows: Integers, columns: Integers) -> NDArray[np.float32]:
        return blocks.count_tiles(self.tiles(), rows, columns)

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


def as_one_layer(bits: NDArray[Any]) -> NDArray[Any]:
    """The Recode that makes every state but 0 alive."""
    return np.asarray(np.bitwise_or.reduce(bits, axis=1, keepdims=True))


def highest_state(layers: NDArray[Any]) -> int:
    """The largest state in words of any shape whose first axis is the layer."""
    state, candidates = 0, np.bitwise_or.reduce(layers, axis=0)
    for layer in reversed(range(len(layers))):
        if (having := candidates & layers[layer]).any():
            state, candidates = state | 1 << layer, having
    return state


def clusters(rows: Integers, columns: Integers) -> Iterator[tuple[Box, NDArray[np.intp]]]:
    """Groups of listed cells that are worth reading at once: the box round each, and its rising indices."""
    squares = np.stack([rows, columns]) // CLUSTER_SIDE
    order = np.lexsort(squares[::-1])
    starts = np.flatnonzero(np.diff(squares[:, order]).any(axis=0)) + 1
    for chosen in np.split(order, starts) if len(order) else ():
        down, across = rows[chosen], columns[chosen]
        yield Box(int(down.min()), int(across.min()), int(down.max()) + 1, int(across.max()) + 1), chosen


def set_bits(words: NDArray[np.unsignedinteger[Any]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For every set bit of a contiguous 1-D array, in order: the index of its word and its position there."""
    bits = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
    size = 8 * words.itemsize
    return bits >> size.bit_length() - 1, bits & size - 1
