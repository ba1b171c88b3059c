"""Raw memory for compiled code.

A pointer indexes like an array, but without the test for negative indices and the reference counts
that keep Numba from vectorising short loops. An address is a plain integer, which counts bytes.
An argument named `start` may be a pointer or an address, except in `offset` and `read_record`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from fastlife._jit.internals import array_data
from fastlife._kernels.native import WORD, call_llvm, emit_prefetch, host

Pointer = Any


def instruction(signature: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code, typed by `signature(*types)`.

    An array reaches `emit` as a pointer to its first item, and a type such as np.uint8 as LLVM's type.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def stub(*_: Any) -> None:
            raise TypeError(f"{emit.__name__} works only in compiled code")

        def lower(context: Any, builder: Any, typed: Any, values: Any) -> Any:
            pairs = zip(typed.args, values, strict=True)
            return emit(builder, *(_operand(context, builder, *pair) for pair in pairs))

        type_callable(stub)(lambda _: signature)
        lower_builtin(stub, types.VarArg(types.Any))(lower)
        return stub

    return decorate


def _operand(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return array_data(context, builder, kind, value)
    return ir.IntType(kind.instance_type.bitwidth) if isinstance(kind, types.NumberClass) else value


def as_start(start: Any) -> Any:
    """The type that a signature gives to a `start`: its own for a pointer, and int64 for an address."""
    return start if isinstance(start, types.CPointer) else types.int64


def emit_place(builder: Any, start: Any, index: Any, item: Any) -> Any:
    """Emit a pointer to `start[index]`, cast to point at the LLVM type `item`."""
    if start.type == WORD:
        return builder.inttoptr(builder.add(start, index), item.as_pointer())
    return builder.bitcast(builder.gep(start, [index]), item.as_pointer())


@instruction(lambda array: types.CPointer(array.dtype)(array))
def pointer(builder: Any, first: Any) -> Any:
    """A pointer to the first item of an array, which the caller must keep alive."""
    return first


@instruction(lambda array: types.int64(array))
def address_of(builder: Any, first: Any) -> Any:
    """The address of an array or a pointer."""
    return builder.ptrtoint(first, WORD)


@instruction(lambda array: types.void(array))
def keep_alive(builder: Any, first: Any) -> None:
    """Keep an array alive up to this call.

    Numba frees an array after its last use by name, even if its address is still in use.
    """


@instruction(lambda kind, address: types.CPointer(kind.instance_type)(kind, types.int64))
def pointer_at(builder: Any, kind: Any, address: Any) -> Any:
    """A pointer to integers of a `kind` such as np.uint8."""
    return builder.inttoptr(address, kind.as_pointer())


@instruction(lambda kind: types.int64(kind))
def size_of(builder: Any, kind: Any) -> Any:
    """Bytes in an integer of `kind`."""
    return WORD(kind.width // 8)


@instruction(lambda start, count: start(start, types.int64))
def offset(builder: Any, start: Any, count: Any) -> Any:
    """The pointer `count` items after `start`."""
    return builder.gep(start, [count])


@instruction(lambda start, index: types.void(as_start(start), types.int64))
def prefetch(builder: Any, start: Any, index: Any) -> None:
    """Begin to bring `start[index]` into the second-level cache. Any address is safe."""
    emit_prefetch(builder, emit_place(builder, start, index, WORD))


@instruction(lambda: types.void())
def fence(builder: Any) -> None:
    """Let other threads see all that this one has stored."""
    # On x86, LLVM's fence is `lock or`, for which it promises no order of streamed stores.
    if host().triple.startswith("x86"):
        call_llvm(builder, "llvm.x86.sse.sfence", ir.VoidType())
    builder.fence("seq_cst")


@intrinsic  # type: ignore[untyped-decorator]
def read_record(_: Any, record: Any, start: Any) -> Any:
    """An instance of the NamedTuple class `record`, whose fields are the items from pointer `start` on."""
    kind = types.NamedUniTuple(start.dtype, len(record.instance_class._fields), record.instance_class)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = [builder.load(builder.gep(values[1], [WORD(index)])) for index in range(len(kind))]
        return context.make_tuple(builder, kind, fields)

    return kind(record, start), emit
