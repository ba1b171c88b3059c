"""Packs, unpacks and counts large two-state boards on all threads. NumPy does the rest, uncompiled."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes, Words
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import pointer
from fastlife._kernels.vectors import LINE_WORDS, bit_counts, lane_sum, load, pack_bytes, splat, unpack_bytes


@parallel
def convert(worker: int, workers: int, cells: Bytes, words: Words, packs: bool) -> None:
    """If `packs`, fill `words` from `cells`, where nonzero is alive. Otherwise fill `cells` from `words`."""
    whole, tail = divmod(cells.shape[1], 64)
    for row in range(len(cells) * worker // workers, len(cells) * (worker + 1) // workers):
        unpacked, packed = pointer(cells[row]), pointer(words[row])
        if packs:
            for word in range(whole):
                packed[word] = pack_bytes(unpacked, 64 * word)
            if tail:
                packed[whole] = 0
            for bit in range(tail):
                packed[whole] |= np.uint64(unpacked[64 * whole + bit] != 0) << np.uint64(bit)
        else:
            for word in range(whole):
                unpack_bytes(unpacked, 64 * word, packed[word])
            for bit in range(tail):
                unpacked[64 * whole + bit] = packed[whole] >> np.uint64(bit) & np.uint64(1)


@parallel
def count_bits(worker: int, workers: int, words: Words, counts: NDArray[np.int64]) -> None:
    """Write to `counts[worker]` the set bits in that worker's share of `words`.

    Any words after the last whole line are left out.
    """
    lines, first, sums = len(words) // LINE_WORDS, pointer(words), splat(0)
    for line in range(lines * worker // workers, lines * (worker + 1) // workers):
        sums += bit_counts(load(first, line * LINE_WORDS))
    counts[worker] = lane_sum(sums)
