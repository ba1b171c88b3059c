"""The algebra on the plane. Trees stay trees, and other cells become tiles. A board lies at (0, 0)."""

from __future__ import annotations

import functools
import hashlib

from fastlife._cells.algebra import tiles, trees
from fastlife._cells.algebra.terms import AND, OR, TURNS, Operation, Turn
from fastlife._cells.box import Box
from fastlife._cells.cells import Cells
from fastlife._cells.tiles import PlacedTiles, Tiles, check_within_plane, placed
from fastlife._cells.tree import Tree

Pattern = PlacedTiles | Tree


def as_pattern(cells: Cells) -> Pattern:
    """The cells as they are now, in a form that never changes."""
    if type(cells) is PlacedTiles:
        return cells
    return cells.compact() if isinstance(cells, Tree) else placed(cells)


def bbox(cells: Pattern) -> Box | None:
    return tiles.bbox(cells) if isinstance(cells, PlacedTiles) else cells.bbox()


def shifted(cells: Pattern, down: int, across: int) -> Pattern:
    if (box := bbox(cells)) is None:
        return cells
    check_within_plane(box.moved(down, across))
    return displaced(cells, down, across)


def displaced(cells: Pattern, down: int, across: int) -> Pattern:
    """Like `shifted`, but the cells may end up beyond the plane. Only `joined` and `cropped` take those."""
    corner = cells.corner[0] + down, cells.corner[1] + across
    if isinstance(cells, PlacedTiles):
        return PlacedTiles(cells.stored, corner)
    return Tree(cells.leaves, cells.branches, cells.root, corner)


def turned(cells: Pattern, turn: Turn) -> Pattern:
    """The cells turned about cell (0, 0)."""
    cells = trees.turned(cells, turn) if isinstance(cells, Tree) else tiles.turned(cells, turn)
    return shifted(cells, int(turn.flips_rows), int(turn.flips_columns))


def cropped(cells: Pattern, box: Box) -> Pattern:
    if isinstance(cells, Tree):
        return trees.joined(cells, trees.rectangle(box), Operation(AND))
    return tiles.cropped(cells, box)


def joined(ours: Pattern, theirs: Pattern, operation: Operation) -> Pattern:
    """Return two patterns joined by an `operation`, with the layers and the lattice of `ours`."""
    if isinstance(ours, PlacedTiles) and isinstance(theirs, PlacedTiles):
        return tiles.joined(ours, theirs, operation)
    return trees.joined(_as_tree(ours), _as_tree(theirs), operation)


def fingerprint(cells: Cells, oriented: bool) -> bytes:
    """The digest that docs/patterns.md defines. Users store it, so it never changes."""
    if isinstance(cells, Tree):
        tiles.require_tiles(cells.tile_count(), cells.layers)
    pattern = placed(cells)
    layers = max(1, pattern.highest_state().bit_length()) if pattern.layers > 1 else 1
    if oriented:
        return _digest(pattern, layers)
    return min(_digest(tiles.turned(pattern, turn), layers) for turn in TURNS)


def _digest(pattern: PlacedTiles, layers: int) -> bytes:
    box = tiles.bbox(pattern) or Box(0, 0, 0, 0)
    pattern = PlacedTiles(pattern.stored, (pattern.corner[0] - box.top, pattern.corner[1] - box.left))
    aligned = tiles.joined(_empty(layers), pattern, Operation(OR)).stored
    digest = hashlib.sha256(bytes([layers]))
    digest.update(aligned.keys.data)
    digest.update(aligned.bits.data)
    return digest.digest()


@functools.cache
def _empty(layers: int) -> PlacedTiles:
    return Tiles.empty(layers).placed()


def _as_tree(cells: Pattern) -> Tree:
    return Tree.of(cells if isinstance(cells, Tree) else displaced(Tree.of(cells.stored), *cells.corner))
