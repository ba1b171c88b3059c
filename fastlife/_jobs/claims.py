"""Decides, for every command, whether a file may be written."""

from __future__ import annotations

import contextlib
import enum
import errno
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fastlife._base.atomic import check_path, naming
from fastlife._base.errors import UsageError, warn
from fastlife._formats.arrays.checkpoint import metadata_in
from fastlife._jobs import checkpoints, search_files, sweep_files
from fastlife._rules.places import RULE_EXTENSIONS

# Bytes at the start of a file that say whether it is from a sweep or a search. A rule may take many of them.
_OPENING_BYTES = 1 << 16
_RULE_KEYWORD = re.compile(rb"@RULE|n_states|num_states", re.IGNORECASE)
# How a rule file begins, after any comments. This finds one behind a link with another extension.
_RULE_OPENING = re.compile(rb"(\s*#.*\n)*\s*(@RULE|n_states|num_states|neighborhood:)")


class Kind(enum.Enum):
    """What a file holds, in the words of a message."""

    GRID = "a grid"
    PICTURE = "a picture"
    SERIES = "a series"
    CENSUS = "a census"
    BENCHMARK = "a benchmark"
    RULES = "a list of rules"
    # A job resumes from each of these kinds, and itself refuses the file of another job of that kind.
    CHECKPOINT = "the checkpoint of a job"
    SEARCH = "a search of soups"
    SWEEP = "a sweep"


class Claims(contextlib.ExitStack):
    """The inputs and outputs of one command. Until it is closed, no other command may write the outputs."""

    def __init__(self) -> None:
        super().__init__()
        self._inputs: list[tuple[os.stat_result, Kind]] = []
        self._outputs: list[tuple[str, Kind]] = []

    def reads(self, file: str | int, kind: Kind) -> None:
        """Take note of an input, by its path or descriptor. A missing one is its reader's to report."""
        if os.path.isfile(file):
            self._inputs.append((os.stat(file), kind))

    def claim(self, option: str, path: str | None, kind: Kind) -> None:
        """Lock the file that `option` names, if any, or raise if it may not be written. Nothing is written.

        Any file may be replaced, except one that another command holds, one from which another job
        resumes, a rule file, and an input that would become something of another kind.
        """
        if path is None:
            return
        claimed = [other for place, other in self._outputs if same_place(place, path)]
        read = [other for status, other in self._inputs if _is_file(path, status)]
        if _is_rule_file(path):  # The command may not have named the file, and still find its rule there.
            raise UsageError(f"{option} would overwrite {path}, which holds a rule table")
        is_grown = kind in (Kind.SERIES, Kind.SWEEP)  # row by row, so that two writers would mix their rows
        if (claimed and is_grown) or not all(_are_alike(kind, other) for other in claimed + read):
            raise UsageError(f"{option} would overwrite {path}, which the command also uses")
        if claimed:
            return
        self.enter_context(_locked(path))
        self._outputs.append((path, kind))
        if not read and (held := _resumable_kind(path)) and held is not kind:
            raise UsageError(
                f"{path} holds {held.value}, which can be resumed; remove it, or name another file"
            )


def same_place(first: str, second: str) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    is_linked = os.path.exists(first) and _is_file(second, os.stat(first))
    return is_linked or os.path.realpath(first) == os.path.realpath(second)


def _is_file(path: str, status: os.stat_result) -> bool:
    return os.path.isfile(path) and os.path.samestat(os.stat(path), status)


def _is_rule_file(path: str) -> bool:
    if os.path.realpath(path).lower().endswith(RULE_EXTENSIONS):
        return bool(_RULE_KEYWORD.search(_opening(path)))
    return bool(_RULE_OPENING.match(_opening(path)))


def _are_alike(first: Kind, second: Kind) -> bool:
    return first is second or {first, second} == {Kind.GRID, Kind.CHECKPOINT}


def _resumable_kind(path: str) -> Kind | None:
    """The kind of job that could go on from `path`, going by its content."""
    if not (opening := _opening(path)):
        return None
    if search_files.OPENING.match(opening):
        return Kind.SEARCH
    if sweep_files.OPENING.match(opening):
        return Kind.SWEEP
    return Kind.CHECKPOINT if checkpoints.JOB in metadata_in(path) else None


def _opening(path: str) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb") as file:
        return file.read(_OPENING_BYTES)


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """Lock `path` for the block, or raise if another command holds it. A process's lock ends when it dies."""
    import filelock  # filelock is slow to import, and many commands write nothing.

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
