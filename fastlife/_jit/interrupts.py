"""Holds back a Ctrl-C that arrives while Numba compiles or loads code.

Much of Numba cannot take an exception at just any line. An exception in its registries ends a
generator, and with it every later compilation in the process. An exception in a callback from LLVM
is printed and dropped, and the run goes on with a kernel that lacks its object code.
"""

from __future__ import annotations

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


class _Holder:
    """A handler of SIGINT that calls the `previous` one later."""

    def __init__(self, previous: Callable[..., Any]) -> None:
        self.previous = previous
        self.pending: Callable[[], object] | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.pending = functools.partial(self.previous, number, frame)

    def deliver(self) -> None:
        pending, self.pending = self.pending, None
        if pending:
            pending()


def _handler() -> Any:
    """The handler that could interrupt this thread."""
    return signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Put off a SIGINT until `deliver` or the end of the outermost such block."""
    previous = _handler()
    if not callable(previous) or isinstance(previous, _Holder):
        yield
        return
    holder = _Holder(previous)
    signal.signal(signal.SIGINT, holder)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        holder.deliver()


def deliver() -> None:
    """Handle a SIGINT that is being held, since this is a safe place for an exception."""
    if isinstance(holder := _handler(), _Holder):
        holder.deliver()
