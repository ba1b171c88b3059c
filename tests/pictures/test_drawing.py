import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import fastlife as fl
from fastlife import _pictures
from fastlife._cells import LIMIT, Box, Snapshot, Tiles, Window
from fastlife._rules import LIFE
from fastlife._rules.model.boundary import DEAD, PLANE

GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]])


def grey(image):
    return np.asarray(image.convert("L"))


def gliders(*places):
    cells = np.concatenate([np.argwhere(GLIDER) + place for place in places])
    return Tiles.from_coordinates(*cells.T)


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_cells_are_black_squares_on_white(scale):
    board = fl.soup((20, 70), seed=1)
    image = fl.Grid(board).to_image(size=70 * scale)
    assert image.mode == "RGB"
    np.testing.assert_array_equal(grey(image), 255 - 255 * board.repeat(scale, 0).repeat(scale, 1))


def test_large_cells_have_grid_lines():
    pixels = grey(fl.Grid(GLIDER).to_image(size=30))
    np.testing.assert_array_equal(pixels[5::10, 5::10], 255 - 255 * GLIDER)
    lines = [0, 10, 20, 29]
    assert set(pixels[lines].flat) == set(pixels[:, lines].flat) == {200}


@pytest.mark.parametrize(
    ("shape", "size", "expected"),
    [
        ((3, 3), None, (72, 72)),
        ((50, 100), None, (600, 300)),
        ((1000, 10), None, (10, 1000)),
        ((3000, 1500), None, (512, 1024)),
        ((30, 70), 100, (100, 43)),
        ((1, 5000), 100, (100, 1)),
        ((9, 9), 1, (1, 1)),
    ],
)
def test_size_is_the_longer_side(shape, size, expected):
    assert fl.Grid.random(shape, seed=1).to_image(size=size).size == expected


def test_a_window_may_overhang_the_board():
    pixels = grey(fl.Grid(GLIDER).to_image(window=np.array([-1, 1, 3, 5]), size=4))
    np.testing.assert_array_equal(pixels == 0, [[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0]])


def test_a_plane_shows_its_pattern_with_a_margin():
    image = _pictures.image(Snapshot(gliders((-50, 10**15)), LIFE, PLANE), None, 5)
    np.testing.assert_array_equal(grey(image) == 0, np.pad(GLIDER, 1))


def test_an_empty_plane_is_blank():
    assert grey(_pictures.image(Snapshot(Tiles.empty(), LIFE, PLANE), None, 16)).min() == 255


@pytest.mark.parametrize("states", [3, 4, 25, 256])
def test_dying_states_are_colours_that_fade(states):
    image = fl.Grid([range(states)], rule=f"/2/{states}", backend="reference").to_image(size=states)
    dead, alive, *dying = np.asarray(image)[0].tolist()
    assert (dead, alive) == ([255] * 3, [0] * 3)
    assert all(red > blue for red, _, blue in dying)
    assert len(set(map(tuple, dying))) >= min(states - 2, 200)
    assert (np.diff(grey(image)[0, 1:].astype(int)) >= 0).all()


def test_denser_is_darker():
    densities = np.repeat([0, 0.03, 0.1, 0.5, 1], 200)
    board = np.random.default_rng(1).random((200, 1000)) < densities
    shades = grey(fl.Grid(board).to_image(size=50)).reshape(10, 5, 10).mean(axis=(0, 2))
    assert (shades[0], shades[-1]) == (255, 0)
    assert (np.diff(shades) < -20).all()


def test_a_lone_glider_on_a_vast_board_is_a_black_dot_and_nothing_is_unpacked():
    board = Window(gliders((20_000, 30_000)), Box(0, 0, 32768, 32768))
    tracemalloc.start()
    try:
        image = _pictures.image(Snapshot(board, LIFE, DEAD), None, None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 32768**2 // 32
    expected = np.full((1024, 1024), 255)
    expected[624:627, 936:939] = 0
    np.testing.assert_array_equal(grey(image), expected)


@pytest.mark.parametrize("far", [(10**12, 10**12), (0, 10**12), (LIMIT - 3, LIMIT - 3)])
def test_distant_gliders_both_show(far):
    image = _pictures.image(Snapshot(gliders(far, [-part for part in far]), LIFE, PLANE), None, None)
    left, right = np.hsplit(grey(image), 2)
    assert image.width == 1024
    assert 9 <= (left == 0).sum() <= 16
    assert 9 <= (right == 0).sum() <= 16


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": 0}, fl.BoardError, "size must be at least 1"),
        ({"size": (10, 10)}, fl.BoardError, "size must be an integer"),
        ({"size": 10**30}, fl.LimitError, "at most 65,535 pixels"),
        ({"size": 9000}, fl.LimitError, "choose a smaller size"),
        ({"window": 5}, fl.BoardError, "four integers"),
        ({"window": (0, 0, 5)}, fl.BoardError, "four integers"),
        ({"window": (0, 0, 5, 5.5)}, fl.BoardError, "four integers"),
        ({"window": "\x1b[2J"}, fl.BoardError, r"not '\\x1b"),
        ({"window": (2, 0, 2, 5)}, fl.BoardError, "is empty"),
        ({"window": (0, 0, 5, 2**70)}, fl.LimitError, "within"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        fl.Grid(GLIDER).to_image(**arguments)


def test_pillow_is_imported_only_to_draw():
    script = "import sys, fastlife as fl; print(fl.Grid([[1]])); sys.exit('PIL' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b"O"
    )
