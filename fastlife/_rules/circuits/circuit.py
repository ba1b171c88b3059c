"""A circuit, and a builder that keeps it within a given number of inputs per gate."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

Signal = int
"""The index of a node in its circuit."""


class Cell(NamedTuple):
    """One bit of the state of the cell at an offset of -1, 0 or 1 each way."""

    row: int
    column: int
    layer: int


class RuleBit(NamedTuple):
    """A bit of the rule that is given at run time."""

    number: int


class Gate(NamedTuple):
    """A gate that outputs bit `i` of `table`, where the inputs spell `i` in binary, highest digit first."""

    table: int
    inputs: tuple[Signal, ...]


Node = Cell | RuleBit | Gate

# The tables of common gates, of three inputs and of two. CHOOSE is `b if a else c`, and AND_NOT is `a & ~b`.
PARITY, MAJORITY, CHOOSE = 0x96, 0xE8, 0xCA
AND, OR, XOR, AND_NOT = 0b1000, 0b1110, 0b0110, 0b0100


class Circuit(NamedTuple):
    """Nodes that each depend on earlier ones, and the signals of the next state's bit layers."""

    nodes: tuple[Node, ...]
    outputs: tuple[Signal, ...]

    @property
    def gates(self) -> int:
        return sum(isinstance(node, Gate) for node in self.nodes)


def apply_table(table: int, inputs: Sequence[int], ones: int) -> int:
    """A gate's output for every bit of `inputs` at once; `ones` has all those bits set."""
    if not inputs:
        return ones if table & 1 else 0
    first, *rest = inputs
    high, low = apply_table(table >> (1 << len(rest)), rest, ones), apply_table(table, rest, ones)
    return first & high | ~first & low


class Builder:
    """Collects nodes, sharing equal ones. With `fan_in` 2, three-input gates are taken apart."""

    def __init__(self, fan_in: int) -> None:
        self.fan_in = fan_in
        self.nodes: list[Node] = []
        self._signals: dict[Node, Signal] = {}

    def add(self, node: Node) -> Signal:
        if node not in self._signals:
            self._signals[node] = len(self.nodes)
            self.nodes.append(node)
        return self._signals[node]

    def gate(self, table: int, *inputs: Signal) -> Signal:
        if len(inputs) <= self.fan_in:
            return self.add(Gate(table, inputs))
        formula = formulas()[table]
        if not formula.operands:
            return inputs[_VARIABLES.index(table)]
        return self.gate(formula.table, *(self.gate(operand, *inputs) for operand in formula.operands))

    def logic(self, function: Callable[..., object], *inputs: Signal) -> Signal:
        """The gate that computes `function` of up to three bits."""
        cases = itertools.product((0, 1), repeat=len(inputs))
        return self.gate(sum(bool(function(*bits)) << case for case, bits in enumerate(cases)), *inputs)

    def add_three(self, a: Signal, b: Signal, c: Signal) -> tuple[Signal, Signal]:
        """The ones and twos of a + b + c."""
        if self.fan_in == 3:
            # An instruction overwrites one of its inputs. If only the first gate reads `a`, it needs no copy.
            ones = self.gate(PARITY, a, b, c)
            return ones, self.logic(lambda b, c, ones: b if b == c else not ones, b, c, ones)
        odd, both = self.add_two(a, b)
        ones, carry = self.add_two(odd, c)
        return ones, self.gate(OR, both, carry)

    def add_two(self, a: Signal, b: Signal) -> tuple[Signal, Signal]:
        """The ones and twos of a + b."""
        return self.gate(XOR, a, b), self.gate(AND, a, b)

    def finish(self, *outputs: Signal) -> Circuit:
        """The circuit of just the nodes that `outputs` need."""
        kept = Builder(self.fan_in)

        @functools.cache
        def keep(signal: Signal) -> Signal:
            node = self.nodes[signal]
            return kept.add(
                Gate(node.table, tuple(map(keep, node.inputs))) if isinstance(node, Gate) else node
            )

        signals = tuple(map(keep, outputs))
        return Circuit(tuple(kept.nodes), signals)


class Formula(NamedTuple):
    """A function of three bits as one two-input gate over simpler functions, named by their tables."""

    cost: int
    table: int
    operands: tuple[int, ...]


# The tables of the three functions that just return their first, second and third input.
_VARIABLES = (0xF0, 0xCC, 0xAA)
_NOT = 0b01


@functools.cache
def formulas() -> dict[int, Formula]:
    """The shortest formula for each function of three bits, from gates that every processor has."""
    known = {table: Formula(0, 0, ()) for table in _VARIABLES}
    by_cost = [list(known)]
    while len(known) < 256:
        cost = len(by_cost)
        for table in by_cost[-1]:
            known.setdefault(table ^ 0xFF, Formula(cost, _NOT, (table,)))
        for left in range(cost):
            for a, b in itertools.product(by_cost[left], by_cost[cost - 1 - left]):
                for gate, table in (AND, a & b), (OR, a | b), (XOR, a ^ b), (AND_NOT, a & ~b):
                    if table not in known:
                        known[table] = Formula(cost, gate, (a, b))
        by_cost.append([table for table, formula in known.items() if formula.cost == cost])
    return known
