"""Boards written as a list of rows: by JSON, Python or NumPy's print."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError
from fastlife._formats.arrays.tables import Row, pack
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.text import PARSED_BYTES, Text, filled_lines, is_prose

# The start of a list or a JSON object. A label may come first. Only a few words, such as true, may start a
# row, or a wiki's [[links]] would pass for lists.
START = re.compile(
    r"""\{\s*+(?:$|")|(?:[^\[\]{#!]{0,200}[:=] *+)?(?:(?:np\.)?array\()?"""
    r"\[\s*+(?:$|\[\s*+(?:[^a-z]|(?:true|false|null|none|nan|inf|infinity)\b|$))",
    re.IGNORECASE,
)
_ROW = re.compile(r"\s*+\[([^\[\]]*+)\]\s*+,?")
_END = re.compile(r"\s*+\](?:\s*+,\s*+dtype=[\w.]++)?(?:\s*+\))?(?:\s*+;)?")


def read(text: Text, contents: Contents) -> None:
    source = ""
    for chunk in text.chunks():
        memory.require(2 * (len(source) + len(chunk)), "the text of the list")
        source += chunk
    start, line = next(found for found in filled_lines(source) if START.match(found[1]))
    if line[0] == "{":
        source, start = _only_list(source[start:], contents), 0
    contents.cells = pack(_rows(source, source.index("[", start) + 1), contents.states)


def _only_list(source: str, contents: Contents) -> str:
    """The text of the one list of rows in a JSON object. The object may also name a rule."""
    memory.require(PARSED_BYTES * len(source), "the JSON object")
    try:
        record = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise PatternError(f"the JSON object is damaged: {error}") from None
    lists = [value for value in record.values() if type(value) is list and value and type(value[0]) is list]
    if len(lists) != 1:
        raise PatternError(f"a JSON object must hold one list of rows, and this one has {len(lists)}")
    if isinstance(record.get("rule"), str):
        contents.read_rule(record["rule"], 1)
    return json.dumps(lists[0])


def _rows(source: str, position: int) -> Iterator[Row]:
    line = 1 + source.count("\n", 0, position)
    while row := _ROW.match(source, position):
        memory.require(PARSED_BYTES * (row.end() - row.start()), "a row of the list")
        yield line + source.count("\n", position, row.start(1)), row[1].replace(",", " ").split()
        line, position = line + row[0].count("\n"), row.end()
    end = _END.match(source, position)
    advice = "a board is a list of rows, as in [[0, 1], [1, 0]], but"
    for offset, rest in filled_lines(source, end.end() if end else position):
        if not end or START.match(rest) or not is_prose(rest):
            raise malformed(1 + source.count("\n", 0, offset), f"{advice} {quote(rest[:30])} is here")
    if not end:
        raise malformed(line, f"{advice} the file was cut short")
