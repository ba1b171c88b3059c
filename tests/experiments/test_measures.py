"""Activity, distance and heat against NumPy on stored frames."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._base import progress
from fastlife._engines.stack.bands import engine as bands
from tests.strategies import random_board

NOISE = fl.Noise(0.8, 0.01, 0.03, seed=7)
CASES = {
    "one small board": ((9, 70), {"boundary": "wrap"}),
    "sliced": ((600, 5, 6), {"boundary": "reflect"}),
    "sliced, with dead edges and many states": ((70, 5, 6), {"rule": "B2/S/C4"}),
    "a frame each": ((2, 2, 11, 513), {"boundary": ("mirror", "wrap")}),
    "a rule each": ((3, 9, 9), {"rule": ["Life", "B2/S", "B3/S2-i34q"]}),
    "a noisy stack": ((5, 9, 70), {"noise": NOISE, "first_generation": 11}),
    "bands": ((301, 600), {"boundary": "wrap"}),
    "bands that are rings": ((140, 1536), {"boundary": ("dead", "wrap")}),
    "bands of full lines": ((140, 1024), {"boundary": "reflect"}),
    "bands of five lines": ((70, 2101), {}),
    "bands with edges and many states": ((301, 577), {"boundary": "mirror", "rule": "B2/S/C4"}),
    "noisy bands": ((2, 301, 440), {"noise": NOISE, "first_generation": 11}),
    "a twisted surface": ((301, 600), {"boundary": "K600*,301"}),
    "radius 2": ((2, 12, 20), {"rule": "R2,C2,S5-9,B7-8,NN"}),
    "the reference": ((2, 12, 20), {"backend": "reference", "noise": NOISE, "first_generation": 0}),
}


@pytest.fixture(params=CASES)
def case(request, monkeypatch):
    """Boards, options, and a function that gives the reference's frames."""
    monkeypatch.setattr(bands, "FRAME_LINES", 1)
    monkeypatch.setattr(bands, "WEAVE_FROM", 9)
    shape, options = CASES[request.param]
    boards = random_board(shape, 4 if options.get("rule") == "B2/S/C4" else 2)
    return boards, options, lambda some, last: fl.history(some, last, **options | {"backend": "reference"})


def differing(ours, theirs):
    return (ours != theirs).sum(axis=(-2, -1))


@pytest.mark.slow
def test_each_measure_is_that_of_the_frames(case):
    boards, options, history = case
    others = boards.copy()
    others[..., 2:4, 3] = 1
    frames, their_frames = history(boards, 14), history(others, 11)
    early = frames[..., :12, :, :]
    for every in 1, 3, 12:
        counts = fl.populations(boards, 11, every=every, **options)
        assert_array_equal(counts, differing(early, 0)[..., ::every])
        counts = fl.distance(boards, others, 11, every=every, **options)
        assert_array_equal(counts, differing(early, their_frames)[..., ::every])
        for lag in 1, 3:
            counts = fl.activity(boards, 11, every=every, lag=lag, **options)
            assert_array_equal(counts, differing(early, frames[..., lag : 12 + lag, :, :])[..., ::every])
    for last in 0, 1, 8, 14:
        before, after = frames[..., :last, :, :], frames[..., 1 : last + 1, :, :]
        assert_array_equal(fl.heat(boards, last, **options), (before != after).sum(axis=-3))
        assert_array_equal(fl.heat(boards, last, of="alive", **options), (after != 0).sum(axis=-3))


@pytest.mark.parametrize("shape", [(20, 30), (300, 500)])
def test_a_grid_brings_its_settings_and_is_left_alone(shape):
    grid = fl.Grid.random(shape, seed=1, rule="B36/S23", boundary="wrap", noise=NOISE).step(5)
    twin = grid.copy()
    twin[3, 3] = 1 - twin[3, 3]
    frames = fl.history(grid, 66)
    expected = differing(frames, fl.history(twin, 66))
    for pair in (grid, twin), (grid, twin.to_numpy()), (twin.to_numpy(), grid):
        assert_array_equal(fl.distance(*pair, 66), expected)
    assert_array_equal(fl.distance(grid, [twin, grid], 66), [expected, 0 * expected])
    assert_array_equal(fl.distance(grid, twin, 66, every=64), expected[::64])
    assert_array_equal(fl.activity(grid, 65, every=64), differing(frames[1:], frames[:-1])[::64])
    assert_array_equal(fl.heat(grid, 66, of="alive"), frames[1:].sum(axis=0))
    assert (grid.generation, differing(grid.to_numpy(), frames[0])) == (5, 0)


def test_heat_counts_past_a_byte_and_two():
    assert_array_equal(
        fl.heat([[0, 0, 0], [1, 1, 1], [0, 0, 0]], 70_001, of="alive")[1], [35_000, 70_001, 35_000]
    )


def test_boards_broadcast_in_distance():
    boards, others = fl.soup((2, 1, 8, 8), seed=1), fl.soup((3, 8, 8), seed=2)
    expected = differing(fl.history(boards, 4), fl.history(others, 4))
    assert_array_equal(fl.distance(boards, others, 4), expected)


@pytest.mark.parametrize("backend", ["auto", "hashlife", "uint8", "reference"])
def test_the_plane(backend):
    def cells(grid, generation):
        return set(map(tuple, grid.copy().step(generation).coordinates().tolist()))

    grid, other = fl.pattern("r-pentomino", backend=backend), fl.pattern("glider")
    for lag in 1, 2:
        expected = [len(cells(grid, t) ^ cells(grid, t + lag)) for t in range(0, 21, 4)]
        assert fl.activity(grid, 20, every=4, lag=lag).tolist() == expected
    assert fl.distance(grid, other, 20).tolist() == [len(cells(grid, t) ^ cells(other, t)) for t in range(21)]


BOARD = np.eye(5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fl.activity(BOARD, 3, lag=0), "lag must be at least 1"),
        (lambda: fl.activity(BOARD, 3, lag=10**30), "no run reaches"),
        (lambda: fl.activity(BOARD, 10**15), "the series"),
        (lambda: fl.heat(BOARD, 3, of="dead"), "'changes' or 'alive'"),
        (lambda: fl.heat(fl.pattern("glider"), 3), "not the plane"),
        (lambda: fl.distance(BOARD, np.eye(4), 3), "one shape"),
        (lambda: fl.distance([BOARD] * 2, [BOARD] * 3, 3), "do not broadcast"),
        (lambda: fl.distance(fl.Grid(BOARD), fl.Grid(BOARD, rule="B2/S"), 3), "pass rule="),
        (lambda: fl.distance(fl.Grid(BOARD), fl.pattern("glider"), 3), "pass boundary="),
        (lambda: fl.distance(fl.Grid(BOARD), fl.Grid(BOARD, noise=NOISE), 3), "pass noise="),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(fl.FastlifeError, match=message):
        call()


@pytest.mark.parametrize("shape", [(3, 8, 8), (300, 500)])
@pytest.mark.parametrize(
    "call",
    [
        *(fl.step, fl.settle, fl.history, fl.populations, fl.activity, fl.heat),
        lambda boards, last, **options: fl.step(
            fl.Grid(boards[0] if boards.ndim > 2 else boards), last, **options
        ),
        lambda boards, last, **options: fl.distance(boards, 1 - boards, last, **options),
        lambda boards, last, **options: fl.sweep(shape=(8, 8), count=2, generations=last, **options),
    ],
)
def test_progress_shows_a_bar_and_changes_nothing(call, shape, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    boards = fl.soup(shape, seed=1)
    quietly = call(boards, 9)
    assert not capsys.readouterr().err
    assert np.all(call(boards, 9, progress=True, backend="packed") == quietly)
    assert "%" in capsys.readouterr().err
