"""What a reader finds in a file, before it is placed on a board or the plane."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, LimitError, PatternError, RuleError
from fastlife._cells import Cells, Tiles
from fastlife._rules import LIFE, Noise, Rule
from fastlife._rules.model.boundary import Boundary, Shape, parse_suffix

# Golly's rules that annotate a two-state rule with extra states, and how many states they have.
ANNOTATED_STATES = {"history": 7, "super": 26}
# Reading a decimal number takes quadratic time, and Golly cuts lines that are not much longer.
MAX_GENERATION_DIGITS = 19_000
NO_CELLS_WARNING = "the file ends before any cells, so it is empty or was cut short"

# A line or a comment that holds a rule and nothing else. A rule in a sentence sets nothing.
RULE_LINE = re.compile(
    r"^[ \t>\"]*+(?:#[CD]?|!)?[ \t]*+rule\"? *+[:=,;\t ][ \t\"]*+(?P<rule>\w(?:.*[^\s,;\"])?)[ \t,;\"]*+$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Request:
    """The user's arguments, which override the file."""

    rule: Rule | None
    boundary: Any
    shape: Shape | None
    invert: bool | None = None


@dataclass
class Contents:
    """Readers fill this in. Tiles use Golly's coordinates and its B0 convention; a board is literal."""

    request: Request
    cells: Cells = field(default_factory=Tiles.empty)
    rule: Rule = LIFE
    file_states: int = 2
    annotated: bool = False  # the states are those of LifeHistory or LifeSuper
    boundary: Boundary | None = None
    shape: Shape | None = None  # of the bounded grid
    grid_line: int | None = None  # where the file names that grid
    size: Shape | None = None  # that the file declares for its pattern
    is_picture: bool = False  # it draws every cell within `size`, dead ones too
    stated_size: tuple[int, Shape] | None = None  # the line above a picture or table that gives it, and what
    positioned: bool = False  # the file gave coordinates; otherwise its first cell is (0, 0)
    rule_lines: list[tuple[str, int]] = field(default_factory=list)  # what RULE_LINE found, and where
    generation: int = 0
    noise: Noise | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def states(self) -> int:
        """How many states the cells in the file may use."""
        return max(self.file_states, self.request.rule.states if self.request.rule else 2)

    def read_rule(self, text: str, line: int) -> None:
        """Take the file's rule and grid. A part that the user overrides may be one that is unsupported."""
        name, _, grid = text.strip().partition(":")
        annotated = re.fullmatch("(.+)(history|super)", name, re.IGNORECASE | re.ASCII)
        with at_line(line):
            try:
                self.rule = Rule(annotated[1] if annotated else name)
            except RuleError:
                if self.request.rule is None:
                    raise
                self.file_states = 256
            else:
                self.annotated = annotated is not None
                self.file_states = ANNOTATED_STATES[annotated[2].lower()] if annotated else self.rule.states
                if ",M1," in name.upper() and self.rule.states == 2 and self.rule._transition.background(1):
                    self.warnings.append("Golly runs a Larger than Life rule with M1 and B0 differently")
        if grid:
            self.read_grid(grid, line)

    def take_rule_line(self) -> None:
        """Take the rule from a line or a comment of its own, unless a field of the format has given one."""
        if self.rule is not LIFE or self.request.rule is not None:
            return
        lines = [(text, line) for text, line in self.rule_lines if rule_named(text) or _is_notation(text)]
        for text, line in lines:
            earlier = self.rule
            self.read_rule(text, line)
            if earlier is not LIFE and earlier != self.rule:
                raise malformed(line, "the file names two rules; pass rule= or --rule")

    def fit_stated_size(self, found: Shape, ragged: bool = False) -> Shape | None:
        """The stated size, if any, turned to match the rows. `ragged` rows may all be too short."""
        if self.stated_size is None:
            return None
        line, size = self.stated_size
        for height, width in (size, size[::-1]):
            if height == found[0] and (width == found[1] or (ragged and width > found[1])):
                return height, width
        rows = f"{found[0]} rows of {found[1]} cells"
        raise malformed(line, f"this seems to be the size, {size[0]} by {size[1]}, but {rows} follow")

    def read_grid(self, suffix: str, line: int) -> None:
        self.grid_line = line
        try:
            self.boundary, self.shape = parse_suffix(suffix.replace(" ", "")) or (None, None)
        except BoardError as error:
            if self.request.boundary is None and not (self.request.rule and self.request.rule._suffix):
                raise RuleError(f"line {line}: {error}") from None


@contextlib.contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any input error."""
    try:
        yield
    except (BoardError, LimitError, PatternError, RuleError) as error:
        raise type(error)(f"{place}: {error}") from None


def at_line(line: int) -> contextlib.AbstractContextManager[None]:
    return located(f"line {line}")


def malformed(line: int, cause: str) -> PatternError:
    return PatternError(f"line {line}: {cause}")


def rule_named(text: str) -> Rule | None:
    try:
        return Rule(text)
    except RuleError:
        return None


def _is_notation(text: str) -> bool:
    """Whether `text` is meant as a rule, supported or not, and is no remark about one."""
    return bool(re.fullmatch(r"\S*(?:[/,]\S*[0-9]|[0-9]/|[a-z][A-Z])\S*", text[:200]))


def read_generation(text: str) -> int:
    if not re.fullmatch("[0-9]+|[0-9]{1,3}(,[0-9]{3})+", text):
        raise PatternError(f"the generation must be a whole number from 0 up, not {quote(text)}")
    if len(text) > MAX_GENERATION_DIGITS:
        raise LimitError(f"a generation has at most {MAX_GENERATION_DIGITS:,} digits")
    return int(Decimal(text.replace(",", "")))  # int() alone refuses more than 4,300 digits.


def write_generation(generation: int) -> str:
    text = str(Decimal(generation))
    read_generation(text)  # Never write what cannot be read back.
    return text
