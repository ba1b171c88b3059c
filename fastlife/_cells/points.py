"""Sets single cells of a bitmap. NumPy has no way to do so in order, so that the last of two writes wins."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._jit import lean_kernel


@lean_kernel
def set_cells(
    words: NDArray[np.uint64], rows: NDArray[np.int64], columns: NDArray[np.int64], states: NDArray[np.uint8]
) -> None:
    for index in range(len(rows)):
        row, word, bit = rows[index], columns[index] >> 6, np.uint64(columns[index] & 63)
        for layer in range(len(words)):
            others = words[layer, row, word] & ~(np.uint64(1) << bit)
            words[layer, row, word] = others | np.uint64(states[index] >> layer & 1) << bit
