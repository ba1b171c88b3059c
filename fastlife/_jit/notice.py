"""Says, once, that a long wait is for the compiler, if a person is there to read it."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

MESSAGE = "compiling kernels for this processor; they are kept for later runs"
# A shorter wait does not look like a hang.
PATIENCE_SECONDS = 2.0


class Notice:
    """Adds up the time spent compiling. The compiler's lock keeps it to one thread at a time."""

    def __init__(self) -> None:
        self.said = False
        self._seconds, self._compiling = 0.0, False

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        if self.said or self._compiling or not _is_watched():
            yield
            return
        # LLVM does not return to Python for seconds at a time, so another thread keeps the time.
        timer = threading.Timer(PATIENCE_SECONDS - self._seconds, self._say)
        self._compiling, start = True, time.perf_counter()
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            self._compiling = False
            self._seconds += time.perf_counter() - start

    def _say(self) -> None:
        self.said = True
        with contextlib.suppress(OSError, ValueError):
            print(f"fastlife: {MESSAGE}", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook, and not a pipe, a log or nothing at all."""
    try:
        return type(sys.stderr).__module__.startswith(("ipykernel", "marimo")) or sys.stderr.isatty()
    except (AttributeError, ValueError):
        return False


notice = Notice()
