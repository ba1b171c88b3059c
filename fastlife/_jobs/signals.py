"""Puts off a signal until a run can stop cleanly."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from fastlife._jobs.hosts import Host
from fastlife._run.run import Hook, Run

# What a user, a lost terminal or a job scheduler sends to end a process. Windows has few of them.
_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGALRM", "SIGBREAK"
ENDING_SIGNALS = tuple(signal.Signals[name] for name in _NAMES if hasattr(signal, name))


class Stop(Hook):
    """Ends the loop after the pass in which any process of the job gets a signal."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.received = self.signal = 0

    def note(self, number: int, _: object) -> None:
        self.received = max(self.received, number)

    def before(self, run: Run, limit: int) -> int:
        return 0 if self.signal else limit

    def after(self, run: Run) -> None:
        self.signal = self._host.highest(self.received)


@contextlib.contextmanager
def stop_on(host: Host, *numbers: signal.Signals) -> Iterator[Stop]:
    """Yield a hook that takes these signals in place of their usual effect.

    A repeated signal is not taken as an order to quit: `timeout` and job schedulers send one twice.
    """
    stop = Stop(host)
    with handling(stop.note, *numbers):
        yield stop


@contextlib.contextmanager
def handling(handler: Callable[[int, object], None], *numbers: signal.Signals) -> Iterator[None]:
    """Send these signals to `handler` until the block ends."""
    with contextlib.ExitStack() as stack:
        # Only the main thread gets signals. A signal that the parent ignores, as `&` does, stays ignored.
        for number in numbers if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
