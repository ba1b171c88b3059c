import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from fastlife import reference
from fastlife._api.user_kernel import kernel
from fastlife._base.errors import BoardError, RuleError
from tests.strategies import random_board


@pytest.mark.parametrize(
    ("rule", "boundary", "states", "shapes"),
    [
        (None, None, 2, [(1, 1), (9, 130)]),
        ("R3,C4,S5-12,B6-9,NN", ("mirror", "wrap"), 4, [(2, 2), (3, 4200)]),
        ("B3/S23:K70*,9", None, 2, [(9, 70)]),
    ],
)
def test_calls_from_python_match_the_reference(rule, boundary, states, shapes):
    for shape in shapes:
        source, target = random_board(shape, states), np.empty(shape, np.uint8)
        kernel(rule, boundary)(source, target)
        np.testing.assert_array_equal(target, reference.step(source, rule=rule, boundary=boundary))


@pytest.mark.slow
def test_it_runs_inside_prange():
    life = kernel()

    @numba.njit(parallel=True)
    def step_all(sources, targets):
        for index in numba.prange(len(sources)):
            life(sources[index], targets[index])

    sources = random_board((16, 10, 70))
    targets = np.empty_like(sources)
    step_all(sources, targets)
    np.testing.assert_array_equal(targets, reference.step(sources))


def test_one_function_serves_equal_arguments_and_releases_the_gil():
    assert kernel("b3s23", "dead") is kernel()
    assert kernel().targetoptions["nogil"]


CACHED_SCRIPT = """
import sys
import numba, numpy as np
from fastlife import reference
from fastlife._api.user_kernel import kernel

life, seeds = kernel("Life"), kernel("Seeds")

@numba.njit(cache=True)
def step_life(source, target):
    life(source, target)

@numba.njit(cache=True)
def step_seeds(source, target):
    seeds(source, target)

board = np.random.default_rng(0).integers(0, 2, (8, 8), np.uint8)
for rule in sys.argv[1:]:
    step, target = globals()[f"step_{rule}"], np.empty_like(board)
    step(board, target)
    print(np.array_equal(target, reference.step(board, rule=rule)), len(step.stats.cache_hits))
"""


@pytest.mark.slow
def test_a_users_cached_function_keeps_its_own_rule(tmp_path):
    script = tmp_path / "user.py"
    script.write_text(CACHED_SCRIPT, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}

    def run(*rules):
        return subprocess.check_output([sys.executable, script, *rules], env=environment, text=True).split()

    assert run("life") == ["True", "0"]
    assert run("seeds", "life") == ["True", "0", "True", "1"]


def test_unfit_boards_are_refused_before_any_write():
    memory = np.full((12, 6), 7, np.uint8)
    board, other = memory[:4], memory[8:]
    for source, target, cause in [
        (board, board, "overlap"),
        (board, memory[3:7], "overlap"),
        (board, other[1:], "same shape"),
        (board[:0], other[:0], "at least one row"),
        (board[:, ::2], other[:, :3].copy(), "C-contiguous"),
        (board.astype(np.int64), other, "source must have dtype uint8, not int64"),
        (board, other[0], "target must have 2 dimensions"),
        (board, None, "target must be a NumPy array"),
        (board, np.frombuffer(bytes(24), np.uint8).reshape(4, 6), "read-only"),
    ]:
        with pytest.raises(BoardError, match=cause):
            kernel()(source, target)
    with pytest.raises(BoardError, match="9 rows and 70 columns"):
        kernel("B3/S23:K70*,9")(board, other)
    assert (memory == 7).all()


def test_edges_that_cannot_work_are_refused():
    with pytest.raises(BoardError, match="cannot grow"):
        kernel(boundary="expand")
    with pytest.raises(RuleError, match="radius"):
        kernel("R2,C2,S2,B3", "K8*,8")
