import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife._cells import LIMIT, Bitmap, Box, Tiles
from fastlife._pictures import sampling
from fastlife._pictures.view import View

PAD = 400


def cut_out(states, box):
    return np.pad(states, PAD)[box.top + PAD : box.bottom + PAD, box.left + PAD : box.right + PAD]


def naive_densities(states, view):
    live = cut_out(states, view.box) != 0
    rows = [i * view.box.height // view.height for i in range(view.height + 1)]
    columns = [i * view.box.width // view.width for i in range(view.width + 1)]
    return [
        [live[top:bottom, left:right].mean() for left, right in itertools.pairwise(columns)]
        for top, bottom in itertools.pairwise(rows)
    ]


@st.composite
def scenes(draw):
    shape = draw(st.integers(1, 100)), draw(st.sampled_from([1, 31, 63, 64, 65, 128, 200]))
    layers, density = draw(st.integers(1, 3)), draw(st.sampled_from([0.5, 0.01, 1]))
    random = np.random.default_rng(draw(st.integers(0, 100)))
    states = (random.integers(1, 1 << layers, shape) * (random.random(shape) < density)).astype(np.uint8)
    top, left = draw(st.integers(-40, shape[0])), draw(st.integers(-70, shape[1]))
    box = Box(top, left, top + draw(st.integers(1, 150)), left + draw(st.integers(1, 300)))
    view = View(box, draw(st.integers(1, min(box.height, 40))), draw(st.integers(1, min(box.width, 70))))
    return states, Bitmap.from_states(states, layers), view


@given(scenes())
def test_a_board_is_sampled_as_its_array_would_be(scene):
    states, board, view = scene
    np.testing.assert_allclose(sampling.densities_in(board, view), naive_densities(states, view), rtol=1e-6)
    np.testing.assert_array_equal(sampling.states_in(board, view.box), cut_out(states, view.box))


@given(scenes(), st.sampled_from([0, -45, 10**12 + 7, 500 - LIMIT]))
def test_a_plane_is_sampled_as_its_array_would_be(scene, origin):
    states, board, view = scene
    tiles = Tiles.from_board(board, origin, -origin)
    moved = view._replace(box=view.box.moved(origin, -origin))
    np.testing.assert_allclose(sampling.densities_in(tiles, moved), naive_densities(states, view), rtol=1e-6)
    np.testing.assert_array_equal(sampling.states_in(tiles, moved.box), cut_out(states, view.box))


@pytest.mark.parametrize("side", [3200, 3333])
def test_pixels_that_span_bands_and_batches_add_up(side):
    states = np.random.default_rng(1).integers(0, 2, (side, side), np.uint8)
    board, view = Bitmap.from_states(states), View(Box(0, 0, side, side), 7, 10)
    expected = naive_densities(states, view)
    for cells in board, Tiles.from_board(board):
        np.testing.assert_allclose(sampling.densities_in(cells, view), expected, rtol=1e-6)


@pytest.mark.parametrize("pixels", [1, 4])
def test_the_whole_plane_keeps_its_corner_cells(pixels):
    tiles = Tiles.from_coordinates([-LIMIT, LIMIT - 1], [-LIMIT, LIMIT - 1])
    densities = sampling.densities_in(tiles, View(Box(-LIMIT, -LIMIT, LIMIT, LIMIT), pixels, pixels))
    assert {tuple(place) for place in np.argwhere(densities > 0)} == {(0, 0), (pixels - 1, pixels - 1)}
