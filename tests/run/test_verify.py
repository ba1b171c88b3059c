import contextlib
import itertools
import pickle
import types

import numpy as np
import pytest

import fastlife as fl
from fastlife._engines import uint8 as counts
from fastlife._engines.plane import pool
from fastlife._engines.plane import pooled as plane
from fastlife._engines.uint8 import engine as uint8
from fastlife._run import predictions, verification
from tests import fakes
from tests.strategies import EDGE_MODES, random_board

HIGHLIFE = fl.Rule("highlife")._transition


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """How much is checked depends on a clock. This one stands still unless a test gives it a `tick`."""
    clock = types.SimpleNamespace(tick=0.0, readings=itertools.count())
    clock.thread_time = lambda: next(clock.readings) * clock.tick
    monkeypatch.setattr(verification, "time", clock)
    return clock


@pytest.fixture
def windows(monkeypatch):
    """Treat every job as a large one."""
    monkeypatch.setattr(predictions, "WHOLE_BOARD_UPDATES", 0)
    monkeypatch.setattr(predictions, "WHOLE_PLANE_VISITS", 0)


@pytest.fixture
def passes(monkeypatch):
    """The generation at the end of each checked pass."""
    ends, predict = [], verification.predict

    def record(*arguments):
        prediction = predict(*arguments)
        ends.append(prediction.generation)
        return prediction

    monkeypatch.setattr(verification, "predict", record)
    return ends


def soup(shape, rule="life", **options):
    return fl.Grid(random_board(shape, fl.Rule(rule).states, density=0.45), rule=rule, **options)


def run_verified(grid, generations):
    want = grid.copy().step(generations)
    assert grid.step(generations, verify=True) == want
    assert grid.generation == want.generation
    return grid.verified


@pytest.mark.parametrize("backend", fakes.BACKENDS)
@pytest.mark.parametrize("boundary", [*EDGE_MODES, "K70*,70", "S70"])
def test_every_cell_of_a_small_board_is_checked(boundary, backend):
    assert run_verified(soup((70, 70), boundary=boundary, backend=backend), 25) == 70 * 70 * 25


def test_the_count_grows_only_with_verified_steps():
    grid = soup((10, 10)).step(3, verify=True).step(50).step(0, verify=True).step(4, verify=True)
    assert grid.verified == 700
    assert grid.copy().verified == 0


@pytest.mark.parametrize("backend", fakes.BACKENDS)
def test_every_live_cell_of_a_small_plane_is_checked(backend):
    assert run_verified(fl.pattern("glider", backend=backend), 101) == 5 * 101


@pytest.mark.parametrize(
    ("shape", "rule", "boundary"),
    [
        *(((300, 310), "life", mode) for mode in EDGE_MODES),
        ((3, 700), "life", "wrap"),
        ((700, 100), "B2/S/C3", ("wrap", "mirror")),
        ((200, 210), "B0/S8", "dead"),
        ((200, 210), "bosco", ("reflect", "wrap")),
        ((50, 400), "R60,C0,M1,S6000..6600,B6500..7000,NM", ("mirror", "wrap")),
        *(((130, 130), "life", surface) for surface in ("T130+7,130", "K130,130*+1", "C130,130", "S130")),
        *(((99, 99), rule, "expand") for rule in ("life", "B2/S/C3", "B0123478/S01234", "bosco")),
    ],
)
def test_windows_of_a_sound_run_pass(shape, rule, boundary, windows):
    grid = soup(shape, rule, boundary=boundary).step()
    assert run_verified(grid, 7 if grid.rule.radius == 1 else 2) > 0


@pytest.mark.parametrize("side", [1, 40, 96])
def test_windows_that_overlap_are_counted_once(side, windows):
    assert run_verified(soup((side, side), boundary="wrap"), 3) == side * side * 3


@pytest.mark.parametrize(("stepping", "most"), [(0.5, 1), (2, 1), (10, 5), (1000, 5)])
def test_checking_costs_a_second_or_half_the_run(stepping, most, clock, monkeypatch):
    seconds, predict = {"stepping": 0, "checking": 0}, verification.predict

    def slow_predict(engine, generations, pick, is_late):
        seconds["checking"] += 0.1
        return predict(engine, generations, pick, is_late)

    def note(engine):
        seconds["stepping"] = stepping * engine.generation / 10_000

    clock.thread_time = lambda: sum(seconds.values())
    monkeypatch.setattr(verification, "predict", slow_predict)
    with fakes.after_each_pass(note):
        grid = soup((8, 8))
        grid._run.may_skip = False
        grid.step(10_000, verify=True)
    assert most / 4 < seconds["checking"] <= most


def test_a_large_board_is_checked_in_part():
    assert 0 < run_verified(fl.Grid.random((4096, 4096), seed=1), 8) < 4096 * 4096 * 8 / 50


@pytest.mark.parametrize("boundary", ["wrap", "expand"])
def test_a_long_run_is_sampled_from_end_to_end_within_the_allowance(boundary, clock, passes):
    clock.tick = 0.0015
    shape = None if boundary == "expand" else (32, 32)
    grid = fl.pattern("glider", shape=shape, boundary=boundary, backend="packed")
    grid.step(100_000, verify=True)
    assert passes[0] <= 64
    assert passes[-1] == 100_000
    assert max(np.diff(passes)) < 15_000
    assert len(passes) < 150


def test_a_plane_is_checked_in_shorter_passes_when_the_reference_is_slow(clock, passes):
    clock.tick = 1.0
    run_verified(fl.pattern("glider"), 16)
    assert passes[0] < 16 == passes[-1]


@pytest.fixture
def spoil():
    """Makes every pass of the grids that are made afterwards get one cell wrong."""
    with contextlib.ExitStack() as stack:
        yield lambda row, column: stack.enter_context(fakes.wrong_cell(row, column))


def failure(grid, generations):
    with pytest.raises(fl.VerificationError) as caught:
        grid.step(generations, verify=True)
    assert caught.value.generation == grid.generation
    return caught.value


def test_one_wrong_cell_of_a_small_board_is_named(spoil):
    grid = soup((40, 90)).step(10)
    spoil(17, 65)
    error = pickle.loads(pickle.dumps(failure(fl.Grid(grid), 3)))
    assert (error.generation, error.cell) == (13, (17, 65))
    assert "cell (17, 65) at generation 13" in str(error)
    with pytest.raises(fl.VerificationError):
        fl.step(random_board((40, 90)), 3, backend="packed", verify=True)


@pytest.mark.parametrize("boundary", ["dead", "wrap", "K1000*,900"])
@pytest.mark.parametrize("corner", [(0, 0), (0, 999), (899, 0), (899, 999)])
def test_a_wrong_corner_of_a_large_board_is_caught(corner, boundary, windows, spoil):
    spoil(*corner)
    assert failure(fl.Grid.random((900, 1000), seed=1, boundary=boundary), 2).cell == corner


def test_a_wrong_cell_at_a_seam_is_caught(windows, spoil):
    grid = fl.Grid.random((300, 12_000), seed=1, threads=2)
    row, column = max(grid._run.engine.seams(), key=lambda seam: seam[::-1])
    assert column > 0
    spoil(row, column - 1)
    assert failure(fl.Grid(grid), 8).cell == (row, column - 1)


def test_a_uint8_kernel_with_the_wrong_rule_is_caught(monkeypatch):
    make_plan = counts.make_plan
    monkeypatch.setattr(counts, "make_plan", lambda _, width: make_plan(HIGHLIFE, width))
    monkeypatch.setattr(uint8, "_split_for", uint8._split_for.__wrapped__)
    assert failure(soup((40, 40), backend="uint8"), 5).generation == 1
    board = random_board((40, 40))
    with pytest.raises(fl.VerificationError):
        fl.step(board, out=board, verify=True)
    assert (board == random_board((40, 40))).all()


@pytest.mark.parametrize("backend", ["packed", "uint8"])
@pytest.mark.parametrize("side", [20, 400], ids=["whole", "windows"])
def test_a_plane_kernel_with_the_wrong_rule_is_caught(side, backend, monkeypatch):
    monkeypatch.setattr(plane, "_transitions", lambda *_: (HIGHLIFE, HIGHLIFE))
    assert failure(soup((side, side), boundary="expand", backend=backend), 40).generation <= 16


def test_a_plane_that_fails_to_wake_its_tiles_is_caught():
    grid = fl.pattern("glider").step(4)
    grid._run.engine.reserve()
    grid._run.engine._pool.state[pool.QUEUED :] = grid._run.engine._pool.queued[...] = 0
    assert failure(grid, 4).generation == 8
