import hashlib

import numpy as np
import pytest

from fastlife._base.errors import BoardError, LimitError
from fastlife._cells import Box, Soup, soups

MASK = 2**64 - 1


def mix(z):
    z &= MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def draw(key, index):
    return mix(key + (index + 1) * 0x9E3779B97F4A7C15)


def is_alive(seed, density, row, column):
    number = 0
    for digit in range(32):
        word = mix(draw(draw(seed, 0), 32 * row + digit) + draw(draw(seed, 1), column // 64))
        number = 2 * number + (word >> column % 64 & 1)
    return number < round(density * 2**32)


def cells(shape, density, seed):
    return Soup(shape, density, seed).read(Box(0, 0, *shape)).to_states()


def test_the_twin_is_splitmix64():
    assert [draw(0, 0), draw(0, 1)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("density", [0, 0.5, 0.375, 0.3, 0.999, 1])
@pytest.mark.parametrize(("seed", "top", "left"), [(1, 0, 0), (MASK, 10**9, 10**9 + 7)])
def test_a_window_follows_the_definition(density, seed, top, left):
    box = Box(top, left, top + 2, left + 130)
    expected = [[is_alive(seed, density, r, c) for c in range(left, box.right)] for r in (top, top + 1)]
    assert Soup((2 * 10**9,) * 2, density, seed).read(box).to_states().tolist() == expected


@pytest.mark.parametrize(
    ("density", "seed", "digest"),
    [(0.5, 1, "d86b348be47c9c02"), (0.3, 0, "47840cf33612485d"), (0.01, MASK, "0cb3555111167256")],
)
def test_the_stream_never_changes(density, seed, digest):
    assert hashlib.sha256(cells((300, 5000), density, seed)).hexdigest()[:16] == digest


def test_a_soup_does_not_depend_on_the_shape():
    assert np.array_equal(cells((40, 3000), 0.3, 5)[:9, :70], cells((9, 70), 0.3, 5))


@pytest.mark.parametrize("density", [2**-16, 0.1, 0.5, 0.9])
def test_the_density_is_as_asked(density):
    count = 4096**2
    population = Soup((4096, 4096), density, 3).read(Box(0, 0, 4096, 4096)).population()
    assert abs(population - count * density) < 4 * (count * density * (1 - density)) ** 0.5


def test_neighbouring_seeds_are_uncorrelated_at_every_offset():
    spectra = np.fft.rfft2(2.0 * soups((256, 256), 0.5, range(6)) - 1)
    across_seeds = np.fft.irfft2(spectra[:-1] * spectra[1:].conj()) / 256
    within_a_soup = np.fft.irfft2(spectra * spectra.conj()).reshape(6, -1)[:, 1:] / 256
    assert max(np.abs(across_seeds).max(), np.abs(within_a_soup).max()) < 6  # standard deviations


@pytest.mark.parametrize("shape", [(3, 5), (16, 64), (700, 2000)])
def test_a_batch_equals_single_soups(shape):
    seeds = [7, MASK, 0, 7, 1, 2, 3]
    expected = [cells(shape, 0.3, seed) for seed in seeds]
    assert np.array_equal(soups(shape, 0.3, seeds), expected)
    assert np.array_equal(soups(shape, 0.3, np.array(seeds, np.uint64)), expected)


def test_a_seed_is_drawn_and_kept():
    soup = Soup((8, 8))
    assert soup.seed != Soup((8, 8)).seed
    assert np.array_equal(soup.read(Box(0, 0, 8, 8)).to_states(), cells((8, 8), 0.5, soup.seed))


@pytest.mark.parametrize("density", [-0.1, 50, float("nan"), "0.5", None, True])
def test_a_bad_density_is_refused(density):
    with pytest.raises(BoardError, match="density"):
        Soup((8, 8), density, 1)


@pytest.mark.parametrize("seed", [-1, 2**64, 1.5, "one"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(BoardError, match="seed"):
        Soup((8, 8), 0.5, seed)
    with pytest.raises(BoardError, match="seed"):
        soups((8, 8), 0.5, np.array([seed]))


def test_a_batch_beyond_memory_is_refused():
    with pytest.raises(LimitError, match="soup"):
        soups((10**7, 10**7), 0.5, [1, 2])
