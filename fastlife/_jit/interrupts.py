"""Keeps a Ctrl-C that arrives while Numba compiles.

LLVM calls back into Python, and there, as in a finaliser, an exception is printed and dropped.
The run would go on, with a kernel that lacks its object code.
"""

from __future__ import annotations

import contextlib
import signal
import threading
import traceback
from collections.abc import Iterator
from types import FrameType

_DROPS_EXCEPTIONS = ("_raw_object_cache", "__del__")


@contextlib.contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Put off to the end a SIGINT that lands in such a function. Any other is handled at once."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return
    held = False

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal held
        callers = (caller.f_code.co_name for caller, _ in traceback.walk_stack(frame))
        held = any(name.startswith(_DROPS_EXCEPTIONS) for name in callers)
        if not held:
            previous(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if held:
            signal.raise_signal(signal.SIGINT)
