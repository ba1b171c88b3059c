"""The circuit of a rule table, made from its decision diagram in the better of two ways."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from fastlife._rules.circuits.circuit import AND, AND_NOT, CHOOSE, OR, Builder, Cell, Circuit, Signal
from fastlife._rules.model.table import Offset, Table

# The first two signals of a builder stand for the constants.
_NEVER, _ALWAYS = 0, 1
_NOT = 0b01


def table_circuit(table: Table, fan_in: int) -> Circuit:
    circuits = []
    for construction in _upwards, _downwards:
        logic = _Logic(fan_in)
        circuits.append(logic.finish(*construction(logic, table)))
    return min(circuits, key=lambda circuit: circuit.gates)


class _Logic(Builder):
    """A builder that folds constants, and tests the states of cells."""

    def __init__(self, fan_in: int) -> None:
        super().__init__(fan_in)
        self.gate(_NEVER), self.gate(_ALWAYS)
        self._tests: dict[tuple[Offset, tuple[bool, ...]], Signal] = {}

    def choose(self, test: Signal, yes: Signal, no: Signal) -> Signal:
        if yes == no or test in (_NEVER, _ALWAYS):
            return yes if test else no
        if (yes, no) in ((_ALWAYS, _NEVER), (_NEVER, _ALWAYS)):
            return test if yes else self.gate(_NOT, test)
        if no == _NEVER:
            return self.gate(AND, *sorted((test, yes)))
        if yes == _NEVER:
            return self.gate(AND_NOT, no, test)
        if yes == _ALWAYS:
            return self.gate(OR, *sorted((test, no)))
        return self.gate(AND_NOT ^ 0b1111, test, yes) if no == _ALWAYS else self.gate(CHOOSE, test, yes, no)

    def any_of(self, signals: Iterable[Signal]) -> Signal:
        return functools.reduce(lambda either, signal: self.choose(signal, _ALWAYS, either), signals, _NEVER)

    def where(self, offset: Offset, values: Sequence[int], value: int) -> Signal:
        """Whether the cell at `offset` has a state whose entry in `values` is `value`."""
        return self._is_among(offset, tuple(each == value for each in values))

    def _is_among(self, offset: Offset, chosen: tuple[bool, ...]) -> Signal:
        """Return the signal for whether the cell at `offset` has a `chosen` state.

        The test splits on the state's highest bit. States past the end of `chosen` never occur, so they may
        give either answer.
        """
        if len(set(chosen)) == 1:
            return int(chosen[0])
        if (offset, chosen) not in self._tests:
            layer = (len(chosen) - 1).bit_length() - 1
            low, high = chosen[: 1 << layer], chosen[1 << layer :]
            signal = self._is_among(offset, low)
            if high != low[: len(high)]:
                signal = self.choose(self.add(Cell(*offset, layer)), self._is_among(offset, high), signal)
            self._tests[offset, chosen] = signal
        return self._tests[offset, chosen]


def _upwards(logic: _Logic, table: Table) -> list[Signal]:
    """Return a signal for each bit of the new state, built from the diagram's last level up.

    A node's signal is the signal of the child that the level's cell picks.
    """

    def pick(offset: Offset, options: list[Signal]) -> Signal:
        different = sorted(set(options))
        if len(different) == 2:
            return logic.choose(logic.where(offset, options, different[1]), different[1], different[0])
        if len(different) == 1:
            return different[0]
        return logic.any_of(
            logic.choose(logic.where(offset, options, each), each, _NEVER) for each in different if each
        )

    outputs = []
    for layer in range(table.layers):
        signals = [state >> layer & 1 for state in range(table.states)]
        for offset, level in zip(table.diagram.offsets[::-1], table.diagram.levels[::-1], strict=True):
            signals = [pick(offset, [signals[child] for child in children]) for children in level.tolist()]
        outputs.append(signals[0])
    return outputs


def _downwards(logic: _Logic, table: Table) -> list[Signal]:
    """Return a signal for each bit of the new state, built from the diagram's root down.

    A node's signal says whether the cells read so far lead to that node. The last level leads to the new
    states.
    """
    reached = {0: _ALWAYS}
    for offset, level in zip(table.diagram.offsets, table.diagram.levels, strict=True):
        # For each child and each test that leads there, the parents that make that test.
        parents: dict[int, dict[Signal, list[Signal]]] = {}
        for node, children in enumerate(level.tolist()):
            for child in set(children):
                tests = parents.setdefault(child, {})
                tests.setdefault(logic.where(offset, children, child), []).append(reached[node])
        reached = {
            child: logic.any_of(
                logic.choose(test, logic.any_of(some), _NEVER) for test, some in tests.items()
            )
            for child, tests in parents.items()
        }
    return [
        logic.any_of(signal for state, signal in reached.items() if state >> layer & 1)
        for layer in range(table.layers)
    ]
