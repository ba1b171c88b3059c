"""The settings of a run in a pattern file: the rule as Golly spells it, and a record of the rest.

The *record* is JSON in comment lines, which keeps whatever the format has no field for.
"""

from __future__ import annotations

import re
from typing import Any

from fastlife._base.errors import BoardError, LimitError, PatternError, warn
from fastlife._cells import Snapshot
from fastlife._formats.common.contents import RULE_LINE, Contents, read_generation, write_generation
from fastlife._formats.common.notes import (
    MAX_NOTE_LENGTH,
    RECORD_MARK,
    add_note,
    from_json,
    note_lines,
    to_json,
)
from fastlife._formats.common.placement import B0_PLANE_WARNING, has_b0
from fastlife._formats.common.text import MAX_COMMENT_LENGTH
from fastlife._rules import LIFE, Rule
from fastlife._rules.model import noise
from fastlife._rules.model.boundary import DEAD, MAX_SIDE, parse_boundary, suffix_for
from fastlife._rules.notations import ranged

# The letter after the '#' of each kind of comment.
NOTE_MARKS = {"name": "N", "author": "O", "comments": "C"}
# The most characters of a rule that Golly reads.
_GOLLY_RULE_LENGTH = 2000
# The most cells of a grid that Golly runs under a radius above 1.
_GOLLY_RANGED_CELLS = 10**8


def apply_record(contents: Contents, settles_rule: bool = True) -> None:
    """Apply the settings that a writer put in comments because its format has no fields for them.

    `settles_rule` is false for RLE, whose rule table is not in the comments.
    """
    comments = contents.metadata.pop("comments", [])
    pieces: list[str] = []
    for line in comments:
        if line.startswith(RECORD_MARK if pieces else RECORD_MARK + "{"):
            pieces.append(line.removeprefix(RECORD_MARK))
        else:
            contents.metadata.setdefault("comments", []).append(line)
    record = from_json("".join(pieces)) if pieces else {}
    if record:
        contents.metadata |= record.get("metadata", {})
        contents.keeps_history = record.get("history") is True
        contents.may_carry_table |= "table" in record
    try:
        if "rule" in record:
            contents.read_rule(str(record["rule"]), 1)
            contents.generation = read_generation(str(record.get("generation", 0)))
        if "boundary" in record and contents.boundary == DEAD:  # Any other suffix was chosen later, by hand.
            contents.boundary = parse_boundary(record["boundary"])[0]
        contents.noise = noise.from_record(record) if record else contents.noise
    except BoardError as error:
        raise PatternError(f"the record of the run is damaged: {error}") from None
    if settles_rule and contents.may_carry_table:
        contents.take_carried_table(str(record.get("table", "")), 1)


def setting_lines(snapshot: Snapshot) -> list[str]:
    """Comments that keep the rule, edges and noise where a format has no fields for them."""
    names_rule = any(RULE_LINE.match(note) for _, note in note_lines(snapshot.metadata))
    if snapshot.rule == LIFE and snapshot.boundary.unbounded and not names_rule:
        return []
    rule, record = _rule_and_record(snapshot, table_in_comments=True)
    return _record_lines({"rule": rule, "generation": write_generation(snapshot.generation), **record})


def _rule_and_record(snapshot: Snapshot, table_in_comments: bool) -> tuple[str, dict[str, Any]]:
    """The rule with its grid, as Golly spells them, and the settings that Golly cannot spell."""
    rule, record = _spell_for_golly(snapshot.rule), noise.to_record(noise.effective(snapshot.noise))
    table = table_to_carry(snapshot.rule)
    if table and table_in_comments:
        record["table"] = table
        if len(to_json(table)) > MAX_COMMENT_LENGTH // 2:
            raise LimitError("the rule table is too large for this format's comments; use .rle or .npz")
    elif not table and rule.endswith("History"):
        record["history"] = True
    if snapshot.cells.shape:
        suffix = suffix_for(snapshot.boundary, snapshot.cells.shape)
        if suffix is None:
            suffix, record["boundary"] = suffix_for(DEAD, snapshot.cells.shape), snapshot.boundary.public
        if suffix is None:
            raise LimitError(f"a board in this format has sides of at most {MAX_SIDE:,}; save it as .npz")
        rule += suffix
    return rule, record


def table_to_carry(rule: Rule) -> str:
    """The rule file that a pattern needs in order to open anywhere, or nothing."""
    if rule._table is None:
        return ""
    from fastlife._rules.tables.built_in import is_known_by_name

    return "" if is_known_by_name(rule._table) else rule._table.text


def rule_and_comments(snapshot: Snapshot, table_in_comments: bool = False) -> tuple[str, list[str]]:
    """The rule with its grid, as Golly spells them, and the comment lines that hold the rest."""
    rule, record = _rule_and_record(snapshot, table_in_comments)
    rows, columns = snapshot.cells.shape or (0, 0)
    if snapshot.boundary == DEAD and has_b0(snapshot.rule):
        warn(B0_PLANE_WARNING)
    if snapshot.rule.radius > 1 and rows * columns > _GOLLY_RANGED_CELLS:
        warn(f"Golly cannot read a grid with a radius above 1 and over {_GOLLY_RANGED_CELLS:,} cells")
    if len(rule) > _GOLLY_RULE_LENGTH:
        warn(f"Golly cannot read this pattern, as its rule has over {_GOLLY_RULE_LENGTH:,} characters")
    elif re.search("[BS]-[0-9]", rule):
        warn("Golly cannot read this pattern, as its rule has a negative count")
    return rule, _comment_lines(snapshot.metadata, record)


def _spell_for_golly(rule: Rule) -> str:
    """The rule as Golly must be given it: in HROT form if it has B0 and a radius above 1.

    Under B0, Golly runs a Larger than Life rule with M1 differently from the same rule in HROT form.
    """
    return ranged.write_hrot(rule._counts("counts")) if rule.radius > 1 and has_b0(rule) else str(rule)


def _comment_lines(metadata: dict[str, Any], record: dict[str, Any]) -> list[str]:
    """The comment lines: ordinary ones, then a record of all that those would not give back unchanged."""
    lines: list[str] = []
    read_back: dict[str, Any] = {}
    for key, note in note_lines(metadata):
        if not note.startswith(RECORD_MARK) and "\u2212" not in note:
            lines.append(f"#{NOTE_MARKS[key]} {note}".rstrip())
            add_note(read_back, key, note)
    if rest := {key: value for key, value in metadata.items() if not _same(read_back, key, value)}:
        record = {**record, "metadata": rest}
    return lines + [f"#C {line}" for line in _record_lines(record)]


def _record_lines(record: dict[str, Any]) -> list[str]:
    text = to_json(record) if record else ""
    if len(text) > MAX_NOTE_LENGTH:  # A blank at the end of a line would be lost. Those in strings matter.
        text = re.sub(r'("(?:[^"\\]|\\.)*+")| ', lambda part: (part[1] or "").replace(" ", r"\u0020"), text)
    starts = range(0, len(text), MAX_NOTE_LENGTH)
    return [f"{RECORD_MARK}{text[start : start + MAX_NOTE_LENGTH]}" for start in starts]


def _same(read_back: dict[str, Any], key: str, value: object) -> bool:
    return key in read_back and to_json(read_back[key]) == to_json(value)
