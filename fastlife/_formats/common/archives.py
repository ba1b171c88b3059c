"""Zip archives: checkpoints, and patterns that were packed with their scripts or for sending."""

from __future__ import annotations

import contextlib
import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO

from fastlife._base.arguments import printable
from fastlife._base.errors import LimitError, PatternError, RuleError
from fastlife._formats.common.streams import in_memory
from fastlife._rules.places import Place

_PATTERN_EXTENSIONS = (".rle", ".gz", ".cells", ".lif", ".life", ".mc", ".mcl", ".npy", ".csv", ".json")
# Rule files and notes.
_NO_PATTERN = re.compile(
    r"\.(rule|table|tree|md|html?)$|(^|/)(readme|notes?|licen[cs]e)(\.txt)?$", re.IGNORECASE
)
# The errors that zipfile raises for a damaged archive. RuntimeError is for encryption and unknown features.
_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, OSError, RuntimeError)


@contextlib.contextmanager
def opened(file: BinaryIO) -> Iterator[zipfile.ZipFile]:
    """Open an archive. Within the block, a plain ValueError or a bad record is reported as damage."""
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except (LimitError, PatternError, RuleError):
        raise
    except (*_ERRORS, ValueError) as error:
        raise PatternError(f"the archive is damaged or was cut short: {printable(str(error))}") from None


def only_pattern(archive: zipfile.ZipFile) -> IO[bytes]:
    """The archive's one pattern file, as a stream."""
    names = archive.namelist()
    if "[Content_Types].xml" in names or "content.xml" in names:
        raise PatternError("this is an office document; save it as plain text or CSV")
    files = [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX")]
    files = [name for name in files if not _NO_PATTERN.search(name)]
    patterns = [name for name in files if name.lower().endswith(_PATTERN_EXTENSIONS) or len(files) == 1]
    if len(patterns) != 1:
        raise PatternError(
            f"the archive is no checkpoint and holds {len(patterns)} pattern files; only one can be loaded"
        )
    return archive.open(info(archive, patterns[0]))


def as_place(archive: zipfile.ZipFile) -> Place:
    """The archive as a place for rule files, which may be in any of its folders."""

    def open_file(name: str) -> IO[bytes] | None:
        member = next((each for each in archive.namelist() if each.rpartition("/")[2] == name), None)
        return archive.open(info(archive, member)) if member else None

    return Place("the archive", open_file)


def info(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    if name not in archive.namelist():
        raise ValueError(f"{name} is missing")
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PatternError(f"{printable(name)} is compressed by a method other than deflate")
    return member


def unpacked(archive: zipfile.ZipFile, name: str) -> io.BytesIO:
    with archive.open(info(archive, name)) as member:
        return in_memory(member)
