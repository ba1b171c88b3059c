"""Boards written as tables of numbers: by spreadsheets, np.savetxt, pandas or R."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError
from fastlife._cells import Bitmap
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.text import NO_NAME, PARSED_BYTES, Text, filled_lines, is_prose

_NUMBER = re.compile(r"[+-]?(?:[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_TRUTH = {"true": 1.0, "false": 0.0}
_SEPARATORS = "\t;|,"  # in order of precedence, since a comma may be a decimal mark
# A spreadsheet's errors, such as #DIV/0! and #N/A, are bad cells and not comments.
COMMENT = re.compile(r"\s*+#(?![A-Z/0]++[!?]|N/A|#++[\t;|,])")
_PADDING = " \t\"'"
_NUMBERED_NAME = re.compile(r"\D++[0-9]++")
_INDEX_NAME = re.compile("id|index|row|unnamed: 0", re.IGNORECASE)
# Cells unpacked at a time.
_BATCH_CELLS = 1 << 20
# Lines looked at to learn how a table is laid out.
_SAMPLE_LINES = 1000
# Bytes that each field of those lines takes meanwhile.
_FIELD_BYTES = 48
_EITHER = (
    "this line could be a header or a row of cells; if it is a header remove it, and otherwise put "
    "column names such as a,b above it"
)

Row = tuple[int, list[str]]  # a line's number and its fields


def starts_table(line: str) -> bool:
    fields = [field for field in _split(line, _separator(line)) if field.strip(_PADDING)]
    return bool(fields) and 2 * sum(_value(field) is not None for field in fields) > len(fields)


def row_width(line: str, states: int) -> int:
    """How many cells `line` has, or 0 if it holds anything else."""
    fields = [field.strip(_PADDING) or "0" for field in _split(line, _separator(line))]
    return len(fields) if all(_state(field, states) is not None for field in fields) else 0


def read(text: Text, contents: Contents) -> None:
    separator = _separator_in(text.head)
    rows: Iterator[Row] = (
        (number, list(map(str.strip, _split(line, separator), itertools.repeat(_PADDING))))
        for number, line in text.lines(strip=" ")
        if line.strip(" " if separator == "\t" else None) and not COMMENT.match(line)
    )
    sample, fields = [], 0
    for row in itertools.islice(rows, _SAMPLE_LINES):
        sample.append(row)
        memory.require(_FIELD_BYTES * (fields := fields + len(row[1])), "the first rows of the table")
    layout = _Layout([row for row in sample if any(row[1])], separator, contents.states)
    if text.has_undecoded and layout.empty_is_dead:
        raise PatternError("some cells are not UTF-8; save the file as UTF-8")
    contents.cells = board = pack(layout.cells(itertools.chain(sample, rows)), contents.states)
    contents.fit_stated_size(board.shape)


class _Layout:
    """Where the rectangle of cells lies among titles, column names, row labels and empty margins."""

    def __init__(self, sample: list[Row], separator: str | None, states: int) -> None:
        self._states = states
        headings = list(itertools.takewhile(lambda row: self._is_heading(row[1]), sample))
        body = [row for row in sample[len(headings) :] if not _is_prose(row[1])]
        if not body:
            raise PatternError("the table has no rows of numbers")
        spans = [[index for index, field in enumerate(fields) if field] for _, fields in body]
        self._left, self._right = min(span[0] for span in spans), max(span[-1] for span in spans) + 1
        width = self._right - self._left
        labels = ["".join(fields[self._left :][:1]) for _, fields in body]
        line, names = (headings[-1][0], _filled(headings[-1][1])) if headings else (0, [])
        if separator and len(names) > width and _are_names(names) and not _is_prose(names):
            raise malformed(line, "a column has a name and no cells; write its zeros, or remove the name")
        is_title = any(" " in name for name in names) and _count_up(_filled(body[0][1]))
        if is_title or not (len(names) in (width - 1, width) and (_are_names(names) or _count_up(names))):
            line, names = body[0][0], _filled(body[0][1])
            if not (len(body) > 1 and _count_up(names) and names[0] == "0"):
                names = []
            elif len(names) == width - 1 and _count_up(labels[1:]) and not (separator and labels[0]):
                headings.append(body.pop(0))
                del labels[0]
            elif separator or width == 1:
                raise malformed(line, _EITHER)
            else:
                names = []
        _refuse_board_on_each_row(line, names)
        has_labels = len(labels) > 1 and _are_names(labels)
        if names and (_count_up(labels) or _are_names(labels)):
            are_cells = all(_state(label, states) is not None for label in labels)
            has_labels = len(names) < width or (width > 2 and not are_cells)
            has_labels |= bool(_INDEX_NAME.fullmatch(names[0]))
            if len(names) < width and are_cells and not separator and _is_prose(names):
                raise malformed(line, "this may be a title, or names above labelled rows; remove it")
        self._left += has_labels
        self._top = headings[-1][0] if headings else 0
        self._has_labels = has_labels
        # Where no cell says 0, the dead cells are the empty ones. Otherwise empty cells are only a margin.
        cells = {field for _, fields in body for field in fields[self._left :]}
        self.empty_is_dead = separator is not None and 0 not in map(_value, cells)
        if self.empty_is_dead:  # Only column names can show that empty columns are a margin.
            named = [index for index, name in enumerate(headings[-1][1]) if name] if names else []
            self._left = self._left if has_labels else min([*named[:1], self._left]) * bool(named)
            self._stop = max(named[-1] + 1, self._right) if named else None
        for number, fields in headings:
            is_short = not _is_prose(fields) and len(_filled(fields)) < width - 1
            if number != line * bool(names) and (is_short or self._passes_for_row(fields)):
                raise malformed(number, _EITHER)

    def cells(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows of the rectangle. They must be evenly spaced, and only prose may follow them."""
        previous = spacing = 0
        has_ended = False
        for number, fields in rows:
            if number <= self._top:
                continue
            is_margin = not any(fields) and (has_ended or not self.empty_is_dead)
            if is_margin or _is_prose(fields):
                if not is_margin and self._passes_for_row(fields):
                    raise malformed(number, "this line could be a remark or a row with a mistyped cell")
                has_ended = previous > 0
                continue
            spacing = spacing or (previous and number - previous)
            if has_ended or (previous and number - previous != spacing):
                cause = "a gap between rows may be an empty row or the start of another board"
                raise malformed(number, f"{cause}; write the row's zeros, or keep one board in the file")
            previous = number
            if self.empty_is_dead:
                yield number, [field or "0" for field in fields[self._left : self._stop]]
            elif any(fields[self._right :]) or any(fields[: self._left - self._has_labels]):
                yield number, fields
            else:
                yield number, fields[self._left : self._right]

    def _is_heading(self, fields: list[str]) -> bool:
        names = _filled(fields)
        is_numbered = len(names) > 2 and _count_up(names) and _state(names[-1], self._states) is None
        return is_numbered or _are_names(names) or _is_prose(names)

    def _passes_for_row(self, fields: list[str]) -> bool:
        """Whether a line with words is as wide as the table, and may be a row with a mistyped cell."""
        words = _filled(fields)
        if self.empty_is_dead and len(fields) >= self._right > len(words) and not words[0].startswith("sep="):
            return len(words) > 1 or " " not in words[0]
        has_cell = any(_state(word, self._states) is not None for word in words)
        return len(words) == self._right - self._left + self._has_labels and (
            has_cell or len(set(words)) < len(words)
        )


def _filled(fields: list[str]) -> list[str]:
    return list(filter(None, fields))


def _is_prose(fields: list[str]) -> bool:
    return is_prose(" ".join(filter(None, fields)))


def _count_up(fields: list[str]) -> bool:
    """Whether `fields` number rows or columns, from 0 as pandas does or from 1 as R does."""
    return any(fields == list(map(str, range(first, first + max(len(fields), 1)))) for first in (0, 1))


def _are_names(fields: list[str]) -> bool:
    """Whether `fields` are names: distinct, and neither values nor letters that are typed for cells."""
    is_typo = all(re.fullmatch("[01lIOoXx]+", name) for name in fields)
    return not is_typo and len(set(fields)) == len(fields) and not any(map(NO_NAME.fullmatch, fields))


def _separator_in(head: str) -> str | None:
    for offset, line in filled_lines(head):
        if starts_table(line) and not COMMENT.match(line):
            lone_cell = len(_split(line, None)) == 1  # Then the tabs around it are separators too.
            return _separator(line) or (_separator(head[offset:].partition("\n")[0]) if lone_cell else None)
    return None


def _separator(line: str) -> str | None:
    return next((mark for mark in _SEPARATORS if mark in line), None)


def _split(line: str, separator: str | None) -> list[str]:
    memory.require(PARSED_BYTES * len(line), "a row of the table")
    if separator is None:
        line = line.strip()
        return list(line) if line.isdigit() and not line.strip("01") else line.split()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A field is far too long to be a cell.
        return [line]


def _value(field: str) -> float | None:
    field = field.strip(_PADDING)
    return float(field.replace(",", ".")) if _NUMBER.fullmatch(field) else _TRUTH.get(field.lower())


def _refuse_board_on_each_row(line: int, names: list[str]) -> None:
    """Refuse a data set with a board on each row, which has columns such as id before cell1 and cell2."""
    numbered = [bool(_NUMBERED_NAME.fullmatch(name)) for name in names if name]
    if sum(numbered) >= 4 and not numbered[0] and numbered[-1]:
        raise malformed(
            line,
            "this seems to be a data set with a whole board on each row; read it with pandas or NumPy, "
            "and pass its cells to fastlife as an array of shape (boards, rows, columns)",
        )


def pack(rows: Iterable[Row], states: int) -> Bitmap:
    layers = (states - 1).bit_length()
    known: dict[str, int] = {}
    pieces, cells, width = [], bytearray(), 0

    def flush() -> None:
        batch = np.frombuffer(bytes(cells), np.uint8).reshape(-1, width)
        pieces.append(Bitmap.from_states(batch, layers).words)
        memory.require(sum(piece.nbytes for piece in pieces), "joining the rows of the table")
        cells.clear()

    for number, fields in rows:
        width = width or len(fields)
        if len(fields) != width or not fields:
            raise malformed(number, f"this row has {len(fields)} cells, but the first row has {width}")
        for field in dict.fromkeys(fields):
            if field not in known:
                if (state := _state(field, states)) is None:
                    raise malformed(number, _fault(field, states, width))
                known[field] = state
        cells.extend(map(known.__getitem__, fields))
        if len(cells) >= _BATCH_CELLS:
            flush()
    if width == 0:
        raise PatternError("the table has no rows of numbers")
    flush()
    return Bitmap(np.concatenate(pieces, axis=1), width)


def _state(field: str, states: int) -> int | None:
    """The state that `field` gives, or None.

    This is stricter than for arrays, so that coordinates or row numbers do not pass for cells.
    """
    value = _value(field)
    if value == 255 and states == 2:
        return 1
    return int(value) if value is not None and value.is_integer() and 0 <= value < states else None


def _fault(field: str, states: int, width: int) -> str:
    wanted = "0 or 1" if states == 2 else f"a state from 0 to {states - 1}"
    cause = f"a cell is {quote(field.strip()) if field.strip() else 'empty'}, not {wanted}"
    if width == 2 and _value(field) is not None:
        cause += (
            "; this seems to be a list of coordinates, so save it as CSV under the header x,y or row,col, "
            "or pass its pairs to Grid.from_coordinates"
        )
    else:
        cause += "; for other layouts, read the cells into an array and pass it to fl.Grid"
    return cause
