"""Turns what a user passes for a grid into a Snapshot, without copying large boards."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_board, as_count, as_shape, quote
from fastlife._base.errors import BoardError
from fastlife._cells import TILE, Box, Cells, PlaneCells, Snapshot, Soup, Tiles, Window
from fastlife._cells.adapters import ArrayBoard, PackedBoard, Recoded
from fastlife._cells.tiles import check_within_plane, tiles_under
from fastlife._cells.words import as_one_layer
from fastlife._rules import Rule, resolve
from fastlife._rules.model.boundary import DEAD, PLANE, Boundary
from fastlife._rules.model.noise import as_noise

# Copies of each tile that an engine needs: two buffers, each with room for as many tiles again.
_TILE_COPIES = 4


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
    board: Cells = PackedBoard(layers, width)
    chosen, edges, _ = resolve(rule, boundary, shape=board.shape)
    if board.layers > chosen._transition.layers:
        raise BoardError(f"bits has {board.layers} planes, too many for a rule with {chosen.states} states")
    if board.layers > 1:
        board = Recoded(board, chosen.states)
    return _placed(board, chosen, edges)


def from_coordinates(cells: Any, shape: Any, rule: Any, boundary: Any) -> Snapshot:
    given = None if shape is None else as_shape(shape)
    chosen, edges, size = resolve(rule, boundary, boundary=DEAD if given else PLANE, shape=given)
    if edges.unbounded == bool(size):
        raise BoardError("the plane has no shape" if size else f"{edges.public} edges need a shape")
    rows, columns = _as_pairs(cells).T
    tiles = Tiles.from_coordinates(rows, columns, layers=chosen._transition.layers)
    if size is None:
        return Snapshot(tiles, chosen, edges)
    if (outside := (rows < 0) | (rows >= size[0]) | (columns < 0) | (columns >= size[1])).any():
        first = outside.argmax()
        raise BoardError(f"cell ({rows[first]}, {columns[first]}) is off a board of shape {size}")
    return Snapshot(Window(tiles, Box(0, 0, *size)), chosen, edges)


def _as_pairs(cells: Any) -> NDArray[np.int64]:
    with contextlib.suppress(TypeError, ValueError):
        pairs = np.asarray(cells if hasattr(cells, "__array__") else list(cells))
        if pairs.size == 0:
            return np.empty((0, 2), np.int64)
        if pairs.ndim == 2 and pairs.shape[1] == 2 and pairs.dtype.kind in "iu":
            return pairs
    raise BoardError(f"cells must be (row, column) pairs of integers within ±2^62, not {quote(cells)}")


def from_snapshot(snapshot: Snapshot, rule: Any, boundary: Any) -> Snapshot:
    """The snapshot's cells under the user's rule and edges. A plane given edges becomes its bounding box."""
    cells = snapshot.cells
    chosen, edges, _ = resolve(rule, boundary, rule=snapshot.rule, boundary=snapshot.boundary)
    if cells.shape is None and not edges.unbounded:
        if (box := cells.bbox()) is None:
            raise BoardError("an empty plane has no size, so it cannot be given edges")
        cells = Window(cells, box)
    if cells.shape:
        resolve(rule, boundary, rule=snapshot.rule, boundary=snapshot.boundary, shape=cells.shape)
        cells = Recoded(cells, chosen.states) if chosen.states < snapshot.rule.states else cells
    elif chosen.states != snapshot.rule.states:
        assert isinstance(cells, PlaneCells)
        cells = _recoded_plane(cells, chosen)
    placed = _placed(cells, chosen, edges).cells
    return Snapshot(
        placed, chosen, edges, snapshot.generation, copy.deepcopy(snapshot.metadata), snapshot.noise
    )


def with_noise(snapshot: Snapshot, noise: Any, first_generation: Any = None) -> Snapshot:
    """Return the snapshot with the user's noise and generation in place of its own, unless they are None."""
    if noise is not None:
        snapshot = dataclasses.replace(snapshot, noise=as_noise(noise))
    if first_generation is not None:
        snapshot = dataclasses.replace(snapshot, generation=as_count(first_generation, "first_generation"))
    return snapshot


def _recoded_plane(cells: PlaneCells, rule: Rule) -> PlaneCells:
    if rule.states == 2:
        return cells.recoded(as_one_layer)
    if (state := cells.highest_state()) >= rule.states:
        raise BoardError(f"a cell is in state {state}, but the rule's states are 0 to {rule.states - 1}")
    return cells.with_layers(rule._transition.layers)


def _placed(cells: Cells, rule: Rule, boundary: Boundary) -> Snapshot:
    if boundary.unbounded and cells.shape:
        cells = Tiles.union([Tiles.of(cells)], rule._transition.layers)
    return Snapshot(cells, rule, boundary)
