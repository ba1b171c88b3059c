import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife._base.errors import LimitError
from fastlife._cells import Bitmap, Box, bands, enclosing
from tests.cells.strategies import bbox_of, boards, boxes, window_of


@given(boards())
def test_a_bitmap_agrees_with_its_array(board):
    states, layers = board
    bitmap = Bitmap.from_states(states, layers)
    assert (bitmap.shape, bitmap.layers) == (states.shape, layers)
    assert np.array_equal(bitmap.to_states(), states)
    assert bitmap.population() == np.count_nonzero(states)
    assert np.array_equal(bitmap.coordinates(), np.argwhere(states))
    assert bitmap.bbox() == bbox_of(states)
    assert Bitmap.from_packed(bitmap.to_packed(), states.shape[1]) == bitmap


def test_the_layout_is_little_endian_packbits():
    states = np.zeros((1, 70), np.uint8)
    states[0, [1, 65]] = 1, 2
    assert Bitmap.from_states(states, 2).words.tolist() == [[[2, 0]], [[0, 2]]]
    assert np.array_equal(Bitmap.from_states(states).to_packed(), np.packbits(states, -1, bitorder="little"))


def test_padding_in_packed_input_is_ignored():
    assert Bitmap.from_packed(np.full((2, 2), 255, np.uint8), 11).population() == 22


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, ">u2", np.int64, np.float32])
def test_any_dtype_and_layout_packs_and_unpacks(dtype):
    values = np.random.default_rng(0).integers(0, 3, (2000, 700)) * (256 if dtype == ">u2" else 2)
    states = values.astype(dtype)[::-2].T
    out = np.empty(states.shape, dtype, order="F")
    assert Bitmap.from_states(states).to_states(out) is out
    assert np.array_equal(out, states != 0)


@given(boards(), boxes())
def test_reading_a_window(board, box):
    states, layers = board
    assert Bitmap.from_states(states, layers).read(box) == Bitmap.from_states(window_of(states, box), layers)


@given(boards(), st.integers(0, 3), st.integers(0, 130), st.integers(0, 70))
def test_writing_a_window_into_a_strided_view(board, top, left, spare):
    patch, layers = board
    height, width = top + patch.shape[0] + 1, left + patch.shape[1] + spare
    states = np.random.default_rng(left).integers(0, 256, (height, width), np.uint8)
    storage = np.pad(Bitmap.from_states(states, 8).words, ((0, 0), (1, 1), (1, 1)), constant_values=7)
    bitmap = Bitmap(storage[:, 1:-1, 1:-1], width)
    bitmap.write(top, left, Bitmap.from_states(patch, layers))
    states[top : top + patch.shape[0], left : left + patch.shape[1]] = patch
    assert bitmap == Bitmap.from_states(states, 8)
    assert np.array_equal(bitmap.to_states(), states)
    assert (storage[..., [0, -1]] == 7).all()


def test_counts_span_bands():
    states = np.random.default_rng(0).integers(0, 50, (9000, 1000), np.uint8) == 0
    bitmap = Bitmap.from_states(states)
    assert bitmap.population() == states.sum()
    assert np.array_equal(bitmap.coordinates(), np.argwhere(states))


def test_bands_cover_a_board_once():
    assert list(bands((5, 100), 2, nbytes=64)) == [Box(0, 0, 2, 100), Box(2, 0, 4, 100), Box(4, 0, 5, 100)]
    assert list(bands((2, 1000), 1, nbytes=8)) == [Box(0, 0, 1, 1000), Box(1, 0, 2, 1000)]


def test_box_arithmetic():
    box = Box(1, 2, 4, 8)
    assert box.grown(1) == Box(0, 1, 5, 9)
    assert box.intersection(box.moved(2, -1)) == Box(3, 2, 4, 7)
    assert box.intersection(box.moved(3, 0)) is None
    assert enclosing([None, box, box.moved(-3, 1)]) == Box(-2, 2, 4, 9)
    assert enclosing([None]) is None


def test_a_bitmap_beyond_memory_is_refused():
    with pytest.raises(LimitError, match="a bitmap of"):
        Bitmap.empty((10**9, 10**9))
