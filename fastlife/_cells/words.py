"""Arithmetic on words of packed cells, whatever kind of cells holds them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Words


def words_for(width: int) -> int:
    """Words in a row of `width` cells."""
    return -(-width // 64)


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a nonzero word."""
    return (word & -word).bit_length() - 1


def set_bits(words: NDArray[np.unsignedinteger[Any]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For every set bit of a contiguous 1-D array, in order: the index of its word and its position there."""
    bits = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))
    size = 8 * words.itemsize
    return bits >> size.bit_length() - 1, bits & size - 1


def as_one_layer(bits: NDArray[Any]) -> NDArray[Any]:
    """Return (N, layers, rows) bits as one layer, in which every state but 0 is alive. This is a `Recode`."""
    return bits if bits.shape[1] == 1 else np.asarray(np.bitwise_or.reduce(bits, axis=1, keepdims=True))


def highest_state(layers: NDArray[Any]) -> int:
    """The largest state in words of any shape whose first axis is the layer."""
    state, candidates = 0, np.bitwise_or.reduce(layers, axis=0)
    for layer in reversed(range(len(layers))):
        if (having := candidates & layers[layer]).any():
            state, candidates = state | 1 << layer, having
    return state


def copy_shifted(source: Words, left: int, target: Words) -> None:
    """Fill the zeroed `target` so that its column 0 is `source`'s column `left`, which may be negative."""
    first, shift = divmod(left, 64)
    size, available = target.shape[-1], source.shape[-1]
    start, stop = max(0, -first), min(size, available - first)
    if start < stop:
        np.right_shift(source[..., first + start : first + stop], shift, out=target[..., start:stop])
    start, stop = max(0, -first - 1), min(size, available - first - 1)
    if shift and start < stop:
        target[..., start:stop] |= source[..., first + 1 + start : first + 1 + stop] << np.uint64(64 - shift)
