"""Explicit vectors of unsigned integers for compiled code. LLVM splits them to suit the processor.

The `kind` of integer in a vector's lanes decides how many lanes the vector has:

    np.uint64, the default             a line: 8 words or 512 packed cells, one register with AVX-512
    np.uint8, np.uint16 or np.uint32   LANES lanes, which hold as many consecutive cells of a row

Operators work lane by lane on two vectors of one kind. Arithmetic wraps, and == and < give a mask.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from fastlife._kernels.native import BYTE, INT, WORD, call_llvm, shuffle
from fastlife._kernels.pointers import as_start, emit_place, instruction

# The size of a cache line in words, in bytes and in packed cells.
LINE_WORDS, LINE_BYTES, LINE_CELLS = 8, 64, 512
# The lanes in a vector of integers narrower than a word. A vector of bytes then fills a line.
LANES = 64

Line = Any


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector. A mask has one bit in each lane."""

    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        super().__init__(f"fastlife.Vector{lanes}x{bits}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.IntType(vector.bits), vector.lanes))


_line, _int, _word = _Vector(64, LINE_WORDS), types.int64, types.uint64
BYTE_VECTOR = _Vector(8, LANES)
_BYTES = ir.VectorType(BYTE, LANES)


def _returning_vector(kind: Any, *arguments: Any) -> Any:
    """The signature of an instruction whose last argument, `kind`, may be left out."""
    if kind is None:
        return _line(*arguments)
    bits = kind.instance_type.bitwidth
    return (_line if bits == 64 else _Vector(bits, LANES))(*arguments, kind)


def _vector_of(kind: Any) -> Any:
    return ir.VectorType(kind, LINE_WORDS if kind == WORD else LANES)


def _splat(builder: Any, value: Any, kind: Any) -> Any:
    vector = _vector_of(kind)
    first = builder.insert_element(vector(None), builder.trunc(value, kind), INT(0))
    return shuffle(builder, first, first, [0] * vector.count)


# Memory


@instruction(lambda start, index, kind=None: _returning_vector(kind, as_start(start), _int))
def load(builder: Any, start: Any, index: Any, kind: Any = WORD) -> Any:
    """The vector that begins at `start[index]`."""
    return builder.load(emit_place(builder, start, index, _vector_of(kind)), align=1)


@instruction(lambda start, index, vector: types.void(as_start(start), _int, vector))
def store(builder: Any, start: Any, index: Any, vector: Any) -> None:
    """Write `vector` from `start[index]` on."""
    builder.store(vector, emit_place(builder, start, index, vector.type), align=1)


@instruction(lambda start, index, line: types.void(as_start(start), _int, _line))
def stream(builder: Any, start: Any, index: Any, line: Any) -> None:
    """Write `line` to an aligned address, bypassing the cache. Other threads see the line after `fence`."""
    written = builder.store(line, emit_place(builder, start, index, line.type), align=LINE_BYTES)
    written.set_metadata("nontemporal", builder.module.add_metadata([INT(1)]))


@instruction(lambda start, index: _word(as_start(start), _int))
def pack_bytes(builder: Any, start: Any, index: Any) -> Any:
    """A bit for each of the 64 bytes from `start[index]` on, set where the byte is not 0."""
    vector = builder.load(emit_place(builder, start, index, _BYTES), align=1)
    return builder.bitcast(builder.icmp_unsigned("!=", vector, _BYTES(None)), WORD)


@instruction(lambda start, index, word: types.void(as_start(start), _int, _word))
def unpack_bytes(builder: Any, start: Any, index: Any, word: Any) -> None:
    """Write each bit of `word` as a byte, from `start[index]` on."""
    vector = builder.zext(builder.bitcast(word, ir.VectorType(ir.IntType(1), LANES)), _BYTES)
    builder.store(vector, emit_place(builder, start, index, _BYTES), align=1)


# Any vector


@instruction(lambda value, kind=None: _returning_vector(kind, _word))
def splat(builder: Any, value: Any, kind: Any = WORD) -> Any:
    """`value`, wrapped to `kind`, in every lane."""
    return _splat(builder, value, kind)


@instruction(lambda kind=None: _returning_vector(kind))
def lane_numbers(builder: Any, kind: Any = WORD) -> Any:
    """The vector whose lanes hold 0, 1, 2 and so on."""
    return _vector_of(kind)([*range(_vector_of(kind).count)])


@instruction(lambda narrow, kind: _returning_vector(kind, BYTE_VECTOR))
def widen(builder: Any, narrow: Any, kind: Any) -> Any:
    """A vector of bytes, sign-extended to lanes of `kind`."""
    return builder.sext(narrow, _vector_of(kind))


@instruction(lambda mask, chosen, other: chosen(mask, chosen, other))
def select(builder: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return builder.select(mask, chosen, other)


@instruction(lambda vector: vector(vector))
def cumulative_sum(builder: Any, vector: Any) -> Any:
    """Each lane plus all the lanes before it."""
    lanes = vector.type.count
    for shift in (1 << digit for digit in range(lanes.bit_length() - 1)):
        order = [lanes] * shift + [*range(lanes - shift)]
        vector = builder.add(vector, shuffle(builder, vector, vector.type(None), order))
    return vector


@instruction(lambda vector: vector(vector))
def last_lane(builder: Any, vector: Any) -> Any:
    """The last lane, in every lane."""
    return shuffle(builder, vector, vector, [vector.type.count - 1] * vector.type.count)


@instruction(lambda before, vector, after: vector(before, vector, after))
def neighbours(builder: Any, before: Any, vector: Any, after: Any) -> Any:
    """For each lane of `vector`, the sum of the lanes on its two sides.

    The last lane of `before` is beside the first lane, and the first lane of `after` is beside the last.
    """
    lanes = vector.type.count
    west = shuffle(builder, before, vector, range(lanes - 1, 2 * lanes - 1))
    return builder.add(west, shuffle(builder, vector, after, range(1, lanes + 1)))


# Lines and words


@instruction(lambda line: _line(_line))
def bit_counts(builder: Any, line: Any) -> Any:
    """How many bits are set in each lane."""
    return call_llvm(builder, "llvm.ctpop.v8i64", line.type, line)


@instruction(lambda line: _int(_line))
def lane_sum(builder: Any, line: Any) -> Any:
    return call_llvm(builder, "llvm.vector.reduce.add.v8i64", WORD, line)


@instruction(lambda line: types.boolean(_line))
def any_set(builder: Any, line: Any) -> Any:
    """Whether any bit is set."""
    return builder.icmp_unsigned("!=", call_llvm(builder, "llvm.vector.reduce.or.v8i64", WORD, line), WORD(0))


@instruction(lambda word, bits: _word(_word, _word))
def rotate(builder: Any, word: Any, bits: Any) -> Any:
    """A word rotated left by `bits` modulo 64."""
    return call_llvm(builder, "llvm.fshl.i64", WORD, word, word, bits)


@instruction(lambda word: _word(_word))
def reverse_bits(builder: Any, word: Any) -> Any:
    """A word with its bits in the opposite order."""
    return builder.bitreverse(word)


@instruction(lambda word: _int(_word))
def bit_count(builder: Any, word: Any) -> Any:
    """How many bits of a word are set."""
    return builder.ctpop(word)


@instruction(lambda word: _int(_word))
def trailing_zeros(builder: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word, which must not be 0."""
    return builder.cttz(word, ir.IntType(1)(1))


def _define(symbols: list[Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result(left: Any, right: Any) -> _Vector | None:
        if isinstance(left, _Vector) and left == right:
            return _Vector(1, left.lanes) if gives_mask else left
        return None

    for symbol in symbols:
        type_callable(symbol)(lambda _: result)
        lower_builtin(symbol, _Vector, _Vector)(lambda context, builder, _, pair: emit(builder, *pair))


_define([operator.and_, operator.iand], ir.IRBuilder.and_)
_define([operator.or_, operator.ior], ir.IRBuilder.or_)
_define([operator.xor, operator.ixor], ir.IRBuilder.xor)
_define([operator.add, operator.iadd], ir.IRBuilder.add)
_define([operator.sub], ir.IRBuilder.sub)
_define([operator.mul], ir.IRBuilder.mul)
_define([operator.lshift], ir.IRBuilder.shl)
_define([operator.rshift], ir.IRBuilder.lshr)
_define([operator.eq], lambda builder, *pair: builder.icmp_unsigned("==", *pair), gives_mask=True)
_define([operator.lt], lambda builder, *pair: builder.icmp_unsigned("<", *pair), gives_mask=True)
