"""CSV files with a row for each sampled generation, written as the run goes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import BinaryIO

from fastlife._base.atomic import naming
from fastlife._base.errors import UsageError
from fastlife._run.schedules import Schedule


class SeriesFile:
    _file: BinaryIO | None = None

    def __init__(self, path: str) -> None:
        self._path = path

    def open_populations(self, first: int, generation: int, population: int, resumed: bool) -> None:
        """Get ready for the rows after `generation`, in a job that started at `first`."""
        header, row = b"generation,population\n", _row((generation, population))
        length = self._length_through(header, first, row) if resumed else None
        if length is None and generation > first:
            raise self._gap("populations", generation)
        self._open(length, header + row)

    def open_activity(self, required: Schedule, earlier: Schedule, generation: int, resumed: bool) -> None:
        """Get ready for the rows from `generation` on.

        The file may have rows for all the `earlier` generations, and must have those that are `required`.
        """
        header = b"generation,population,activity\n"
        length = None
        if resumed and earlier:
            length = self._length_through(
                header, required[0] if required else earlier[-1], b"%d," % earlier[-1]
            )
        if length is None and required:
            raise self._gap("series", generation)
        self._open(length, header)

    def add(self, rows: Iterable[Iterable[int]]) -> None:
        assert self._file
        with naming(self._path):
            self._file.write(b"".join(map(_row, rows)))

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

    def _open(self, length: int | None, opening: bytes) -> None:
        """Go on after `length` bytes, or else start again."""
        if length is not None:
            os.truncate(self._path, length)  # A killed run has written rows past its last checkpoint.
        self._file = open(self._path, "wb" if length is None else "ab")  # noqa: SIM115
        if length is None:
            self._file.write(opening)

    def _gap(self, option: str, generation: int) -> UsageError:
        return UsageError(
            f"{self._path} lacks this job's {option} up to its checkpoint at generation {generation}; "
            f"leave out --{option}, or remove the checkpoint to start again"
        )

    def _length_through(self, header: bytes, first: int, last: bytes) -> int | None:
        """The bytes up to the end of the row that begins with `last`, if row `first` comes before."""
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as file:
            if file.readline(len(header)) == header:
                length, start, started = len(header), b"%d," % first, False
                for line in file:
                    length, started = length + len(line), started or line.startswith(start)
                    if started and line.startswith(last) and line.endswith(b"\n"):
                        return length
        return None


def _row(values: Iterable[int]) -> bytes:
    return ",".join(map(str, values)).encode() + b"\n"
