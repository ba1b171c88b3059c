"""Rule tables wherever rules run. test_conformance.py has what every engine does with them."""

import pickle

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._engines.base.problem import BOARD
from fastlife._engines.hashlife.small_leaves import JoinedLeaves
from fastlife._planning.table import ENGINES
from fastlife._rules import resolve
from fastlife.reference._arrays import step_board
from tests import fakes
from tests.strategies import random_board, random_table

INTRICATE = random_table(3, 7, "vonNeumann", "rotate4", lines=150)
FILLING = fl.Rule.from_function(
    lambda cell, around: (cell + around[1] + 1) % 3, 3, neighborhood="von_neumann"
)


def expected(board, generations, rule, boundary):
    rule, edges, _ = resolve(rule, boundary)
    for _ in range(generations):
        board = step_board(board, rule._table, edges)
    return board


@pytest.mark.parametrize("boundary", ["T9+2,8", "K9,8*", "C9,8", "S8", "mirror", "reflect"])
def test_the_diagram_is_walked_across_every_edge(boundary):
    board = random_board((8, 8 if boundary == "S8" else 9), 7)
    stepped = fl.step(board, 3, rule="LifeHistory", boundary=boundary, backend="uint8")
    assert_array_equal(stepped, expected(board, 3, "LifeHistory", boundary))


def test_a_wide_board_is_walked_in_strips_and_on_threads():
    board, table = random_board((40, 9000), 7), INTRICATE._table
    assert not table.has_circuit
    stepped = fl.step(board, rule=INTRICATE, boundary="wrap", threads=2)
    assert_array_equal(stepped, table.diagram.step_interior(np.pad(board, 1, "wrap")))


@pytest.mark.parametrize(
    "kind",
    [
        kind
        for kind in ENGINES
        if BOARD in kind.max_radius and not kind.__name__.startswith(("Transposed", "Paged"))
    ],
)
def test_a_table_that_fills_empty_space_runs_on_boards(kind):
    board = np.pad(random_board((5, 5), 3), ((0, 65), (0, 130)))
    with fakes.table(kind):
        assert_array_equal(
            fl.Grid(board, rule=FILLING).step(5).to_numpy(), expected(board, 5, FILLING, "dead")
        )


def test_what_an_engine_cannot_run_is_refused_with_the_cause():
    with pytest.raises(fl.RuleError, match="changes empty space; a board size"):
        fl.Grid([[1]], rule=FILLING, boundary="expand")
    with pytest.raises(fl.RuleError, match="so intricate a rule table"):
        fl.Grid([[1]], rule=INTRICATE, backend="packed")


def test_a_stack_may_mix_tables_with_other_rules():
    boards, rules = random_board((3, 4, 6, 7), 2), ["WireWorld", INTRICATE, "B3/S23", "LifeHistory"]
    assert_array_equal(fl.step(boards, 4, rule=rules), fl.reference.step(boards, 4, rule=rules))


def test_a_users_kernel_takes_a_table_and_stays_within_its_states():
    step = fl.kernel(INTRICATE, "wrap")
    board, target = random_board((6, 70), 256), np.empty((6, 70), np.uint8)
    numba.njit(lambda source, target: step(source, target))(board, target)
    assert_array_equal(target, expected(np.minimum(board, 6), 1, INTRICATE, "wrap"))


def test_a_wireworld_clock_has_the_period_of_its_loop():
    loop = fl.loads("x = 5, y = 3, rule = WireWorld\n.BAC$C3.C$.3C!", backend="uint8")
    assert fl.settle(loop, 100).period == 8


@pytest.mark.parametrize("max_memory", [None, 1 << 20])
def test_hashlife_agrees_with_tiles_whatever_its_table_holds(max_memory):
    options = {"rule": "LifeHistory", "boundary": "expand"}
    board = np.minimum(random_board((40, 40), 7), 5)
    tree, tiles = (
        fl.Grid(board, **options, backend="hashlife", max_memory=max_memory),
        fl.Grid(board, **options, backend="uint8"),
    )
    for generations in *range(1, 10), 300:
        assert tree.step(generations) == tiles.step(generations)


def listed(grid):
    places = grid.coordinates()
    return places.tolist(), grid[places[:, 0], places[:, 1]].tolist()


def edited(grid, key, value):
    grid[key] = value
    return listed(grid.step(3))


def reloaded(grid, path):
    grid.save(path)
    return listed(fl.load(path))


READERS = {
    "window": lambda grid, _: grid[-7:41, 3:90].tolist(),
    "cell": lambda grid, _: [grid[row, 5] for row in range(-2, 9)],
    "listed cells": lambda grid, _: grid[[0, 5, -17, 5, 10**9], [1, 4, 70, 4, 3]].tolist(),
    "no cells": lambda grid, _: grid[[], []].tolist(),
    "bbox": lambda grid, _: (grid.bbox, grid.population),
    "edit a window": lambda grid, _: edited(grid, np.s_[-9:20, 5:37], 3),
    "edit listed cells": lambda grid, _: edited(grid, ([0, 5, -(10**12)], [1, 4, 10**13]), [5, 0, 4]),
    "pickle": lambda grid, _: listed(pickle.loads(pickle.dumps(grid))),
    "checkpoint": lambda grid, folder: reloaded(grid, folder / "saved.npz"),
    "macrocell": lambda grid, folder: reloaded(grid, folder / "saved.mc"),
    "RLE": lambda grid, _: grid.to_rle(),
    "algebra": lambda grid, _: listed(grid.rotated().cropped((-20, 3, 0, 19)) ^ grid.shifted(-9, 2)),
    "find": lambda grid, _: (grid | grid.shifted(500, 1)).find(grid).tolist(),
    "fingerprint": lambda grid, _: grid.fingerprint(oriented=False),
    "pictures": lambda grid, _: [grid.to_image(size=size, shade="activity").tobytes() for size in (7, 90)],
    "activity": lambda grid, _: fl.activity(grid, 5).tolist(),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_tree_of_small_leaves_reads_as_tiles_do(reader, tmp_path):
    board = np.minimum(random_board((21, 19), 7), 5)
    tree, tiles = (
        fl.Grid(board, rule="LifeHistory", boundary="expand", backend=backend).step(5)
        for backend in ("hashlife", "uint8")
    )
    assert isinstance(tree._run.cells().leaves, JoinedLeaves)
    assert READERS[reader](tree, tmp_path) == READERS[reader](tiles, tmp_path)
