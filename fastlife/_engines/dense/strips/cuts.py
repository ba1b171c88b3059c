"""Where a board is cut into vertical strips."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from fastlife._cells import words_for
from fastlife._engines.dense.strips.weaving import WOVEN_LINES
from fastlife._kernels.vectors import LINE_CELLS, LINE_WORDS
from fastlife._rules.model.boundary import Boundary

# A board whose rows fill less than this share of their woven lines is worth transposing, if it is tall.
_WELL_FILLED = 0.8


class Cut(NamedTuple):
    """Which words of a row a strip holds. The fields are the first five of `Strip`."""

    first: int
    stop: int
    left_halo: int
    right_halo: int
    lines: int


def woven_cuts(words: int, boundary: Boundary) -> list[Cut]:
    """Cut a row of `words` into strips of 1, 2, 4 or 8 lines.

    For 5 lines, say, strips of 4 and 1 are quicker than one of 8.
    """
    if boundary.columns == "wrap" and 2 * LINE_WORDS < words <= 3 * LINE_WORDS:
        # On rows this short, halos cost less than setting ghost cells every generation.
        return _cuts(words, boundary, lambda needed: min(needed, 2), 1)
    return _cuts(
        words, boundary, lambda needed: needed if needed < 3 else 4 if needed < 7 else WOVEN_LINES, 1
    )


def plain_cuts(words: int, boundary: Boundary, most_lines: int) -> list[Cut]:
    """Cut a row of `words` into strips that own whole lines, which can be stored without being read."""
    return _cuts(words, boundary, lambda needed: min(needed, most_lines), LINE_WORDS)


def _cuts(words: int, boundary: Boundary, lines_for: Callable[[int], int], unit: int) -> list[Cut]:
    """Cut strips from left to right, until one holds the rest of the row.

    `lines_for` gives the next strip's lines from the lines that the rest needs. Cuts fall on multiples of
    `unit` words. A strip that holds the whole row needs halos only if the board's sides are twisted.
    """
    wraps, is_twisted = boundary.columns == "wrap", boundary.twists_columns
    cuts, first = [], 0
    while first < words:
        stop, left, right = words, int(first > 0 or is_twisted), int((first > 0 and wraps) or is_twisted)
        needed = -(-(left + stop - first + right) // LINE_WORDS)
        lines = lines_for(needed)
        if lines < needed:
            left, right = left or int(wraps), 1
            # A halo must be a full word, so it cannot be the board's last.
            stop = min(first + lines * LINE_WORDS - left - right, words - 2) // unit * unit
        cuts.append(Cut(first, stop, left, right, lines))
        first = stop
    return cuts


def is_narrow(shape: tuple[int, int]) -> bool:
    """Whether a board is tall, and its rows are either too short to weave or leave lines partly empty."""
    height, width = shape
    lines = -(-words_for(width) // LINE_WORDS)
    woven_cells = LINE_CELLS << (lines - 1).bit_length()
    wasteful = lines == 1 or (lines < WOVEN_LINES and width < _WELL_FILLED * woven_cells)
    return wasteful and height >= 2 * LINE_CELLS * lines**2
