"""The ways in which fastlife compiles a function. For several threads, see `_kernels/calls.py`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from fastlife._jit.internals import compile_helper, compile_kernel

# Under NUMBA_DISABLE_JIT, kernels run as Python. Those that use pointers or vectors cannot run at all.
DISABLED = bool(numba.config.DISABLE_JIT)

Function = TypeVar("Function", bound=Callable[..., Any])


def inline(function: Function) -> Function:
    """Compile a helper for compiled code. Each call gets a copy, so call a large helper from one place."""
    return cast(Function, compile_helper(function))


def kernel(function: Function) -> Function:
    """Compile a serial function that Python calls. It releases the GIL, and is cached on disk."""
    return cast(Function, compile_kernel(function, lean=False))


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that allocates nothing. It counts no references, so it compiles and runs sooner."""
    return cast(Function, compile_kernel(function, lean=True))


def callee(function: Function) -> Function:
    """Compile a lean kernel that only compiled code calls, by address. It returns an int64 or nothing."""
    return cast(Function, compile_kernel(function, lean=True, by_address=True))


def plain_loops(function: Function) -> Function:
    """Stop LLVM from vectorising a lean kernel's loops, which halves its time to compile them.

    Put this below the kernel's decorator, where the hot loops are explicit vectors or routines, or cannot be
    vectorised.
    """
    function.plain_loops = True  # type: ignore[attr-defined]
    return function


def threaded_callee(function: Function) -> Function:
    """Compile a callee that has a `prange` loop."""
    return cast(Function, compile_kernel(function, lean=True, by_address=True, parallel=True))
