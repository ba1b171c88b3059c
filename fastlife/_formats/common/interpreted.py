"""Running a kernel's own source in Python while the work is too small to be worth compiling for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# Characters that Python handles in about the time that Numba takes to load its first kernel.
BUDGET = 200_000

_spent = 0


def cheapest(compiled: Callable[..., Any], characters: int) -> Callable[..., Any]:
    """Return the Python source of `compiled` until BUDGET characters are spent, and then `compiled` itself.

    The source must call no compiled code, and overflow no 64-bit integer.
    """
    global _spent
    _spent += characters
    return compiled if _spent > BUDGET else getattr(compiled, "py_func", compiled)
