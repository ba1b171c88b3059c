"""Turns what a user passes for a grid into a Snapshot, without copying large boards."""

from __future__ import annotations

import copy
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_board, as_count, quote
from fastlife._base.errors import BoardError
from fastlife._cells import TILE, Bitmap, Board, Box, Snapshot, Soup, TileBoard, Tiles
from fastlife._cells.adapters import ArrayBoard
from fastlife._cells.tiles import check_within_plane, tiles_under
from fastlife._rules import Rule, resolve
from fastlife._rules.boundary import Boundary

# A tile engine has two buffers, and room for as many tiles again.
_TILE_COPIES = 4


class _PackedBoard(NamedTuple):
    """(layers, rows, bytes) from `np.packbits` as a Board."""

    bits: NDArray[np.uint8]
    shape: tuple[int, int]
    layers: int

    def read(self, box: Box) -> Bitmap:
        rows = Bitmap.from_packed(self.bits[:, box.top : box.bottom], self.shape[1])
        return rows if box.width == rows.width else rows.read(box.moved(-box.top, 0))


class _Recoded(NamedTuple):
    """A Board under a rule with another number of states, checked as an array would be."""

    board: Board
    states: int
    layers: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.board.shape

    def read(self, box: Box) -> Bitmap:
        return Bitmap.from_states(as_board(self.board.read(box).to_states(), self.states), self.layers)


def from_array(board: Any, rule: Any, boundary: Any) -> Snapshot:
    transition = resolve(rule, boundary)[0]._transition
    array = as_board(board, transition.states)
    if array.ndim != 2:
        raise BoardError(f"a grid holds one board, not a stack of shape {array.shape}; fl.step takes stacks")
    return _placed(ArrayBoard(array, transition.layers), *resolve(rule, boundary, shape=array.shape)[:2])


def from_soup(soup: Soup, rule: Any, boundary: Any, max_memory: int | None = None) -> Snapshot:
    chosen, edges, _ = resolve(rule, boundary, shape=soup.shape)
    if edges.unbounded:
        # The engine can only refuse tiles that exist, and by then a vast soup would have filled memory.
        box = Box(0, 0, *soup.shape)
        check_within_plane(box)
        tile_cells = min(box.height, TILE) * min(box.width, TILE)
        tiles = math.prod(tiles_under(box).shape) * (1 - (1 - soup.density) ** tile_cells)
        nbytes = int(tiles * _TILE_COPIES) * chosen._transition.layers * TILE * TILE // 8
        memory.require(nbytes, f"a soup of {box.height} x {box.width} cells on the plane", max_memory)
    snapshot = _placed(soup, chosen, edges)
    snapshot.metadata.update(seed=soup.seed, density=soup.density)
    return snapshot


def from_packed(bits: Any, width: Any, rule: Any, boundary: Any) -> Snapshot:
    width = as_count(width, "width", 1)
    if not isinstance(bits, np.ndarray) or bits.dtype != np.uint8 or bits.ndim not in (2, 3) or not bits.size:
        raise BoardError(f"bits must be a uint8 array of rows from np.packbits, not {quote(bits)}")
    if bits.shape[-1] != (needed := -(-width // 8)):
        raise BoardError(f"a row of {width} cells packs into {needed} bytes, but bits has {bits.shape[-1]}")
    layers = bits if bits.ndim == 3 else bits[np.newaxis]
    board: Board = _PackedBoard(layers, (layers.shape[1], width), len(layers))
    chosen, edges, _ = resolve(rule, boundary, shape=board.shape)
    if board.layers > chosen._transition.layers:
        raise BoardError(f"bits has {board.layers} planes, too many for a rule with {chosen.states} states")
    if board.layers > 1:
        board = _Recoded(board, chosen.states, chosen._transition.layers)
    return _placed(board, chosen, edges)


def from_snapshot(snapshot: Snapshot, rule: Any, boundary: Any) -> Snapshot:
    """The same cells under the user's arguments. A plane given edges becomes its bounding box."""
    cells = snapshot.cells
    chosen, edges, _ = resolve(rule, boundary, rule=snapshot.rule, boundary=snapshot.boundary)
    if isinstance(cells, Tiles) and not edges.unbounded:
        if (box := cells.bbox()) is None:
            raise BoardError("an empty plane has no size, so it cannot be given edges")
        cells = TileBoard(cells, box)
    states, layers = chosen.states, chosen._transition.layers
    if not isinstance(cells, Tiles):
        resolve(rule, boundary, rule=snapshot.rule, boundary=snapshot.boundary, shape=cells.shape)
        cells = _Recoded(cells, states, layers) if states < snapshot.rule.states else cells
    elif not len(cells.keys):
        cells = Tiles.empty(layers)
    elif states != snapshot.rule.states:
        values = as_board(cells.states()[np.newaxis], states)[0]
        rows, columns = cells.coordinates().T
        cells = Tiles.from_coordinates(rows, columns, np.minimum(values, states - 1), layers)
    placed = _placed(cells, chosen, edges).cells
    return Snapshot(placed, chosen, edges, snapshot.generation, copy.deepcopy(snapshot.metadata))


def _placed(cells: Board | Tiles, rule: Rule, boundary: Boundary) -> Snapshot:
    """On the plane, a board's first cell goes to (0, 0)."""
    if boundary.unbounded:
        cells = Tiles.union(
            [cells if isinstance(cells, Tiles) else Tiles.from_board(cells)], rule._transition.layers
        )
    return Snapshot(cells, rule, boundary)
