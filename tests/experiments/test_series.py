import numpy as np
import pytest

import fastlife as fl
from fastlife._engines.stack import engine as stack_engine
from tests.experiments import brute_force
from tests.strategies import random_board

WIDE = "R2,C0,M1,S5..9,B5..7,NM"


@pytest.mark.parametrize("rule", ["B3/S23", "B0/S", "345/2/4", WIDE])
@pytest.mark.parametrize(("count", "boundary"), [(2, "wrap"), (40, "dead"), (40, "reflect")])
@pytest.mark.parametrize("every", [1, 3])
def test_a_stack_against_the_reference(rule, count, boundary, every):
    boards, settings = (
        random_board((count, 7, 11), fl.Rule(rule).states),
        {"rule": rule, "boundary": boundary},
    )
    expected = np.array([brute_force.frames(board, 7, **settings)[::every] for board in boards])
    np.testing.assert_array_equal(fl.history(boards, 7, every=every, **settings), expected)
    counts = fl.populations(boards, 7, every=every, **settings)
    np.testing.assert_array_equal(counts, np.count_nonzero(expected, axis=(2, 3)))


@pytest.mark.parametrize("shape", [(1, 2), (1, 7), (8, 2), (32, 32), (70, 65)])
def test_counts_from_empty_to_full_over_many_frames_and_calls(monkeypatch, shape):
    monkeypatch.setattr(stack_engine, "CALL_SECONDS", 3000 * 3e-9)
    monkeypatch.setattr(stack_engine, "WORKER_SECONDS", 1e-9)
    boards = np.random.default_rng(0).random((1100, *shape)) < np.linspace(0, 1, 1100)[:, None, None]
    expected = [fl.step(boards, generation, boundary="wrap").sum(axis=(1, 2)) for generation in range(4)]
    np.testing.assert_array_equal(fl.populations(boards, 3, boundary="wrap").T, expected)


def test_mixed_rules_and_leading_axes():
    boards, rules = random_board((2, 1, 6, 6)).astype(np.int16), ["life", "/2/3", "B2/S", WIDE]
    expected = [[brute_force.frames(board[0], 4, rule=rule) for rule in rules] for board in boards]
    frames = fl.history(boards, 4, rule=rules)
    assert frames.dtype == np.int16
    np.testing.assert_array_equal(frames, expected)
    np.testing.assert_array_equal(
        fl.populations(boards, 4, rule=rules), np.count_nonzero(frames, axis=(3, 4))
    )


@pytest.mark.parametrize("shape", [(20, 30), (300, 500)])
@pytest.mark.parametrize("every", [1, 7, 64])
def test_a_grid_is_read_from_its_own_generation_and_left_unchanged(shape, every):
    grid = fl.Grid.random(shape, seed=1, rule="B36/S23", boundary="wrap").step(3)
    before = grid.copy()
    expected = brute_force.frames(grid.to_numpy(), 130, rule="B36/S23", boundary="wrap")[::every]
    assert np.array_equal(fl.history(grid, 130, every=every), expected)
    np.testing.assert_array_equal(fl.populations(grid, 130, every=every), expected.sum(axis=(1, 2)))
    assert (grid, grid.generation) == (before, 3)


def test_the_acorns_peak():
    counts = fl.populations(fl.pattern("acorn"), 5206)
    assert (counts[0], counts.max(), counts.argmax(), counts[-1]) == (7, 1057, 4408, 633)


def test_history_on_the_plane_holds_the_whole_run():
    glider = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)
    expected = brute_force.frames(np.pad(glider, (0, 2)), 8)
    np.testing.assert_array_equal(fl.history(glider, 8, boundary="expand"), expected)
    assert fl.history(fl.Grid([[0]], boundary="expand"), 2).shape == (3, 0, 0)


@pytest.mark.parametrize(("side", "vanishing"), [(1, 2), (2, 11), (3, 51), (4, 860)])
def test_patterns_that_vanish_in_one_step(side, vanishing):
    """OEIS A134963."""
    cells = np.arange(1 << side * side)[:, None] >> np.arange(side * side) & 1
    boards = np.pad(cells.astype(np.uint8).reshape(-1, side, side), ((0, 0), (1, 1), (1, 1)))
    assert np.count_nonzero(fl.populations(boards, 1)[:, 1] == 0) == vanishing


def test_short_and_empty_runs():
    assert fl.populations([[255, 0, 1]], 0).tolist() == [2]
    assert fl.populations([[255, 0, 1]], 10**30, every=10**31).tolist() == [2]
    assert fl.history([[255, 0, 1]], 0).tolist() == [[[1, 0, 1]]]
    assert fl.populations(np.zeros((0, 3, 3)), 4).shape == (0, 5)
    assert fl.history(np.zeros((0, 3, 3)), 4).shape == (0, 5, 3, 3)


@pytest.mark.parametrize("function", [fl.populations, fl.history])
@pytest.mark.parametrize("boundary", ["wrap", "expand"])
def test_a_result_too_large_is_refused(function, boundary):
    with pytest.raises(fl.LimitError, match="memory"):
        function(np.ones((2, 2)), 10**15, boundary=boundary)


@pytest.mark.parametrize("function", [fl.populations, fl.history])
def test_an_interval_that_no_run_reaches_is_refused(function):
    with pytest.raises(fl.LimitError, match="every"):
        function([[1]], 10**30, every=10**29)


@pytest.mark.parametrize("function", [fl.populations, fl.history])
@pytest.mark.parametrize(
    ("generations", "every", "name"), [(-1, 1, "generations"), (5, 0, "every"), (5, 1.5, "every")]
)
def test_bad_counts(function, generations, every, name):
    with pytest.raises(fl.BoardError, match=name):
        function([[1]], generations, every=every)


LISTED = [0, 1, 2, 3, 5, 8, 9, 10, 11, 40, 70, 100, 101, 130]


@pytest.mark.parametrize("shape", [(20, 30), (600, 9, 11)])
@pytest.mark.parametrize(
    "listed", [LISTED, LISTED[4:], [7], np.array([3.0, 50.0]), range(5, 100, 9)], ids=str
)
def test_a_list_of_generations_samples_just_those(shape, listed):
    boards, others = (fl.soup(shape, seed=seed) for seed in (1, 2))
    calls = [
        fl.populations,
        fl.activity,
        lambda board, last: fl.activity(board, last, lag=4),
        lambda board, last: fl.distance(board, others, last),
    ]
    chosen = np.array(listed, int)
    for call in calls:
        np.testing.assert_array_equal(call(boards, listed), call(boards, 130)[..., chosen])
    np.testing.assert_array_equal(fl.history(boards, listed), fl.history(boards, 130)[..., chosen, :, :])


def test_a_list_of_generations_on_the_plane_and_far_ahead():
    gun, listed = fl.pattern("gosper-gun"), [0, 30, 10**5, 10**15]
    assert fl.populations(gun, listed).tolist() == [36, 41, 16_713, 166_666_666_666_713]
    assert fl.activity(gun, [0, 10**4], lag=30).tolist() == [5, 5]
    assert fl.history(fl.pattern("glider"), [0, 8]).shape == (2, 5, 5)
    boards = fl.soup((300, 12, 12), seed=1)
    far = [3, 10**6, 10**12, 10**12 + 1, 10**12 + 2]
    expected = [fl.step(boards, each).sum(axis=(1, 2)) for each in far]
    np.testing.assert_array_equal(fl.populations(boards, far).T, expected)


@pytest.mark.parametrize(
    ("listed", "every", "cause"),
    [
        ([3, 3], 1, "must rise"),
        ([], 1, "empty"),
        ([-1], 1, "at least 0"),
        ([1.5], 1, "integer"),
        ([1], 2, "every="),
    ],
)
def test_a_bad_list_of_generations_is_refused(listed, every, cause):
    with pytest.raises(fl.BoardError, match=cause):
        fl.populations([[1]], listed, every=every)
