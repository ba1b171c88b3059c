"""Tables that list the live cells, under a header such as `x,y` or `row,col`."""

from __future__ import annotations

import re
from decimal import Decimal

from fastlife._base.arguments import quote
from fastlife._formats.arrays import tables
from fastlife._formats.common.builder import TileBuilder
from fastlife._formats.common.contents import NO_CELLS_WARNING, Contents, malformed
from fastlife._formats.common.text import Text

_ACROSS, _DOWN = "x|col(?:umn)?", "y|row"
# np.savetxt makes a comment of the header, and pandas starts it with the empty name of its index.
HEADER = re.compile(
    r"(?:# )?(?P<index>[,;])?[\"'(]?"
    rf"(?:(?P<across_first>{_ACROSS})\W+(?:{_DOWN})|(?:{_DOWN})\W+(?:{_ACROSS}))"
    r"(?:[\"'),; ]*$|[\"']?[,;\t] ?[\"']?(?P<other>\w+)(?:[\"',;\t]|$))",
    re.IGNORECASE,
)
_INTEGER = re.compile(r"[+-]?[0-9]{1,40}(?:\.[0-9]{0,40})?(?:e[+-]?[0-9]{1,2})?", re.IGNORECASE)
_FIELD = re.compile(r"[^\s,;|\"']+")
# Brackets may enclose a pair. Round one number they mean, in a spreadsheet, that it is negative.
_BRACKETED_PAIR = re.compile(r"\(([^()]*[,; ][^()]*)\)")


def read(text: Text, contents: Contents) -> None:
    lines = text.lines()
    number, header = next((number, found) for number, line in lines if (found := HEADER.match(line.strip())))
    if header["other"]:  # A third column may say which of the cells are alive.
        cause = f"these seem to be coordinates, with a column {quote(header['other'])}"
        raise malformed(number, f"{cause}; keep only the two coordinates of each live cell")
    builder = TileBuilder()
    for number, line in lines:
        fields = _FIELD.findall(_BRACKETED_PAIR.sub(r" \1 ", line) if "(" in line else line)
        if not fields or tables.COMMENT.match(line):
            continue
        pair = [_integer(field) for field in fields[bool(header["index"]) :]]
        if len(pair) != 2 or pair[0] is None or pair[1] is None:
            hint = "; write a negative number with a minus sign" if "(" in line else ""
            raise malformed(
                number, f"{quote(line)} is not a pair of whole numbers, as the header promises{hint}"
            )
        row, column = (pair[1], pair[0]) if header["across_first"] else (pair[0], pair[1])
        builder.add_cell(row, column)
    contents.cells, contents.positioned = builder.finish(), True
    if contents.cells.bbox() is None:
        contents.warnings.append(NO_CELLS_WARNING)


def _integer(field: str) -> int | None:
    """The whole number in `field`, or None. A Decimal keeps the digits that a float would round."""
    if _INTEGER.fullmatch(field) and (value := Decimal(field)) == int(value):
        return int(value)
    return None
