"""All that fastlife takes from the private parts of Numba. tests/jit/test_internals.py tries each effect."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import cgutils, entrypoints, serialize
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from numba.core.registry import cpu_target

from fastlife._jit import interrupts, store
from fastlife._jit.notice import notice

__all__ = [
    "array_data",
    "cgutils",
    "compile_helper",
    "compile_kernel",
    "compiler_lock",
    "emit_call",
    "host_processor",
    "kernel_address",
    "start_numba",
]

# Numba's settings that leave compiled code as it is. Every other setting is part of an entry's key.
_HARMLESS_SETTING = re.compile("THREAD|CACHE|CUDA|WARN|COLOR|TRACEBACKS|HELP|YAML")


def compile_helper(function: Callable[..., Any]) -> Any:
    """A dispatcher whose code is optimised, and made into machine code, only as part of its callers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", pipeline_class=_HelperCompiler, **options)


def compile_kernel(
    function: Callable[..., Any], *, lean: bool, by_address: bool = False, parallel: bool = False
) -> Any:
    """A dispatcher with our own cache. Python can call it, or else compiled code can, `by_address`."""
    if numba.config.DISABLE_JIT:
        return np.errstate(over="ignore")(function)  # Integers wrap silently, as they do when compiled.
    options = {"no_cpython_wrapper": by_address, "no_cfunc_wrapper": not by_address, "_nrt": not lean}
    dispatcher = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        parallel=parallel,
        pipeline_class=_KernelCompiler,
        **options,
    )
    dispatcher._cache = _FunctionCache(function.__module__, function.__qualname__)
    dispatcher.compile = interrupts.held()(dispatcher.compile)
    return dispatcher


def kernel_address(callee: Any, *examples: Any) -> int:
    """Where a `@callee` is in this process, compiled if need be. `examples` are arguments or their types."""
    signature = tuple(each if isinstance(each, numba.types.Type) else numba.typeof(each) for each in examples)
    with interrupts.held(), compiler_lock:
        callee.compile(signature)
        compiled = callee.overloads[signature]
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


def start_numba() -> None:
    """Do now what Numba does at its first call, before it takes the compiler's lock."""
    entrypoints.init_all()
    numba.typeof(np.empty(0))


def host_processor() -> tuple[str, str, str]:
    """The triple, name and features of the processor that Numba compiles for."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


def array_data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """Emit the pointer to an array's first item."""
    return context.make_array(kind)(context, builder, array).data


def emit_call(context: Any, builder: Any, function: Any, signature: Any, arguments: Sequence[Any]) -> Any:
    """Emit a call of a compiled `function` from plain LLVM code. The result says whether it raised."""
    compiled = function.dispatcher.overloads[signature.args]
    context.add_linking_libs([compiled.library])
    status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)
    return status.is_error


class _LeanLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds the code of a lean kernel, and optimises it once.

    Numba's own library optimises three times. The first two rounds are there to remove reference counts,
    which a lean kernel does not have. If Numba renamed the two methods that this class replaces, kernels
    would stay right but take longer to compile.
    """

    plain_loops = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        # llvmlite builds the passes, because Numba's way of building them differs between its versions.
        level = min(numba.config.OPT, 2) if self.plain_loops else numba.config.OPT
        options = llvm.create_pipeline_tuning_options(int(level))
        options.loop_vectorization = bool(numba.config.LOOP_VECTORIZE) and not self.plain_loops
        options.slp_vectorization = bool(numba.config.SLP_VECTORIZE)
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_LeanLibrary):
    """Holds the code of an `@inline` helper, unoptimised, for the kernels that call the helper to link.

    Numba would also turn the helper into machine code that nothing calls. So the module that Numba goes on
    to load is replaced by one with only the helper's global variables, whose addresses Numba looks up.
    If Numba changed these private attributes, compiling would fail with an AttributeError.
    """

    _final_module: Any

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        variables = [each for each in self._final_module.global_variables if each.linkage.name == "common"]
        self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))
        self._final_module.triple = self._shared_module.triple


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        interrupts.deliver()
        self.state.library = self._library_class()(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.plain_loops = hasattr(function, "plain_loops")
        self.state.library.enable_object_caching()
        with notice.compiling():
            return super().compile_extra(function)

    def _library_class(self) -> Any:
        return JITCodeLibrary if self.state.flags.nrt else _LeanLibrary


class _HelperCompiler(_KernelCompiler):
    def _library_class(self) -> Any:
        return _HelperLibrary


class _FunctionCache(NullCache):  # type: ignore[misc]
    """Replaces Numba's cache, which misses edits to other files and needs a writable folder."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        payload = store.read(self._module, self._key(signature))
        return payload and CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            store.write(self._module, self._key(signature), serialize.dumps(result._reduce()))

    def _key(self, signature: Any) -> str:
        settings = sorted(
            (name, value)
            for name, value in vars(numba.config).items()
            if name.isupper() and not _HARMLESS_SETTING.search(name)
        )
        return f"{self._name} {signature} {host_processor()} {settings}"
