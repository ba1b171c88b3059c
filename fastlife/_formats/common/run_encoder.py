"""Writing cells as the body of an RLE file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from fastlife._base.array_types import Integers
from fastlife._cells.cells import WordBatch
from fastlife._formats.common.interpreted import cheapest
from fastlife._formats.common.run_decoder import LETTERS
from fastlife._jit import kernel

# The most characters in a line of cells, as the format prescribes.
LINE_LENGTH = 70
# Words encoded at a time, so that their runs stay in the cache.
BATCH_WORDS = 1 << 11
RUNS_PER_WORD = 34  # a new row, a gap, and 32 cells that all differ
LONGEST_RUN_TEXT = 22  # a line end, 19 digits, a prefix and a letter
# Symbols 0 to 255 are states.
NEXT_ROW, END = 256, 257

# The lowest set bit of a word, as a number b, is at BIT_POSITIONS[b % 37]: powers of 2 differ modulo 37.
BIT_POSITIONS = np.zeros(37, np.int64)
BIT_POSITIONS[2 ** np.arange(33, dtype=np.int64) % 37] = np.arange(33)


def encode(batches: Iterable[WordBatch], top: int, left: int, states: int) -> Iterator[bytes]:
    """Yield the text in pieces, for words given as by `Tiles.words`. The first cell is at (top, left)."""
    spelling = _spelling(states)
    cursor = np.array([top, left, left], np.int64)
    runs = np.empty((BATCH_WORDS * RUNS_PER_WORD + 2, 2), np.int64)
    text = np.empty(len(runs) * LONGEST_RUN_TEXT, np.uint8)
    held = line_length = 0
    for rows, tile_columns, words in batches:
        for start in range(0, len(rows), BATCH_WORDS):
            part = slice(start, start + BATCH_WORDS)
            work = 8 * len(rows[part])
            places = np.stack([rows[part], tile_columns[part]], axis=1)
            found = cheapest(_find_runs, work)(places, words[part].astype(np.int64, "C"), cursor, runs, held)
            # The last run may go on in the next batch.
            size, line_length = cheapest(_spell, found)(runs[: found - 1], spelling, text, line_length)
            yield text[:size].tobytes()
            runs[0], held = runs[found - 1], 1
    runs[held] = 1, END
    size, _ = cheapest(_spell, 1)(runs[: held + 1], spelling, text, line_length)
    yield text[:size].tobytes() + b"\n"


def _spelling(states: int) -> NDArray[np.uint8]:
    """Each symbol's prefix, or 0, and its letter."""
    spelling = np.zeros((END + 1, 2), np.uint8)
    steps, letters = np.divmod(np.arange(255), LETTERS)
    spelling[1:256, 0] = np.where(steps, ord("p") - 1 + steps, 0)
    spelling[1:256, 1] = ord("A") + letters
    spelling[[0, 1, NEXT_ROW, END], 1] = list(b"bo$!" if states == 2 else b".A$!")
    return spelling


@kernel
def _find_runs(places: Integers, words: Integers, cursor: Integers, runs: Integers, found: int) -> int:
    """Append (count, symbol) pairs to the `found` in `runs`. The cursor is (row, column, left edge)."""
    row, column, left = int(cursor[0]), int(cursor[1]), int(cursor[2])
    layers = words.shape[1]
    for index in range(len(words)):
        if places[index, 0] != row:
            runs[found, 0], runs[found, 1] = int(places[index, 0]) - row, NEXT_ROW
            found += 1
            row, column = int(places[index, 0]), left
        base = 32 * int(places[index, 1])
        changes = 0  # bit c is set where cell c differs from cell c - 1, both ends of the word being dead
        for layer in range(layers):
            changes |= int(words[index, layer]) ^ int(words[index, layer]) << 1
        start = int(BIT_POSITIONS[(changes & -changes) % 37])
        changes &= changes - 1
        while changes:
            stop = int(BIT_POSITIONS[(changes & -changes) % 37])
            changes &= changes - 1
            state = 0
            for layer in range(layers):
                state |= (int(words[index, layer]) >> start & 1) << layer
            if state:
                if base + start != column:
                    runs[found, 0], runs[found, 1] = base + start - column, 0
                    found += 1
                if found and runs[found - 1, 1] == state:
                    runs[found - 1, 0] += stop - start
                else:
                    runs[found, 0], runs[found, 1] = stop - start, state
                    found += 1
                column = base + stop
            start = stop
    cursor[0], cursor[1] = row, column
    return found


@kernel
def _spell(
    runs: Integers, spelling: NDArray[np.uint8], text: NDArray[np.uint8], line_length: int
) -> tuple[int, int]:
    """Write `runs` into `text`. Returns the characters written and the length of the last line."""
    size = 0
    for index in range(len(runs)):
        count, symbol = int(runs[index, 0]), int(runs[index, 1])
        digits, rest = int(count > 1), count
        while rest >= 10:
            digits, rest = digits + 1, rest // 10
        prefixed = int(spelling[symbol, 0] != 0)
        if line_length + digits + prefixed >= LINE_LENGTH:
            text[size] = ord("\n")
            size, line_length = size + 1, 0
        # A count of 1 and a missing prefix are written and then overwritten, which saves two branches.
        text[size] = ord("0") + rest
        for place in range(digits - 1, 0, -1):
            text[size + place] = ord("0") + count % 10
            count //= 10
        text[size + digits] = spelling[symbol, 0]
        text[size + digits + prefixed] = spelling[symbol, 1]
        size += digits + prefixed + 1
        line_length += digits + prefixed + 1
    return size, line_length
