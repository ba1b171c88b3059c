"""Boards that are views of arrays or of other cells. Each converts only the rectangle that is read."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import as_board, as_states
from fastlife._base.array_types import Integers
from fastlife._cells.box import Box
from fastlife._cells.cells import Bitmap, Cells


class ArrayBoard(Cells):
    """A 2-D array of valid cells. With one layer, every nonzero cell is alive."""

    unpacked: NDArray[Any]

    def __init__(self, array: NDArray[Any], layers: int) -> None:
        self.unpacked, self.shape, self.layers = array, array.shape, layers

    def read(self, box: Box) -> Bitmap:
        return Bitmap.from_states(self.unpacked[box.slices], self.layers)

    def read_states(self, box: Box, out: NDArray[Any]) -> None:
        if self.layers > 1:
            out[...] = self.unpacked[box.slices]
        else:
            target = out.view(np.bool_) if out.itemsize == 1 else out  # The view saves a conversion.
            np.not_equal(self.unpacked[box.slices], 0, out=target, casting="unsafe")

    def read_points(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        return as_states(self.unpacked[rows, columns], 1 << self.layers)

    def population(self) -> int:
        return int(np.count_nonzero(self.unpacked))


class PackedBoard(Cells):
    """A board that is held as (layers, rows, bytes) from `np.packbits`."""

    def __init__(self, bits: NDArray[np.uint8], width: int) -> None:
        self._bits, self._width = bits, width
        self.shape, self.layers = (bits.shape[1], width), len(bits)

    def read(self, box: Box) -> Bitmap:
        rows = Bitmap.from_packed(self._bits[:, box.top : box.bottom], self._width)
        return rows if box.width == rows.width else rows.read(box.moved(-box.top, 0))


class Window(Cells):
    """The part `box` of a plane, so that a small pattern on a huge board takes no memory."""

    def __init__(self, plane: Cells, box: Box) -> None:
        self._plane, self._box = plane, box
        self.shape, self.layers = box.shape, plane.layers

    def read(self, box: Box) -> Bitmap:
        return self._plane.read(box.moved(self._box.top, self._box.left))


class Recoded(Cells):
    """A board under a rule with another number of states, checked as an array would be."""

    def __init__(self, board: Cells, states: int) -> None:
        self._board, self._states = board, states
        self.shape, self.layers = board.shape, (states - 1).bit_length()

    def read(self, box: Box) -> Bitmap:
        return Bitmap.from_states(as_board(self._board.read(box).to_states(), self._states), self.layers)


class Inverse(Cells):
    """A two-state board with its live and dead cells exchanged."""

    def __init__(self, board: Cells) -> None:
        self._board, self.shape, self.layers = board, board.shape, 1

    def read(self, box: Box) -> Bitmap:
        bitmap = Bitmap(~self._board.read(box).words, box.width)
        bitmap.clear_padding()
        return bitmap
