"""Pictures made of characters: LifeWiki's .cells, dblife with its repeat counts, and any two symbols."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError
from fastlife._cells import Snapshot, bands
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.notes import RECORD_MARK, add_note, note_lines
from fastlife._formats.common.placement import extent, stored_cells
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.text import Text, filled_lines
from fastlife._formats.patterns.record import apply_record, setting_lines

# The symbols of pattern files, which may be mixed.
_DEAD, _ALIVE = ".·□⬜", "Oo*Xx#█■●⬛"
# Symbols that never stand for a live cell. The blank is one too.
_BACKGROUNDS = ".-_·░□⬜"
# An editor turns three dots into an ellipsis, and may put a variation selector after an emoji.
_TIDY = str.maketrans({"…": "...", "\ufe0e": "", "\ufe0f": ""})
# From light to dark. Any other symbol is darker than all of these.
_SHADES = (".·'`_-~:", "o0○◯□◻▫☐⬜⚪░", "▒", "▓")
# Digits are repeat counts, and the rest divide a table's cells.
_NO_SYMBOL = re.compile(r'[2-9,;|"]')

_LABELS = re.compile(r"(name|author):", re.IGNORECASE | re.ASCII)
# Comments that may have as few symbols as a row: #C, #D, #N, and one letter other than O or X.
_SHORT_COMMENT = re.compile(r"\s*+#(?:[CDN](?!\S)| (?![OX])[A-Z]\s*+$)", re.IGNORECASE)
# dblife's commands, such as `1k28h@!`, draw nothing but use up a row.
_COMMAND = re.compile(r"(?:[0-9]*+[hjkl])*+@!")
# Empty lines, and the lines above and below them.
_GAP = re.compile(r"^[ \t]*+(\S.*)\n[ \t]*+\n\s*+(?=(\S.*))", re.MULTILINE)
_HINTS = {"0": "; a live cell is the letter O", " ": "; write every dead cell alike"}

ROW = re.compile(f"[{_DEAD}…{_ALIVE}\ufe0e\ufe0f ]+")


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
    is_ragged = style.blank_is_dead or len(widths) > 2
    contents.shape = contents.fit_stated_size(found, is_ragged, text.head.count("\n"))
    contents.size, contents.is_picture = contents.shape or found, height > 0
    apply_record(contents)


class _Style:
    """How a picture is drawn, as the start of its file shows."""

    def __init__(self, text: Text, contents: Contents) -> None:
        lines = (line.rstrip() for line in dict.fromkeys(re.split("\n\n*+", text.head)))
        rows = [_tidy(line) for line in lines if line and not is_comment(line)]
        symbols = symbols_in(rows)
        dead, alive = _dead_and_alive(symbols, text.head, contents.request.invert)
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
            return  # An opening '!' or a size marks one picture, in which every line is a row.
        for row in (rows[0], rows[-1]) if text.has_prose else ():
            if len(set(row.strip())) == 1 and sum(len(other) >= len(row) > 3 for other in rows) == 1:
                raise refuse(row, "this could be a row of cells or a line under the text; remove the text")
        is_rectangle = len(set(map(len, rows))) == 1 and any(row[-1] in dead for row in rows)
        for gap in _GAP.finditer(text.head) if is_rectangle else ():
            if not any(map(is_comment, gap.groups())):
                raise refuse(gap[0], "the gap below may be an empty row or part two boards; fill it in")

    def runs(self, line: str, lines: list[str], first: int) -> str:
        """The text that the decoder gets for `line`.

        `line` is one of `lines`, which start at line number `first`. An error needs those for its message.
        """
        if is_comment(line):
            return "\n"
        row = line if line[: self._indent].strip() else line[self._indent :]
        row = "" if _COMMAND.fullmatch(row) else _tidy(row).translate(self._plain)
        if self.blank_is_dead:
            row = row.replace(" ", ".")
        elif self._is_spaced and not row[1::2].strip():
            row = row[::2]
        if stray := re.search(r"[^.O0-9]|(?<![0-9])0|[0-9]$", row):
            hint = _HINTS.get(stray[0], "")
            raise malformed(first + lines.index(line), f"unexpected {quote(stray[0])} among the cells{hint}")
        return row + "$\n"


def _tidy(line: str) -> str:
    return line if line.isascii() else line.translate(_TIDY)


def symbols_in(lines: Iterable[str]) -> set[str]:
    return {symbol for symbol in set().union(*map(_tidy, lines)) if not symbol.isspace()}


def are_few(symbols: set[str]) -> bool:
    """Whether a picture could be drawn in just these symbols, whatever they are."""
    letters = "".join(symbols)
    return len(letters) <= 2 and letters.isprintable() and not _NO_SYMBOL.search(letters)


def _dead_and_alive(symbols: set[str], text: str, invert: bool | None) -> tuple[str, str]:
    """The dead and the live symbols, before any inversion. Raises for an unclear pair if `invert` is None."""
    if not symbols or not are_few(symbols):
        return _DEAD, _ALIVE
    backgrounds = symbols.intersection(_BACKGROUNDS)
    if len(symbols) == 1 or len(backgrounds) == 1:
        return "".join(backgrounds), "".join(symbols - backgrounds)
    dead, alive = sorted(symbols, key=lambda symbol: (_darkness(symbol), -text.count(symbol), symbol))
    if invert is None and symbols != {"0", "1"}:
        raise PatternError(
            f"it is unclear which symbol is alive: pass invert=False or --no-invert for {quote(alive)}, "
            f"and invert=True or --invert for {quote(dead)}"
        )
    return dead, alive


def _darkness(symbol: str) -> int:
    return next((rank for rank, shade in enumerate(_SHADES) if symbol in shade), len(_SHADES))


def is_comment(line: str) -> bool:
    """Whether `line` is a comment. After a '#', which may be a live cell, a comment needs words."""
    if line.lstrip().startswith("#") and any(map(str.isalnum, set(line))):
        return not are_few(symbols_in([line]) - {"."}) or bool(_SHORT_COMMENT.match(line))
    return line.lstrip().startswith("!")


def _read_comment(comment: str, contents: Contents) -> None:
    if label := _LABELS.match(comment.lstrip()):
        add_note(contents.metadata, label[1].lower(), comment.lstrip()[label.end() :])
    else:
        add_note(contents.metadata, "comments", comment.removeprefix(" "))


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
