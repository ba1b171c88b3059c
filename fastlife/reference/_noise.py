"""The draws of a Noise, as docs/noise.md specifies them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Bytes, Words
from fastlife._rules.model.noise import DIGITS, Noise


def perturb(
    before: Bytes,
    after: Bytes,
    noise: Noise | None,
    generation: int,
    rows: NDArray[np.int64] | None = None,
    columns: NDArray[np.int64] | None = None,
) -> Bytes:
    """Return what the cells `before`, of `generation`, become if the rule alone would make them `after`.

    The cells are a whole board, or else the given `rows` and `columns` of one.
    """
    if noise is None:
        return after
    rows = np.arange(before.shape[0]) if rows is None else rows
    columns = np.arange(before.shape[1]) if columns is None else columns
    key = _draw(_draw(_draw([noise.seed], 2), generation % 2**64), noise._place.board)
    row_keys = _draw(key, noise._place.rows(rows))[:, np.newaxis]
    words, word_of_column = np.unique(columns // 64, return_inverse=True)

    def is_below(threshold: int, first_digit: int) -> NDArray[np.bool_]:
        """Whether each cell's number is below `threshold`. The highest digit that differs decides."""
        if threshold in (0, 2**DIGITS):
            return np.full(before.shape, bool(threshold))
        below = np.zeros((len(rows), len(words)), np.uint64)
        for power in range(DIGITS):
            zeros = ~_draw(row_keys, 64 * words + first_digit + DIGITS - 1 - power)
            below = zeros | below if threshold >> power & 1 else zeros & below
        bits = np.unpackbits(below.astype("<u8").view(np.uint8), axis=1, bitorder="little")
        return np.asarray(bits[:, 64 * word_of_column + columns % 64] == 1)

    update, birth, death = noise._thresholds
    alive = np.where(is_below(update, 0), after, before) != 0
    return np.where(alive, ~is_below(death, DIGITS), is_below(birth, DIGITS)).astype(np.uint8)


def _draw(keys: Any, indices: Any) -> Words:
    """Return output number `index` of SplitMix64 started from `key`, for arrays that broadcast."""
    counts = np.array(indices, np.uint64, ndmin=1) + 1
    z: Words = np.asarray(keys, np.uint64) + counts * 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> np.uint64(31)
