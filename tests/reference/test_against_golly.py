import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlife import reference
from fastlife._rules import Rule
from fastlife._rules.notations import hensel
from fastlife.reference._sets import step_cells
from tests import golly, strategies

pytestmark = golly.needs_bgolly

LIFE_MAP = "MAPARYXfhZofugWaH7oaIDogBZofuhogOiAaIDogIAAgAAWaH7oaIDogGiA6ICAAIAAaIDogIAAgACAAIAAAAAAAA"

SPELLINGS = [
    *("B3/S23", "23/36", "S23/B3", "B3/23", "23/B3", "b3s23", "B2/S", "B3", "/", "B13/S012V", "B2/S34H"),
    *("B2-a/S12", "B3/S2-i34q", "B2ce3-_S23", "B2a2e3/S1e1c22a", "W30", "W110", "W2"),
    *("345/2/4", "/2/3", "B2/S/3", "12/13/5V", "34/2/7H", "2-i34q/3/256", "23/3/2"),
    *(LIFE_MAP, LIFE_MAP + "==", LIFE_MAP + "/4", "MAPF3+/5A", "MAPFk/hr0Wq+9x1Ub7TcQmZ3g", "MAPF3+/5A==/3"),
    *("B0/S", "B03/S23", "B0123478/S01234678", "B02/S14V", "B01/S3V", "B013/S26H", "B02a/S1e8", "MAP93+/5A"),
    *("R2,C0,M1,S6..12,B6..9,NM", "R3,C5,M0,S5..12,B6..10,NN", "R4,C0,M1,S15..30,B15..24,NC", "2,6,9,6,12"),
]

SURFACES = [
    *("P7,6", "T7,6", "T6", "T7+2,6", "T7-2,6", "T7,6+1", "T7,6-13", "T7+7,6", "K7*,6", "K7,6*", "K7,6"),
    *("K8*+1,6", "K8*-3,6", "K8*+2,6", "K8*+8,6", "K7*+1,6", "K7,6*+1", "K6,7*+1", "C7,6", "C6", "S6", "S7"),
    *("T1,5", "T2,2", "T2+1,1", "K2*+1,1", "K1,2*", "C1,1", "C2,3", "S1", "S2"),
]


def on_plane(cells, rule, generations, start=0):
    for generation in range(start, start + generations):
        cells = step_cells(cells, rule._transition, generation)
    return cells


def soup_for(rule, seed=0):
    return golly.cells_of(strategies.random_board((12, 13), rule.states, seed), -5, 3)


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_spelling_and_its_canonical_form_mean_what_they_mean_to_golly(text):
    rule = Rule(text)
    cells = soup_for(rule)
    if text.endswith("/2"):  # Golly reads this only as a Generations rule.
        text = text.removesuffix("/2")
    expected = on_plane(cells, rule, 3)
    assert golly.run_cells(cells, text, 3) == expected
    assert golly.run_cells(cells, rule, 3) == expected


@settings(max_examples=40)
@given(strategies.radius_one_rules(), st.integers(0, 1))
def test_radius_one_rules_on_the_plane(rule, start):
    cells = soup_for(rule)
    assert golly.run_cells(cells, rule, 3, generation=start) == on_plane(cells, rule, 3, start)


@pytest.mark.parametrize("count", range(1, 8))
def test_each_hensel_letter(count):
    board = np.zeros((4, 4 * 256), np.uint8)
    for index, bits in enumerate(itertools.product((0, 1), repeat=8)):
        board[:3, 4 * index : 4 * index + 3] = np.insert(bits, 4, 1).reshape(3, 3) * (sum(bits) == count)
    cells = golly.cells_of(board)
    for letter in hensel.classes(count):
        text = f"B/S{count}{letter}"
        assert golly.run_cells(cells, text, 1) == on_plane(cells, Rule(text), 1)


@pytest.mark.slow
@pytest.mark.parametrize("surface", SURFACES)
def test_surfaces(surface):
    # Under parity rules, any cell taken from the wrong place shows. The first is lopsided.
    lopsided = Rule(birth=[1, 3], survival=[0, 2, 4], neighborhood=[[1, 1, 0], [0, 0, 1], [1, 0, 0]])
    for seed, rule in enumerate([lopsided, "B1357/S1357", "B1357/S02468", "1357/1357/3"]):
        text = f"{rule}:{surface}"
        board = strategies.random_board(Rule(text)._suffix.shape, Rule(text).states, seed, 0.6)
        expected = reference.step(board, 3, rule=text)
        np.testing.assert_array_equal(golly.run_board(board, text, 3), expected)
        np.testing.assert_array_equal(golly.run_board(board, Rule(text), 3), expected)


@pytest.mark.parametrize("text", ["R2,C0,M1,S6..12,B6..9,NM:T9,8", "R3,C4,M0,S5..12,B6..10,NN:P9,8"])
def test_larger_than_life_on_a_board(text):
    board = strategies.random_board((8, 9), Rule(text).states)
    expected = reference.step(board, 2, rule=text)
    assert expected.any()
    np.testing.assert_array_equal(golly.run_board(board, text, 2), expected)


@pytest.mark.parametrize("text", ["B03/S23:T8,7", "B0123478/S01234678:T8,7", "B02/S14V:K8*,7"])
@pytest.mark.parametrize("generations", [1, 2])
def test_golly_stores_b0_boards_as_the_difference_from_the_background(text, generations):
    background = Rule(text)._transition.background
    stored = strategies.random_board((7, 8))
    expected = reference.step(stored ^ background(0), generations, rule=text) ^ background(generations)
    np.testing.assert_array_equal(golly.run_board(stored, text, generations), expected)
