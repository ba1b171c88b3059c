"""The ways to join two patterns, and the eight ways to turn one."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells.box import Box

# The codes of the operations. MATCH keeps a cell of the first pattern if the second pattern has each listed
# state at the listed offset from that cell.
OR, XOR, AND, SUBTRACT, MATCH = range(5)
# Only these operations give a cell where the first pattern has none.
ADDING = OR, XOR


class Operation(NamedTuple):
    code: int
    # For MATCH: (N, 3) rows, columns and states. A row or column is from 0 to 31.
    listed: Integers = np.empty((0, 3), np.int64)


class Turn(NamedTuple):
    """One of the eight symmetries of a square. The transpose comes first, and then the flips."""

    transposes: bool = False
    flips_rows: bool = False
    flips_columns: bool = False

    def of_box(self, box: Box) -> Box:
        """Where `box` goes when the corner between cells (-1, -1) and (0, 0) stays in place."""
        top, left, bottom, right = (box.left, box.top, box.right, box.bottom) if self.transposes else box
        top, bottom = (-bottom, -top) if self.flips_rows else (top, bottom)
        left, right = (-right, -left) if self.flips_columns else (left, right)
        return Box(top, left, bottom, right)


TURNS = [Turn(*flags) for flags in itertools.product((False, True), repeat=3)]
# The turns of `np.rot90`, by its count.
ROTATIONS = Turn(), Turn(True, True, False), Turn(False, True, True), Turn(True, False, True)
