"""Finds what `shade="activity"` colours, by running a little way ahead."""

from __future__ import annotations

from typing import Any

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError
from fastlife._cells import Cells, Snapshot
from fastlife._engines import Options
from fastlife._pictures.drawing import FindChanges
from fastlife._run.run import Run

SHADES = "density", "activity"
# Generations between the two snapshots that are compared. Settled ash is full of oscillators of period 2,
# with a few of period 3, and at this lag both look unchanged.
LAG = 6


def changes_for(shade: Any, options: Options) -> FindChanges | None:
    """The function that finds the cells to colour for the user's `shade`, or None if it colours none."""
    if not isinstance(shade, str) or shade not in SHADES:
        raise BoardError(f"shade must be 'density' or 'activity', not {quote(shade)}")

    def find(snapshot: Snapshot) -> Cells:
        return Run(snapshot, options).step(LAG).cells().differing(snapshot.cells)

    return find if shade == "activity" else None
