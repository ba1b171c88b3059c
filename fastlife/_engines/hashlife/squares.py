"""The base case under a rule table whose circuit would be large. Nothing here is compiled for a rule.

It carries HashLife's recursion two levels further down, to where the diagram is walked:

    32 x 32 cells, 8 generations      13 large squares
    16 x 16 cells, 4 generations      13 small squares
     8 x 8 cells,  2 generations      52 walks of the diagram

The results of large and small squares are remembered in two caches, in which a new entry replaces an old.
A *block* is 8 x 8 cells, with a word for each layer. Bit 16 r + 4 q + c is row r and column c of its
quarter q, so a shift and a mask take a quarter out.
"""

from __future__ import annotations

import numpy as np

from fastlife._base import memory
from fastlife._jit import callee, inline, plain_loops
from fastlife._kernels.calls import kernel_address
from fastlife._kernels.pointers import Pointer, address_of, offset, pointer_at
from fastlife._kernels.vectors import unpack_bytes
from fastlife._rules import Table

# Positions in the array of words that the kernel works in. A cache has an address, a mask and its misses.
_LAYERS, _DIAGRAM, _LEVELS, _CALLS = range(4)
_LARGE, _SMALL = 4, 7
_ADDRESS, _MASK, _MISSES = range(3)
_DISTANCES = 10  # for each level of the diagram, from a cell to the one that it reads
_MULTIPLIERS = 20  # of the hash, one for each word of a key
_KEY, _BLOCKS, _QUARTERS, _SMALL_KEY, _CELLS, _WORDS = 56, 96, 224, 352, 368, 392

_EVEN_BYTES, _QUARTER = 0x00FF00FF00FF00FF, 0x000F000F000F000F

# A cache starts with this many entries, so that a short run touches little memory.
_FIRST_ENTRIES = 1 << 12
# A cache grows to at most this many bytes, beyond which its misses were no fewer in real patterns.
_MOST_BYTES = 1 << 27
# Under max_memory, a cache takes at most this share of it.
_MEMORY_SHARE = 1 / 16
# Seconds for a base case whose squares are all known, and for each large and each small square that is not.
_CALL_SECONDS, _LARGE_SECONDS, _SMALL_SECONDS = 5e-7, 3e-7, 3e-7


class Squares:
    """The base case of one engine, with its caches. The routine at `address` takes `words` last."""

    def __init__(self, table: Table, max_memory: int | None) -> None:
        self.address = kernel_address(_step_leaves, 0, 0, 0, 0, 0, 0, 0)
        self.words = words = np.zeros(_WORDS, np.int64)
        self._diagram = diagram = table.diagram
        words[[_LAYERS, _DIAGRAM, _LEVELS]] = table.layers, diagram.flat.ctypes.data, len(diagram.offsets)
        words[_DISTANCES:][: len(diagram.offsets)] = [8 * down + right for down, right in diagram.offsets]
        words[_MULTIPLIERS:_KEY] = np.random.default_rng(0).integers(1 << 63, size=_KEY - _MULTIPLIERS) | 1
        self._most_bytes = min(_MOST_BYTES, _MEMORY_SHARE * max_memory) if max_memory else _MOST_BYTES
        # An entry has the generations, the square's blocks, and the result. Zeros make a true entry.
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
def _step_leaves(nw: int, ne: int, sw: int, se: int, result: int, generations: int, words_at: int) -> None:
    """Write the centre of four leaves, up to 8 generations on, to the leaf at `result`."""
    words = pointer_at(np.int64, words_at)
    layers, blocks, key = words[_LAYERS], offset(words, _BLOCKS), offset(words, _KEY)
    words[_CALLS] += 1
    for index, leaf in enumerate((nw, ne, sw, se)):
        rows = pointer_at(np.int64, leaf)
        for half in range(2):
            west = offset(blocks, layers * (8 * (index >> 1) + 4 * half + 2 * (index & 1)))
            for layer in range(layers):
                upper, lower = rows[4 * layer + 2 * half], rows[4 * layer + 2 * half + 1]
                west[layer], west[layers + layer] = _swap_bytes(upper, lower)

    # Each square's result replaces its north-west block, which no later square of that round reads.
    for side in range(3, 1, -1):
        key[0] = min(generations, 4) if side == 3 else max(generations - 4, 0)
        for row in range(side):
            for column in range(side):
                block = offset(blocks, layers * (4 * row + column))
                for word in range(2 * layers):
                    key[1 + word], key[1 + 2 * layers + word] = block[word], block[4 * layers + word]
                centre, is_known = _look_up(words, _LARGE, key, 1 + 4 * layers)
                if not is_known:
                    _step_large(words, key, centre)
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
def _look_up(words: Pointer, cache: int, key: Pointer, length: int) -> tuple[Pointer, bool]:
    """The place of a key's result in a cache, and whether it is there. If not, the caller must write it."""
    mixed = 0
    for word in range(length):
        mixed += (key[word] ^ key[word] >> 32 & 0xFFFFFFFF) * words[_MULTIPLIERS + word]
    place = (mixed >> 40 & words[cache + _MASK]) * (length + words[_LAYERS])
    entry, difference = pointer_at(np.int64, words[cache + _ADDRESS] + 8 * place), 0
    for word in range(length):
        difference |= entry[word] ^ key[word]
    if difference:
        words[cache + _MISSES] += 1
        for word in range(length):
            entry[word] = key[word]
    return offset(entry, length), difference == 0


@inline
def _step_large(words: Pointer, square: Pointer, centre: Pointer) -> None:
    """Write the central block of a `square`, which gives its generations and then its four blocks."""
    layers, quarters, key = words[_LAYERS], offset(words, _QUARTERS), offset(words, _SMALL_KEY)
    for index in range(16):
        block = offset(square, 1 + layers * (2 * (index >> 3) + (index >> 1 & 1)))
        shift = 8 * (index >> 2 & 1) + 4 * (index & 1)
        for layer in range(layers):
            quarters[layers * index + layer] = block[layer] >> shift & _QUARTER
    for side in range(3, 1, -1):
        key[0] = min(square[0], 2) if side == 3 else max(square[0] - 2, 0)
        for row in range(side):
            for column in range(side):
                quarter = offset(quarters, layers * (4 * row + column))
                _join(quarter, layers, offset(key, 1))
                found, is_known = _look_up(words, _SMALL, key, 1 + layers)
                if not is_known:
                    _step_small(words, key, found)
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
def _step_small(words: Pointer, square: Pointer, centre: Pointer) -> None:
    """Write the centre of a `square`, which gives its generations and then its block, as a quarter."""
    rows, bits = offset(words, _CELLS), offset(words, _CELLS + 16)
    for row in range(8):
        rows[row] = 0
    for layer in range(words[_LAYERS]):
        unpack_bytes(address_of(bits), 0, square[1 + layer])
        for row in range(8):
            rows[row] |= bits[2 * (row & 3) + (row >> 2)] << layer

    old, new = pointer_at(np.uint8, address_of(rows)), pointer_at(np.uint8, address_of(rows) + 64)
    children = pointer_at(np.uint32, words[_DIAGRAM])
    for margin in range(3 - square[0], 3):
        for row in range(margin, 8 - margin):
            for cell in range(8 * row + margin, 8 * row + 8 - margin):
                node = 0
                for level in range(words[_LEVELS]):
                    node = int(np.int64(children[node + old[cell + words[_DISTANCES + level]]]))
                new[cell] = node
        old, new = new, old

    for layer in range(words[_LAYERS]):
        word = 0
        for index in range(16):
            state = old[8 * (index >> 2) + (index & 3) + 18]
            word |= (state >> layer & 1) << 16 * (index >> 2) + (index & 3)
        centre[layer] = word
