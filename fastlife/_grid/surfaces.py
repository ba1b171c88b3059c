"""What a shift or a turn means for the edges of a board."""

from __future__ import annotations

import dataclasses

from fastlife._base.errors import BoardError
from fastlife._cells import Box
from fastlife._cells.algebra.terms import Turn
from fastlife._rules.model.boundary import Boundary, Join, parse_boundary


def wraps(boundary: Boundary) -> tuple[bool, bool]:
    """Whether the rows, and the columns, go straight round."""
    is_plain = not boundary.twisted
    return is_plain and boundary.rows == "wrap", is_plain and boundary.columns == "wrap"


def check_stays(box: Box, boundary: Boundary, shape: tuple[int, int]) -> None:
    """Refuse a shift that takes the live cells to `box`, if that crosses an edge which does not wrap."""
    for axis, does_wrap in enumerate(wraps(boundary)):
        if not does_wrap and (box[axis] < 0 or box[axis + 2] > shape[axis]):
            edge = (("top", "bottom"), ("left", "right"))[axis][box[axis] >= 0]
            raise BoardError(
                f"the shift would take cells past the {edge} edge of a board of shape {shape} "
                f"with boundary {boundary.public!r}"
            )


def turned(boundary: Boundary, turn: Turn) -> Boundary:
    """The edges of a board after `turn`."""
    if boundary.sphere:
        if turn.flips_rows != turn.flips_columns:
            raise _no_such_surface(boundary)
        return boundary
    turned = boundary.transposed() if turn.transposes else boundary
    if (shape := turned.shape) is None:
        return turned
    row_join, column_join = turned.row_join, turned.column_join
    # A Klein bottle's shift is always 1, and reversing the shifted side would make it -1.
    for join, is_reversed, side in (
        (row_join, turn.flips_columns, shape[1]),
        (column_join, turn.flips_rows, shape[0]),
    ):
        if join.flip and join.shift and is_reversed and side > 2:
            raise _no_such_surface(boundary)
    if turn.flips_rows != turn.flips_columns:
        row_join, column_join = (
            join if join.flip else Join(shift=-join.shift) for join in (row_join, column_join)
        )
    surface = dataclasses.replace(turned, row_join=row_join, column_join=column_join)
    return parse_boundary(surface.public)[0]  # which reduces a shift to its usual form


def _no_such_surface(boundary: Boundary) -> BoardError:
    return BoardError(
        f"the surface {boundary.public!r} cannot be turned that way, as no surface has the result's edges"
    )
