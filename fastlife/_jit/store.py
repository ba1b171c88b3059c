"""Compiled code on disk.

Each entry is one file, replaced atomically, so concurrent processes never see half of one. Its
checksum covers the module that the code came from and all that this imports, so an edit or upgrade
of those turns it into a miss.
Having no folder that can be written, or no way to tell whether a module has changed, costs only the
time to compile again.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import marshal
import os
import re
import sys
from pathlib import Path
from types import CodeType

import llvmlite
import numba
import numpy as np
import platformdirs

from fastlife._base.atomic import atomic_write

_PACKAGE = Path(__file__).resolve().parent.parent
_JIT = "fastlife._jit"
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


def folder() -> Path | None:
    """Where compiled code is kept. A user with no home folder has no such place by default."""
    if chosen := os.environ.get("FASTLIFE_CACHE_DIR"):
        return Path(chosen)
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "fastlife")
    try:
        default = platformdirs.user_cache_path("fastlife")
    except (KeyError, RuntimeError):
        return None
    return default if default.is_absolute() else None


def read(module: str, key: str) -> bytes | None:
    """The payload stored under `key` by this very source of `module`, if there is one."""
    if path := _path(module, key):
        with contextlib.suppress(OSError):
            entry = path.read_bytes()
            checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            return payload if checksum == _checksum(module, key, payload) else None
    return None


def write(module: str, key: str, payload: bytes) -> None:
    """Store `payload` under `key`, if the folder allows."""
    if path := _path(module, key):
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(_checksum(module, key, payload) + payload)


def _path(module: str, key: str) -> Path | None:
    place = folder()
    if place is None or not _stamp(module):
        return None
    # A frozen program may unpack itself into a new folder every time.
    installation = sys.executable if getattr(sys, "frozen", False) else _PACKAGE
    # The stamp is left out of the name, so that an upgrade overwrites its predecessor's entries.
    return place / hashlib.sha256(f"{installation!r} {sys.version} {module} {key}".encode()).hexdigest()[:32]


def _checksum(module: str, key: str, payload: bytes) -> bytes:
    return hashlib.sha256(_stamp(module) + key.encode() + payload).digest()


@functools.cache
def _stamp(module: str) -> bytes:
    """A digest of `module` and all that it imports from the package. Empty if any of that is unknown."""
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode())
    texts, pending = {}, {module}
    while pending:
        name = pending.pop()
        texts[name], imported = _from_source(name) if name in _SOURCES else _from_bytecode(name)
        if name.startswith(_JIT):  # What the compiler's own helpers import is never compiled.
            imported = {other for other in imported if other.startswith(_JIT)}
        pending |= imported - texts.keys()
    for name in sorted(texts):
        digest.update(texts[name])
    return digest.digest() if all(texts.values()) else b""


@functools.cache
def _from_source(module: str) -> tuple[bytes, set[str]]:
    """A module's text, and the modules that it takes names from, in the one form that a test allows."""
    found = set()
    for parent, names in _IMPORT.findall(_SOURCES[module]):
        for name in re.findall(r"(\w+)(?: as \w+)?", names.decode()):
            child = f"{parent.decode()}.{name}"
            found.add(child if child in _SOURCES else parent.decode())
    return _SOURCES[module] + b"\n", found


@functools.cache
def _from_bytecode(module: str) -> tuple[bytes, set[str]]:
    """The same for a frozen or zipped program, which has no source files."""
    try:
        code: CodeType = sys.modules[module].__spec__.loader.get_code(module)  # type: ignore[union-attr]
        parents = {name for name in code.co_names if name.startswith("fastlife.")}
    except (AttributeError, ImportError, KeyError, OSError):
        return b"", set()
    children = {f"{parent}.{name}" for parent in parents for name in code.co_names}
    # Later versions of the format depend on reference counts.
    return marshal.dumps(code, 2), (parents | children) & sys.modules.keys()
