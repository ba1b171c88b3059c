"""The sections of a rule file, whose lines know their numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fastlife._base.arguments import quote
from fastlife._base.errors import RuleError

_NUMBER = re.compile(r"\+?0*([0-9]{1,18})(?![0-9])")


class Section:
    """One section of a rule file, such as `@TABLE`.

    Iterating gives each line that holds more than a comment. An error names the line that was last given.
    """

    def __init__(self, heading: str, first_number: int) -> None:
        self.heading = heading  # such as "@RULE Name"
        self.lines: list[str] = []
        self._first_number = self._number = first_number

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self.lines, self._first_number):
            if text := line.partition("#")[0].strip():
                self._number = number
                yield text

    @property
    def kind(self) -> str:
        return "".join(self.heading.partition("#")[0].split()[:1])

    def error(self, cause: str) -> RuleError:
        return RuleError(f"line {self._number}: {cause}")

    def number(self, text: str, what: str, least: int, most: int) -> int:
        """The number with which `text` starts."""
        found = _NUMBER.match(text)
        if not (found and least <= int(found[1]) <= most):
            raise self.error(f"{what} must be a number from {least} to {most}, not {quote(text)}")
        return int(found[1])


def split(text: str, first_number: int) -> list[Section]:
    """The sections of a file. The first holds what comes before any line that starts with `@`."""
    sections = [Section("", first_number)]
    for number, line in enumerate(re.split(r"\r\n?|\n", text), first_number):
        if line.lstrip().startswith("@"):
            sections.append(Section(line.strip(), number + 1))
        else:
            sections[-1].lines.append(line)
    return sections
