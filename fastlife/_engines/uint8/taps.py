"""Turns a neighbourhood into few terms, by way of running sums.

Neighbouring cells have nearly the same neighbours, so the difference between their counts has few
terms, or taps. For a square:

                     minus the count      and minus that
       weights       one row up           one column left
                      - - -                + . . -
        + + +         . . .                . . . .
        + + +         . . .                . . . .
        + + +         + + +                - . . +

A running sum in the same direction undoes each difference, exactly so in wrapping arithmetic. Any
square is four taps and two running sums. A diamond is eight taps and two sums along the diagonals.
A circle is summed downwards only, and has two taps for each of its columns.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Direction = tuple[int, int]
DOWN, ACROSS, DOWN_RIGHT, DOWN_LEFT = (1, 0), (0, 1), (1, 1), (1, -1)

# The directions in which to try differences, and the most times for each. Taking a difference twice reduces
# weights that rise evenly to a few taps at their ends.
_TRIALS = ((DOWN, 2), (ACROSS, 2), (DOWN_RIGHT, 1), (DOWN_LEFT, 1))

# Differences spread the weights by at most this many cells: up 4, left 3 and right 1.
SPREAD = 4

# One pass along a row adds this many taps and subtracts as many, all with weights of one size.
BATCH_TAPS = 4

# Rough cycles for a vector of cells to go through one batch of taps.
_BATCH_COST = 8
# Rough cycles for a vector to go through a running sum. The first sum that runs down is in the batches' work.
_SUM_COSTS = {DOWN: 1, ACROSS: 10, DOWN_RIGHT: 3, DOWN_LEFT: 3}


class Taps(NamedTuple):
    """A way to count a neighbourhood: add up the taps, and then take running sums along `directions`."""

    rows: NDArray[np.intp]  # offsets from the cell
    columns: NDArray[np.intp]
    weights: NDArray[np.int32]
    directions: tuple[Direction, ...]
    centre: int  # what a live cell adds to its own count
    cost: int


def find_taps(weights: NDArray[np.int32]) -> Taps:
    """The cheapest way to count with `weights`, an odd-sized square with 0 at its centre."""
    middle = len(weights) // 2 + SPREAD
    padded = np.pad(weights, SPREAD)
    best: Taps | None = None
    # A hole at the centre costs taps, so try it filled to match the cells around it.
    beside, corner = int(padded[middle, middle + 1]), int(padded[middle + 1, middle + 1])
    for centre in sorted({0, beside, corner, 2 * beside - int(padded[middle, middle + 2])}):
        padded[middle, middle] = centre
        for directions, differenced in _differences(padded, (), _TRIALS):
            if best and _BATCH_COST * np.count_nonzero(differenced) > 2 * BATCH_TAPS * best.cost:
                continue  # Even full batches would cost more than the best, so do not count them.
            rows, columns = np.nonzero(differenced)
            values = differenced[rows, columns]
            cost = _BATCH_COST * _batch_count(values) + sum(_SUM_COSTS[each] for each in directions)
            if best is None or cost < best.cost:
                best = Taps(rows - middle, columns - middle, values, directions, centre, cost)
    assert best is not None
    return best


def _batch_count(weights: NDArray[np.int32]) -> int:
    sizes = int(abs(weights).max(initial=0)) + 1
    added, taken = (np.bincount(side[side > 0], minlength=sizes) for side in (weights, -weights))
    return int((-(-np.maximum(added, taken) // BATCH_TAPS)).sum())


def _differences(
    weights: NDArray[np.int32], taken: tuple[Direction, ...], trials: tuple[tuple[Direction, int], ...]
) -> Iterator[tuple[tuple[Direction, ...], NDArray[np.int32]]]:
    """Yield every combination of the differences in `trials`, as (its directions, the weights it gives)."""
    if not trials:
        yield taken, weights
        return
    direction, most = trials[0]
    yield from _differences(weights, taken, trials[1:])
    for _ in range(most):
        weights = weights - np.roll(weights, (-direction[0], -direction[1]), (0, 1))
        taken += (direction,)
        yield from _differences(weights, taken, trials[1:])
