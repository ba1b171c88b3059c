"""Mirek's Cellebration files, as Golly reads them."""

from __future__ import annotations

import re

import numpy as np

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError
from fastlife._cells import Tiles
from fastlife._formats.common.contents import NO_CELLS_WARNING, Contents, malformed
from fastlife._formats.common.notes import add_note
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.text import Text, filled_lines

# MCell's other games have rule strings of their own, some of which would pass for Golly's.
_GAMES = ("life", "generations", "larger than life")


def read(text: Text, contents: Contents) -> None:
    _read_settings(text, contents)
    # Higher states are history under a two-state rule, and Golly takes them all for alive.
    two_states = contents.states == 2
    decoder = RunDecoder(alphabet(".", "", states=True, prefixes="abcdefghij"), 256)
    for number, line in text.lines():
        keyword, rest = _keyword_and_rest(line)
        if keyword.startswith("#L"):
            if decoder.feed(keyword[2:] + rest, number):
                raise malformed(number, "cells follow a '!'")
        elif keyword == "#DIV" and re.match("#SYSTEM,.*act=1", rest):
            raise malformed(number, "#DIV, which adds cells during a run, is not supported; remove it")
        elif keyword in ("#D", "#N"):
            add_note(contents.metadata, "name" if keyword == "#N" else "comments", rest)
        elif keyword and not keyword.startswith("#"):
            raise malformed(number, f"{quote(line)} does not start with '#', as every MCell line must")
    if decoder.within_run:
        raise malformed(number, "the file was cut short: it ends in the middle of the cells")
    cells = decoder.finish()
    if "#L" not in text.head:
        contents.warnings.append(NO_CELLS_WARNING)
    if two_states:
        cells = Tiles(cells.keys, np.bitwise_or.reduce(cells.bits, axis=1, keepdims=True))
    if contents.shape and (live := cells.bbox()):  # Golly centres by the live size, rounding down and right.
        rows, columns = contents.shape
        top = (rows - live.height + 1) // 2 - rows // 2
        left = (columns - live.width + 1) // 2 - columns // 2
        cells, contents.positioned = cells.moved(top, left), True
    contents.cells = cells


def _keyword_and_rest(line: str) -> tuple[str, str]:
    keyword, _, rest = line.lstrip().replace("\t", " ", 1).partition(" ")
    return keyword, rest


def _read_settings(text: Text, contents: Contents) -> None:
    settings: dict[str, tuple[str, int]] = {}
    for offset, setting in filled_lines(text.head):
        keyword, rest = _keyword_and_rest(setting)
        if keyword in ("#GAME", "#RULE", "#GOLLY", "#BOARD", "#WRAP") and keyword not in settings:
            settings[keyword] = rest.strip(), text.line_at(offset)

    game, line = settings.get("#GAME", ("Life", 1))
    if game.lower() not in _GAMES and "#GOLLY" not in settings and contents.request.rule is None:
        raise RuleError(f"line {line}: the rules of MCell's game {quote(game)} are not supported")
    if rule := settings.get("#GOLLY") or settings.get("#RULE"):
        contents.read_rule(*rule)
    if "#BOARD" in settings and contents.shape is None:
        size, line = settings["#BOARD"]
        sides = re.fullmatch("([0-9]+) *[xX] *([0-9]+)", size)
        if sides is None:
            raise malformed(line, f"the board size {quote(size)} is not of the form 200x100")
        kind = "T" if settings.get("#WRAP", ("0", 0))[0] == "1" else "P"
        contents.read_grid(f"{kind}{sides[1]},{sides[2]}", line)
