"""Reads a pattern's text in pieces, and replaces typographic characters with plain ones."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import TextIO

from fastlife._base import memory
from fastlife._base.errors import LimitError

# Comments and headers must end within this many characters. The longest rule string has four million.
HEAD_LENGTH = 1 << 23
# Characters that are read at a time after the head, so that a large file is never held whole.
CHUNK_LENGTH = 1 << 20
# The most characters in all comments. They are kept, so a small compressed file of them could fill the
# memory.
MAX_COMMENT_LENGTH = 1 << 23
# The most characters in a line that holds one row: enough for two million cells from np.savetxt.
MAX_LINE_LENGTH = 1 << 26
# A character may come to take this many bytes, once its text is split into fields or lines, or read as JSON.
PARSED_BYTES = 28

# What web pages and word processors put in place of plain characters.
_TYPOGRAPHY = {
    **dict.fromkeys(map(ord, "\xa0\u2002\u2003\u2007\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u2060\ufeff"), ""),
    **dict.fromkeys(map(ord, "\u2028\u2029"), "\n"),
    ord("\u2212"): "-",
}
# Outside comments, a joiner means nothing, and an undecoded byte is most likely a no-break space.
_UNDECODED = re.compile(r"^(?P<comment>[ \t]*+(?:#[CcDNO] |!).*)|\ufffd|[\u200c\u200d]", re.MULTILINE)
# A comment line. MCell's cells, the positions of Life 1.05 and a picture's rows start with '#' but are none.
_COMMENT = r"\n[ \t]*+(?:!|#(?![LP]|[#. ]++$)).*+"
_COMMENTS = re.compile(f"{_COMMENT}(?:{_COMMENT})*+", re.MULTILINE)
# A long run of blank lines, which is cheaper to count than to split.
_GAP = re.compile(r"(\n[ \n]{32,}\n)")
_FILLED = re.compile(r"\S.*")
_VALUES = "true|false|nan|null|none|inf|n/?a"
_WORD = re.compile(r"(?![box]{2})[^\W\d_]{3,}|[0-9]{1,4}(?:[-/][0-9]{1,4}){2}", re.IGNORECASE)
_CELL = re.compile(rf"(?<![^\s,;|\"])(?:[01]|{_VALUES})(?![^\s,;|\"])", re.IGNORECASE)
# A number, a value or a mark, none of which names a row or a column.
NO_NAME = re.compile(rf"[-+.]?[0-9].*|{_VALUES}|\W*|#.*", re.IGNORECASE)


class Text:
    """The text of a pattern file.

    `head` is its start, in which the format is detected. `complete` says whether the head is all of it.
    """

    def __init__(self, file: TextIO) -> None:
        self._file, self._comment_length = file, 0
        self.has_undecoded = False  # whether undecodable bytes outside comments and prose became blanks
        self.has_prose = False  # whether prose round the pattern has been removed
        self.head = self._read(HEAD_LENGTH)
        self._next = self._read(CHUNK_LENGTH)
        self.complete = not self._next

    def chunks(self, start: int = 0) -> Iterator[str]:
        """The text from `start` on, cut at line ends unless a line is very long. Use it once."""
        yield self.head[start:]
        while self._next:
            yield self._next
            self._next = self._read(CHUNK_LENGTH)

    def line_batches(self, start: int = 0, strip: str | None = None) -> Iterator[tuple[int, list[str]]]:
        """Lists of lines after `rstrip(strip)`, each with the number of its first. Use it once.

        A long run of blank lines is left out between two lists.
        """
        number, unfinished = self.line_at(start), ""
        for chunk in itertools.chain(self.chunks(start), ["\n"]):
            for offset in range(0, len(chunk), CHUNK_LENGTH):
                piece = unfinished + chunk[offset : offset + CHUNK_LENGTH]
                finished, line_end, unfinished = piece.rpartition("\n")
                parts = _GAP.split(finished) if line_end else []
                for part, gap in itertools.zip_longest(parts[::2], parts[1::2], fillvalue="\n"):
                    yield number, list(map(str.rstrip, part.split("\n"), itertools.repeat(strip)))
                    number += part.count("\n") + gap.count("\n")
                if len(unfinished) > MAX_LINE_LENGTH:
                    raise LimitError(f"line {number}: a line has at most {MAX_LINE_LENGTH:,} characters")
                memory.require(PARSED_BYTES * len(unfinished), f"line {number}")

    def lines(self, strip: str | None = None) -> Iterator[tuple[int, str]]:
        """The number and text of each line that `rstrip(strip)` does not leave empty. Use it once."""
        for first, lines in self.line_batches(strip=strip):
            yield from itertools.compress(enumerate(lines, first), lines)

    def keep(self, start: int, stop: int | None = None) -> None:
        """Keep only `head[start:stop]`, without changing the numbers of its lines."""
        self.head = "\n" * self.head.count("\n", 0, start) + self.head[start:stop]

    def drop_closing_prose(self) -> None:
        """Forget the sentences that end the text. Prose between cells is left for the reader to refuse."""
        stop = end = len(self.head.rstrip())
        while self.complete and (start := self.head.rfind("\n", 0, stop)) >= 0:
            line = self.head[start:stop].strip()
            if line and (line[0] in "#!" or not is_prose(line)):
                break
            stop = start
        if stop < end:
            self.head, self.has_prose = self.head[:stop], True

    def line_at(self, offset: int) -> int:
        return self.head.count("\n", 0, offset) + 1

    def _read(self, length: int) -> str:
        chunk = self._file.read(length)
        if len(chunk) == length:
            chunk += self._file.readline(CHUNK_LENGTH)
        chunk = chunk.replace("\x1a", "")  # DOS ends a file with Ctrl-Z.
        if "#" in chunk or "!" in chunk:
            self._comment_length += sum(map(len, _COMMENTS.findall("\n" + chunk)))
            if self._comment_length > MAX_COMMENT_LENGTH:
                raise LimitError(f"a file's comments may have at most {MAX_COMMENT_LENGTH:,} characters")
            memory.require(PARSED_BYTES * self._comment_length, "keeping the comments")
        if chunk.isascii():
            return chunk
        chunk = chunk.translate(_TYPOGRAPHY)
        damaged = (line for line in chunk.split("\n") if "\ufffd" in line and line.lstrip()[0] not in "#!")
        self.has_undecoded |= not all(map(is_prose, damaged))
        return _UNDECODED.sub(lambda found: found["comment"] or " " * (found[0] == "\ufffd"), chunk)


def filled_lines(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """The offset and the stripped text of each line that is not blank. `start` is the start of a line."""
    for match in _FILLED.finditer(text, start):
        yield max(start, text.rfind("\n", start, match.start()) + 1), match[0].rstrip()


def is_prose(line: str) -> bool:
    """Whether `line` is a title or a sentence, which no format could take for cells."""
    if "$" in line or sum(letter.isalpha() or letter in "23456789" for letter in set(line)) <= 2:
        return False
    if re.match(r'"?rule\b', line, re.IGNORECASE):
        return True
    rest, cells = _CELL.subn("", line) if _WORD.search(line) else ("", 0)
    words = _WORD.findall(rest)
    has_more_words = len(words) + len(re.findall(r"\b(?:of|at|in|to|is|by)\b", rest)) >= cells
    return has_more_words and 3 * sum(map(len, words)) > len(re.sub(r'[\s,;|"=*-]+', " ", rest))
