"""The one loop: its hooks, and a change of engine between passes."""

import contextlib
import pickle
from unittest import mock

import numpy as np
import pytest

import fastlife as fl
from fastlife._engines.dense.engine import DenseEngine
from fastlife._engines.plane.engine import PackedPlane
from fastlife._engines.reference.engine import ReferenceBoard, ReferencePlane
from fastlife._planning.scout import Scout
from fastlife._run import run as run_module
from fastlife._run.run import Hook
from fastlife._run.verification import Verifier
from tests import fakes
from tests.strategies import random_board

BOARD = random_board((20, 70))


@contextlib.contextmanager
def only_from(first, last, kind, usual):
    """A context in which every run's scout favours a guest engine from one generation to another."""

    class Guest(kind):
        sleeps = True

    class Fake(Scout):
        def judges(self, kind):
            return kind is Guest

        def reason_to_use(self, kind, job, engine):
            return "the test says so" if first <= engine.generation < last else None

        def record(self, engine, generations, work):
            pass

    with fakes.table(Guest, usual), mock.patch.object(run_module, "new_scout", return_value=Fake()):
        yield


class Recorder(Hook):
    def __init__(self):
        self.backends = []

    def before(self, run, limit):
        return 1

    def after(self, run):
        self.backends.append(run.backend)


@pytest.fixture(autouse=True)
def _choose_before_every_pass(monkeypatch):
    monkeypatch.setattr(run_module, "PLAN_SECONDS", 0)


@pytest.mark.parametrize("rule", ["life", "B0123478/S01234"])
@pytest.mark.parametrize(
    ("boundary", "guest", "usual"),
    [("wrap", ReferenceBoard, DenseEngine), ("expand", ReferencePlane, PackedPlane)],
)
def test_a_run_changes_its_engine_and_back_without_changing_a_cell(rule, boundary, guest, usual):
    expected = fl.Grid(BOARD, rule=rule, boundary=boundary, backend="reference").step(9)
    with only_from(3, 6, guest, usual):
        grid, recorder = fl.Grid(BOARD, rule=rule, boundary=boundary), Recorder()
        grid._run.step(9, recorder, Verifier(0, 9))
    assert recorder.backends == ["packed"] * 3 + ["reference"] * 3 + ["packed"] * 3
    assert (grid, grid.generation) == (expected, 9)


def test_a_named_back_end_is_never_left():
    with only_from(1, 99, ReferenceBoard, DenseEngine):
        assert fl.Grid(BOARD, backend="packed").step(1).step(1).backend == "packed"


def test_a_run_stays_where_it_is_if_the_other_engine_does_not_fit():
    with only_from(1, 99, ReferenceBoard, DenseEngine):
        grid = fl.Grid(BOARD, max_memory=1000).step(1).step(3)
    assert grid.backend == "packed"
    assert np.array_equal(grid, fl.reference.step(BOARD, 4))


@pytest.mark.parametrize("duplicate", [fl.Grid.copy, fl.Grid, lambda grid: pickle.loads(pickle.dumps(grid))])
def test_auto_survives_copies_and_pickles(duplicate):
    with only_from(1, 99, ReferenceBoard, DenseEngine):
        assert duplicate(fl.Grid(BOARD)).step(1).step(1).backend == "reference"


def test_options_pass_to_whatever_is_made_from_a_grid():
    grid = fl.Grid(BOARD, backend="packed", threads=1, max_memory=10**6)
    assert fl.Grid(grid)._run.options == grid.copy()._run.options == ("packed", 1, 10**6)
    assert fl.Grid(grid, backend="uint8", threads=2)._run.options == ("uint8", 2, 10**6)
    assert fl.Grid(grid, rule="Bosco")._run.options == ("auto", 1, 10**6)

    used = []
    with fakes.after_each_pass(lambda engine: used.append(engine.options)):
        slow = fl.Grid(BOARD, backend="reference", threads=1, max_memory=10**6)
        for call in fl.step, fl.populations, fl.history, fl.settle:
            call(slow, 2)
            assert set(used) == {("reference", 1, 10**6)}
            used.clear()


def test_hooks_nest_and_any_can_end_the_loop():
    calls = []

    class Named(Hook):
        def __init__(self, name, last):
            self.name, self.last = name, last

        def before(self, run, limit):
            calls.append(f"before {self.name}")
            return min(limit, self.last - run.generation)

        def after(self, run):
            calls.append(f"after {self.name}")

    run = fl.Grid(BOARD)._run.step(100, Named("outer", 2), Named("inner", 100))
    assert run.generation == 2
    assert calls == ["before outer", "before inner", "after inner", "after outer", "before outer"]
