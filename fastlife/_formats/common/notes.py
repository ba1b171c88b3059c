"""Names, authors and comments, on their way between a grid's metadata and the lines of a text file."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from fastlife._base import memory
from fastlife._base.arguments import printable
from fastlife._base.errors import LimitError, PatternError
from fastlife._formats.common.text import PARSED_BYTES

# The most characters in one comment. A character takes up to 4 bytes, and Golly reads the part of a line
# after 20,000 bytes as cells.
MAX_NOTE_LENGTH = 4000
# Levels of lists and objects in a record. Copying a grid's metadata recurses through them.
MAX_DEPTH = 200
# The start of each comment that carries the rest of the metadata, as JSON.
RECORD_MARK = "fastlife: "


def add_note(metadata: dict[str, Any], key: str, text: str) -> None:
    """Keep one line as "name", "author" or one of "comments". A second name or author is a comment."""
    if key != "comments" and key not in metadata and text.strip():
        metadata[key] = text.strip()
    else:
        metadata.setdefault("comments", []).append(text.rstrip())


def note_lines(metadata: dict[str, Any]) -> list[tuple[str, str]]:
    """(key, line) pairs for the name, author and comments, safe to write after a comment mark."""
    notes: list[tuple[str, str]] = [
        (key, _one_line(str(metadata[key]))[:MAX_NOTE_LENGTH].strip())
        for key in ("name", "author")
        if key in metadata
    ]
    comments = metadata.get("comments", [])
    for comment in comments if isinstance(comments, list | tuple) else [comments]:
        for line in str(comment).splitlines() or [""]:
            line = _one_line(line.expandtabs())
            for start in range(0, len(line) or 1, MAX_NOTE_LENGTH):
                notes.append(("comments", line[start : start + MAX_NOTE_LENGTH].rstrip()))
    return [(key, note) for key, note in notes if note or key == "comments"]


def _one_line(text: str) -> str:
    """`text` with its control characters escaped. Joiners stay, since emoji and some scripts need them."""
    return re.sub("[^\u200c\u200d]+", lambda part: printable(part[0]), text)


def to_json(value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise TypeError(f"it holds a {type(item).__name__}")

    try:
        return json.dumps(value, default=plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise PatternError(f"the metadata cannot be saved as JSON: {error}") from None


def from_json(text: str) -> dict[str, Any]:
    memory.require(PARSED_BYTES * len(text), "the record of the run")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or not isinstance(record.get("metadata", {}), dict):
        raise PatternError("the record of the run is damaged")
    level: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        nested = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in nested for item in items if isinstance(item, dict | list)]
    if level:
        raise LimitError(f"metadata may be nested at most {MAX_DEPTH} deep")
    return record
