import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlife import reference
from fastlife._rules import Rule, resolve
from fastlife.reference._arrays import step_board, step_interior
from fastlife.reference._sets import step_cells
from tests import golly, strategies


def assert_twins_agree(board, rule, boundary):
    edges = resolve(rule, boundary)[1]
    result = step_board(board, rule._transition, edges)
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result, reference.step(board, rule=rule, boundary=boundary))


@settings(max_examples=150)
@given(strategies.rules(), strategies.boundaries(), st.data())
def test_arrays_on_every_family_and_edge(rule, boundary, data):
    assert_twins_agree(data.draw(strategies.boards(rule.states, max_rows=7, max_columns=7)), rule, boundary)


@settings(max_examples=100)
@given(strategies.radius_one_rules(), strategies.shapes(5, 5), st.data())
def test_arrays_on_twisted_surfaces(rule, shape, data):
    board = data.draw(strategies.boards(rule.states, shape=shape))
    assert_twins_agree(board, rule, data.draw(strategies.surfaces(shape)))


@pytest.mark.parametrize("radius", [2, 9])
def test_arrays_on_stacks_with_few_and_many_neighbours(radius):
    weights = np.random.default_rng(0).integers(-127, 128, (2 * radius + 1,) * 2)
    rule = Rule(birth=range(-499, 500, 2), survival=range(-400, 400), neighborhood=weights)
    assert_twins_agree(strategies.random_board((2, 4, 5)), rule, ("mirror", "wrap"))


def test_arrays_count_exactly_at_the_largest_radius_and_weights():
    weights = np.random.default_rng(0).integers(120, 128, (1001, 1001))
    padded = strategies.random_board((1002, 1003), density=0.9)
    counts = [(padded[row:, column:][:1001, :1001] * weights).sum() for row, column in np.ndindex(2, 3)]
    rule = Rule(birth=counts[::2], survival=counts[::2], neighborhood=weights)
    assert step_interior(padded, rule._transition).tolist() == [[1, 0, 1], [0, 1, 0]]


@settings(max_examples=100)
@given(strategies.rules(), st.integers(0, 1), st.data())
def test_sets_match_a_torus_too_large_to_wrap(rule, generation, data):
    background = rule._transition.background
    board = np.pad(data.draw(strategies.boards(rule.states, max_rows=4, max_columns=4)), rule.radius)
    stepped = reference.step(board ^ background(generation), rule=rule, boundary="wrap")
    expected = golly.cells_of(stepped ^ background(generation + 1), -3, 2**62)
    assert step_cells(golly.cells_of(board, -3, 2**62), rule._transition, generation) == expected
