"""Cells as a terminal's characters, which are about twice as tall as they are wide.

At zoom z a character is 2**z cells wide. Up to zoom 0 it is two half blocks, and from zoom 1 it is eight
Braille dots, each of which is one bit of the character's offset from U+2800:

    0 3
    1 4
    2 5
    6 7
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Box, Cells
from fastlife._pictures.sampling import densities_in, states_in
from fastlife._pictures.view import View

DOT_BITS = np.array([0, 3, 1, 4, 2, 5, 6, 7])
YELLOW = "\x1b[33m"
RED, ON_RED, PLAIN = "\x1b[31m", "\x1b[41m", "\x1b[m"


class Alphabet(NamedTuple):
    """The characters that a terminal can show."""

    halves: NDArray[np.object_]  # by [upper, lower], where 0 is dead, 1 alive and 2 dying
    dots: NDArray[np.object_]  # by the bits of the eight dots
    border: str  # across, down, and the corners in reading order
    colour: bool


def alphabet(unicode: bool, colour: bool) -> Alphabet:
    upper, lower, full = "▀▄█" if unicode else "'.#"
    halves = [[" ", lower, lower], [upper, full, full], [upper, full, full]]
    if colour:
        halves[0][2], halves[2][0], halves[2][2] = (RED + glyph + PLAIN for glyph in (lower, upper, full))
        halves[1][2], halves[2][1] = (ON_RED + glyph + PLAIN for glyph in (upper, lower))
    dots = [chr(0x2800 + bits) if unicode and bits else " .:-=+*#@"[bits.bit_count()] for bits in range(256)]
    return Alphabet(
        np.array(halves, object), np.array(dots, object), "─│┌┐└┘" if unicode else "-|++++", colour
    )


def box_at(centre: tuple[int, int], zoom: int, lines: int, columns: int) -> Box:
    """The cells on a screen. Characters lie on a fixed lattice, so that panning does not redraw shapes."""
    top, bottom = _span(centre[0], lines, zoom + 1)
    left, right = _span(centre[1], columns, zoom)
    return Box(top, left, bottom, right)


def screen(
    cells: Cells,
    box: Box,
    zoom: int,
    lines: int,
    columns: int,
    letters: Alphabet,
    changes: Cells | None = None,
) -> list[str]:
    """The lines of text for a box from `box_at`.

    Characters with any `changes` are yellow. Without colour, the others are left out.
    """
    glyphs = _glyphs(cells, box, zoom, lines, columns, letters)
    if changes is not None:
        changing = _glyphs(changes, box, zoom, lines, columns, letters) != " "
        if letters.colour:
            changing &= glyphs != " "
            glyphs[changing] = YELLOW + glyphs[changing] + PLAIN
        else:
            glyphs[~changing] = " "
    if cells.shape:
        _draw_border(glyphs, cells.extent().moved(-box.top, -box.left), zoom, letters.border)
    return ["".join(line) for line in glyphs.tolist()]


def _glyphs(
    cells: Cells, box: Box, zoom: int, lines: int, columns: int, letters: Alphabet
) -> NDArray[np.object_]:
    if zoom <= 0:
        states = np.minimum(states_in(cells, box), 2).repeat(1 << -zoom, axis=0).repeat(1 << -zoom, axis=1)
        states = states[: 2 * lines, :columns]
        return np.asarray(letters.halves[states[::2], states[1::2]])
    return letters.dots[_dots(densities_in(cells, View(box, 4 * lines, 2 * columns)), exact=zoom == 1)]


def _span(centre: int, characters: int, zoom: int) -> tuple[int, int]:
    """The (start, stop) of the cells under so many `characters` round `centre`, along one axis."""
    if zoom <= 0:
        cells = _characters(characters, -zoom)
        return centre - cells // 2, centre - cells // 2 + cells
    first = (2 * centre - (characters - 1 << zoom)) >> zoom + 1
    return first << zoom, first + characters << zoom


def _characters(cells: int, zoom: int) -> int:
    """cells / 2**zoom, rounded up."""
    return -(-cells >> zoom) if zoom > 0 else cells << -zoom


def _dots(densities: NDArray[np.float32], exact: bool) -> NDArray[np.int64]:
    """The bits of each character. Where a dot is many cells, denser characters light more of their dots."""
    height, width = densities.shape
    dots = densities.reshape(height // 4, 4, width // 2, 2).swapaxes(1, 2).reshape(height // 4, -1, 8)
    lit = dots > 0
    if not exact:
        ranks = np.argsort(np.argsort(-dots, axis=2, kind="stable"), axis=2)
        lit &= ranks < 8 * np.sqrt(dots.mean(axis=2, keepdims=True))
    bits: NDArray[np.int64] = (lit << DOT_BITS).sum(axis=2)
    return bits


def _draw_border(glyphs: NDArray[np.object_], board: Box, zoom: int, border: str) -> None:
    """Outline `board`, which is counted from the screen's first cell."""
    top, left = -_characters(-board.top, zoom + 1) - 1, -_characters(-board.left, zoom) - 1
    bottom, right = _characters(board.bottom, zoom + 1), _characters(board.right, zoom)
    row, column = np.ogrid[: glyphs.shape[0], : glyphs.shape[1]]
    across = ((row == top) | (row == bottom)) & (left < column) & (column < right)
    down = ((column == left) | (column == right)) & (top < row) & (row < bottom)
    corners = [(row == end) & (column == side) for end in (top, bottom) for side in (left, right)]
    for place, glyph in zip([across, down, *corners], border, strict=True):
        glyphs[place] = glyph
