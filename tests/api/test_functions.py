import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._engines.dense.cells import DenseCells
from fastlife._rules import resolve
from fastlife.reference._arrays import step_board
from tests import fakes, strategies
from tests.strategies import random_board

BACKENDS = ["auto", *fakes.BACKENDS]
BRAIN = "B2/S/C3"
BOARD = random_board((9, 70))
BOARD.flags.writeable = False
# One generation goes straight between the arrays where it can, and more go through an engine.
routes = pytest.mark.parametrize(("backend", "generations"), [("auto", 1), ("uint8", 3), ("packed", 3)])


def expected(board, generations, rule=None, boundary=None):
    rule, boundary, _ = resolve(rule, boundary)
    for _ in range(generations):
        board = step_board(board, rule._transition, boundary)
    return board


@pytest.mark.parametrize(
    "family",
    [
        strategies.totalistic_rules(),
        strategies.hensel_rules(),
        strategies.map_rules(),
        strategies.wolfram_rules(),
        strategies.generations_rules(),
        strategies.shaped_rules(),
        strategies.weighted_rules(),
    ],
    ids=["totalistic", "hensel", "map", "wolfram", "generations", "shaped", "weighted"],
)
@settings(max_examples=4)
@given(data=st.data())
def test_every_back_end_agrees_with_the_reference(family, data):
    rule = data.draw(family)
    for seed in range(6):  # a rule takes far longer to compile than to try
        shape = data.draw(strategies.shapes(20, 140))
        edges = strategies.boundaries()
        boundary = data.draw(edges | strategies.surfaces(shape) if rule.radius == 1 else edges)
        board, generations = random_board(shape, rule.states, seed), data.draw(st.integers(1, 12))
        want = expected(board, generations, rule, boundary)
        for backend in BACKENDS if rule.radius == 1 else ["auto", "uint8", "reference"]:
            options = {"rule": rule, "boundary": boundary, "backend": backend}
            assert_array_equal(fl.step(board, generations, **options), want)
            assert_array_equal(fl.Grid(board, **options).step(generations).to_numpy(), want)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("generations", [0, 1, 2])
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "i8", "u8", "f2", "f8"])
def test_nonzero_is_alive_and_the_result_has_the_boards_dtype(dtype, generations, backend):
    alive = 256 if np.dtype(dtype).itemsize > 1 else 126  # 256 is 0 as a byte
    board = (BOARD.astype(int) * alive).astype(dtype)
    result = fl.step(board, generations, backend=backend)
    assert result.dtype == dtype
    assert not np.shares_memory(result, board)
    assert_array_equal(result, expected(BOARD, generations))


class DLPackOnly:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class ArrayOnly:
    def __init__(self, array):
        self._array = array

    def __array__(self, dtype=None, copy=None):
        return self._array


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda board: np.repeat(board, 3, axis=1)[:, ::3],
    "reversed": lambda board: board[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda board: np.frombuffer(board.tobytes(), np.uint8).reshape(board.shape),
    "masked": np.ma.array,
    "lists": np.ndarray.tolist,
    "dlpack": DLPackOnly,
    "array": ArrayOnly,
}


@routes
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rule", ["life", BRAIN])
def test_a_board_may_take_any_form_and_is_left_unchanged(rule, form, backend, generations):
    board = random_board((9, 70), fl.Rule(rule).states)
    given_board = FORMS[form](board.copy())
    result = fl.step(given_board, generations, rule=rule, backend=backend)
    assert_array_equal(result, expected(board, generations, rule))
    assert_array_equal(fl.Grid(given_board, rule=rule, backend=backend).to_numpy(), board)


@routes
@pytest.mark.parametrize(
    "view",
    [np.s_[1:-1], np.s_[2:], np.s_[:-2], np.s_[-2:0:-1], np.s_[1:-1, ::-1]],
    ids=["same", "below", "above", "upside-down", "mirrored"],
)
def test_out_may_overlap_the_board(view, backend, generations):
    memory = np.pad(BOARD, ((1, 1), (0, 0)))
    out = memory[view]
    assert fl.step(memory[1:-1], generations, out=out, backend=backend) is out
    assert_array_equal(out, expected(BOARD, generations))


@routes
def test_out_may_be_the_board(backend, generations):
    board = BOARD.copy()
    assert fl.step(board, generations, out=board, backend=backend) is board
    assert_array_equal(board, expected(BOARD, generations))


@routes
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_view_as_out_is_filled_and_nothing_round_it(dtype, backend, generations):
    memory = np.full((20, 72), 7, dtype)
    want = memory.copy()
    want[1:-1:2, 1:-1] = expected(BOARD, generations)
    fl.step(BOARD, generations, out=memory[1:-1:2, 1:-1], backend=backend)
    assert_array_equal(memory, want)


@routes
def test_out_may_be_a_subclass_of_ndarray(backend, generations, tmp_path):
    for out in np.ma.zeros(BOARD.shape, np.uint8), np.memmap(tmp_path / "out", mode="w+", shape=BOARD.shape):
        assert fl.step(BOARD, generations, out=out, backend=backend) is out
        assert_array_equal(out, expected(BOARD, generations))


def test_an_interrupt_does_not_leave_out_half_written(monkeypatch):
    def interrupt_once(cells, box, out):
        monkeypatch.undo()
        out[0] = 9
        raise KeyboardInterrupt

    board = BOARD.copy()
    monkeypatch.setattr(DenseCells, "read_states", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        fl.step(board, 3, out=board, backend="packed")
    assert_array_equal(board, expected(BOARD, 3))


def test_a_grid_lends_its_rule_and_edges_unless_they_are_overridden():
    grid = fl.Grid(BOARD, rule="highlife", boundary="wrap")
    assert_array_equal(fl.step(grid, 4), expected(BOARD, 4, "highlife", "wrap"))
    assert_array_equal(fl.step(grid, 4, rule="life"), expected(BOARD, 4, "life", "wrap"))
    assert_array_equal(fl.step(grid, 4, boundary="mirror"), expected(BOARD, 4, "highlife", "mirror"))
    assert_array_equal(fl.step(grid, 4, rule="life:P70,9"), expected(BOARD, 4))
    assert_array_equal(fl.step(grid, 4, rule=["life:P70,9"], backend="uint8"), [expected(BOARD, 4)])
    assert grid.generation == 0
    assert_array_equal(grid.to_numpy(), BOARD)


@pytest.mark.parametrize("generations", [1, 3])
@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"generations": -1}, fl.BoardError, "generations must be at least 0"),
        ({"generations": 2.5}, fl.BoardError, "generations must be an integer"),
        ({"generations": True}, fl.BoardError, "generations must be an integer"),
        ({"rule": "B9/S"}, fl.RuleError, "9"),
        ({"rule": 3}, fl.RuleError, "not 3"),
        ({"rule": "life:T9,70"}, fl.BoardError, "width first"),
        ({"rule": "life:T70,9", "boundary": "dead"}, fl.RuleError, "contradicts"),
        ({"rule": "bosco", "backend": "packed"}, fl.RuleError, "packed back end"),
        ({"boundary": "round"}, fl.BoardError, "unknown boundary 'round'"),
        ({"boundary": "expand"}, fl.BoardError, "fl.Grid"),
        ({"backend": "gpu"}, fl.BoardError, "unknown backend 'gpu'"),
        ({"backend": None}, fl.BoardError, "unknown backend None"),
        ({"threads": 0}, fl.BoardError, "threads must be at least 1"),
        ({"threads": "\x1b[2J"}, fl.BoardError, r"threads must be an integer, not '\\x1b"),
        ({"board": BOARD[0]}, fl.BoardError, "two dimensions"),
        ({"board": BOARD[:0]}, fl.BoardError, "at least one row"),
        ({"board": [[1, 0], [1]]}, fl.BoardError, "ragged"),
        ({"board": "glider"}, fl.BoardError, "not 'glider'"),
        ({"board": BOARD * 2.0 - 1}, fl.BoardError, "negative"),
        ({"board": BOARD / 2}, fl.BoardError, "fractional"),
        ({"board": BOARD * np.nan}, fl.BoardError, "NaN"),
        ({"board": BOARD * 3, "rule": BRAIN}, fl.BoardError, "state 3"),
        ({"board": BOARD > 0, "rule": BRAIN}, fl.BoardError, "bool is too small"),
        ({"out": BOARD}, fl.BoardError, "out is read-only"),
        ({"out": BOARD.T.copy()}, fl.BoardError, r"out has shape \(70, 9\)"),
        ({"out": BOARD.tolist()}, fl.BoardError, "out must be a NumPy array"),
        ({"out": BOARD * 1j}, fl.BoardError, "out must be a NumPy array"),
        ({"out": BOARD > 0, "rule": BRAIN}, fl.BoardError, "out's dtype bool is too small"),
        ({"out": BOARD.astype("i1"), "rule": "/2/256"}, fl.BoardError, "out's dtype int8 is too small"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(arguments, error, cause, generations):
    board = BOARD.copy()
    with pytest.raises(error, match=cause):
        fl.step(**{"board": board, "generations": generations, "out": board, **arguments})
    assert_array_equal(board, BOARD)


def test_a_result_that_cannot_fit_is_refused():
    with pytest.raises(fl.LimitError, match=r"needs 1\.00EB"):
        fl.step(np.broadcast_to(np.uint8(1), (10**9, 10**9)))
    with pytest.raises(fl.LimitError, match=r"needs 1\.00EB"):
        fl.soup((10**9, 10**9))


def test_errors_share_a_base():
    for error in fl.BoardError, fl.RuleError, fl.PatternError, fl.LimitError:
        assert issubclass(error, fl.FastlifeError)
        assert issubclass(error, ValueError)
    assert issubclass(fl.VerificationError, fl.FastlifeError)
