"""Noise beside a NumPy loop, and the measures beside plain runs. A missed target is only reported."""

import numpy as np
import pytest

import fastlife as fl
from bench.baselines import numpy_step
from bench.contenders import soup
from bench.rounds import in_turns

SHAPE = (2048, 2048)
GENERATIONS, NUMPY_GENERATIONS = 200, 4
# This rule stays chaotic, so the plain runs compute every cell too.
CHAOTIC, MEASURED_GENERATIONS = "B34/S34", 2048


def numpy_noisy_run(noise, generations):
    """One draw for each cell and generation, which serves either kind of noise."""
    board, random = soup(SHAPE), np.random.default_rng(1)
    for _ in range(generations):
        draws, stepped = random.random(SHAPE, np.float32), numpy_step(board)
        board = (
            np.where(draws < noise.update, stepped, board)
            if noise.update < 1
            else stepped ^ (draws < noise.birth)
        )
    return board


@pytest.mark.parametrize(
    ("noise", "target"),
    [(fl.Noise(update=0.9, seed=1), 40), (fl.Noise(birth=1e-4, death=1e-4, seed=1), 60)],
    ids=["update", "birth-and-death"],
)
def test_noise_against_numpy(benchmark, noise, target):
    grid = fl.Grid(soup(SHAPE), boundary="wrap", noise=noise)
    population = grid.copy().step(NUMPY_GENERATIONS).population
    assert population == pytest.approx(np.count_nonzero(numpy_noisy_run(noise, NUMPY_GENERATIONS)), rel=0.01)
    _, ratio = in_turns(
        benchmark, lambda: grid.step(GENERATIONS), lambda: numpy_noisy_run(noise, NUMPY_GENERATIONS)
    )
    benchmark.extra_info.update(rival="NumPy", ratio=ratio * GENERATIONS / NUMPY_GENERATIONS, target=target)


@pytest.mark.parametrize(
    ("name", "boards", "target"), [("activity", 1, 0.5), ("distance", 2, 0.4), ("heat", 1, 0.25)]
)
def test_a_measure_against_plain_runs(benchmark, name, boards, target):
    grids = [fl.Grid.random(SHAPE, seed=seed, rule=CHAOTIC, boundary="wrap") for seed in range(boards)]
    result, ratio = in_turns(
        benchmark,
        lambda: getattr(fl, name)(*grids, MEASURED_GENERATIONS),
        lambda: [grid.copy().step(MEASURED_GENERATIONS) for grid in grids],
    )
    if name == "heat":
        assert result.sum() == fl.activity(*grids, MEASURED_GENERATIONS - 1).sum()
    else:
        other = grids[1].to_numpy() if name == "distance" else fl.step(grids[0])
        assert result[0] == np.count_nonzero(grids[0].to_numpy() != other)
    benchmark.extra_info.update(rival="plain runs", ratio=ratio, target=target)
