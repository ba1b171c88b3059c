"""`objects`: what a grid holds now."""

import logging
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlife as fl
from tests.experiments.objects.scenes import P138, scene

BOX = ["top", "left", "bottom", "right"]


def test_objects_have_their_places_periods_and_displacements():
    far = 2**61
    found = fl.objects(scene(("glider", -far, far), ("block", 0, 0), ("block", 0, 3), ("r-pentomino", 9, 0)))
    assert found[["apgcode", "name", *BOX, "period"]].tolist() == [
        ("xq4_153", "glider", -far, far, -far + 3, far + 3, 4),
        ("xs4_33", "block", 0, 0, 2, 2, 1),
        ("xs4_33", "block", 0, 3, 2, 5, 1),
        ("unclassified", "", 9, 0, 12, 3, -1),
    ]
    assert found["displacement"].tolist() == [[1, 1], [0, 0], [0, 0], [0, 0]]
    assert fl.objects([[0]]).dtype.names == found.dtype.names
    assert len(fl.objects([[0]])) == 0


def test_a_glider_about_to_crash_is_still_a_glider():
    assert fl.objects(scene(("glider", 0, 0), ("block", 5, 5)))["name"].tolist() == ["glider", "block"]


@pytest.mark.parametrize("name", ["queen-bee-shuttle", "pentadecathlon", "copperhead", P138])
def test_an_object_in_pieces_is_one_object_in_every_phase(name):
    grid = fl.pattern(name)
    code = fl.apgcode(grid)
    for _ in range(5):
        assert fl.objects(grid.step(7))[["apgcode", *BOX]].tolist() == [(code, *grid.bbox)]


@settings(max_examples=4)
@given(st.integers(0, 999), st.sampled_from(["wrap", "K40*,48", "C40,48", "T40+3,48"]))
def test_a_settled_board_lists_its_census(seed, boundary):
    board = fl.soup((48, 40), seed=seed)
    grid = fl.Grid(board, boundary=boundary).step(6000)
    counts = fl.census(grid)
    if "edge" not in counts and "xq4_153" not in counts:
        assert Counter(fl.objects(grid)["apgcode"].tolist()) == counts


def test_an_object_across_two_seams_is_listed_once():
    board = np.roll(np.pad(np.ones((2, 2)), (0, 8)), (-1, -1), (0, 1))
    assert fl.objects(fl.Grid(board, boundary="wrap"))[["name", *BOX]].tolist() == [("block", -1, -1, 1, 1)]
    assert fl.objects(fl.Grid(board, boundary="dead"))["period"].tolist() == [-1] * 4


def test_each_object_of_an_unsettled_soup_repeats_as_listed():
    grid = fl.Grid.random((48, 48), seed=2, boundary="expand").step(60)
    found = fl.objects(grid)
    assert {-1, 1, 2} <= set(found["period"].tolist())
    covered = grid - grid
    for row in found:
        part = grid.cropped(tuple(row[BOX].tolist()))
        covered |= part
        if row["period"] > 0:
            later = part.stepped(row["period"])
            assert np.array_equal(later.coordinates(), part.coordinates() + row["displacement"])
    assert covered.population == grid.population


@pytest.mark.parametrize(
    ("rule", "cells", "period", "shift"),
    [
        ("B2/S/C3", [[1, 1], [2, 2]], 1, [-1, 0]),
        ("B2/S34H", [[1, 1]], 2, [0, 0]),
        ("WireWorld", [[0, 2, 1, 0], [3, 0, 0, 3], [0, 3, 3, 0]], 6, [0, 0]),
    ],
)
def test_other_rules_have_objects_without_codes(rule, cells, period, shift):
    grid = fl.Grid(np.hstack([np.pad(cells, (0, 6))] * 2), rule=rule, boundary="expand")
    found = fl.objects(grid)
    assert found[["apgcode", "name", "period"]].tolist() == [("", "", period)] * 2
    assert found["displacement"].tolist() == [shift] * 2


def test_refusals():
    with pytest.raises(fl.RuleError, match="empty space"):
        fl.objects(fl.Grid([[1]], rule="B0/S8", backend="reference"))
    with pytest.raises(fl.LimitError, match="max_memory"):
        fl.objects(fl.Grid(fl.soup((256, 256), seed=1), max_memory=1 << 20))


def test_a_cluster_that_goes_right_round_a_torus_has_the_width_of_the_board():
    board = np.pad(np.ones((1, 8)), ((3, 4), (0, 0)))
    assert fl.objects(fl.Grid(board, boundary="wrap"))[[*BOX, "period"]].tolist() == [(3, 0, 4, 8, -1)]


def test_the_back_end_is_the_grids(caplog):
    grid = fl.pattern("glider", shape=(9, 9), backend="reference")
    with caplog.at_level(logging.DEBUG, "fastlife"):
        assert fl.objects(grid)["name"].tolist() == ["glider"]
    assert {"the reference back end" in message for message in caplog.messages} == {True}


def test_the_seams_of_a_wide_torus_are_copied_within_max_memory():
    grid = fl.pattern("block", shape=(130, 3000), boundary="wrap", max_memory=8_000_000).shifted(65, 0)
    fl.objects(fl.pattern("block", shape=(8, 8), boundary="wrap"))  # Compiling takes memory too.
    tracemalloc.start()
    found, peak = fl.objects(grid), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[["name", *BOX]].tolist() == [("block", -1, 1499, 1, 1501)]
    assert peak < 8_000_000


def test_the_phases_of_a_large_cluster_keep_to_max_memory():
    grid = fl.pattern("gosper-gun", max_memory=5_000_000) | fl.pattern("block").moved_to(900, 900)
    with pytest.raises(fl.LimitError, match="max_memory"):
        fl.apgcode(grid)
