"""Chooses the notation in which to read or write a rule."""

from __future__ import annotations

import re
from functools import lru_cache

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, RuleError
from fastlife._rules.model import rule_bits
from fastlife._rules.model.boundary import Suffix, parse_suffix
from fastlife._rules.model.transition import MAX_RADIUS, Counts
from fastlife._rules.notations import lifelike, maps, names, ranged
from fastlife._rules.notations.cursor import Cursor

# Characters in the longest rule. An NW string has up to two digits for each weight, and the rest is for its
# counts.
_MAX_LENGTH = 4 * (2 * MAX_RADIUS + 1) ** 2

# How each notation starts, and its reader. The first match wins.
_READERS = (
    ("MAP", maps.read_map),
    ("W[0-9]", maps.read_wolfram),
    ("(g[0-9]+)?r[0-9]+b", ranged.read_catagolue),
    ("R[0-9]", ranged.read),
    ("[0-9]+,", ranged.read_evans),
    (r"g[0-9]|[0-9/]|[bs]([^a-z]|[bsvh]+([^a-z]|\Z)|\Z)", lifelike.read),
)


class NotNotationError(RuleError):
    """The text does not even start as a notation does, so it may be the name of a rule table."""


def split(text: str) -> tuple[str, Suffix | None]:
    """Return the text before the colon, and the grid suffix after it."""
    text = _tidy(text)
    body, _, grid = text.partition(":")
    try:
        return body, parse_suffix(grid) if grid else None
    except BoardError as error:
        raise RuleError(f"rule {quote(text)}: {error}") from None


@lru_cache(maxsize=32)  # The cache is small, because a rule of radius 500 takes megabytes.
def read(text: str) -> tuple[Counts, Suffix | None]:
    body, suffix = split(text)
    if (plain := rule_bits.from_text(body)) is not None:
        return rule_bits.to_transition(plain), suffix
    if notation := names.look_up(body):
        return read(notation)[0], suffix
    cursor = Cursor(_tidy(text), len(body))
    for start, reader in _READERS:
        if cursor.sees(start) and not body.lower().endswith(("history", "super", "investigator")):
            return reader(cursor), suffix
    raise NotNotationError(f"unknown rule {quote(body)}")


def _tidy(text: str) -> str:
    if len(text) > _MAX_LENGTH:
        raise RuleError(f"a rule string has at most {_MAX_LENGTH:,} characters, but this has {len(text):,}")
    text = text.strip()
    return re.sub(" ?([,/:]) ?", r"\1", text) if " " in text else text


def write(transition: Counts) -> str:
    if transition.radius > 1:
        return ranged.write(transition)
    return lifelike.write(transition) or maps.write(transition)
