"""Pictures made of characters: LifeWiki's .cells, dblife with its repeat counts, and any two symbols."""

from __future__ import annotations

import itertools
import re
from typing import BinaryIO

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError
from fastlife._cells import Box, Cells, Snapshot, bands
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.notes import add_note, note_lines
from fastlife._formats.common.placement import stored_cells
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.symbols import ALIVE, DEAD, are_few, dead_and_alive, symbols_in, tidy
from fastlife._formats.common.text import MAX_LINE_LENGTH, Text, filled_lines, is_prose

# Formats that spend a byte on every cell: two gliders far apart must not fill the disk.
MAX_WRITTEN_CELLS = 1 << 36

_LABELS = re.compile(r"(name|author):", re.IGNORECASE | re.ASCII)
_MARKED_COMMENT = re.compile(r"\s*+(?:!|#[a-z](?!\S))", re.IGNORECASE)
# dblife's commands, such as `1k28h@!`, draw nothing but use up a row.
_COMMAND = re.compile(r"(?:[0-9]*+[hjkl])*+@!")

ROW = re.compile(f"[{DEAD}…{ALIVE}\ufe0e\ufe0f ]+")


def read(text: Text, contents: Contents) -> None:
    style, decoder = _Style(text, contents), RunDecoder(alphabet(".", "O"), 2)
    start = next(filled_lines(text.head))[0]
    rowless = text.line_at(start)  # Taken from a line's number, this gives its row.
    height, widths = 0, {0}
    for first, lines in text.line_batches(start):
        runs, prose = _runs_of(lines, first, style, height)
        comments = {line for line, run in runs.items() if run == "\n"}
        for comment in filter(comments.__contains__, lines[:prose]):
            _read_comment(comment.strip()[1:], contents)
        batch = "".join(map(runs.__getitem__, lines[:prose]))
        if filled := batch.rstrip("$\n"):
            decoder.move_to(first - rowless, 0)
            decoder.feed(filled + "$", first)
            height = first - rowless + filled.count("$") + 1
            widths |= {len(run.rstrip("$\n")) for run in runs.values()}
        rowless += len(lines) - batch.count("$")
        if prose is not None:
            contents.ignore_from(first + prose)
            break
    if contents.metadata.get("comments") == [""]:  # A lone '!' only marks the format.
        del contents.metadata["comments"]
    if text.has_undecoded:
        contents.warnings.append("some symbols are not UTF-8, and were read as blanks")
    contents.cells = decoder.finish()
    live = contents.cells.bbox()
    found = height, max(*widths, live.right if live else 0)
    contents.shape = contents.fit_stated_size(found, ragged=style.blank_is_dead or len(widths) > 2)
    contents.size, contents.is_picture = contents.shape or found, height > 0


def _runs_of(lines: list[str], first: int, style: _Style, height: int) -> tuple[dict[str, str], int | None]:
    """What the decoder gets for each distinct line, and the index of the prose that ends the picture.

    Equal lines are looked at once, so that empty rows cost next to nothing. A lone row above prose is
    more likely a full stop or a rule across the page, so there the prose is an error.
    """
    runs: dict[str, str] = {}
    for line in dict.fromkeys(lines):
        if style.is_comment(line):
            runs[line] = "\n"
            continue
        if is_prose(line):
            rows_above = sum(len(runs[above]) > len("$\n") for above in lines[: lines.index(line)])
            if height + rows_above > 1:
                return runs, lines.index(line)
        row = style.plain_row(line)
        if stray := re.search(r"[^.O0-9]|(?<![0-9])0|[0-9]$", row):
            hint = "; a live cell is the letter O" if stray[0] == "0" else ""
            raise malformed(first + lines.index(line), f"unexpected {quote(stray[0])} among the cells{hint}")
        runs[line] = row + "$\n"
    return runs, None


class _Style:
    """How a picture is drawn, as the start of its file shows."""

    def __init__(self, text: Text, contents: Contents) -> None:
        lines = [line for line in dict.fromkeys(re.split("\n\n*+", text.head)) if line.strip()]
        lines = [line for line in lines if not (_MARKED_COMMENT.match(line) or _is_remark(line))]
        lines = list(itertools.takewhile(lambda line: not is_prose(line), lines))
        symbols = symbols_in(lines)
        self._beside_hash = {"#", "."} | (symbols if are_few(symbols) else set())
        rows = [line for line in lines if not self.is_comment(line)]
        symbols = symbols_in(rows)
        dead, alive = dead_and_alive(symbols, text.head, contents)
        self._plain = str.maketrans(dict.fromkeys(dead, ".") | dict.fromkeys(alive, "O"))
        self.blank_is_dead = symbols.isdisjoint(dead)
        self._indent = min((len(row) - len(row.lstrip()) for row in rows), default=0)
        if self.blank_is_dead and contents.stated_size:
            self._indent = 0
        marks = sorted(symbols.intersection(alive))
        if len(marks) > 1 and (marks[0] == "#" or self.blank_is_dead):  # One may stand for dead cells.
            offset = text.head.index(next(row for row in rows if marks[0] in row))
            raise malformed(
                text.line_at(offset),
                f"'{marks[0]}' is used among other marks for live cells; a dead cell is '.'",
            )

    def is_comment(self, line: str) -> bool:
        mark = line.lstrip()[:1]
        return mark == "!" or (mark == "#" and not symbols_in([line]) <= self._beside_hash)

    def plain_row(self, line: str) -> str:
        """The same cells as '.' and 'O'."""
        line = line if line[: self._indent].strip() else line[self._indent :]
        if _COMMAND.fullmatch(line):
            return ""
        row = tidy(line).translate(self._plain)
        if self.blank_is_dead:
            return row.replace(" ", ".")
        return row if row[1::2].strip() else row[::2]  # It may be spaced out, to look square.


def _is_remark(line: str) -> bool:
    """Whether `line` starts with '#' and cannot be a row in any picture."""
    return line.lstrip().startswith("#") and not are_few(symbols_in([line]))


def _read_comment(comment: str, contents: Contents) -> None:
    if label := _LABELS.match(comment.lstrip()):
        add_note(contents.metadata, label[1].lower(), comment.lstrip()[label.end() :])
    else:
        add_note(contents.metadata, "comments", comment.removeprefix(" "))


def extent(cells: Cells) -> Box:
    """What a format that lists every cell writes: the board, or the plane's bounding box."""
    box = cells.extent()
    if box.height * box.width > MAX_WRITTEN_CELLS or box.width > MAX_LINE_LENGTH:
        raise LimitError(
            f"an area {box.width:,} wide and {box.height:,} high is too large for a format that spends "
            "a byte on every cell; save it as .rle, .mc or .npz"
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
