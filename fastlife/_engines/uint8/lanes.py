# mypy: allow-untyped-decorators
"""Vectors of 64 unsigned integers, one for each of 64 cells in a row, and raw memory access.

These are plain LLVM vectors, which it splits to suit the processor. Arithmetic wraps, and a
comparison gives a mask. A `kind` is np.uint8, np.uint16 or np.uint32. Addresses are integers, which
spares the kernels reference counts and a compilation for each type of array.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastlife._kernels.lines import emit_prefetch
from fastlife._kernels.native import call_llvm

LANES = 64

_INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for a vector with `bits` in each lane. A mask has one."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        super().__init__(f"Lanes{bits}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes.bits))


def _vector(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), LANES)


def _lanes_of(kind: Any) -> Lanes:
    return Lanes(kind.instance_type.bitwidth)


def _emits(build: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt `build(builder, *arguments)` to the form that Numba calls."""
    return lambda context, builder, signature, arguments: build(builder, *arguments)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    """The lanes `picks` of `vector`, where lane LANES is zero."""
    return builder.shuffle_vector(vector, vector.type(None), _vector(32)(picks))


def _splat(builder: Any, bits: int, value: Any) -> Any:
    narrow = builder.trunc(value, ir.IntType(bits))
    return _shuffle(builder, builder.insert_element(_vector(bits)(None), narrow, _INT32(0)), [0] * LANES)


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_unsigned("<", _vector(8)(list(range(LANES))), _splat(builder, 8, count))


@intrinsic
def pointer(_: Any, kind: Any, address: Any) -> Any:
    """`address` as something to index like an array of `kind`, without checks."""
    target = ir.IntType(kind.instance_type.bitwidth).as_pointer()
    signature = types.CPointer(kind.instance_type)(kind, types.int64)
    return signature, _emits(lambda builder, _, address: builder.inttoptr(address, target))


@intrinsic
def address_of(_: Any, array: Any) -> Any:
    """Where `array` starts. The caller must keep the array alive."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(
            context.make_array(array)(context, builder, arguments[0]).data, ir.IntType(64)
        )

    return types.int64(array), emit


@intrinsic
def size_of(_: Any, kind: Any) -> Any:
    """Bytes in one lane."""
    return types.int64(kind), _emits(lambda *_: ir.IntType(64)(kind.instance_type.bitwidth // 8))


@intrinsic
def load(_: Any, kind: Any, address: Any) -> Any:
    lanes = _lanes_of(kind)

    def build(builder: Any, _: Any, address: Any) -> Any:
        return builder.load(builder.inttoptr(address, _vector(lanes.bits).as_pointer()), align=1)

    return lanes(kind, types.int64), _emits(build)


@intrinsic
def store(_: Any, address: Any, lanes: Any) -> Any:
    def build(builder: Any, address: Any, vector: Any) -> None:
        builder.store(vector, builder.inttoptr(address, vector.type.as_pointer()), align=1)

    return types.void(types.int64, lanes), _emits(build)


@intrinsic
def load_part(_: Any, address: Any, count: Any) -> Any:
    """Fewer than LANES bytes, then zeros. Memory beyond them is not touched."""

    def build(builder: Any, address: Any, count: Any) -> Any:
        vector = _vector(8)
        place, mask = builder.inttoptr(address, vector.as_pointer()), _first_lanes(builder, count)
        return call_llvm(builder, "llvm.masked.load.v64i8.p0", vector, place, _INT32(1), mask, vector(None))

    return Lanes(8)(types.int64, types.int64), _emits(build)


@intrinsic
def store_part(_: Any, address: Any, lanes: Any, count: Any) -> Any:
    """Write fewer than LANES bytes."""

    def build(builder: Any, address: Any, vector: Any, count: Any) -> None:
        place, mask = builder.inttoptr(address, vector.type.as_pointer()), _first_lanes(builder, count)
        call_llvm(builder, "llvm.masked.store.v64i8.p0", ir.VoidType(), vector, place, _INT32(1), mask)

    return types.void(types.int64, lanes, types.int64), _emits(build)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to bring `address` into the second-level cache. Any address is safe."""
    return types.void(types.int64), _emits(
        lambda builder, address: emit_prefetch(builder, builder.inttoptr(address, cgutils.voidptr_t))
    )


@intrinsic
def splat(_: Any, kind: Any, value: Any) -> Any:
    """`value`, wrapped to `kind`, in every lane."""
    lanes = _lanes_of(kind)
    return lanes(kind, types.int64), _emits(lambda builder, _, value: _splat(builder, lanes.bits, value))


@intrinsic
def widen(_: Any, kind: Any, narrow: Any) -> Any:
    """Bytes, taken as signed, as lanes of `kind`."""
    lanes = _lanes_of(kind)
    return lanes(kind, narrow), _emits(lambda builder, _, vector: builder.sext(vector, _vector(lanes.bits)))


@intrinsic
def select(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return chosen(mask, chosen, other), _emits(ir.IRBuilder.select)


@intrinsic
def cumulative_sum(_: Any, lanes: Any) -> Any:
    """Each lane plus all the lanes before it."""

    def build(builder: Any, vector: Any) -> Any:
        for shift in (1, 2, 4, 8, 16, 32):
            vector = builder.add(vector, _shuffle(builder, vector, [LANES] * shift + [*range(LANES - shift)]))
        return vector

    return lanes(lanes), _emits(build)


@intrinsic
def last_lane(_: Any, lanes: Any) -> Any:
    """The last lane, in every lane."""
    return lanes(lanes), _emits(lambda builder, vector: _shuffle(builder, vector, [LANES - 1] * LANES))


@intrinsic
def lane_numbers(_: Any) -> Any:
    """The bytes 0, 1, 2 and so on."""
    return Lanes(8)(), _emits(lambda _: _vector(8)([*range(LANES)]))


@intrinsic
def neighbours(_: Any, before: Any, lanes: Any, after: Any) -> Any:
    """For each lane of the middle one of three consecutive vectors, the lanes on its two sides added up."""

    def build(builder: Any, before: Any, vector: Any, after: Any) -> Any:
        west = builder.shuffle_vector(before, vector, _vector(32)([*range(LANES - 1, 2 * LANES - 1)]))
        east = builder.shuffle_vector(vector, after, _vector(32)([*range(1, LANES + 1)]))
        return builder.add(west, east)

    return lanes(before, lanes, after), _emits(build)


def _define(symbol: Any, build: Callable[..., Any], gives_mask: bool = False) -> None:
    def result(left: Any, right: Any) -> Lanes | None:
        if isinstance(left, Lanes) and left == right:
            return Lanes(1) if gives_mask else left
        return None

    type_callable(symbol)(lambda _: result)
    lower_builtin(symbol, Lanes, Lanes)(_emits(build))


_define(operator.add, ir.IRBuilder.add)
_define(operator.iadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.eq, lambda builder, *pair: builder.icmp_unsigned("==", *pair), gives_mask=True)
_define(operator.lt, lambda builder, *pair: builder.icmp_unsigned("<", *pair), gives_mask=True)
