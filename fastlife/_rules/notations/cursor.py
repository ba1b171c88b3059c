"""A reader that keeps its place in a rule string, so that an error can point at the fault."""

from __future__ import annotations

import re

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError
from fastlife._rules.model.transition import MAX_STATES

_EXCERPT = 12  # characters shown from the place of a fault
_LONGEST_NUMBER = 18  # digits; far above any limit, and far below what makes int() slow
_FLAGS = re.IGNORECASE | re.ASCII


class Cursor:
    """Reads text[:end] from left to right, ignoring case."""

    def __init__(self, text: str, end: int) -> None:
        self.text = text
        self.end = end
        self.position = 0

    def sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, _FLAGS).match(self.text, self.position, self.end)

    def take(self, pattern: str) -> str:
        """Step over `pattern` and return its text, which is empty if it is not next."""
        match = self.sees(pattern)
        if match is None:
            return ""
        self.position = match.end()
        return match[0]

    def expect(self, pattern: str, what: str) -> str:
        if text := self.take(pattern):
            return text
        raise self.error(f"expected {what}")

    def number(self, what: str, least: int, most: int) -> int:
        start = self.position
        digits = self.expect("-?[0-9]+", what)
        if len(digits) > _LONGEST_NUMBER or not least <= int(digits) <= most:
            raise self.error(f"{what} must be from {least} to {most}", start)
        return int(digits)

    def states(self) -> int:
        return self.number("the number of states", 2, MAX_STATES)

    def finish(self) -> None:
        if self.position < self.end:
            raise self.error("unexpected text")

    def error(self, problem: str, position: int | None = None) -> RuleError:
        start = self.position if position is None else position
        rest = self.text[start : start + _EXCERPT]
        place = f"{quote(rest)} (character {start + 1})" if rest else "the end"
        return RuleError(f"rule {quote(self.text)}, at {place}: {problem}")
