"""The hot loop: one generation of a rectangle, generated for each rule.

A stencil is called as

    call(address, source, target, row_words, layer_words, rows, lines, extra, extra_row_words)

`source` points at the row above the rectangle and `target` at its first row. The rectangle is
`rows` by `lines` of 64 bytes, and the cells all round it must be readable. The loop walks down one
column of vectors at a time. Whatever the circuit computes from a single row, such as the sum of
three cells, is computed when that row is loaded and kept in registers for the next two. Where a
rule has a circuit for two rows at once, the loop takes its rows in pairs.

In a stack, `target` may be one line to the left of `source`, which steps the rectangle in place.

On a board, `extra` points at a rectangle of the same size, which the loop prefetches as it goes. In a
stack with a rule for each board, `extra` points at RULE_BITS lines, which hold each board's rule bits.
"""

from __future__ import annotations

from typing import Any, Literal

from llvmlite import ir

from fastlife._jit.internals import cgutils
from fastlife._kernels.native import BYTE, WORD, Routine, Target, emit_prefetch, new_function, routine
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._kernels.vectors import LINE_BYTES, LINE_WORDS
from fastlife._kernels.woven import Woven, emit_joins
from fastlife._rules import Transition
from fastlife._rules.circuits import Cell, Circuit, Gate, any_rule_circuit, pair_circuit, rule_circuit
from fastlife._rules.circuits.circuit import Builder

Layout = Literal["board", "stack"] | Woven
"""Where a cell's left and right neighbours are.

On a board they are the next bits. In a stack, each bit of a line belongs to a different board, and the
neighbours are in the next lines. In woven rows the neighbours are in the next lines too.
"""

# Rows in one turn of the unrolled loop. Unrolling lets the kept rows change registers without moves.
UNROLL = 4
# The most gates for a row with which the loop is unrolled. Larger circuits gain nothing from unrolling.
_UNROLL_MOST_GATES = 40

_Row = list[Any]


def stencil(transition: Transition | None, layout: Layout) -> Routine:
    """The stencil of a radius-1 rule. For None, the stencil reads Life-like rule bits from `extra`."""
    return routine(emit_stencil, transition, layout)


def emit_stencil(target: Target, transition: Transition | None, layout: Layout) -> Any:
    """The LLVM module of `stencil`."""
    words = WORD.as_pointer()
    builder, arguments = new_function(target, words, words, WORD, WORD, WORD, WORD, words, WORD)
    source, destination, row_words, layer_words, rows, lines, extra, extra_row_words = arguments
    logic = VectorLogic(builder, target, 64)
    if transition:
        circuit = pair_circuit(transition, logic.fan_in) or rule_circuit(transition, logic.fan_in)
    else:
        circuit = any_rule_circuit(logic.fan_in)
    layers = transition.layers if transition else 1
    if isinstance(layout, Woven):
        row_words, layer_words = WORD(layers * layout.layer_words), WORD(layout.layer_words)
    emitter = _ColumnEmitter(builder, logic, circuit, layers, row_words, layer_words)
    emitter.ahead_row_words = extra_row_words if layout == "board" else None

    def step_column(column: Any) -> None:
        emitter.rule_bits = builder.gep(extra, [builder.and_(column, WORD(LINE_WORDS - 1))])
        top = builder.gep(source, [column])
        middle = builder.gep(top, [row_words])
        pointers = middle, builder.gep(destination, [column]), builder.gep(extra, [column])
        state = [rows, *pointers, *emitter.read(top), *emitter.read(middle)]
        if circuit.gates <= _UNROLL_MOST_GATES * emitter.rows_at_once:
            state = emitter.walk(state, UNROLL)
        emitter.walk(state, 1)

    def step_lines(first: int, stop: Any, west: int | None, east: int | None) -> None:
        emitter.distances = {-1: west, 0: 0, 1: east}
        words = WORD(first * LINE_WORDS), builder.mul(stop, WORD(LINE_WORDS)), WORD(logic.lanes)
        with cgutils.for_range_slice(builder, *words) as (column, _):
            step_column(column)

    if isinstance(layout, Woven):
        emit_joins(builder, layout, source, builder.mul(builder.add(rows, WORD(2)), WORD(layers)))
        last = layout.lines - 1
        # The first and last lines are stepped last, so that their loads need not wait for the joins.
        if last > 1:
            step_lines(1, WORD(last), LINE_BYTES, -LINE_BYTES)
        step_lines(0, WORD(1), LINE_BYTES, last * LINE_BYTES + 1)
        step_lines(last, WORD(last + 1), -last * LINE_BYTES - 1, -LINE_BYTES)
    elif layout == "stack":
        step_lines(0, lines, -LINE_BYTES, LINE_BYTES)
    else:
        step_lines(0, lines, None, None)
    builder.ret(WORD(0))
    return builder.module


class _ColumnEmitter:
    """Emits the loads, gates and stores of a column of vectors."""

    # For a column offset of -1, 0 or 1, the bytes to the cells there, or None if they are the next bits.
    distances: dict[int, int | None]
    rule_bits: Any
    ahead_row_words: Any

    def __init__(
        self,
        builder: Any,
        logic: VectorLogic,
        circuit: Circuit,
        layers: int,
        row_words: Any,
        layer_words: Any,
    ) -> None:
        self._builder, self._logic, self._circuit = builder, logic, circuit
        self._row_words, self._layer_words = row_words, layer_words
        self._layers, self.rows_at_once = layers, len(circuit.outputs) // layers
        self._row_circuit, self._places = _single_row_part(circuit)

    def walk(self, state: list[Any], unroll: int) -> list[Any]:
        """Emit a loop over `unroll` rows at a time, and return the state that it leaves.

        A state is the rows that remain, the source, target and prefetch pointers, and the two kept rows.
        """
        builder = self._builder
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(builder.icmp_signed(">=", state[0], WORD(unroll)), body, after)

        builder.position_at_end(body)
        carried = [builder.phi(value.type) for value in state]
        rows_left, source, target, ahead, *kept = carried
        above, middle = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        for done in range(0, unroll, self.rows_at_once):
            rows, targets = [above, middle], []
            for _ in range(min(self.rows_at_once, unroll - done)):
                source = builder.gep(source, [self._row_words])
                rows.append(self.read(source))
                if self.ahead_row_words is not None:
                    emit_prefetch(builder, ahead)
                    ahead = builder.gep(ahead, [self.ahead_row_words])
                targets.append(target)
                target = builder.gep(target, [self._row_words])
            self._write(targets, rows)
            above, middle = rows[-2:]
        following = [builder.sub(rows_left, WORD(unroll)), source, target, ahead, *above, *middle]
        builder.cbranch(builder.icmp_signed(">=", following[0], WORD(unroll)), body, after)

        builder.position_at_end(after)
        left = [builder.phi(value.type) for value in state]
        for phis in (carried, left):
            for phi, first, then in zip(phis, state, following, strict=True):
                phi.add_incoming(first, before)
                phi.add_incoming(then, body)
        return left

    def read(self, address: Any) -> _Row:
        """Emit the loads of the row at `address`, and return every signal that depends on that row alone."""
        return self._logic.evaluate(
            self._row_circuit, lambda cell: self._cells(self._layer(address, cell.layer), cell.column)
        )

    def _write(self, targets: list[Any], rows: list[_Row]) -> None:
        """Emit the rest of the circuit, and store a row of its outputs at each of `targets`.

        `rows` start with the row above the first target. A circuit for a pair of rows may be given only one
        target, and then three rows are enough, since its upper result does not read the fourth.
        """
        known = {
            signal: rows[min(row + 1, len(rows) - 1)][index] for signal, (row, index) in self._places.items()
        }
        outputs = self._logic.evaluate(
            self._circuit, lambda bit: self._load(self.rule_bits, bit.number * LINE_BYTES), known
        )
        for row, target in enumerate(targets):
            for layer in range(self._layers):
                self._logic.store(self._layer(target, layer), outputs[row * self._layers + layer])

    def _cells(self, address: Any, column: int) -> Any:
        """The cells one `column` (-1, 0 or 1) away from those at `address`."""
        distance = self.distances[column]
        if distance is not None:
            return self._load(address, distance)
        cells, next_words = self._load(address, 0), self._load(address, 8 * column)
        if column < 0:
            return self._logic.funnel(cells, next_words, 1)
        return self._logic.funnel(next_words, cells, 63)

    def _load(self, address: Any, distance: int) -> Any:
        first_byte = self._builder.bitcast(address, BYTE.as_pointer())
        return self._logic.load(self._builder.gep(first_byte, [WORD(distance)]))

    def _layer(self, address: Any, layer: int) -> Any:
        return self._builder.gep(address, [self._builder.mul(self._layer_words, ir.Constant(WORD, layer))])


def _single_row_part(circuit: Circuit) -> tuple[Circuit, dict[int, tuple[int, int]]]:
    """Split off the nodes that depend on a single row of cells.

    Returns those nodes as a circuit that reads row 0, and a mapping from each of their signals in `circuit`
    to (its row, its index in the new circuit).
    """
    shared = Builder(fan_in=3)
    places: dict[int, tuple[int, int]] = {}
    for signal, node in enumerate(circuit.nodes):
        if isinstance(node, Cell):
            places[signal] = node.row, shared.add(node._replace(row=0))
        elif isinstance(node, Gate) and all(source in places for source in node.inputs):
            rows = {places[source][0] for source in node.inputs}
            if len(rows) == 1:
                places[signal] = rows.pop(), shared.gate(node.table, *(places[s][1] for s in node.inputs))
    return Circuit(tuple(shared.nodes), tuple(range(len(shared.nodes)))), places
