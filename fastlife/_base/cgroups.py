"""Reads the limits that a container or a batch scheduler sets on this process's cgroup and its parents."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
# For each cgroup version: the names of the limit and the usage, and the prefix of the statistics that count.
_MEMORY_FILES = {
    2: ("memory.max", "memory.current", ""),
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
# The statistics of the file cache, which the kernel drops when the memory is wanted.
_CACHE = "active_file", "inactive_file"
# For each cgroup version: the files that hold the microseconds of processor time allowed, and their period.
_PROCESSOR_FILES = {2: ["cpu.max"], 1: ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}

_read = functools.partial(Path.read_text, encoding="utf-8")


def memory_room() -> Iterator[int]:
    """The bytes that are left under each limit."""
    for version, folder in _folders("memory"):
        limit_file, usage_file, prefix = _MEMORY_FILES[version]
        try:
            room = int(_read(folder / limit_file)) - int(_read(folder / usage_file))
        except (OSError, ValueError):  # no such level in this container, or a limit of "max"
            continue
        with contextlib.suppress(OSError, ValueError):
            statistics = dict(line.split() for line in _read(folder / "memory.stat").splitlines())
            room += sum(int(statistics.get(prefix + name, 0)) for name in _CACHE)
        yield room


@functools.cache
def processor_quota() -> int | None:
    """How many cores it takes to use all the processor time that is allowed, if there is a limit."""
    quotas = []
    for version, folder in _folders("cpu"):
        with contextlib.suppress(OSError, ValueError):
            text = " ".join(_read(folder / name) for name in _PROCESSOR_FILES[version])
            allowed, period = map(int, text.split())
            quotas += [math.ceil(allowed / period)] if allowed > 0 else []
    return min(quotas, default=None)


def _folders(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and the folder of each cgroup above this process, in which `controller` may set limits."""
    try:
        memberships = [line.split(":", 2) for line in _read(MEMBERSHIP).splitlines()]
    except OSError:
        return
    for _, controllers, group in memberships:
        if not controllers or controller in controllers.split(","):
            own, top = Path(group.lstrip("/")), ROOT / controller if controllers else ROOT
            yield from ((1 if controllers else 2, top / level) for level in (own, *own.parents))
