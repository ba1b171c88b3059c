"""apgcodes and the census of a grid. The expected counts are apgsearch's."""

import contextlib
import itertools
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlife as fl
from fastlife._experiments.objects import codes, survey
from fastlife._experiments.objects.classifier import Classifier, as_cells, classifier_for
from fastlife._experiments.objects.integers import IntegerRule, from_places, places_of
from tests import strategies
from tests.experiments.objects.scenes import P138, PULSAR, scene

LOW_PERIODS = Path("/usr/share/golly/Patterns/Life/Oscillators/low-period.rle")
# A glider destroys the gun, in a reaction that ends at generation 40,209.
STOPPED_GUN = (
    "bo$2bo$3o9998$10020bo$10018bobo$10008b2o6b2o12b2o$10007bo3bo4b2o12b2o$9996b2o8bo5bo3b2o$"
    "9996b2o8bo3bob2o4bobo$10006bo5bo7bo$10007bo3bo$10008b2o!"
)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("block", "xs4_33"),
        ("eater", "xs7_178c"),
        ("beacon", "xp2_318c"),
        ("clock", "xp2_2a54"),
        ("pulsar", PULSAR),
        ("pentadecathlon", "xp15_4r4z4r4"),
        ("glider", "xq4_153"),
        ("hwss", "xq4_27deee6"),
    ],
)
def test_a_code_is_the_same_in_every_phase_and_direction(name, code):
    cells = fl.pattern(name).step(1).to_numpy()
    assert {fl.apgcode(each) for each in (fl.pattern(name), cells.T, cells[::-1])} == {code}


def test_each_named_code_is_its_own_code():
    assert all(fl.apgcode(fl.pattern(code)) == code for code in codes._NAMES_IN_LIFE)


@pytest.mark.parametrize(
    ("gap", "code"),
    [(1, "xs8_rr"), (3, "xs8_33x33"), (39, "xs8_33yz33"), (42, "xs8_33yzx33"), (10**4, "ov_s8")],
)
def test_gaps_and_objects_too_large_to_spell(gap, code):
    grid = fl.pattern("block", backend="packed")
    grid[0:2, 2 + gap : 4 + gap] = 1
    assert fl.apgcode(grid) == code


def test_an_object_across_a_seam_has_its_code():
    grid = fl.pattern("glider", shape=(10, 12), boundary="wrap")
    assert {fl.apgcode(grid.step(3)) for _ in range(12)} == {"xq4_153"}


@pytest.mark.parametrize("name", ["r-pentomino", "diehard", "gosper-gun"])
def test_what_does_not_repeat_has_no_code(name):
    with pytest.raises(fl.BoardError, match="do not come back"):
        fl.apgcode(fl.pattern(name))


@pytest.mark.parametrize("rule", ["B2/S/C3", "Bosco", "B0/S8", "B2/S34H"])
def test_other_rules_are_refused(rule):
    for call in fl.apgcode, fl.census, lambda grid: fl.soup_census(1, root="a", rule=grid.rule):
        with pytest.raises(fl.RuleError, match="isotropic two-state"):
            call(fl.Grid([[1]], rule=rule))


@settings(max_examples=4)
@given(strategies.hensel_rules(b0=False), st.integers(0, 99))
def test_integers_step_as_the_reference_does(rule, seed):
    board = np.pad(strategies.random_board((7, 9), seed=seed), 2)
    cells = IntegerRule(rule._transition).step(from_places(np.flatnonzero(board).tolist()), 13)
    assert list(places_of(cells)) == np.flatnonzero(fl.reference.step(board, rule=rule)).tolist()


@pytest.mark.parametrize(
    ("rle", "expected"),
    [
        (
            "b2o$2o$bo!",
            {"xs4_33": 8, "xq4_153": 6, "xs6_696": 4, "xp2_7": 4, "xs7_2596": 1, "xs6_356": 1, "xs5_253": 1},
        ),
        ("2ob2o$2ob2o!", {"xs4_33": 2}),
        ("2o$o2bo$2b2o!", {"xs6_39c": 1}),
        ("o2bo$4o2$2o$2o!", {"xs10_32qr": 1}),
        (
            "6b2o$2bobo2bo$bob2obo$bo4b2o$2ob2o$3b2ob2o$2o4bo$bob2obo$o2bobo$2o!",
            {"xs8_32qk": 2, "xs6_bd": 2, "xs4_33": 1},
        ),
        (
            "8b2o$3b2obo2bo$3bob2obo$8b2o$3bob2o3bo$b3ob2ob2o$o7bo$b3ob2obo$3bobobo!",
            {"xs9_4aar": 1, "xs6_bd": 1, "xs4_33": 1, "xs15_321e8gzxbd": 1},
        ),
        ("bo2bo$o$o3bo$4o4$4o$o3bo$o$bo2bo!", {"xq4_6frc": 2}),
        ("b2o$2ob3o$b5o$2b3o2$2b3o$b5o$2ob3o$b2o!", {"xq4_27dee6z4eb776": 1}),
        ("10o!", {"xp15_4r4z4r4": 1}),
        ("6bo$4bob2o$4bobo$4bo$2bo$obo!", {"growing": 1}),
        ("o!", {}),
    ],
)
def test_a_census_of_the_plane(rle, expected):
    grid = fl.loads(rle, backend="packed")
    assert fl.census(grid) == expected
    assert grid.generation == 0


@pytest.mark.parametrize("name", ["queen-bee-shuttle", "koks-galaxy", "tumbler", "copperhead", "loafer"])
@pytest.mark.parametrize("place", [{}, {"shape": (30, 30), "boundary": "wrap"}])
def test_an_object_in_many_pieces_is_counted_once(name, place):
    assert fl.census(fl.pattern(name, backend="packed", **place)) == {fl.apgcode(fl.pattern(name)): 1}


def test_a_glider_on_its_way_to_a_block_is_waited_for():
    grid = fl.pattern("glider", backend="packed")
    grid[700:702, 700:702] = 1
    assert fl.census(grid) == fl.census(grid.copy().step(4000)) != {"xq4_153": 1, "xs4_33": 1}
    with pytest.raises(fl.LimitError, match="not settled within 1,000"):
        fl.census(grid, 1000)


@pytest.mark.parametrize(("source", "rule"), [("gosper-gun", None), ("block", "B2/S")])
def test_guns_and_explosions_are_growing(source, rule):
    assert fl.census(fl.pattern(source, rule=rule, backend="packed")) == {"growing": 1}


def test_a_gun_is_growing_only_until_it_stops():
    gun = fl.loads(STOPPED_GUN)
    assert fl.census(gun, 3000) == {"growing": 1}
    with pytest.raises(fl.LimitError, match="not settled"):
        fl.census(gun, 40_100)
    for limit in 40_209, 10**6:
        assert fl.census(gun, limit) == {"xq4_153": 1334, "xp2_7": 4, "xs4_33": 4, "xs5_253": 2}


@pytest.mark.slow
def test_guns_that_stop_late_have_not_exploded():
    """Each gun makes a glider in 30 generations, until generation 900,000 or so."""
    cells = fl.loads(STOPPED_GUN).coordinates()
    cells[5:] += 30 * 7167
    both = fl.Grid.from_coordinates(np.concatenate([cells, cells * (-1, 1) - (10**6, 0)]))
    assert fl.census(both) == {"xq4_153": 2 * (1334 + 4 * 7167), "xp2_7": 8, "xs4_33": 8, "xs5_253": 4}


@pytest.mark.slow
def test_a_population_that_doubles_with_its_age_is_growing():
    soup = fl.loads(
        "2obo2bo4bobobo$o2bobo2b3o2bo$2ob3o2b4obobo$3o2b4obob4o$3o3bobo3b3o$2o6b2obob2o$3b2obo2b2ob4o$"
        "obob4ob2ob4o$o2bo5bob4o$5b2o2b5o$4bo4bo3b3o$2ob2ob2o2bo2bo$o2b2o2b2obo$2b2o2b5o2b2o$b4o4bobo2bo$"
        "b3o4bo4b3o!",
        rule="B2-ak3ain/S1",
    )
    assert fl.census(soup) == {"growing": 1}


@pytest.mark.parametrize(("name", "lifespan"), [("diehard", 130), ("r-pentomino", 1103), ("acorn", 5206)])
def test_a_limit_of_the_lifespan_is_enough(name, lifespan):
    grid = fl.pattern(name)
    assert fl.census(grid, lifespan) == fl.census(grid, lifespan * 12 // 11) == fl.census(grid)
    with pytest.raises(fl.LimitError, match="not settled"):
        fl.census(grid, lifespan - 5)


@pytest.mark.parametrize("limit", [0, 10**6])
def test_each_oscillator_need_only_repeat_alone(limit):
    grid = scene(("figure-eight", 0, 0), ("tumbler", 0, 100), (P138, 0, 200))
    expected = {"xp8_gk2gb3z11": 1, "xp14_j9d0d9j": 1, P138: 1}
    assert fl.census(grid, limit) == expected
    assert fl.census(np.pad(grid.to_numpy(), 16), min(limit, 1000), boundary="wrap") == expected


@pytest.mark.slow
@pytest.mark.skipif(not LOW_PERIODS.exists(), reason="needs Golly's patterns")
def test_gollys_collection_of_oscillators_has_settled():
    counts = fl.census(fl.load(LOW_PERIODS), 0)
    assert all(fl.apgcode(fl.pattern(code)) == code for code in counts if not code.startswith("ov"))
    assert {"xp2", "xp3", "xp5", "xp7", "xp11", "xp15"} <= {code.split("_")[0] for code in counts}


@pytest.mark.parametrize("columns", [1, 3])
def test_pulsars_that_lie_close_are_counted_apart(columns):
    grid = scene(*(("pulsar", 16 * row, 16 * column) for row in range(4) for column in range(columns)))
    assert fl.census(grid) == {PULSAR: 4 * columns}


def test_ships_that_will_pass_far_objects_have_escaped():
    fleet = fl.Grid(np.tile(np.pad(fl.pattern("glider").to_numpy(), (0, 7)), (100, 100)), boundary="expand")
    fleet[10**12 : 10**12 + 2, 10**12 + 1100 : 10**12 + 1102] = 1
    assert fl.census(fleet, 0) == {"xq4_153": 10_000, "xs4_33": 1}


@settings(max_examples=15)
@given(st.sampled_from(["glider", "lwss", "block"]), st.integers(0, 3), st.integers(-20, 20), st.booleans())
def test_no_collision_is_overlooked(other, turns, lane, is_flipped):
    grid = fl.pattern("glider") | fl.pattern(other).rotated(turns).moved_to(1200, 1200 + lane)
    grid = grid.flipped(0) if is_flipped else grid
    with contextlib.suppress(fl.LimitError):
        early = fl.census(grid, 0)
        assert early == fl.census(grid.stepped(6000))


def test_a_board_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr("fastlife._base.progress._DELAY_SECONDS", 0)
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)
    fl.census(fl.soup((64, 64), seed=1), 10_000, boundary="dead", progress=True)
    assert re.search(r"[1-9]\d*%", capsys.readouterr().err)


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(0, 63), st.integers(0, 69))
def test_a_torus_has_the_same_census_wherever_its_seams_are(seed, down, across):
    board = fl.soup((64, 70), seed=seed)
    counts = fl.census(board, boundary="wrap")
    assert counts == fl.census(np.roll(board, (down, across), (0, 1)), boundary="wrap")
    assert all(code.startswith("x") for code in counts)


@pytest.mark.parametrize(
    ("rle", "shape", "boundary", "expected"),
    [
        ("2o$2o!", (8, 8), "dead", {"xs4_33": 1}),
        ("o!", (8, 8), "reflect", {"edge": 1}),
        ("b2o7$5b2o!", (8, 8), "K8*,8", {"xs4_33": 1}),
        ("o6bo7$o6bo!", (8, 8), "wrap", {"xs4_33": 1}),
        ("4o2$4o!", (4, 4), "wrap", {"edge": 1}),
    ],
)
def test_objects_at_edges(rle, shape, boundary, expected):
    cells = fl.Grid.from_coordinates(fl.loads(rle).coordinates(), shape=shape, boundary=boundary)
    assert fl.census(cells) == expected


def test_a_board_that_has_not_settled_is_an_error():
    with pytest.raises(fl.LimitError, match="not settled within 50"):
        fl.census(fl.soup((64, 64), seed=1), 50, boundary="dead")
    with pytest.raises(fl.LimitError, match="not settled within 50"):
        fl.census(fl.pattern("glider", shape=(2048, 2048), boundary="dead"), 50)
    assert fl.census(np.zeros((5, 5)), rule="B3/S23:T5,5") == Counter()


def test_an_array_needs_its_boundary():
    with pytest.raises(fl.BoardError, match="boundary='expand'"):
        fl.census(fl.pattern("glider").to_numpy())


@pytest.mark.parametrize(("name", "period", "shift"), [("pentadecathlon", 15, (0, 0)), ("glider", 4, (1, 1))])
def test_an_object_is_split_and_named_once_for_all_its_phases(name, period, shift, monkeypatch):
    classifier, grid, cycles = Classifier(fl.Rule("Life")._transition), fl.pattern(name), []
    parts = classifier.parts
    monkeypatch.setattr(classifier, "parts", lambda cycle: cycles.append(cycle) or parts(cycle))
    found = {classifier.classify(as_cells(np.argwhere(grid.step(1).to_numpy())), 64) for _ in range(period)}
    assert found == {((fl.apgcode(grid),), period, shift)}
    assert len(cycles) == 1


def test_a_period_past_the_longest_trial_ends_the_survey_and_is_an_error(monkeypatch):
    # The limits are lowered so that period 138 is too long.
    monkeypatch.setattr(survey, "LONGEST_PERIOD", 8)
    monkeypatch.setattr(survey, "LONGEST_TRIAL", 64)
    monkeypatch.setattr(classifier_for(fl.Rule("Life")), "known", {})
    watches, one_survey = [], survey._survey
    monkeypatch.setattr(survey, "_survey", lambda *args: watches.append(args[2]) or one_survey(*args))
    grid = scene(("pentadecathlon", 0, 0), (P138, 0, 100))
    with pytest.raises(fl.LimitError, match="or holds an object with a period over"):
        fl.census(grid, 100)
    assert max(watches) == 15
