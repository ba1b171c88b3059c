import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlife._base.errors import LimitError
from fastlife._cells import Bitmap, Box
from fastlife._engines.uint8 import engine as uint8
from fastlife._engines.uint8.engine import Uint8Engine, step_once
from fastlife._rules import Rule
from fastlife._rules.model.boundary import DEAD, WRAP, parse_boundary
from fastlife.reference._arrays import step_board
from tests import fakes, strategies
from tests.strategies import random_board

LIFE = Rule("Life")._transition
BOSCO = Rule("R5,C0,M1,S34..58,B34..45,NM")._transition


@pytest.fixture
def tuning(monkeypatch):
    """Sets the engine's constants, so that a small board is cut up like a large one."""

    def tune(**constants):
        for name, value in constants.items():
            monkeypatch.setattr(uint8, name, value)
        uint8._split_for.cache_clear()

    yield tune
    uint8._split_for.cache_clear()


def engine_with(board, transition, boundary, workers=1):
    return fakes.start_engine(Uint8Engine, board, transition, boundary, workers)


def states(engine):
    return engine.cells().unpacked


def check_run(board, transition, boundary, workers, generations=3):
    engine = engine_with(board, transition, boundary, workers)
    while engine.elapsed < generations:
        engine.advance(generations - engine.elapsed)
    for _ in range(generations):
        board = step_board(board, transition, boundary)
    assert engine.elapsed == generations
    np.testing.assert_array_equal(states(engine), board)
    return engine


def test_workers_sharing_any_board_match_the_reference(tuning):
    tuning(SHARE_CYCLES=1)

    @given(st.data(), strategies.rules() | st.just(Rule("Life")), st.integers(1, 7))
    def run(data, rule, workers):
        transition = rule._transition
        board = data.draw(strategies.boards(transition.states, max_rows=90, max_columns=300))
        names = strategies.boundaries()
        if transition.radius == 1:
            names |= strategies.surfaces(board.shape)
        check_run(board, transition, parse_boundary(data.draw(names))[0], workers)

    run()


@pytest.mark.parametrize("transition", [LIFE, BOSCO, Rule("R9,C5,S30-70,B40-80,NN")._transition])
@pytest.mark.parametrize("shape", [(500, 4500), (3, 200_000), (30_000, 3)])
def test_large_boards_on_many_workers_match_the_reference(transition, shape):
    board, target = random_board(shape, transition.states), np.empty(shape, np.uint8)
    board.flags.writeable = False
    step_once(board, target, transition, WRAP, 8)
    assert uint8._split_for(transition, WRAP, shape, 8).windows.shape[1] > 1
    np.testing.assert_array_equal(target, step_board(board, transition, WRAP))


def test_a_small_read_only_board_is_stepped_serially():
    board, target = random_board((32, 32)), np.empty((32, 32), np.uint8)
    board.flags.writeable = False
    step_once(board, target, LIFE, DEAD, 8)
    assert uint8._split_for(LIFE, DEAD, (32, 32), 8).windows.shape == (1, 1, 4)
    np.testing.assert_array_equal(target, step_board(board, LIFE, DEAD))


@pytest.mark.parametrize("transition", [LIFE, BOSCO])
@pytest.mark.parametrize("workers", [1, 3])
def test_a_long_generation_is_split_into_calls(tuning, transition, workers):
    tuning(SHARE_CYCLES=1, CALL_CYCLES=1)
    engine = check_run(random_board((61, 700)), transition, WRAP, workers)
    assert len(engine._split.windows) > 2
    assert len(set(engine.seams())) == engine._split.windows.size // 4


def test_an_interrupt_within_a_generation_leaves_the_one_before(tuning, monkeypatch):
    tuning(CALL_CYCLES=1000)
    board = random_board((60, 700))
    engine = engine_with(board, LIFE, WRAP)
    step_shared = uint8.kernels.step_shared

    def interrupted(*arguments):
        step_shared(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(uint8.kernels, "step_shared", interrupted)
        with pytest.raises(KeyboardInterrupt):
            engine.advance(5)
    assert engine.elapsed == 0
    engine.advance(1)
    np.testing.assert_array_equal(states(engine), step_board(board, LIFE, WRAP))


def test_advance_returns_long_before_a_huge_limit(tuning):
    tuning(CALL_CYCLES=100_000)
    engine = engine_with(random_board((8, 8)), LIFE, WRAP)
    engine.advance(10**30)
    assert 1 < engine.elapsed < 10_000


def test_windows_population_and_bbox_follow_the_current_buffer():
    engine = engine_with(np.zeros((20, 100)), Rule("345/2/6")._transition, DEAD)
    assert (engine.cells().population(), engine.cells().bbox()) == (0, None)
    engine.advance(1)
    patch = np.array([[5, 0, 1], [0, 0, 2]], np.uint8)
    engine.write(7, 63, Bitmap.from_states(patch, 3))
    assert (engine.cells().population(), engine.cells().bbox()) == (3, Box(7, 63, 9, 66))
    out = np.empty((2, 3), np.float32)
    engine.cells().read_states(Box(7, 63, 9, 66), out)
    np.testing.assert_array_equal(out, patch)


def test_two_state_cells_are_stored_as_0_and_1():
    engine = engine_with(np.array([[0, 256, 7]]), LIFE, DEAD)
    out = np.empty((1, 3), np.uint8)
    engine.cells().read_states(Box(0, 0, 1, 3), out)
    assert out.tolist() == [[0, 1, 1]]


@pytest.mark.parametrize(("shape", "max_memory"), [((10**9, 10**9), None), ((1000, 1000), 1_999_999)])
def test_a_board_that_cannot_fit_is_refused(shape, max_memory):
    with pytest.raises(LimitError, match="uint8"):
        fakes.start_engine(Uint8Engine, np.broadcast_to(np.uint8(0), shape), LIFE, DEAD, 1, max_memory)
