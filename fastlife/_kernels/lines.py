"""Pointers and explicit vectors for compiled code.

A line is 64 bytes, seen as eight uint64 lanes: one register with AVX-512, two with AVX2 and four
on Arm. Pointers index like arrays, but without the test for negative indices and the reference
counts that keep Numba from vectorising short loops.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastlife._kernels.native import call_llvm

LINE_WORDS, LINE_BYTES, LINE_CELLS = 8, 64, 512

Pointer = Any
Line = Any

_WORD, _INT = ir.IntType(64), ir.IntType(32)
_VECTOR, _BYTES = ir.VectorType(_WORD, LINE_WORDS), ir.VectorType(ir.IntType(8), LINE_BYTES)


class _LineType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("fastlife.Line")


_line = _LineType()


@register_model(_LineType)
class _LineModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _instruction(signature: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code, typed by `signature(*types)`."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def stub(*_: Any) -> None:
            raise TypeError(f"{emit.__name__} works only in compiled code")

        _implement(stub, signature, emit, types.VarArg(types.Any))
        return stub

    return decorate


def _implement(function: Any, signature: Callable[..., Any], emit: Callable[..., Any], *kinds: Any) -> None:
    type_callable(function)(lambda _: signature)
    lower_builtin(function, *kinds)(lambda context, builder, _, values: emit(builder, *values))


@intrinsic  # type: ignore[untyped-decorator]
def pointer(_: Any, array: Any) -> Any:
    """A pointer to the first item of `array`, which the caller must keep alive."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@_instruction(lambda start, count: start(start, types.int64))
def offset(builder: Any, start: Any, count: Any) -> Any:
    """The pointer `count` items after `start`."""
    return builder.gep(start, [count])


@_instruction(lambda start, index: _line(start, types.int64))
def load(builder: Any, start: Any, index: Any) -> Any:
    """The line that begins at `start[index]`."""
    return builder.load(builder.bitcast(builder.gep(start, [index]), _VECTOR.as_pointer()), align=1)


@_instruction(lambda start, index, line: types.int64(start, types.int64, _line))
def store(builder: Any, start: Any, index: Any, line: Any) -> Any:
    """Write `line` from `start[index]` on."""
    builder.store(line, builder.bitcast(builder.gep(start, [index]), _VECTOR.as_pointer()), align=1)
    return index


@_instruction(lambda start, index, line: types.int64(start, types.int64, _line))
def stream(builder: Any, start: Any, index: Any, line: Any) -> Any:
    """Like `store` to an aligned address, but past the cache. Other threads see it after `fence`."""
    address = builder.bitcast(builder.gep(start, [index]), _VECTOR.as_pointer())
    hint = builder.module.add_metadata([_INT(1)])
    builder.store(line, address, align=LINE_BYTES).set_metadata("nontemporal", hint)
    return index


@_instruction(lambda: types.int64())
def fence(builder: Any) -> Any:
    builder.fence("seq_cst")
    return _WORD(0)


@_instruction(lambda start: types.int64(start))
def words_to_line(builder: Any, start: Any) -> Any:
    """How many words lie between `start` and the first aligned line."""
    return builder.and_(
        builder.lshr(builder.neg(builder.ptrtoint(start, _WORD)), _WORD(3)), _WORD(LINE_WORDS - 1)
    )


@_instruction(lambda start, index: types.int64(start, types.int64))
def prefetch(builder: Any, start: Any, index: Any) -> Any:
    """Start to bring `start[index]` into the second-level cache."""
    emit_prefetch(builder, builder.gep(start, [index]))
    return index


def emit_prefetch(builder: Any, address: Any) -> None:
    address = builder.bitcast(address, ir.IntType(8).as_pointer())
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))


@_instruction(lambda word, bits: types.uint64(types.uint64, types.uint64))
def rotate(builder: Any, word: Any, bits: Any) -> Any:
    """A word rotated left by `bits` modulo 64."""
    return call_llvm(builder, "llvm.fshl.i64", _WORD, word, word, bits)


@_instruction(lambda word: _line(types.uint64))
def splat(builder: Any, word: Any) -> Any:
    """A line with `word` in every lane."""
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), word, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, LINE_WORDS), None))


@_instruction(lambda line: _line(_line))
def bit_counts(builder: Any, line: Any) -> Any:
    """How many bits are set in each lane."""
    return call_llvm(builder, "llvm.ctpop.v8i64", _VECTOR, line)


@_instruction(lambda line: types.int64(_line))
def lane_sum(builder: Any, line: Any) -> Any:
    """The sum of the lanes."""
    return call_llvm(builder, "llvm.vector.reduce.add.v8i64", _WORD, line)


@_instruction(lambda line: types.boolean(_line))
def any_set(builder: Any, line: Any) -> Any:
    """Whether any bit is set."""
    return builder.icmp_unsigned(
        "!=", call_llvm(builder, "llvm.vector.reduce.or.v8i64", _WORD, line), _WORD(0)
    )


@_instruction(lambda start, index: types.uint64(start, types.int64))
def pack_bytes(builder: Any, start: Any, index: Any) -> Any:
    """A bit for each of the 64 bytes from `start[index]` on, set where the byte is not 0."""
    line = builder.load(builder.bitcast(builder.gep(start, [index]), _BYTES.as_pointer()), align=1)
    return builder.bitcast(builder.icmp_unsigned("!=", line, ir.Constant(_BYTES, None)), _WORD)


@_instruction(lambda start, index, word: types.int64(start, types.int64, types.uint64))
def unpack_bytes(builder: Any, start: Any, index: Any, word: Any) -> Any:
    """Write each bit of `word` as a byte, from `start[index]` on."""
    line = builder.zext(builder.bitcast(word, ir.VectorType(ir.IntType(1), LINE_BYTES)), _BYTES)
    builder.store(line, builder.bitcast(builder.gep(start, [index]), _BYTES.as_pointer()), align=1)
    return index


def _lanewise(a: Any, b: Any) -> Any:
    return _line if a == b == _line else None


for _operators, _emit in (
    ((operator.and_, operator.iand), ir.IRBuilder.and_),
    ((operator.or_, operator.ior), ir.IRBuilder.or_),
    ((operator.xor, operator.ixor), ir.IRBuilder.xor),
    ((operator.add, operator.iadd), ir.IRBuilder.add),
    ((operator.lshift,), ir.IRBuilder.shl),
    ((operator.rshift,), ir.IRBuilder.lshr),
):
    for _operator in _operators:
        _implement(_operator, _lanewise, _emit, _LineType, _LineType)
