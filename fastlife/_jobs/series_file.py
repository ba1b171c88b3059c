"""CSV files with a row for each sampled generation, written as the run goes."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from fastlife._base.atomic import naming
from fastlife._base.errors import UsageError
from fastlife._run.schedules import between

# A row of ours is shorter than this many bytes, even at a generation of thousands of digits.
_LONGEST_ROW = 1 << 16


class SeriesFile:
    """The file of --populations or, with a `lag`, of --series.

    A checkpoint holds the `checksum` of the rows before its generation, which identifies the job's file.
    """

    _file: BinaryIO | None = None

    def __init__(self, path: str, every: int | str = 1, lag: int = 0) -> None:
        self.path, self.every, self.lag = path, every, lag
        self.option = "series" if lag else "populations"
        self._header = b"generation,population,activity\n" if lag else b"generation,population\n"
        self._kept = 0  # bytes of the file on disk that the job goes on from
        self._checksum = zlib.crc32(f"{every} {lag}".encode())  # of the rows before the last
        self._last_row = b""

    def resume(self, first: int, generation: int, checksum: object, populations: Mapping[int, int]) -> None:
        """Check that the file belongs to a job that has gone from `first` to `generation`, without writing.

        Without a `checksum`, the file is identified by the `populations` of a few generations.
        """
        required = between(first, generation - 1, self.every)
        if not (os.path.isfile(self.path) and os.path.getsize(self.path)):
            is_ours = not required
        else:
            with open(self.path, "rb") as file:
                start = self._read(file, generation, populations)
            if start is None or start >= generation:
                is_ours = start is not None and not required
            elif checksum is None:
                is_ours = self.lag <= 1 and (not required or start <= required[0])
            else:
                is_ours = checksum == self._checksum
        if not is_ours:
            settings = ", with this --series-every and --lag" if self.lag else ""
            remedy = "remove the checkpoint to start again" if required else "name another file"
            raise UsageError(
                f"{self.path} lacks this job's {self.option} up to its checkpoint at generation {generation}"
                f"{settings}; leave out --{self.option}, or {remedy}"
            )

    def open(self) -> None:
        if self._kept:
            os.truncate(self.path, self._kept)  # A killed run has written rows past its last checkpoint.
        self._file = open(self.path, "ab" if self._kept else "wb")  # noqa: SIM115
        if not self._kept:
            self._file.write(self._header)

    def add(self, rows: Iterable[Iterable[int]]) -> None:
        assert self._file
        *earlier, last = (",".join(map(str, row)).encode() + b"\n" for row in rows)
        with naming(self.path):
            self._file.write(b"".join([*earlier, last]))
        self._checksum = zlib.crc32(b"".join([self._last_row, *earlier]), self._checksum)
        self._last_row = last

    def checksum(self, generation: int) -> int:
        """The checksum of the settings and the rows before `generation`, which the run has just reached."""
        is_early = not self._last_row.startswith(b"%d," % generation)
        return zlib.crc32(self._last_row, self._checksum) if is_early else self._checksum

    def sync(self) -> None:
        """Force the rows to the disk, as must be done before saving a checkpoint that counts on them."""
        assert self._file
        with naming(self.path):
            self._file.flush()
            if os.path.isfile(self.path):
                os.fsync(self._file.fileno())

    def close(self) -> None:
        """Close the file, ignoring errors. Only `sync` reports rows that could not be written."""
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()

    def _read(self, file: BinaryIO, generation: int, populations: Mapping[int, int]) -> int | None:
        """Keep the rows before `generation`, and return the first row's generation.

        Returns None unless the rows follow the schedule all the way there, and have the `populations`.
        """
        if file.readline(_LONGEST_ROW) != self._header:
            return None
        self._kept, row = file.tell(), file.readline(_LONGEST_ROW)
        if not row.endswith(b"\n"):
            return generation
        if not (digits := row.partition(b",")[0]).isdigit():
            return None
        start = int(digits)
        if start > generation and between(generation, start - 1, self.every):
            return None
        for wanted in between(start, generation, self.every):
            opening = b"%d," % wanted
            if not (row.startswith(opening) and row.endswith(b"\n")):
                return start if wanted == generation else None
            if wanted in populations and row.rstrip().split(b",")[1] != b"%d" % populations[wanted]:
                return None
            if wanted < generation:
                self._kept, self._checksum = self._kept + len(row), zlib.crc32(row, self._checksum)
                row = file.readline(_LONGEST_ROW)
        return start if between(start, start, self.every) else None
