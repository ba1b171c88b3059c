import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from tests.mpi.launch import finish, needs_mpi, start

pytestmark = [needs_mpi, pytest.mark.slow]

NOISE = fl.Noise(0.8, 0.01, seed=7)
SCRIPT = f"""
from fastlife import Noise
from fastlife.mpi import DistributedGrid

DistributedGrid.random((61, 90), seed=1, boundary="reflect", noise={NOISE}).step(30).save("a.npz")
DistributedGrid.load("a.npz").step(40, verify=True).save("b.npz")
"""


def test_a_distributed_grid_has_the_draws_of_a_grid(tmp_path):
    outcome = finish(start(3, tmp_path, "-c", SCRIPT))
    assert (tmp_path / "b.npz").exists(), outcome
    assert fl.load(tmp_path / "b.npz") == fl.Grid.random(
        (61, 90), seed=1, boundary="reflect", noise=NOISE
    ).step(70)


@pytest.mark.parametrize(("ranks", "every"), [(2, 1), (3, 35)])
def test_ranks_share_a_drawn_seed_and_a_series(tmp_path, ranks, every):
    line = "run soup --size 90x61 --seed 1 --boundary wrap --mpi -g 70 --update 0.8 -o a.npz --series s.csv"
    outcome = finish(start(ranks, tmp_path, "-m", "fastlife", *line.split(), f"--series-every={every}"))
    assert (tmp_path / "a.npz").exists(), outcome
    end = fl.load(tmp_path / "a.npz")
    grid = fl.Grid.random((61, 90), seed=1, boundary="wrap", noise=end.noise)
    expected = np.transpose([range(71), fl.populations(grid, 70), fl.activity(grid, 70)])[::every]
    assert_array_equal(np.loadtxt(tmp_path / "s.csv", delimiter=",", skiprows=1), expected)
    assert end == grid.step(70)
