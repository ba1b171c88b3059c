"""Looking at the start of a stream that may not be able to rewind, such as a pipe."""

from __future__ import annotations

import io
import json
import sys
from typing import IO, Any, BinaryIO, TextIO

from fastlife._base import memory

# Bytes at the start of a file that are enough to recognise every binary format.
SIGNATURE_BYTES = 16
# Bytes that are read at a time, so that the memory can be checked as a file is unpacked.
_PIECE_BYTES = 1 << 22


def peek(stream: IO[bytes]) -> tuple[bytes, BinaryIO]:
    """The first bytes, and a stream that starts with them again. Closing it leaves `stream` open."""
    first = b""
    while len(first) < SIGNATURE_BYTES and (more := stream.read(SIGNATURE_BYTES - len(first))):
        first += more
    return first, io.BufferedReader(_Replay(first, stream))


def as_text(stream: IO[bytes]) -> TextIO:
    """The rest of `stream` as UTF-8, UTF-16 or UTF-32, with any line ends. Other bytes become U+FFFD."""
    first, stream = peek(stream)
    return io.TextIOWrapper(stream, json.detect_encoding(first), errors="replace")


def in_memory(stream: IO[bytes]) -> io.BytesIO:
    """Copy the rest of `stream` to memory. Its size is checked as it grows, since it may be compressed."""
    copy = io.BytesIO()
    while piece := stream.read(_PIECE_BYTES):
        copy.write(piece)
        memory.require(copy.tell() * 5 // 4, "the unpacked file", held=copy.tell())
    copy.seek(0)
    return copy


class StringReader:
    """Reads a string with any line ends. StringIO would first copy it, at four bytes a character."""

    def __init__(self, text: str) -> None:
        if "\r" in text:
            memory.require(2 * sys.getsizeof(text), "changing the line ends of the text")
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._text, self._position = text, 0

    def read(self, size: int) -> str:
        piece = self._text[self._position : self._position + size]
        self._position += len(piece)
        return piece

    def readline(self, size: int) -> str:
        end = self._text.find("\n", self._position, self._position + size)
        return self.read(size if end < 0 else end + 1 - self._position)


class _Replay(io.RawIOBase):
    def __init__(self, first: bytes, rest: IO[bytes]) -> None:
        self._first, self._rest = first, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._first[: len(buffer)] or self._rest.read(min(len(buffer), _PIECE_BYTES))
        self._first = self._first[len(data) :]
        buffer[: len(data)] = data
        return len(data)
