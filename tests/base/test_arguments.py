import numpy as np
import pytest

from fastlife._base.arguments import as_board, as_count, as_shape, as_states, quote
from fastlife._base.errors import BoardError

CELLS = np.array([[0, 1, 2], [3, 0, 1]])


class HasArray:
    def __array__(self, dtype=None, copy=None):
        return CELLS


class HasDLPack:
    def __dlpack__(self, **options):
        return CELLS.__dlpack__(**options)

    def __dlpack_device__(self):
        return CELLS.__dlpack_device__()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, ">i4", np.uint64, np.float16, np.float64])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, np.flip, lambda cells: cells[None, :, ::2]])
def test_arrays_of_any_dtype_and_layout_are_not_copied(dtype, view):
    board = view(CELLS.astype(dtype))
    assert as_board(board, 2) is board
    states = as_states(board, 2)
    assert states.dtype == np.uint8
    assert states.flags.c_contiguous
    assert not np.shares_memory(states, board)
    np.testing.assert_array_equal(states, view(CELLS) != 0)


@pytest.mark.parametrize("board", [CELLS.tolist(), HasArray(), HasDLPack(), np.ma.array(CELLS), 1.0 * CELLS])
def test_array_likes_keep_their_states(board):
    np.testing.assert_array_equal(as_states(as_board(board, 4), 4), CELLS)


def test_any_nonzero_cell_is_alive_under_two_states():
    assert as_states(as_board([[0, 255, 256, 2**40]], 2), 2).tolist() == [[0, 1, 1, 1]]
    assert as_states(np.array([[0, 255]], np.uint8).view(bool), 2).tolist() == [[0, 1]]


def test_a_stack_may_be_empty():
    assert as_board(np.zeros((0, 3, 3)), 3).shape == (0, 3, 3)


@pytest.mark.parametrize(
    ("board", "states", "message"),
    [
        ([[1, 0], [1]], 2, "ragged"),
        ([[1, -1]], 2, "negative"),
        ([[1, 0.5]], 2, "fractional"),
        (np.append(np.zeros(200_000), 0.25)[None], 2, "such as 0.25"),
        ([[1, np.inf]], 2, "infinite"),
        ([[1, np.nan]], 2, "NaN"),
        ([[1j]], 2, "complex128"),
        ([["1"]], 2, "array of integers"),
        ("glider", 2, "not 'glider'"),
        (None, 2, "not None"),
        ([1, 0], 2, "two dimensions"),
        ([[]], 2, "at least one row and one column"),
        (np.ma.array([[1]], mask=True), 2, "masked"),
        ([[0, 3]], 3, "state 3"),
        (np.zeros((1, 1), bool), 3, "bool is too small"),
        (np.zeros((1, 1), np.int8), 129, "int8 is too small"),
    ],
)
def test_bad_boards(board, states, message):
    with pytest.raises(BoardError, match=message):
        as_board(board, states)


def test_counts_and_shapes_become_python_integers():
    values = [as_count(np.uint8(3), "n"), *as_shape(np.array([4, 5]))]
    assert values == [3, 4, 5]
    assert {type(value) for value in values} == {int}


@pytest.mark.parametrize("value", [-1, 2.5, "3", None, True, np.True_])
def test_bad_counts(value):
    with pytest.raises(BoardError, match="generations must be"):
        as_count(value, "generations")


@pytest.mark.parametrize("value", [5, (1, 2, 3), (0, 4), (4, 2.5), "44", None])
def test_bad_shapes(value):
    with pytest.raises(BoardError, match="must be"):
        as_shape(value)


def test_quoted_values_are_short_and_printable():
    for value in ["\x1b[2J\n" * 1000, np.eye(3), -(10**5000), list(range(1000))]:
        assert quote(value).isprintable()
        assert len(quote(value)) < 100
