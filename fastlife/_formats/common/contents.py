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
from fastlife._rules import LIFE, Noise, Rule, naming
from fastlife._rules.model.boundary import Boundary, Shape, parse_suffix
from fastlife._rules.model.transition import MAX_STATES
from fastlife._rules.places import Place

# Golly's rules that annotate a two-state rule with extra states, and how many states they have.
ANNOTATED_STATES = {"history": 7, "super": 26}
# The most digits of a generation. Reading a decimal number takes quadratic time, and Golly cuts lines that
# are not much longer.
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
    """What a reader has found in a file.

    Cells on the plane use Golly's coordinates and its convention for B0. A board holds its actual states.
    """

    request: Request
    cells: Cells = field(default_factory=Tiles.empty)
    rule: Rule = LIFE
    file_states: int = 2
    annotated: str | None = None  # "history" or "super", if the states are those of such a rule
    keeps_history: bool = False  # the file was saved under the History rule itself
    nearby: list[Place] = field(default_factory=list)  # where its rule's file may be, nearest first
    named_rule: tuple[str, int] | None = None  # as the file spells it, and where
    may_carry_table: bool = False  # a rule table may follow, so an unknown rule is no error yet
    boundary: Boundary | None = None
    shape: Shape | None = None  # of the bounded grid
    grid_line: int | None = None  # where the file names that grid
    size: Shape | None = None  # that the file declares for its pattern
    is_picture: bool = False  # it draws every cell within `size`, dead ones too
    stated_size: tuple[int, Shape] | None = None  # a size above a picture or table, after its line number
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
        """Take the file's rule and grid. Either may be unsupported, if the user overrides it."""
        name, _, grid = text.strip().partition(":")
        self.named_rule = name, line
        with at_line(line):
            try:
                self._take_rule(name)
            except RuleError:
                if self.request.rule is None and not self.may_carry_table:
                    raise
                self.file_states = MAX_STATES
        if grid:
            self.read_grid(grid, line)

    def take_carried_table(self, text: str, first_line: int) -> None:
        """Look up the file's rule again, now that `text` holds any rule tables that came with the pattern."""
        self.may_carry_table = False
        if self.named_rule is None or self.request.rule is not None:
            return
        name, line = self.named_rule
        if found := re.search(rf"(?m)^[ \t]*@RULE[ \t]+{re.escape(name.strip())}(?!\S)", text):
            from fastlife._rules.tables import files

            first_line += text.count("\n", 0, found.start())
            table = files.parse(text[found.start() :], "its rule table", first_line=first_line)
            self.rule, self.annotated, self.file_states = Rule._of(table), None, table.states
        elif self.file_states == MAX_STATES:
            self.read_rule(name, line)

    def _take_rule(self, name: str) -> None:
        annotated = re.fullmatch("(.+)(history|super)", name, re.IGNORECASE | re.ASCII)
        if annotated and (base := rule_named(annotated[1])) and base.states == 2:
            self.rule, self.annotated = base, annotated[2].lower()
            self.file_states = ANNOTATED_STATES[self.annotated]
            return
        self.rule, self.annotated = Rule._of(naming.read(name, self.nearby)[0]), None
        # A table that is still to come may have more states than the one that was found.
        self.file_states = MAX_STATES if self.may_carry_table and self.rule._table else self.rule.states
        if ",M1," in name.upper() and self.rule.states == 2 and self.rule._transition.background(1):
            self.warnings.append("Golly runs a Larger than Life rule with M1 and B0 differently")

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

    def fit_stated_size(self, found: Shape, ragged: bool = False, last_line: int = 0) -> Shape | None:
        """The stated size, if any, turned to match the rows.

        `ragged` rows may all be too short. Any empty line up to the text's `last_line` may then be a row too.
        """
        if self.stated_size is None:
            return None
        line, size = self.stated_size
        if ragged and max(found) <= min(size) < max(size) <= last_line - line:
            raise malformed(
                line, "empty lines may be rows, so either side may be the height; write dead cells"
            )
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
