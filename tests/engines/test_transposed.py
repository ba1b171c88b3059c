"""Tall, narrow boards behave like any other, though they are stored on their side."""

import numpy as np
import pytest

import fastlife as fl
from fastlife._engines.dense.transposed import TransposedEngine
from tests.strategies import random_board

LOPSIDED = fl.Rule(birth=[1, 3], survival=[2], neighborhood=[[0, 1, 2], [0, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("rule", ["B3/S23", "345/2/4", LOPSIDED])
@pytest.mark.parametrize(
    ("shape", "boundary"),
    [
        ((1024, 1), "wrap"),
        ((1101, 64), ("dead", "wrap")),
        ((4200, 131), ("reflect", "mirror")),
        ((1030, 50), "K50*,1030"),
        ((1010, 300), "T300,1010+7"),
    ],
)
def test_cells_windows_and_counts_match_the_reference(shape, boundary, rule):
    board = random_board(shape, fl.Rule(rule).states)
    grid = fl.Grid(board, rule=rule, boundary=boundary)
    reference = fl.Grid(grid, backend="reference")
    assert isinstance(grid._run.engine, TransposedEngine)
    assert np.array_equal(grid.to_numpy(), board)
    assert np.array_equal(fl.populations(grid, 3), fl.populations(reference, 3))
    for each in (grid, reference):
        each.step(9, verify=each is grid)
        each[:70, :] = 0
        each[999:1003, -1] = 1
    assert grid == reference
    assert (grid.bbox, grid.population) == (reference.bbox, reference.population)
    assert np.array_equal(grid[63:1001, -3:], reference[63:1001, -3:])


def test_a_column_takes_a_bit_a_cell_and_a_refusal_names_its_shape():
    assert fl.Grid.random((80_000, 1), 1.0, max_memory=20_000).population == 80_000
    with pytest.raises(fl.LimitError, match="80000 x 1 cells"):
        fl.Grid.random((80_000, 1), max_memory=19_000)
