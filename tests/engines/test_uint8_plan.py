"""What the planner promises about the cost of a rule."""

import numpy as np
import pytest

from fastlife._engines.uint8 import plan as field
from fastlife._engines.uint8.taps import find_taps
from fastlife._rules import Rule


def taps_for(letter, radius):
    return find_taps(Rule(f"R{radius},C2,S2,B3,N{letter}")._transition.weight_array)


@pytest.mark.parametrize("letter", "MNH+X")
def test_straight_sided_shapes_cost_the_same_at_any_radius(letter):
    assert taps_for(letter, 20).cost == taps_for(letter, 120).cost


def test_a_circle_has_two_taps_for_each_column():
    assert len(taps_for("C", 60).weights) <= 2 * 121 + 2  # and two if the hole at the centre stays


def test_irregular_weights_are_counted_directly():
    weights = np.random.default_rng(0).integers(-127, 128, (9, 9), np.int32)
    weights[4, 4] = 0
    assert find_taps(weights).directions == ()


@pytest.mark.parametrize(("radius", "size"), [(1, 1), (7, 1), (8, 2), (127, 2), (128, 4)])
def test_counts_are_as_narrow_as_they_can_be(radius, size):
    assert field.make_plan(Rule(f"R{radius},C2,S2,B3")._transition)[field.COUNT_BYTES] == size


def test_scratch_memory_stops_growing_with_the_width():
    transition = Rule("R5,C2,S2,B3")._transition
    assert field.make_plan(transition, 10**9)[field.SCRATCH_BYTES] < 100_000
