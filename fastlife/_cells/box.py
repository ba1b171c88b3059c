"""Rectangles, and the bands in which large ones are worked through."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

TILE = 32  # the side of the squares in which the plane is stored
# Coordinates lie in [-LIMIT, LIMIT), so that the distance between two cells fits in 64 bits.
LIMIT = 1 << 62
# Packed bytes in a band: enough to hide the cost of a Python call, and few enough to stay in the cache.
BAND_BYTES = 1 << 20
# Packed bytes converted at a time, so that the unpacked temporary, eight times larger, stays in the cache.
CONVERSION_BYTES = 64 << 10


class Box(NamedTuple):
    """A half-open rectangle of cells."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> Box:
        return Box(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def moved(self, down: int, across: int) -> Box:
        return Box(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def intersection(self, other: Box) -> Box | None:
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Box(top, left, bottom, right) if top < bottom and left < right else None


WHOLE_PLANE = Box(-LIMIT, -LIMIT, LIMIT, LIMIT)


def bands(shape: tuple[int, int], layers: int = 1, nbytes: int = BAND_BYTES) -> Iterator[Box]:
    """Cover a board from top to bottom with full-width boxes of about `nbytes` packed bytes."""
    height, width = shape
    rows = max(1, nbytes // (layers * 8 * max(1, -(-width // 64))))
    for top in range(0, height, rows):
        yield Box(top, 0, min(top + rows, height), width)


def enclosing(boxes: Iterable[Box | None]) -> Box | None:
    """The smallest box around all of `boxes`, or None if there is none."""
    present = [box for box in boxes if box is not None]
    if not present:
        return None
    tops, lefts, bottoms, rights = zip(*present, strict=True)
    return Box(min(tops), min(lefts), max(bottoms), max(rights))
