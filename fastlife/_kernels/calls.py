"""Calls compiled code by its address, and uses such calls to run a kernel on several threads.

Numba copies a function that is called by name into its caller, and optimises it again there. A
`prange` loop would optimise the function twice more, and a serial version of the loop once again. So
the package has a single `prange` loop, which knows only the address of the work, and the work itself
is compiled once.

To give each worker one share of a job, write that share, and call it without its first argument:

    @parallel
    def clear(worker, workers, rows):
        for row in range(worker, len(rows), workers):
            pointer(rows[row])[0] = 0

    clear(workers, rows)

To share out work again and again without returning to Python, use `@coordinator` and `share`.
To keep a large or rarely needed function out of its callers, make it a `@callee`, pass them its
`kernel_address`, and let them `call` it. A generated `native.Routine` is called in the same way.

These decorators all make lean kernels, which allocate nothing. Workers may run one after another, as
they do in a forked child, so no worker may wait for another.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from llvmlite import ir
from numba import prange, types
from numba.extending import intrinsic

from fastlife._jit import inline, lean_kernel, plain_loops, threads
from fastlife._jit.decorators import threaded_callee
from fastlife._jit.internals import cgutils, emit_call, kernel_address
from fastlife._kernels.native import INT, WORD, call_llvm
from fastlife._kernels.pointers import instruction

__all__ = ["call", "coordinator", "kernel_address", "parallel", "share"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@intrinsic  # type: ignore[untyped-decorator]
def call(_: Any, address: Any, *arguments: Any) -> Any:
    """In compiled code, call the routine or callee at `address`, and return its integer result.

    Integers are passed as int64. Nothing checks that the arguments are what the function takes.
    """
    kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in arguments]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_call(builder, values[0], *cgutils.unpack_tuple(builder, values[1], len(kinds)))

    return types.int64(types.int64, types.StarArgTuple.from_types(kinds)), emit


def _emit_call(builder: Any, address: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(WORD, [value.type for value in arguments])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)


def parallel(
    work: Callable[Concatenate[int, int, Arguments], None],
) -> Callable[Concatenate[int, Arguments], None]:
    """Turn `work(worker, workers, ...)` into `f(workers, ...)`, which runs it for every worker."""
    compiled = inline(work)

    def share_once(team: int, workers: int, *arguments: Any) -> None:
        share(team, workers, compiled, arguments)

    # The cache knows a function by its module and name.
    share_once.__module__, share_once.__qualname__ = work.__module__, f"{work.__qualname__}_shared"
    share_once.__dict__.update(work.__dict__)
    return functools.wraps(work)(coordinator(share_once))  # type: ignore[return-value]


def coordinator(
    function: Callable[Concatenate[int, int, Arguments], Result],
) -> Callable[Concatenate[int, Arguments], Result]:
    """Turn `function(team, workers, ...)` into `f(workers, ...)`, which supplies the `team`.

    `function` passes `team` on to `share`. A team is the address of the threaded loop, or 0 for one thread.
    """
    compiled: Any = lean_kernel(function)

    @functools.wraps(function)
    def run(workers: int, /, *arguments: Any) -> Any:
        return compiled(_team() if workers > 1 and threads.usable() else 0, workers, *arguments)

    return run  # type: ignore[return-value]


@intrinsic  # type: ignore[untyped-decorator]
def share(typing: Any, team: Any, workers: Any, work: Any, arguments: Any) -> Any:
    """Call the `@inline` function `work(worker, workers, *arguments)` for each worker, and wait for all."""
    signature = typing.resolve_function_type(work, (types.int64, types.int64, *arguments), {})

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        team, workers, _, packed = values
        failed = cgutils.alloca_once_value(builder, cgutils.false_bit)
        job = cgutils.make_anonymous_struct(builder, [packed, failed])
        entry = _emit_entry(context, builder.module, work, signature, job.type)
        places = entry, cgutils.alloca_once_value(builder, job)
        entry_at, job_at = (builder.ptrtoint(place, WORD) for place in places)
        has_team = builder.icmp_signed("!=", team, WORD(0))
        with builder.if_else(builder.and_(has_team, builder.icmp_signed(">", workers, WORD(1)))) as branches:
            with branches[0]:
                _emit_call(builder, team, entry_at, workers, job_at)
            with branches[1], cgutils.for_range(builder, workers) as loop:
                builder.call(entry, [loop.index, workers, job_at])
        with builder.if_then(builder.load(failed), likely=False):
            context.call_conv.return_user_exc(builder, RuntimeError, ("a worker raised an exception",))

    return types.void(types.int64, types.int64, work, arguments), emit


def _emit_entry(context: Any, module: Any, work: Any, signature: Any, job: Any) -> Any:
    """Emit `entry(worker, workers, address of the job)`, which holds the only compiled copy of `work`."""
    entry = ir.Function(module, ir.FunctionType(WORD, [WORD] * 3), module.get_unique_name("share"))
    entry.linkage = "internal"
    entry.attributes.add("noinline")
    builder, (worker, workers, job_at) = ir.IRBuilder(entry.append_basic_block()), entry.args
    fields = builder.load(builder.inttoptr(job_at, job.as_pointer()))
    packed, failed = cgutils.unpack_tuple(builder, fields, 2)
    arguments = cgutils.unpack_tuple(builder, packed, len(signature.args) - 2)
    with builder.if_then(emit_call(context, builder, work, signature, [worker, workers, *arguments])):
        builder.store(cgutils.true_bit, failed)
    builder.ret(WORD(0))
    return entry


@functools.cache
def _team() -> int:
    """Start Numba's threads, and return the address of the loop that runs workers on them."""
    threads.start()
    return kernel_address(_on_threads, 0, 0, 0)


@threaded_callee
@plain_loops
def _on_threads(entry: int, workers: int, job: int) -> None:
    # Numba's workqueue layer aborts if two threads enter it at once, so a second caller runs its workers
    # in turn. The busy flag is set and cleared in compiled code, where Ctrl-C cannot leave it set.
    if _swap_busy(1):
        for worker in range(workers):
            call(entry, worker, workers, job)
    else:
        allowed = _limit_threads(workers)  # A prange would otherwise wake all of Numba's threads.
        for index in prange(workers):
            call(entry, index, workers, job)
        _set_threads(allowed)
        _swap_busy(0)


@instruction(lambda most: types.int64(types.int64))
def _limit_threads(builder: Any, most: Any) -> Any:
    """Let this thread's `prange` loops use at `most` so many threads, and return how many they had."""
    allowed = call_llvm(builder, "get_num_threads", WORD)
    _emit_set_threads(builder, builder.select(builder.icmp_signed("<", most, allowed), most, allowed))
    return allowed


def _emit_set_threads(builder: Any, count: Any) -> None:
    """Numba's `set_num_threads` is called by its symbol, since its own wrapper cannot be cached."""
    call_llvm(builder, "set_num_threads", ir.VoidType(), builder.trunc(count, INT))


_set_threads = instruction(lambda count: types.void(types.int64))(_emit_set_threads)


@instruction(lambda busy: types.int64(types.int64))
def _swap_busy(builder: Any, busy: Any) -> Any:
    """Atomically set whether the threads are in use, and return whether they were."""
    name = "fastlife.threads_busy"
    if name not in builder.module.globals:
        flag = ir.GlobalVariable(builder.module, WORD, name)
        flag.linkage, flag.initializer = "internal", WORD(0)
    return builder.atomic_rmw("xchg", builder.module.globals[name], busy, "seq_cst")
