"""Draws one picture: squares where cells are at least a pixel wide, and otherwise shades of grey.

Cells that are about to change may be coloured.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes, Floats
from fastlife._cells import Cells, Snapshot
from fastlife._pictures.sampling import densities_in, states_in
from fastlife._pictures.view import View, as_size, as_window, view_of, whole
from fastlife._rules import Rule

if TYPE_CHECKING:
    from PIL.Image import Image

# A function that takes a snapshot, and returns cells that are alive wherever the snapshot is changing.
FindChanges = Callable[[Snapshot], Cells]

# Palette of squares: dead, alive, up to 253 colours of dying, and last the grid lines.
WHITE, BLACK, LINE_GREY = (255, 255, 255), (0, 0, 0), (200, 200, 200)
LINE = 255  # the palette's index for the grid lines
# The scale of colours for dying states. Each is lighter than the last, so the order shows without hue.
EMBERS = (200, 40, 40), (240, 130, 40), (255, 225, 130)
# A rule table's colours are chosen for Golly, where empty space is dark. These are its states 0 and 1 if it
# gives them no colour.
TABLE_COLOURS = (48, 48, 48), WHITE
# The grid lines on a dark background.
DARK_LINE_GREY = 80, 80, 80
# Below this many pixels to a cell, lines would hide more than they show.
LINES_FROM = 6

# Palette of shades: from white at 0 to black at 255.
GREYS: Bytes = np.arange(255, -1, -1, dtype=np.uint8).repeat(3)
# A pixel with any live cell has at least this share of full darkness, so that it shows.
FAINTEST = 0.2
# A thinly filled pixel with few occupied pixels near it is drawn as a black dot, so that a lone object shows.
# A pixel is thinly filled if less than this share of its cells is alive.
DOT_DENSITY = 0.2
# Pixels are near within this many rows and columns. `_running_sums` needs a power of two.
DOT_REACH = 8
# The most occupied pixels near a dot, itself included. A small object can straddle four; ash has more.
DOT_COMPANY = 4

# The palette's index for a changing cell that is dead. The next index is for any other changing cell.
CHANGING = LINE - 2
# The colours at those two indices. Blue is far from the colours of dying states.
CHANGING_SQUARES = (170, 205, 255), (0, 90, 230)
# Changing pixels take the upper half of the shades, from few changes to many. The lower half is the greys,
# at half their darkness so that the colour stands out.
CHANGING_SHADES = (70, 150, 255), (0, 70, 220), (30, 0, 110)


def image(snapshot: Snapshot, window: Any, size: Any, find_changes: FindChanges | None = None) -> Image:
    """An RGB picture, from the user's own `window` and `size`."""
    size = as_size(size)
    box = whole(snapshot.cells) if window is None else as_window(window)
    return draw(snapshot, view_of(box, size), find_changes).convert("RGB")


def draw(snapshot: Snapshot, view: View, find_changes: FindChanges | None = None) -> Image:
    """A palette image. Its palette depends only on the view and the rule, so frames can share it."""
    from PIL.Image import fromarray

    changes = find_changes(snapshot) if find_changes else None
    if view.shaded:
        pixels, palette = _shades(densities_in(snapshot.cells, view)), GREYS
        if changes is not None:
            activity = _shades(densities_in(changes, view))
            pixels = np.where(activity, 128 + activity // 2, pixels // 2)
            palette = np.vstack([GREYS.reshape(-1, 3)[:128], _ramp(CHANGING_SHADES, np.arange(128) / 127)])
    else:
        states, palette = states_in(snapshot.cells, view.box), _palette(snapshot.rule)
        if changes is not None:
            changing = np.uint8(CHANGING) + (states != 0)
            states = np.where(states_in(changes, view.box), changing, np.minimum(states, CHANGING - 1))
            palette[CHANGING : CHANGING + 2] = CHANGING_SQUARES
        pixels = _squares(states, view)
    picture = fromarray(pixels)
    picture.putpalette(palette.tobytes())
    return picture


def _squares(states: Bytes, view: View) -> Bytes:
    rows = np.arange(view.box.height + 1) * view.height // view.box.height
    columns = np.arange(view.box.width + 1) * view.width // view.box.width
    pixels = np.minimum(states, LINE - 1).repeat(np.diff(columns), axis=1).repeat(np.diff(rows), axis=0)
    if max(view.height, view.width) >= LINES_FROM * max(view.box.shape):
        pixels[np.minimum(rows, view.height - 1), :] = LINE
        pixels[:, np.minimum(columns, view.width - 1)] = LINE
    return pixels


def _palette(rule: Rule) -> Bytes:
    ages = np.arange(LINE - 2) / max(1, rule.states - 3)
    palette = np.vstack([WHITE, BLACK, _ramp(EMBERS, ages), LINE_GREY]).astype(np.uint8)
    if colours := rule._table and rule._table.colors:
        palette[:2] = TABLE_COLOURS
        for state, colour in colours.items():
            palette[min(state, LINE - 1)] = colour
        if palette[0].mean() < 128:
            palette[LINE] = DARK_LINE_GREY
    return palette


def _ramp(colours: tuple[tuple[int, int, int], ...], places: NDArray[Any]) -> Bytes:
    """The colour at each of `places`, from 0 to 1, on a scale through `colours`."""
    channels = [np.interp(places, np.linspace(0, 1, len(colours)), each) for each in np.transpose(colours)]
    return np.transpose(channels).astype(np.uint8)


def _shades(densities: Floats) -> Bytes:
    """The darkness of each pixel, from 0 to 255.

    A square root spreads out the low densities at which Life settles.

    `densities` is overwritten.
    """
    occupied = densities > 0
    lonely = occupied & (densities < DOT_DENSITY)
    levels = np.sqrt(densities, out=densities)
    levels *= 255 * (1 - FAINTEST)
    levels += 255 * FAINTEST + 0.5  # The half makes the conversion to bytes round to the nearest.
    darkness: Bytes = levels.astype(np.uint8)
    darkness *= occupied.view(np.uint8)
    lonely &= _marks_around(occupied, DOT_REACH) <= DOT_COMPANY
    if lonely.any():
        darkness |= np.uint8(255) * (_marks_around(lonely, 1) > 0)
    return darkness


def _marks_around(marks: NDArray[np.bool_], reach: int) -> Bytes:
    """The number of marks within `reach` of each pixel. A number above DOT_COMPANY may be too low."""
    columns = _running_sums(np.pad(marks, reach).view(np.uint8), reach)
    return _running_sums(np.minimum(columns, DOT_COMPANY + 1).T, reach).T


def _running_sums(rows: Bytes, reach: int) -> Bytes:
    """The sum of each 2 * reach + 1 rows in turn. `reach` is a power of two."""
    sums = rows[:-1]
    for doubling in range(reach.bit_length()):
        sums = sums[: -1 << doubling] + sums[1 << doubling :]
    total: Bytes = sums + rows[2 * reach :]
    return total
