"""The algebra on boards, as views. An engine reads a view a band at a time, so no whole copy is made."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fastlife._cells.algebra.terms import ADDING, AND, OR, Turn
from fastlife._cells.algebra.tiles import turned_bits
from fastlife._cells.box import TILE, Box
from fastlife._cells.cells import Bitmap, Cells
from fastlife._cells.words import words_for

# Columns that are turned at a time, so that a band's squares stay in the cache however wide the board is.
_TURNED_COLUMNS = 1 << 13


class Cropped(Cells):
    """A board of `shape` that has only the cells in `box` of another board or a plane."""

    def __init__(self, cells: Cells, box: Box, shape: tuple[int, int]) -> None:
        self._cells, self.shape, self.layers = cells, shape, cells.layers
        self._box = box.intersection(cells.extent()) if cells.shape else box

    def read(self, box: Box) -> Bitmap:
        inside = self._box and box.intersection(self._box)
        if inside == box:
            return self._cells.read(box)
        bitmap = Bitmap.empty(box.shape, self.layers)
        if inside:
            bitmap.write(inside.top - box.top, inside.left - box.left, self._cells.read(inside))
        return bitmap


class Repeated(Cells):
    """The part `box` of the plane that copies of a board cover."""

    def __init__(self, board: Cells, box: Box) -> None:
        self._board, self._box, self.shape, self.layers = board, box, box.shape, board.layers

    def read(self, box: Box) -> Bitmap:
        bitmap, (height, width) = Bitmap.empty(box.shape, self.layers), self._board.extent().shape
        for row, top, bottom in _spans(self._box.top + box.top, box.height, height):
            for column, left, right in _spans(self._box.left + box.left, box.width, width):
                bitmap.write(row, column, self._board.read(Box(top, left, bottom, right)))
        return bitmap


class Turned(Cells):
    """A board, turned as its array would be."""

    def __init__(self, board: Cells, turn: Turn) -> None:
        self._board, self._turn, self._place = board, turn, turn.of_box(board.extent())
        self.shape, self.layers = self._place.shape, board.layers
        self._back = Turn(True, turn.flips_columns, turn.flips_rows) if turn.transposes else turn

    def read(self, box: Box) -> Bitmap:
        bitmap = Bitmap.empty(box.shape, self.layers)
        for left in range(box.left, box.right, _TURNED_COLUMNS):
            piece = box._replace(left=left, right=min(left + _TURNED_COLUMNS, box.right))
            source = self._board.read(self._back.of_box(piece.moved(*self._place[:2])))
            bitmap.write(0, left - box.left, _turned(source, self._turn))
        return bitmap


class Joined(Cells):
    """The part `box` of a board or a plane, joined with other cells by the operation of this `code`."""

    def __init__(self, ours: Cells, theirs: Cells, code: int, box: Box) -> None:
        self._ours, self._theirs, self._code, self._box = ours, Cropped(theirs, box, box.shape), code, box
        self.shape, self.layers = box.shape, ours.layers

    def read(self, box: Box) -> Bitmap:
        box = box.moved(*self._box[:2])
        bitmap, theirs = self._ours.read(box), self._theirs.read(box).words
        ours = bitmap.words
        added = theirs[: self.layers] & ~np.bitwise_or.reduce(ours) if self._code in ADDING else None
        if self._code != OR:
            live = np.bitwise_or.reduce(theirs)
            ours &= live if self._code == AND else ~live
        if added is not None:
            ours[: len(added)] |= added
        return bitmap


def _spans(start: int, length: int, side: int) -> Iterator[tuple[int, int, int]]:
    """Yield the pieces of a stretch along one axis of a repeated board.

    Each piece is its offset in the stretch, and its start and stop on the board.
    """
    done = 0
    while done < length:
        first = (start + done) % side
        last = min(side, first + length - done)
        yield done, first, last
        done += last - first


def _turned(bitmap: Bitmap, turn: Turn) -> Bitmap:
    """Turn each tile, and the lattice of tiles. The rows are reversed last, without their padding."""
    (height, width), words = bitmap.shape, bitmap.words
    if turn.transposes or turn.flips_columns:
        padded = np.zeros((bitmap.layers, 64 * words_for(height), words.shape[2]), np.uint64)
        padded[:, :height] = words
        squares = padded.view(np.uint32).reshape(bitmap.layers, -1, TILE, 2 * words.shape[2]).swapaxes(2, 3)
        if turn.transposes:
            squares, height, width = squares.swapaxes(1, 2), width, height
        squares = turned_bits(squares.copy(), turn._replace(flips_rows=False))
        rows = squares[:, :, :: -1 if turn.flips_columns else 1].swapaxes(2, 3).copy()
        words = rows.reshape(bitmap.layers, -1, rows.shape[3]).view(np.uint64)[:, :height]
        if turn.flips_columns and (padding := -width % 64):
            words = Bitmap(words, width + padding).read(Box(0, padding, height, width + padding)).words
    return Bitmap(words[:, ::-1] if turn.flips_rows else words, width)
