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
from fastlife._formats.common.symbols import are_few, symbols_in
from fastlife._formats.common.text import HEAD_LENGTH, Text, filled_lines, is_prose
from fastlife._formats.patterns import apgcode, life, plaintext, rle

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
# Lines at the top of a text that are enough to tell a table from a picture.
_SAMPLE_LINES = 1000
# What a text with no pattern at its start may be instead.
_OTHER_FILES = {
    r"\A(?s:.{257})ustar": "this is a tar archive, and only gzip and zip are read; unpack the file first",
    r"\A3D version": "line 1: this is a three-dimensional pattern, which is not supported",
    r"\A[^\0]{0,9999}+\0": "this is a binary file in no known format",
    r"golly\(\)|(?:import|from) (?:golly|glife)\b": "this is a Golly script, and scripts are not supported",
}
_SEVERAL = "the text holds several patterns; load one at a time"


def detect(text: Text, contents: Contents) -> str:
    """Return the name of the format. Whatever surrounds a pasted pattern is removed from `text`."""
    name, offset = _opening(text.head)
    for signature, cause in _OTHER_FILES.items() if name is None else ():
        if re.search(signature, text.head):
            raise PatternError(cause)
    contents.rule_lines = [
        (found["rule"], text.line_at(found.start()))
        for found in itertools.islice(RULE_LINE.finditer(text.head, 0, offset if name else HEAD_LENGTH), 100)
    ]
    if name is None and text.complete:
        _unwrap(text)
    name = name or _find(text, contents)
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
    rows = (line for _, line in filled_lines(block) if not is_prose(line))
    return bool(_opening(block)[0] or len(list(itertools.islice(rows, 2))) == 2 or rle.HEADER.search(block))


def _find(text: Text, contents: Contents) -> str:
    """The format of the pattern that follows the opening prose."""
    start, header = 0, rle.HEADER.search(text.head)
    for _ in range(_SAMPLE_LINES):
        name, offset = _opening(text.head, start)
        stop = text.head.find("\n", offset) + 1 or len(text.head)
        line = text.head[offset:stop].strip()
        if header and name not in (None, "plaintext") and stop <= header.start():
            raise malformed(text.line_at(header.start()), _SEVERAL)
        if header and stop > header.start():
            name, start = "RLE", rle.gather_comments(text, header.start(), contents)
        if name:
            text.keep(start)
            after = re.sub(r"(?m)^[ \t]*+#.*", "", text.head).partition("!")[2] if name == "RLE" else ""
            if rle.HEADER.search(after) or any(_opening(line)[0] == "RLE" for _, line in filled_lines(after)):
                raise PatternError(_SEVERAL)
            return name
        is_margin = not line.strip(",;| \t") and coordinates.HEADER.match(text.head[stop:].partition("\n")[0])
        if not (header or is_margin or is_prose(line)):
            break
        start = stop
    return _find_rectangle(text, start, contents)


def _find_rectangle(text: Text, start: int, contents: Contents) -> str:
    """Tell a table from a picture, which have no signature. `start` is the end of the title."""
    lines = list(itertools.islice(filled_lines(text.head, start), _SAMPLE_LINES))
    if any(coordinates.HEADER.match(line) for _, line in lines):  # Whatever is above the header is no title.
        raise _no_pattern(text, start)
    lines = [(at, line) for at, line in lines if not (plaintext.is_remark(line) or is_prose(line))]
    title, sides = text.head[:start], list[int]()
    sure_width = tables.row_width(lines[:3][-1][1], contents.states) if lines else 0
    while len(sides) < 2 and len(lines) > 1 and (size := _SIZE.fullmatch(lines[0][1])):
        is_row = tables.row_width(size[0], contents.states) == sure_width > 0
        if is_row or symbols_in(line for _, line in lines) == {"1"}:
            break
        sides += [int(side) for side in size.groups() if side]
        contents.stated_size = text.line_at(lines[0][0]), (sides[0], sides[-1])
        start = text.head.index("\n", lines.pop(0)[0])
    rows = [text.head[at : text.head.index(line, at)] + line for at, line in lines]
    symbols = symbols_in(rows)
    # One digit and blanks in uneven rows draw a picture, unless each digit stands alone as in a table.
    is_drawn = symbols in ({"0"}, {"1"}) and len(set(rows)) > 1 and not any("\t" in row for row in rows)
    if is_drawn and not any(re.search("[01]{2}", row) for row in rows):
        raise malformed(text.line_at(lines[0][0]), "blanks may be dead cells or separators; write 0 for dead")
    is_picture = are_few(symbols) and (is_drawn or not all(map(tables.starts_table, rows)))
    if rows and not is_picture and any(map(tables.starts_table, rows[:3])):
        text.keep(start if sides else 0)
        return "table"
    if len(rows) > (bool(title.strip()) and not sides) and (is_picture or plaintext.ROW.fullmatch(rows[0])):
        for _, line in filled_lines(title):
            add_note(contents.metadata, "comments", line.lstrip("# "))
        text.keep(start)
        text.has_prose = bool(title.strip())
        return "plaintext"
    raise _no_pattern(text, lines[0][0] if lines else 0)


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
    is_empty = not text.head.strip()
    return PatternError("the file is empty" if is_empty else "the file has comments but no cells")
