"""Boards written as tables of numbers: by spreadsheets, np.savetxt, pandas, JSON or print."""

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
from fastlife._formats.common.text import Text, filled_lines, is_prose

# A label may come first. Few words may start a row, or a wiki's [[links]] would pass for lists.
NESTED_LIST = re.compile(
    r"(?:[^\[\]{#!]{0,200}[:=] *+)?(?:(?:np\.)?array\()?"
    r"\[\s*+(?:$|\[\s*+(?:[^a-z]|(?:true|false|null|none|nan|inf|infinity)\b|$))",
    re.IGNORECASE,
)

_NUMBER = re.compile(r"[+-]?(?:[0-9]++(?:[.,][0-9]*+)?|\.[0-9]++)(?:e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_TRUTH = {"true": 1.0, "false": 0.0}
_SEPARATORS = "\t;|,"  # in order of precedence, since a comma may be a decimal mark
# A spreadsheet's errors, such as #DIV/0! and #N/A, are bad cells and not comments.
COMMENT = re.compile(r"\s*+#(?![A-Z/0]++[!?]|N/A|#++[\t;|,])")
_PADDING = " \t\"'"
_LIST_ROW = re.compile(r"\s*+\[([^\[\]]*+)\]\s*+,?")
_LIST_END = re.compile(
    r"\s*+\](?:\s*+,\s*+dtype=[\w.]++)?(?:\s*+\))?(?:\s*+;)?(?:\s*+\Z|[ \t]*+\n\s*+(?P<prose>[^\W\d]))"
)
_NUMBERED_NAME = re.compile(r"\D++[0-9]++")
# Cells unpacked at a time.
_BATCH_CELLS = 1 << 20
# Lines looked at to learn how a table is laid out.
_SAMPLE_LINES = 1000

Row = tuple[int, list[str]]  # a line's number and its fields


def starts_table(line: str) -> bool:
    fields = [field for field in _split(line, _separator(line)) if field.strip(_PADDING)]
    return bool(fields) and 2 * sum(_value(field) is not None for field in fields) > len(fields)


def row_width(line: str, states: int) -> int:
    """How many cells `line` has, or 0 if it holds anything else."""
    fields = [field.strip(_PADDING) or "0" for field in _split(line, _separator(line))]
    return len(fields) if all(_state(field, states) is not None for field in fields) else 0


def is_heading(line: str) -> bool:
    """Whether `line` could be a row of column names, or a spreadsheet's empty row."""
    separator = _separator(line)
    return separator is not None and "$" not in line and _are_names(_split(line, separator))


def _are_names(fields: list[str]) -> bool:
    """Names are distinct and are not numbers, which keeps a row of bad cells from passing for them."""
    names = [name for field in fields if (name := field.strip(_PADDING))]
    return len(set(names)) == len(names) and all(_value(name) is None for name in names)


def read(text: Text, contents: Contents) -> None:
    separator = _separator_in(text.head)
    rows: Iterator[Row] = (
        (number, _split(line, separator))
        for number, line in text.lines(strip=" ")
        if line.strip(" " if separator == "\t" else None) and not COMMENT.match(line)
    )
    rows, title = _without_labels(rows, contents.states)
    rows = _until_prose(rows, contents)
    first_rows = list(itertools.islice(rows, _SAMPLE_LINES))
    rows = itertools.chain(first_rows, rows)
    # Where no cell says 0, the dead cells are the empty ones. Otherwise empty cells are only a margin.
    if 0 in map(_value, {field for _, fields in first_rows for field in fields}):
        rows = _without_margin(rows, first_rows)
    else:
        rows = itertools.chain([title] if title else [], rows)  # It cannot be told from a row of bad cells.
        rows = ((number, [field.strip(_PADDING) or "0" for field in fields]) for number, fields in rows)
    contents.cells = board = _pack(_noting_gaps(rows, contents), contents.states)
    contents.fit_stated_size(board.shape)


def read_nested_list(text: Text, contents: Contents) -> None:
    source = ""
    for chunk in text.chunks():
        memory.require(2 * (len(source) + len(chunk)), "the text of the list")
        source += chunk
    contents.cells = _pack(_list_rows(source, contents), contents.states)


def _list_rows(source: str, contents: Contents) -> Iterator[Row]:
    start = next(offset for offset, line in filled_lines(source) if NESTED_LIST.match(line))
    position = source.index("[", start) + 1
    line = 1 + source.count("\n", 0, position)
    while row := _LIST_ROW.match(source, position):
        yield line + source.count("\n", position, row.start(1)), row[1].replace(",", " ").split()
        line, position = line + row[0].count("\n"), row.end()
    end = _LIST_END.match(source, position)
    if end and end["prose"]:
        contents.ignore_from(line + end[0].count("\n"))
    elif not end:
        rest = source[position:].lstrip()
        line += source.count("\n", position, len(source) - len(rest)) if rest else 0
        found = f"{quote(rest[:30])} is here" if rest else "the file was cut short"
        raise malformed(line, f"a board is a list of rows, as in [[0, 1], [1, 0]], but {found}")


def _separator_in(head: str) -> str | None:
    for offset, line in filled_lines(head):
        if starts_table(line) and not COMMENT.match(line):
            lone_cell = len(_split(line, None)) == 1  # Then the tabs around it are separators too.
            return _separator(line) or (_separator(head[offset:].partition("\n")[0]) if lone_cell else None)
    return None


def _separator(line: str) -> str | None:
    return next((mark for mark in _SEPARATORS if mark in line), None)


def _split(line: str, separator: str | None) -> list[str]:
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


def _without_labels(rows: Iterator[Row], states: int) -> tuple[Iterator[Row], Row | None]:
    """Drop titles, column names, and the numbers that pandas gives to columns and rows.

    Also returns a dropped row that had empty fields, if there was one.
    """
    has_index, title = False, None
    kept: list[Row] = []
    for number, fields in rows:
        names = [field.strip(_PADDING) for field in fields]
        labels = names[1:] if names[0] == "" else names
        numbered = labels == list(map(str, range(len(labels)))) and len(labels) > max(states, 2)
        if any(names) and (numbered or _are_names(names)):
            _refuse_board_on_each_row(number, labels)
            has_index, kept = names[0] == "" and all(labels), []
            title = title if all(labels) or names[0].startswith("sep=") else (number, fields)
        else:
            kept.append((number, fields))
            if any(names):
                break
    return ((number, fields[has_index:]) for number, fields in itertools.chain(kept, rows)), title


def _refuse_board_on_each_row(line: int, names: list[str]) -> None:
    """Data sets put columns such as id and delta before cell1, cell2 and so on."""
    numbered = [bool(_NUMBERED_NAME.fullmatch(name)) for name in names if name]
    if sum(numbered) >= 4 and not numbered[0] and numbered[-1]:
        raise malformed(
            line,
            "this seems to be a data set with a whole board on each row; read it with pandas or NumPy, "
            "and pass its cells to fastlife as an array of shape (boards, rows, columns)",
        )


def _until_prose(rows: Iterable[Row], contents: Contents) -> Iterator[Row]:
    """A row of bad cells is no prose: it is as wide as the table, and repeats a word or holds a number."""
    width = 0
    for number, fields in rows:
        has_words = (
            width and fields[0] and _value(fields[0]) is None and is_prose(" ".join(filter(None, fields)))
        )
        if has_words and (_are_names(fields) or sum(map(bool, fields)) != width):
            contents.ignore_from(number)
            return
        width = width or len(fields)
        yield number, fields


def _without_margin(rows: Iterable[Row], sample: list[Row]) -> Iterator[Row]:
    """The margins are the outer columns in which no row of `sample` has anything."""
    spans = [span for _, fields in sample if (span := _filled_span(fields))]
    left, right = min(span.start for span in spans), max(span.stop for span in spans)
    for number, fields in rows:
        if span := _filled_span(fields):
            yield number, fields[min(left, span.start) : max(right, span.stop)]


def _filled_span(fields: list[str]) -> range:
    start = next((index for index, field in enumerate(fields) if field.strip(_PADDING)), 0)
    margin = next(
        (index for index, field in enumerate(reversed(fields)) if field.strip(_PADDING)), len(fields)
    )
    return range(start, len(fields) - margin)


def _noting_gaps(rows: Iterable[Row], contents: Contents) -> Iterator[Row]:
    """Even spacing means nothing, but one wider gap may be an empty row or the start of another board."""
    first_lines: dict[int, int] = {}  # by the distance from the row before
    previous = None
    for number, fields in rows:
        if previous is not None:
            first_lines.setdefault(number - previous, number)
        previous = number
        yield number, fields
    if len(first_lines) > 1:
        line = first_lines[max(first_lines)]
        contents.warnings.append(
            f"the gap before line {line} was closed, and all rows were read as one board"
        )


def _pack(rows: Iterable[Row], states: int) -> Bitmap:
    layers = (states - 1).bit_length()
    known: dict[str, int] = {}
    pieces, cells, width = [], bytearray(), 0

    def flush() -> None:
        batch = np.frombuffer(bytes(cells), np.uint8).reshape(-1, width)
        pieces.append(Bitmap.from_states(batch, layers).words)
        memory.require(sum(piece.nbytes for piece in pieces), "the table")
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
    """Stricter than for arrays: a list of coordinates or a column of row numbers must not pass for cells."""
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
    return cause
