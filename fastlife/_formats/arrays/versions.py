"""The format version that checkpoints and pickles share.

A grid is written in the oldest version that can hold it, so that older releases open all that they can.
"""

from __future__ import annotations

from fastlife._cells import Snapshot
from fastlife._rules.notations import maps

NEWEST = 2


def needed_for(snapshot: Snapshot) -> int:
    return 2 if snapshot.noise or snapshot.cells.is_vast or maps.was_corrected(str(snapshot.rule)) else 1


def stored_rule(text: str, version: int) -> str:
    """Today's spelling of the rule that a file of `version` names."""
    return maps.from_version_1(text) if version == 1 else text
