"""A Life-like rule as 18 bits, so that all 262,144 of them can be read in a moment.

bit    17 ... 10  9     8 ...  1  0
       S8 ... S1 S0    B8 ... B1 B0
"""

from __future__ import annotations

import re
from functools import cache, lru_cache

from fastlife._rules.model.transition import Counts, Ranges, Transition, expand, ranges_of

LIFE_LIKE_RULES = 1 << 18

_MOORE = ((1, 1, 1), (1, 0, 1), (1, 1, 1))
_PLAIN = re.compile(r"[Bb]([0-8]{0,9})/?[Ss]([0-8]{0,9})")


def from_text(text: str) -> int | None:
    """Return the bits of a rule spelt like B3/S23 or b3s23, or None for any other spelling."""
    found = _PLAIN.fullmatch(text)
    return _bits_of_digits(found[1]) | _bits_of_digits(found[2]) << 9 if found else None


def from_transition(transition: Transition) -> int | None:
    """Return the rule's bits, or None if the rule is not Life-like."""
    if not isinstance(transition, Counts) or transition.states != 2 or transition.weights != _MOORE:
        return None
    return _bits_of_ranges(transition.birth) | _bits_of_ranges(transition.survival) << 9


def to_text(bits: int) -> str:
    return f"B{_digits(bits & 511)}/S{_digits(bits >> 9)}"


def to_transition(bits: int) -> Counts:
    return Counts(_MOORE, _ranges(bits & 511), _ranges(bits >> 9), 2)


@lru_cache(maxsize=1024)
def _bits_of_digits(digits: str) -> int:
    return sum(1 << int(digit) for digit in set(digits))


@cache
def _bits_of_ranges(ranges: Ranges) -> int:
    return sum(1 << count for count in expand(ranges))


@cache
def _ranges(bits: int) -> Ranges:
    return ranges_of(count for count in range(9) if bits >> count & 1)


@cache
def _digits(bits: int) -> str:
    return "".join(map(str, expand(_ranges(bits))))
