"""The uint8 kernels against the reference and against SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from fastlife._engines import uint8 as counts
from fastlife._jit import lean_kernel
from fastlife._kernels.edges import encode
from fastlife._kernels.pointers import pointer
from fastlife._rules import Rule
from fastlife._rules.model.boundary import parse_boundary
from fastlife._rules.model.neighborhoods import SHAPES, shape_weights
from fastlife.reference._arrays import step_board, step_interior
from tests import strategies
from tests.strategies import EDGE_MODES, random_board

BOSCO = "R5,C0,M1,S34..58,B34..45,NM"
GUARD = 0xAB


def stepped(board, rule, boundary, strip=None):
    """One generation, written between guards that show a stray store."""
    edges = parse_boundary(boundary)[0]
    plan = counts.make_plan(Rule(rule)._transition, strip or board.shape[1])
    memory = np.full(board.size + 128, GUARD, np.uint8)
    target = memory[64:-64].reshape(board.shape)
    stepper, scratch = (
        counts.stepper_address(plan, edges),
        np.empty((1, plan[counts.SCRATCH_BYTES]), np.uint8),
    )
    counts.step_board(stepper, board, target, plan, encode(edges, board.shape), scratch)
    assert (memory[:64] == GUARD).all()
    assert (memory[-64:] == GUARD).all()
    return target


def check(board, rule, boundary, strip=None):
    expected = step_board(board, Rule(rule)._transition, parse_boundary(boundary)[0])
    np.testing.assert_array_equal(stepped(board, rule, boundary, strip), expected)


def scatter(counts_seen, seed):
    """A random half of the counts that occur, so that a miscount is likely to show."""
    values = np.unique(counts_seen)
    return values[np.random.default_rng(seed).random(values.size) < 0.5].tolist()


def check_against_counts(board, weights, sums, boundary):
    birth, survival = scatter(sums, 1), scatter(sums, 2)
    rule = Rule(birth=birth, survival=survival, neighborhood=weights)
    expected = np.where(board == 1, np.isin(sums, survival), np.isin(sums, birth))
    np.testing.assert_array_equal(stepped(board, rule, boundary), expected)


@settings(max_examples=200)
@given(st.data(), strategies.rules(max_radius=5), strategies.boundaries(), st.sampled_from([None, 64]))
def test_every_family_matches_the_reference(data, rule, boundary, strip):
    check(data.draw(strategies.boards(rule._transition.states, max_columns=200)), rule, boundary, strip)


@settings(max_examples=100)
@given(st.data(), strategies.radius_one_rules() | st.just(Rule("Life")), st.sampled_from([None, 64]))
def test_twisted_surfaces_match_the_reference(data, rule, strip):
    shape = data.draw(strategies.shapes(12, 140) | st.sampled_from([(1, 1), (7, 7), (70, 70)]))
    board = data.draw(strategies.boards(rule._transition.states, shape=shape))
    check(board, rule, data.draw(strategies.surfaces(shape)), strip)


@settings(max_examples=100)
@given(
    strategies.totalistic_rules(neighborhoods=("moore",)),
    strategies.boards(max_columns=330),
    strategies.boundaries(),
)
def test_life_like_rules_match_the_reference(rule, board, boundary):
    check(board, rule, boundary)


@pytest.mark.parametrize("rule", ["Life", "B2/S34H", BOSCO])
@pytest.mark.parametrize("boundary", EDGE_MODES)
def test_every_width_up_to_three_vectors(rule, boundary):
    for width in range(1, 195):
        check(random_board((3, width), seed=width), rule, boundary)


@pytest.mark.parametrize("letter", SHAPES)
@pytest.mark.parametrize("radius", [3, 7, 12])
def test_every_shape_matches_scipy(letter, radius):
    board, weights = random_board((40, 150), seed=radius), np.array(shape_weights(letter, radius))
    if weights.max() > 127:
        weights = weights * 127 // weights.max()
    check_against_counts(board, weights, ndimage.correlate(board.astype(int), weights, mode="wrap"), "wrap")


@given(
    strategies.weight_arrays(max_radius=6),
    strategies.boards(shape=(15, 70)),
    st.sampled_from(EDGE_MODES),
)
def test_lopsided_weights_match_scipy(weights, board, boundary):
    sums = ndimage.correlate(board.astype(int), weights, mode=boundary.replace("dead", "constant"))
    check_against_counts(board, weights, sums, boundary)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("letter", "radius", "shape", "boundary", "padding"),
    [
        ("M", 500, (90, 1100), "wrap", "wrap"),
        ("N", 500, (1100, 90), "dead", "constant"),
        ("C", 500, (7, 9), "reflect", "symmetric"),
        ("N", 50, (130, 4200), "mirror", "reflect"),
    ],
)
def test_large_radii_match_scipy(letter, radius, shape, boundary, padding):
    board, weights = random_board(shape), np.array(shape_weights(letter, radius))
    sums = signal.correlate(np.pad(board, radius, padding).astype(float), weights, "valid", "fft")
    check_against_counts(board, weights, sums.round().astype(int), boundary)


@pytest.mark.parametrize("span", [255, 256, 65535, 65536])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_extreme_counts_are_told_apart(span, sign):
    weights = np.zeros(25 * 25, int)
    heavy, rest = divmod(span, 127)
    places = np.delete(np.arange(weights.size), weights.size // 2)
    weights[places[:heavy]], weights[places[heavy]] = 127, rest
    weights, full = sign * weights.reshape(25, 25), np.ones((2, 3), np.uint8)
    rule = Rule(birth=[sign * span], survival=[0], neighborhood=weights)
    assert not stepped(full, rule, "wrap").any()
    assert not stepped(0 * full, rule, "wrap").any()
    everything = range(min(0, sign * span), max(0, sign * span) + 1)
    rule = Rule(birth=everything, survival=everything, neighborhood=weights)
    assert stepped(full, rule, "wrap").all()
    assert stepped(0 * full, rule, "wrap").all()


def test_a_neighbourhood_of_no_cells():
    check(random_board((4, 70)), Rule(birth=[0], survival=[], neighborhood=np.zeros((5, 5), int)), "wrap")


@pytest.mark.parametrize(("rule", "boundary"), [("Life", "wrap"), ("Life", "K150*,20"), (BOSCO, "reflect")])
def test_any_nonzero_byte_is_alive(rule, boundary):
    board = random_board((20, 150))
    shades = board * np.random.default_rng(0).integers(1, 256, board.shape, np.uint8)
    np.testing.assert_array_equal(stepped(shades, rule, boundary), stepped(board, rule, boundary))


@lean_kernel
def step_block(padded, target, plan, scratch):
    counts.step_block(pointer(padded), pointer(target), len(target), (0, len(target)), plan, pointer(scratch))


@given(st.data(), strategies.rules(max_radius=16))
def test_blocks_match_the_reference_with_scratch_reused(data, rule):
    transition = rule._transition
    plan, scratch_bytes = counts.plan_block(transition, 32)
    scratch = np.full(scratch_bytes, GUARD, np.uint8)
    side, target = 32 + 2 * transition.radius, np.empty((32, 32), np.uint8)
    for _ in range(2):
        padded = data.draw(strategies.boards(transition.states, shape=(side, side)))
        step_block(padded, target, plan, scratch)
        np.testing.assert_array_equal(target, step_interior(padded, transition))
