"""shade="activity" colours what still changes, and nothing else."""

import numpy as np
import pytest
from PIL import Image

import fastlife as fl
from fastlife._cli.viewer import Viewer
from fastlife._pictures import glyphs


def blue(picture):
    pixels = np.asarray(picture.convert("RGB")).astype(int)
    return pixels[..., 2] > pixels[..., 0]


def ash_and_glider(**options):
    grid = fl.Grid(np.zeros((512, 512)), **options)
    grid[20, 20:23] = grid[40:42, 20:22] = 1
    grid[400:403, 400:403] = fl.pattern("glider")
    return grid


@pytest.mark.parametrize(
    "options", [{}, {"boundary": "expand"}, {"rule": "B2/S/C3"}, {"noise": fl.Noise(0.5, seed=1)}]
)
def test_squares_are_blue_exactly_where_they_differ_six_generations_on(options):
    grid, window = ash_and_glider(**options), (0, 0, 512, 512)
    changing = grid[0:512, 0:512] != grid.copy().step(6)[0:512, 0:512]
    picture = grid.to_image(window=window, size=512, shade="activity")
    assert np.array_equal(blue(picture), changing)
    assert np.array_equal(
        np.asarray(picture)[~changing], np.asarray(grid.to_image(window=window, size=512))[~changing]
    )
    assert grid.generation == 0


@pytest.mark.parametrize("boundary", ["dead", "expand"])
def test_shades_colour_the_glider_and_not_the_ash(boundary):
    picture = ash_and_glider(boundary=boundary).to_image(window=(0, 0, 512, 512), size=64, shade="activity")
    assert blue(picture)[50, 50]
    assert not blue(picture)[:40].any()
    assert picture.getpixel((2, 2)) != (255, 255, 255)


def test_an_animation_has_the_same_frames(tmp_path):
    grid = ash_and_glider()
    grid.animate(40, tmp_path / "a.gif", every=40, size=64, shade="activity")
    with Image.open(tmp_path / "a.gif") as film:
        film.seek(1)
        assert np.array_equal(film.convert("RGB"), grid.step(40).to_image(size=64, shade="activity"))


@pytest.mark.parametrize("colour", [True, False])
def test_the_viewer_marks_the_glider(colour):
    picture, _ = Viewer(ash_and_glider(), glyphs.alphabet(False, colour), True, "activity").render(42, 80)
    ash, glider = "".join(picture[:20]), "".join(picture[20:])
    assert (glyphs.YELLOW in glider, glyphs.YELLOW in ash) == (colour, False)
    assert (bool(set(ash) & set(".:=")), bool(set(glider) & set(".:="))) == (colour, True)


def test_an_unknown_shade():
    with pytest.raises(fl.BoardError, match="'density' or 'activity'"):
        fl.pattern("glider").to_image(shade="heat")
