import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fastlife as fl
from fastlife import reference
from fastlife._base.errors import BoardError, RuleError
from fastlife._rules import Rule
from tests import strategies

SCIPY_MODES = {"dead": "constant", "wrap": "wrap", "reflect": "reflect", "mirror": "mirror"}
PAD_MODES = {"dead": "constant", "wrap": "wrap", "reflect": "symmetric", "mirror": "reflect"}


@pytest.mark.parametrize("alive", [0, 1])
@pytest.mark.parametrize("neighbors", range(9))
def test_the_four_rules(alive, neighbors):
    board = np.insert(np.arange(8) < neighbors, 4, alive).reshape(3, 3)
    assert reference.step(board)[1, 1] == (neighbors == 3 or (alive and neighbors == 2))


def scattered_rule(weights, seed):
    """Random birth and survival counts, and the rule that has them."""
    counts = np.arange(weights[weights < 0].sum(), weights[weights > 0].sum() + 1)
    birth, survival = (
        counts[chosen] for chosen in np.random.default_rng(seed).random((2, counts.size)) < 0.5
    )
    return birth, survival, Rule(birth=birth, survival=survival, neighborhood=weights)


@pytest.mark.parametrize("mode", strategies.EDGE_MODES)
@given(board=strategies.boards(max_rows=7, max_columns=7), weights=strategies.weight_arrays())
def test_weights_are_a_correlation(mode, board, weights):
    birth, survival, rule = scattered_rule(weights, 0)
    counts = ndimage.correlate(board.astype(int), weights, mode=SCIPY_MODES[mode])
    expected = np.where(board, np.isin(counts, survival), np.isin(counts, birth))
    np.testing.assert_array_equal(reference.step(board, rule=rule, boundary=mode), expected)


@pytest.mark.parametrize("modes", list(itertools.product(strategies.EDGE_MODES, repeat=2)))
@pytest.mark.parametrize("shape", [(1, 4), (2, 3), (3, 1)])
def test_each_axis_has_its_own_edges_however_large_the_radius(modes, shape):
    weights = np.random.default_rng(1).integers(-2, 3, (19, 19))
    birth, survival, rule = scattered_rule(weights, 1)
    board = strategies.random_board(shape, seed=2, density=0.6)
    padded = np.pad(board.astype(int), [(9, 9), (0, 0)], PAD_MODES[modes[0]])
    padded = np.pad(padded, [(0, 0), (9, 9)], PAD_MODES[modes[1]])
    counts = ndimage.correlate(padded, weights)[9:-9, 9:-9]
    expected = np.where(board, np.isin(counts, survival), np.isin(counts, birth))
    np.testing.assert_array_equal(reference.step(board, rule=rule, boundary=modes), expected)


@given(strategies.boards(max_rows=5, max_columns=5), st.integers(0, 4))
def test_reflect_is_a_quadrant_of_a_torus_of_mirror_images(board, generations):
    torus = np.block([[board, board[:, ::-1]], [board[::-1], board[::-1, ::-1]]])
    expected = reference.step(torus, generations, boundary="wrap")[: board.shape[0], : board.shape[1]]
    np.testing.assert_array_equal(reference.step(board, generations, boundary="reflect"), expected)


def test_b0_is_literal_on_a_board():
    empty = np.zeros((2, 3), int)
    assert reference.step(empty, 1, rule="B0/S", boundary="wrap").all()
    assert not reference.step(empty, 2, rule="B0/S", boundary="wrap").any()


def test_cells_age_through_every_state():
    assert reference.step([[1, 2, 254, 255, 0]], rule="//256").tolist() == [[2, 3, 255, 0, 0]]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_the_result_has_the_dtype_and_leaves_the_board_alone(dtype):
    board = np.array([[0, 0, 0], [255, 255, 255], [0, 0, 0]]).astype(dtype)
    before = board.copy()
    result = reference.step(board)
    assert result.dtype == dtype
    assert result.tolist() == [[0, 1, 0]] * 3
    assert reference.step(board, 0).tolist() == (before != 0).tolist()
    np.testing.assert_array_equal(board, before)


def test_rules_broadcast_against_a_stack():
    stack = strategies.random_board((2, 1, 5, 6))
    rules = ["B3/S23", Rule("B2/S"), "345/2/4"]
    result = reference.step(stack, 2, rule=rules)
    assert result.shape == (2, 3, 5, 6)
    for board, rule in np.ndindex(2, 3):
        np.testing.assert_array_equal(
            result[board, rule], reference.step(stack[board, 0], 2, rule=rules[rule])
        )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"generations": -1}, BoardError, "generations must be at least 0"),
        ({"boundary": "expand"}, BoardError, "needs a Grid"),
        ({"rule": ["Life"] * 3}, RuleError, "do not match a stack"),
        ({"rule": [{}]}, RuleError, "a rule is a string"),
        ({"rule": "Bosco:S4"}, RuleError, "S4 needs a rule of radius 1"),
        ({"rule": "Life:T5,4"}, BoardError, "4 rows and 5 columns"),
        ({"rule": "/2/3"}, BoardError, "bool is too small"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        reference.step(np.zeros((2, 4, 4), bool), **arguments)


def test_a_list_of_grids_never_loses_their_settings():
    board = np.eye(4, dtype=np.uint8)
    for settings in {"rule": "B2/S"}, {"boundary": "wrap"}, {"noise": fl.Noise(update=0.5, seed=1)}:
        grid = fl.Grid(board, backend="reference", **settings)
        with pytest.raises(BoardError, match="give the reference one grid"):
            reference.step([[grid]], first_generation=0)
        assert np.array_equal(reference.step([grid], first_generation=0, **settings), [reference.step(grid)])
    with pytest.raises(BoardError, match="give the reference one grid"):
        reference.step([fl.pattern("glider", backend="reference")], 4)
