"""Catagolue's canonical codes, and the common names of some.

A code such as xp2_7 starts with xs and the population of a still life, or with xp or xq and the period of
an oscillator or a spaceship. The rest spells the cells in strips five rows high, a letter to a column.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._formats.patterns.apgcode import STRIP_HEIGHT
from fastlife._rules import LIFE, Transition
from fastlife._run.deadline import check_deadline

Cell = tuple[int, int]

# What a census counts in place of an object.
EDGE, GROWING, UNCLASSIFIED = "edge", "growing", "unclassified"
# Letters in the longest spelling that Catagolue uses. An object with a longer one gets a code with "ov_".
MOST_LETTERS = 1280
# Cells in the largest box that Catagolue spells out, counting a border of one cell.
MOST_AREA = 40_000

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
# For `bytes.translate`, the letter of each column of a strip.
_LETTERS = _DIGITS.encode().ljust(256)
_ZEROS = re.compile("0{2,39}")
# The spelling of a run of zeros, by its length.
_RUNS = ["", "0", "w", "x", *(f"y{digit}" for digit in _DIGITS)]
_NAMES_IN_LIFE = {
    "xs4_33": "block",
    "xs4_252": "tub",
    "xs5_253": "boat",
    "xs6_696": "beehive",
    "xs6_356": "ship",
    "xs6_25a4": "barge",
    "xs6_39c": "aircraft carrier",
    "xs6_bd": "snake",
    "xs7_2596": "loaf",
    "xs7_25ac": "long boat",
    "xs7_178c": "eater",
    "xs8_6996": "pond",
    "xs8_69ic": "mango",
    "xs8_25ak8": "long barge",
    "xs8_35ac": "long ship",
    "xs10_32qr": "block on table",
    "xs12_g8o653z11": "ship-tie",
    "xs14_g88m952z121": "half-bakery",
    "xp2_7": "blinker",
    "xp2_7e": "toad",
    "xp2_318c": "beacon",
    "xp2_2a54": "clock",
    "xp3_co9nas0san9oczgoldlo0oldlogz1047210127401": "pulsar",
    "xp15_4r4z4r4": "pentadecathlon",
    "xq4_153": "glider",
    "xq4_6frc": "lightweight spaceship",
    "xq4_27dee6": "middleweight spaceship",
    "xq4_27deee6": "heavyweight spaceship",
}


def common_name(code: str, transition: Transition) -> str:
    """The object's name in Life, or "" if it has none here."""
    return _NAMES_IN_LIFE.get(code, "") if transition == LIFE._transition else ""


def code_of(phases: Iterable[Integers], population: int, period: int, moves: bool) -> str:
    """Return an object's code, from the shortest spelling of any phase, turned and flipped in any way.

    Each of the `phases` is an (N, 2) array of rows and columns.
    """
    kind = f"q{period}" if moves else f"p{period}" if period > 1 else f"s{population}"
    spellings = (spelling for cells in phases for spelling in _spellings(cells))
    shortest = min(spellings, key=lambda spelling: (len(spelling), spelling), default=None)
    return f"ov_{kind}" if shortest is None or len(shortest) > MOST_LETTERS else f"x{kind}_{shortest}"


def is_spelt_out(height: int, width: int) -> bool:
    return (height + 2) * (width + 2) <= MOST_AREA


def _spellings(cells: Integers) -> list[str]:
    check_deadline()
    if not len(cells):
        return ["0"]
    rows, columns = map(_both_ways, cells.T)
    if not is_spelt_out(int(rows[0].max()) + 1, int(columns[0].max()) + 1):
        return []
    pairs = [*itertools.product(rows, columns), *itertools.product(columns, rows)]
    return [_spell(*pair) for pair in pairs]


def _both_ways(places: Integers) -> tuple[Integers, Integers]:
    """Return places along one axis, counted from its first cell and from its last."""
    return places - places.min(), places.max() - places


def _spell(rows: Integers, columns: Integers) -> str:
    width = int(columns.max()) + 1
    digits = np.bincount(rows // STRIP_HEIGHT * width + columns, 1 << rows % STRIP_HEIGHT)
    letters = digits.astype(np.uint8).tobytes().translate(_LETTERS).decode()
    text = "z".join(letters[start : start + width].rstrip("0") for start in range(0, len(letters), width))
    return _ZEROS.sub(lambda run: _RUNS[len(run[0])], text)
