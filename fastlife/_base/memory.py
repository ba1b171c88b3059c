"""How much memory this process can really have, and how to get large zeroed arrays."""

from __future__ import annotations

import contextlib
import math
import mmap
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastlife._base.errors import LimitError

PAGE = 4096
# Asking the system takes about as long as clearing this much, and Python itself needs more.
ALWAYS_AVAILABLE = 8 << 20
# Below two huge pages, the advice gains nothing and malloc is quicker than a new mapping.
MAP_FROM = 4 << 20

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
# For each cgroup version: its folder, and the names of the limit, the usage and the reclaimable file cache.
CGROUP_FILES = {
    2: ("", "memory.max", "memory.current", "inactive_file"),
    1: ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require(nbytes: int, what: str, max_memory: int | None = None) -> None:
    """Raise LimitError unless `nbytes` more bytes fit. `what` is the subject of the message."""
    if max_memory is not None and nbytes > max_memory:
        raise LimitError(f"{what} needs {describe(nbytes)}, but max_memory is {describe(max_memory)}")
    if nbytes > ALWAYS_AVAILABLE and nbytes > (free := available()):
        raise LimitError(f"{what} needs {describe(nbytes)}, but only {describe(free)} of memory is available")


def available() -> int:
    """Bytes that can still be allocated, under the machine's, the container's and the process's limits."""
    return max(0, min([shared_room(), *_rlimit_room()]))


def shared_room() -> int:
    """What the machine and the container have left, for all their processes together."""
    import psutil

    return int(min([psutil.virtual_memory().available, *_cgroup_room()]))


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A page-aligned array of zeros whose pages cost nothing until they are touched."""
    nbytes = int(math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    if nbytes < MAP_FROM:
        spare = np.zeros(nbytes + PAGE, np.uint8)
        return np.ndarray(shape, dtype, spare, -spare.ctypes.data % PAGE)
    try:
        # A private mapping, so that a forked child does not step its parent's cells.
        pages = mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY)
    except (OSError, OverflowError, MemoryError) as error:
        raise LimitError(f"the system refused {describe(nbytes)} of memory") from error
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # a kernel built without huge pages
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, pages)


def describe(nbytes: int) -> str:
    """Return a size for a message, such as '1.50GB'."""
    from tqdm import tqdm  # It is slow to import, and most programs meet no limit.

    return tqdm.format_sizeof(nbytes, "B") if nbytes < 10**21 else "more than 1000EB"


def _cgroup_room() -> Iterator[int]:
    """What is left under each limit, from this process's cgroup up to the root."""
    try:
        memberships = [line.split(":", 2) for line in CGROUP_MEMBERSHIP.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        if controllers and "memory" not in controllers.split(","):
            continue
        top, limit_file, usage_file, cache_key = CGROUP_FILES[1 if controllers else 2]
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = CGROUP_ROOT / top / level
            try:
                room = int((folder / limit_file).read_text()) - int((folder / usage_file).read_text())
            except (OSError, ValueError):  # no such level in this container, or a limit of "max"
                continue
            with contextlib.suppress(OSError, ValueError):
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                room += int(statistics.get(cache_key, 0))
            yield room


def _rlimit_room() -> Iterator[int]:
    """What is left under `ulimit -v` and `ulimit -d`, which batch schedulers set."""
    if sys.platform != "linux":
        return
    import resource

    import psutil

    for kind, usage in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            yield limit - getattr(psutil.Process().memory_info(), usage)
