"""Conway's rule for two cells at once, one above the other, which share the sums of two of their rows.

Both circuits came from a random search that rewrites gates, and neither is known to be the smallest.
"""

from __future__ import annotations

from collections.abc import Sequence

from fastlife._rules.circuits.circuit import AND, AND_NOT, OR, PARITY, XOR, Builder, Cell, Circuit, Signal

_Rows = Sequence[Sequence[Signal]]


def life_pair(fan_in: int) -> Circuit:
    """Return the circuit for the next states of the cells in rows 0 and 1, from rows -1 to 2."""
    builder = Builder(fan_in)
    rows = [[builder.add(Cell(row, column, 0)) for column in (-1, 0, 1)] for row in (-1, 0, 1, 2)]
    return builder.finish(*(_three_inputs if fan_in == 3 else _two_inputs)(builder, rows))


def _three_inputs(builder: Builder, rows: _Rows) -> tuple[Signal, Signal]:
    """Return the two next states, from three-input gates.

    Each row takes two gates and the pair takes 11 more, which is 7.5 a cell in a walk down the board.
    """
    gate = builder.gate
    ones, twos = zip(*(builder.add_three(west, east, centre) for west, centre, east in rows), strict=True)
    a = gate(0x17, ones[1], twos[1], twos[2])
    b = gate(0x69, twos[1], twos[2], a)
    c = gate(0x42, ones[1], ones[2], b)
    d = gate(0xE4, ones[3], b, c)
    upper = gate(0x49, twos[0], a, gate(0xE2, ones[0], c, d))
    lower = gate(0x9E, a, d, twos[3])
    return (
        gate(0xA8, rows[1][1], gate(PARITY, *ones[:3]), upper),
        gate(0x51, rows[2][1], gate(PARITY ^ 0xFF, *ones[1:]), lower),
    )


def _two_inputs(builder: Builder, rows: _Rows) -> tuple[Signal, Signal]:
    """Return the two next states, from two-input gates.

    Each row takes four gates and the pair takes 26 more, which is 17 a cell. A row is described by whether
    its count is `odd`, and by whether its cells are `mixed`, that is, not all alike.
    """
    gate = builder.gate
    odd = [gate(XOR, gate(XOR, west, centre), east) for west, centre, east in rows]
    mixed = [gate(OR, gate(XOR, west, centre), gate(XOR, centre, east)) for west, centre, east in rows]
    middle_odd = gate(XOR, odd[1], odd[2])
    a = gate(XOR, odd[1], gate(AND, mixed[1], gate(XOR, mixed[2], middle_odd)))
    b = gate(XOR, gate(AND, odd[1], odd[2]), gate(XOR, mixed[1], mixed[2]))
    crowded = gate(AND, a, b)

    def lives(outer: int, centre: Signal) -> Signal:
        carry = gate(AND, odd[outer], gate(OR, middle_odd, gate(AND_NOT, a, mixed[outer])))
        out_of_range = gate(OR, crowded, gate(XOR, gate(XOR, mixed[outer], b), carry))
        return gate(AND_NOT, gate(OR, centre, gate(XOR, odd[outer], middle_odd)), out_of_range)

    return lives(0, rows[1][1]), lives(3, rows[2][1])
