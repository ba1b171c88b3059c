"""`timeout=`. The clock is a fake that gains a second at each reading, so no test measures time."""

import inspect
import itertools
import logging
import pickle
import threading
import types

import numpy as np
import pytest

import fastlife as fl
from fastlife._jit.internals import compiler_lock
from fastlife._run import deadline
from tests.project.test_interface import parameters, public_things

BOARD = fl.soup((64, 64), seed=1)
CHAOS = {"rule": "B2/S", "boundary": "wrap"}
FOREVER = 10**12
ENDLESS_CALLS = {
    "step": lambda **limit: fl.step(BOARD, FOREVER, **CHAOS, **limit),
    "Grid.step": lambda **limit: fl.Grid(BOARD, **CHAOS).step(FOREVER, **limit),
    "populations": lambda **limit: fl.populations(BOARD, [FOREVER], **CHAOS, **limit),
    "activity": lambda **limit: fl.activity(BOARD, 1, lag=FOREVER, **CHAOS, **limit),
    "distance": lambda **limit: fl.distance(BOARD, BOARD.T, [FOREVER], **CHAOS, **limit),
    "heat": lambda **limit: fl.heat(BOARD, FOREVER, **CHAOS, **limit),
    "history": lambda **limit: fl.history(BOARD, [FOREVER], **CHAOS, **limit),
    "settle": lambda **limit: fl.settle(BOARD, FOREVER, **CHAOS, **limit),
    "census": lambda **limit: fl.census(BOARD, FOREVER, **CHAOS, **limit),
    "sweep": lambda **limit: fl.sweep("B2/S", generations=FOREVER, **limit),
    "soup_census": lambda **limit: fl.soup_census(FOREVER, root="a", **limit),
}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(deadline, "time", types.SimpleNamespace(perf_counter=itertools.count().__next__))


def test_every_call_with_progress_has_a_timeout_and_is_tried_here():
    calls = {
        name: inspect.signature(thing).parameters
        for name, thing in public_things().items()
        if parameters(thing)
    }
    long = {name for name, taken in calls.items() if "progress" in taken}
    assert all(calls[name]["timeout"].default is None for name in long)
    assert long - ENDLESS_CALLS.keys() == {"mpi.DistributedGrid.step"}  # which tests/mpi/scenarios.py tries


@pytest.mark.parametrize("name", ENDLESS_CALLS)
def test_an_endless_call_ends_and_the_next_call_is_free(name):
    with pytest.raises(TimeoutError, match="within its timeout of 4 s") as caught:
        ENDLESS_CALLS[name](timeout=4)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), fl.LimitError)
    assert fl.Grid(BOARD).step(3).generation == 3


@pytest.mark.parametrize("timeout", [-1, float("nan"), "1", True])
@pytest.mark.parametrize("name", ["step", "census", "sweep"])
def test_a_bad_timeout_is_refused(name, timeout):
    with pytest.raises(fl.BoardError, match="timeout must be a number of seconds"):
        ENDLESS_CALLS[name](timeout=timeout)


def test_a_grid_keeps_the_generations_that_it_completed():
    grid = fl.Grid(BOARD, backend="reference", **CHAOS)
    with pytest.raises(TimeoutError):
        grid.step(FOREVER, timeout=4)
    assert grid.generation > 0
    assert np.array_equal(grid.to_numpy(), fl.reference.step(BOARD, grid.generation, **CHAOS))


@pytest.mark.parametrize("generations", [1, 1000])
def test_a_board_that_is_its_own_output_is_left_alone(generations):
    board = BOARD.copy()
    with pytest.raises(TimeoutError):
        fl.step(board, generations, out=board, timeout=0)
    assert np.array_equal(board, BOARD)


@pytest.mark.parametrize("shape", [(8, 8), (300, 300), (600, 8, 8)])
@pytest.mark.parametrize("generations", [1, 100])
def test_a_timeout_changes_neither_the_plan_nor_the_cells(caplog, shape, generations):
    board, outcomes = fl.soup(shape, seed=2), []
    for timeout in (None, 1e9):
        caplog.clear()
        with caplog.at_level(logging.DEBUG, "fastlife"):
            outcomes.append((fl.step(board, generations, timeout=timeout).tolist(), caplog.messages))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0][1]


def test_compiling_does_not_count():
    with deadline.time_limit(10):
        with compiler_lock, compiler_lock:
            for _ in range(100):
                deadline.time.perf_counter()
        deadline.check_deadline()
        for _ in range(10):
            deadline.time.perf_counter()
        with pytest.raises(TimeoutError):
            deadline.check_deadline()


def test_a_deadline_does_not_bind_another_thread():
    grid = fl.Grid(BOARD)
    with deadline.time_limit(0):
        thread = threading.Thread(target=grid.step, args=[5])
        thread.start()
        thread.join()
    assert grid.generation == 5
