"""The two forms that a rule takes: counts that give birth and survival, or a table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastlife._rules.model.table import Table

Ranges = tuple[tuple[int, int], ...]
Weights = tuple[tuple[int, ...], ...]

# Golly's limits, so that every rule can be written to a file.
MAX_RADIUS = 500
MAX_STATES = 256
MAX_WEIGHT = 127


@dataclass(frozen=True)
class Counts:
    """A rule that goes by each cell's count, which is the weighted sum of its neighbours in state 1.

    State 0 becomes 1 if the count is in `birth`. State 1 stays if the count is in `survival`.
    Otherwise a nonzero state k becomes k + 1, and the last state becomes 0.
    """

    weights: Weights  # weights[i][j] is for the offset (i - radius, j - radius); the centre is 0
    birth: Ranges  # sorted, disjoint and inclusive
    survival: Ranges
    states: int

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:  # Cached, since there may be a million weights.
        return hash((self.weights, self.birth, self.survival, self.states))

    @property
    def radius(self) -> int:
        return len(self.weights) // 2

    @property
    def layers(self) -> int:
        """Bits per state."""
        return (self.states - 1).bit_length()

    @cached_property
    def is_totalistic(self) -> bool:
        """Whether every neighbour that counts at all counts once."""
        return all(weight in (0, 1) for row in set(self.weights) for weight in row)

    @property
    def has_circuit(self) -> bool:
        """Whether the packed engines can run the rule."""
        return self.radius == 1

    @property
    def effort(self) -> int:
        """Roughly how many times as long as Life the rule's circuit takes."""
        return self.layers

    @cached_property
    def weight_array(self) -> NDArray[np.int32]:
        """The weights as a read-only array."""
        array = np.array(self.weights, np.int32)
        array.flags.writeable = False
        return array

    @property
    def fills_space(self) -> bool:
        """Whether a cell in empty space is born."""
        return contains(self.birth, 0)

    def background(self, generation: int) -> int:
        """The state of the infinite background, which only a B0 rule brings to life.

        As in Golly, a background that survives is alive from generation 0, and any other is alive in the
        odd generations.
        """
        if not self.fills_space:
            return 0
        return 1 if self._background_survives else generation % 2

    @cached_property
    def _background_survives(self) -> bool:
        return contains(self.survival, sum(map(sum, self.weights)))


Transition = Counts | Table


def contains(ranges: Ranges, count: int) -> bool:
    return any(low <= count <= high for low, high in ranges)


def expand(ranges: Ranges) -> tuple[int, ...]:
    return tuple(count for low, high in ranges for count in range(low, high + 1))


def merge(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """Return the counts in `ranges` as sorted ranges that neither overlap nor touch."""
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        elif low <= high:
            merged.append((low, high))
    return tuple(merged)


def ranges_of(counts: Iterable[int]) -> Ranges:
    return merge((count, count) for count in counts)


def freeze(weights: NDArray[np.int32]) -> Weights:
    """An array as nested tuples in which equal rows are one object, to keep large radii small."""
    distinct = {row.tobytes(): row for row in weights}
    rows = {key: tuple(row.tolist()) for key, row in distinct.items()}
    return tuple(rows[row.tobytes()] for row in weights)
