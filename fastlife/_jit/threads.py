"""When Numba's threads may be used, without changing the host program's settings.

GNU OpenMP kills a child that was forked after it started, so such a child never gets the threads.
"""

from __future__ import annotations

import multiprocessing
import os
from pathlib import Path

import numba

from fastlife._base.arguments import as_count
from fastlife._jit import interrupts
from fastlife._jit.internals import compiler_lock

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


def thread_count(threads: int | None) -> int:
    """How many workers to use for the caller's `threads` argument."""
    most: int = numba.config.NUMBA_NUM_THREADS
    return most if threads is None else min(as_count(threads, "threads", 1), most)


def launch_seconds() -> float:
    """About how long it takes to start the threads on a loop, and wait for them."""
    return 1e-4 if _layer() == "workqueue" else 2e-6


def _layer() -> str | None:
    """Numba's threading layer, if it has started one."""
    try:
        return str(numba.threading_layer())
    except ValueError:
        return None


def start() -> None:
    """Starting them makes Numba settle multiprocessing's start method, which is the host's to choose."""
    with interrupts.held(), compiler_lock:
        chosen = multiprocessing.get_start_method(allow_none=True)
        numba.get_num_threads()
        if chosen is None:
            multiprocessing.set_start_method(None, force=True)


def _was_forked() -> bool:
    """Whether this process began as a copy of another. Only Linux says, and only there does it matter."""
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:
        return False
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)


# A child may import fastlife only after the fork. Then it cannot tell who started the threads.
_inherited = _layer() is not None and _was_forked()


def usable() -> bool:
    """Whether this process may use the threads."""
    return not _inherited


def _after_fork_in_child() -> None:
    global _inherited
    _inherited = _layer() is not None
    compiler_lock.release()


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread for ever.
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=_after_fork_in_child,
    )
