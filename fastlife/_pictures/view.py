"""Which cells a picture shows, and on how many pixels."""

from __future__ import annotations

from typing import Any, NamedTuple

from fastlife._base import memory
from fastlife._base.arguments import as_count, as_integer, quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import Box, Cells
from fastlife._cells.tiles import check_within_plane

# A GIF stores each side in 16 bits.
MAX_SIDE = 65_535
# The most pixels in a picture. Pillow warns of a decompression bomb when it opens one a third larger.
MAX_PIXELS = 8192 * 8192
# Drawing holds about this many bytes for each pixel at its peak.
WORKING_BYTES = 20

# By default cells are magnified by a whole number, up to this many pixels: about a notebook's width.
COMFORTABLE_SIZE = 640
# By default a cell is at most this many pixels wide, so that a tiny pattern is not drawn as huge squares.
LARGEST_CELL = 24
# By default a picture's longer side has at most this many pixels. A larger grid is shaded.
LARGEST_DEFAULT_SIZE = 1024
# The margin round a pattern on the plane is its longer side over this, so a thin pattern is not a hairline.
MARGIN_DIVISOR = 32
EMPTY_PLANE = Box(0, 0, 8, 8)


class View(NamedTuple):
    """The cells of `box` on `height` x `width` pixels."""

    box: Box
    height: int
    width: int

    @property
    def shaded(self) -> bool:
        """Whether a pixel may stand for several cells."""
        return self.height < self.box.height or self.width < self.box.width


def as_window(window: Any) -> Box:
    """Check the user's (top, left, bottom, right), and return it as a Box."""
    try:
        top, left, bottom, right = map(as_integer, window)
    except (TypeError, ValueError):
        top = left = bottom = right = None
    if top is None or left is None or bottom is None or right is None:
        raise BoardError(f"window must be four integers (top, left, bottom, right), not {quote(window)}")
    box = Box(top, left, bottom, right)
    check_within_plane(box)
    if box.height < 1 or box.width < 1:
        raise BoardError(f"window {quote(tuple(box))} is empty: it is (top, left, bottom, right), half-open")
    return box


def as_size(size: Any) -> int | None:
    """Check the user's number of pixels for the longer side, if any, and return it."""
    if size is None:
        return None
    pixels = as_count(size, "size", 1)
    if pixels > MAX_SIDE:
        raise LimitError(f"a picture's side is at most {MAX_SIDE:,} pixels, not {quote(pixels)}")
    return pixels


def whole(cells: Cells) -> Box:
    """All of a board, or the pattern on a plane with a margin."""
    return cells.extent() if cells.shape else with_margin(cells.bbox())


def with_margin(bbox: Box | None) -> Box:
    return EMPTY_PLANE if bbox is None else bbox.grown(1 + max(bbox.shape) // MARGIN_DIVISOR)


def view_of(box: Box, size: int | None) -> View:
    """A view of `box` whose longer side has exactly `size` pixels, or a default number for None."""
    cells = max(box.shape)
    if size is None:
        size = min(cells * max(1, min(COMFORTABLE_SIZE // cells, LARGEST_CELL)), LARGEST_DEFAULT_SIZE)
    height, width = (max(1, (side * size + cells // 2) // cells) for side in box.shape)
    what = f"a picture of {width:,} x {height:,} pixels"
    if height * width > MAX_PIXELS:
        raise LimitError(f"{what} is past the limit of {MAX_PIXELS:,} pixels; choose a smaller size")
    memory.require(height * width * WORKING_BYTES, what)
    return View(box, height, width)
