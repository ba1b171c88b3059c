"""Notations that spell out a radius-1 truth table: MAP strings and Wolfram's rule numbers."""

from __future__ import annotations

import base64
import dataclasses
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._rules.model.normal import ARRANGEMENTS, Table, from_table, table_of
from fastlife._rules.model.transition import Counts
from fastlife._rules.notations.cursor import Cursor

# By the number of base64 characters: what each live cell adds to the position of its bit in the string.
_PLACE_VALUES = {
    6: [[0, 16, 0], [8, 4, 2], [0, 1, 0]],  # von Neumann
    22: [[2, 1, 0], [16, 8, 4], [0, 64, 32]],  # hexagonal; Golly reads the bottom row first
    86: [[256, 128, 64], [32, 16, 8], [4, 2, 1]],  # Moore
}
# With more than two states Golly runs another engine, which takes a hexagon in reading order.
_HEXAGONAL_GENERATIONS = [[64, 32, 0], [16, 8, 4], [0, 2, 1]]
# Matches a hexagonal MAP rule with more states. Version 1 of checkpoints and pickles has these in the
# two-state order.
_CORRECTED = re.compile(r"(?P<table>MAP[^:]{22})/(?P<states>[0-9]{1,3})")

# Wolfram's rules look at the row above, and leave live cells alone.
_ROW_ABOVE = ARRANGEMENTS[:, 0] @ np.array([4, 2, 1])


def read_map(cursor: Cursor) -> Counts:
    cursor.take("MAP")
    # '/' is also a base64 digit, so only the length tells where the number of states starts.
    for length in _PLACE_VALUES:
        if cursor.sees(rf"[a-z0-9+/]{{{length}}}(==)?(/[0-9]{{1,9}})?\Z"):
            break
    else:
        found = len(cursor.take("[a-z0-9+/]*"))
        raise cursor.error(f"MAP takes 6, 22 or 86 base64 characters, but has {found}")
    data = base64.b64decode(cursor.take(f".{{{length}}}") + "==")
    cursor.take("==")
    states = cursor.states() if cursor.take("/") else 2
    bits = np.unpackbits(np.frombuffer(data, np.uint8)).astype(np.bool_)
    return from_table(bits[_positions(length, states)], states)


def read_wolfram(cursor: Cursor) -> Counts:
    cursor.take("W")
    number = cursor.number("a Wolfram rule number", 0, 254)
    if number % 2:
        raise cursor.error("a Wolfram rule number must be even: an odd one would fill every row at once", 1)
    cursor.finish()
    return from_table(_wolfram_table(number), 2)


def write(transition: Counts) -> str:
    """Return a radius-1 rule's Wolfram number if it has one, or else its shortest MAP string."""
    table = table_of(transition)
    number = sum(1 << above for above in set(_ROW_ABOVE[table[0]].tolist()))
    if transition.states == 2 and number % 2 == 0 and np.array_equal(table, _wolfram_table(number)):
        return f"W{number}"
    return _write_map(transition)


def _write_map(transition: Counts) -> str:
    table = table_of(transition)
    for length in _PLACE_VALUES:
        positions = _positions(length, transition.states)
        bits = np.zeros(positions.max() + 1, np.bool_)
        bits[positions] = table
        if np.array_equal(bits[positions], table):
            break
    text = "MAP" + base64.b64encode(np.packbits(bits).tobytes()).decode().rstrip("=")
    return text if transition.states == 2 else f"{text}/{transition.states}"


def from_version_1(text: str) -> str:
    """Today's spelling of the rule that version 1 means by `text`."""
    if found := _CORRECTED.fullmatch(text):
        two_states = read_map(Cursor(found["table"], len(found["table"])))
        return _write_map(dataclasses.replace(two_states, states=int(found["states"])))
    return text


def to_version_1(text: str) -> str:
    """Return version 1's spelling of a rule. The job digest in a checkpoint is made from that spelling."""
    if found := _CORRECTED.fullmatch(text):
        two_states = dataclasses.replace(read_map(Cursor(text, len(text))), states=2)
        return f"{_write_map(two_states)}/{found['states']}"
    return text


def _positions(length: int, states: int) -> NDArray[Any]:
    """Where each entry of a table lies in a MAP string's bits."""
    values = np.array(_HEXAGONAL_GENERATIONS if length == 22 and states > 2 else _PLACE_VALUES[length])
    dead = (ARRANGEMENTS * values).sum(axis=(1, 2))
    return np.array([dead, dead + values[1, 1]])


def _wolfram_table(number: int) -> Table:
    return np.array([number >> _ROW_ABOVE & 1, np.ones(256)], np.bool_)
