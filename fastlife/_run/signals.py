"""Putting off a signal until a run can stop cleanly."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def deferred(*numbers: signal.Signals) -> Iterator[list[int]]:
    """Yield a list that collects these signals in place of their usual effect.

    A repeated signal is not taken as an order to quit: `timeout` and job schedulers send one twice.
    """
    received: list[int] = []
    with contextlib.ExitStack() as stack:
        # Only the main thread gets signals, and one that the parent ignores, as `&` does, stays ignored.
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                previous = signal.signal(number, lambda number, _: received.append(number))
                stack.callback(signal.signal, number, previous)
        yield received
