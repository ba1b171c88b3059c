"""Finds a few gates that compute a given function of the nine cells.

A function is held as a 512-bit integer with one bit for each neighbourhood. It is split on one
signal at a time, as in a decision diagram. Each half matters only for some neighbourhoods (its
`care` set), and that freedom often lets a signal that already exists stand in for it.
"""

from __future__ import annotations

from collections.abc import Sequence

from fastlife._rules.circuits.circuit import Builder, Gate, Signal, apply_table, formulas

NEIGHBOURHOODS = 512
ALWAYS = (1 << NEIGHBOURHOODS) - 1
# For each cell in reading order, the neighbourhoods in which it is alive.
CELL_TRUTHS = [sum(1 << case for case in range(NEIGHBOURHOODS) if case >> cell & 1) for cell in range(9)]


class Synthesiser:
    """Adds gates to a builder whose nine `cells` say which cells are alive."""

    def __init__(self, builder: Builder, cells: Sequence[Signal]) -> None:
        self._builder = builder
        self._truths = dict(zip(cells, CELL_TRUTHS, strict=True))

    def determines(self, signals: Sequence[Signal], target: int, care: int = ALWAYS) -> bool:
        """Whether `target` is a function of `signals` in the neighbourhoods of `care`."""
        mixed = [care]
        for signal in signals:
            truth = self._truth(signal)
            parts = (part for cases in mixed for part in (cases & truth, cases & ~truth))
            mixed = [part for part in parts if 0 != part & target != part]
        return not any(0 != part & target != part for part in mixed)

    def realise(self, target: int, signals: Sequence[Signal]) -> Signal:
        """A signal equal to `target`, made by splitting on `signals` in their order."""
        signal = self._up_to_sign(target, ALWAYS, signals)
        return signal if self._truth(signal) == target else self._fit(target, ALWAYS, [signal])

    def _up_to_sign(self, target: int, care: int, signals: Sequence[Signal]) -> Signal:
        """A signal that equals `target` or its opposite throughout `care`."""
        for signal, truth in self._truths.items():
            if (truth ^ target) & care in (0, care):
                return signal
        signals = self._needed(target, care, signals)
        if len(signals) <= 3:
            return self._fit(target, care, signals)
        split, *rest = signals
        sides = [care & self._truth(split), care & ~self._truth(split)]
        sides.sort(key=lambda side: len(self._needed(target, side, rest)))
        inputs = [split]
        for side in sides:
            if not self.determines(inputs, target, side):
                inputs.append(self._up_to_sign(*self._remainder(target, side, inputs[-1], rest), rest))
        return self._fit(target, care, inputs)

    def _remainder(self, target: int, care: int, known: Signal, signals: Sequence[Signal]) -> tuple[int, int]:
        """The easiest (target, care) that gives `target` when combined with the signal `known`."""
        truth = self._truth(known)
        for side in (truth, ~truth):
            if self.determines([], target, care & side):
                return target, care & ~side
        easier = min(target, target ^ truth, key=lambda option: len(self._needed(option, care, signals)))
        return easier, care

    def _needed(self, target: int, care: int, signals: Sequence[Signal]) -> list[Signal]:
        """Return `signals` without those that `target` can do without, dropping the last ones first."""
        needed = list(signals)
        for signal in reversed(signals):
            others = [other for other in needed if other != signal]
            if self.determines(others, target, care):
                needed = others
        return needed

    def _fit(self, target: int, care: int, inputs: Sequence[Signal]) -> Signal:
        """The cheapest gate on `inputs` that equals `target` throughout `care`."""
        truths = [self._truth(signal) for signal in inputs]
        cases = [care & apply_table(1 << case, truths, ALWAYS) for case in range(1 << len(inputs))]
        table = sum(bool(part & target) << case for case, part in enumerate(cases))
        if len(inputs) > self._builder.fan_in:
            fixed = sum(bool(part) << case for case, part in enumerate(cases))
            table = next(option for option in formulas() if option & fixed == table)
        signal = self._builder.gate(table, *inputs)
        self._truth(signal)
        return signal

    def _truth(self, signal: Signal) -> int:
        if signal not in self._truths:
            gate = self._builder.nodes[signal]
            assert isinstance(gate, Gate)
            self._truths[signal] = apply_table(gate.table, [self._truth(s) for s in gate.inputs], ALWAYS)
        return self._truths[signal]
