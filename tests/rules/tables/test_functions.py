"""Rules from functions, and the built-in tables."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from tests.strategies import random_board

CLOCKWISE = {
    "moore": [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)],
    "von_neumann": [(-1, 0), (0, 1), (1, 0), (0, -1)],
    "hex": [(-1, 0), (0, 1), (1, 1), (1, 0), (0, -1), (-1, -1)],
}


def wireworld(cell, neighbours):
    return (0, 2, 3, 1 if neighbours.count(1) in (1, 2) else 3)[cell]


@pytest.mark.parametrize("neighborhood", CLOCKWISE)
def test_a_function_gets_its_neighbours_clockwise_from_the_north(neighborhood):
    def lopsided(cell, neighbours):
        return (cell + sum(state * place**2 // 2 for place, state in enumerate(neighbours, 2))) % 3

    rule, board = fl.Rule.from_function(lopsided, 3, neighborhood=neighborhood), random_board((9, 11), 3)
    shifted = [np.roll(board, (-y, -x), (0, 1)).astype(int) for y, x in CLOCKWISE[neighborhood]]
    for step in fl.reference.step, lambda *given, **rest: fl.step(*given, **rest, backend="uint8"):
        assert_array_equal(step(board, rule=rule, boundary="wrap"), lopsided(board, shifted))
    assert str(rule) == "lopsided"


def test_an_unordered_function_is_called_once_for_each_multiset():
    calls = []
    rule = fl.Rule.from_function(lambda *case: calls.append(case) or wireworld(*case), 4, unordered=True)
    assert len(calls) == len(set(calls)) == 4 * 165
    assert rule == fl.Rule("WireWorld") == fl.Rule("wire world")


@pytest.mark.parametrize(
    ("notation", "states", "function"),
    [
        ("B3/S23", 2, lambda cell, around: sum(around) == 3 or (cell and sum(around) == 2)),
        ("/2/3", 3, lambda cell, around: (around.count(1) == 2, 2, 0)[cell]),
    ],
)
def test_a_table_that_counts_equals_its_notation(notation, states, function):
    rule = fl.Rule.from_function(function, states, unordered=True, name="Mine")
    assert (rule, hash(rule)) == (fl.Rule(notation), hash(fl.Rule(notation)))
    assert [str(fl.Grid([[1]], rule=each).rule) for each in (fl.Rule(notation), rule)] == [notation, "Mine"]


def test_too_many_cases_are_refused_before_the_first_call():
    with pytest.raises(fl.LimitError, match=r"1,000,000,000 cases.*unordered=True"):
        fl.Rule.from_function(lambda *_: pytest.fail("called"), 10)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda *_: 2, {}, r"for cell 0 with neighbours \(0, .* returned 2"),
        (lambda *_: None, {}, "returned None"),
        (lambda *_: [], {}, "must return a state from 0 to 1"),
        ("B3/S23", {}, "needs a function"),
        (max, {"states": 257}, "from 2 to 256"),
        (max, {"neighborhood": "circle"}, "unknown neighborhood"),
        (max, {"name": "a\n@TREE"}, "one word"),
    ],
)
def test_bad_arguments_and_results_are_named(function, options, message):
    with pytest.raises(fl.RuleError, match=message):
        fl.Rule.from_function(function, **{"states": 2, **options})


def test_langtons_ant_builds_its_highway():
    """After about 10,000 steps the ant repeats itself every 104, and leaves 12 more black cells each time."""
    grid = fl.Grid([[2]], rule="LangtonsAnt", boundary="expand", backend="uint8").step(11_000)
    assert grid.copy().step(104).population - grid.population == 12


@pytest.mark.parametrize("base", ["B3/S23", "B36/S23", "B2-a/S12", "B2/S34H", "B13/S012V", "W30"])
def test_the_odd_states_of_a_history_rule_follow_its_base(base):
    rule, board = fl.Rule(base + "History"), np.random.default_rng(1).integers(0, 6, (14, 14), np.uint8)
    after = fl.reference.step(board, rule=rule)
    assert_array_equal(after % 2, fl.reference.step(board % 2, rule=base))
    assert_array_equal(after >= 3, board >= 3)
    assert after[board > 0].all()
    assert fl.Rule(str(rule)) == rule


def test_a_wall_kills_its_neighbours_and_stays():
    block = np.array([[1, 3, 0, 0], [5, 1, 0, 6]])
    assert_array_equal(fl.reference.step(block, rule="LifeHistory"), block)
    assert fl.reference.step(block[:, [0, 1, 3]], rule="LifeHistory").tolist() == [[1, 4, 0], [5, 2, 6]]
    with pytest.raises(fl.RuleError, match="History extends only"):
        fl.Rule("Star WarsHistory")
