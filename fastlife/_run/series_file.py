"""A CSV file with a row for every generation, written as the run goes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import BinaryIO

from fastlife._base.atomic import naming
from fastlife._base.errors import UsageError

_HEADER = b"generation,population\n"


class SeriesFile:
    _file: BinaryIO | None = None

    def __init__(self, path: str) -> None:
        self._path = path

    def open(self, first: int, generation: int, population: int, resumed: bool) -> None:
        """Get ready for the rows after `generation`, in a job that started at `first`."""
        row = _row(generation, population)
        length = self._length_through(first, row) if resumed else None
        if length is not None:
            os.truncate(self._path, length)  # A killed run has written rows past its last checkpoint.
        elif generation > first:
            raise UsageError(
                f"{self._path} lacks this job's populations up to its checkpoint at generation {generation}; "
                "leave out --populations, or remove the checkpoint to start again"
            )
        self._file = open(self._path, "wb" if length is None else "ab")  # noqa: SIM115
        if length is None:
            self._file.write(_HEADER + row)

    def add(self, first: int, populations: Iterable[int]) -> None:
        assert self._file
        with naming(self._path):
            self._file.write(b"".join(_row(*row) for row in enumerate(populations, first)))

    def sync(self) -> None:
        """The rows must reach the disk before a checkpoint that counts on them."""
        assert self._file
        with naming(self._path):
            self._file.flush()
            if os.path.isfile(self._path):
                os.fsync(self._file.fileno())

    def close(self) -> None:
        """Only `sync` reports rows that could not be written."""
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()

    def _length_through(self, first: int, last_row: bytes) -> int | None:
        """The bytes up to the end of `last_row`, if the file is a series that holds `first` and that row."""
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as file:
            if file.readline(len(_HEADER)) == _HEADER:
                length, start, started = len(_HEADER), b"%d," % first, False
                for line in file:
                    length, started = length + len(line), started or line.startswith(start)
                    if started and line == last_row:
                        return length
        return None


def _row(generation: int, population: int) -> bytes:
    return b"%d,%d\n" % (generation, population)
