"""Decides when a rule is worth compiling.

The packed engines run code that is generated for each rule. The uint8 engines are several times slower,
but take a rule as data. A new rule therefore runs on a uint8 engine, until one job or all its jobs together
would take longer there than compiling. The rule then takes at most about twice the time of the better choice.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

from fastlife._engines import Engine, Problem
from fastlife._planning import readiness
from fastlife._rules import LIFE, Table, Transition

# Seconds to compile the code of a totalistic rule, with any number of states.
TOTALISTIC_SECONDS = 0.03
# Seconds to compile the code of any other rule that counts its neighbours.
WEIGHTED_SECONDS = 0.2
# Seconds to compile the code of a rule table whose circuit is as large as Life's. A larger one takes longer
# in proportion.
TABLE_SECONDS = 0.03
# Only this many rules are remembered, so that memory does not grow with the number of rules tried.
_REMEMBERED = 256


@dataclass
class _Account:
    """The cost of compiling one rule and of not compiling it, either on boards or on the plane."""

    note: str  # to write in the compile cache when the rule is compiled; empty from then on
    compile_seconds: float
    byte_seconds: float = 0.0  # that the rule has run on bytes; infinite once it is compiled


def wait_seconds(problem: Problem) -> float:
    """The seconds of compiling that a packed engine must save to be chosen.

    They are 0 once the rule is compiled, or has run for that long on a uint8 engine.
    """
    if _needs_no_account(problem.transition):
        return 0.0
    account = _account(problem.transition, problem.shape is None)
    return account.compile_seconds if account.byte_seconds < account.compile_seconds else 0.0


def is_settled(problem: Problem) -> bool:
    """Whether no pass could change how the rule is run, since it has been compiled or never will be."""
    transition = problem.transition
    return _needs_no_account(transition) or not _account(transition, problem.shape is None).note


def note_pass(kind: type[Engine], problem: Problem, seconds: float) -> None:
    """Take note that an engine has stepped a problem for so many estimated `seconds`."""
    if _needs_no_account(problem.transition):
        return
    account = _account(problem.transition, problem.shape is None)
    if kind.backend == "uint8":
        account.byte_seconds += seconds
        _note_byte_kernel(problem.shape is None)
    elif kind.backend == "packed" and account.note:
        readiness.write_note(account.note)
        account.note, account.byte_seconds = "", math.inf


@functools.lru_cache(maxsize=_REMEMBERED)
def _needs_no_account(transition: Transition) -> bool:
    return not transition.has_circuit or transition == LIFE._transition


@functools.lru_cache(maxsize=_REMEMBERED)
def _account(transition: Transition, on_plane: bool) -> _Account:
    if isinstance(transition, Table):
        seconds = TABLE_SECONDS * transition.effort
    else:
        seconds = TOTALISTIC_SECONDS if transition.is_totalistic else WEIGHTED_SECONDS
    account = _Account(f"rule {transition} {on_plane}", seconds)
    if readiness.has_note(account.note):
        account.note, account.byte_seconds = "", math.inf
    # The byte kernels take seconds to compile too. If they are not cached, a process's first rule is compiled
    # at once, since it may be the only rule.
    elif not _account.cache_info().currsize and not readiness.has_note(_byte_kernel_note(on_plane)):
        account.byte_seconds = math.inf
    return account


@functools.cache
def _note_byte_kernel(on_plane: bool) -> None:
    if not readiness.has_note(_byte_kernel_note(on_plane)):
        readiness.write_note(_byte_kernel_note(on_plane))


def _byte_kernel_note(on_plane: bool) -> str:
    return f"byte kernel {on_plane}"
