"""Collecting the cells of a pattern file into Tiles, in time and memory that grow with the cells."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.errors import LimitError
from fastlife._cells import TILE, Tiles

# The most tiles of a pattern file: a solid square of side 131,072, which takes 2.4 GB. Golly's largest sample
# needs a quarter of that.
MAX_TILES = 1 << 24
# Words converted at a time: the temporaries stay in the cache.
BATCH_WORDS = 1 << 16
# Bytes that the record of a long run of cells takes until its tiles are built.
_LONG_RUN_BYTES = 200
# Long runs that are read between two checks of the memory, since a check may ask the system.
_RUNS_PER_CHECK = 4096


def check_size(tiles: int, layers: int) -> None:
    if tiles * layers > MAX_TILES:
        raise LimitError(
            f"the pattern is too large: a pattern file may fill at most {MAX_TILES // layers:,} tiles "
            f"of {TILE} x {TILE} cells"
        )
    # Merging holds the pieces and their union at once.
    memory.require(2 * tiles * (16 + 4 * TILE * layers), "the pattern")


class TileBuilder:
    def __init__(self) -> None:
        self._pieces: list[Tiles] = []
        self._tiles = 0  # in all pieces, so a tile may be counted twice
        self._merge_at = BATCH_WORDS
        # A few characters can describe a run of any length, so long runs are measured before any is built.
        self._long_runs: list[tuple[int, int, int, int]] = []
        self._spans: dict[int, tuple[int, int, int]] = {}  # tile row -> first tile, last tile, words
        self._promised = 0  # the most tiles that the long runs can fill
        self._layers = 1
        self._rows, self._columns = list[int](), list[int]()  # of single cells that are in no piece yet

    def add(self, piece: Tiles) -> None:
        self._pieces.append(piece)
        self._tiles += len(piece.keys)
        if self._tiles > self._merge_at:  # Doubling keeps the total cost of merging linear.
            merged = Tiles.union(self._pieces)
            self._pieces, self._tiles = [merged], len(merged.keys)
            self._merge_at = min(2 * self._tiles, MAX_TILES + MAX_TILES // 8) + BATCH_WORDS
            check_size(self._tiles, merged.layers)

    def add_cell(self, row: int, column: int) -> None:
        self._rows.append(row)
        self._columns.append(column)
        if len(self._rows) == BATCH_WORDS:
            self.add(Tiles.from_coordinates(self._rows, self._columns))
            self._rows, self._columns = [], []

    def add_words(self, entries: NDArray[np.int64]) -> None:
        """Add cells from entries of (row, column >> 5, a mask of 32 cells, their state)."""
        if len(entries):
            rows, tile_columns, masks, states = entries.T
            layers = np.arange(int(states.max()).bit_length())
            words = (masks[:, np.newaxis] * (states[:, np.newaxis] >> layers & 1)).astype(np.uint32)
            self.add(Tiles.from_words(rows, tile_columns, words))

    def add_long_run(self, row: int, column: int, length: int, state: int) -> None:
        first, last = column >> 5, (column + length - 1) >> 5
        low, high, words = before = self._spans.get(row >> 5, (first, last, 0))
        after = self._spans[row >> 5] = min(low, first), max(high, last), words + last + 1 - first
        self._promised += _most_tiles(after) - _most_tiles(before)
        self._layers = max(self._layers, state.bit_length())
        self._long_runs.append((row, column, length, state))
        if self._promised * self._layers > MAX_TILES or len(self._long_runs) % _RUNS_PER_CHECK == 0:
            check_size(self._promised, self._layers)
            memory.require(_LONG_RUN_BYTES * len(self._long_runs), "the pattern's list of long runs")

    def finish(self) -> Tiles:
        check_size(self._promised, self._layers)
        if self._rows:
            self.add(Tiles.from_coordinates(self._rows, self._columns))
        batch: list[NDArray[np.int64]] = []
        words = 0
        for run in self._long_runs:
            batch.append(_words_of(*run))
            words += len(batch[-1])
            if words >= BATCH_WORDS or run is self._long_runs[-1]:
                self.add_words(np.concatenate(batch))
                batch, words = [], 0
        return Tiles.union(self._pieces)


def _most_tiles(span: Sequence[int]) -> int:
    first, last, words = span
    return min(last + 1 - first, words)


def _words_of(row: int, column: int, length: int, state: int) -> NDArray[np.int64]:
    last = column + length - 1
    entries = np.empty(((last >> 5) + 1 - (column >> 5), 4), np.int64)
    entries[:] = row, column >> 5, (1 << TILE) - 1, state
    entries[:, 1] += np.arange(len(entries))
    entries[0, 2] &= -1 << (column & 31)
    entries[-1, 2] &= (2 << (last & 31)) - 1
    return entries
