"""A user's array as a Board, so that it is packed a band at a time or not at all."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from fastlife._cells.bitmap import Bitmap
from fastlife._cells.box import Box


class ArrayBoard(NamedTuple):
    """A 2-D array of valid cells as a Board."""

    array: NDArray[Any]
    layers: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[0], self.array.shape[1]

    def read(self, box: Box) -> Bitmap:
        return Bitmap.from_states(self.array[box.top : box.bottom, box.left : box.right], self.layers)
