"""Life 1.05, which has blocks of rows, and Life 1.06, which has a pair of coordinates for each cell."""

from __future__ import annotations

import re
from typing import BinaryIO

import numpy as np

from fastlife._base.arguments import quote
from fastlife._cells import TILE, Snapshot
from fastlife._cells.words import set_bits
from fastlife._formats.common.builder import TileBuilder
from fastlife._formats.common.contents import Contents, at_line, malformed
from fastlife._formats.common.notes import add_note
from fastlife._formats.common.placement import stored_cells, warn_if_past_golly
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.text import Text
from fastlife._formats.patterns.record import apply_record, setting_lines

SIGNATURE = re.compile(r"#\s*Life\s*(1\.0[56])", re.IGNORECASE)
ROW = re.compile(r"[.*Oo]+")
PAIR = re.compile(r"([+-]?[0-9]{1,40})[ \t,;]+([+-]?[0-9]{1,40})")

# Words turned into text at a time: each may become 32 lines.
_WRITTEN_WORDS = 1 << 12


def read(text: Text, contents: Contents) -> None:
    """Read either version into `contents`. Golly has one reader for both too."""
    decoder, builder = RunDecoder(alphabet(".", "*Oo"), 2), TileBuilder()
    for number, line in text.lines():
        line = line.lstrip()
        if pair := PAIR.fullmatch(line):
            builder.add_cell(int(pair[2]), int(pair[1]))
        elif ROW.fullmatch(line):
            decoder.feed(line + "$", number)
        elif line.startswith("#"):
            _read_directive(line, number, decoder, contents)
        elif line:
            raise malformed(number, f"{quote(line)} is neither a pair 'x y' nor a row of '.' and '*'")
    builder.add(decoder.finish())
    contents.cells, contents.positioned = builder.finish(), True
    apply_record(contents)


def _read_directive(line: str, number: int, decoder: RunDecoder, contents: Contents) -> None:
    mark, rest = line[1:2], line[2:].strip()
    if mark == "P":
        position = PAIR.fullmatch(rest or "0 0")
        if position is None:
            raise malformed(number, f"{quote(line)} is not of the form '#P x y'")
        with at_line(number):
            decoder.move_to(int(position[2]), int(position[1]))
    elif mark in "IB" and line[2:3].isspace():
        raise malformed(number, f"Xlife's #{mark}, which places blocks, is not supported")
    elif mark == "R":
        contents.read_rule(rest, number)
    elif mark == "N" and not rest:
        contents.read_rule("B3/S23", number)
    elif not SIGNATURE.match(line):
        key = {"N": "name", "O": "author"}.get(mark, "comments")
        add_note(contents.metadata, key, line[2:].removeprefix(" ") if mark in "CDNO" else line[1:])


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    stored, (top, left) = stored_cells(snapshot, snapshot.generation)
    if box := stored.bbox():
        warn_if_past_golly(box.moved(top, left))
    file.write("\n#D ".join(["#Life 1.06", *setting_lines(snapshot)]).encode() + b"\n")
    for rows, tile_columns, words in stored.word_batches():
        for start in range(0, len(rows), _WRITTEN_WORDS):
            owner, bit = set_bits(np.ascontiguousarray(words[start : start + _WRITTEN_WORDS, 0]))
            pairs = np.stack([tile_columns[start + owner] * TILE + bit + left, rows[start + owner] + top], 1)
            file.write(b"%d %d\n" * len(pairs) % tuple(pairs.ravel().tolist()))
