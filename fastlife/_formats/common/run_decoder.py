"""Reading runs of cells, such as `3o2b$`. RLE, MCell, plaintext and Life 1.05 differ only in alphabet."""

from __future__ import annotations

import functools
import string

import numpy as np
from numpy.typing import NDArray

from fastlife._base.arguments import quote
from fastlife._base.errors import LimitError, PatternError
from fastlife._cells import LIMIT, Box, Tiles
from fastlife._cells.tiles import check_within_plane
from fastlife._formats.common.builder import BATCH_WORDS, TileBuilder
from fastlife._formats.common.contents import at_line
from fastlife._formats.common.interpreted import cheapest
from fastlife._jit import kernel

# An alphabet maps each character to a code. Codes 0 to 24 are states. Prefix number n adds 24 * n to a state.
LETTERS = 24
DIGIT, PREFIX, NEXT_ROW, END, BLANK, UNKNOWN = 32, 48, 64, 65, 66, 255

# Why the scan stopped.
EXHAUSTED, FULL, LONG_RUN, ENDED, BAD_SYMBOL, BAD_STATE, ZERO_COUNT, TOO_FAR = range(8)
# The fields of the cursor, which the scan keeps between calls. COUNT is NO_COUNT until a digit is read.
ROW, COLUMN, COUNT, HIGH_STATE, USED, LEFT = range(6)
NO_COUNT = -1

# A run of at least this many live cells goes to the builder whole, which checks its size before building it.
LONG_RUN_CELLS = 1024
MAX_COUNT = 2**63 - 1  # from one end of the plane to the other


@functools.cache
def alphabet(dead: str, alive: str, *, states: bool = False, prefixes: str = "") -> bytes:
    """A table for bytes.translate. With `states`, A to X are states 1 to 24."""
    codes = {"$": NEXT_ROW, "!": END} | dict.fromkeys(string.whitespace, BLANK)
    codes |= {digit: DIGIT + value for value, digit in enumerate(string.digits)}
    if states:
        codes |= {letter: state for state, letter in enumerate(string.ascii_uppercase[:LETTERS], start=1)}
    codes |= dict.fromkeys(dead, 0) | dict.fromkeys(alive, 1)
    codes |= {letter: PREFIX + step for step, letter in enumerate(prefixes, start=1)}
    return bytes(codes.get(chr(byte), UNKNOWN) for byte in range(256))


class RunDecoder:
    """Decodes runs of cells into Tiles, from text that is fed in pieces. A piece may end anywhere."""

    def __init__(self, codes: bytes, states: int) -> None:
        self._alphabet = codes
        self._states = states
        self._cursor = np.array([0, 0, NO_COUNT, 0, 0, 0], np.int64)
        self._entries = np.empty((BATCH_WORDS, 4), np.int64)
        self._builder = TileBuilder()

    def move_to(self, row: int, column: int) -> None:
        """Put the next cell at (row, column), and start later rows in that column too."""
        check_within_plane(Box(row, column, row + 1, column + 1))
        self._cursor[[ROW, COLUMN, LEFT]] = row, column, column

    @property
    def bottom(self) -> int:
        """The first row that has not been started."""
        return int(self._cursor[ROW]) + int(self._cursor[COLUMN] != self._cursor[LEFT])

    @property
    def within_run(self) -> bool:
        return bool(self._cursor[COUNT] != NO_COUNT or self._cursor[HIGH_STATE])

    def feed(self, text: str, line: int) -> str | None:
        """Read `text`, which starts on `line`. Returns what follows the closing '!', if there is one."""
        codes = text.encode("ascii", "replace").translate(self._alphabet)
        scan = cheapest(_scan, len(codes))
        position = counted = 0
        while True:
            position, reason = scan(codes, position, self._cursor, self._entries, self._states)
            if reason == EXHAUSTED:
                return None
            if reason == ENDED:
                return text[position + 1 :]
            line += text.count("\n", counted, position)
            counted = position
            with at_line(line):
                if reason == FULL:
                    self._flush()
                elif reason == LONG_RUN:
                    self._builder.add_long_run(*self._entries[self._cursor[USED]].tolist())
                else:
                    raise self._error(reason, text[position], codes[position])

    def finish(self) -> Tiles:
        self._flush()
        return self._builder.finish()

    def _flush(self) -> None:
        self._builder.add_words(self._entries[: self._cursor[USED]])
        self._cursor[USED] = 0

    def _error(self, reason: int, symbol: str, code: int) -> Exception:
        if reason == TOO_FAR:
            return LimitError("a run goes past the edge of the plane, whose coordinates lie within ±2^62")
        if reason == ZERO_COUNT:
            return PatternError(f"{quote(symbol)} has a count of 0")
        if reason == BAD_STATE:
            state = self._cursor[HIGH_STATE] + code
            return PatternError(f"a cell is in state {state}, but the rule has {self._states} states")
        if self._cursor[HIGH_STATE]:
            return PatternError(f"a state's prefix is followed by {quote(symbol)}, not by a letter A to X")
        return PatternError(f"unexpected {quote(symbol)} among the cells")


@kernel
def _scan(
    codes: bytes, position: int, cursor: NDArray[np.int64], entries: NDArray[np.int64], states: int
) -> tuple[int, int]:
    """Append (row, column >> 5, mask, state) entries. Returns where it stopped, and why.

    A long run is left, as (row, column, length, state), in the first unused entry.
    """
    row, column, count = int(cursor[ROW]), int(cursor[COLUMN]), int(cursor[COUNT])
    high_state, used, left = int(cursor[HIGH_STATE]), int(cursor[USED]), int(cursor[LEFT])
    room = len(entries) - LONG_RUN_CELLS // 32 - 2
    word, word_state, mask = 0, 0, 0  # of the last entry, while cells can still be added to it
    reason = EXHAUSTED
    while position < len(codes) and reason == EXHAUSTED:
        code = codes[position] + 0
        length = 1 if count == NO_COUNT else count
        if high_state and code != BLANK and not 0 < code <= LETTERS:
            reason = BAD_SYMBOL
        elif DIGIT <= code < PREFIX:
            if count >= MAX_COUNT // 10 and count > (MAX_COUNT - (code - DIGIT)) // 10:
                reason = TOO_FAR
                break
            count = 10 * max(count, 0) + (code - DIGIT)
        elif code <= LETTERS:
            state = high_state + code
            if state >= states or length == 0 or length - LIMIT > -column:
                reason = BAD_STATE if state >= states else TOO_FAR if length else ZERO_COUNT
                break
            stop = column + length
            if state and length >= LONG_RUN_CELLS:
                entries[used, 0], entries[used, 1] = row, column
                entries[used, 2], entries[used, 3] = length, state
                reason = LONG_RUN
            elif state:
                while column < stop:
                    if column >> 5 != word or state != word_state:
                        word, word_state, mask = column >> 5, state, 0
                        entries[used, 0], entries[used, 1], entries[used, 3] = row, word, state
                        used += 1
                    cells = min(stop - column, 32 - (column & 31))
                    mask |= ((1 << cells) - 1) << (column & 31)
                    entries[used - 1, 2] = mask
                    column += cells
                if used >= room:
                    reason = FULL
            column, count, high_state = stop, NO_COUNT, 0
        elif code == NEXT_ROW:
            if length == 0 or length - LIMIT >= -row:
                reason = TOO_FAR if length else ZERO_COUNT
                break
            row, column, count, word_state = row + length, left, NO_COUNT, 0
        elif code < NEXT_ROW:
            high_state = LETTERS * (code - PREFIX)
        elif code != BLANK:
            # As in Golly, a count before the end means nothing.
            reason = ENDED if code == END else BAD_SYMBOL
        if reason < ENDED:
            position += 1
    cursor[ROW], cursor[COLUMN], cursor[COUNT] = row, column, count
    cursor[HIGH_STATE], cursor[USED] = high_state, used
    return position, reason
