import copy
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

from fastlife import reference
from fastlife._api.inplace import stepping as _inplace
from fastlife._api.inplace.stepping import step_inplace
from fastlife._base.errors import BoardError, RuleError
from tests import strategies
from tests.strategies import random_board


@settings(max_examples=100)
@given(st.data(), strategies.rules().filter(lambda rule: rule._transition.states == 2), st.integers(0, 2))
def test_arrays_and_lists_match_the_reference(data, rule, generations):
    board = data.draw(strategies.boards())
    names = strategies.boundaries()
    if rule._transition.radius == 1:
        names |= strategies.surfaces(board.shape)
    options = {"rule": rule, "boundary": data.draw(names)}
    expected, rows = reference.step(board, generations, **options).tolist(), board.tolist()
    assert step_inplace(board, generations, **options) is None
    step_inplace(rows, generations, **options)
    assert board.tolist() == rows == expected


def test_marking_in_many_calls_matches_the_reference(monkeypatch):
    monkeypatch.setattr(_inplace, "CALL_TAPS", 100)
    board = random_board((20, 31))
    expected = reference.step(board, 2, boundary="wrap")
    step_inplace(board, 2, boundary="wrap")
    np.testing.assert_array_equal(board, expected)


def test_rows_stay_the_same_objects_and_any_nonzero_cell_is_alive():
    rows = [[0, 0.0, False], [2, 255.0, True], bytearray(3)]
    board = list(rows)
    step_inplace(board)
    assert all(now is before for now, before in zip(board, rows, strict=True))
    assert [list(row) for row in board] == [[0, 1, 0]] * 3


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "i8", "u8", "f2", "f4", ">f8", "f8", "g"])
def test_every_dtype(dtype):
    cells = random_board((9, 11))
    board = (cells * np.random.default_rng(0).choice([1, 2, 3, 127], cells.shape)).astype(dtype)
    step_inplace(board, 2)
    np.testing.assert_array_equal(board.view(np.uint8) if dtype == "?" else board, reference.step(cells, 2))


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[0].T,
        lambda a: a[1, ::-2, 1::3],
        lambda a: a[:, 3, 2:9],
        lambda a: a[::-1],
        lambda a: a[:0],
    ],
)
def test_a_view_or_stack_is_stepped_and_nothing_else(view):
    whole = 255 * random_board((4, 12, 15)).astype(np.int32)
    expected = whole.copy()
    view(expected)[...] = reference.step(view(whole), 2, boundary="wrap")
    step_inplace(view(whole), 2, boundary="wrap")
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize(
    ("board", "most"),
    [
        (lambda: random_board((1500, 1500))[::-1].T, 50_000),
        (lambda: random_board((1000, 1000)).astype(np.float32), 1_000_000),
        (lambda: random_board((16, 1200)).tolist(), 8_000),
    ],
)
def test_the_board_is_never_copied(board, most):
    board = board()
    step_inplace(board)
    tracemalloc.start()
    try:
        step_inplace(board)
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "generation"), [("mark", 0), ("resolve_marks", 1)])
def test_an_interrupted_stack_holds_one_whole_generation(monkeypatch, name, generation):
    stack = random_board((3, 8, 8)).astype(np.float64)
    expected = reference.step(stack, generation)
    original, calls = getattr(_inplace, name), []

    def interrupted(*arguments):
        original(*arguments)
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(_inplace, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        step_inplace(stack, 5)
    np.testing.assert_array_equal(stack, expected)


def test_a_list_interrupted_at_any_write_holds_one_whole_generation():
    class Row(list):
        def __setitem__(self, index, value):
            super().__setitem__(index, value)
            if not next(writes, True):
                raise KeyboardInterrupt

    start = random_board((4, 5), seed=2)
    history, seen = [reference.step(start, generation).tolist() for generation in range(3)], set()
    for allowed in range(70):
        board, writes = [Row(row) for row in history[0]], iter([True] * allowed + [False])
        with pytest.raises(KeyboardInterrupt):
            step_inplace(board, 9)
        seen.add(history.index(board))
    assert seen == {0, 1, 2}


def far_apart_twins():
    rows = [[5] for _ in range(3000)]
    return [*rows, rows[1500]]


@pytest.mark.parametrize(
    ("board", "options", "error", "cause"),
    [
        ([[5] * 3] * 3, {}, BoardError, "one object"),
        (far_apart_twins(), {}, BoardError, "one object"),
        ([[5, 1], [1]], {}, BoardError, "ragged"),
        ([[5, 1], (1, 1)], {}, BoardError, "row 1 must be a list"),
        ([5, 1], {}, BoardError, "row 0 must be a list"),
        ([[5, 1], [1, -1]], {}, BoardError, r"cell \(1, 1\) is -1"),
        ([[5, 0.5]], {}, BoardError, "0.5"),
        ([[5, float("inf")]], {}, BoardError, "inf"),
        ([[5, "1"]], {}, BoardError, "'1'"),
        ([], {}, BoardError, "at least one row"),
        ([[]], {}, BoardError, "at least one row"),
        ("board", {}, BoardError, "array or a list of lists"),
        (np.array([[5, -1]]), {}, BoardError, "negative"),
        (np.array([5, 1]), {}, BoardError, "two dimensions"),
        ([[5]], {"generations": -1}, BoardError, "generations"),
        ([[5]], {"rule": "Brian's Brain"}, RuleError, "two-state"),
        ([[5]], {"boundary": "expand"}, BoardError, "cannot grow"),
        ([[5]], {"rule": "B3/S23:T4,4"}, BoardError, "suffix"),
        (np.full((4, 4), 5), {"rule": "R2,C2,S2,B3", "boundary": "K4*,4"}, RuleError, "radius"),
    ],
)
def test_bad_input_is_refused_before_any_write(board, options, error, cause):
    before = copy.deepcopy(board)
    with pytest.raises(error, match=cause):
        step_inplace(board, **options)
    np.testing.assert_equal(board, before)


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        (np.frombuffer(bytes(9), np.uint8).reshape(3, 3), "read-only"),
        (np.broadcast_to(np.ones(3), (3, 3)), "overlap"),
        (as_strided(np.ones(9, np.uint8), (3, 3), (2, 1)), "overlap"),
    ],
)
def test_arrays_that_cannot_hold_a_result_are_refused(board, cause):
    with pytest.raises(BoardError, match=cause):
        step_inplace(board)
