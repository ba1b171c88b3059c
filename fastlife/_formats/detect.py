"""Which format a text is in, and where the pattern lies in a paste from a forum, a wiki or a chat.

The first line that is neither a comment nor prose chooses the format. Every later line must parse.
"""

from __future__ import annotations

import html
import itertools
import re

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, PatternError
from fastlife._formats.arrays import coordinates, lists, tables
from fastlife._formats.common.contents import RULE_LINE, Contents, malformed
from fastlife._formats.common.notes import add_note
from fastlife._formats.common.text import HEAD_LENGTH, Text, filled_lines, is_prose
from fastlife._formats.patterns import apgcode, life, plaintext, rle
from fastlife._formats.patterns.plaintext import are_few, symbols_in

_SIGNATURES = {
    "MCell": re.compile("#MCell", re.IGNORECASE),
    "macrocell": re.compile(r"\[M2\]"),
    "apgcode": apgcode.LINE,
    "JSON": lists.START,
    "coordinates": coordinates.HEADER,
    "RLE": re.compile(f"(?i:{rle.HEADER.pattern})|(?!{plaintext.ROW.pattern}$)(?:{rle.HEADERLESS.pattern})"),
}
# The markup round a block of code. Openers and closers need not be told apart.
_MARKUP = re.compile(
    r"(?P<comment>^[ \t]*+(?:#[a-z]|!)(?:(?!```|\[/|</).)*+)"  # Only a closer counts within a comment.
    r"|(?:```|~~~(?=[a-z]*+$))`*(?:(?![box]+ *$)[a-z]{1,12} *$)?|`"  # A language or cells may follow a fence.
    r"|\[/?(?:code|quote)\b[^\]\n]{0,80}\]|Code:[ ]*Select[ ]all"
    r"|</?(?:pre|code|nowiki|syntaxhighlight|textarea)\b[^>\n]{0,200}>",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTE_MARKS = re.compile(r"^[ \t]*(?:>[ ]?)++", re.MULTILINE)
_SIZE = re.compile(r"([1-9][0-9]{0,9})(?:[ ,;x\xd7]++([1-9][0-9]{0,9}))?")
# What a text with no pattern at its start may be instead.
_OTHER_FILES = {
    r"\A(?s:.{257})ustar": "this is a tar archive, and only gzip and zip are read; unpack the file first",
    r"\A3D version": "line 1: this is a three-dimensional pattern, which is not supported",
    r"\A[^\0]{0,9999}+\0": "this is a binary file in no known format",
    r"golly\(\)|(?:import|from) (?:golly|glife)\b": "this is a Golly script, and scripts are not supported",
}
_SEVERAL = "the text holds several patterns; load one at a time"
# The characters of a spreadsheet's empty row.
_EMPTY_ROW = ",;| \t"


def detect(text: Text, contents: Contents) -> str:
    """Return the name of the format. Whatever surrounds a pasted pattern is removed from `text`."""
    name, offset = _opening(text.head)
    rule_lines = itertools.islice(RULE_LINE.finditer(text.head, 0, offset if name else HEAD_LENGTH), 100)
    contents.rule_lines = [(found["rule"], text.line_at(found.start())) for found in rule_lines]
    if name is None:
        for signature, cause in _OTHER_FILES.items():
            if re.search(signature, text.head):
                raise PatternError(cause)
        if text.complete:
            _unwrap(text)
        name = _find(text, contents)
    if name not in ("RLE", "table", "JSON"):
        text.drop_closing_prose()
    return name


def _opening(text: str, start: int = 0) -> tuple[str | None, int]:
    """The format whose signature is in the first line other than a comment, and that line's offset."""
    version, has_blocks, is_plaintext = None, False, False
    for offset, line in filled_lines(text, start):
        name = next((name for name, signature in _SIGNATURES.items() if signature.match(line)), None)
        if name and not (version and name == "coordinates"):
            return name, offset
        if match := life.SIGNATURE.match(line):
            version = match[1]
        elif line[0] in "#!":
            has_blocks |= line.startswith(("#P", "#I "))
            is_plaintext |= line[0] == "!"
        elif version or (has_blocks and life.ROW.fullmatch(line)):
            return "Life 1.06" if life.PAIR.fullmatch(line) else "Life 1.05", offset
        else:
            return "plaintext" if is_plaintext and not rle.HEADER.search(text, offset) else None, offset
    return f"Life {version or 1.05}" if version or "\n#I " in f"\n{text}" else None, len(text)


def _unwrap(text: Text) -> None:
    """Remove quote marks, and keep only the block of code that holds a pattern."""
    page = _QUOTE_MARKS.sub("", text.head)
    if re.search("<(pre|code|br|textarea)", page, re.IGNORECASE):
        page = re.sub("&#?[a-z0-9]{2,6};", lambda entity: html.unescape(entity[0]), page)
        page = re.sub(r"(?i)<br ?/?>\n?", "\n", page).replace("\xa0", " ")
    text.head = page = rle.restore_line_breaks(page)
    marks = (mark for mark in _MARKUP.finditer(page) if not mark["comment"])
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(page)]
    blocks = [span for span in zip(edges[::2], edges[1::2], strict=True) if _holds_cells(page[slice(*span)])]
    if len(blocks) > 1:
        raise malformed(text.line_at(blocks[1][0]), _SEVERAL)
    if blocks:
        text.keep(*blocks[0])


def _holds_cells(block: str) -> bool:
    """Whether `block` has a signature or two rows. A number or a dot quoted in a sentence is no pattern."""
    rows = sum(not is_prose(line) for _, line in _first_lines(block))
    return bool(rows > 1 or _opening(block)[0] or rle.HEADER.search(block))


def _find(text: Text, contents: Contents) -> str:
    """Return the format of a pattern among prose, and remove the prose above the pattern."""
    name, start = _after_title(text.head)
    if header := rle.HEADER.search(text.head):  # A header marks RLE wherever it stands.
        name, start = "RLE", header.start()
    if name is None:
        return _find_rectangle(text, start, contents)
    if name == "RLE":
        below = re.sub(r"(?m)^[ \t]*+#.*", "", text.head[start:]).partition("!")[2]
        has_other = any(_opening(line)[0] for _, line in _first_lines(text.head[:start]))
        has_other |= any(_opening(line)[0] == "RLE" for _, line in _first_lines(below))
        if has_other or rle.HEADER.search(below):
            raise PatternError(_SEVERAL)
        start = rle.gather_comments(text, start, contents)
    text.keep(start)
    return name


def _after_title(text: str) -> tuple[str | None, int]:
    """The format whose signature follows the opening prose, and the offset at which that prose ends."""
    start = 0
    for _ in range(tables.SAMPLE_LINES):
        name, offset = _opening(text, start)
        stop = text.find("\n", offset) + 1
        line = text[offset:stop].strip()
        if name or not line or (line.strip(_EMPTY_ROW) and not is_prose(line)):
            break
        start = stop
    return name, start


def _first_lines(text: str) -> list[tuple[int, str]]:
    return list(itertools.islice(filled_lines(text), tables.SAMPLE_LINES))


def _find_rectangle(text: Text, start: int, contents: Contents) -> str:
    """Tell a table from a picture, which have no signature. `start` is the end of the title."""
    lines = _first_lines(text.head)
    has_coordinates = any(coordinates.HEADER.match(line) for _, line in lines)  # below more than a title
    lines = [(offset, line) for offset, line in lines if not (plaintext.is_comment(line) or is_prose(line))]
    if has_coordinates or not lines:
        raise _no_pattern(text, start if lines else 0)
    title = text.head[: min(start, lines[0][0])]
    size_end = _take_size(text, lines, contents)
    rows = [text.head[offset : text.head.index(line, offset)] + line for offset, line in lines]  # indented
    symbols = symbols_in(rows)
    # One digit and blanks in uneven rows draw a picture, unless each digit stands alone as in a table.
    is_drawn = symbols in ({"0"}, {"1"}) and len(set(rows)) > 1 and not any("\t" in row for row in rows)
    if is_drawn and not any(re.search("[01]{2}", row) for row in rows):
        raise malformed(text.line_at(lines[0][0]), "blanks may be dead cells or separators; write 0 for dead")
    is_picture = are_few(symbols) and (is_drawn or not all(map(tables.starts_table, rows)))
    if not is_picture and any(map(tables.starts_table, [row for row in rows if row.strip(_EMPTY_ROW)][:3])):
        text.keep(size_end)  # The reader of tables tells titles from column names.
        return "table"
    text.has_prose = bool(title.strip())
    is_underline = text.has_prose and len(rows) == 1 and not size_end
    if is_underline or not (is_picture or plaintext.ROW.fullmatch(rows[0])):
        raise _no_pattern(text, lines[0][0])
    for _, line in filled_lines(title):
        add_note(contents.metadata, "comments", line.lstrip("# "))
    text.keep(size_end or len(title))
    return "plaintext"


def _take_size(text: Text, lines: list[tuple[int, str]], contents: Contents) -> int:
    """Move a size of one or two numbers from the top of `lines` to `contents`. Return its end, or 0."""
    sides, end = list[int](), 0
    width = tables.row_width(lines[:3][-1][1], contents.states)  # A size takes two lines at most.
    while len(sides) < 2 and len(lines) > 1 and (size := _SIZE.fullmatch(lines[0][1])):
        is_row = tables.row_width(size[0], contents.states) == width > 0
        if is_row or symbols_in(line for _, line in lines) == {"1"}:
            break
        sides += [int(side) for side in size.groups() if side]
        contents.stated_size = text.line_at(lines[0][0]), (sides[0], sides[-1])
        end = text.head.index("\n", lines.pop(0)[0])
    return end


def _no_pattern(text: Text, start: int) -> Exception:
    if re.search(r"(?i)<(!doctype|html|\?xml)", text.head[:1000]):
        return malformed(1, "this is a web page, not a pattern; download the raw file")
    for offset, line in filled_lines(text.head, _opening(text.head, start)[1]):
        return malformed(
            text.line_at(offset),
            f"{quote(line)} does not start a pattern: expected RLE, a row of a picture or of a table, or an "
            "xs, xp or xq apgcode; for other layouts, read the cells into an array and pass it to fl.Grid",
        )
    if not text.complete:
        return LimitError(f"a pattern must start within the first {HEAD_LENGTH:,} characters")
    return PatternError("the file has comments but no cells" if text.head.strip() else "the file is empty")
