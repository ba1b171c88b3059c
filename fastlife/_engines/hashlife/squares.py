"""The base case under a rule table whose circuit would be large. Nothing here is compiled for a rule.

This base case takes HashLife's recursion two levels further down, and there walks the rule's diagram:

    32 x 32 cells, 8 generations      the base case: 13 large squares
    16 x 16 cells, 4 generations      a large square: 13 small squares
     8 x 8 cells,  2 generations      a small square: 52 walks of the diagram

The results of large and small squares are remembered in two caches, in which a new entry replaces an old.
A *block* is 8 x 8 cells, with a word for each layer. Bit 16 r + 4 q + c is row r and column c of its
quarter q, so a shift and a mask take a quarter out.
"""

from __future__ import annotations

import numpy as np
from numba import types

from fastlife._base import memory
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.calls import kernel_address
from fastlife._kernels.pointers import Pointer, address_of, offset, pointer_at, prefetch
from fastlife._kernels.vectors import LINE_WORDS, unpack_bytes
from fastlife._rules import Table

# Positions in the array of words that the kernel works in. The first words hold the diagram's address, its
# number of levels, and the number of base cases since the last `tend`.
_DIAGRAM, _LEVELS, _CALLS = range(3)
# Each cache is described by three words from here on: its address, its entries less one, and its misses.
_LARGE, _SMALL = 4, 7
_ADDRESS, _MASK, _MISSES = range(3)
# For each level of the diagram, the distance in a small square from a cell to the one that the level reads.
_DISTANCES = 10
# The multipliers of the hash, one for each word of a key.
_MULTIPLIERS = 20
# The rest of the array is scratch memory, and _WORDS is the length of the whole array.
_BLOCKS, _QUARTERS, _CELLS = 56, 184, 312  # 16 blocks, 16 quarters, and the bytes of a small square
_LARGE_KEYS, _SMALL_KEYS = 336, 696  # nine keys of each size
_NODES, _WORDS = 1056, 1088  # a node of the diagram for each cell of a small square
# Words from one key to the next. The word before a key holds the address of the key's entry in its cache.
_KEY_WORDS = 40

_EVEN_BYTES, _QUARTER = 0x00FF00FF00FF00FF, 0x000F000F000F000F

# A cache starts with this many entries, so that a short run touches little memory.
_FIRST_ENTRIES = 1 << 12
# A cache grows to at most this many bytes. In real patterns, a larger cache had no fewer misses.
_MOST_BYTES = 1 << 27
# Under max_memory, a cache takes at most this share of it.
_MEMORY_SHARE = 1 / 16
# Seconds for a base case whose squares are all known, and for each large and each small square that is not.
_CALL_SECONDS, _LARGE_SECONDS, _SMALL_SECONDS = 5e-7, 3e-7, 3e-7


class Squares:
    """The base case of one engine, with its caches.

    The last argument of the routine at `address` is the address of `words`.
    """

    def __init__(self, table: Table, max_memory: int | None) -> None:
        # The number of layers is part of the last argument's type, so the loops over layers are unrolled.
        by_layers = types.CPointer(types.UniTuple(types.int64, table.layers))
        self.address = kernel_address(_step_leaves, 0, 0, 0, 0, 0, 0, by_layers)
        self.words = words = np.zeros(_WORDS, np.int64)
        self._diagram = diagram = table.diagram
        words[[_DIAGRAM, _LEVELS]] = diagram.flat.ctypes.data, len(diagram.offsets)
        words[_DISTANCES:][: len(diagram.offsets)] = [8 * down + right for down, right in diagram.offsets]
        random = np.random.default_rng(0)
        words[_MULTIPLIERS:_BLOCKS] = random.integers(1 << 63, size=_BLOCKS - _MULTIPLIERS) | 1
        self._most_bytes = min(_MOST_BYTES, _MEMORY_SHARE * max_memory) if max_memory else _MOST_BYTES
        # An entry has the generations, the square's blocks, and the result. An entry of zeros is correct,
        # since it says that an empty square is empty after 0 generations.
        self._widths = {_LARGE: 1 + 5 * table.layers, _SMALL: 1 + 2 * table.layers}
        self._caches = {cache: np.zeros((1, width), np.int64) for cache, width in self._widths.items()}
        self._misses = dict.fromkeys(self._widths, _FIRST_ENTRIES)  # since each cache last grew
        self.tend()

    def tend(self) -> float:
        """Enlarge a cache that has filled. Return the estimated seconds of work since the last call."""
        words = self.words
        calls, large, small = words[[_CALLS, _LARGE + _MISSES, _SMALL + _MISSES]].tolist()
        for cache, misses in (_LARGE, large), (_SMALL, small):
            self._misses[cache] += misses
            entries, width = self._caches[cache].shape
            larger = max(4 * entries, _FIRST_ENTRIES)
            if self._misses[cache] > entries // 2 and 8 * larger * width <= self._most_bytes:
                self._caches[cache], self._misses[cache] = memory.zeros((larger, width), np.int64), 0
            words[cache : cache + 3] = self._caches[cache].ctypes.data, len(self._caches[cache]) - 1, 0
        words[_CALLS] = 0
        return float(calls * _CALL_SECONDS + large * _LARGE_SECONDS + small * _SMALL_SECONDS)


@callee
@plain_loops
def _step_leaves(
    nw: int, ne: int, sw: int, se: int, result: int, generations: int, words_at: Pointer
) -> None:
    """Write the centre of four leaves, up to 8 generations on, to the leaf at `result`."""
    words = pointer_at(np.int64, address_of(words_at))
    layers, blocks = len(words_at[0]), offset(words, _BLOCKS)
    words[_CALLS] += 1
    for index, leaf in enumerate((nw, ne, sw, se)):
        rows = pointer_at(np.int64, leaf)
        for half in range(2):
            west = offset(blocks, layers * (8 * (index >> 1) + 4 * half + 2 * (index & 1)))
            for layer in range(layers):
                upper, lower = rows[4 * layer + 2 * half], rows[4 * layer + 2 * half + 1]
                west[layer], west[layers + layer] = _swap_bytes(upper, lower)

    # A round has nine squares and then four. Each square's result replaces its north-west block.
    for side in range(3, 1, -1):
        for index in range(side * side):
            key, block = _key(words, _LARGE_KEYS, index), offset(blocks, layers * _corner(index, side))
            key[0] = min(generations, 4) if side == 3 else max(generations - 4, 0)
            for word in range(2 * layers):
                key[1 + word], key[1 + 2 * layers + word] = block[word], block[4 * layers + word]
            _find_entry(words, _LARGE, key, 1 + 4 * layers, layers)
        for index in range(side * side):
            key, block = _key(words, _LARGE_KEYS, index), offset(blocks, layers * _corner(index, side))
            centre, is_known = _look_up(words, _LARGE, key, 1 + 4 * layers)
            if not is_known:
                _step_large(words, key, centre, layers)
            for layer in range(layers):
                block[layer] = centre[layer]

    rows = pointer_at(np.int64, result)
    for half in range(2):
        west = offset(blocks, 4 * layers * half)
        for layer in range(layers):
            at = 4 * layer + 2 * half
            rows[at], rows[at + 1] = _swap_bytes(west[layer], west[layers + layer])


@inline
def _swap_bytes(first: int, second: int) -> tuple[int, int]:
    """Turn eight rows of a leaf into two blocks side by side, or back."""
    swapped = (first >> 8 ^ second) & _EVEN_BYTES
    return first ^ swapped << 8, second ^ swapped


@inline
def _key(words: Pointer, keys: int, index: int) -> Pointer:
    return offset(words, keys + _KEY_WORDS * index + 1)


@inline
def _corner(index: int, side: int) -> int:
    """Where a square starts in a grid that is four wide, if a round has `side` by `side` squares."""
    row = (index >= side) + (index >= 2 * side)
    return 4 * row + index - side * row


@inline
def _find_entry(words: Pointer, cache: int, key: Pointer, length: int, layers: int) -> None:
    """Store the address of a key's entry in `key[-1]`, and prefetch the entry.

    A round does this for all its keys before it reads any entry, so that it waits for memory only once.
    """
    mixed, entry_words = 0, length + layers
    for word in range(length):
        mixed += (key[word] ^ key[word] >> 32 & 0xFFFFFFFF) * words[_MULTIPLIERS + word]
    key[-1] = words[cache + _ADDRESS] + 8 * (mixed >> 40 & words[cache + _MASK]) * entry_words
    for word in range(0, entry_words + LINE_WORDS - 1, LINE_WORDS):
        prefetch(pointer_at(np.int64, key[-1]), min(word, entry_words - 1))


@inline
def _look_up(words: Pointer, cache: int, key: Pointer, length: int) -> tuple[Pointer, bool]:
    """The place of a key's result in a cache, and whether the result is already there.

    If it is not, the key takes over that entry, and the caller must write the result.
    """
    entry, difference = pointer_at(np.int64, key[-1]), 0
    for word in range(length):
        difference |= entry[word] ^ key[word]
    if difference:
        words[cache + _MISSES] += 1
        for word in range(length):
            entry[word] = key[word]
    return offset(entry, length), difference == 0


@inline
def _step_large(words: Pointer, square: Pointer, centre: Pointer, layers: int) -> None:
    """Step a large square, and write its central block. `square` has the generations and then four blocks."""
    quarters = offset(words, _QUARTERS)
    for index in range(16):
        block = offset(square, 1 + layers * (2 * (index >> 3) + (index >> 1 & 1)))
        shift = 8 * (index >> 2 & 1) + 4 * (index & 1)
        for layer in range(layers):
            quarters[layers * index + layer] = block[layer] >> shift & _QUARTER
    for side in range(3, 1, -1):
        for index in range(side * side):
            key = _key(words, _SMALL_KEYS, index)
            key[0] = min(square[0], 2) if side == 3 else max(square[0] - 2, 0)
            _join(offset(quarters, layers * _corner(index, side)), layers, offset(key, 1))
            _find_entry(words, _SMALL, key, 1 + layers, layers)
        for index in range(side * side):
            key, quarter = _key(words, _SMALL_KEYS, index), offset(quarters, layers * _corner(index, side))
            found, is_known = _look_up(words, _SMALL, key, 1 + layers)
            if not is_known:
                _step_small(words, key, found, layers)
            for layer in range(layers):
                quarter[layer] = found[layer]
    _join(quarters, layers, centre)


@inline
def _join(quarter: Pointer, layers: int, block: Pointer) -> None:
    """Write the block that has `quarter` in the north-west, from a grid of quarters that is four wide."""
    for layer in range(layers):
        south = quarter[4 * layers + layer] | quarter[5 * layers + layer] << 4
        block[layer] = quarter[layer] | quarter[layers + layer] << 4 | south << 8


@inline
def _step_small(words: Pointer, square: Pointer, centre: Pointer, layers: int) -> None:
    """Step a small square, and write its centre as a quarter. `square` has the generations and a block."""
    rows, bits = offset(words, _CELLS), offset(words, _CELLS + 16)
    for row in range(8):
        rows[row] = 0
    for layer in range(layers):
        unpack_bytes(address_of(bits), 0, square[1 + layer])
        for row in range(8):
            rows[row] |= bits[2 * (row & 3) + (row >> 2)] << layer

    old, new = pointer_at(np.uint8, address_of(rows)), pointer_at(np.uint8, address_of(rows) + 64)
    if square[0] == 2:
        _walk(words, old, new, 1)
        old, new = new, old
    if square[0]:
        _walk(words, old, new, 2)
        old = new

    for layer in range(layers):
        word = 0
        for index in range(16):
            state = old[8 * (index >> 2) + (index & 3) + 18]
            word |= (state >> layer & 1) << 16 * (index >> 2) + (index & 3)
        centre[layer] = word


@inline
def _walk(words: Pointer, old: Pointer, new: Pointer, margin: int) -> None:
    """Step the cells of a small square that are at least `margin` from its edges.

    All the cells go through one level of the diagram before the next, so no look-up waits for another.
    """
    children = pointer_at(np.uint32, words[_DIAGRAM])
    nodes = pointer_at(np.uint32, address_of(offset(words, _NODES)))
    for cell in range(64):
        nodes[cell] = 0
    for level in range(words[_LEVELS]):
        states = offset(old, words[_DISTANCES + level])
        for row in range(margin, 8 - margin):
            for cell in range(8 * row + margin, 8 * row + 8 - margin):
                nodes[cell] = children[nodes[cell] + states[cell]]
    for cell in range(64):
        new[cell] = nodes[cell]
