"""When Numba's threads may be used, without changing the host program's settings.

The workqueue layer aborts if two threads enter it at once, and GNU OpenMP kills a child that was
forked after it started. So one call at a time gets the threads, and such a child never does.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
import threading

import numba
from numba.core.compiler_lock import global_compiler_lock

from fastlife._base.arguments import as_count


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


@functools.cache
def _start_threads() -> None:
    """Starting them makes Numba settle multiprocessing's start method, which is the host's to choose."""
    with global_compiler_lock:
        chosen = multiprocessing.get_start_method(allow_none=True)
        numba.get_num_threads()
        if chosen is None:
            multiprocessing.set_start_method(None, force=True)


_in_use = threading.Lock()
# A pool's worker may import fastlife only after the fork.
_inherited = _layer() is not None and multiprocessing.parent_process() is not None


class Permit:
    """A context that says whether this call may use the threads. It never waits."""

    def __enter__(self) -> bool:
        _start_threads()
        self._granted = not _inherited and _in_use.acquire(blocking=False)
        return self._granted

    def __exit__(self, *_: object) -> None:
        if self._granted:
            _in_use.release()


def _after_fork_in_child() -> None:
    global _inherited
    _inherited = _layer() is not None
    global_compiler_lock.release()


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would wait for that thread for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=_after_fork_in_child,
    )
