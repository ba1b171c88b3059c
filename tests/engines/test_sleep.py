"""Quiet boards: the engine that lets them sleep, the moves to and from it, and whole boards that repeat."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._cells import Box, Tiles, Window
from fastlife._engines.dense.engine import DenseEngine
from fastlife._engines.sleep import steps
from fastlife._engines.sleep.engine import SleepingEngine
from fastlife._engines.tiles import calls
from fastlife._planning import watch
from fastlife._run import marks, repeats
from tests import fakes
from tests.strategies import random_board

GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)
GLIDERS = [np.rot90(GLIDER, turns) for turns in range(4)]
PLAIN_EDGES = ["dead", "wrap", "reflect", "mirror", ("wrap", "mirror"), ("dead", "wrap")]
SURFACES = ["K{1}*,{0}", "K{1},{0}*", "C{1},{0}", "T{1}+5,{0}", "T{1},{0}-3", "S{0}"]
# The last three have B0, three layers, and no symmetry.
RULES = ["B3/S23", "B0123478/S01234678", "B017/S1", "345/3/6", "B2/S34H"]


def sleeping(board, **options):
    with fakes.table(SleepingEngine):
        grid = fl.Grid(board, **options)
    grid._run._choose_again = lambda *_: None
    return grid


def wakeful(board, **options):
    grid = fl.Grid(board, **options)
    grid._run.may_skip = False
    return grid


def visits(grid):
    return grid._run.engine._board.state[steps.VISITS]


def put(grids, top, left, states):
    for grid in grids:
        grid[top : top + states.shape[0], left : left + states.shape[1]] = states


def step_both(grids, generations):
    ours, theirs = (grid.step(generations) for grid in grids)
    assert_array_equal(ours.to_numpy(), theirs.to_numpy())
    assert (ours.generation, ours.population) == (theirs.generation, theirs.population)


def on_edges(boundary, shape):
    """The boundary for a board of `shape`, and that shape. A sphere is square."""
    if boundary not in SURFACES:
        return boundary, shape
    return boundary.format(*shape), (shape[0], shape[0]) if boundary[0] == "S" else shape


@pytest.fixture
def eager(monkeypatch):
    """A run looks at its board, and chooses its engine, before every pass."""
    monkeypatch.setattr("fastlife._run.run.PLAN_SECONDS", 0)
    monkeypatch.setattr(watch, "startup_seconds", lambda *_: 0)
    for name in ("SAMPLE_SECONDS", "SAMPLE_GROWTH"):
        monkeypatch.setattr(watch, name, 0)


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(repeats, "SECONDS_PER_BIT", 0)


@pytest.mark.parametrize("boundary", PLAIN_EDGES + SURFACES, ids=str)
@pytest.mark.parametrize("shape", [(160, 192), (161, 191), (158, 162)])
def test_gliders_enter_sleeping_tiles_and_cross_every_edge(boundary, shape):
    boundary, shape = on_edges(boundary, shape)
    grids = [make(np.zeros(shape, np.uint8), boundary=boundary) for make in (sleeping, wakeful)]
    for index, glider in enumerate(GLIDERS * 2):
        put(grids, 70 + 5 * (index % 3), 30 + 13 * index, glider)
        step_both(grids, 401)
    put(grids, 0, 0, random_board(shape))
    step_both(grids, 600)


@settings(max_examples=60)
@given(st.data())
def test_any_mix_of_edits_and_steps_agrees_with_the_reference(data):
    sides = st.sampled_from([1, 2, 3, 30, 31, 32, 33, 34, 63, 64, 65, 97, 130])
    rule, shape = fl.Rule(data.draw(st.sampled_from(RULES))), data.draw(st.tuples(sides, sides))
    boundary, shape = on_edges(data.draw(st.sampled_from(PLAIN_EDGES + SURFACES[:3] + SURFACES[5:])), shape)
    empty = np.zeros(shape, np.uint8)
    grids = (
        sleeping(empty, rule=rule, boundary=boundary),
        fl.Grid(empty, rule=rule, boundary=boundary, backend="reference"),
    )
    for seed in range(data.draw(st.integers(1, 5))):
        top, left = (data.draw(st.sampled_from([0, size // 2, max(size - 5, 0)])) for size in shape)
        patch = random_board((min(5, shape[0] - top), min(5, shape[1] - left)), rule.states, seed=seed)
        rows, columns = np.indices(patch.shape).reshape(2, -1) + np.array([[top], [left]])
        way = data.draw(st.sampled_from(["window", "points", "cells"]))
        put(grids if way == "window" else grids[1:], top, left, patch)
        if way == "points":
            grids[0][rows, columns] = patch.ravel()
        for row, column, state in zip(rows, columns, patch.flat, strict=True) if way == "cells" else ():
            grids[0][int(row), int(column)] = int(state)
        assert_array_equal(grids[0][rows, columns], patch.ravel())
        step_both(grids, data.draw(st.integers(0, 25)))


@pytest.mark.parametrize(("name", "period"), [("pulsar", 3), ("pentadecathlon", 15)])
def test_an_oscillator_keeps_only_its_own_tiles_awake(name, period):
    board, oscillator = np.zeros((512, 512), np.uint8), fl.pattern(name).to_numpy()
    board[::8, :400:8] = board[1::8, :400:8] = board[::8, 1:400:8] = board[1::8, 1:400:8] = 1
    grids = [make(board, boundary="wrap") for make in (sleeping, wakeful)]
    put(grids, 250, 440, oscillator)
    step_both(grids, 2)
    start, before = grids[0].to_numpy(), visits(grids[0])
    for generations in (1, 7, 100 * period - 8):
        step_both(grids, generations)
    assert_array_equal(grids[0].to_numpy(), start)
    assert visits(grids[0]) - before <= 9 * 100 * period


@pytest.mark.parametrize(("rule", "boundary"), [("B3/S23", "wrap"), ("B017/S1", "K200*,100")])
def test_what_blinks_across_an_edge_costs_nothing(rule, boundary):
    board = np.zeros((100, 200), np.uint8)
    board[50, [199, 0, 1]] = rule == "B3/S23"
    grid = sleeping(board, rule=rule, boundary=boundary).step(10)
    before = visits(grid)
    assert_array_equal(grid.step(10**40 + 1).to_numpy(), fl.step(board, rule=rule, boundary=boundary))
    assert (visits(grid), grid.generation) == (before, 10**40 + 11)


@pytest.mark.parametrize("workers", [2, 5])
def test_workers_share_the_tiles_and_the_count(workers, monkeypatch):
    monkeypatch.setattr(calls, "_least_share", lambda: 1)
    board, life = random_board((700, 3000)), fl.Grid([[0]], boundary="wrap")._run.problem
    engine = fakes.start_engine(SleepingEngine, board, life.transition, life.boundary, workers)
    counts = []
    while len(counts) < 90:
        counts += engine.populations(90 - len(counts)).tolist()
    expected = wakeful(board, boundary="wrap")
    assert counts == [expected.step().population for _ in range(90)]
    assert engine.cells() == expected._run.cells()


def test_a_run_sleeps_when_it_can_and_wakes_when_it_must(eager):
    shape = 600, 700
    grids = [make(random_board(shape), boundary="wrap") for make in (fl.Grid, wakeful)]
    step_both(grids, 100)
    assert isinstance(grids[0]._run.engine, DenseEngine)
    assert not grids[0]._run.has_skipped
    for _ in range(2):
        put(grids, 0, 0, np.zeros((560, 700), np.uint8))
        put(grids, 560, 50, np.zeros((40, 650), np.uint8))
        step_both(grids, 1501)
        assert isinstance(grids[0]._run.engine, SleepingEngine)
        put(grids, 0, 0, random_board(shape, seed=2))
        for _ in range(5):
            step_both(grids, 31)
        assert isinstance(grids[0]._run.engine, DenseEngine)
    assert grids[0].backend == "packed"
    assert not grids[1]._run.has_skipped


def test_a_short_run_does_not_wait_for_the_compiler(eager, monkeypatch):
    monkeypatch.setattr(watch, "startup_seconds", lambda *_: 1000)
    grid = fl.Grid(np.pad(GLIDER, 200), boundary="wrap").step(2000)
    assert isinstance(grid._run.engine, DenseEngine)


def test_a_board_that_cannot_move_stays_awake(eager):
    grid = fl.Grid(np.pad(GLIDER, ((0, 509), (0, 509))), boundary="wrap", max_memory=70_000).step(4 * 100)
    assert isinstance(grid._run.engine, DenseEngine)
    assert grid.bbox == (100, 100, 103, 103)


def test_a_board_survives_giving_back_its_spare_buffer():
    grids = [make(random_board((70, 90)), boundary="wrap") for make in (sleeping, wakeful)]
    for generations in (500, 501, 9):
        for grid in grids:
            grid._run.engine.release_spare()
        step_both(grids, generations)


def test_the_engine_needs_little_beyond_its_two_buffers():
    side = 1 << 14
    engine = sleeping(np.zeros((1, 1)))._run.engine
    empty = Window(Tiles.empty(), Box(0, 0, side, side))
    tracemalloc.start()
    large = SleepingEngine(engine.problem._replace(shape=(side, side)), empty, engine.options)
    held = sum(array.nbytes for array in (*large._board, *large._border))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 8 * held < 2.2 * side**2
    assert peak < 4 * side * watch.BYTES_PER_EDGE_CELL


def test_settle_and_populations_find_the_same_on_a_sleeping_board():
    board, found = random_board((96, 128)), []
    for kind in (DenseEngine, SleepingEngine):
        with fakes.table(kind):
            grid = fl.Grid(board, boundary="wrap")
            found.append((fl.populations(grid, 5000).tolist(), fl.settle(grid, 9000)))
    assert found[0] == found[1]
    assert found[0][1].settled


class TestVerification:
    SHAPE = 3000, 3000  # of which the reference can check only windows

    def glider(self):
        grid = sleeping(np.zeros(self.SHAPE, np.uint8), boundary="wrap")
        grid[2950:2953, 1000:1003] = GLIDER
        return grid

    def test_a_sound_run_passes(self):
        grid = self.glider().step(400, verify=True)
        assert grid.bbox == (50, 1100, 53, 1103)

    def test_windows_lie_where_sleep_ends(self):
        seams = self.glider().step(20)._run.engine.seams()
        assert seams
        assert all(abs(row - 2956) < 64 and abs(column - 1006) < 64 for row, column in seams)

    @pytest.mark.parametrize("forgotten", ["awake", "stale"])
    def test_a_failure_to_wake_is_caught(self, forgotten):
        grid = self.glider().step(180)
        advance = SleepingEngine.advance

        def forgetful(engine, limit):
            advance(engine, 1)
            getattr(engine._board, forgotten)[...] = 0

        with (
            mock.patch.object(SleepingEngine, "advance", forgetful),
            pytest.raises(fl.VerificationError) as caught,
        ):
            grid.step(32, verify=True)
        row, column = caught.value.cell
        assert min(row, 3000 - row) < 8
        assert abs(column - 1050) < 8


@pytest.mark.usefixtures("no_waiting")
class TestRepeats:
    @pytest.mark.parametrize("options", [{}, {"backend": "uint8"}, {"max_memory": 10**7}], ids=str)
    def test_a_glider_goes_round_a_torus_any_number_of_times(self, options):
        board, laps = np.pad(GLIDER, ((0, 32), (0, 32))), 10**20
        grid = fl.Grid(board, boundary="wrap", **options).step(4 * 35 * laps + 4 * 9)
        assert_array_equal(grid.to_numpy(), np.roll(board, (9, 9), (0, 1)))
        assert grid.generation == 4 * 35 * laps + 4 * 9

    def test_blocks_that_repeat_at_different_times_prove_nothing(self, monkeypatch):
        monkeypatch.setattr(repeats, "STRIDE", 4)
        monkeypatch.setattr(repeats, "COMMON_PERIOD", 2)
        monkeypatch.setattr(marks, "BLOCK_CELLS", 64 * 8)
        board = np.zeros((64, 40), np.uint8)
        board[3:16, 3:16] = fl.pattern("pulsar").to_numpy()
        board[25, 5:8] = board[50, 15:25] = 1  # a blinker, and what becomes a pentadecathlon
        assert_array_equal(fl.Grid(board).step(30 * 10**14 + 47).to_numpy(), fl.reference.step(board, 47))

    @pytest.mark.parametrize("verify", [False, True])
    def test_a_settled_soup_and_then_an_edit(self, verify):
        board = random_board((128, 128))
        fate, grids = (
            fl.settle(board, 10**5, boundary="wrap"),
            [make(board, boundary="wrap") for make in (fl.Grid, wakeful)],
        )
        for grid in grids:
            grid.step(fate.transient + 1)
        grids[0].step(10**15 * fate.period, verify=verify)
        put(grids, 60, 60, GLIDER)
        assert_array_equal(*(grid.step(7001).to_numpy() for grid in grids))

    def test_populations_are_told_again(self, monkeypatch):
        grid = fl.pattern("pentadecathlon", shape=(30, 30))
        period = [grid.copy().step(generation).population for generation in range(15)]
        with mock.patch.object(
            DenseEngine, "observe", autospec=True, side_effect=DenseEngine.observe
        ) as passes:
            assert_array_equal(fl.populations(grid, 10**6, every=7), np.resize(period, 10**6 + 1)[::7])
        assert passes.call_count < 1000
