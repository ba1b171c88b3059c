"""Which format a text is in, and where it starts in a paste from a forum, a wiki or a chat."""

from __future__ import annotations

import html
import itertools
import re

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, PatternError
from fastlife._formats.arrays import coordinates, tables
from fastlife._formats.common.contents import Contents, malformed
from fastlife._formats.common.notes import add_note
from fastlife._formats.common.symbols import are_few, symbols_in
from fastlife._formats.common.text import HEAD_LENGTH, Text, filled_lines, is_prose
from fastlife._formats.patterns import apgcode, life, plaintext, rle

_SIGNATURES = (
    ("MCell", re.compile("#MCell", re.IGNORECASE)),
    ("macrocell", re.compile(r"\[M2\]")),
    ("apgcode", apgcode.LINE),
    ("JSON", tables.NESTED_LIST),
    ("coordinates", coordinates.HEADER),
)
# Everything that is put around a block of code. Openers and closers need not be told apart.
_MARKUP = re.compile(
    r"(?P<comment>^[ \t]*+(?:#[a-z]|!)(?:(?!```|\[/|</).)*+)"  # Only a closer counts within a comment.
    r"|(?:```|~~~)+(?:(?![box]+[ ]*$)[a-z]{1,12}[ ]*$)?|`"  # A language may follow a fence, but so may cells.
    r"|\[/?(?:code|quote)\b[^\]\n]{0,80}\]|Code:[ ]*Select[ ]all"
    r"|</?(?:pre|code|nowiki|syntaxhighlight|textarea)\b[^>\n]{0,200}>",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTE_MARKS = re.compile(r"^[ \t]*(?:>[ ]?)++", re.MULTILINE)
_WRAPPERS = _MARKUP, _QUOTE_MARKS
_LINE_BREAK = re.compile(r"<br ?/?>\n?", re.IGNORECASE)
_WEB_PAGE = re.compile(r"<(!doctype|html|\?xml)", re.IGNORECASE)
_SCRIPT = re.compile(r"\bgolly\(\)|^(?:import|from) (?:golly|glife)\b", re.MULTILINE)
_HEADER_LINE = re.compile(rf"\n[ \t]*+{rle.HEADER.pattern}", rle.HEADER.flags)
_RLE_COMMENT = re.compile(r"^[ \t]*+#(?:CXRLE|[CcNOr] )", re.MULTILINE)
_NO_COMMENT = re.compile(r"^(?=[ \t]*+[^#\s])", re.MULTILINE)
_RULE_SETTING = re.compile(r"(?:^[ \t]*+|[,;|] ?)rule *= *(\S*[^\s,;])", re.IGNORECASE | re.MULTILINE)
# Formats with no mark of their own, whose first row a line of dots or a date can pass for.
_UNMARKED = "table", "plaintext"
_LINE_NUMBER = re.compile(r"[ \t]*+([0-9]{1,9})[ \t:|]++")
_TAR_HEADER_LENGTH = 512
_SIZE = re.compile(r" *+([1-9][0-9]{0,9})(?:[ ,;x\xd7]++([1-9][0-9]{0,9}))? *+$", re.MULTILINE)
# Lines at the top of a file in which to look for a title, a size and the first rows.
_HEADING_LINES = 100


def detect(text: Text, contents: Contents) -> str:
    """The format's name. Whatever surrounds a pasted pattern is removed from `text`."""
    if "\0ustar" in text.head[:_TAR_HEADER_LENGTH]:
        raise PatternError("this is a tar archive, and only gzip and zip are read; unpack the file first")
    if text.head.startswith("3D version"):
        raise malformed(1, "this is a three-dimensional pattern, which is not supported; use Golly's 3D.lua")
    name, offset = _classify(text.head)
    if name is None and _SCRIPT.search(text.head):  # A pattern quoted in it is only a part of what it builds.
        raise PatternError("this is a Golly script, and scripts are not supported; run it there and save")
    if text.complete and (name is None or any(marks.match(text.head, offset) for marks in _WRAPPERS)):
        name = _unwrap(text, contents)
    if name is None or (name in _UNMARKED and _HEADER_LINE.search(text.head)):
        name = _skip_prose(text, contents)
    if name in (None, "table"):
        name = _read_heading(text, contents) or name
    if name is not None:
        return name
    if not text.head.strip():
        raise PatternError("the file is empty")
    if _WEB_PAGE.search(text.head, 0, 1000):
        raise malformed(1, "this is a web page, not a pattern; download the raw file")
    if "\0" in text.head:
        raise PatternError("this is a binary file in no known format")
    for offset, line in filled_lines(text.head, _classify(text.head)[1]):
        raise malformed(text.line_at(offset), f"{quote(line)} does not start a pattern in any known format")
    if not text.complete:
        raise LimitError(f"a pattern must start within the first {HEAD_LENGTH:,} characters")
    raise PatternError("the file has comments but no cells; was it cut short?")


def _classify(text: str, start: int = 0) -> tuple[str | None, int]:
    """The format that the first line other than a comment has, if any, and that line's offset."""
    version, has_blocks, has_plaintext_comment = None, False, False
    for offset, line in filled_lines(text, start):
        for name, signature in _SIGNATURES:
            if signature.match(line) and not (version and name == "coordinates"):
                return name, offset
        if line[0] in "#!" and not ("." in line and not line.strip(".# ")):
            if match := life.SIGNATURE.match(line):
                version = match[1]
            has_blocks |= line.startswith("#P")
            has_plaintext_comment |= line[0] == "!"
        elif rle.HEADER.match(line):
            return "RLE", offset
        elif version or (has_blocks and life.ROW.fullmatch(line)):
            return "Life 1.06" if life.PAIR.fullmatch(line) else "Life 1.05", offset
        elif rle.HEADERLESS.match(line) and not plaintext.ROW.fullmatch(line):
            return "RLE", offset
        elif has_plaintext_comment or plaintext.ROW.fullmatch(line):
            return "plaintext", offset
        else:
            return "table" if tables.starts_table(line) else None, offset
    return version and f"Life {version}", len(text)


def _unwrap(text: Text, contents: Contents) -> str | None:
    """Keep only the first block of code that holds a pattern."""
    page = _QUOTE_MARKS.sub("", text.head)
    if re.search("<(pre|code|br|textarea)", page, re.IGNORECASE):
        page = re.sub("&#?[a-z0-9]{2,6};", lambda entity: html.unescape(entity[0]), page)
        page = _LINE_BREAK.sub("\n", page).replace("\xa0", " ")
    text.head = rle.restore_line_breaks(page)
    marks = (mark for mark in _MARKUP.finditer(text.head) if not mark["comment"])
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(text.head)]
    blocks = [
        (name, start, stop)
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
        if (name := _classify_block(text.head[start:stop]))
    ]
    # A number or a dot quoted in a sentence is no pattern.
    blocks = [
        (name, start, stop)
        for name, start, stop in blocks
        if name not in _UNMARKED or "\n" in text.head[start:stop].strip()
    ]
    if not blocks:
        return None
    if len(blocks) > 1:
        contents.warnings.append(f"only the first of {len(blocks)} patterns was read")
    name, start, stop = blocks[0]
    text.keep(start, stop)
    return name


def _classify_block(block: str) -> str | None:
    heading, _, rest = block.strip().partition("\n")
    name = _classify(block)[0]
    has_column_names = name != "coordinates" and tables.is_heading(heading) and _classify(rest)[0] == "table"
    return "table" if has_column_names else name


def _skip_prose(text: Text, contents: Contents) -> str | None:
    """Look past opening sentences. A format with no header must follow nothing that might be its own row."""
    start, only_prose, skipped_rows = 0, True, False
    header_line = _HEADER_LINE.search(text.head)
    while True:
        name, offset = _classify(text.head, start)
        stop = text.head.find("\n", offset) + 1 or len(text.head)
        line = text.head[offset:stop].strip()
        if name in _UNMARKED and header_line and stop <= header_line.start() + 1:
            name, skipped_rows = None, skipped_rows or line[0] != "#"
        if name == "table":
            return name if only_prose else None  # Its reader knows titles and column names.
        if name == "plaintext" or (name == "RLE" and not rle.HEADER.match(line)):
            if not only_prose:
                return None
            skipped_rows = True
        if name is None and (header := rle.HEADER.search(text.head, offset, stop)):
            name, start = "RLE", header.start()
            this, following = _LINE_NUMBER.match(text.head, offset), _LINE_NUMBER.match(text.head, stop)
            if this and following and int(following[1]) == int(this[1]) + 1:  # They would pass for counts.
                raise malformed(text.line_at(offset), "the lines are numbered; copy them without the numbers")
        if name is not None:
            if skipped_rows:
                contents.warnings.append(f"the text before line {text.line_at(offset)} was taken for a title")
            if name == "RLE":
                start = _rescue_settings(text, start, contents)
            text.keep(start)
            return name
        if stop == len(text.head):
            return None
        only_prose &= is_prose(line) or tables.is_heading(line)
        start = stop


def _rescue_settings(text: Text, start: int, contents: Contents) -> int:
    """Keep a rule, position or comment that other text parts from the RLE at `start`. Returns its start."""
    header = rle.HEADER.search(text.head, start)
    if not (header and header["rule"]) and (settings := list(_RULE_SETTING.finditer(text.head, 0, start))):
        contents.read_rule(settings[-1][1], text.line_at(settings[-1].start()))
    line_start = text.head.rfind("\n", 0, start) + 1
    first = _RLE_COMMENT.search(text.head, 0, line_start)
    if first is None:
        return start
    comments = _NO_COMMENT.sub("#C ", text.head[first.start() : line_start])  # E-mail wraps long ones.
    text.head = text.head[: first.start()] + comments + text.head[start:]
    return first.start()


def _read_heading(text: Text, contents: Contents) -> str | None:
    """Look past a title and a size for a table, or for a picture in any two symbols."""
    lines = list(itertools.islice(filled_lines(text.head), _HEADING_LINES))
    title = list(itertools.takewhile(is_prose, (line for _, line in lines)))
    del lines[: len(title)]
    if len(lines) < 2:
        return None
    size_offset, sure_row = lines[0][0], lines[:3][-1][1]  # A size takes two lines at most.
    sides: list[int] = []
    while len(sides) < 2 and len(lines) > 1 and (size := _SIZE.match(text.head, lines[0][0])):
        if tables.row_width(size[0], contents.states) == tables.row_width(sure_row, contents.states) > 0:
            break
        sides += [int(side) for side in size.groups() if side]
        del lines[0]
    start, first_row = lines[0]
    if tables.starts_table(first_row):
        name = "table" if sides and tables.row_width(first_row, contents.states) else None
    else:
        rows = [line for _, line in lines[:2] if not is_prose(line)]
        name = "plaintext" if (sides or len(rows) == 2) and rows and are_few(symbols_in(rows)) else None
    if name is None or len(sides) > 2:
        return None
    if sides:
        contents.stated_size = text.line_at(size_offset), (sides[0], sides[-1])
    elif not all(line.startswith("#") for line in title):
        contents.warnings.append(f"the text before line {text.line_at(start)} was taken for a title")
    for line in title:
        add_note(contents.metadata, "comments", line.lstrip("# "))
    text.keep(start)
    return name
