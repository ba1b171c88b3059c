"""Steps four leaves with the rule's circuit, in a routine that is generated for each rule.

The routine is called as `call(address, nw, ne, sw, se, result, generations, memory)`, with the leaves'
addresses and up to 8 generations. A vector holds consecutive rows of the 32 x 32 square, one to a lane.
Wrong cells spread in from the square's edges, but do not reach the central leaf in 8 generations.
"""

from __future__ import annotations

import functools
from typing import Any, Protocol

import numpy as np
from llvmlite import ir

from fastlife._base.array_types import Integers
from fastlife._cells.nodes import LEAF
from fastlife._kernels.native import WORD, Target, new_function, routine, shuffle
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._rules import Table, Transition
from fastlife._rules.circuits import Cell, rule_circuit
from fastlife._rules.model.background import against_background

# A rule table whose diagram has more edges than this is quicker with remembered squares than with a circuit.
_MOST_EDGES = 100

_SIDE = 2 * LEAF
_LEAF_ROWS, _HALF = ir.VectorType(ir.IntType(16), LEAF), ir.VectorType(ir.IntType(32), LEAF)

# For each layer, the vectors of rows from top to bottom.
_Square = list[list[Any]]


class BaseCase(Protocol):
    """A routine that steps four leaves, and the memory that it works in."""

    address: int
    words: Integers

    def tend(self) -> float:
        """Do any upkeep between two calls of the recursion.

        Returns the estimated seconds of the base case's work since the last upkeep, beyond what a jump counts
        for each new row of the table.
        """


class _Compiled:
    words = np.zeros(1, np.int64)

    def __init__(self, *cycle: Transition) -> None:
        self._routine = routine(emit_base_case, *cycle)
        self.address = self._routine.address

    def tend(self) -> float:
        return 0.0


def base_case(transition: Transition, parity: int, max_memory: int | None) -> BaseCase:
    """The base case for steps that start in a generation of this parity."""
    if isinstance(transition, Table) and transition.diagram.edges > _MOST_EDGES:
        from fastlife._engines.hashlife.squares import Squares

        return Squares(transition, max_memory)
    return _Compiled(*dict.fromkeys(against_background(transition, parity + step) for step in (0, 1)))


def emit_base_case(target: Target, *cycle: Transition) -> Any:
    """The LLVM module of the base case, whose generations use the transitions of `cycle` in turn."""
    builder, (*leaves, result, generations, _) = new_function(target, *[WORD] * 7)
    logic = VectorLogic(builder, target, 32)
    square = [_load(builder, logic, leaves, layer) for layer in range(cycle[0].layers)]
    blocks = [builder.append_basic_block() for _ in cycle]
    done = builder.append_basic_block()
    # The code is not optimised, so the square goes from block to block in registers, by phi nodes.
    entry = builder.block
    inputs = {block: _phis(builder, block, square) for block in (*blocks, done)}

    def go_on(left: Any, square: _Square, following: Any) -> None:
        for block in (following, done):
            for phi, value in zip(_flat(*inputs[block]), _flat(left, square), strict=True):
                phi.add_incoming(value, builder.block)
        builder.cbranch(builder.icmp_unsigned("==", left, WORD(0)), done, following)

    builder.position_at_end(entry)
    go_on(generations, square, blocks[0])
    for transition, block, following in zip(cycle, blocks, blocks[1:] + blocks[:1], strict=True):
        builder.position_at_end(block)
        left, square = inputs[block]
        go_on(builder.sub(left, WORD(1)), _step(builder, logic, transition, square), following)
    builder.position_at_end(done)
    for layer, vectors in enumerate(inputs[done][1]):
        builder.store(_centre(builder, vectors), _place(builder, result, layer), align=1)
    builder.ret(WORD(0))
    return builder.module


def _phis(builder: Any, block: Any, square: _Square) -> tuple[Any, _Square]:
    builder.position_at_end(block)
    return builder.phi(WORD), [[builder.phi(vector.type) for vector in layer] for layer in square]


def _flat(left: Any, square: _Square) -> list[Any]:
    return [left, *(vector for layer in square for vector in layer)]


def _place(builder: Any, leaf: Any, layer: int) -> Any:
    return builder.inttoptr(builder.add(leaf, WORD(2 * LEAF * layer)), _LEAF_ROWS.as_pointer())


def _load(builder: Any, logic: VectorLogic, leaves: list[Any], layer: int) -> list[Any]:
    nw, ne, sw, se = (builder.load(_place(builder, leaf, layer), align=1) for leaf in leaves)
    side_by_side = [row + east for row in range(LEAF) for east in (0, LEAF)]
    north, south = (
        builder.bitcast(shuffle(builder, *pair, side_by_side), _HALF) for pair in ((nw, ne), (sw, se))
    )
    return [
        shuffle(builder, north, south, range(top, top + logic.lanes)) for top in range(0, _SIDE, logic.lanes)
    ]


def _step(builder: Any, logic: VectorLogic, transition: Transition, square: _Square) -> _Square:
    def read(index: int, cell: Cell) -> Any:
        vectors = square[cell.layer]
        rows = vectors[index]
        if cell.row > 0:
            rows = logic.lanes_from(rows, vectors[(index + 1) % len(vectors)], 1)
        elif cell.row < 0:
            rows = logic.lanes_from(vectors[index - 1], rows, logic.lanes - 1)
        if cell.column:
            return (builder.lshr if cell.column > 0 else builder.shl)(rows, logic.constant(1))
        return rows

    circuit = rule_circuit(transition, logic.fan_in)
    stepped = [logic.evaluate(circuit, functools.partial(read, index)) for index in range(len(square[0]))]
    return [list(layer) for layer in zip(*stepped, strict=True)]


def _centre(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 2:
        order = range(2 * vectors[0].type.count)
        vectors = [shuffle(builder, vectors[at], vectors[at + 1], order) for at in range(0, len(vectors), 2)]
    rows = shuffle(builder, vectors[0], vectors[1], range(LEAF // 2, _SIDE - LEAF // 2))
    return builder.trunc(builder.lshr(rows, _HALF([LEAF // 2] * LEAF)), _LEAF_ROWS)
