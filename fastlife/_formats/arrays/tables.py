"""Boards written as tables of numbers: by spreadsheets, np.savetxt, pandas or R."""

from __future__ import annotations

import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError
from fastlife._cells import Bitmap
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.text import CHUNK_LENGTH, NO_NAME, PARSED_BYTES, Text, filled_lines, is_prose

_NUMBER = re.compile(r"[+-]?(?:[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_TRUTH = {"true": 1.0, "false": 0.0}
_SEPARATORS = "\t;|,"  # in order of precedence, since a comma may be a decimal mark
# A comment, or Excel's note of the separator. A spreadsheet's errors, such as #DIV/0! and #N/A, are cells.
COMMENT = re.compile(r"\s*+(?:#(?![A-Z/0]++[!?]|N/A|#++[\t;|,])|sep=)")
_PADDING = " \t\"'"
# What a header may have above the row numbers: a name, or nothing.
_INDEX_NAME = re.compile("id|index|row|unnamed: 0|", re.IGNORECASE)
# Lines at the top of a text that are enough to show its layout.
SAMPLE_LINES = 1000
# Bytes that each field of those lines takes meanwhile.
_FIELD_BYTES = 48
_ADVICE = "coordinates need the header x,y or row,col, and other layouts can go to fl.Grid as an array"

Row = tuple[int, list[str]]  # a line's number and its fields


def starts_table(line: str) -> bool:
    """Whether most fields of `line` are numbers."""
    values = [_value(field) for field in _split(line, _separator(line)) if field]
    return 2 * values.count(None) < len(values)


def row_width(line: str, states: int) -> int:
    """How many cells `line` has, or 0 if it holds anything else."""
    cells = [_state(field or "0", states) for field in _split(line, _separator(line))]
    return 0 if None in cells else len(cells)


def read(text: Text, contents: Contents) -> None:
    separator = _separator_in(text.head)
    rows: Iterator[Row] = (
        (number, _split(line, separator))
        for number, line in text.lines(strip=" ")
        if line.strip(" " if separator == "\t" else None) and not COMMENT.match(line)
    )
    sample, fields = [], 0
    for row in itertools.islice(rows, SAMPLE_LINES):
        sample.append(row)
        memory.require(_FIELD_BYTES * (fields := fields + len(row[1])), "the first rows of the table")
    layout = _Layout([row for row in sample if any(row[1])], separator, contents.states)
    if text.has_undecoded and layout.empty_is_dead:
        raise PatternError("some cells are not UTF-8; save the file as UTF-8")
    contents.cells = board = pack(layout.cells(itertools.chain(sample, rows)), contents.states)
    contents.fit_stated_size(board.shape)


class _Layout:
    """Where the cells lie in a table, as its first rows show.

    From the top, a table has titles, a header that names the columns, a body, and closing prose. Each row of
    the body may start with a label. Only the body is required.
    """

    def __init__(self, sample: list[Row], separator: str | None, states: int) -> None:
        self._separator, self._states = separator, states
        lines = [fields for _, fields in sample]
        headings = sample[: _count_headings(lines, states)]
        body = [fields for fields in lines[len(headings) :] if not _is_prose(fields)]
        if not body:
            raise PatternError("the table has no rows of numbers")
        self._last_heading, header = headings[-1] if headings else (0, [])
        self.empty_is_dead, self._left, self._right = _columns(body, header)
        width = self._right - self._left

        # The last heading is the header if it names every column, except perhaps that of the labels.
        names = _filled(header)
        names = names if len(names) in (width - 1, width) and (_are_names(names) or _count_up(names)) else []
        self._has_labels = self._starts_with_labels(body, header, names)
        has_header = bool(names) and (self._has_labels or len(names) == width)

        # Refuse whatever has a second reading.
        for number, fields in headings[: len(headings) - has_header]:
            is_full_width = len(_filled(fields)) == width - self._has_labels  # as a second header is
            if not (_is_prose(fields) or is_full_width) or self._could_be_row(fields):
                raise malformed(number, "this is neither a title nor a name for each column; remove it")
        is_numbered = [bool(re.fullmatch(r"\D++[0-9]++", name)) for name in names]
        if sum(is_numbered) >= 4 and not is_numbered[0] and is_numbered[-1]:  # as in id,c1,c2,c3,c4
            cause = "this seems to be a data set with a whole board on each row"
            raise malformed(self._last_heading, f"{cause}; pass an array of shape (boards, rows, columns)")
        is_named = self._has_labels or (has_header and " " not in "".join(names))  # A title has blanks.
        if not is_named and len(body) > 1 and _count_up(_filled(body[0]), [0]) and (separator or width == 1):
            advice = "if it is a header remove it, and otherwise put column names such as a,b above it"
            raise malformed(sample[len(headings)][0], f"this line could be a header or cells; {advice}")

    def cells(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the cells of each row of the body. The rows must be evenly spaced, with only prose below."""
        previous = spacing = 0
        has_ended = False
        for number, fields in itertools.dropwhile(lambda row: row[0] <= self._last_heading, rows):
            if (is_remark := _is_prose(fields)) and self._could_be_row(fields):
                raise malformed(number, "this line could be a remark or a row with a mistyped cell")
            if is_remark or (not any(fields) and (has_ended or not self.empty_is_dead)):
                has_ended = previous > 0
                continue
            spacing = spacing or (previous and number - previous)
            if has_ended or (previous and number - previous != spacing):
                cause = "a gap between rows may be an empty row or the start of another board"
                raise malformed(number, f"{cause}; write the row's zeros, or keep one board in the file")
            if any(fields[: self._left]) or any(fields[self._right :]):
                raise malformed(number, "this row has cells in the margin of the rows above")
            previous, cells = number, fields[self._left + self._has_labels : self._right]
            yield number, [cell or "0" for cell in cells] if self.empty_is_dead else cells

    def _starts_with_labels(self, body: list[list[str]], header: list[str], names: list[str]) -> bool:
        """Whether the first column holds names, or row numbers that the header sets apart from the cells."""
        column = ["".join(fields[self._left :][:1]) for fields in body]
        if not names or not (_count_up(column) or _are_names(column)):
            return len(column) > 1 and _are_names(column) and not _INDEX_NAME.fullmatch(column[0])
        could_be_cells = _state(column[-1], self._states) is not None
        if len(names) == self._right - self._left:  # Two named columns may be coordinates.
            return bool(_INDEX_NAME.fullmatch(names[0])) or (len(names) > 2 and not could_be_cells)
        has_corner = header[self._left : self._right] == ["", *names]
        if could_be_cells and not has_corner and (self._separator or _is_prose(names)):
            raise malformed(self._last_heading, "this may be a title or a header above labels; remove it")
        return True

    def _could_be_row(self, fields: list[str]) -> bool:
        """Whether a line of words may be a row with mistyped cells."""
        words = _filled(fields)
        if self.empty_is_dead and len(fields) >= self._right > len(words):
            is_noted_cell = not fields[0] and "1" in words[0].split()  # as in "about 1"
            return len(words) > 1 or " " not in words[0] or is_noted_cell
        has_cell = any(_state(word, self._states) is not None for word in words)
        return len(words) == self._right - self._left and (has_cell or len(set(words)) < len(words))


def _count_headings(lines: list[list[str]], states: int) -> int:
    """How many of the first lines are prose, names, or column numbers that cannot be a row of the body."""
    for index, (fields, below) in enumerate(itertools.pairwise([*lines, []])):
        words = _filled(fields)
        is_past_states = len(words) > 2 and _count_up(words) and _state(words[-1], states) is None
        has_corner = (not fields[0] or len(fields) < len(below)) and len(words) < len(_filled(below))
        are_numbers = is_past_states or (has_corner and _count_up(words, [0]))
        if not (are_numbers or _are_names(words) or _is_prose(words)):
            return index
    return len(lines)


def _columns(body: list[list[str]], header: list[str]) -> tuple[bool, int, int]:
    """Whether empty cells are dead, and the start and stop of the columns between the empty margins."""
    may_have_index = bool(header and _INDEX_NAME.fullmatch(header[0]))  # The label 0 is no dead cell.
    has_zero = 0 in map(_value, set(body[0][may_have_index:]).union(*body[1:]))
    columns = {index for fields in body for index, field in enumerate(fields) if field}
    if not has_zero:  # Then only the header can show that an empty column is a margin.
        margins = () if _is_prose(header) else {index for index, name in enumerate(header) if not name}
        columns |= set(range(max(map(len, body)))).difference(margins)
    return not has_zero, min(columns), max(columns) + 1


def _filled(fields: list[str]) -> list[str]:
    return list(filter(None, fields))


def _is_prose(fields: list[str]) -> bool:
    return is_prose(" ".join(filter(None, fields)))


def _count_up(fields: list[str], firsts: Iterable[int] = (0, 1)) -> bool:
    """Whether `fields` number rows or columns, from 0 as pandas does or from 1 as R does."""
    return any(fields == list(map(str, range(first, first + len(fields)))) for first in firsts)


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
    """The fields of `line`, without blanks or quotes. With no separator, 0110 is four fields."""
    memory.require(PARSED_BYTES * len(line), "a row of the table")
    if separator is None:
        fields = line.split() if line.strip().strip("01") else list(line.strip())
    else:
        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:  # A field is far too long to be a cell.
            fields = [line]
    return list(map(str.strip, fields, itertools.repeat(_PADDING)))


def pack(rows: Iterable[Row], states: int) -> Bitmap:
    """Make a board of rows of fields, which must all be states."""
    state_of = functools.cache(lambda field: _state(field, states))
    board, width = bytearray(), 0
    for number, fields in rows:
        width = width or len(fields)
        if len(fields) != width or not fields:
            raise malformed(number, f"this row has {len(fields)} cells, but the first row has {width}")
        if None in (cells := list(map(state_of, fields))):
            bad = fields[cells.index(None)]
            wanted = "0 or 1" if states == 2 else f"a state from 0 to {states - 1}"
            raise malformed(number, f"a cell is {quote(bad) if bad else 'empty'}, not {wanted}; {_ADVICE}")
        board.extend(cast(list[int], cells))
        if len(board) % CHUNK_LENGTH < width:  # A check may ask the system, so not every row has one.
            memory.require(2 * len(board), "packing the table", held=len(board))
    if width == 0:
        raise PatternError("the table has no rows of numbers")
    return Bitmap.from_states(np.frombuffer(board, np.uint8).reshape(-1, width), (states - 1).bit_length())


def _value(field: str) -> float | None:
    field = field.strip(_PADDING)
    return float(field.replace(",", ".")) if _NUMBER.fullmatch(field) else _TRUTH.get(field.lower())


def _state(field: str, states: int) -> int | None:
    """The state that `field` gives, or None. Other numbers may be coordinates or row numbers."""
    value = _value(field)
    if value == 255 and states == 2:
        return 1
    return int(value) if value is not None and value.is_integer() and 0 <= value < states else None
