"""Says when Numba is compiling."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import event

from fastlife._cli.messages import say
from fastlife._jit.notice import MESSAGE, notice


class _Notice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            say(MESSAGE)

    def on_end(self, _: Any) -> None:
        """Numba requires both methods."""


@contextlib.contextmanager
def compile_notice() -> Iterator[None]:
    """One line on stderr at the first kernel that is not in the cache, even into a log."""
    notice.said = True  # so that the library does not repeat it
    with event.install_listener("numba:compile", _Notice()):
        yield
