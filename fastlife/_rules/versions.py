"""The format version that checkpoints and pickles share."""

from __future__ import annotations

from fastlife._rules.notations import maps

# The version that is written. Every earlier version is still read.
NEWEST = 3


def stored_rule(text: str, version: int) -> str:
    """Return today's spelling of the rule that a file of `version` names."""
    return maps.from_version_1(text) if version == 1 else text
