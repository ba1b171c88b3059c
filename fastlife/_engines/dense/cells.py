"""The dense engine's bitmap, which packs, unpacks and counts a large board on all threads."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._cells import Bitmap, Box, Cells, bands
from fastlife._engines.dense.packing import convert, count_bits
from fastlife._kernels.vectors import LINE_WORDS

# The fewest cells that go to the compiled kernels. NumPy packs or counts fewer within a millisecond.
_COMPILED_CELLS = 1 << 22


class DenseCells(Bitmap):
    def __init__(self, words: NDArray[np.uint64], width: int, workers: int) -> None:
        super().__init__(words, width)
        self._workers = workers

    def read_states(self, box: Box, out: NDArray[Any]) -> None:
        if self._is_worth_compiling(out):
            self._convert(box.top, out, packs=False)
        else:
            super().read_states(box, out)

    def paste(self, top: int, left: int, board: Cells) -> None:
        if board.unpacked is not None and self._is_worth_compiling(board.unpacked):
            self._convert(top, board.unpacked, packs=True)
        else:
            super().paste(top, left, board)

    def population(self) -> int:
        words = self.words.reshape(-1)
        if self.layers > 1 or 64 * len(words) < _COMPILED_CELLS:
            return super().population()
        counts = np.empty(self._workers, np.int64)
        count_bits(self._workers, words, counts)
        return int(counts.sum() + np.bitwise_count(words[len(words) // LINE_WORDS * LINE_WORDS :]).sum())

    def _is_worth_compiling(self, states: NDArray[Any]) -> bool:
        """Whether `states` is large, and is whole rows in the form that the kernel takes."""
        is_plain = self.layers == 1 and states.itemsize == 1 and states.flags.c_contiguous
        return is_plain and states.shape[1] == self.width and states.size >= _COMPILED_CELLS

    def _convert(self, top: int, states: NDArray[Any], packs: bool) -> None:
        words = self.words[0, top:]
        for band in bands(states.shape):
            rows = slice(band.top, band.bottom)
            convert(self._workers, states[rows].view(np.uint8), words[rows], packs)
