"""Steps the pieces of a board, each in a frame that fits the second-level cache.

A frame is stepped in place, which halves the traffic between the caches. Each new line is written
one row up and one line to the left of the old one, over a line that has just been read for the last
time. So the frame *drifts* through its scratch memory, by a row and a line each generation.

A call takes the board through several rounds. In a round, each piece is copied to a frame with a
halo row for each generation to come, stepped, and copied back. The rows stay woven between rounds.
If each worker has only one piece, the frame is kept between rounds, and only the halos are exchanged.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numba import types

from fastlife._base.array_types import Integers, Words
from fastlife._engines.dense.folded.frames import (
    ALL,
    FRAME_SIZE,
    MOST_WORDS,
    ONE,
    Frame,
    load_rows,
    move_forward,
    store_rows,
    unweave,
    weave,
)
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.calls import call, coordinator, kernel_address, share
from fastlife._kernels.pointers import Pointer, offset, pointer, read_record
from fastlife._kernels.vectors import (
    LINE_WORDS,
    bit_counts,
    lane_numbers,
    lane_sum,
    load,
    select,
    splat,
    store,
)

_SQUARES_WORDS = MOST_WORDS * LINE_WORDS


def scratch_words(frame: Frame, depth: int) -> int:
    """The words of scratch memory that a frame needs, with its ghosts, to drift for `depth` generations."""
    return _SQUARES_WORDS + (frame.rows + 2) * frame.row_words + depth * (frame.row_words + LINE_WORDS)


class _Round(NamedTuple):
    source: Pointer
    target: Pointer
    start: int  # the round steps from this generation of the call to generation `stop`
    stop: int
    generations: int  # of the whole call
    depth: int  # generations in the longest round
    frames: Pointer
    moves: Pointer
    pieces: int
    scratch: Pointer
    scratch_words: int  # for each worker
    counter: int
    counts: Pointer


@coordinator
@plain_loops
def run_rounds(
    team: int,
    workers: int,
    source: Words,
    target: Words,
    spare: Words,
    frames: Integers,
    moves: Integers,
    generations: int,
    rounds: int,
    scratch: Words,
    counter: int,
    counts: Integers,
) -> None:
    """Write to `target` what `source` becomes after `generations`, by way of `spare`.

    If `counter` is `counter_address()` and not 0, each worker adds to its row of `counts` the
    population of its pieces after each generation.
    """
    old = pointer(source)
    for index in range(rounds):
        new = pointer(target) if rounds - index & 1 else pointer(spare)
        this = _Round(
            old,
            new,
            generations * index // rounds,
            generations * (index + 1) // rounds,
            generations,
            (generations + rounds - 1) // rounds,
            pointer(frames),
            pointer(moves),
            frames.shape[0],
            pointer(scratch),
            scratch.shape[1],
            counter,
            pointer(counts),
        )
        share(team, workers, _step_pieces, (this,))
        old = new


@inline
def _step_pieces(worker: int, workers: int, this: _Round) -> None:
    squares = offset(this.scratch, worker * this.scratch_words)
    for piece in range(this.pieces * worker // workers, this.pieces * (worker + 1) // workers):
        frame = read_record(Frame, offset(this.frames, piece * FRAME_SIZE))
        drift = frame.row_words + LINE_WORDS
        cells = first_place = offset(squares, _SQUARES_WORDS + (this.depth + 1) * drift)
        load_rows(this.source, cells, frame, this.pieces <= workers and this.start > 0)
        if this.start == 0:
            weave(cells, squares, frame)
        for generation in range(this.start, this.stop):
            _set_ghost_rows(cells, frame)
            if frame.mover:
                call(frame.mover, cells, frame, this.moves)
            _step(cells, offset(cells, -drift), frame)
            cells = offset(cells, -drift)
            if this.counter:
                this.counts[worker * this.generations + generation] += call(this.counter, cells, frame)
        if this.stop == this.generations:
            unweave(cells, squares, frame)
        is_kept = this.pieces <= workers and this.stop < this.generations
        store_rows(cells, this.target, frame, is_kept)
        if is_kept:
            move_forward(cells, first_place, frame)


@inline
def _step(old: Pointer, new: Pointer, frame: Frame) -> None:
    """Step a frame that has its ghost rows, in blocks of rows that fit the first-level cache."""
    # The first and last lines of a row neighbour each other, a bit apart. The cell past the board's last
    # column is in the line after that column's, and at the same bit.
    last = (frame.lines - 1) * LINE_WORDS
    west_bit, west_mask = splat(frame.west_bit), splat(frame.west_mask)
    east_shift, east_mask = splat(frame.last_bit - frame.east_bit), splat(frame.east_mask << frame.last_bit)
    edge, one = frame.last_column + LINE_WORDS, splat(1)
    others = splat(ALL) ^ one << splat(frame.last_bit)
    row, ready = offset(old, -frame.row_words), -1
    for start in range(0, frame.rows, frame.block_rows):
        stop = start + frame.block_rows if start + frame.block_rows < frame.rows else frame.rows
        for _ in range((stop + 1 - ready) * frame.layers):
            store(row, -LINE_WORDS, load(row, last) << one | load(row, frame.west) >> west_bit & west_mask)
            line = load(row, 0) >> one
            if edge <= last:  # Otherwise the edge is in the ghost line itself, and one store serves for both.
                store(row, last + LINE_WORDS, line)
                line = load(row, edge)
            store(row, edge, line & others | load(row, frame.east) << east_shift & east_mask)
            row = offset(row, frame.layer_words)
        ready = stop + 1
        above, first = offset(old, (start - 1) * frame.row_words), offset(new, start * frame.row_words)
        call(
            frame.stencil, above, first, frame.row_words, frame.layer_words, stop - start, frame.lines, old, 0
        )


@inline
def _set_ghost_rows(cells: Pointer, frame: Frame) -> None:
    """Set the ghost rows above and below each band, and the rows that show beyond the piece's ends.

    The row above a band is the last row of the band in the lane before.
    """
    above, below = offset(cells, -frame.row_words), offset(cells, frame.rows * frame.row_words)
    edge = offset(cells, frame.last_row + frame.row_words)
    for word in range(0, frame.row_words - 2 * LINE_WORDS, LINE_WORDS):
        store(above, word, load(below, word - frame.row_words - 1))
        store(below, word, load(cells, word + 1))
        above[word] = cells[frame.north + word] & np.uint64(frame.north_mask)
        edge[word] = cells[frame.south + word] & np.uint64(frame.south_mask)


@functools.cache
def counter_address() -> int:
    """The address of `_count_own_cells`. Only a run that counts its cells waits for it to be compiled."""
    return kernel_address(_count_own_cells, types.CPointer(types.uint64), Frame(*[0] * FRAME_SIZE))


@callee
@plain_loops
def _count_own_cells(cells: Pointer, frame: Frame) -> int:
    """The population of a frame, without its halos, its ghosts and any cells past the board's width."""
    fewer_bits = (ONE << np.uint64(frame.last_bit)) - ONE
    longer, shorter = splat(fewer_bits << ONE | ONE), splat(fewer_bits)
    # Unsigned, so that a row before the piece's own compares as one after them.
    rows = lane_numbers() * splat(frame.rows) - splat(frame.own_start)
    total = splat(0)
    for _ in range(frame.rows):
        counts = splat(0)
        for word in range(0, frame.lines * LINE_WORDS, LINE_WORDS):
            occupied = load(cells, word)
            if frame.layers > 1:  # The loop over layers would cost as much as the count.
                for layer in range(1, frame.layers):
                    occupied |= load(cells, word + layer * frame.layer_words)
            counts += bit_counts(occupied & (longer if word <= frame.last_column else shorter))
        total += select(rows < splat(frame.own_stop - frame.own_start), counts, splat(0))
        cells, rows = offset(cells, frame.row_words), rows + splat(1)
    population: int = lane_sum(total)
    return population
