"""Run-length encoding, with Golly's #CXRLE line and grid suffixes."""

from __future__ import annotations

import io
import re
from typing import Any, BinaryIO

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, LimitError, PatternError, warn
from fastlife._cells import Box, Snapshot, Tiles
from fastlife._formats.common.contents import (
    RULE_LINE,
    Contents,
    at_line,
    malformed,
    read_generation,
    rule_named,
    write_generation,
)
from fastlife._formats.common.notes import (
    MAX_NOTE_LENGTH,
    RECORD_MARK,
    add_note,
    from_json,
    note_lines,
    to_json,
)
from fastlife._formats.common.placement import B0_PLANE_WARNING, has_b0, stored_cells, warn_if_past_golly
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.run_encoder import encode
from fastlife._formats.common.text import MAX_COMMENT_LENGTH, PARSED_BYTES, Text, filled_lines
from fastlife._rules import LIFE, Rule
from fastlife._rules.model import noise
from fastlife._rules.model.boundary import DEAD, MAX_SIDE, Shape, parse_boundary, suffix_for
from fastlife._rules.model.transition import MAX_STATES
from fastlife._rules.notations import ranged

# The lookahead keeps a sentence such as "at x = 3, y = 4 there is a block" from passing for a header.
HEADER = re.compile(
    r"x[ \t]*=[ \t]*(?P<width>-?[0-9]{1,40}+)[ \t,;]*y[ \t]*=[ \t]*(?P<height>-?[0-9]{1,40}+)"
    r"(?:[\s,;]*+rule\s*+[=:]\s*+(?P<rule>.*)|[ \t,;]*+(?=$|[0-9a-z.]*+[$!]|[0-9bo]++\b))",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
HEADERLESS = re.compile(r"[0-9bo.A-Xp-z]*+\$|[0-9]*+[boBO][0-9boBO]*+!|[0-9]*+[bo][0-9bo]*+$")

_NOTE_MARKS = {"name": "N", "author": "O", "comments": "C"}
_NOTE_KEYS = {mark: key for key, mark in _NOTE_MARKS.items()} | {"c": "comments", "D": "comments"}
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_VIEWER_PASTE = re.compile(r"\[\[[^\[\]]*?\sPASTE\s")
_PREFIXES = "pqrstuvwxy"
# Characters of the cells that choose the alphabet, and after the '!' that are searched for another pattern.
_SAMPLE_LENGTH = 1 << 16
_TABLE_MARK = "@RULE"
# The most characters after the cells that are kept, which is more than a rule file may have.
_LONGEST_TAIL = 1 << 27
# The most characters of a rule that Golly reads.
_GOLLY_RULE_LENGTH = 2000
# The most cells of a grid that Golly runs under a radius above 1.
_GOLLY_RANGED_CELLS = 10**8


def read(text: Text, contents: Contents) -> None:
    start, top, left = _read_comments(text, contents)
    contents.may_carry_table = not text.complete or _TABLE_MARK in text.head
    if header := HEADER.match(text.head, start):
        contents.size = int(header["height"]), int(header["width"])
        start = header.end()
        if header["rule"] is not None:
            rule = _leading_rule(header["rule"])
            contents.read_rule(rule.rstrip(",;"), text.line_at(header.start("rule")))
            start = header.start("rule") + len(rule)
    apply_record(contents, settles_rule=False)
    contents.take_rule_line()
    if _TABLE_MARK in text.head:  # The table may have more states than a common rule of its name.
        contents.file_states = MAX_STATES

    sample, closed, _ = _COMMENT_LINE.sub("", text.head[start : start + _SAMPLE_LENGTH]).partition("!")
    if "..." in sample and "b" in sample:
        raise PatternError("'...' among the cells may mark a gap; if it is three dead cells, write 3b")
    decoder = RunDecoder(_alphabet(sample, bool(closed), contents), contents.states)
    with at_line(1):
        decoder.move_to(top, left)
    line = last_line = text.line_at(start)
    rest, tail = None, io.StringIO()
    for chunk in text.chunks(start):  # To the very end, where gzip keeps its checksum.
        if rest is None:
            rest = decoder.feed(_COMMENT_LINE.sub("", chunk) if "#" in chunk else chunk, line)
            line, last_line = line + chunk.count("\n"), line
            last_chunk, chunk = chunk, rest or ""
        if contents.may_carry_table and tail.tell() <= _LONGEST_TAIL:
            memory.require(PARSED_BYTES * (tail.tell() + len(chunk)), "the rule table")
            tail.write(chunk)
    rows = decoder.bottom - top
    if rest is None:
        _check_unclosed(rows, decoder.within_run, last_line + last_chunk.rstrip().count("\n"), contents)
    elif HEADER.search(rest[:_SAMPLE_LENGTH].partition(_TABLE_MARK)[0]):
        contents.warnings.append("only the first pattern was read; another follows its '!'")
    if "PASTE" in text.head and _VIEWER_PASTE.search(text.head):
        contents.warnings.append("a LifeViewer script in the file adds other cells, which were left out")
    if contents.may_carry_table:
        contents.take_carried_table(tail.getvalue(), line - (rest or "").count("\n"))
    contents.cells = decoder.finish()
    if rest is None or rows == 1:
        live = contents.cells.bbox()
        _compare_with_header((rows, live.right - left if live else 0), rest is not None, contents)


def restore_line_breaks(text: str) -> str:
    """Undo what a chat does to a whole file by putting it on one line, where it would all be a comment."""
    header = HEADER.search(text)
    if header is None or "\n" in text.strip() or not text.lstrip().startswith("#"):
        return text
    return text[: header.start()].replace(" #", "\n#") + "\n" + text[header.start() :]


def gather_comments(text: Text, start: int, contents: Contents) -> int:
    """Make comments of any prose between the comments and the header at `start`.

    Returns the offset at which the RLE starts.
    """
    line_start = text.head.rfind("\n", 0, start) + 1
    if re.match(r"[ \t]*+[0-9]++[ \t:|]++$", text.head[line_start:start]):  # Numbers would pass for counts.
        raise malformed(text.line_at(start), "the lines are numbered; copy them without the numbers")
    if setting := RULE_LINE.match(text.head, line_start, start):
        contents.rule_lines.append((setting["rule"], text.line_at(start)))
    first = re.search(r"(?m)^[ \t]*+#(?:CXRLE|[CcNOr] )", text.head[:line_start])
    if first is None:
        return start
    # E-mail wraps long comments.
    comments = re.sub(r"(?m)^(?=[ \t]*+[^#\s])", "#C ", text.head[first.start() : line_start])
    text.head = text.head[: first.start()] + comments + text.head[start:]
    return first.start()


def _read_comments(text: Text, contents: Contents) -> tuple[int, int, int]:
    """Read the opening comments. Returns the offset of the line after them, and the first cell's position."""
    top = left = counted = 0
    number, leading = 1, True
    for offset, line in filled_lines(text.head):
        if line[0] not in "#!":
            return text.head.index(line[0], offset), top, left
        number, counted = number + text.head.count("\n", counted, offset), offset
        is_extension = line.upper().startswith("#CXRLE")
        leading &= is_extension
        mark, note = (line[1:2], line[3:]) if line[2:3] in " \t" else ("", line[1:].lstrip())
        if leading:
            with at_line(number):
                top, left = _read_extension(line, contents) or (top, left)
        elif is_extension:
            contents.warnings.append(f"line {number} was ignored, as in Golly: #CXRLE must come first")
        elif mark == "r" or (mark == "R" and rule_named(note)):
            contents.read_rule(note, number)
        elif mark not in ("P", "R"):  # Other programs' offsets, which Golly ignores too.
            add_note(contents.metadata, _NOTE_KEYS.get(mark, "comments"), note)
    raise PatternError("the file has comments but no cells")


def _read_extension(line: str, contents: Contents) -> tuple[int, int] | None:
    if generation := re.search(r"Gen *= *(\S*)", line, re.IGNORECASE):
        contents.generation = read_generation(generation[1])
    if "pos" not in line.lower():
        return None
    position = re.search(r"Pos *= *([+-]?[0-9]{1,40}) *, *([+-]?[0-9]{1,40})(?!\S)", line, re.IGNORECASE)
    if position is None:
        raise PatternError(f"the position in {quote(line)} is not of the form Pos=x,y")
    contents.positioned = True
    return int(position[2]), int(position[1])


def _leading_rule(rest_of_line: str) -> str:
    """The rule at the start of `rest_of_line`. Its name may have blanks, and cells may follow it."""
    words = list(re.finditer(r"(?:, [0-9]++(?!\S)|\S)+", rest_of_line[:200]))[:8]
    for word in reversed(words[1:]):
        name = rest_of_line[: word.end()]
        if rule_named(name) and not re.search("[$!]", name):
            return name
    return rest_of_line[: words[0].end()] if len(words) > 1 else "".join(rest_of_line.split()[:1])


def _alphabet(sample: str, closed: bool, contents: Contents) -> bytes:
    if re.search(r"[p-y]\s*+[A-X]", sample) or (contents.states > 25 and not closed):
        return alphabet("b.", "oz", states=True, prefixes=_PREFIXES)
    if contents.states == 2 and not re.search("[.A]", sample):  # B and O can only be capitalised b and o.
        return alphabet("b.B", "oOz" + _PREFIXES, states=True)
    return alphabet("b.", "oz" + _PREFIXES, states=True)


def _check_unclosed(rows: int, within_run: bool, line: int, contents: Contents) -> None:
    height = contents.size[0] if contents.size else 0
    if within_run or rows < max(height, 1):
        progress = f"after {rows} of {height} rows" if rows < height else "in the middle of the cells"
        raise malformed(line, f"the file was cut short: it ends {progress}, with no closing '!'")


def _compare_with_header(found: Shape, closed: bool, contents: Contents) -> None:
    """Raise if the cells' size differs from the header's in a way that points to damage.

    Other differences are ignored, since headers are often wrong.
    """
    height, width = contents.size or (0, 0)
    if not closed and found != (height, width):
        raise PatternError("there is no closing '!', so the pattern may have been cut short; if not, add one")
    elif found[0] == 1 < height and found[1] > width:  # Shells and formula renderers remove each '$'.
        raise PatternError(f"the header declares {height} rows, but the cells have no '$' to end a row")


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
    rule, record = spell_for_golly(snapshot.rule), noise.to_record(noise.effective(snapshot.noise))
    table = _table_to_carry(snapshot.rule)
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


def _table_to_carry(rule: Rule) -> str:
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


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    rule, comments = rule_and_comments(snapshot)
    stored, origin = stored_cells(snapshot, snapshot.generation)
    stored = stored if stored.shape else Tiles.of(stored)  # This raises for a vast pattern.
    box = stored.bbox() or Box(0, 0, 0, 0)
    top, left, _, _ = placed = box.moved(*origin)
    warn_if_past_golly(placed)
    lines = []
    if top or left or snapshot.generation or not snapshot.boundary.unbounded:
        generation = f" Gen={write_generation(snapshot.generation)}" if snapshot.generation else ""
        lines.append(f"#CXRLE Pos={left},{top}{generation}")
    lines += comments
    lines.append(f"x = {box.width}, y = {box.height}, rule = {rule}\n")
    file.write("\n".join(lines).encode())
    for piece in encode(stored.word_batches(), box.top, box.left, snapshot.rule.states):
        file.write(piece)
    if table := _table_to_carry(snapshot.rule):
        file.write(f"\n{table}".encode())


def spell_for_golly(rule: Rule) -> str:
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
            lines.append(f"#{_NOTE_MARKS[key]} {note}".rstrip())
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
