"""Macrocell files, and the checkpoints and pickles of vast planes."""

import dataclasses
import json
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import fastlife as fl
from fastlife._cli.viewer import Viewer
from fastlife._formats import load
from fastlife._jobs.checkpoints import Checkpoint
from fastlife._pictures.glyphs import alphabet
from tests import golly
from tests.formats.helpers import cells_of, everything, save_quietly, snapshot_of
from tests.strategies import random_board

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAMPLES = Path(shutil.which("bgolly") or ".").parent.parent / "share/golly/Patterns/HashLife"


def blocks(level):
    """A block in every 8 x 8 cells of a square of side 2^level."""
    branches = "".join(f"{k} {k - 3} {k - 3} {k - 3} {k - 3}\n" for k in range(4, level + 1))
    return fl.loads("[M2]\n#R B3/S23\n#G 12\n#N blocks\n**$**$\n" + branches)


@golly.needs_bgolly
@pytest.mark.parametrize("extension", [".mc", ".mc.gz"])
@pytest.mark.parametrize(("rule", "algorithm"), [("B36/S23", "HashLife"), ("345/2/200", "Generations")])
@pytest.mark.parametrize(("shape", "at"), [((7, 100), (-3, 40)), ((2, 2), (-16, 16)), ((1, 1), None)])
def test_golly_opens_our_files_in_the_same_place(tmp_path, extension, rule, algorithm, shape, at):
    board = random_board(shape, fl.Rule(rule).states) * bool(at)
    snapshot = snapshot_of(board, rule, "expand", 5, {"name": "é", "author": "A", "seed": 1}, at or (0, 0))
    path = save_quietly(snapshot, tmp_path / f"out{extension}")
    assert golly.run_file(path, 0, algorithm) == cells_of(snapshot)
    assert everything(load(path)) == everything(snapshot)


def test_a_macrocell_holds_the_corners_of_the_plane(tmp_path):
    grid = fl.Grid([[0]], boundary="expand", backend="reference")
    grid[-(2**62), -(2**62)] = grid[2**62 - 1, 2**62 - 1] = 1
    grid.save(tmp_path / "corners.mc")
    assert load(tmp_path / "corners.mc").cells.bbox() == grid.bbox


def test_a_history_macrocell_gives_its_live_cells():
    grid = fl.loads("[M2]\n#R LifeHistory\n1 1 2 3 4\n2 1 0 0 0")
    assert grid.coordinates().tolist() == [[-1, -2], [0, -2]]


@pytest.mark.parametrize("name", ["vast.mc", "vast.mc.gz", "vast.npz"])
def test_a_vast_grid_comes_back_from_a_small_file(tmp_path, name):
    grid = blocks(50)
    grid.save(tmp_path / name)
    again = fl.load(tmp_path / name)
    assert (tmp_path / name).stat().st_size < 10_000
    assert (again == grid, again.generation, again.metadata) == (True, 12, {"name": "blocks"})
    assert again.population == 4 * 4**47


def test_a_vast_grid_is_still_a_grid():
    grid = blocks(50)
    assert pickle.loads(pickle.dumps(grid)) == grid.copy() == grid
    assert grid[1:4, 0:3].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert grid.to_image(size=64).size == (64, 64)
    assert fl.Grid(fl.Grid(grid, rule="345/2/4"), rule="Life") == grid
    assert fl.populations(blocks(30), 2000, every=1000).tolist() == [4**28] * 3
    for every in 1, 100:
        with pytest.raises(fl.LimitError, match="int64"):
            fl.populations(grid, 100, every=every)
    assert fl.settle(blocks(30), 100).period == 1
    for expand in grid.to_rle, grid.coordinates:
        with pytest.raises(fl.LimitError, match=r"\.mc"):
            expand()


def test_a_vast_grid_can_be_watched_and_animated():
    grid = fl.pattern("gosper-gun", backend="hashlife").step(2**40)
    viewer = Viewer(grid, alphabet(True, False), paused=True)
    picture, status = viewer.render(24, 80)
    assert f"{grid.population:,}" in status[0]
    assert sum(bool(line.strip()) for line in picture) > 5
    assert f"{2**40 + 30:,}" in repr(grid.animate(30, every=10, size=32))


def test_a_job_resumes_whether_its_source_was_a_tree_or_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlife._cells.tree.VAST_TILES", 4)
    tree = fl.Grid(blocks(8), backend="hashlife")._run.snapshot()
    for name, source in ("tree", tree), ("tiles", dataclasses.replace(tree, cells=tree.cells.tiles())):
        path = str(tmp_path / f"{name}.npz")
        Checkpoint.of_job(source, path, is_source=False).save(source, {})
        assert Checkpoint.of_job(tree, path, is_source=False).resume(tree, 12).cells == tree.cells


def test_only_a_vast_plane_is_stored_as_a_tree(tmp_path):
    for level, is_tree in (8, False), (50, True):
        grid = fl.Grid(blocks(level), backend="hashlife")
        grid.save(tmp_path / "grid.npz")
        with np.load(tmp_path / "grid.npz") as file:
            assert ("tree_branches" in file) == ("branches" in grid.__reduce__()[2]) == is_tree


def test_stored_trees_of_version_2_open():
    for grid in (
        fl.load(FIXTURES / "version-2-tree.npz"),
        pickle.loads((FIXTURES / "version-2-tree.pickle").read_bytes()),
    ):
        assert (grid.generation, grid.population) == (2**60, 192_153_584_101_141_204)
        assert np.array_equal(grid[-5:30, 0:40], fl.pattern("gosper-gun").step(300 + 2**60 % 30)[-5:30, 0:40])


@pytest.mark.parametrize(
    "damage", [{"tree_sizes": [2]}, {"tree_corner": ["x", "0"]}, {"tree_corner": 3}, "child"]
)
def test_a_damaged_tree_is_refused(tmp_path, damage):
    blocks(50).save(tmp_path / "good.npz")
    arrays = dict(np.load(tmp_path / "good.npz"))
    if damage == "child":
        arrays["tree_branches"][-1, 0] = 99
    else:
        arrays["record"] = np.array(json.dumps(json.loads(str(arrays["record"])) | damage))
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(fl.PatternError, match="damaged"):
        fl.load(tmp_path / "bad.npz")


@pytest.mark.slow
@golly.needs_bgolly
@pytest.mark.parametrize(
    "path", sorted(set(SAMPLES.glob("*")) - {SAMPLES / "wolfram22.mc"}), ids=lambda path: path.name
)
def test_gollys_hashlife_patterns_end_with_the_cells_that_golly_gives(tmp_path, path):
    """The one left out has a one-dimensional rule."""
    grid = fl.load(path, backend="hashlife")
    fl.Grid(grid).save(tmp_path / "start.mc")
    assert fl.load(tmp_path / "start.mc") == grid
    command = [
        "bgolly",
        "-a",
        "HashLife",
        "-q",
        "-q",
        "-m",
        str(grid.generation + 1000),
        "-o",
        tmp_path / "end.mc",
    ]
    subprocess.run([*command, tmp_path / "start.mc"], check=True, capture_output=True, timeout=120)
    assert grid.step(1000) == fl.load(tmp_path / "end.mc")
