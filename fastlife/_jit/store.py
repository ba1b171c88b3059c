"""Compiled code on disk.

Each entry is one file, replaced atomically, so concurrent processes never see half of one. Its checksum
covers all the source that compiled code can use, so an edit or an upgrade turns the entry into a miss.
Without a safe folder, or a way to read the package's code, each process compiles for itself.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import marshal
import os
import pkgutil
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs

from fastlife._base.atomic import atomic_write

_PACKAGE = Path(__file__).resolve().parent.parent
# The top layers, which hold no compiled code and which no other layer imports. An edit there is no miss.
_UNCOMPILED = "_cli", "mpi", "_jobs"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Read at import: a file edited later is not the code that this process compiles.
_SOURCES = [
    path.read_bytes()
    for path in sorted(_PACKAGE.rglob("*.py"))
    if path.relative_to(_PACKAGE).parts[0] not in _UNCOMPILED
]


def folder() -> Path | None:
    """Return where compiled code is kept. A user with no home folder has no such place by default."""
    if chosen := os.environ.get("FASTLIFE_CACHE_DIR"):
        return Path(chosen)
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "fastlife")
    try:
        default = platformdirs.user_cache_path("fastlife")
    except (KeyError, RuntimeError):
        return None
    return default if default.is_absolute() else None


def can_write() -> bool:
    """Return whether code that is compiled now will be kept."""
    place = _usable_folder()
    return place is not None and os.access(place, os.W_OK)


def read(module: str, key: str) -> bytes | None:
    """Return the payload that this very source of the package stored for `module` under `key`, if any."""
    if path := _path(module, key):
        with contextlib.suppress(OSError):
            entry = path.read_bytes()
            checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            return payload if checksum == _checksum(module, key, payload) else None
    return None


def write(module: str, key: str, payload: bytes) -> None:
    """Store `payload` for `module` under `key`, if the folder allows."""
    if path := _path(module, key):
        with contextlib.suppress(OSError), atomic_write(path) as file:
            file.write(_checksum(module, key, payload) + payload)


def _path(module: str, key: str) -> Path | None:
    """Return an entry's file, or None if there is no folder or the stamp does not cover `module`."""
    package, layer, *_ = f"{module}.".split(".")
    if package != "fastlife" or layer in _UNCOMPILED or not (place := _usable_folder()):
        return None
    # A frozen program may unpack itself into a new folder every time.
    installation = sys.executable if getattr(sys, "frozen", False) else _PACKAGE
    # The stamp is left out of the name, so that an upgrade overwrites its predecessor's entries.
    return place / hashlib.sha256(f"{installation!r} {sys.version} {module} {key}".encode()).hexdigest()[:32]


def _usable_folder() -> Path | None:
    """Make the folder, and return it if no other user can put entries there: they are run as code."""
    if _stamp() and (place := folder()):
        with contextlib.suppress(OSError, KeyError):
            place.mkdir(0o700, parents=True, exist_ok=True)
            place = place.resolve()  # Another user's link could be changed after the check.
            return place if _is_private(place.stat()) else None
    return None


def _is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # Its files have no owner or mode here.
        return True
    import grp
    import pwd

    if status.st_uid != os.geteuid() or status.st_mode & stat.S_IWOTH:
        return False
    if not status.st_mode & stat.S_IWGRP:
        return True
    # Many systems give each user a group of the same name, and let it write to every new folder.
    # Group 0 is no such group, since containers put their users in it.
    group, user = grp.getgrgid(status.st_gid), pwd.getpwuid(status.st_uid).pw_name
    return status.st_gid != 0 and {group.gr_name, *group.gr_mem} == {user}


def _checksum(module: str, key: str, payload: bytes) -> bytes:
    return hashlib.sha256(_stamp() + f"{module} {key}".encode() + payload).digest()


@functools.cache
def _stamp() -> bytes:
    """Return a digest of the package's code and the compiler's version, or b"" if the code is unreadable."""
    try:
        texts = _SOURCES or list(_bytecode(sys.modules["fastlife"].__path__, "fastlife"))
    except (AttributeError, ImportError, OSError):
        return b""
    versions = f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode()
    return hashlib.sha256(b"\0".join([versions, *texts])).digest() if texts else b""


def _bytecode(folders: Iterable[str], package: str) -> Iterator[bytes]:
    """Yield the code of each module of a frozen or zipped package, which has no source files."""
    for finder, name, is_package in pkgutil.iter_modules(folders, f"{package}."):
        spec: Any = finder.find_spec(name, None)
        yield marshal.dumps(spec.loader.get_code(name), 2)  # Later versions depend on reference counts.
        if is_package:
            yield from _bytecode(spec.submodule_search_locations, name)
