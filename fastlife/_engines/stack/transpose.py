"""Moves boards of bytes into and out of sliced frames, 32 boards at a time."""

from __future__ import annotations

import numpy as np

from fastlife._base.array_types import Bits, Bytes, Integers
from fastlife._engines.stack.frames import Frame, make_frame
from fastlife._engines.stack.layout import SLOTS
from fastlife._jit import inline
from fastlife._kernels.calls import parallel
from fastlife._kernels.pointers import Pointer, offset, pointer
from fastlife._kernels.vectors import LINE_WORDS


@parallel
def transpose(
    worker: int,
    workers: int,
    boards: Bytes,
    frames: Bits,
    buffer: int,
    table: Integers,
    scratch: Bits,
    inwards: bool,
) -> None:
    """Copy `boards`, which is (boards, cells), into `frames[:, buffer]` if `inwards`, or else out of it.

    `frames` is seen as words of 32 bits. `scratch` has one such word for each worker and cell.
    """
    frame, cells = make_frame(table), boards.shape[1]
    bits = pointer(scratch[worker])
    for index in range(worker, len(frames), workers):
        for first in range(index * SLOTS, min((index + 1) * SLOTS, len(boards)), 32):
            some, count = offset(pointer(boards), first * cells), min(32, len(boards) - first)
            for layer in range(frame.layers):
                start = 2 * (layer * frame.layer_words + frame.origin) + first % SLOTS // 32
                halves = offset(pointer(frames[index, buffer]), start)
                if inwards:
                    _gather(some, count, cells, 1 << layer if frame.layers > 1 else 255, bits)
                _exchange(bits, halves, frame, inwards)
                if not inwards:
                    _spread(bits, count, cells, layer, some)


@inline
def _exchange(bits: Pointer, halves: Pointer, frame: Frame, inwards: bool) -> None:
    for row in range(frame.height):
        packed, spaced = offset(bits, row * frame.lines), offset(halves, 2 * row * frame.row_words)
        for column in range(frame.lines):
            if inwards:
                spaced[2 * LINE_WORDS * column] = packed[column]
            else:
                packed[column] = spaced[2 * LINE_WORDS * column]


@inline
def _gather(boards: Pointer, count: int, cells: int, mask: int, bits: Pointer) -> None:
    for cell in range(cells):
        bits[cell] = 0
    for slot in range(count):
        board, bit = offset(boards, slot * cells), np.uint32(1 << slot)
        for cell in range(cells):
            bits[cell] |= bit if np.uint8(board[cell] & mask) else np.uint32(0)


@inline
def _spread(bits: Pointer, count: int, cells: int, layer: int, boards: Pointer) -> None:
    for slot in range(count):
        board, bit, value = offset(boards, slot * cells), np.uint32(1 << slot), np.uint8(1 << layer)
        for cell in range(cells):
            lower = board[cell] if layer else np.uint8(0)
            board[cell] = lower | (value if np.uint32(bits[cell] & bit) else np.uint8(0))
