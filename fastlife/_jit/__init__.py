"""Numba, made safe for a library: a cache that is never stale and threads that share a process."""

from fastlife._jit.decorators import DISABLED, callee, inline, kernel, lean_kernel, plain_loops
from fastlife._jit.threads import launch_seconds, thread_count

__all__ = [
    "DISABLED",
    "callee",
    "inline",
    "kernel",
    "launch_seconds",
    "lean_kernel",
    "plain_loops",
    "thread_count",
]
