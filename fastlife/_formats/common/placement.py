"""Turns what a file holds into a Snapshot, and a Snapshot into the cells that Golly would store.

Golly's coordinates put the top-left cell of a bounded grid at (-(rows // 2), -(columns // 2)). Under a B0
rule its files list the cells that differ from the background, while a fastlife board holds the actual states.
"""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.errors import BoardError, LimitError, PatternError, RuleError, warn
from fastlife._cells import Box, Cells, PlaneCells, Snapshot, Tiles, Window
from fastlife._cells.adapters import Inverse
from fastlife._formats.common.contents import Contents, at_line
from fastlife._formats.common.text import MAX_LINE_LENGTH
from fastlife._rules import Rule, resolve
from fastlife._rules.model.boundary import DEAD, PLANE, Shape

GOLLY_LIMIT = 2**31  # of the coordinates that it reads from a list of cells
# The most cells written in a format with a byte for each, so that two distant gliders cannot fill the disk.
MAX_WRITTEN_CELLS = 1 << 36
# The state of a wall under LifeHistory and LifeSuper. A wall is never born, and kills live cells beside it.
_WALL = 6
B0_PLANE_WARNING = (
    "under a B0 rule, Golly surrounds a :P grid with the background and fastlife with dead cells, "
    "so the two evolve it differently"
)


def place(contents: Contents) -> Snapshot:
    """Settle the rule, edges and shape, and put the cells where Golly would."""
    request = contents.request
    if contents.annotated:
        _settle_annotations(contents)
    cells = _inverted(contents) if request.invert else contents.cells
    own_shape = cells.shape or contents.shape
    fallback = contents.boundary or (DEAD if request.shape or own_shape else PLANE)
    rule, boundary, shape = resolve(
        request.rule, request.boundary, rule=contents.rule, boundary=fallback, shape=request.shape
    )
    if boundary.unbounded and request.shape:
        raise BoardError("the plane has no shape: leave out either the shape or the boundary 'expand'")
    drawn_shape = contents.size if contents.is_picture else None
    shape = None if boundary.unbounded else shape or own_shape or drawn_shape
    if shape is None and not boundary.unbounded:
        raise BoardError(f"{boundary.public} edges need a board size, and the pattern has none: give one")

    if cells.shape:
        if cells.shape != shape or cells.layers != rule._transition.layers or contents.states > rule.states:
            tiles = _for_rule(Tiles.of(cells), rule)
            cells = tiles if shape is None else _on_board(tiles, shape, _centred(cells.shape))
    else:
        assert isinstance(cells, PlaneCells)
        cells = _for_rule(cells, rule)
        if shape is None:
            origin = own_shape and _origin(contents, own_shape)
            cells = cells.moved(*origin) if origin else cells
        else:
            line = contents.grid_line if shape == own_shape else None
            with at_line(line) if line else contextlib.nullcontext():
                board = _on_board(cells, shape, _origin(contents, shape), movable=line is None)
            cells = _swap_background(board, rule, contents.generation)
            if has_b0(rule) and contents.boundary == boundary == DEAD:
                contents.warnings.append(B0_PLANE_WARNING)
    return Snapshot(cells, rule, boundary, contents.generation, contents.metadata, contents.noise)


def _inverted(contents: Contents) -> Cells:
    cells = contents.cells
    if contents.states > 2 or not (contents.is_picture or cells.shape):
        raise PatternError("invert is for pictures, images, tables and arrays, under a rule with two states")
    if cells.shape:
        return Inverse(cells)
    assert contents.size
    memory.require(contents.size[0] * contents.size[1] // 4, "the inverted picture")
    return Tiles.of(Inverse(Window(cells, Box(0, 0, *contents.size))))


def warn_if_past_golly(box: Box) -> None:
    """`box` holds a file's cells, in Golly's coordinates."""
    if min(box.top, box.left) < -GOLLY_LIMIT or max(box.bottom, box.right) > GOLLY_LIMIT:
        warn("Golly will misread this pattern, as it has cells whose coordinates need more than 32 bits")


def has_b0(rule: Rule) -> bool:
    return rule.states == 2 and rule._transition.background(1) == 1


def _for_rule(cells: PlaneCells, rule: Rule) -> PlaneCells:
    """Return `cells` with as many layers as `rule` has, or raise if a state is too high."""
    if cells.layers > 1 and (state := cells.highest_state()) >= rule.states:
        raise PatternError(f"a cell is in state {state}, but the rule has {rule.states} states")
    return cells.with_layers(rule._transition.layers)


def _settle_annotations(contents: Contents) -> None:
    """Keep only the live cells of a History or Super file, unless its other states are needed or wanted."""
    cells, asked = contents.cells, contents.request.rule
    if not isinstance(cells, PlaneCells) or (asked and asked._table and asked.states > 2):
        return
    may_have_walls = cells.layers >= _WALL.bit_length()
    if asked or not (contents.keeps_history or (may_have_walls and cells.recoded(_is_wall).tile_count())):
        contents.cells = cells.with_layers(1)  # Odd states are alive.
    elif contents.annotated == "history":
        contents.rule = Rule(f"{contents.rule}History")
    else:
        raise RuleError(
            "the pattern has walls (state 6) under a Super rule, which is not built in; pass its rule file "
            f"as rule= or --rule, or pass '{contents.rule}' to leave the walls out"
        )


def _is_wall(bits: NDArray[Any]) -> NDArray[Any]:
    matches = [bits[:, layer] if _WALL >> layer & 1 else ~bits[:, layer] for layer in range(bits.shape[1])]
    return np.asarray(np.bitwise_and.reduce(matches))[:, np.newaxis]


def _centred(shape: Shape) -> tuple[int, int]:
    return -(shape[0] // 2), -(shape[1] // 2)


def _origin(contents: Contents, shape: Shape) -> tuple[int, int] | None:
    """Where the file's (0, 0) goes on a grid of `shape`, or None if only the live cells can tell."""
    if contents.positioned:
        return 0, 0
    if contents.size and 0 < contents.size[0] <= shape[0] and 0 < contents.size[1] <= shape[1]:
        return _centred(contents.size)
    return _centred(shape) if shape == contents.shape else None


def _on_board(tiles: PlaneCells, shape: Shape, origin: tuple[int, int] | None, movable: bool = True) -> Cells:
    grid = Box(0, 0, *shape).moved(*_centred(shape))
    live = tiles.bbox()
    if live is None:
        return Window(tiles, grid)
    if live.height > shape[0] or live.width > shape[1]:
        raise PatternError(
            f"the pattern is {live.width} wide and {live.height} high, "
            f"so it does not fit on a board {shape[1]} wide and {shape[0]} high"
        )
    if origin is not None:
        window = grid.moved(-origin[0], -origin[1])
        if window.intersection(live) == live:
            return Window(tiles, window)
        if not movable:
            raise PatternError(
                f"the pattern's position puts cells outside its grid, {shape[1]} wide and {shape[0]} high"
            )
    return Window(tiles, grid.moved(live.top + live.height // 2, live.left + live.width // 2))


def _swap_background(board: Cells, rule: Rule, generation: int) -> Cells:
    """Convert between a board's actual states and their difference from the background, either way."""
    return Inverse(board) if has_b0(rule) and rule._transition.background(generation) else board


def stored_cells(snapshot: Snapshot, generation: int) -> tuple[Cells, tuple[int, int]]:
    """The cells that a pattern file of `generation` lists, and what to add to get Golly's coordinates."""
    cells = snapshot.cells
    if cells.shape is None:
        return cells, (0, 0)
    return _swap_background(cells, snapshot.rule, generation), _centred(cells.shape)


def extent(cells: Cells) -> Box:
    """The box that a format with a byte for each cell writes: the board, or the plane's bounding box."""
    box = cells.extent()
    if box.height * box.width > MAX_WRITTEN_CELLS or box.width > MAX_LINE_LENGTH:
        raise LimitError(
            f"an area {box.width:,} wide and {box.height:,} high is too large for a format that spends "
            "a byte on every cell; save it as .rle, .mc or .npz"
        )
    return box if box.height else Box(0, 0, 1, 1)
