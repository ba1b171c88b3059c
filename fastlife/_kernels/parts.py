"""Loads and stores of the first few bytes of a vector, which touch no memory beyond them.

AVX-512 has a masked load and a masked store. On other processors LLVM would move the bytes one by one.
There they are moved in pieces instead, one for each set bit of their count: 13 bytes are 8, then 4, then 1.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from fastlife._kernels.native import BYTE, INT, WORD, call_llvm, host, shuffle, vector_bytes
from fastlife._kernels.pointers import emit_place, instruction
from fastlife._kernels.vectors import BYTE_VECTOR, LANES

_PIECES = [1 << digit for digit in range(LANES.bit_length() - 1)]
_BYTES = ir.VectorType(BYTE, LANES)


@instruction(lambda address, count: BYTE_VECTOR(types.int64, types.int64))
def load_part(builder: Any, address: Any, count: Any) -> Any:
    """A vector of the `count` bytes at `address`, and then zeros. `count` is less than LANES."""
    if vector_bytes(host()) == LANES:
        place, mask = _masked(builder, address, count)
        return call_llvm(builder, "llvm.masked.load.v64i8.p0", _BYTES, place, INT(1), mask, _BYTES(None))
    rest = ir.VectorType(BYTE, 1)(None)
    for size in _PIECES:
        is_wanted, place = _piece(builder, address, count, size)
        without, skipped = shuffle(builder, rest, rest.type(None), range(2 * size)), builder.block
        with builder.if_then(is_wanted):
            joined = shuffle(builder, builder.load(place, align=1), rest, range(2 * size))
            loaded = builder.block
        rest = builder.phi(joined.type)
        rest.add_incoming(without, skipped)
        rest.add_incoming(joined, loaded)
    return rest


@instruction(lambda address, vector, count: types.void(types.int64, BYTE_VECTOR, types.int64))
def store_part(builder: Any, address: Any, vector: Any, count: Any) -> None:
    """Write the first `count` bytes of `vector` to `address`. `count` is less than LANES."""
    if vector_bytes(host()) == LANES:
        place, mask = _masked(builder, address, count)
        call_llvm(builder, "llvm.masked.store.v64i8.p0", ir.VoidType(), vector, place, INT(1), mask)
        return
    for size in reversed(_PIECES):
        is_wanted, place = _piece(builder, address, count, size)
        first, second = (shuffle(builder, vector, vector, range(start, start + size)) for start in (0, size))
        with builder.if_then(is_wanted):
            builder.store(first, place, align=1)
        vector = builder.select(is_wanted, second, first)


def _masked(builder: Any, address: Any, count: Any) -> tuple[Any, Any]:
    bits = builder.sub(builder.shl(WORD(1), count), WORD(1))
    mask = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
    return builder.inttoptr(address, _BYTES.as_pointer()), mask


def _piece(builder: Any, address: Any, count: Any, size: int) -> tuple[Any, Any]:
    """Whether `count` bytes include a piece of `size` bytes, and a pointer to that piece."""
    is_wanted = builder.icmp_unsigned("!=", builder.and_(count, WORD(size)), WORD(0))
    before = builder.and_(count, WORD(-2 * size))
    return is_wanted, emit_place(builder, address, before, ir.VectorType(BYTE, size))
