"""The sizes of the processor's caches."""

from __future__ import annotations

import contextlib
import functools
from pathlib import Path

# Typical bytes of a first-level and of a last-level data cache, for systems that do not report theirs.
_FIRST_LEVEL, _LAST_LEVEL = 32 << 10, 32 << 20


@functools.cache
def data_caches() -> tuple[int, int]:
    """Bytes in a core's first-level data cache, and in its last-level one."""
    sizes = []
    with contextlib.suppress(OSError, ValueError):
        for cache in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
            if (cache / "type").read_text(encoding="utf-8").strip() != "Instruction":
                sizes.append(int((cache / "size").read_text(encoding="utf-8").strip("K\n")) << 10)
    return (min(sizes), max(sizes)) if len(sizes) > 1 else (_FIRST_LEVEL, _LAST_LEVEL)
