import pickle
from pathlib import Path

import numpy as np
import pytest

import fastlife as fl
from fastlife._rules import versions
from tests import fakes
from tests.strategies import random_board

# Every release must open this file as it is. A new pickle version gets a file of its own.
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "grids-version-1.pickle"


class Subclass(fl.Grid):
    pass


@pytest.mark.parametrize("backend", fakes.BACKENDS)
@pytest.mark.parametrize("boundary", [("wrap", "mirror"), "K70*,9", "expand"])
@pytest.mark.parametrize("rule", ["life", "B2/S/C3", "B0123478/S01234"])
def test_a_run_goes_on_from_a_pickle(rule, boundary, backend):
    board = random_board((9, 70), fl.Rule(rule).states)
    grid = fl.Grid(board, rule=rule, boundary=boundary, backend=backend).step(3)
    grid.metadata["name"] = "soup"
    loaded = pickle.loads(pickle.dumps(grid))
    assert (loaded.generation, loaded.backend, loaded.metadata) == (3, backend, {"name": "soup"})
    assert loaded == grid
    loaded[4, 4] = grid[4, 4] = 1
    assert loaded.step(3) == grid.step(3)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_keeps_an_empty_plane_and_a_subclass(protocol):
    grid = Subclass([[0]], boundary="expand")
    loaded = pickle.loads(pickle.dumps(grid, protocol))
    assert type(loaded) is Subclass
    assert loaded == grid


def test_a_pickle_keeps_max_memory():
    grid = pickle.loads(pickle.dumps(fl.loads("2o!", rule="B1/S", max_memory=10**6)))
    with pytest.raises(fl.LimitError, match="max_memory"):
        grid.step(10**6)


@pytest.mark.parametrize("boundary", ["dead", "expand"])
def test_a_pickle_is_packed_and_names_nothing_private(boundary):
    grid = fl.Grid.random((256, 256), seed=np.int64(1), boundary=boundary, threads=np.int64(1))
    data = pickle.dumps(grid)
    assert len(data) < 1.25 * 256 * 256 / 8
    assert b"fastlife:Grid" in data
    assert b"fastlife._" not in data
    assert b"numpy" not in data


def test_the_first_version_still_opens():
    board, plane = pickle.loads(VERSION_1.read_bytes())
    assert (board.rule, board.boundary, board.backend) == (fl.Rule("B2/S/C3"), ("wrap", "dead"), "uint8")
    assert (board.shape, board.generation, board.metadata) == ((3, 70), 1, {"name": "board"})
    assert board.coordinates().tolist() == [[0, 63], [0, 64], [1, 63], [1, 64], [2, 63], [2, 64]]
    assert board[:, 64].tolist() == [1, 2, 1]

    assert (plane.rule, plane.boundary, plane.generation) == (fl.Rule("life"), "expand", 7)
    assert plane.coordinates().tolist() == [[-1, -(2**60)], [0, -(2**60)], [1, -(2**60)]]
    assert plane.step().bbox == (0, -(2**60) - 1, 1, -(2**60) + 2)


@pytest.mark.parametrize(
    ("make", "error"), [(lambda: fl.Grid([[1]]), fl.PatternError), (lambda: fl.Rule("life"), fl.RuleError)]
)
def test_a_pickle_from_a_later_release_is_refused(monkeypatch, make, error):
    with monkeypatch.context() as patch:
        patch.setattr(versions, "NEWEST", versions.NEWEST + 1)
        data = pickle.dumps(make())
    with pytest.raises(error, match="newer fastlife"):
        pickle.loads(data)


def test_a_rule_that_was_pickled_without_a_version_opens():
    assert pickle.loads(b"cfastlife\nRule\n(VB36/S23\ntR.") == fl.Rule("highlife")
