"""Published results, from the Life Lexicon and the OEIS."""

import numpy as np
import pytest

from fastlife import reference
from fastlife._rules import LIFE
from fastlife._rules.model.boundary import DEAD, WRAP
from fastlife.reference._arrays import step_board
from fastlife.reference._sets import step_cells
from tests.golly import cells_of

GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)


def populations(board, generations):
    cells, found = cells_of(np.array(board)), []
    for _ in range(generations + 1):
        found.append(len(cells))
        cells = step_cells(cells, LIFE._transition)
    return found


def test_a_glider_moves_one_cell_diagonally_in_four_generations():
    board = np.pad(GLIDER, 2)
    np.testing.assert_array_equal(reference.step(board, 4), np.roll(board, (1, 1), (0, 1)))


def test_a_glider_circles_a_torus_of_side_32_in_128_generations():
    start = board = np.pad(GLIDER, (0, 29))
    returns = []
    for generation in range(1, 129):
        board = step_board(board, LIFE._transition, WRAP)
        if np.array_equal(board, start):
            returns.append(generation)
    assert returns == [128]


def test_diehard_vanishes_at_130():
    diehard = [[0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 1, 1, 1]]
    assert populations(diehard, 130).index(0) == 130


@pytest.mark.slow
def test_the_r_pentomino_settles_at_1103_with_116_cells():
    found = populations([[0, 1, 1], [1, 1, 0], [0, 1, 0]], 1110)
    assert found[1102] != 116
    assert set(found[1103:]) == {116}


@pytest.mark.parametrize(("side", "population"), list(enumerate([0, 4, 12, 0, 24, 8], 1)))
def test_final_population_of_a_solid_square(side, population):  # A099733
    assert populations(np.ones((side, side), int), 60)[-1] == population


@pytest.mark.parametrize(("side", "count"), list(enumerate([2, 11, 51, 860], 1)))
def test_number_of_patterns_that_vanish_at_once(side, count):  # A134963
    cells = np.arange(2 ** (side * side))[:, None] >> np.arange(side * side) & 1
    boards = np.pad(cells.reshape(-1, side, side).astype(np.uint8), [(0, 0), (1, 1), (1, 1)])
    assert np.count_nonzero(~step_board(boards, LIFE._transition, DEAD).any(axis=(1, 2))) == count
