"""Experiments beside the loops that they replace. Each test records its ratio in `extra_info`."""

import numpy as np
import pytest

import fastlife as fl
from bench.baselines import numpy_step
from bench.contenders import soup
from bench.rounds import in_turns

SOUPS, LIMIT = 10_000, 10_000
# The NumPy loop would take minutes over all the soups, so it runs these and is scaled by their generations.
SAMPLED_SOUPS = 100


def numpy_generations_to_repeat(board):
    seen = set()
    while (key := board.tobytes()) not in seen:
        seen.add(key)
        board = numpy_step(board)
    return len(seen)


def test_settling_soups_against_a_numpy_loop(benchmark):
    boards, sampled = soup((SOUPS, 32, 32)), {}
    fates, ratio = in_turns(
        benchmark,
        lambda: fl.settle(boards, LIMIT, boundary="wrap"),
        lambda: sampled.update(enumerate(map(numpy_generations_to_repeat, boards[:SAMPLED_SOUPS]))),
    )
    assert fates.settled.all()
    lengths = fates.transient + fates.period
    assert list(sampled.values()) == lengths[:SAMPLED_SOUPS].tolist()
    benchmark.extra_info["speed-up"] = ratio = ratio * int(lengths.sum()) / sum(sampled.values())
    assert ratio >= 100


@pytest.mark.parametrize(
    ("make", "boundary", "generations"),
    [
        pytest.param(lambda: soup((8192, 32, 32)), "wrap", 1024, id="stack"),
        pytest.param(lambda: soup((64, 64)), "wrap", 20_000, id="board-64"),
        pytest.param(lambda: soup((512, 512)), "wrap", 4096, id="board-512"),
        pytest.param(lambda: soup((4096, 4096)), "wrap", 1024, id="board-4096"),
        pytest.param(lambda: fl.pattern("acorn"), "expand", 20_000, id="plane-acorn"),
        pytest.param(lambda: soup((1024, 1024)), "expand", 2048, id="plane-soup"),
    ],
)
def test_a_population_series_against_the_plain_run(benchmark, make, boundary, generations):
    board = make()

    def plain():
        if boundary == "expand":
            return fl.Grid(board, boundary=boundary).step(generations)
        return fl.step(board, generations, boundary=boundary)

    counts, ratio = in_turns(benchmark, lambda: fl.populations(board, generations, boundary=boundary), plain)
    np.testing.assert_array_equal(counts[..., -1], np.count_nonzero(np.asarray(plain()), axis=(-2, -1)))
    benchmark.extra_info["cost"] = cost = 1 / ratio
    assert cost <= 2
