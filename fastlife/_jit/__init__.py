"""Numba, made safe for a library: a cache that is never stale and threads that share a process."""

from numba import prange

from fastlife._jit.decorators import inline, kernel, lean_kernel, parallel
from fastlife._jit.threads import launch_seconds, thread_count

__all__ = ["inline", "kernel", "launch_seconds", "lean_kernel", "parallel", "prange", "thread_count"]
