"""A circuit's gates as vector instructions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from fastlife._kernels.native import Target, vector_bytes


class VectorLogic:
    """Emits operations on the target's widest vectors, seen as lanes of `lane_bits`."""

    def __init__(self, builder: Any, target: Target, lane_bits: int) -> None:
        self._builder = builder
        self._lane_bits = lane_bits
        self.bytes = vector_bytes(target)
        self.lanes = self.bytes * 8 // lane_bits
        self.type = ir.VectorType(ir.IntType(lane_bits), self.lanes)
        # AVX-512 computes any function of three vectors in one instruction.
        self.fan_in = 3 if self.bytes == 64 else 2

    def constant(self, value: int) -> Any:
        return ir.Constant(self.type, [value] * self.lanes)

    def load(self, address: Any) -> Any:
        return self._builder.load(self._builder.bitcast(address, self.type.as_pointer()), align=1)

    def store(self, address: Any, value: Any) -> None:
        self._builder.store(value, self._builder.bitcast(address, self.type.as_pointer()), align=1)

    def funnel(self, high: Any, low: Any, bits: int) -> Any:
        """In each lane, the top half of high:low shifted left by `bits`."""
        return self._call(f"llvm.fshl.v{self.lanes}i{self._lane_bits}", high, low, self.constant(bits))

    def gate(self, table: int, inputs: Sequence[Any]) -> Any:
        if len(inputs) == 3:
            suffix = "q" if self._lane_bits == 64 else "d"
            return self._call(f"llvm.x86.avx512.pternlog.{suffix}.512", *inputs, ir.IntType(32)(table))
        if not inputs:
            return self.constant(-(table & 1))
        if len(inputs) == 1:
            return [self.constant(0), self._builder.not_(inputs[0]), inputs[0], self.constant(-1)][table]
        if table & 1:
            return self._builder.not_(self.gate(table ^ 0b1111, inputs))
        a, b = inputs
        match table:
            case 0b1000:
                return self._builder.and_(a, b)
            case 0b1110:
                return self._builder.or_(a, b)
            case 0b0110:
                return self._builder.xor(a, b)
            case 0b0100:
                return self._builder.and_(a, self._builder.not_(b))
            case 0b0010:
                return self._builder.and_(self._builder.not_(a), b)
        return {0b1100: a, 0b1010: b, 0: self.constant(0)}[table]

    def _call(self, name: str, *arguments: Any) -> Any:
        kind = ir.FunctionType(self.type, [argument.type for argument in arguments])
        return self._builder.call(cgutils.get_or_insert_function(self._builder.module, kind, name), arguments)
