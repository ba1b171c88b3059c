"""Experiments beside the loops that they replace. Each test records its ratio in `extra_info`."""

import time

import numpy as np
import pytest

import fastlife as fl

SOUPS, LIMIT = 10_000, 10_000
# The NumPy loop would take minutes over all the soups, so it runs these and is scaled by their generations.
SAMPLED_SOUPS = 100
ROUNDS = 5


def soups(*shape):
    return np.random.default_rng(1).integers(0, 2, shape, dtype=np.uint8)


def best_seconds(work, rounds=ROUNDS):
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def measured(benchmark, work):
    """The result of `work`, and its best time after a first call that compiles."""
    result = benchmark.pedantic(work, rounds=ROUNDS, warmup_rounds=1)
    return result, benchmark.stats["min"] if benchmark.enabled else best_seconds(work)


def numpy_generations_to_repeat(board):
    seen = set()
    while (key := board.tobytes()) not in seen:
        seen.add(key)
        columns = board + np.roll(board, 1, 0) + np.roll(board, -1, 0)
        neighbours = columns + np.roll(columns, 1, 1) + np.roll(columns, -1, 1) - board
        board = ((neighbours | board) == 3).view(np.uint8)
    return len(seen)


def test_settling_soups_against_a_numpy_loop(benchmark):
    boards = soups(SOUPS, 32, 32)
    fates, ours = measured(benchmark, lambda: fl.settle(boards, LIMIT, boundary="wrap"))
    assert fates.settled.all()
    lengths, sampled = fates.transient + fates.period, []
    theirs = best_seconds(lambda: sampled.extend(map(numpy_generations_to_repeat, boards[:SAMPLED_SOUPS])), 1)
    assert sampled == lengths[:SAMPLED_SOUPS].tolist()
    benchmark.extra_info["speed-up"] = ratio = theirs * int(lengths.sum()) / sum(sampled) / ours
    assert ratio >= 100


@pytest.mark.parametrize(
    ("make", "boundary", "generations"),
    [
        pytest.param(lambda: soups(8192, 32, 32), "wrap", 1024, id="stack"),
        pytest.param(lambda: soups(64, 64), "wrap", 20_000, id="board-64"),
        pytest.param(lambda: soups(512, 512), "wrap", 4096, id="board-512"),
        pytest.param(lambda: soups(4096, 4096), "wrap", 1024, id="board-4096"),
        pytest.param(lambda: fl.pattern("acorn"), "expand", 20_000, id="plane-acorn"),
        pytest.param(lambda: soups(1024, 1024), "expand", 2048, id="plane-soup"),
    ],
)
def test_a_population_series_against_the_plain_run(benchmark, make, boundary, generations):
    board = make()

    def plain():
        if boundary == "expand":
            return fl.Grid(board, boundary=boundary).step(generations)
        return fl.step(board, generations, boundary=boundary)

    counts, ours = measured(benchmark, lambda: fl.populations(board, generations, boundary=boundary))
    np.testing.assert_array_equal(counts[..., -1], np.count_nonzero(np.asarray(plain()), axis=(-2, -1)))
    benchmark.extra_info["cost"] = ratio = ours / best_seconds(plain)
    assert ratio <= 2
