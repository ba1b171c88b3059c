"""Says when Numba is compiling, and keeps that time out of the speed."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import numba
import numpy as np
from numba.core import entrypoints, event

from fastlife._cli.messages import say

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Notice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            say("compiling kernels for this processor; they are kept for later runs")

    def on_end(self, _: Any) -> None:
        """Numba requires both methods."""


@contextlib.contextmanager
def compile_notice() -> Iterator[None]:
    """One line on stderr at the first kernel that is not in the cache."""
    with event.install_listener("numba:compile", _Notice()):
        yield


class Stopwatch:
    """Adds up the time in the functions that it wraps, less that spent compiling or loading code."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._running = False
        self._compiler = event.TimingListener()

    def timed(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            if self._running:  # One wrapped function may call another.
                return function(*arguments, **keywords)
            self._running, compiling, start = True, self._compile_seconds(), time.perf_counter()
            try:
                return function(*arguments, **keywords)
            finally:
                self.seconds += time.perf_counter() - start - (self._compile_seconds() - compiling)
                self._running = False

        return call

    def __enter__(self) -> Stopwatch:
        # Numba does these at its first call, before it takes the lock, and they would swamp a short run.
        entrypoints.init_all()
        numba.typeof(np.empty(0))
        event.register("numba:compiler_lock", self._compiler)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compiler_lock", self._compiler)

    def _compile_seconds(self) -> float:
        return float(self._compiler.duration) if self._compiler.done else 0.0
