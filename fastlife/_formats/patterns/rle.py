"""Run-length encoding, with Golly's #CXRLE line and grid suffixes."""

from __future__ import annotations

import io
import re
from typing import BinaryIO

from fastlife._base import memory
from fastlife._base.arguments import quote
from fastlife._base.errors import PatternError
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
from fastlife._formats.common.notes import add_note
from fastlife._formats.common.placement import stored_cells, warn_if_past_golly
from fastlife._formats.common.run_decoder import RunDecoder, alphabet
from fastlife._formats.common.run_encoder import encode
from fastlife._formats.common.text import PARSED_BYTES, Text, filled_lines
from fastlife._formats.patterns.record import NOTE_MARKS, apply_record, rule_and_comments, table_to_carry
from fastlife._rules.model.boundary import Shape
from fastlife._rules.model.transition import MAX_STATES

# The lookahead keeps a sentence such as "at x = 3, y = 4 there is a block" from passing for a header.
HEADER = re.compile(
    r"x[ \t]*=[ \t]*(?P<width>-?[0-9]{1,40}+)[ \t,;]*y[ \t]*=[ \t]*(?P<height>-?[0-9]{1,40}+)"
    r"(?:[\s,;]*+rule\s*+[=:]\s*+(?P<rule>.*)|[ \t,;]*+(?=$|[0-9a-z.]*+[$!]|[0-9bo]++\b))",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
HEADERLESS = re.compile(r"[0-9bo.A-Xp-z]*+\$|[0-9]*+[boBO][0-9boBO]*+!|[0-9]*+[bo][0-9bo]*+$")

_NOTE_KEYS = {mark: key for key, mark in NOTE_MARKS.items()} | {"c": "comments", "D": "comments"}
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_VIEWER_PASTE = re.compile(r"\[\[[^\[\]]*?\sPASTE\s")
_PREFIXES = "pqrstuvwxy"
# Characters of the cells that choose the alphabet, and after the '!' that are searched for another pattern.
_SAMPLE_LENGTH = 1 << 16
_TABLE_MARK = "@RULE"
# The most characters after the cells that are kept, which is more than a rule file may have.
_LONGEST_TAIL = 1 << 27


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
    if table := table_to_carry(snapshot.rule):
        file.write(f"\n{table}".encode())
