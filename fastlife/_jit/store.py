"""Compiled code on disk.

Each entry is one file, replaced atomically, so concurrent processes never see half of one. Its
checksum covers the module that the code came from and all that this imports, so an edit or upgrade
of those turns it into a miss.
A folder that cannot be read or written costs only the time to compile again.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs

_PACKAGE = Path(__file__).resolve().parent.parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_IMPORT = re.compile(rb"^ *from (fastlife[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _read_sources() -> dict[str, bytes]:
    """The text of each module, by its full name."""
    sources = {}
    for path in _PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts)
        sources[name.removesuffix(".__init__")] = path.read_bytes()
    return sources


# Read at import: a file edited later is not the code that this process compiles.
_SOURCES = _read_sources()


def folder() -> Path:
    """Where compiled code is kept."""
    if chosen := os.environ.get("FASTLIFE_CACHE_DIR"):
        return Path(chosen)
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "fastlife")
    return platformdirs.user_cache_path("fastlife")


def read(module: str, key: str) -> bytes | None:
    """The payload stored under `key` by this very source of `module`, if there is one."""
    try:
        entry = _path(module, key).read_bytes()
    except OSError:
        return None
    checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return payload if checksum == _checksum(module, key, payload) else None


def write(module: str, key: str, payload: bytes) -> None:
    """Store `payload` under `key`, if the folder allows."""
    path = _path(module, key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix=".part")
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(module, key, payload) + payload)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)


def _path(module: str, key: str) -> Path:
    # The stamp is left out of the name, so that an upgrade overwrites its predecessor's entries.
    name = hashlib.sha256(f"{_PACKAGE!r} {sys.version} {module} {key}".encode()).hexdigest()
    return folder() / name[:32]


def _checksum(module: str, key: str, payload: bytes) -> bytes:
    return hashlib.sha256(_stamp(module) + key.encode() + payload).digest()


@functools.cache
def _stamp(module: str) -> bytes:
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode())
    needed, pending = set(), {module} & _SOURCES.keys()
    while pending:
        needed.add(name := pending.pop())
        pending |= _imports(name) - needed
    for name in sorted(needed):
        digest.update(_SOURCES[name])
    return digest.digest()


@functools.cache
def _imports(module: str) -> frozenset[str]:
    """The modules that `module` takes names from. A test holds the package to this one form of import."""
    found = set()
    for parent, names in _IMPORT.findall(_SOURCES[module]):
        for name in re.findall(r"(\w+)(?: as \w+)?", names.decode()):
            child = f"{parent.decode()}.{name}"
            found.add(child if child in _SOURCES else parent.decode())
    return frozenset(found)
