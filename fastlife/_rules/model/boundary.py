"""What lies beyond the edges of a board, and Golly's notation for it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError

Shape = tuple[int, int]

MAX_SIDE = 2_000_000_000  # Golly's limit for a side in a grid suffix

_MODES = {
    "dead": "dead",
    "wrap": "wrap",
    "torus": "wrap",
    "periodic": "wrap",
    "reflect": "reflect",
    "mirror": "mirror",
}
_SIDE = r"([0-9]{1,18})(\*?)([+-][0-9]{1,18})?"
_SUFFIX = re.compile(rf"([ptkcs])(?:{_SIDE}(?:,(?:{_SIDE})?)?)?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Join:
    """What crossing an edge does to x, the position along that edge, modulo the edge's length n.

    With `flip`, x becomes n - 1 - x - shift in either direction. Without it, x becomes x + shift
    past the bottom or right edge and x - shift past the top or left edge.
    """

    flip: bool = False
    shift: int = 0


_STRAIGHT = Join()


@dataclass(frozen=True)
class Boundary:
    """An edge mode for each axis. Twisted surfaces wrap on both axes, and exist at one size only."""

    rows: str
    columns: str
    row_join: Join = _STRAIGHT  # what crossing the top or bottom does to the column
    column_join: Join = _STRAIGHT  # what crossing the left or right does to the row
    sphere: bool = False
    shape: Shape | None = None  # set for twisted surfaces, and only for them

    def __hash__(self) -> int:
        return hash((self.rows, self.columns))  # The full hash would dominate a call on a small board.

    @property
    def unbounded(self) -> bool:
        return self.rows == "expand"

    @property
    def twisted(self) -> bool:
        return self.shape is not None

    @property
    def twists_rows(self) -> bool:
        """Whether the top and bottom are joined otherwise than on a torus."""
        return self.sphere or self.row_join != _STRAIGHT

    @property
    def twists_columns(self) -> bool:
        """Whether the left and right are joined otherwise than on a torus."""
        return self.sphere or self.column_join != _STRAIGHT

    def transposed(self) -> Boundary:
        """The edges of the board in which rows and columns have changed places."""
        shape = self.shape and (self.shape[1], self.shape[0])
        return Boundary(self.columns, self.rows, self.column_join, self.row_join, self.sphere, shape)

    @property
    def public(self) -> str | tuple[str, str]:
        """The value of `boundary=` that gives these edges."""
        if self.shape is not None:
            return _surface_name(self, self.shape)
        return self.rows if self.rows == self.columns else (self.rows, self.columns)


DEAD = Boundary("dead", "dead")
WRAP = Boundary("wrap", "wrap")
PLANE = Boundary("expand", "expand")


class Suffix(NamedTuple):
    """A bounded grid, as Golly writes it after a rule."""

    boundary: Boundary
    shape: Shape

    def __str__(self) -> str:
        return ":" + _surface_name(self.boundary, self.shape)


def suffix_for(boundary: Boundary, shape: Shape | None) -> str | None:
    """Golly's suffix with its colon, such as ":T64,32", or None if Golly has none for this board."""
    if shape is None or max(shape) > MAX_SIDE or not (boundary.twisted or boundary in (DEAD, WRAP)):
        return None
    return str(Suffix(boundary, shape))


def parse_boundary(value: object) -> tuple[Boundary, Shape | None]:
    """The edges that a `boundary=` argument names, and the board's shape if it names that too."""
    if isinstance(value, Boundary):
        return value, value.shape
    if isinstance(value, str):
        name = value.strip().lower()
        if name == "expand":
            return PLANE, None
        if name in _MODES:
            return Boundary(_MODES[name], _MODES[name]), None
        if re.match(r":|[ptkcs][0-9]", name):
            return parse_suffix(value.strip().removeprefix(":")) or (PLANE, None)
    elif isinstance(value, tuple | list) and len(value) == 2:
        names = [part.strip().lower() if isinstance(part, str) else "" for part in value]
        if names == ["expand", "expand"]:
            return PLANE, None
        if "expand" in names:
            raise BoardError("cylinders and strips with one infinite side are not supported")
        if all(name in _MODES for name in names):
            return Boundary(_MODES[names[0]], _MODES[names[1]]), None
    raise BoardError(
        f"unknown boundary {quote(value)}: use 'dead', 'wrap', 'reflect', 'mirror', a (rows, columns) "
        "pair of those, 'expand', or a Golly surface such as 'K64*,64'"
    )


def parse_suffix(text: str) -> Suffix | None:
    """Read a grid suffix without its colon. Return None for the infinite plane, as in "T0,0"."""
    try:
        return _read_suffix(text)
    except BoardError as error:
        raise BoardError(f"in the grid {quote(text)}, {error}") from None


def _read_suffix(text: str) -> Suffix | None:
    match = _SUFFIX.match(text)
    if match is None:
        raise BoardError("the first letter must be P, T, K, C or S")
    if match.end() < len(text):
        raise BoardError(f"{quote(text[match.end() :])} is unexpected; the form is T64,32, width first")
    kind = match[1].upper()
    width = int(match[2] or 0)
    height = int(match[5] or width)
    if max(width, height) > MAX_SIDE:
        raise BoardError(f"a side is longer than {MAX_SIDE:,}")
    if kind == "S" and match[5]:
        raise BoardError("a sphere has one size, as in S64")
    if (match[3] or match[6]) and (kind != "K" or (match[3] and match[6])):
        raise BoardError("'*' goes on one side of a Klein bottle only")
    row_shift, column_shift = int(match[4] or 0), int(match[7] or 0)
    if (row_shift or column_shift) and (kind not in "TK" or (row_shift and column_shift)):
        raise BoardError("a shift goes on one side of a torus or Klein bottle only")
    if not (width and height):
        if kind not in "PT" or row_shift or column_shift:
            raise BoardError("both sides must be finite")
        if width or height:
            raise BoardError("a side is 0: cylinders and strips with one infinite side are not supported")
        return None

    shape = (height, width)
    if kind == "P":
        return Suffix(DEAD, shape)
    if kind == "T":
        joins = Join(shift=_reduced(row_shift, width)), Join(shift=_reduced(column_shift, height))
        if joins == (_STRAIGHT, _STRAIGHT):
            return Suffix(WRAP, shape)
    elif kind == "K":
        if column_shift if match[3] else row_shift:
            raise BoardError("a Klein bottle's shift goes on the side with the '*'")
        joins = (
            (_klein(row_shift, width), _STRAIGHT) if match[3] else (_STRAIGHT, _klein(column_shift, height))
        )
    else:
        joins = Join(flip=kind == "C"), Join(flip=kind == "C")
    return Suffix(Boundary("wrap", "wrap", *joins, sphere=kind == "S", shape=shape), shape)


def _reduced(shift: int, side: int) -> int:
    """The equivalent shift nearest to zero."""
    shift %= side
    return shift - side if 2 * shift > side else shift


def _klein(shift: int, side: int) -> Join:
    """Return the join of a Klein bottle's twisted edge.

    Golly treats every shift of that edge as 1, and drops the shift if the edge's length is odd.
    """
    return Join(flip=True, shift=int(shift % side != 0 and side % 2 == 0))


def _surface_name(boundary: Boundary, shape: Shape) -> str:
    height, width = shape
    if boundary.sphere:
        return f"S{width}"
    if boundary.row_join.flip and boundary.column_join.flip:
        return f"C{width},{height}"
    kind = "K" if boundary.row_join.flip or boundary.column_join.flip else "P" if boundary == DEAD else "T"
    return f"{kind}{_side_name(width, boundary.row_join)},{_side_name(height, boundary.column_join)}"


def _side_name(length: int, join: Join) -> str:
    return f"{length}{'*' if join.flip else ''}{f'{join.shift:+}' if join.shift else ''}"
