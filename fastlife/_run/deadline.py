"""Enforces the `timeout=` of a call.

A deadline belongs to the thread that makes the call, so every run within the call obeys it, those of a
census included. Work that takes long outside a run's loop calls `check_deadline` as it goes.
"""

from __future__ import annotations

import contextlib
import functools
import numbers
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from numba.core import event

from fastlife._base.arguments import quote
from fastlife._base.errors import BoardError, LimitError
from fastlife._jit.internals import start_numba


class TimeLimitError(LimitError, TimeoutError):
    """A call has passed its `timeout`. Users catch it by either of its bases."""


class Deadline(NamedTuple):
    seconds: float
    start: float  # on the `working_clock`

    @classmethod
    def of(cls, timeout: Any) -> Deadline:
        """Check the user's `timeout`, and return the deadline that is so many seconds from now."""
        if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real) or not float(timeout) >= 0:
            raise BoardError(f"timeout must be a number of seconds, 0 or more, not {quote(timeout)}")
        return cls(float(timeout), working_clock())

    def has_passed(self) -> bool:
        return working_clock() - self.start >= self.seconds

    def error(self) -> TimeLimitError:
        return TimeLimitError(f"the call did not finish within its timeout of {self.seconds:g} s")


_DEADLINE: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextlib.contextmanager
def time_limit(timeout: Any) -> Iterator[None]:
    """Within this block, `check_deadline` raises once `timeout` seconds have passed. None sets no limit."""
    token = _DEADLINE.set(None if timeout is None else Deadline.of(timeout))
    try:
        yield
    finally:
        _DEADLINE.reset(token)


def check_deadline() -> None:
    """Raise TimeLimitError if the call is out of time. A handler of LimitError must let that through."""
    if (deadline := _DEADLINE.get()) and deadline.has_passed():
        raise deadline.error()


def working_clock() -> float:
    """Seconds on a clock that stands still while this thread compiles or loads code, or waits to."""
    compiler = _compiler_clock()
    return time.perf_counter() - compiler.seconds


class _CompilerClock(threading.local, event.Listener):  # type: ignore[misc]
    """Adds up, for each thread, the seconds that it holds or waits for Numba's compiler lock."""

    seconds, _depth, _started = 0.0, 0, 0.0

    def on_start(self, _: object) -> None:
        if not self._depth:
            self._started = time.perf_counter()
        self._depth += 1

    def on_end(self, _: object) -> None:
        if self._depth == 1:
            self.seconds += time.perf_counter() - self._started
        self._depth = max(self._depth - 1, 0)  # Another thread may have been compiling before this listened.


@functools.cache
def _compiler_clock() -> _CompilerClock:
    start_numba()
    event.register("numba:compiler_lock", clock := _CompilerClock())
    return clock
