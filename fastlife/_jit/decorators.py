"""The ways in which fastlife compiles a function."""

from __future__ import annotations

import functools
import pickle
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from fastlife._jit import store, threads
from fastlife._jit.interrupts import keeping_interrupts

Function = TypeVar("Function", bound=Callable[..., Any])


def inline(function: Function) -> Function:
    """Compile a helper that only other compiled code calls."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, error_model="numpy", **options))


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk."""
    return cast(Function, _cached(function, parallel=False))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so can skip Numba's atomic reference counting."""
    return cast(Function, _cached(function, parallel=False, counts_references=False))


def parallel(function: Function) -> Function:
    """Compile `function(workers, ...)`, which loops over `prange(workers)`, with a serial twin.

    The twin runs when there is one worker, or when the threads cannot safely be used.
    """
    threaded = _cached(function, parallel=True)
    serial = _cached(_renamed(function, "serial"), parallel=False)

    @functools.wraps(function)
    def run(workers: int, *arguments: Any) -> Any:
        if workers > 1:
            with threads.Permit() as granted:
                if granted:
                    return threaded(workers, *arguments)
        return serial(workers, *arguments)

    return cast(Function, run)


def _cached(function: Callable[..., Any], *, parallel: bool, counts_references: bool = True) -> Any:
    # Only the explicit prange is threaded: array expressions inside a kernel are too small for it.
    passes = dict.fromkeys(("comprehension", "reduction", "inplace_binop", "setitem", "numpy"), False)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": counts_references}
    dispatcher = numba.njit(function, parallel=parallel and passes, **options)
    dispatcher._cache = _FunctionCache(function.__module__, function.__qualname__)
    dispatcher.compile = keeping_interrupts()(dispatcher.compile)
    return dispatcher


def _renamed(function: Callable[..., Any], suffix: str) -> Callable[..., Any]:
    """A copy of `function` whose machine code gets a symbol of its own."""
    copy = types.FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    copy.__qualname__ = f"{function.__qualname__}_{suffix}"
    return copy


class _FunctionCache(NullCache):  # type: ignore[misc]
    """Replaces Numba's cache, which misses edits to other files and needs a writable folder."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        payload = store.read(self._module, self._key(signature, context))
        return payload and CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            key = self._key(signature, result.target_context)
            store.write(self._module, key, serialize.dumps(result._reduce()))

    def _key(self, signature: Any, context: Any) -> str:
        settings = numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.LOOP_VECTORIZE
        return f"{self._name} {signature} {context.codegen().magic_tuple()} {settings}"
