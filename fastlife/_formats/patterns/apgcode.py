"""Catagolue's names for objects, such as xq4_153, which spell the cells in strips five rows high."""

from __future__ import annotations

import itertools
import re

from fastlife._base import memory
from fastlife._cells import Tiles
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.text import Text

STRIP_HEIGHT = 5
# Bytes that the cells of one symbol take on their way into tiles.
_SYMBOL_BYTES = 600

# A code alone, or in the address of its page, which ends with the rule.
LINE = re.compile(r"(?:https?://[^ ]*/)?(x([spq])([0-9]{1,9})_([0-9a-z_]+))(?:/([^/ ]+)/?)?$")


def read(text: Text, contents: Contents) -> None:
    lines = ((number, line.strip()) for number, line in text.lines() if line[0] != "#")
    (number, line), *others = itertools.islice(lines, 2)
    match = LINE.match(line)
    if match is None or others:
        raise malformed(others[0][0] if others else number, "a file holds one apgcode and nothing else")
    code, kind, count, data, rule = match.groups()
    if "_" in data:
        raise malformed(number, "apgcodes with several layers of states are not supported")
    if rule:
        contents.read_rule(rule, number)

    memory.require(_SYMBOL_BYTES * len(data), "the cells of the apgcode")
    rows: list[int] = []
    columns: list[int] = []
    top = column = 0
    for symbol in re.findall("y.|.", data):
        if symbol == "y":
            raise malformed(number, "the apgcode was cut short: it ends with 'y'")
        if symbol == "z":
            top, column = top + STRIP_HEIGHT, 0
        elif symbol[0] in "wxy":
            column += {"w": 2, "x": 3}.get(symbol) or 4 + int(symbol[1], 36)
        else:
            live = [top + row for row in range(STRIP_HEIGHT) if int(symbol, 32) >> row & 1]
            rows += live
            columns += [column] * len(live)
            column += 1
    if kind == "s" and int(count) != len(rows):
        raise malformed(number, f"the apgcode names a still life of {count} cells, but spells {len(rows)}")
    contents.cells = Tiles.from_coordinates(rows, columns)
    contents.metadata["name"] = code
