"""Writing a file so that a kill or a full disk leaves the previous one whole."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_OPEN_FILES = "/proc/self/fd"


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only if the block ends normally and the data reached the disk."""
    with _naming(path):
        if _is_stream(path):
            with open(path, "wb") as file:
                yield file
            return
        target = os.path.realpath(path)  # Keep a symbolic link, and replace what it points to.
        with _temporary_beside(target) as (file, temporary):
            with contextlib.suppress(OSError):  # There is no previous file, or the disk has no modes.
                shutil.copymode(target, temporary if file.name == temporary else _address(file))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if file.name != temporary:
                _give_name(file, temporary)
            file.close()
            os.replace(temporary, target)
        _sync_folder(os.path.dirname(target))


def check_path(path: PathLike) -> None:
    """Raise now the OSError that `atomic_write(path)` would raise on opening. Nothing is changed."""
    with _naming(path):
        if not _is_stream(path):
            with _temporary_beside(os.path.realpath(path)):
                pass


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


@contextlib.contextmanager
def _temporary_beside(target: str) -> Iterator[tuple[BinaryIO, str]]:
    """An open file, and the name that it has or is to be given."""
    folder, name = os.path.split(target)
    # Part of the name tells the user whose leftover this is; all of it might be too long for the disk.
    temporary = os.path.join(folder, f".{name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with _nameless_file(folder) or open(temporary, "xb") as file:
            yield file, temporary
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def _nameless_file(folder: str) -> BinaryIO | None:
    """A file that a kill cannot leave behind. Only Linux has them, and not on every disk."""
    if sys.platform == "linux" and os.path.isdir(_OPEN_FILES):
        with contextlib.suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "wb")
    return None


def _address(file: BinaryIO) -> str:
    return f"{_OPEN_FILES}/{file.fileno()}"


def _give_name(file: BinaryIO, name: str) -> None:
    try:
        # Only when it is given a descriptor does os.link follow the address. The absolute path ignores it.
        os.link(_address(file), name, src_dir_fd=file.fileno())
    except OSError:  # Hard links are forbidden here.
        with open(file.fileno(), "rb", closefd=False) as data, open(name, "xb") as copy:
            shutil.copymode(_address(file), name)
            data.seek(0)
            shutil.copyfileobj(data, copy)
            copy.flush()
            os.fsync(copy.fileno())


@contextlib.contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Make errors name the user's file, not the temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _sync_folder(folder: str) -> None:
    """Make the rename survive a power cut. Windows and some network disks cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
