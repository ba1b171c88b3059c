"""The circuit of a rule: count the neighbours, decide who lives, and age the dying."""

from __future__ import annotations

import functools
import random
from collections.abc import Callable, Sequence

import numpy as np

from fastlife._rules.circuits.circuit import (
    AND,
    AND_NOT,
    CHOOSE,
    OR,
    XOR,
    Builder,
    Cell,
    Circuit,
    RuleBit,
    Signal,
)
from fastlife._rules.circuits.pairs import life_pair
from fastlife._rules.circuits.synthesis import Synthesiser
from fastlife._rules.model.normal import table_of
from fastlife._rules.model.table import Table
from fastlife._rules.model.transition import Counts, Transition
from fastlife._rules.rule import LIFE

# Bits in a Life-like rule. Bit n is birth on n neighbours, and bit 9 + n is survival on n.
RULE_BITS = 18

_OFFSETS = [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1)]
_CENTRE = 4
# Orders of the signals that synthesis tries. More would save under a gate on average, and each takes
# milliseconds.
_ATTEMPTS = 12

_Basis = Callable[[Builder, Sequence[Signal]], list[Signal]]


@functools.lru_cache(maxsize=256)
def rule_circuit(transition: Transition, fan_in: int) -> Circuit:
    """Return the circuit of a radius-1 rule, from gates of at most `fan_in` (2 or 3) inputs."""
    if isinstance(transition, Table):
        from fastlife._rules.circuits.tables import table_circuit

        return table_circuit(transition, fan_in)
    target = _truth_table(transition)

    def attempt(basis: _Basis, seed: int) -> Circuit:
        builder = Builder(fan_in)
        cells = _live_cells(builder, transition.layers)
        if fan_in == 3 and target == _LIFE:
            lives = _life(builder, cells)
        else:
            signals = [*basis(builder, cells), cells[_CENTRE]]
            random.Random(seed).shuffle(signals)
            lives = Synthesiser(builder, cells).realise(target, signals)
        return builder.finish(*_next_state(builder, lives, cells[_CENTRE], transition))

    bases = [basis for basis in _COUNTS if _suffices(basis, target)] or [_neighbours]
    attempts = (attempt(basis, seed) for basis in bases for seed in range(_ATTEMPTS))
    return min(attempts, key=lambda circuit: circuit.gates)


def pair_circuit(transition: Transition, fan_in: int) -> Circuit | None:
    """Return a circuit for the next states of a cell and of the one below it, if one is known."""
    return life_pair(fan_in) if transition == LIFE._transition else None


def any_rule_circuit(fan_in: int) -> Circuit:
    """Return a circuit for every Life-like rule, which takes the rule's bits as further inputs."""
    builder = Builder(fan_in)
    cells = _live_cells(builder, 1)
    ones, twos, fours, carry = _moore_binary(builder, cells)
    both_twos = builder.gate(AND_NOT, carry, twos)
    fours, eights = builder.add_two(fours, both_twos)
    rule_bits = [builder.add(RuleBit(number)) for number in range(RULE_BITS)]
    *options, on_eight = (
        builder.gate(CHOOSE, cells[_CENTRE], rule_bits[9 + n], rule_bits[n]) for n in range(9)
    )
    for bit in (ones, twos, fours):
        options = [builder.gate(CHOOSE, bit, options[n + 1], options[n]) for n in range(0, len(options), 2)]
    return builder.finish(builder.gate(CHOOSE, eights, on_eight, options[0]))


def _truth_table(transition: Counts) -> int:
    """Return an integer whose bit n says whether the centre is alive next in neighbourhood n.

    Bit k of n says whether cell k, in reading order, is alive.
    """
    # The centre's bit goes between those of the first four neighbours and the last four.
    lives = table_of(transition).reshape(2, 16, 16).swapaxes(0, 1)
    return int.from_bytes(np.packbits(lives, bitorder="little").tobytes(), "little")


_LIFE = _truth_table(LIFE._counts("counts"))


def _live_cells(builder: Builder, layers: int) -> list[Signal]:
    """For each of the nine cells, whether its state is 1."""
    states = [[builder.add(Cell(*offset, layer)) for layer in range(layers)] for offset in _OFFSETS]
    return [functools.reduce(functools.partial(builder.gate, AND_NOT), bits) for bits in states]


def _next_state(builder: Builder, lives: Signal, alive: Signal, transition: Transition) -> list[Signal]:
    """Return a signal for each layer of the next state.

    Under Generations, a cell that is not dead and does not survive goes up one state, and from the last to 0.
    """
    if transition.states == 2:
        return [lives]
    bits = [builder.add(Cell(0, 0, layer)) for layer in range(transition.layers)]
    if len(bits) == 2:

        def next_bit(layer: int, lives: int, low: int, high: int) -> int:
            state = low + 2 * high
            return (1 if lives and state < 2 else state and (state + 1) % transition.states) >> layer & 1

        return [builder.logic(functools.partial(next_bit, layer), lives, *bits) for layer in range(2)]
    dying = functools.reduce(functools.partial(builder.gate, OR), bits[1:])
    last_state = transition.states - 1
    last = functools.reduce(
        functools.partial(builder.gate, AND), [bit for n, bit in enumerate(bits) if last_state >> n & 1]
    )
    stops = builder.logic(lambda lives, alive, last: (lives and alive) or last, lives, alive, last)
    even = builder.logic(lambda lowest, last: not (lowest or last), bits[0], last)
    outputs, carry = [builder.gate(CHOOSE, dying, even, lives)], bits[0]
    for bit in bits[1:]:
        outputs.append(builder.logic(lambda bit, carry, stops: bit != carry and not stops, bit, carry, stops))
        carry = builder.gate(AND, bit, carry)
    return outputs


def _life(builder: Builder, cells: Sequence[Signal]) -> Signal:
    """Conway's rule in four gates after the adders, which binary-banter found with a SAT solver."""
    nw, n, ne, w, centre, e, sw, s, se = cells
    above_ones, above_twos = builder.add_three(nw, ne, n)
    below_ones, below_twos = builder.add_three(sw, se, s)
    ones, twos = builder.add_three(above_ones, w, e)
    first = builder.gate(0x3E, below_ones, ones, centre)
    second = builder.gate(0x5B, first, centre, twos)
    return builder.gate(0x58, builder.gate(0x91, second, below_twos, above_twos), first, second)


# A basis is a few signals that, with the centre, may be all that a rule needs to know. The sums of
# the rows above and below have the same form, so a walk down the board computes each only once.


def _moore(builder: Builder, cells: Sequence[Signal]) -> list[Signal]:
    """Return signals a, b, c and d such that the count is a + b + 2c + 4d."""
    nw, n, ne, w, _, e, sw, s, se = cells
    above_ones, above_twos = builder.add_three(nw, ne, n)
    below_ones, below_twos = builder.add_three(sw, se, s)
    ones, twos = builder.add_three(w, e, above_ones)
    return [ones, below_ones, *builder.add_three(twos, above_twos, below_twos)]


def _moore_binary(builder: Builder, cells: Sequence[Signal]) -> list[Signal]:
    """Return the count's two lowest bits, and two signals that determine its higher bits."""
    nw, n, ne, w, _, e, sw, s, se = cells
    rows = builder.add_three(nw, ne, n), builder.add_two(w, e), builder.add_three(sw, se, s)
    ones, carry = builder.add_three(*(row[0] for row in rows))
    twos, fours = builder.add_three(*(row[1] for row in rows))
    return [ones, builder.gate(XOR, carry, twos), fours, carry]


def _von_neumann(builder: Builder, cells: Sequence[Signal]) -> list[Signal]:
    _, n, _, w, _, e, _, s, _ = cells
    return [*builder.add_three(w, e, n), s]


def _hexagonal(builder: Builder, cells: Sequence[Signal]) -> list[Signal]:
    nw, n, _, w, _, e, _, s, se = cells
    return [*builder.add_three(nw, n, w), *builder.add_three(e, s, se)]


def _neighbours(builder: Builder, cells: Sequence[Signal]) -> list[Signal]:
    return [*cells[:_CENTRE], *cells[_CENTRE + 1 :]]


_COUNTS: list[_Basis] = [_von_neumann, _hexagonal, _moore, _moore_binary]


def _suffices(basis: _Basis, target: int) -> bool:
    """Whether the centre and the signals of `basis` determine the truth table `target`."""
    builder = Builder(3)
    cells = _live_cells(builder, 1)
    return Synthesiser(builder, cells).determines([*basis(builder, cells), cells[_CENTRE]], target)
