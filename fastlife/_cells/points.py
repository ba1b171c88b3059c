"""Kernels that set cells of a bitmap one by one.

NumPy does not promise the order of writes to one cell, and is slow to start on a few cells.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastlife._jit import inline, lean_kernel, plain_loops


@lean_kernel
def set_cells(
    words: NDArray[np.uint64], rows: NDArray[np.int64], columns: NDArray[np.int64], states: NDArray[np.uint8]
) -> None:
    """Set the listed cells. The last of two writes to one cell wins."""
    for index in range(len(rows)):
        _set_cell(words, rows[index], columns[index], states[index])


@lean_kernel
@plain_loops
def set_window(words: NDArray[np.uint64], top: int, left: int, states: NDArray[np.uint8]) -> None:
    """Set a rectangle of cells."""
    for row in range(states.shape[0]):
        for column in range(states.shape[1]):
            _set_cell(words, top + row, left + column, states[row, column])


@inline
def _set_cell(words: NDArray[np.uint64], row: int, column: int, state: np.uint8) -> None:
    word, bit = column >> 6, np.uint64(column & 63)
    for layer in range(len(words)):
        others = words[layer, row, word] & ~(np.uint64(1) << bit)
        words[layer, row, word] = others | np.uint64(state >> layer & 1) << bit
