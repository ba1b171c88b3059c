"""A circuit's gates as vector instructions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from llvmlite import ir

from fastlife._kernels.native import Target, call_llvm, shuffle, vector_bytes
from fastlife._rules.circuits import Circuit, Gate


class VectorLogic:
    """Emits operations on the target's widest vectors, seen as lanes of `lane_bits`."""

    def __init__(self, builder: Any, target: Target, lane_bits: int) -> None:
        self._builder = builder
        self._lane_bits = lane_bits
        self.bytes = vector_bytes(target)
        self.lanes = self.bytes * 8 // lane_bits
        self.type = ir.VectorType(ir.IntType(lane_bits), self.lanes)
        self._name = f"v{self.lanes}i{lane_bits}"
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
        return self._call(f"llvm.fshl.{self._name}", high, low, self.constant(bits))

    def lanes_from(self, first: Any, second: Any, start: int) -> Any:
        """The lanes from `start` on, of two vectors laid end to end."""
        return shuffle(self._builder, first, second, range(start, start + self.lanes))

    def any_set(self, value: Any) -> Any:
        """A bit that is set if any bit of `value` is."""
        whole = ir.IntType(8 * self.bytes)
        return self._builder.icmp_unsigned("!=", self._builder.bitcast(value, whole), whole(0))

    def bit_counts(self, value: Any) -> Any:
        return self._call(f"llvm.ctpop.{self._name}", value)

    def lane_sum(self, value: Any) -> Any:
        return call_llvm(self._builder, f"llvm.vector.reduce.add.{self._name}", self.type.element, value)

    def evaluate(
        self, circuit: Circuit, read: Callable[[Any], Any], known: Mapping[int, Any] | None = None
    ) -> list[Any]:
        """Emit a circuit, and return its outputs.

        `read` emits a Cell or a RuleBit. `known` holds the values of any signals that were emitted earlier.
        """
        values: list[Any] = []
        for signal, node in enumerate(circuit.nodes):
            if known and signal in known:
                values.append(known[signal])
            elif isinstance(node, Gate):
                values.append(self.gate(node.table, [values[source] for source in node.inputs]))
            else:
                values.append(read(node))
        return [values[signal] for signal in circuit.outputs]

    def gate(self, table: int, inputs: Sequence[Any]) -> Any:
        """Emit the gate with this truth `table`, whose bits are numbered as in `Gate`."""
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
        return call_llvm(self._builder, name, self.type, *arguments)
