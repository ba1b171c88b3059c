"""Finds the copies of a pattern.

One live cell of the pattern is its *anchor*, and every live cell of the grid starts as a candidate for it.
The pattern and its margin are cut into pieces of 32 x 32 cells, and each piece removes the candidates at
which it differs. The candidates are a pattern too, so those in a tree cost only their distinct nodes.
"""

from __future__ import annotations

import itertools
from random import Random

import numpy as np

from fastlife._base import memory
from fastlife._base.array_types import Integers
from fastlife._cells.algebra import boards, plane, tiles, trees
from fastlife._cells.algebra.plane import Pattern
from fastlife._cells.algebra.terms import MATCH, Operation
from fastlife._cells.box import LIMIT, TILE, WHOLE_PLANE, Box
from fastlife._cells.cells import Cells
from fastlife._cells.tiles import tiles_under
from fastlife._cells.tree import Tree

# A pattern of up to this many pieces is matched piece by piece. A larger one is matched by about as many,
# and each candidate that is left is then compared alone.
MOST_PIECES = 81
# Bytes for each match while they are listed and sorted.
_MATCH_BYTES = 100


def find(cells: Cells, pattern: Pattern, margin: int, wraps: tuple[bool, bool]) -> Integers:
    """The shifts that take `pattern` to its copies. Where an axis `wraps`, its corner stays on the board."""
    box = plane.bbox(pattern)
    assert box
    if not any(wraps):
        return _shifts(plane.as_pattern(cells), pattern, box.grown(min(margin, 2 * LIMIT)))
    edges = []
    for does_wrap, side, length in zip(wraps, cells.extent().shape, box.shape, strict=True):
        if does_wrap and (length > side or margin >= side):  # The pattern would meet itself.
            return np.empty((0, 2), np.int64)
        edges.append((-margin, side + length + margin) if does_wrap else (0, side))
    (top, bottom), (left, right) = edges
    unrolled = boards.Repeated(cells, Box(top, left, bottom, right))
    tiles.require_tiles(unrolled.tile_count(), cells.layers)
    grid = plane.displaced(plane.as_pattern(unrolled), top, left)
    shifts = _shifts(grid, pattern, box.grown(margin))
    corners = shifts + box[:2]
    return shifts[((corners >= 0) & (corners < cells.shape)).all(axis=1)]


def _shifts(grid: Pattern, pattern: Pattern, frame: Box) -> Integers:
    """The shifts after which `grid` agrees with `pattern` throughout `frame`."""
    if pattern.layers > grid.layers and pattern.highest_state() >> grid.layers:
        return np.empty((0, 2), np.int64)
    row, column = anchor = _anchor(pattern)
    pieces, is_whole = _pieces(pattern, frame, anchor)
    candidates = grid
    for down, across in pieces:
        piece = Box(0, 0, TILE, TILE).moved(row + TILE * down, column + TILE * across)
        view = plane.displaced(grid, -TILE * down, -TILE * across)
        candidates = plane.joined(candidates, view, Operation(MATCH, _listed(pattern, piece, frame)))
        if plane.bbox(candidates) is None:
            break
    if isinstance(candidates, Tree):
        count = candidates.population()
        memory.require(_MATCH_BYTES * count, f"listing {count:,} matches")
        shifts = trees.scattered_cells(candidates)
    else:
        shifts = candidates.stored.coordinates() + candidates.corner
    shifts -= anchor
    if is_whole:
        return shifts
    are_copies = [_is_copy(grid, pattern, frame, shift) for shift in shifts.tolist()]
    return shifts.compress(are_copies, axis=0)


def _anchor(pattern: Pattern) -> tuple[int, int]:
    """The first live cell of some tile."""
    top, left = pattern.landmarks(Random(0), 1)[0]
    row, column = np.argwhere(pattern.read(Box(top, left, top + TILE, left + TILE)).to_states())[0].tolist()
    return top + row, left + column


def _pieces(pattern: Pattern, frame: Box, anchor: tuple[int, int]) -> tuple[list[tuple[int, int]], bool]:
    """The pieces to match, counted from the anchor's and nearest first, and whether they cover `frame`."""
    cover = tiles_under(frame.moved(-anchor[0], -anchor[1]))
    is_whole = cover.height * cover.width <= MOST_PIECES
    near = cover if is_whole else cover.intersection(Box(0, 0, 1, 1).grown(3))
    assert near
    pieces = set(itertools.product(range(near.top, near.bottom), range(near.left, near.right)))
    for row, column in [] if is_whole else pattern.landmarks(Random(0), 8):
        landmark = Box(0, 0, TILE, TILE).moved(row - anchor[0], column - anchor[1])
        tile = tiles_under(landmark).intersection(cover)
        assert tile
        pieces |= set(itertools.product(range(tile.top, tile.bottom), range(tile.left, tile.right)))
    return sorted(pieces, key=lambda piece: (abs(piece[0]) + abs(piece[1]), piece)), is_whole


def _listed(pattern: Pattern, piece: Box, frame: Box) -> Integers:
    """Return the rows, columns and states in `piece`.

    Live cells come first, as they remove most candidates.
    """
    inside = piece.intersection(frame)
    assert inside
    states = pattern.read(inside).to_states()
    order = np.argsort(states.ravel() == 0, kind="stable")
    rows, columns = np.divmod(order, inside.width)
    places = rows + (inside.top - piece.top), columns + (inside.left - piece.left)
    return np.stack([*places, states.ravel()[order]], axis=1)


def _is_copy(grid: Pattern, pattern: Pattern, frame: Box, shift: list[int]) -> bool:
    box = frame.moved(*shift).intersection(WHOLE_PLANE)
    assert box
    seen = plane.cropped(grid, box)
    if seen.population() != pattern.population():
        return False
    place = plane.bbox(pattern)
    assert place
    return plane.bbox(seen) == place.moved(*shift) and seen == plane.displaced(pattern, *shift)
