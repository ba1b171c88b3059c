"""How a grid shows itself: as HTML in a notebook, and as text when printed."""

from __future__ import annotations

import base64
import io
from decimal import Decimal
from html import escape

import numpy as np

from fastlife._base.arguments import printable
from fastlife._cells import Snapshot
from fastlife._pictures.drawing import draw
from fastlife._pictures.sampling import states_in
from fastlife._pictures.view import view_of, whole

# A printed grid fits across a plain terminal, and within about two screens.
TEXT_ROWS, TEXT_COLUMNS = 64, 80
# The letter of each state. The last stands for every later state too.
LETTERS = ".O23456789+"
# The most letters of a name or a rule in a caption. Either can be megabytes long.
LABEL_LETTERS = 60


def text(snapshot: Snapshot) -> str | None:
    """A letter for each cell of the board or the pattern's bounding box, or None if that is too large."""
    cells = snapshot.cells
    box = cells.extent()
    if box.height == 0 or box.height > TEXT_ROWS or box.width > TEXT_COLUMNS:
        return None
    letters = np.array(list(LETTERS)).take(states_in(cells, box), mode="clip")
    return "\n".join(map("".join, letters))


def html(snapshot: Snapshot, population: int) -> str:
    """HTML for a picture of the grid, with a caption below."""
    png = io.BytesIO()
    draw(snapshot, view_of(whole(snapshot.cells), None)).save(png, "PNG")
    caption = f"{title(snapshot)}, generation {Decimal(snapshot.generation):,}, population {population:,}"
    return figure(png.getvalue(), "png", caption)


def title(snapshot: Snapshot) -> str:
    """The pattern's name, if it has one, and its rule: short, on one line and without control characters."""
    parts = snapshot.metadata.get("name"), snapshot.rule
    return ", ".join(_label(str(part)) for part in parts if part)


def figure(content: bytes, kind: str, caption: str) -> str:
    """HTML for the bytes of an image file, with `caption` as plain text."""
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    caption = escape(caption)
    # Jupyter would typeset whatever stands between two dollar signs, but leaves <code> alone.
    return (
        f'<figure style="margin: 0"><img src="{source}" alt="{caption}" style="outline: 1px solid #ccc">'
        f"<figcaption><code>{caption}</code></figcaption></figure>"
    )


def _label(words: str) -> str:
    if len(words) > LABEL_LETTERS:
        words = words[: LABEL_LETTERS - 3] + "..."
    return printable(words)
