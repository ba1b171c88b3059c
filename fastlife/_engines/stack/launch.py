"""Runs a kernel on several threads.

The threaded loop calls the kernel by address. Called by name, it would be optimised all over again as
part of that loop and of its serial twin, which makes compiling three times as slow.
"""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastlife._jit import parallel, prange


def launch(work: Any, workers: int, *arguments: Any) -> None:
    """Call the kernel `work(worker, workers, arguments...)`, which returns nothing, for each worker."""
    if workers == 1:
        work(0, 1, *arguments)
        return
    signature = types.int64, types.int64, *map(numba.typeof, arguments)
    if signature not in work.overloads:
        work.compile(signature)
    compiled = work.overloads[signature]
    _fan_out(workers, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name), arguments)


@parallel
def _fan_out(workers: int, address: int, arguments: tuple[Any, ...]) -> None:
    for worker in prange(workers):
        _call(address, worker, workers, arguments)


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, address: Any, worker: Any, workers: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds = types.int64, types.int64, *arguments
        passed = [*values[1:3], *(builder.extract_value(values[3], index) for index in range(len(arguments)))]
        kind = ir.PointerType(context.call_conv.get_function_type(types.none, kinds))
        context.call_conv.call_function(builder, builder.inttoptr(values[0], kind), types.none, kinds, passed)

    return types.none(types.int64, types.int64, types.int64, arguments), emit
