"""Compiled code on disk.

Each entry is one file, replaced atomically, so concurrent processes never see half of one. Its
checksum covers the whole package's source, so any edit or upgrade turns it into a miss. A folder
that cannot be read or written costs only the time to compile again.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import tempfile
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs

_PACKAGE = Path(__file__).resolve().parent.parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _source_stamp() -> bytes:
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


# Taken at import: a file edited later is not the code that this process compiles.
_STAMP = _source_stamp()


def folder() -> Path:
    """Where compiled code is kept."""
    if chosen := os.environ.get("FASTLIFE_CACHE_DIR"):
        return Path(chosen)
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "fastlife")
    return platformdirs.user_cache_path("fastlife")


def read(key: str) -> bytes | None:
    """The payload stored under `key` by this very source, if there is one."""
    try:
        entry = _path(key).read_bytes()
    except OSError:
        return None
    checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return payload if checksum == _checksum(key, payload) else None


def write(key: str, payload: bytes) -> None:
    """Store `payload` under `key`, if the folder allows."""
    path = _path(key)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix=".part")
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, payload) + payload)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)


def _path(key: str) -> Path:
    # The stamp is left out of the name, so that an upgrade overwrites its predecessor's entries.
    name = hashlib.sha256(f"{_PACKAGE!r} {sys.version} {key}".encode()).hexdigest()
    return folder() / name[:32]


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(_STAMP + key.encode() + payload).digest()
