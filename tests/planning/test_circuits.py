"""A new rule starts on bytes, and is compiled once that pays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._engines import Problem
from fastlife._kernels.native import routine
from fastlife._planning import circuits, readiness
from fastlife._rules.model.boundary import DEAD, PLANE
from tests import fakes
from tests.strategies import random_board

RULES = ["B3/S2-i34q", "B36/S23", "WireWorld"]


@pytest.fixture(autouse=True)
def every_rule_is_compiled(monkeypatch):
    """Replaces the fixture of that name. Only the byte kernels are in the compile cache, as notes go."""
    notes = {circuits._byte_kernel_note(on_plane) for on_plane in (False, True)}
    monkeypatch.setattr(readiness, "has_note", notes.__contains__)
    monkeypatch.setattr(readiness, "write_note", notes.add)
    circuits._account.cache_clear()
    fakes.forget_plans()
    yield notes
    circuits._account.cache_clear()
    fakes.forget_plans()


def routines_asked_for():
    return routine.cache_info().hits + routine.cache_info().misses


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("boundary", ["expand", "wrap"])
def test_a_short_run_compiles_nothing_for_its_rule(rule, boundary):
    before, board = routines_asked_for(), random_board((12, 12), fl.Rule(rule).states)
    grid = fl.Grid(board, rule=rule, boundary=boundary).step(20)
    assert (grid.backend, routines_asked_for()) == ("uint8", before)
    assert grid == fl.Grid(board, rule=rule, boundary=boundary, backend="reference").step(20)


def test_a_list_of_new_rules_compiles_nothing():
    before, board = routines_asked_for(), random_board((12, 12))
    rules = [f"B3/S2-{letter}34q" for letter in "aceikn"]
    assert_array_equal(fl.step(board, 30, rule=rules), fl.reference.step(board, 30, rule=rules))
    assert routines_asked_for() == before


def test_life_and_long_runs_are_compiled_at_once():
    board = random_board((256, 256))
    assert fl.Grid(board).step(1).backend == "packed"
    assert fl.Grid(board, rule="B36/S23", boundary="wrap").step(30_000).backend == "packed"


@pytest.mark.parametrize("boundary", ["expand", "wrap"])
def test_many_short_runs_add_up_and_the_cache_remembers_it(boundary, monkeypatch):
    monkeypatch.setattr(circuits, "TOTALISTIC_SECONDS", 0.01)
    board = random_board((100, 100))
    backends = [fl.Grid(board, rule="B36/S23", boundary=boundary).step(40).backend for _ in range(300)]
    assert (backends[0], backends[-1]) == ("uint8", "packed")
    assert backends == sorted(backends, reverse=True)
    circuits._account.cache_clear()
    assert fl.Grid(board, rule="B36/S23", boundary=boundary).step(1).backend == "packed"


def test_arrays_that_are_stepped_without_a_run_add_up_too(monkeypatch):
    monkeypatch.setattr(circuits, "TOTALISTIC_SECONDS", 0.005)
    problem = Problem(fl.Rule("B36/S23")._transition, DEAD, (100, 100))
    assert circuits.wait_seconds(problem)
    for _ in range(1000):
        fl.step(np.ones((100, 100), np.uint8), 3, rule="B36/S23")
    assert not circuits.wait_seconds(problem)


def test_a_lone_rule_does_not_wait_for_the_byte_kernels_to_compile(every_rule_is_compiled):
    every_rule_is_compiled.clear()
    waits = [circuits.wait_seconds(Problem(fl.Rule(rule)._transition, PLANE, None)) for rule in RULES]
    assert [wait > 0 for wait in waits] == [False, True, True]
