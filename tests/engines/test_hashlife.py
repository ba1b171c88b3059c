"""What HashLife does beyond the conformance of every engine."""

import itertools
import signal
import threading
from random import Random
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlife as fl
from fastlife._cells import LIMIT
from fastlife._engines.hashlife import engine, kernels
from fastlife._run.run import Hook
from tests.strategies import random_board

RULES = ["B3/S23", "B2/S/C3", "B0123478/S01234", "B0123478/S01234678", "B2-a/S12", "B2/S34H", "345/2/200"]


def soup(side=40, rule="B3/S23", backend="hashlife", **options):
    board = random_board((side, side), fl.Rule(rule).states)
    return fl.Grid(board, rule=rule, boundary="expand", backend=backend, **options)


def gun(**options):
    return fl.pattern("gosper-gun", backend="hashlife", **options)


@pytest.mark.parametrize(
    ("name", "generations", "population"),
    [
        ("gosper-gun", 2**60, 192_153_584_101_141_204),
        ("gosper-gun", 10**9, 166_666_713),
        ("lidka", 10**9, 1623),
        ("acorn", 5206, 633),
        ("diehard", 10**100, 0),
    ],
)
def test_published_populations(name, generations, population):
    grid = fl.pattern(name, backend="hashlife").step(generations)
    assert (grid.generation, grid.population, type(grid.population)) == (generations, population, int)


def test_an_oscillator_reaches_any_generation():
    generations = 7**400
    far = fl.pattern("pentadecathlon", backend="hashlife").step(generations)
    assert far == fl.pattern("pentadecathlon", backend="reference").step(generations % 15)


@pytest.mark.parametrize("rule", [*RULES[:3], *(pytest.param(r, marks=pytest.mark.slow) for r in RULES[3:])])
@settings(max_examples=5)
@given(st.lists(st.integers(0, 17) | st.integers(0, 90), min_size=2, max_size=5))
def test_jumps_of_any_lengths_give_the_cells_that_tiles_give(rule, jumps):
    ours, theirs = soup(20, rule), soup(20, rule, "packed")
    for generations in jumps:
        assert ours.step(generations) == theirs.step(generations)


def test_an_edit_far_from_a_vast_pattern():
    grid = gun().step(2**40)
    before, far = grid.copy(), -(2**61)
    grid[far : far + 3, far : far + 3] = fl.pattern("glider")
    assert grid != before
    assert grid.step(4).bbox[:2] == (far + 1, far + 1)
    grid[far : far + 4, far : far + 4] = 0
    assert grid == before.step(4)


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("spread", [30, 10**5, LIMIT - 200])
def test_scattered_edits_give_the_cells_that_tiles_give(rule, spread):
    random = np.random.default_rng(1)
    rows, columns = random.integers(-spread, spread, (2, 300))
    states = random.integers(0, fl.Rule(rule).states, 300)
    ours, theirs = soup(20, rule).step(3), soup(20, rule, "packed").step(3)
    ours[rows, columns] = theirs[rows, columns] = states
    assert ours == theirs
    rows, columns = np.append(rows, [5, LIMIT - 1, -LIMIT]), np.append(columns, [7, 0, -LIMIT])
    assert ours[rows, columns].tolist() == theirs[rows, columns].tolist()
    assert ours.step(2) == theirs.step(2)


def test_scattered_edits_that_do_not_fit_change_nothing():
    grid, places = soup(max_memory=60_000), np.arange(3000) * 1000
    with pytest.raises(fl.LimitError, match="max_memory"):
        grid[places, places**2] = 1
    assert grid == soup()


def test_a_table_too_small_for_the_jumps_ends_the_run(monkeypatch):
    monkeypatch.setattr(engine, "MOST_COLLECTIONS", 20)
    grid = fl.pattern("pulsar", backend="hashlife", max_memory=100_000)
    with pytest.raises(fl.LimitError, match="max_memory"):
        grid.step(10**30)
    assert grid == fl.pattern("pulsar").step(grid.generation % 3)


def test_a_run_stops_at_the_edge_of_the_plane():
    grid = fl.pattern("glider", backend="hashlife")
    with pytest.raises(fl.LimitError, match="edge of the plane"):
        grid.step(2**70)
    assert max(grid.bbox) == LIMIT
    assert grid.bbox == fl.pattern("glider", backend="hashlife").step(grid.generation).bbox


@pytest.mark.parametrize(
    ("rule", "generations", "max_memory"), [("B3/S23", 600, 200_000), ("345/2/4", 100, 250_000)]
)
def test_garbage_is_collected_within_a_jump(rule, generations, max_memory):
    grid = soup(64, rule, max_memory=max_memory)
    with mock.patch.object(
        engine.HashLife, "_collect", autospec=True, side_effect=engine.HashLife._collect
    ) as spy:
        grid.step(generations)
    assert any(len(call.args) > 1 for call in spy.call_args_list)
    assert 2 * sum(array.nbytes for array in grid._run.engine._root.table.arrays) <= max_memory
    assert grid == soup(64, rule, "packed").step(generations)


@pytest.mark.slow
def test_a_pattern_that_outgrows_max_memory_is_left_whole():
    grid = soup(120, "B34/S34", max_memory=60_000)
    with pytest.raises(fl.LimitError, match=r"max_memory, 60\.0kB"):
        grid.step(10**6)
    assert grid.generation > 0
    assert grid == soup(120, "B34/S34", "packed").step(grid.generation)


def test_edits_alone_collect_their_garbage():
    grid, expected = soup(max_memory=60_000), soup(backend="packed")
    for row, column in itertools.product(range(16), range(0, 40, 2)):
        grid[row, column] = expected[row, column] = (row + column) % 3 == 0
    assert grid == expected


def test_a_long_jump_spans_passes_and_can_be_dropped():
    class StopWithin(Hook):
        passes = 0

        def before(self, run, limit):
            self.passes += 1
            return limit if self.passes < 3 else 0

    grid = soup(256)
    with mock.patch.multiple(engine, FIRST_STRIDE=2**30, SHORTEST_PASS=1e-9, LONGEST_PASS=1e-9):
        grid = grid.copy()
        grid._run.step(2**30, StopWithin())
    assert grid.generation == 0
    assert grid.step(30) == soup(256, backend="packed").step(30)


@pytest.mark.slow
def test_ctrl_c_ends_a_jump_that_would_never_end():
    with mock.patch.object(engine, "FIRST_STRIDE", 2**40):
        grid = soup(64, "B34/S34").step(2)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            grid.step(2**40)
    assert grid.step(5) == soup(64, "B34/S34", "packed").step(7)


@pytest.mark.parametrize("rule", RULES[:3])
def test_verification_passes_a_sound_table(rule):
    grid = soup(12, rule).step(37).step(3, verify=True)
    grid._run.engine.audit(Random(1), lambda: False)
    assert grid == soup(12, rule, "packed").step(40)


def test_a_vast_run_can_be_verified():
    grid = gun().step(2**40, verify=True)
    assert grid.verified > 0
    assert grid == gun().step(2**40)


@pytest.mark.parametrize("level", [5, 6, 8])
def test_verification_catches_a_wrong_result_that_no_pass_uses(level, monkeypatch):
    monkeypatch.setattr("fastlife._run.verification.CHECK_SECONDS", 60)
    grid = fl.pattern("r-pentomino", backend="hashlife").step(64).step(128)
    table = grid._run.engine._root.table
    results = table.fields[: table.used, kernels.FULL]
    first = np.flatnonzero((table.arrays.levels[: table.used] == level) & (results > 0))[0]
    results[first] = 0
    with pytest.raises(fl.VerificationError) as caught:
        grid.step(1, verify=True)
    assert "HashLife's table" in caught.value.__notes__[0]


def test_progress_shows_on_a_run_too_long_for_a_float(capsys, monkeypatch):
    monkeypatch.setattr("fastlife._base.progress._DELAY_SECONDS", 0)
    fl.pattern("pulsar", backend="hashlife").step(10**400, progress=True)
    assert "%" in capsys.readouterr().err


def test_a_vast_gun_has_activity_and_no_census():
    gun = fl.pattern("gosper-gun").step(30 * 2**40)
    # Each glider changes four cells in every generation.
    early = fl.activity(fl.pattern("gosper-gun").step(300), 3)
    assert fl.activity(gun, 3).tolist() == (early + 4 * (2**40 - 10)).tolist()
    assert gun.to_image(size=50, shade="activity").tobytes() != gun.to_image(size=50).tobytes()
    with pytest.raises(fl.LimitError, match=r"\.mc"):
        fl.census(gun)
