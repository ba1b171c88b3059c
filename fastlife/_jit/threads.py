"""When Numba's threads may be used, without changing the host program's settings.

GNU OpenMP kills or hangs a child that was forked after it started, whether for Numba or for another
library such as PyTorch. Such a child therefore never gets the threads.
"""

from __future__ import annotations

import contextlib
import ctypes
import multiprocessing
import os
import sys
from pathlib import Path

import numba

from fastlife._base import cgroups
from fastlife._base.arguments import as_count
from fastlife._jit import interrupts
from fastlife._jit.internals import compiler_lock

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


def thread_count(threads: int | None) -> int:
    """How many workers to use for the caller's `threads` argument."""
    most: int = numba.config.NUMBA_NUM_THREADS
    if threads is not None:
        return min(as_count(threads, "threads", 1), most)
    quota = cgroups.processor_quota()
    return most if quota is None or "NUMBA_NUM_THREADS" in os.environ else min(quota, most)


def launch_seconds() -> float:
    """About how long it takes to start the threads on a loop, and wait for them."""
    return 1e-4 if _layer() == "workqueue" else 2e-6


def _layer() -> str | None:
    """Numba's threading layer, if it has started one."""
    try:
        return str(numba.threading_layer())
    except ValueError:
        return None


def _openmp_libraries() -> list[ctypes.CDLL]:
    """The copies of OpenMP that Numba would share: one with global symbols, as PyTorch's, and GNU's own."""
    libraries = []
    for name in (None, "libgomp.so.1") if sys.platform != "win32" else ():
        with contextlib.suppress(OSError):
            libraries.append(ctypes.CDLL(name, os.RTLD_NOLOAD))
    return [library for library in libraries if hasattr(library, "omp_get_max_threads")]


def _may_have_started() -> bool:
    """Whether the threads may have run. OpenMP does not say if another library has used it."""
    return _layer() is not None or bool(_openmp_libraries())


def start() -> None:
    """Start the threads, and restore the host program's settings.

    Numba changes multiprocessing's start method, and OpenMP's number of threads (numba#9387).
    """
    with interrupts.held(), compiler_lock:
        chosen = multiprocessing.get_start_method(allow_none=True)
        counts = [(library, library.omp_get_max_threads()) for library in _openmp_libraries()]
        numba.get_num_threads()
        for library, count in counts:
            library.omp_set_num_threads(count)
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
_inherited = _was_forked() and _may_have_started()


def usable() -> bool:
    """Whether this process may use the threads."""
    return not _inherited


def _after_fork_in_child() -> None:
    global _inherited
    _inherited = _may_have_started()
    compiler_lock.release()


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread for ever.
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=_after_fork_in_child,
    )
