"""Life on a torus as one would write it without fastlife. Nothing here imports the package."""

from __future__ import annotations

import numpy as np
from numba import njit, prange

from fastlife._base.array_types import Bytes, Words

# With a neighbour worth 2 and the cell itself 1, the sums that live are 5, 6 and 7.
_WEIGHTS = np.array([[2, 2, 2], [2, 1, 2], [2, 2, 2]], np.uint8)


def numpy_step(board: Bytes) -> Bytes:
    across = np.roll(board, 1, axis=1) + np.roll(board, -1, axis=1)
    triples = across + board
    around = np.roll(triples, 1, axis=0) + np.roll(triples, -1, axis=0) + across
    # Setting the low bit turns a count of 2 into 3, for live cells only.
    return np.asarray(around | board == 3).view(np.uint8)


def scipy_step(board: Bytes) -> Bytes:
    from scipy import ndimage  # here, since a cold start of the others must not wait for it

    sums = ndimage.correlate(board, _WEIGHTS, mode="wrap")
    return np.asarray((sums >= 5) & (sums <= 7)).view(np.uint8)


@njit(inline="always")
def _next_byte(above: Bytes, here: Bytes, below: Bytes, left: int, middle: int, right: int) -> bool:
    sides = above[left] + here[left] + below[left] + above[right] + here[right] + below[right]
    # Narrowing the sum lets LLVM add in byte lanes.
    return np.uint8(sides + above[middle] + below[middle] | here[middle]) == np.uint8(3)


@njit(parallel=True)
def bytes_step(old: Bytes, new: Bytes) -> None:
    """A byte for each cell. The two end columns are done apart, so that the loop vectorises."""
    rows, columns = old.shape
    for unsigned in prange(rows):
        row = np.int64(unsigned)
        above, here, below, result = old[row - 1], old[row], old[row + 1 - rows], new[row]
        for left in range(columns - 2):
            result[left + 1] = _next_byte(above, here, below, left, left + 1, left + 2)
        result[0] = _next_byte(above, here, below, -1, 0, 1)
        result[-1] = _next_byte(above, here, below, -2, -1, 0)


def pack(board: Bytes) -> Words:
    """64 cells a word, between copies of the row's last and first words. The width must fit exactly."""
    words = np.packbits(board, axis=1, bitorder="little").view(np.uint64)
    return np.hstack([words[:, -1:], words, words[:, :1]])


def packed_population(words: Words) -> int:
    return int(np.bitwise_count(words[:, 1:-1]).sum())


@njit(inline="always")
def _pair_sum(line: Words, before: int) -> tuple[np.uint64, np.uint64]:
    """The low and high bits of left + right neighbour, for each cell of word `before + 1`."""
    word = line[before + 1]
    left = word << np.uint64(1) | line[before] >> np.uint64(63)
    right = word >> np.uint64(1) | line[before + 2] << np.uint64(63)
    return left ^ right, left & right


@njit(inline="always")
def _triple_sum(line: Words, before: int) -> tuple[np.uint64, np.uint64]:
    low, high = _pair_sum(line, before)
    return low ^ line[before + 1], high | low & line[before + 1]


@njit(parallel=True)
def packed_step(old: Words, new: Words) -> None:
    """Adders on whole words, vectorised by the compiler, one generation in each pass over memory."""
    rows, words = old.shape
    for unsigned in prange(rows):
        row = np.int64(unsigned)
        above, here, below, result = old[row - 1], old[row], old[row + 1 - rows], new[row]
        for before in range(words - 2):
            low_above, high_above = _triple_sum(above, before)
            low_here, high_here = _pair_sum(here, before)
            low_below, high_below = _triple_sum(below, before)
            lows, highs = low_above ^ low_below, high_above ^ high_below
            odd = lows ^ low_here
            carry = low_above & low_below | lows & low_here
            # The count is 2 or 3 when exactly one of the four bits that are worth 2 is set.
            one_two = (highs ^ high_here ^ carry) & ~(high_above & high_below | highs & high_here)
            result[before + 1] = one_two & (odd | here[before + 1])
        new[row, 0], new[row, words - 1] = new[row, words - 2], new[row, 1]
