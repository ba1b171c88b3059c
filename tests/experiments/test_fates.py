import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlife as fl
from fastlife._engines.stack import engine as stack_engine
from fastlife._experiments.fates import settle as fates
from fastlife._experiments.fates import stack_cycles
from fastlife._rules.model import rule_bits
from tests import strategies
from tests.experiments import brute_force
from tests.experiments.brute_force import one_of
from tests.strategies import random_board

# The first runs the stack kernel, and the second the search that works on any engine.
BACKENDS = ["auto", "uint8"]
GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)


def glider_on(height, width):
    return np.pad(GLIDER, ((0, height - 3), (0, width - 3)))


@settings(max_examples=40)
@given(st.data(), strategies.totalistic_rules(neighborhoods=("moore",)), st.integers(0, 150))
def test_one_board_against_a_dictionary(data, rule, limit):
    board = data.draw(strategies.boards(max_rows=5, max_columns=6))
    boundary = data.draw(strategies.boundaries() | strategies.surfaces(board.shape))
    expected = brute_force.fate(board, limit, rule=rule, boundary=boundary)
    assert one_of(fl.settle(board, limit, rule=[rule, "life"], boundary=boundary), 0) == expected
    assert fl.settle(board, limit, rule=rule, boundary=boundary, backend="uint8") == expected


@pytest.mark.parametrize("rule", ["B3/S23", "B0/S", "345/2/4", "/2/3", "R2,C0,M1,S5..9,B5..7,NM"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_stack_against_a_dictionary(rule, backend):
    boards = random_board((24, 6, 7), fl.Rule(rule).states)
    found = fl.settle(boards, 40, rule=rule, boundary="wrap", backend=backend)
    for index, board in enumerate(boards):
        assert one_of(found, index) == brute_force.fate(board, 40, rule=rule, boundary="wrap")


@pytest.mark.parametrize("threads", [1, 2])
def test_a_rule_for_each_board_over_many_stages_frames_and_calls(monkeypatch, threads):
    monkeypatch.setattr(stack_cycles, "FIRST_STAGE", 3)
    monkeypatch.setattr(fates, "POOL_CELLS", 64 * 1500)
    monkeypatch.setattr(stack_engine, "CALL_SECONDS", 500 * 3e-9)
    monkeypatch.setattr(stack_engine, "WORKER_SECONDS", 1e-9)
    rules = [rule_bits.to_text(code) for code in np.random.default_rng(0).integers(0, 1 << 18, 2600).tolist()]
    boards = random_board((2600, 4, 5))
    found = fl.settle(boards, 90, rule=rules, boundary="wrap", threads=threads)
    for index, run in enumerate(fl.history(boards, 90, rule=rules, boundary="wrap")):
        seen, expected = {}, (-1, -1, run[-1].sum())
        for generation, board in enumerate(run):
            if (first := seen.setdefault(board.tobytes(), generation)) < generation:
                expected = first, generation - first, board.sum()
                break
        assert (found.transient[index], found.period[index], found.population[index]) == expected
    assert len(set(found.period)) > 20


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", range(6))
def test_settled_means_that_the_cycle_closes_within_the_limit(backend, seed):
    board, options = fl.soup((12, 12), seed=seed), {"boundary": "wrap", "backend": backend}
    fate = brute_force.fate(board, 2000, boundary="wrap")
    closes = fate.transient + fate.period
    assert fl.settle(board, closes, **options) == fl.settle(board, 10**30, **options) == fate
    assert fl.settle(board, closes - 1, **options) == brute_force.fate(board, closes - 1, boundary="wrap")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("shape", "period"), [((32, 32), 128), ((31, 33), 4092)])
def test_a_glider_on_a_torus(backend, shape, period):
    board, options = glider_on(*shape), {"boundary": "wrap", "backend": backend}
    assert fl.settle(board, period, **options) == fl.Fate(True, 0, period, (0, 0), 0, 5)
    assert fl.settle(board, period - 1, **options) == fl.Fate(False, -1, -1, (0, 0), -1, 5)


def test_a_glider_on_a_large_torus():
    grid = fl.Grid(glider_on(400, 400), boundary="wrap").step(7)
    assert fl.settle(grid, 10**6) == fl.Fate(True, 0, 1600, (0, 0), 0, 5)
    assert grid.generation == 7


def test_the_density_of_ash():
    grid = fl.Grid.random((1024, 1024), 0.375, seed=1, boundary="wrap")
    fate = fl.settle(grid, 100_000)
    assert fate.population / 1024**2 == pytest.approx(0.0287, abs=0.0006)
    grid.step(fate.transient - 1)
    assert grid != grid.copy().step(fate.period)
    assert grid.step() == grid.copy().step(fate.period)


def test_scalars_for_a_board_and_arrays_for_a_stack():
    one = fl.settle(np.ones((2, 2)), 5)
    assert list(map(type, vars(one).values())) == [bool, int, int, tuple, int, int]
    for leading in [(1,), (2, 3), (0,)]:
        many = fl.settle(np.ones((*leading, 2, 2)), 5)
        assert many.settled.shape == many.period.shape == many.population.shape == leading
        assert many.displacement.shape == (*leading, 2)
        assert many.settled.all()


def test_arguments_override_a_grid():
    grid = fl.Grid(glider_on(8, 8), boundary="wrap")
    assert fl.settle(grid, 100).period == 32
    assert fl.settle(grid, 100, boundary="dead").period == 1
    assert fl.settle(grid, 100, boundary="expand").period == 4
    assert fl.settle(grid, 100, rule=["life", "B/S"]).period.tolist() == [32, 1]


@pytest.mark.parametrize("board", [GLIDER, [GLIDER, GLIDER]])
def test_a_pickled_fate_names_nothing_private(board):
    fate = fl.settle(board, 10)
    pickled = pickle.dumps(fate)
    assert pickle.loads(pickled) == fate
    assert b"fastlife._" not in pickled


def test_a_grid_on_the_plane_under_several_rules():
    fates = fl.settle(fl.pattern("glider"), 10, rule=["life", "B/S"])
    assert (fates.period.tolist(), fates.population.tolist()) == ([4, 1], [5, 0])


def test_a_bad_limit():
    with pytest.raises(fl.BoardError, match="max_generations"):
        fl.settle(GLIDER, -1)
