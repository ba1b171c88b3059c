"""Agreeing with Golly on hexagonal MAP rules, while what release 0.1.0 stored keeps its behaviour."""

import base64
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastlife as fl
from fastlife._cli import main
from fastlife._rules import versions
from fastlife._rules.notations import maps
from tests import golly
from tests.strategies import random_board

FIXTURES = Path(__file__).parents[1] / "fixtures"
RULE = "MAPAAAAAAAAAACAAAAAAAAAAA/3"
GOLLYS_BIRTH, OLD_BIRTH = (1, 1), (-1, 0)


def births(grid):
    """Where the one cell at (0, 0) gives birth."""
    grid = grid.copy().step()
    return [(row, column) for row, column in grid.coordinates().tolist() if grid[row, column] == 1]


def version_of(path):
    with np.load(path) as file:
        return json.loads(str(file["record"]))["version"]


def random_rule(seed, states):
    bits = random_board((1, 128), seed=seed)
    bits[0, 0] = 0
    return f"MAP{base64.b64encode(np.packbits(bits).tobytes()).decode()[:22]}/{states}"


def test_one_cell_gives_birth_where_it_does_in_golly():
    assert births(fl.loads(f"x = 1, y = 1, rule = {RULE}\nA!", backend="reference")) == [GOLLYS_BIRTH]


@golly.needs_bgolly
@pytest.mark.parametrize("seed", range(3))
def test_random_rules_agree_with_golly(seed):
    rule, board = random_rule(seed, 3 + seed), random_board((9, 9), 3)
    ours = fl.step(board, 4, rule=rule, boundary="wrap", backend="reference")
    assert np.array_equal(ours, golly.run_board(board, f"{rule}:T9,9", 4))


@pytest.mark.parametrize("seed", range(3))
def test_the_two_spellings_convert_both_ways(seed):
    rule = random_rule(seed, 4)
    assert maps.to_version_1(maps.from_version_1(rule)) == rule != maps.from_version_1(rule)


@pytest.mark.parametrize(("version", "birth"), [(1, OLD_BIRTH), (2, GOLLYS_BIRTH)])
def test_stored_grids_keep_the_behaviour_that_they_were_saved_with(tmp_path, version, birth):
    """The fixtures all name RULE. Those of version 1 are from release 0.1.0, and none is written again."""
    path = FIXTURES / f"version-{version}-hexagonal.npz"
    grid = fl.load(path)
    assert (version_of(path), births(grid)) == (version, [birth])
    assert pickle.loads(path.with_suffix(".pickle").read_bytes()) == grid
    grid.save(tmp_path / "a.npz")
    assert fl.load(tmp_path / "a.npz") == pickle.loads(pickle.dumps(grid)) == fl.loads(grid.to_rle()) == grid


def test_a_job_of_version_1_resumes_under_the_new_spelling_of_its_rule(tmp_path, capsys):
    checkpoint = str(shutil.copy(FIXTURES / "version-1-hexagonal.npz", tmp_path))
    (tmp_path / "a.rle").write_text("o!", encoding="utf-8")
    line = ["run", str(tmp_path / "a.rle"), "--to", "0", "--checkpoint", checkpoint, "-r"]
    assert main([*line, RULE]) == 2
    assert f"whose rule is {maps.from_version_1(RULE)}" in capsys.readouterr().err
    assert main([*line, maps.from_version_1(RULE)]) == 0


@pytest.mark.parametrize("rule", ["life", RULE, RULE[:-2], "MAPF3+/5A/3", "/2/3H"])
def test_everything_is_written_in_the_newest_version(tmp_path, rule):
    grid = fl.Grid([[1]], rule=rule)
    grid.save(tmp_path / "a.npz")
    assert version_of(tmp_path / "a.npz") == versions.NEWEST
    assert grid.__reduce__()[2]["version"] == grid.rule.__reduce__()[2]["version"] == versions.NEWEST
    assert fl.load(tmp_path / "a.npz") == pickle.loads(pickle.dumps(grid)) == grid
    assert pickle.loads(pickle.dumps(grid.rule)) == grid.rule


def test_a_b0_rule_is_saved_in_hrot_form():
    grid = fl.loads("x = 1, y = 1, rule = R2,C2,S8-23,B0-9:T24,20\no!")
    assert "rule = R2,C2,S8-23,B0-9:T24,20\n" in grid.to_rle()
    assert fl.loads(grid.to_rle()) == grid


@pytest.mark.parametrize(
    ("name", "rule", "column", "cause"),
    [
        ("a.rle", None, 2**31, "more than 32 bits"),
        ("a.lif", None, -(2**31) - 1, "more than 32 bits"),
        ("a.rle", fl.Rule(birth=range(1, 1088, 2), radius=16), 0, "over 2,000 characters"),
        ("a.rle", fl.Rule(birth=[-1], neighborhood=-np.eye(5, dtype=int)), 0, "negative count"),
    ],
    ids=["rle", "lif", "long", "negative"],
)
def test_saving_what_golly_cannot_read_gives_a_warning(tmp_path, name, rule, column, cause):
    grid = fl.loads(f"#CXRLE Pos={column},0\no!", rule=rule)
    with pytest.warns(fl.FastlifeWarning, match=f"Golly.*{cause}"):
        grid.save(tmp_path / name)
    assert fl.load(tmp_path / name) == grid
