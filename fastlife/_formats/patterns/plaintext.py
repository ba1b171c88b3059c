"""Pictures made of characters: LifeWiki's .cells, dblife with its repeat counts, and any two symbols."""

from __future__ import annotations

import re
from typing import BinaryIO

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, PatternError
from fastlife._cells import Box, Cells, Snapshot, bands
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.notes import RECORD_MARK, add_note, note_lines
from fastlife._formats.common.placement import stored_cells
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.symbols import ALIVE, DEAD, are_few, dead_and_alive, symbols_in, tidy
from fastlife._formats.common.text import MAX_LINE_LENGTH, Text, filled_lines
from fastlife._formats.patterns.record import apply_record, setting_lines

# The most cells written in a format with a byte for each, so that two distant gliders cannot fill the disk.
MAX_WRITTEN_CELLS = 1 << 36

_LABELS = re.compile(r"(name|author):", re.IGNORECASE | re.ASCII)
_MARKED_COMMENT = re.compile(r"\s*+(?:!|#[a-z](?!\S)|# [a-z0-9]\s*+$)", re.IGNORECASE)
# dblife's commands, such as `1k28h@!`, draw nothing but use up a row.
_COMMAND = re.compile(r"(?:[0-9]*+[hjkl])*+@!")
_HINTS = {"0": "; a live cell is the letter O", " ": "; write every dead cell alike"}

ROW = re.compile(f"[{DEAD}…{ALIVE}\ufe0e\ufe0f ]+")


def read(text: Text, contents: Contents) -> None:
    style, decoder = _Style(text, contents), RunDecoder(alphabet(".", "O"), 2)
    start = next(filled_lines(text.head))[0]
    rowless = text.line_at(start)  # A line's number, less this, is its row.
    height, widths = 0, {0}
    for first, lines in text.line_batches(start):
        # Equal lines are looked at once, so that empty rows cost next to nothing.
        runs = {line: style.runs(line, lines, first) for line in dict.fromkeys(lines)}
        comments = {line for line, run in runs.items() if run == "\n"}
        for comment in filter(comments.__contains__, lines):
            _read_comment(comment.strip()[1:], contents)
        batch = "".join(map(runs.__getitem__, lines))
        if filled := batch.rstrip("$\n"):
            decoder.move_to(first - rowless, 0)
            decoder.feed(filled + "$", first)
            height = first - rowless + filled.count("$") + 1
            widths |= {len(run.rstrip("$\n")) for run in runs.values()}
        rowless += len(lines) - batch.count("$")
    if contents.metadata.get("comments") == [""]:  # A lone '!' only marks the format.
        del contents.metadata["comments"]
    if text.has_undecoded:
        raise PatternError("some symbols of the picture are not UTF-8; save the file as UTF-8")
    contents.cells = decoder.finish()
    live = contents.cells.bbox()
    found = height, max(*widths, live.right if live else 0)
    contents.shape = contents.fit_stated_size(found, ragged=style.blank_is_dead or len(widths) > 2)
    contents.size, contents.is_picture = contents.shape or found, height > 0
    apply_record(contents)


class _Style:
    """How a picture is drawn, as the start of its file shows."""

    def __init__(self, text: Text, contents: Contents) -> None:
        lines = [line.rstrip() for line in dict.fromkeys(re.split("\n\n*+", text.head))]
        lines = [line for line in lines if line and not is_remark(line)]
        symbols = symbols_in(lines)
        self._beside_hash = {"#", "."} | (symbols if are_few(symbols) else set())
        rows = [tidy(line) for line in lines if not self._is_comment(line)]
        symbols = symbols_in(rows)
        dead, alive = dead_and_alive(symbols, text.head, contents.request.invert)
        self._plain = str.maketrans(dict.fromkeys(dead, ".") | dict.fromkeys(alive, "O"))
        self.blank_is_dead = symbols.isdisjoint(dead)
        self._indent = min((len(row) - len(row.lstrip()) for row in rows), default=0)
        if self.blank_is_dead and contents.stated_size:
            self._indent = 0
        self._is_spaced = not any(row[self._indent + 1 :: 2].strip() for row in rows)  # to look square

        def refuse(row: str, cause: str) -> PatternError:
            return malformed(text.line_at(max(text.head.find(row), 0)), cause)

        marks = sorted(symbols.intersection(alive))
        if len(marks) > 1 and (marks[0] == "#" or self.blank_is_dead):  # One may stand for dead cells.
            row = next(row for row in rows if marks[0] in row)
            raise refuse(row, f"'{marks[0]}' is used among other marks for live cells; a dead cell is '.'")
        if text.head.lstrip().startswith("!") or contents.stated_size or len(rows) < 2:
            return
        for row in (rows[0], rows[-1]) if text.has_prose else ():
            if len(set(row.strip())) == 1 and sum(len(other) >= len(row) > 3 for other in rows) == 1:
                raise refuse(row, "this could be a row of cells or a line under the text; remove the text")
        is_rectangle = len(set(map(len, rows))) == 1 and any(row[-1] in dead for row in rows)
        gaps = re.finditer(r"^[ \t]*+(\S.*)\n[ \t]*+\n\s*+(?=\S)", text.head, re.MULTILINE)
        for gap in gaps if is_rectangle else ():
            if not self._is_comment(gap[1]) and text.head[gap.end()] in symbols - {"#"} | set(marks):
                raise refuse(gap[0], "the gap below may be an empty row or part two boards; fill it in")

    def runs(self, line: str, lines: list[str], first: int) -> str:
        """The text that the decoder gets for `line`.

        `line` is one of `lines`, which start at line number `first`. An error needs those for its message.
        """
        if self._is_comment(line):
            return "\n"
        row = line if line[: self._indent].strip() else line[self._indent :]
        row = "" if _COMMAND.fullmatch(row) else tidy(row).translate(self._plain)
        if self.blank_is_dead:
            row = row.replace(" ", ".")
        elif self._is_spaced and not row[1::2].strip():
            row = row[::2]
        if stray := re.search(r"[^.O0-9]|(?<![0-9])0|[0-9]$", row):
            hint = _HINTS.get(stray[0], "")
            raise malformed(first + lines.index(line), f"unexpected {quote(stray[0])} among the cells{hint}")
        return row + "$\n"

    def _is_comment(self, line: str) -> bool:
        mark = line.lstrip()[:1]
        return mark == "!" or (mark == "#" and not symbols_in([line]) <= self._beside_hash)


def is_remark(line: str) -> bool:
    """Whether `line` is a comment that cannot be a row in any picture."""
    return bool(_MARKED_COMMENT.match(line)) or (line.lstrip()[:1] == "#" and not are_few(symbols_in([line])))


def _read_comment(comment: str, contents: Contents) -> None:
    if label := _LABELS.match(comment.lstrip()):
        add_note(contents.metadata, label[1].lower(), comment.lstrip()[label.end() :])
    else:
        add_note(contents.metadata, "comments", comment.removeprefix(" "))


def extent(cells: Cells) -> Box:
    """The box that a format with a byte for each cell writes: the board, or the plane's bounding box."""
    box = cells.extent()
    if box.height * box.width > MAX_WRITTEN_CELLS or box.width > MAX_LINE_LENGTH:
        raise LimitError(
            f"an area {box.width:,} wide and {box.height:,} high is too large for a format that spends "
            "a byte on every cell; save it as .rle, .mc or .npz"
        )
    return box if box.height else Box(0, 0, 1, 1)


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    stored, _ = stored_cells(snapshot, snapshot.generation)
    box = extent(stored)
    labels = {"name": "Name: ", "author": "Author: ", "comments": ""}
    # Golly knows the format by its first '!'.
    notes = [(key, note) for key, note in note_lines(snapshot.metadata) if not note.startswith(RECORD_MARK)]
    notes += [("comments", line) for line in setting_lines(snapshot)]
    lines = [f"!{labels[key]}{note}\n" for key, note in notes] or ["!\n"]
    file.write("".join(lines).encode())
    for band in bands(box.shape):
        states = stored.read(band.moved(box.top, box.left)).to_states()
        characters = np.full((band.height, band.width + 1), ord("\n"), np.uint8)
        characters[:, :-1] = ord(".") + states * np.uint8(ord("O") - ord("."))
        file.write(characters.tobytes())
