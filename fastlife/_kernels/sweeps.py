"""The hot loop: one generation of a rectangle, generated for each rule.

A sweep is called as

    call(address, source, target, row_words, plane_words, rows, lines, switches)

`source` points at the row above the rectangle and `target` at its first row. The rectangle is
`rows` by `lines` of 64 bytes, and the cells all round it must be readable. The loop walks down one
column of vectors at a time. Whatever the circuit computes from a single row, such as the sum of
three cells, is computed when that row is loaded and kept in registers for the next two.
"""

from __future__ import annotations

from typing import Any, Literal

from llvmlite import ir
from numba.core import cgutils

from fastlife._kernels.circuits import Cell, Circuit, Gate, Switch, rule_circuit, switched_circuit
from fastlife._kernels.circuits.circuit import Builder
from fastlife._kernels.lines import LINE_WORDS
from fastlife._kernels.native import WORD, Routine, Target, new_function, routine
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._rules import Transition

Layout = Literal["board", "stack"]
"""In a board a cell's neighbours are the next bits. In a stack, each bit of a line belongs to a
different board, and the neighbours are the next lines."""

# Unrolling lets kept rows change registers without moves. Large circuits gain nothing from it.
_UNROLL, _UNROLL_MOST_GATES = 4, 40

_Row = list[Any]


def sweep(transition: Transition | None, layout: Layout) -> Routine:
    """The sweep of a radius-1 rule. With None, `switches` points at a line for each of SWITCHES."""
    return routine(emit_sweep, transition, layout)


def emit_sweep(target: Target, transition: Transition | None, layout: Layout) -> Any:
    """The LLVM module of `sweep`."""
    words = WORD.as_pointer()
    builder, arguments = new_function(target, words, words, WORD, WORD, WORD, WORD, words)
    source, destination, row_words, plane_words, rows, lines, switches = arguments
    logic = VectorLogic(builder, target, 64)
    circuit = rule_circuit(transition, logic.fan_in) if transition else switched_circuit(logic.fan_in)
    stencil = _Stencil(builder, logic, circuit, layout, row_words, plane_words)

    width = builder.mul(lines, WORD(LINE_WORDS))
    with cgutils.for_range_slice(builder, WORD(0), width, WORD(logic.lanes)) as (column, _):
        stencil.switches = builder.gep(switches, [builder.and_(column, WORD(LINE_WORDS - 1))])
        top = builder.gep(source, [column])
        middle = builder.gep(top, [row_words])
        state = [rows, middle, builder.gep(destination, [column]), *stencil.read(top), *stencil.read(middle)]
        if circuit.gates <= _UNROLL_MOST_GATES:
            state = stencil.walk(state, _UNROLL)
        stencil.walk(state, 1)
    builder.ret(WORD(0))
    return builder.module


class _Stencil:
    def __init__(
        self,
        builder: Any,
        logic: VectorLogic,
        circuit: Circuit,
        layout: Layout,
        row_words: Any,
        plane_words: Any,
    ) -> None:
        self._builder, self._logic, self._circuit, self._layout = builder, logic, circuit, layout
        self._row_words, self._plane_words = row_words, plane_words
        self._row_nodes, self._places = _single_row_part(circuit)
        self.switches: Any = None

    def walk(self, state: list[Any], unroll: int) -> list[Any]:
        """Emit a loop over `unroll` rows at a time, and return the state that it leaves."""
        builder = self._builder
        before, test, body, after = builder.block, *(builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        carried = [builder.phi(value.type) for value in state]
        rows_left, source, target, *kept = carried
        builder.cbranch(builder.icmp_signed(">=", rows_left, WORD(unroll)), body, after)

        builder.position_at_end(body)
        above, middle = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        for _ in range(unroll):
            source = builder.gep(source, [self._row_words])
            below = self.read(source)
            self._write(target, {-1: above, 0: middle, 1: below})
            above, middle, target = middle, below, builder.gep(target, [self._row_words])
        following = [builder.sub(rows_left, WORD(unroll)), source, target, *above, *middle]
        for phi, first, then in zip(carried, state, following, strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(then, body)
        builder.branch(test)
        builder.position_at_end(after)
        return carried

    def read(self, address: Any) -> _Row:
        """Everything that the circuit computes from one row alone."""
        values: _Row = []
        for node in self._row_nodes:
            if isinstance(node, Gate):
                values.append(self._logic.gate(node.table, [values[signal] for signal in node.inputs]))
            elif isinstance(node, Cell):
                values.append(self._cells(self._plane(address, node.plane), node.column))
        return values

    def _write(self, address: Any, rows: dict[int, _Row]) -> None:
        values: list[Any] = []
        for signal, node in enumerate(self._circuit.nodes):
            if signal in self._places:
                row, index = self._places[signal]
                values.append(rows[row][index])
            elif isinstance(node, Switch):
                values.append(self._load(self.switches, node.number * LINE_WORDS))
            elif isinstance(node, Gate):
                values.append(self._logic.gate(node.table, [values[signal] for signal in node.inputs]))
        for plane, signal in enumerate(self._circuit.outputs):
            self._logic.store(self._plane(address, plane), values[signal])

    def _cells(self, address: Any, column: int) -> Any:
        """The cells one `column` (-1, 0 or 1) away from those at `address`."""
        if self._layout == "stack" or column == 0:
            return self._load(address, column * LINE_WORDS)
        if column < 0:
            return self._logic.funnel(self._load(address, 0), self._load(address, -1), 1)
        return self._logic.funnel(self._load(address, 1), self._load(address, 0), 63)

    def _load(self, address: Any, words: int) -> Any:
        return self._logic.load(self._builder.gep(address, [WORD(words)]))

    def _plane(self, address: Any, plane: int) -> Any:
        return self._builder.gep(address, [self._builder.mul(self._plane_words, ir.Constant(WORD, plane))])


def _single_row_part(circuit: Circuit) -> tuple[list[Cell | Switch | Gate], dict[int, tuple[int, int]]]:
    """The nodes that read one row only, moved to row 0, and each one's (row, index among them)."""
    shared = Builder(fan_in=3)
    places: dict[int, tuple[int, int]] = {}
    for signal, node in enumerate(circuit.nodes):
        if isinstance(node, Cell):
            places[signal] = node.row, shared.add(node._replace(row=0))
        elif isinstance(node, Gate) and all(source in places for source in node.inputs):
            rows = {places[source][0] for source in node.inputs}
            if len(rows) == 1:
                places[signal] = rows.pop(), shared.gate(node.table, *(places[s][1] for s in node.inputs))
    return shared.nodes, places
