"""The lock of a run, and what becomes of it in a forked child.

A child has only the thread that forked. If another thread held a run's lock, nothing will release it,
and the cells may be half stepped.
"""

from __future__ import annotations

import os
import threading
import weakref
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from fastlife._base import memory
from fastlife._base.errors import FastlifeError

Lock = AbstractContextManager[Any]

# The owners of all locks. Every small grid is one, and a WeakSet adds and drops several times slower.
_owners: set[weakref.ref[Any]] = set()


def new_lock(owner: Any, max_memory: int | None) -> Lock:
    """A reentrant lock, to be kept as `owner.lock`. Whoever holds the lock keeps to `max_memory`."""
    _owners.add(weakref.ref(owner, _owners.discard))
    return threading.RLock() if max_memory is None else _LimitingLock(max_memory)


class _LimitingLock(AbstractContextManager[None]):
    """A reentrant lock that applies `max_memory` while it is held."""

    def __init__(self, max_memory: int) -> None:
        self._lock, self._max_memory = threading.RLock(), max_memory
        self._held: list[ExitStack] = []  # one for each time that the holder has entered
        self.acquire, self.release = self._lock.acquire, self._lock.release

    def __enter__(self) -> None:
        with ExitStack() as stack:
            stack.enter_context(self._lock)
            stack.enter_context(memory.limited(self._max_memory))
            self._held.append(stack.pop_all())

    def __exit__(self, *_: object) -> None:
        self._held.pop().close()


class _Abandoned(AbstractContextManager[None]):
    """Replaces, in a forked child, a lock that another thread held. Entering it raises an error."""

    def __enter__(self) -> None:
        raise FastlifeError(
            "another thread was using this grid when the process forked, so the child's copy may be "
            "half stepped: fork while the grid is at rest, or give the child a copy made beforehand"
        )

    def __exit__(self, *_: object) -> None:
        """Do nothing, since `__enter__` always raises."""


def _after_fork_in_child() -> None:
    for reference in list(_owners):
        owner: Any = reference()
        lock = getattr(owner, "lock", None)
        if lock is None or isinstance(lock, _Abandoned):
            continue
        if lock.acquire(blocking=False):
            lock.release()
        else:
            owner.lock = _Abandoned()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
