"""Equivalent calls get the same plan, and long jobs skip what repeats. No test here reads a clock."""

import contextlib
import logging
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from tests import fakes
from tests.experiments.brute_force import frames
from tests.strategies import random_board

GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)


@pytest.fixture
def engines_of(caplog):
    """A function that makes a call, and returns the engines that the log names."""

    def call(function, *arguments, **options):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "fastlife"):
            function(*arguments, **options)
        return [re.search(r"(\w+) \(the \w+ back end\): \w", message)[1] for message in caplog.messages]

    return call


@contextlib.contextmanager
def counting_generations():
    """A context that yields a function, which gives the generations that all engines have stepped."""
    stepped = {}
    with fakes.after_each_pass(lambda engine: stepped.update({engine: engine.elapsed})):
        yield lambda: sum(stepped.values())


@pytest.mark.parametrize(
    ("shape", "generations", "engine"),
    [((32, 32), 1, "Uint8Engine"), ((40, 300), 2000, "DenseEngine"), ((900, 20, 20), 200, "StackEngine")],
)
def test_arguments_that_change_no_cell_change_no_plan(engines_of, shape, generations, engine):
    board = random_board(shape)
    plain = {"board": board, "generations": generations, "rule": "B3/S23", "boundary": "wrap"}
    changes = [
        {},
        {"progress": True},
        {"verify": True},
        {"first_generation": 7},
        {"noise": fl.Noise()},
        {"board": board[np.newaxis]},
        {"board": board.tolist()},
        {"board": board.astype(np.float32)},
        {"rule": ["B3/S23"]},
        {"rule": fl.Rule("life")},
        {"out": np.empty_like(board)},
    ]
    assert [engines_of(fl.step, **plain | change) for change in changes] == [[engine]] * len(changes)


def test_a_grid_and_its_array_get_one_plan_for_a_long_run(engines_of):
    board = random_board((40, 300))
    assert engines_of(fl.step, fl.Grid(board), 2000) == engines_of(fl.step, board, 2000) == ["DenseEngine"]


def test_a_few_large_boards_each_get_a_run(engines_of):
    assert engines_of(fl.step, random_board((3, 256, 256)), 1500, rule="B34/S34") == ["DenseEngine"] * 3


def test_the_log_names_each_move(engines_of):
    fl.pattern("glider", backend="hashlife").step(1024)
    assert engines_of(lambda: fl.pattern("gosper-gun").step(10**12)) == ["PackedPlane", "HashLife"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"rule": ["B3/S23", "B36/S23"] * 10}, {"backend": "uint8"}], ids=str)
def test_a_stack_reaches_any_generation_once_it_has_settled(options):
    boards = random_board((20, 14, 13))
    boards[0] = np.pad(GLIDER, ((0, 11), (0, 10)))
    fate = fl.settle(boards, 10**5, boundary="wrap", **options | {"backend": "auto"})
    equivalent = fate.transient + (10**15 - fate.transient) % fate.period
    rules = options.get("rule", ["B3/S23"] * 20)
    expected = [
        fl.reference.step(*each[:2], rule=each[2], boundary="wrap")
        for each in zip(boards, equivalent.tolist(), rules, strict=True)
    ]
    assert_array_equal(fl.step(boards, 10**15, boundary="wrap", **options), expected)


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 3, 700])
@pytest.mark.parametrize("every", [1, 7, 2500])
def test_every_measure_is_replayed_over_skipped_periods(count, every):
    """Boards of three kinds: a pentadecathlon, a blinker, and a glider with a period of 1,088."""
    kinds = np.zeros((3, 16, 17), np.uint8)
    kinds[0, 7, 3:13], kinds[1, 5, 5:8], kinds[2, :3, :3] = 1, 1, GLIDER
    boards, last = np.resize(kinds, (count, 16, 17)), 300_000 if count < 10 or every > 7 else 6000
    periods, known = np.resize([15, 2, 1088], count)[:, np.newaxis], frames(kinds, 1100, boundary="wrap")
    known = np.moveaxis(known, 0, 1) if len(known) > 3 else known

    def expected(values, wanted):
        """`values` is for the frames that are known, and all are on their cycles from generation 2 on."""
        phases = np.where(wanted < 2, wanted, 2 + (wanted - 2) % periods)
        return values[np.arange(count)[:, np.newaxis] % 3, phases]

    wanted, options = np.arange(0, last + 1, every), {"every": every, "boundary": "wrap"}
    with counting_generations() as stepped:
        assert_array_equal(fl.populations(boards, last, **options), expected(known.sum(axis=(2, 3)), wanted))
        for lag in (1, 3):
            changes = (known[:, lag:] != known[:, :-lag]).sum(axis=(2, 3))
            assert_array_equal(fl.activity(boards, last, lag=lag, **options), expected(changes, wanted))
        assert count > 1 or stepped() < 30_000
    if every == 2500:
        assert_array_equal(fl.history(boards, last, **options), expected(known, wanted))


@pytest.mark.parametrize("count", [1, 600])
def test_heat_counts_the_periods_that_it_skips(count):
    kinds = np.zeros((2, 16, 17), np.uint8)
    kinds[0, 5, 5:8], kinds[1, :3, :3] = 1, GLIDER
    boards, laps = np.resize(kinds, (count, 16, 17)), 10**11
    lap, rest = (fl.heat(boards, generations, boundary="wrap") for generations in (1088, 77))
    assert_array_equal(fl.heat(boards, 1088 * laps + 77, boundary="wrap"), laps * lap + rest)


def test_short_steps_skip_periods_until_an_edit():
    board = np.pad(np.ones((1, 10), np.uint8), 12)
    with counting_generations() as stepped:
        grid = fl.Grid(board)
        for _ in range(300):
            grid.step(1001)
        assert stepped() < 15_000
        assert_array_equal(grid.to_numpy(), fl.reference.step(board, 15 + 300 * 1001 % 15))
        grid[1:4, 1:4] = GLIDER
        expected = fl.reference.step(grid.to_numpy(), 400)
        assert_array_equal(grid.step(400).to_numpy(), expected)


def test_the_activity_of_an_oscillator_on_the_plane_is_replayed():
    with counting_generations() as stepped:
        assert_array_equal(fl.activity([[1, 1, 1]], 10**6, boundary="expand"), 4)
        assert stepped() < 1000
