"""The line on stderr that explains a wait for the compiler."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from fastlife._jit import store

MESSAGE = "compiling kernels for this processor; they are kept for later runs"
MESSAGE_WITHOUT_CACHE = (
    "compiling kernels for this processor, as every run will: "
    "the compile cache needs a folder that you alone can write to, such as one named by FASTLIFE_CACHE_DIR"
)
# Seconds of compiling before the library says so. A shorter wait does not look like a hang.
PATIENCE_SECONDS = 2.0


class Notice:
    """Prints its message once. The compiler's lock lets only one thread compile at a time."""

    def __init__(self) -> None:
        self._said = self._compiling = self._at_once = False
        self._seconds = 0.0

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """Within this block, print as soon as anything is compiled, even into a log. Commands do that."""
        self._said, self._at_once = False, True
        try:
            yield
        finally:
            self._at_once = False

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Mark a block that compiles. A person is told when such blocks add up to PATIENCE_SECONDS."""
        if self._at_once and not self._said:
            self._say()
        if self._said or self._compiling or not _is_watched():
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
        self._said = True
        message = MESSAGE if store.can_write() else MESSAGE_WITHOUT_CACHE
        with contextlib.suppress(OSError, ValueError):
            print(f"fastlife: {message}", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook, and not a pipe, a log or nothing at all."""
    try:
        return type(sys.stderr).__module__.startswith(("ipykernel", "marimo")) or sys.stderr.isatty()
    except (AttributeError, ValueError):
        return False


notice = Notice()
