"""Small patterns as Python integers, which step in microseconds with no engine to set up.

Cell (row, column) is bit `row * stride + column`. A pattern must keep a row clear of bit 0, and its rows
must stay a few cells shorter than the stride.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fastlife._base.array_types import Integers
from fastlife._rules import Transition
from fastlife._rules.circuits import Cell, Gate, rule_circuit
from fastlife._rules.circuits.circuit import apply_table


class IntegerRule:
    """Steps a pattern that is held in an integer, under a two-state rule of radius 1 without B0."""

    def __init__(self, transition: Transition) -> None:
        circuit = rule_circuit(transition, 2)
        self._output, self._size = circuit.outputs[0], len(circuit.nodes)
        nodes = list(enumerate(circuit.nodes))
        self._cells = [(signal, node.row, node.column) for signal, node in nodes if isinstance(node, Cell)]
        self._gates = [(signal, *_terms(node)) for signal, node in nodes if isinstance(node, Gate)]

    def step(self, cells: int, stride: int) -> int:
        values, raised = [0] * self._size, cells << stride + 1
        for signal, down, across in self._cells:
            values[signal] = raised >> (down + 1) * stride + across + 1
        for signal, first, second, always, of_first, of_second, of_both in self._gates:
            a, b = values[first], values[second]
            values[signal] = always ^ a & of_first ^ b & of_second ^ a & b & of_both
        return values[self._output]


def _terms(gate: Gate) -> tuple[int, int, int, int, int, int]:
    """Return a gate's two inputs, and a mask for each of its terms as an exclusive or of 1, a, b, a & b."""
    first, second = (*gate.inputs, 0, 0)[:2]
    cases = (0, 0), (-1, 0), (0, -1), (-1, -1)
    neither, a, b, both = (apply_table(gate.table, case[: len(gate.inputs)], -1) for case in cases)
    return first, second, neither, neither ^ a, neither ^ b, neither ^ a ^ b ^ both


def from_places(places: ArrayLike) -> int:
    """Return the integer whose set bits are at `places`, of which there is at least one."""
    places = np.asarray(places)
    bits = np.zeros(places.max() + 1, bool)
    bits[places] = True
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def places_of(cells: int) -> Integers:
    """Return the places of the set bits, from the lowest."""
    packed = np.frombuffer(cells.to_bytes(-(-cells.bit_length() // 8), "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(bool))


def shifted(cells: int, places: int) -> int:
    return cells << places if places >= 0 else cells >> -places
