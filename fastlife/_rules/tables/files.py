"""Reads a whole rule file: its name, its table or tree, and its colours."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import IO

from fastlife._base.arguments import printable
from fastlife._base.errors import LimitError, RuleError
from fastlife._rules.model.table import Color, Lines, RuleTree, Table
from fastlife._rules.tables import diagrams, sections
from fastlife._rules.tables.lines import read_lines
from fastlife._rules.tables.sections import Section
from fastlife._rules.tables.trees import read_tree

# Bytes in the largest rule file that is read. The largest in use have a few million.
MOST_BYTES = 1 << 26
# What a name cannot hold, because it is written into pattern files before a grid suffix, and printed.
NOT_IN_NAMES = re.compile(r"[\s:#!\x00-\x1f\x7f-\x9f]")
# Characters in the longest name, so that the name and an extension can be a file's name.
LONGEST_NAME = 240

_COLOR_NUMBERS = re.compile(r"(?:[0-9]{1,3}(?:[\s,]+|\b)){4,6}")


def load(path: Path) -> Table:
    source = printable(str(path))
    with path.open("rb") as file:
        return parse(read_text(file, source), source, path.stem)


def read_text(file: IO[bytes], source: str) -> str:
    """The text of a rule file. Bytes that are not UTF-8 can stand only in comments, so they are replaced."""
    data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise LimitError(f"{source}: a rule file has at most {MOST_BYTES:,} bytes")
    return data.decode("utf-8-sig", "replace")


def parse(text: str, source: str, name: str | None = None, first_line: int = 1) -> Table:
    """The table in `text`, which starts at `first_line` of `source`. `name` applies if the text has none."""
    try:
        if len(text) > MOST_BYTES:
            raise LimitError(f"a rule file has at most {MOST_BYTES:,} bytes")
        return _parse(text, name, first_line)
    except (RuleError, LimitError) as error:
        raise type(error)(f"{source}: {error}") from None


def colors_section(text: str) -> str:
    """The `@COLORS` section of a file, or nothing."""
    return _text_of(_first(sections.split(text, 1), "@COLORS"))


@functools.lru_cache(maxsize=16)
def _parse(text: str, name: str | None, first_line: int) -> Table:
    parts = sections.split(text, first_line)
    body = _first(parts, "@TABLE", "@TREE") or _bare_section(parts[0])
    written: Lines | RuleTree
    if body.kind == "@TREE":
        written = read_tree(body)
        diagram = diagrams.of_tree(written)
    else:
        written, states = read_lines(body)
        diagram = diagrams.of_lines(written, states)

    heading, colors = _first(parts, "@RULE"), _first(parts, "@COLORS")
    words = heading.heading.split() if heading else []
    name = NOT_IN_NAMES.sub("_", words[1] if len(words) > 1 else name or "Unnamed")[:LONGEST_NAME]
    text = f"@RULE {name}\n{_text_of(body)}{_text_of(colors)}"
    return Table(name, text, written, diagram, _read_colors(colors, diagram.levels[0].shape[1]))


def _first(parts: list[Section], *kinds: str) -> Section | None:
    return next((section for section in parts if section.kind in kinds), None)


def _bare_section(section: Section) -> Section:
    """The whole of a .table or .tree file, which has no heading."""
    first = next(iter(section), "").lower()
    if not first.startswith(("num_", "n_states", "neighborhood", "symmetries")):
        raise RuleError("there is no @TABLE or @TREE section, so this is not a rule table")
    section.heading = "@TREE" if first.startswith("num_") else "@TABLE"
    return section


def _text_of(section: Section | None) -> str:
    return "".join(f"{line}\n" for line in (section.kind, *section)) if section else ""


def _read_colors(section: Section | None, states: int) -> dict[int, Color]:
    """Return the colour of each state that the `@COLORS` section gives one.

    A line gives a state's colour, or the two ends of a gradient from state 1. Other lines are skipped, as in
    Golly.
    """
    colors: dict[int, Color] = {}
    for text in section or ():
        found = _COLOR_NUMBERS.match(text)
        numbers = [int(number) for number in re.findall("[0-9]+", found[0])] if found else []
        if len(numbers) == 6:
            for state in range(1, states):
                share = (state - 1) / max(states - 2, 1)
                ends = zip(numbers[:3], numbers[3:], strict=True)
                colors[state] = _color([round(start + share * (end - start)) for start, end in ends])
        elif numbers and numbers[0] < states:
            colors[numbers[0]] = _color(numbers[1:4])
    return colors


def _color(channels: list[int]) -> Color:
    red, green, blue = (min(channel, 255) for channel in channels)
    return red, green, blue
