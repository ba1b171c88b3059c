"""Pictures made of characters: LifeWiki's .cells, and dblife, which adds repeat counts."""

from __future__ import annotations

import re
from typing import BinaryIO

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError
from fastlife._cells import Box, Cells, Snapshot, bands
from fastlife._formats.contents import Contents, malformed
from fastlife._formats.notes import add_note, note_lines
from fastlife._formats.placement import stored_cells
from fastlife._formats.run_decoder import RunDecoder, alphabet
from fastlife._formats.text import MAX_LINE_LENGTH, Text

# Formats that spend a byte on every cell: two gliders far apart must not fill the disk.
MAX_WRITTEN_CELLS = 1 << 36

_DEAD, _ALIVE = ".·□○⬜", "Oo*Xx#█■●⬛"
_PLAIN = str.maketrans(dict.fromkeys(_DEAD, ".") | dict.fromkeys(_ALIVE, "O") | {"…": "..."})
_LABELS = re.compile(r"(name|author):", re.IGNORECASE | re.ASCII)

ROW = re.compile(f"[{_DEAD}…{_ALIVE} ]+")


def read(text: Text, contents: Contents) -> None:
    rows = [line.rstrip() for line in text.head.split("\n") if line.strip() and not _is_comment(line)]
    indent = min((len(row) - len(row.lstrip()) for row in rows), default=0)
    has_dots = any("." in row.translate(_PLAIN) for row in rows)
    marks = sorted(mark for mark in _ALIVE if any(mark in row for row in rows))
    if len(marks) > 1 and (marks[0] == "#" or not has_dots):  # One of them may stand for dead cells.
        offset = text.head.index(next(row for row in rows if marks[0] in row))
        raise malformed(
            text.line_at(offset), f"'{marks[0]}' is used among other marks for live cells; a dead cell is '.'"
        )

    decoder = RunDecoder(alphabet(".", "O"), 2)
    started, row_count, height, width = False, 0, 0, 0
    for number, line in text.lines():
        if _is_comment(line):
            started = True
            _read_comment(line.strip()[1:], contents)
        elif line or started:  # An empty line is an empty row, even straight after the comments.
            started = True
            row = _plain_row(line[indent:] if not line[:indent].strip() else line, has_dots, number)
            decoder.feed(row + "$", number)
            row_count += 1
            if row:
                height, width = row_count, max(width, len(row))
    if contents.metadata.get("comments") == [""]:  # A lone '!' only marks the format.
        del contents.metadata["comments"]
    contents.cells = decoder.finish()
    live = contents.cells.bbox()
    contents.size = height, max(width, live.right if live else 0)


def _is_comment(line: str) -> bool:
    """dblife's commands, such as `1k28h@!`, are not comments: they draw nothing, but use up a row."""
    line = line.strip()
    return line.startswith("!") or (line.startswith("#") and not re.fullmatch("[.# ]+", line))


def _read_comment(comment: str, contents: Contents) -> None:
    if label := _LABELS.match(comment.lstrip()):
        add_note(contents.metadata, label[1].lower(), comment.lstrip()[label.end() :])
    else:
        add_note(contents.metadata, "comments", comment.removeprefix(" "))


def _plain_row(line: str, has_dots: bool, number: int) -> str:
    if re.fullmatch(r"(?:[0-9]*+[hjkl])*+@!", line):
        return ""
    row = line.translate(_PLAIN)
    if not has_dots:
        row = row.replace(" ", ".")
    elif not row[1::2].strip():  # Spaced out, to look square.
        row = row[::2]
    if stray := re.search(r"[^.O0-9]|(?<![0-9])0|[0-9]$", row):
        hint = "; a live cell is the letter O" if stray[0] == "0" else ""
        raise malformed(number, f"unexpected {quote(stray[0])} among the cells{hint}")
    return row


def extent(cells: Cells) -> Box:
    """What a format that lists every cell writes: the board, or the plane's bounding box."""
    box = cells.extent()
    if box.height * box.width > MAX_WRITTEN_CELLS or box.width > MAX_LINE_LENGTH:
        raise LimitError(
            f"an area {box.width:,} wide and {box.height:,} high is too large for a format that spends "
            "a byte on every cell; save it as .rle or .npz"
        )
    return box if box.height else Box(0, 0, 1, 1)


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    stored, _ = stored_cells(snapshot, 0)
    box = extent(stored)
    labels = {"name": "Name: ", "author": "Author: ", "comments": ""}
    # Golly knows the format by its first '!'.
    lines = [f"!{labels[key]}{note}\n" for key, note in note_lines(snapshot.metadata)] or ["!\n"]
    file.write("".join(lines).encode())
    for band in bands(box.shape):
        states = stored.read(band.moved(box.top, box.left)).to_states()
        characters = np.full((band.height, band.width + 1), ord("\n"), np.uint8)
        characters[:, :-1] = ord(".") + states * np.uint8(ord("O") - ord("."))
        file.write(characters.tobytes())
