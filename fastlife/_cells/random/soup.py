"""Random boards from a counter-based generator, so that any window can be made alone.

Every cell has a uniform 32-bit number, and is alive if that is below round(density * 2^32). Digit d of those
numbers, counted from the most significant, comes for the 64 cells of word w of row r from one hash:

    draw(key, n) = mix(key + (n + 1) * GAMMA)                       output n of SplitMix64
    digits       = mix(draw(draw(seed, 0), 32 * r + d) + draw(draw(seed, 1), w))

A comparison ends at the first digit that differs, so density 0.5 costs one hash a word.
This stream is a promise to users: a seed gives the same soup in every release.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.arguments import as_count, as_probability, as_seed, as_shape, quote
from fastlife._base.array_types import Words
from fastlife._base.errors import BoardError
from fastlife._cells.box import Box, bands
from fastlife._cells.cells import Bitmap, Cells
from fastlife._cells.random.splitmix import draw, mix
from fastlife._cells.words import words_for
from fastlife._jit import kernel

# Binary digits in the random number that each cell has.
DIGITS = 32
NO_CELLS = np.uint64(0)


class Soup(Cells):
    """A random board that computes the cells it is asked for and stores none."""

    shape: tuple[int, int]
    layers = 1

    def __init__(self, shape: Any, density: float = 0.5, seed: int | None = None) -> None:
        self.shape = as_shape(shape)
        self.density = as_density(density)
        self.seed = as_seed(seed)

    def read(self, box: Box) -> Bitmap:
        lead = box.left % 64
        bitmap = Bitmap.empty((box.height, lead + box.width))
        memory.require(16 * bitmap.words.shape[-1], "making so wide a soup")  # the two rows in _fill
        _fill(bitmap.words, _recipes(self.seed, self.density, box.top), box.left // 64)
        bitmap.clear_padding()
        return bitmap.read(Box(0, lead, *bitmap.shape)) if lead else bitmap

    def identity(self) -> Iterator[bytes]:
        """Yield nothing, since the seed and density that are stored beside a soup identify it."""
        return iter(())


def soups(shape: Any, density: Any, seed: Any) -> NDArray[np.uint8]:
    """The board or stack for the arguments of `fastlife.soup`."""
    sides = shape if isinstance(shape, tuple | list) and len(shape) > 2 else as_shape(shape)
    height, width = as_shape(sides[-2:])
    densities, seeds = _as_densities(density), _as_seeds(seed)
    leading = tuple(as_count(side, "the length of an axis") for side in sides[:-2])
    what = f"a soup of shape {quote(tuple(sides))}"
    memory.require(math.prod(leading) * height * width, what)
    try:
        leading = np.broadcast_shapes(leading, densities.shape, seeds.shape)
    except ValueError:
        raise BoardError(
            f"densities of shape {densities.shape} and seeds of shape {seeds.shape} do not broadcast "
            f"against {what}"
        ) from None
    count = math.prod(leading)
    memory.require(count * (height * width + 64), what)
    # Boards that share the one seed are consecutive rows of its soup.
    tops = 0 if seeds.ndim else height * np.arange(count).reshape(leading)
    recipes = _recipes(seeds, densities, np.broadcast_to(tops, leading))
    stack = np.empty((count, height, width), np.uint8)
    for batch in bands((count, height * 64 * words_for(width))):
        boards = slice(batch.top, batch.bottom)
        for band in bands((height, width)):
            words = np.empty((batch.height, band.height, words_for(width)), np.uint64)
            _fill(words, recipes[boards] + np.array([0, 0, band.top], np.uint64), 0)
            rows = Bitmap(words.reshape(1, -1, words.shape[2]), width)
            rows.to_states(stack[boards, band.top : band.bottom].reshape(-1, width))
    return stack.reshape(*leading, height, width)


def _as_densities(density: Any) -> NDArray[np.float64]:
    if isinstance(density, np.ndarray) and density.dtype.kind == "f":
        for extreme in density.min(initial=0), density.max(initial=0):
            as_density(extreme)
        return density.astype(np.float64)
    return np.asarray(np.vectorize(as_density, [np.float64])(np.array(density, object)))


def _as_seeds(seed: Any) -> Words:
    if isinstance(seed, np.ndarray) and seed.dtype.kind in "iu":
        as_seed(int(seed.min(initial=0)))
        return seed.astype(np.uint64)
    return np.asarray(np.vectorize(as_seed, [np.uint64])(np.array(seed, object)))


def as_density(density: object) -> float:
    return as_probability(density, "density")


def _recipes(seeds: Any, densities: Any, tops: Any) -> Words:
    """Return a row for each board: its seed, its density's threshold, and its first row in the soup."""
    columns = np.asarray(seeds, np.uint64), np.rint(np.multiply(densities, 1 << DIGITS)), tops
    return np.stack([each.astype(np.uint64).ravel() for each in np.broadcast_arrays(*columns)], axis=1)


@kernel
def _fill(out: Words, recipes: Words, first_word: int) -> None:
    """Fill out[i] by recipes[i], with the words from `first_word` of each row."""
    count = out.shape[2]
    column_keys = np.empty(count, np.uint64)
    tied = np.empty(count, np.uint64)  # cells whose digits so far equal the threshold's
    for board in range(out.shape[0]):
        seed, threshold, top = recipes[board, 0], np.int64(recipes[board, 1]), np.int64(recipes[board, 2])
        certain = ~NO_CELLS if threshold >> DIGITS else NO_CELLS
        row_seed, column_seed = draw(seed, 0), draw(seed, 1)
        for word in range(count):
            column_keys[word] = draw(column_seed, first_word + word)
        for row in range(out.shape[1]):
            alive = out[board, row]
            for word in range(count):
                alive[word] = certain
                tied[word] = ~NO_CELLS
            for digit in range(DIGITS):
                if threshold & ((1 << (DIGITS - digit)) - 1) == 0:
                    break
                wanted = ~NO_CELLS if (threshold >> (DIGITS - 1 - digit)) & 1 else NO_CELLS
                row_key = draw(row_seed, int(DIGITS * (top + row) + digit))
                any_tied = NO_CELLS
                for word in range(count):
                    differs = tied[word] & (mix(row_key + column_keys[word]) ^ wanted)
                    alive[word] |= differs & wanted
                    tied[word] ^= differs
                    any_tied |= tied[word]
                if any_tied == NO_CELLS:
                    break
