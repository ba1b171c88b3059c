"""Keeping two commands from writing one file."""

from __future__ import annotations

import contextlib
import errno
import functools
from collections.abc import Iterator
from pathlib import Path

from fastlife._base.atomic import check_path, naming
from fastlife._base.errors import UsageError, warn


@contextlib.contextmanager
def exclusive(path: str) -> Iterator[None]:
    """Refuse `path` if another command has it. The system ends the lock when a process dies."""
    import filelock  # It is slow to import, and most commands lock nothing.

    check_path(path)
    if Path(path).exists() and not Path(path).is_file():  # Pipes and devices are meant to be shared.
        yield
        return
    # The lock has a file of its own, because each save replaces a checkpoint.
    target = Path(path).resolve()
    marker = target.with_name(f".{target.name[:200]}.lock")
    lock = filelock.FileLock(marker, blocking=False)
    with naming(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise UsageError(
                f"another fastlife command is writing {path}; wait for it to end, or name another file"
            ) from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            _warn_of_no_locks()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes no open file.
            marker.unlink()
        lock.release()


@functools.cache  # One warning serves for all the files of a command.
def _warn_of_no_locks() -> None:
    warn("this file system has no locks, so a second command that writes the same files will not be refused")
