"""A text file in any common encoding and with any line ends, read in pieces."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from fastlife._base.errors import LimitError

# Comments and headers must end within this many characters. The longest rule string has four million.
HEAD_LENGTH = 1 << 23
CHUNK_LENGTH = 1 << 20
# For formats with a row on each line: room for a row of two million cells from np.savetxt.
MAX_LINE_LENGTH = 1 << 26

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What web pages and word processors put in place of plain characters. \udca0 is Latin-1's no-break space.
_TYPOGRAPHY = {
    **dict.fromkeys(map(ord, "\xa0\udca0\u2002\u2003\u2007\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"), ""),
    **dict.fromkeys(map(ord, "\u2028\u2029"), "\n"),
    ord("\u2212"): "-",
}
_LINE = re.compile("^.*", re.MULTILINE)


class Text:
    """`head` is the start of the text, in which the format is detected; `complete` says that it is all."""

    def __init__(self, stream: BinaryIO, first_bytes: bytes) -> None:
        encoding = _encoding(first_bytes)
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        self._file = io.TextIOWrapper(stream, encoding, errors)
        self.head = self._read(HEAD_LENGTH)
        self._next = self._read(CHUNK_LENGTH)
        self.complete = not self._next

    def chunks(self, start: int = 0) -> Iterator[str]:
        """The text from `start` on, cut at line ends unless a line is very long. Use it once."""
        yield self.head[start:]
        while self._next:
            yield self._next
            self._next = self._read(CHUNK_LENGTH)

    def lines(self, strip: str | None = None) -> Iterator[tuple[int, str]]:
        """Each line's number and its text after `rstrip(strip)`. Use it once."""
        number, unfinished = 1, ""
        for chunk in self.chunks():
            *finished, unfinished = (unfinished + chunk).split("\n")
            for line in finished:
                yield number, line.rstrip(strip)
                number += 1
            if len(unfinished) > MAX_LINE_LENGTH:
                raise LimitError(f"line {number}: a line has at most {MAX_LINE_LENGTH:,} characters")
        if unfinished:
            yield number, unfinished.rstrip(strip)

    def keep(self, start: int, stop: int | None = None) -> None:
        """Forget the rest of the head, without changing the numbers of the lines."""
        self.head = "\n" * self.head.count("\n", 0, start) + self.head[start:stop]

    def line_at(self, offset: int) -> int:
        return self.head.count("\n", 0, offset) + 1

    def _read(self, length: int) -> str:
        chunk = self._file.read(length)
        if len(chunk) == length:
            chunk += self._file.readline(CHUNK_LENGTH)
        chunk = chunk.replace("\x1a", "")  # DOS ends a file with Ctrl-Z.
        return chunk if chunk.isascii() else chunk.translate(_TYPOGRAPHY)


def filled_lines(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """The offset and the stripped text of each line that is not blank. `start` is the start of a line."""
    for match in _LINE.finditer(text, start):
        if line := match[0].strip():
            yield match.start(), line


def _encoding(first_bytes: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if first_bytes.startswith(mark):
            return encoding
    if re.match(b"([^\0]\0){2}", first_bytes):
        return "utf-16-le"
    return "utf-16-be" if re.match(b"(\0[^\0]){2}", first_bytes) else "utf-8"
