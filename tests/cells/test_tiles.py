import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife._base.errors import LimitError
from fastlife._cells import LIMIT, Bitmap, Box, Tiles, Window
from tests.cells.strategies import bbox_of, boards, boxes, window_of

offsets = st.integers(-100, 100) | st.sampled_from([-LIMIT, LIMIT - 200, 10**12])


@given(boards(), offsets, offsets, boxes())
def test_tiles_agree_with_their_array(board, top, left, box):
    states, layers = board
    tiles = Tiles.from_board(Bitmap.from_states(states, layers), top, left)
    places = np.argwhere(states) + np.array([top, left])
    assert np.array_equal(tiles.coordinates(), places)
    assert np.array_equal(tiles.states(), states[states != 0])
    assert tiles.population() == len(places)
    assert tiles.bbox() == (bbox_of(states) and bbox_of(states).moved(top, left))
    assert tiles == Tiles.from_coordinates(*places[::-1].T, states[states != 0][::-1], layers)
    assert tiles == Tiles.from_board(Bitmap.from_states(states, layers), 5, 9).moved(top - 5, left - 9)
    expected = Bitmap.from_states(window_of(states, box), layers)
    assert tiles.read(box.moved(top, left)) == expected
    assert Window(tiles, Box(0, 0, *states.shape).moved(top, left)).read(box) == expected


def test_the_layout():
    tiles = Tiles.from_coordinates([33, -1, 33, 99], [2, -1, 2, 99], [2, 1, 2, 0])
    assert tiles.keys.tolist() == [[-1, -1], [1, 0]]
    assert np.argwhere(tiles.bits).tolist() == [[0, 0, 31], [1, 1, 1]]
    assert tiles.bits[tiles.bits != 0].tolist() == [1 << 31, 1 << 2]


def test_a_board_of_many_bands():
    states = np.random.default_rng(0).integers(0, 99, (3000, 4000), np.uint8) == 0
    tiles = Tiles.from_board(Bitmap.from_states(states), -7, 5)
    assert np.array_equal(tiles.coordinates(), np.argwhere(states) + np.array([-7, 5]))


def test_union_combines_shared_tiles_and_layers():
    pieces = [Tiles.from_coordinates([0, 50], [0, 0]), Tiles.from_coordinates([1], [1], [5])]
    assert Tiles.union(pieces) == Tiles.from_coordinates([0, 1, 50], [0, 1, 0], [1, 5, 1])
    assert Tiles.union([], 2) == Tiles.empty(2)


@pytest.mark.parametrize("row", [LIMIT, -LIMIT - 1, 10**30])
def test_coordinates_beyond_the_plane_are_refused(row):
    with pytest.raises(LimitError, match=r"2\^62"):
        Tiles.from_coordinates([row], [0])
    with pytest.raises(LimitError, match=r"2\^62"):
        Tiles.from_board(Bitmap.empty((1, 1)), row, 0)
