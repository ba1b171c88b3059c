import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife._cells import Bitmap, Tiles
from fastlife._pictures import glyphs

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
MONOCHROME = glyphs.alphabet(unicode=True, colour=False)


def board(states, layers=1):
    return Bitmap.from_states(np.array(states), layers)


def screen(cells, centre, zoom, lines, columns, letters=MONOCHROME):
    return glyphs.screen(cells, glyphs.box_at(centre, zoom, lines, columns), zoom, lines, columns, letters)


@pytest.mark.parametrize(
    ("zoom", "expected"),
    [
        (-1, ["┌──────┐", "│  ██  │", "│    ██│", "│██████│", "└──────┘"]),
        (0, ["┌───┐", "│ ▀▄│", "│▀▀▀│", "└───┘"]),
        (1, ["┌──┐", "│⠬⠆│", "└──┘"]),
    ],
)
def test_a_glider_at_each_exact_zoom(zoom, expected):
    lines = screen(board(GLIDER), (1, 1), zoom, 10, 20)
    assert [line.strip() for line in lines if line.strip()] == expected


def test_a_terminal_without_unicode_gets_ascii():
    lines = screen(board(GLIDER), (2, 1), 0, 4, 5, glyphs.alphabet(unicode=False, colour=False))
    assert lines == ["+---+", "| '.|", "|'''|", "+---+"]


def test_dying_cells_are_red():
    cells = Tiles.from_board(board([[2, 1, 1], [0, 3, 1]], layers=2))
    lines = screen(cells, (1, 1), 0, 1, 3, glyphs.alphabet(unicode=True, colour=True))
    assert lines == ["\x1b[31m▀\x1b[m\x1b[41m▀\x1b[m█"]


def test_denser_characters_light_more_dots():
    soup = np.random.default_rng(1).random((128, 256)) < np.repeat([0, 0.03, 0.5, 1], 64)
    (line,) = screen(Tiles.from_board(board(soup)), (64, 128), 6, 1, 4)
    assert [0 if glyph == " " else (ord(glyph) - 0x2800).bit_count() for glyph in line] == [0, 2, 6, 8]


@given(st.integers(-2, 48), st.integers(3, 12), st.integers(5, 30), st.integers(-(2**62), 2**62 - 1))
def test_the_screen_is_full_and_a_lone_cell_at_its_centre_shows(zoom, lines, columns, place):
    shown = screen(Tiles.from_coordinates([place], [place]), (place, place), zoom, lines, columns)
    assert [len(line) for line in shown] == [columns] * lines
    assert 1 <= len("".join(shown).replace(" ", "")) <= 8
