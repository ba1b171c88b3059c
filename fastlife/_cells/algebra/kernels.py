"""The compiled loops of the algebra. A source is the index of a tile or node plus 1, or 0 for empty space."""

from __future__ import annotations

import numpy as np

from fastlife._base.array_types import Bits, Integers, Words
from fastlife._cells.algebra.terms import AND, MATCH, OR, XOR
from fastlife._cells.box import TILE
from fastlife._cells.nodes import Nodes
from fastlife._jit import inline, lean_kernel, plain_loops

# Integers in a row of sources: five, and one of padding, so that `merge_rows` can read whole words.
SOURCES = 6
# A row or column that is greater than every tile's, however far the tile is shifted.
_NO_KEY = 1 << 62


@lean_kernel
@plain_loops
def pair_tiles(
    ours: Integers,
    theirs: Integers,
    down: int,
    across: int,
    parts: int,
    adds: bool,
    keys: Integers,
    sources: Nodes,
) -> int:
    """Fill `keys` and `sources` from two sorted lists of keys, and return the number of rows.

    Source 1 of the key (0, 0) in `ours` is the key (down, across) in `theirs`. Bit p of `parts` says whether
    source p + 1 is wanted. Unless the operation `adds`, only the keys in `ours` are listed. The last row of
    `sources` is scratch.
    """
    next_tile, count = sources[-1], 0
    for source in range(5):
        next_tile[source] = 0 if source == 0 or parts >> source - 1 & 1 else len(theirs)
    while adds or next_tile[0] < len(ours):
        row = column = _NO_KEY
        if next_tile[0] < len(ours):
            row, column = ours[next_tile[0], 0], ours[next_tile[0], 1]
        found = 1
        for part in range(4):
            tile = next_tile[part + 1]
            if tile < len(theirs):
                y, x = theirs[tile, 0] - down - (part >> 1), theirs[tile, 1] - across - (part & 1)
                if y < row or (y == row and x < column):
                    row, column, found = y, x, 0
                if y == row and x == column:
                    found |= 2 << part
        if row == _NO_KEY:
            break
        for source in range(5):
            next_tile[source] += found >> source & 1
            sources[count, source] = next_tile[source] * (found >> source & 1)
        keys[count, 0], keys[count, 1] = row, column
        count += 1 if adds else found & 1
    return count


@lean_kernel
@plain_loops
def split_nodes(
    ours: Nodes, theirs: Nodes, down: int, across: int, parts: int, adds: bool, sources: Nodes, below: Nodes
) -> None:
    """Fill `below` with the sources of the four children of each row of `sources`.

    `ours` and `theirs` hold the children of each node. The first child of source 0 starts in child
    (down, across) of source 1.
    """
    for parent in range(len(sources)):
        for quadrant in range(4):
            child = 4 * parent + quadrant
            below[child, 0] = ours[sources[parent, 0], quadrant]
            for part in range(4 if adds or below[child, 0] else 0):
                if parts >> part & 1:
                    row, column = down + (quadrant >> 1) + (part >> 1), across + (quadrant & 1) + (part & 1)
                    node = sources[parent, 1 + (row & 2) + (column >> 1)]
                    below[child, 1 + part] = theirs[node, 2 * (row & 1) + (column & 1)]


@lean_kernel
@plain_loops
def merge_rows(rows: Words, slots: Nodes, places: Nodes) -> int:
    """Move the distinct rows to the front, in order. Return their number, and note where each row went.

    `slots` is a zeroed hash table, whose size is a power of two that exceeds the number of rows.
    """
    count, mask = 0, len(slots) - 1
    for index in range(len(rows)):
        mixed = np.uint64(0)
        for word in range(rows.shape[1]):
            rows[count, word] = rows[index, word]
            mixed = (mixed ^ mixed >> np.uint64(29) ^ rows[index, word]) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        slot = np.int64(mixed >> np.uint64(32)) & mask
        while slots[slot]:
            difference = np.uint64(0)
            for word in range(rows.shape[1]):
                difference |= rows[slots[slot] - 1, word] ^ rows[count, word]
            if not difference:
                break
            slot = slot + 1 & mask
        if not slots[slot]:
            count += 1
            slots[slot] = count
        places[index] = slots[slot] - 1
    return count


@lean_kernel
def join_tiles(
    ours: Bits,
    theirs: Bits,
    sources: Nodes,
    down: int,
    across: int,
    code: int,
    listed: Integers,
    keys: Integers,
    out: Bits,
    wide: Words,
) -> int:
    """Compute a tile for each row of `sources`, and return how many are not empty.

    The tiles that are not empty go to the front of `out`, and their `keys` move with them. Cell (0, 0) of
    source 0 lies on cell (down, across) of source 1. The last tile of `out` is scratch, and so is `wide`,
    which `_lay_out` fills.
    """
    count, layers = 0, out.shape[1]
    for index in range(len(sources)):
        _lay_out(theirs, sources[index], wide)
        tile, occupied, own = out[count], out[-1, 0], sources[index, 0]
        _clear(occupied)
        for layer in range(layers):
            if own:
                for row in range(TILE):
                    tile[layer, row] = ours[own - 1, layer, row]
                    occupied[row] |= tile[layer, row]
            else:
                _clear(tile[layer])
        if code == MATCH:
            _match(wide, listed, occupied)
        # The live cells of `theirs` are in the last layer of `wide`.
        mask, shift, cells = wide[-1, down:], np.uint64(across), np.uint32(0)
        for layer in range(layers):
            bits, added = tile[layer], wide[layer if layer < len(wide) else -1, down:]
            if code == MATCH:
                for row in range(TILE):
                    bits[row] &= occupied[row]
            elif code != OR:
                inverts = np.uint32(0 if code == AND else 0xFFFFFFFF)
                for row in range(TILE):
                    bits[row] &= np.uint32(mask[row] >> shift) ^ inverts
            if code <= XOR and layer < theirs.shape[1]:
                for row in range(TILE):
                    bits[row] |= np.uint32(added[row] >> shift) & ~occupied[row]
            for row in range(TILE):
                cells |= bits[row]
        keys[count, 0], keys[count, 1] = keys[index, 0], keys[index, 1]
        count += 1 if cells else 0
    return count


@inline
def _clear(rows: Bits) -> None:
    for row in range(len(rows)):
        rows[row] = 0


@inline
def _lay_out(theirs: Bits, sources: Nodes, wide: Words) -> None:
    """Write sources 1 to 4 as a square of 64 x 64 cells for each layer, and one more for their live cells."""
    for layer in range(len(wide)):
        for row in range(2 * TILE):
            wide[layer, row] = 0
    for part in range(4):
        top, shift, tile = TILE * (part >> 1), np.uint64(TILE * (part & 1)), sources[part + 1]
        for layer in range(theirs.shape[1] if tile else 0):
            bits, square, live = theirs[tile - 1, layer], wide[layer, top:], wide[-1, top:]
            for row in range(TILE):
                square[row] |= np.uint64(bits[row]) << shift
                live[row] |= np.uint64(bits[row]) << shift


@inline
def _match(wide: Words, listed: Integers, candidates: Bits) -> None:
    """Clear each candidate cell unless `wide` has every listed state at its offset from that cell."""
    for row in range(TILE):
        left, cell = np.uint64(candidates[row]), 0
        while left and cell < len(listed):
            for layer in range(len(wide) - 1):
                bits = wide[layer, row + listed[cell, 0]] >> np.uint64(listed[cell, 1])
                left &= bits if listed[cell, 2] >> layer & 1 else ~bits
            cell += 1
        candidates[row] = left


@lean_kernel
def turn_squares(squares: Bits, transposes: bool, flips_columns: bool) -> None:
    """Turn each of (N, 32) squares in place, by exchanging ever smaller blocks."""
    for index in range(len(squares)):
        rows = squares[index]
        if transposes:
            _swap_blocks(rows, 16, 0x0000FFFF)
            _swap_blocks(rows, 8, 0x00FF00FF)
            _swap_blocks(rows, 4, 0x0F0F0F0F)
            _swap_blocks(rows, 2, 0x33333333)
            _swap_blocks(rows, 1, 0x55555555)
        for row in range(TILE if flips_columns else 0):
            bits = np.int64(rows[row])
            for side, low in (
                (16, 0x0000FFFF),
                (8, 0x00FF00FF),
                (4, 0x0F0F0F0F),
                (2, 0x33333333),
                (1, 0x55555555),
            ):
                bits = bits >> side & low | (bits & low) << side
            rows[row] = bits


@inline
def _swap_blocks(rows: Bits, side: int, low: int) -> None:
    """In each square of twice this `side`, exchange the north-east and south-west quarters."""
    for pair in range(TILE // 2):
        row = pair + (pair & -side)
        swapped = (rows[row] >> side ^ rows[row + side]) & low
        rows[row] ^= swapped << side
        rows[row + side] ^= swapped


@lean_kernel
@plain_loops
def find_edges(keys: Integers, bits: Bits) -> tuple[int, int, int, int]:
    """The bounding box of some tiles, of which there is at least one."""
    top = left = (1 << 63) - 1
    bottom = right = -top
    for tile in range(len(keys)):
        y, x = TILE * keys[tile, 0], TILE * keys[tile, 1]
        if y < top or x < left or y + TILE > bottom or x + TILE > right:
            columns = np.int64(0)
            for layer in range(bits.shape[1]):
                for row in range(TILE):
                    if bits[tile, layer, row]:
                        columns |= np.int64(bits[tile, layer, row])
                        top = y + row if y + row < top else top
                        bottom = y + row + 1 if y + row >= bottom else bottom
            for column in range(TILE):
                if columns >> column & 1:
                    left = x + column if x + column < left else left
                    right = x + column + 1 if x + column >= right else right
    return top, left, bottom, right
