"""Weaves rows of any number of lines, as `_kernels/woven.py` lays them out.

A board is woven only once, so the kernel simply moves one bit at a time.
"""

from __future__ import annotations

import numpy as np

from fastlife._base.array_types import Integers, Words
from fastlife._engines.stack.frames import NONE, ONE, make_frame
from fastlife._jit import plain_loops
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import offset, pointer
from fastlife._kernels.vectors import LINE_WORDS
from fastlife._kernels.woven import woven_column


@parallel
@plain_loops
def weave(worker: int, workers: int, frames: Words, table: Integers, scratch: Words) -> None:
    """Weave the even buffers of frames of one layer. `scratch` has a row for each worker."""
    frame, plain = make_frame(table), pointer(scratch[worker])
    for index in range(worker, len(frames), workers):
        for buffer in range(0, frames.shape[1], 2):
            first = offset(pointer(frames[index, buffer]), frame.origin)
            for row in range(frame.height):
                words = offset(first, row * frame.row_words)
                for word in range(frame.lines * LINE_WORDS):
                    plain[word] = words[word]
                for word in range(frame.lines * LINE_WORDS):
                    woven = NONE
                    for bit in range(64):
                        column = woven_column(word, bit, frame.lines)
                        woven |= (plain[column >> 6] >> np.uint64(column & 63) & ONE) << np.uint64(bit)
                    words[word] = woven
