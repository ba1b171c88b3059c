"""Writing a file so that a kill or a full disk leaves the previous one whole."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends normally and the data is on disk."""
    with naming(path):
        if _is_stream(path):
            with open(path, "wb") as file:
                yield file
            return
        target = Path(path).resolve()  # Keep a symbolic link, and replace what it points to.
        # A file from `tempfile` would be readable by its owner alone, whatever the umask.
        temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
        try:
            with open(temporary, "xb") as file:
                with contextlib.suppress(OSError):  # There is no previous file, or the disk has no modes.
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


def check_path(path: PathLike) -> None:
    """Raise now the OSError that `atomic_write(path)` would raise on opening. Nothing is changed."""
    with naming(path):
        if not _is_stream(path):
            tempfile.TemporaryFile(dir=Path(path).resolve().parent).close()


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Make errors name the user's file, where they would name a temporary one or none."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _is_stream(path: PathLike) -> bool:
    """Whether `path` is a pipe or a device, which cannot be replaced. Refuses what cannot be written."""
    try:
        os.stat(path)
    except FileNotFoundError:
        return False
    if os.path.isdir(path):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return not os.path.isfile(path)
