"""Steps four leaves with the rule's circuit, in a routine that is generated for each rule.

The routine is called as `call(address, nw, ne, sw, se, result, generations, memory)`, with the leaves'
addresses and up to 8 generations. Wrong cells spread in from the edges of the 32 x 32 square, but do not
reach the central leaf in 8 generations.

A lane holds a row. The rows are dealt to the vectors in turn, so that the row below most rows is in the same
lane of the next vector. Only the first and the last vector need another's lanes moved.
"""

from __future__ import annotations

import functools
from typing import Any, Protocol

import numpy as np
from llvmlite import ir

from fastlife._base.array_types import Integers
from fastlife._cells.nodes import LEAF
from fastlife._engines.hashlife.small_leaves import Walk, has_small_leaves
from fastlife._kernels.native import WORD, Target, new_function, routine, shuffle
from fastlife._kernels.vector_logic import VectorLogic
from fastlife._rules import Table, Transition
from fastlife._rules.circuits import Cell, pair_circuit, rule_circuit
from fastlife._rules.model.background import against_background

# Seconds for a base case under Life.
_LIFE_SECONDS = 6e-8

_SIDE = 2 * LEAF
_LEAF_ROWS, _HALF = ir.VectorType(ir.IntType(16), LEAF), ir.VectorType(ir.IntType(32), LEAF)

# For each layer, the vectors that hold its rows.
_Square = list[list[Any]]


class BaseCase(Protocol):
    """A routine that steps four leaves, and the memory that it works in."""

    address: int
    words: Integers
    seconds: float  # estimated, for one call


class _Compiled:
    words = np.zeros(1, np.int64)

    def __init__(self, *cycle: Transition) -> None:
        self._routine = routine(emit_base_case, *cycle)
        self.address, self.seconds = self._routine.address, _LIFE_SECONDS * cycle[0].effort


def base_case(transition: Transition, parity: int) -> BaseCase:
    """The base case for steps that start in a generation of this parity."""
    if isinstance(transition, Table) and has_small_leaves(transition):
        return Walk(transition)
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
    count = _SIDE // logic.lanes
    return [shuffle(builder, north, south, range(first, _SIDE, count)) for first in range(count)]


def _step(builder: Any, logic: VectorLogic, transition: Transition, square: _Square) -> _Square:
    def read(index: int, cell: Cell) -> Any:
        lanes, index = divmod(index + cell.row, len(square[0]))
        rows, zeros = square[cell.layer][index], logic.constant(0)
        if lanes > 0:
            rows = logic.lanes_from(rows, zeros, 1)
        elif lanes < 0:
            rows = logic.lanes_from(zeros, rows, logic.lanes - 1)
        if cell.column:
            return (builder.lshr if cell.column > 0 else builder.shl)(rows, logic.constant(1))
        return rows

    circuit = pair_circuit(transition, logic.fan_in) or rule_circuit(transition, logic.fan_in)
    firsts = range(0, len(square[0]), len(circuit.outputs) // len(square))
    stepped = [rows for index in firsts for rows in logic.evaluate(circuit, functools.partial(read, index))]
    return [stepped[layer :: len(square)] for layer in range(len(square))]


def _centre(builder: Any, vectors: list[Any]) -> Any:
    order = [row % len(vectors) * _SIDE // len(vectors) + row // len(vectors) for row in range(_SIDE)]
    while len(vectors) > 2:
        both = range(2 * vectors[0].type.count)
        vectors = [shuffle(builder, vectors[at], vectors[at + 1], both) for at in range(0, len(vectors), 2)]
    rows = shuffle(builder, vectors[0], vectors[1], order[LEAF // 2 : -LEAF // 2])
    return builder.trunc(builder.lshr(rows, _HALF([LEAF // 2] * LEAF)), _LEAF_ROWS)
