"""How long an engine would take to get ready, so that a short run need not wait for it."""

from __future__ import annotations

import functools

from fastlife._engines import Engine, Problem
from fastlife._jit import store
from fastlife._kernels.native import host
from fastlife._rules import Transition

# To read an engine's kernels from the disk, and to generate the loop for a rule.
LOAD_SECONDS = 0.1

# Engines are known to be loaded for this many rules, so that memory does not grow with the rules tried.
_REMEMBERED = 512

_loaded: dict[tuple[str, Transition], None] = {}  # oldest first


def startup_seconds(kind: type[Engine], problem: Problem) -> float:
    if not kind.compile_seconds or (kind.__name__, problem.transition) in _loaded:
        return 0.0
    return LOAD_SECONDS if _is_compiled(kind.__name__) else kind.compile_seconds


def note_ready(kind: type[Engine], problem: Problem) -> None:
    """Take note that the engine has taken a pass."""
    if startup_seconds(kind, problem):
        if not _is_compiled(kind.__name__):
            write_note(f"engine {kind.__name__}")
            _is_compiled.cache_clear()
        if len(_loaded) >= _REMEMBERED:
            _loaded.pop(next(iter(_loaded)), None)
        _loaded[kind.__name__, problem.transition] = None


def write_note(subject: str) -> None:
    """Record in the compile cache that `subject` has been compiled."""
    store.write(__name__, f"{subject} {host()}", b"compiled")


def has_note(subject: str) -> bool:
    return bool(store.read(__name__, f"{subject} {host()}"))


@functools.cache
def _is_compiled(engine: str) -> bool:
    return any(name == engine for name, _ in _loaded) or has_note(f"engine {engine}")
