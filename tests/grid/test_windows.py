import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._base import memory
from fastlife._grid import indexing
from tests import fakes
from tests.strategies import random_board

SHAPE = 40, 140
backends = pytest.mark.parametrize("backend", fakes.BACKENDS)
rules = pytest.mark.parametrize("rule", [fl.Rule("life"), fl.Rule("B2/S/C3")], ids=str)
steps = st.sampled_from([None, 1, 2, 7, -1, -3])


def numpy_indices(size):
    ends = st.none() | st.integers(-size - 5, size + 5)
    return st.builds(slice, ends, ends, steps) | st.integers(-size, size - 1)


def coordinates(size):
    places = st.integers(-size, size - 1)
    return st.builds(slice, places, places, steps) | places


def moved(index, offset):
    if isinstance(index, slice):
        return slice(index.start + offset, index.stop + offset, index.step)
    return index + offset


def read_and_assign(grid, key, array, array_key):
    assert_array_equal(grid[key], array[array_key])
    if array[array_key].size:
        grid[key] = array[array_key] = (array[array_key] + 1) % grid.rule.states


@backends
@rules
@given(key=st.tuples(*map(numpy_indices, SHAPE)), piece=st.sampled_from([1, 500, 10**6]))
def test_windows_of_a_board_work_as_in_numpy(backend, rule, key, piece):
    grid = fl.Grid(random_board(SHAPE, rule.states), rule=rule, backend=backend).step()
    array = grid.to_numpy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexing, "PIECE_CELLS", piece)
        read_and_assign(grid, key, array, key)
    assert_array_equal(grid.to_numpy(), array)


@backends
@rules
@given(key=st.tuples(coordinates(50), coordinates(50)), generations=st.integers(0, 1))
def test_indices_on_the_plane_are_coordinates(backend, rule, key, generations):
    array = np.pad(random_board((20, 40), rule.states), ((40, 40), (30, 30)))
    grid = fl.Grid([[0]], rule=rule, boundary="expand", backend=backend)
    grid[-50:50, -50:50] = array
    grid.step(generations)
    array = fl.step(array, generations, rule=rule)
    read_and_assign(grid, key, array, tuple(moved(index, 50) for index in key))
    assert_array_equal(grid[-50:50, -50:50], array)
    assert grid.population == np.count_nonzero(array)


def index_arrays(size, length):
    listed = st.lists(st.integers(-size, size - 1), min_size=length, max_size=length)
    return listed | listed.map(lambda indices: np.array(indices, np.int16)[:, np.newaxis])


@backends
@rules
@settings(max_examples=25)
@given(data=st.data(), length=st.integers(0, 30))
def test_index_arrays_and_masks_work_as_in_numpy(backend, rule, data, length):
    grid = fl.Grid(random_board(SHAPE, rule.states), rule=rule, backend=backend)
    array = grid.to_numpy()
    parts = (index_arrays(size, length) | numpy_indices(size) for size in SHAPE)
    masks = st.sampled_from([array == 1, np.s_[array[:, 0] > 0, 3:9], np.s_[2, array[0] == 0]])
    key = data.draw(st.tuples(*parts) | masks)
    assert_array_equal(grid[key], array[key])
    if array[key].size:  # Where a cell is listed twice, the values differ and the later one counts.
        grid[key] = array[key] = np.random.default_rng(0).integers(0, rule.states, array[key].shape)
    assert_array_equal(grid.to_numpy(), array)


@backends
@rules
def test_index_arrays_and_masks_on_the_plane(backend, rule):
    grid = fl.pattern("glider", rule=rule, backend=backend).step()
    rows, columns = np.array([[-(2**60), 7, 7, 2**60], [900, -33, -33, 2**59]])
    before = grid.population
    grid[rows, columns] = [1, 0, rule.states - 1, 1]
    assert grid[rows, columns].tolist() == [1, rule.states - 1, rule.states - 1, 1]
    assert grid.population == before + 3
    grid[rows, columns] = 0
    assert_array_equal(grid[np.asarray(grid) > 0], grid[tuple(grid.coordinates().T)])
    grid[np.asarray(grid) > 0] = 0
    assert grid.population == 0


def test_a_strided_window_costs_what_it_returns(monkeypatch):
    grid = fl.Grid.from_coordinates([(0, 0), (10**12, -3 * 10**10), (5, 5)])
    monkeypatch.setattr(memory, "available", lambda: 2 * 10**7)
    key = np.s_[0 : 10**12 + 1 : 10**10, 0 : -(10**12) : -(10**10)]
    assert np.argwhere(grid[key]).tolist() == [[0, 0], [100, 3]]
    grid[key] = 0
    assert grid.coordinates().tolist() == [[5, 5]]


def test_open_ends_on_the_plane_reach_the_bounding_box():
    grid = fl.Grid([[0]], boundary="expand")
    assert grid[:, :].shape == (0, 0)
    grid[-9:-6, -2:1] = glider = fl.pattern("glider").to_numpy()
    assert_array_equal(grid[:, :], glider)
    assert_array_equal(grid[::-1, -1:], glider[::-1, 1:])
    assert_array_equal(grid[:-7, -4:], np.pad(glider[:2], ((0, 0), (2, 0))))
    grid[:, :] = 0
    assert grid.population == 0


@pytest.mark.parametrize("boundary", ["dead", "expand"])
def test_assigned_values_broadcast_and_nonzero_is_alive(boundary):
    grid = fl.Grid(np.zeros((3, 4)), boundary=boundary)
    grid[0:2, 0:4] = [256, 0, 0, 0]
    grid[0:3, 2] = np.array([0.0, 2.0, 0.0])
    grid[2:3, 1:4:2] = 512
    grid[np.int8(0), np.uint64(3)] = True
    assert grid[0:3, 0:4].tolist() == [[1, 0, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]]
    assert type(grid[0, 0]) is int


def test_a_grid_or_a_mask_can_be_pasted_under_any_rule():
    grid = fl.Grid(np.zeros((3, 6)), rule="B2/S/C3")
    glider = fl.pattern("glider")
    grid[:, :3], grid[:, 3:] = glider, glider.to_numpy() > 0
    assert_array_equal(grid.to_numpy(), np.tile(glider, 2))


def test_windows_of_a_board_too_large_to_unpack(monkeypatch):
    grid = fl.Grid.random((4000, 4000), seed=1)
    board = grid.to_numpy()
    monkeypatch.setattr(memory, "available", lambda: 10**7)
    with pytest.raises(fl.LimitError, match="smaller window"):
        grid.to_numpy()
    assert_array_equal(grid[::100, ::-100], board[::100, ::-100])
    grid[1:, :] = 0
    assert grid.population == board[0].sum()


@pytest.mark.parametrize(
    "use",
    [
        fl.Grid.to_numpy,
        fl.Grid.to_packed,
        np.asarray,
        lambda grid: grid[:, :],
        lambda grid: grid[0:0, -(2**62) : 2**62],
        lambda grid: grid.__setitem__(np.s_[:, :], 0),
    ],
)
def test_a_vast_box_is_refused_with_advice(use):
    grid = fl.Grid([[1]], boundary="expand")
    grid[10**12, 10**12] = 1
    with pytest.raises(fl.LimitError, match=r"window.*coordinates\(\)"):
        use(grid)
    assert grid.coordinates().tolist() == [[0, 0], [10**12, 10**12]]


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        (0, "a row and a column"),
        ((0, 0, 0), "a row and a column"),
        ((0.0, 0), "integers and slices"),
        ((True, 0), "integers and slices"),
        (([0, 1.5], 0), "integers and slices"),
        (([0, 3], 0), "off a board"),
        (([0, 1], [0, 1, 2]), "do not broadcast"),
        (([True, False], 0), "mask of 2"),
        (np.ones((4, 3), bool), r"mask has shape \(4, 3\)"),
        (np.ones((3, 2), int), r"grid\[rows, columns\]"),
        (np.s_[0:1.5, 0], "integers and slices"),
        (np.s_[::0, 0], "step cannot be 0"),
        ((3, 0), "off a board"),
        ((0, -5), "off a board"),
    ],
)
def test_a_bad_index_is_an_index_error(key, cause):
    grid = fl.Grid(np.zeros((3, 4)))
    with pytest.raises(IndexError, match=cause):
        grid[key]
    with pytest.raises(fl.BoardError, match=cause):
        grid[key] = 1
    assert grid.population == 0


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (-1, "negative"),
        ([1, 1, 0.5, 1], "fractional"),
        ([1, 1, 1, 3], "state 3"),
        ([[1, 1], [1]], "ragged"),
        ("1", "integers"),
        (None, "integers"),
        (np.ones((4, 3)), r"shape \(4, 3\) to a window of shape \(3, 4\)"),
    ],
)
def test_a_bad_value_changes_nothing(value, cause):
    grid = fl.Grid(np.zeros((3, 4)), rule="B2/S/C3")
    with pytest.raises(fl.BoardError, match=cause):
        grid[:, :] = value
    assert grid.population == 0


@pytest.mark.parametrize("key", [np.zeros((4, 5), bool), np.s_[2:2, :], np.s_[:, 3:3]])
def test_assigning_to_no_cells_changes_nothing(key):
    grid = fl.Grid(np.ones((4, 5)))
    grid[key] = grid[key]
    assert grid.population == 20


@pytest.mark.parametrize("backend", ["auto", "packed"])
def test_an_edit_that_is_refused_changes_nothing(backend):
    grid = fl.pattern("glider", backend=backend, max_memory=500_000)
    rows, columns = np.random.default_rng(1).integers(10**6, size=(2, 3000))
    with pytest.raises(fl.LimitError):
        grid[rows, columns] = 1
    assert grid.coordinates().tolist() == fl.pattern("glider").coordinates().tolist()
