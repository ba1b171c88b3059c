"""How long an engine would take to get ready, so that a short run need not wait for it."""

from __future__ import annotations

import functools

from fastlife._engines import Engine, Problem
from fastlife._jit import store
from fastlife._kernels.native import host
from fastlife._rules import Transition

# Seconds to read an engine's kernels from the disk, and to generate the loop for a rule.
LOAD_SECONDS = 0.1
# Seconds to generate that loop alone, once the engine has run another rule.
RULE_SECONDS = 0.02

# Engines are known to be loaded for this many rules, so that memory does not grow with the rules tried.
_REMEMBERED = 512

_loaded: dict[str, dict[Transition, None]] = {}  # for each engine, its rules from the oldest


def startup_seconds(kind: type[Engine], problem: Problem) -> float:
    if not kind.compile_seconds:
        return 0.0
    if rules := _loaded.get(kind.__name__):
        return 0.0 if problem.transition in rules else RULE_SECONDS
    return LOAD_SECONDS if _is_compiled(kind.__name__) else kind.compile_seconds


def note_ready(kind: type[Engine], problem: Problem) -> None:
    """Take note that the engine has taken a pass."""
    if startup_seconds(kind, problem):
        if not (kind.__name__ in _loaded or _is_compiled(kind.__name__)):
            write_note(f"engine {kind.__name__}")
            _is_compiled.cache_clear()
        rules = _loaded.setdefault(kind.__name__, {})
        if len(rules) >= _REMEMBERED:
            rules.pop(next(iter(rules)), None)
        rules[problem.transition] = None


def write_note(subject: str) -> None:
    """Record in the compile cache that `subject` has been compiled."""
    store.write(__name__, f"{subject} {host()}", b"compiled")


def has_note(subject: str) -> bool:
    return bool(store.read(__name__, f"{subject} {host()}"))


@functools.cache
def _is_compiled(engine: str) -> bool:
    return has_note(f"engine {engine}")
