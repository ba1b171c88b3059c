import copy
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._base import progress as _progress
from tests import fakes
from tests.strategies import random_board

BRAIN = "B2/S/C3"
BOARD = random_board((9, 70))
backends = pytest.mark.parametrize("backend", fakes.BACKENDS)
spaces = pytest.mark.parametrize("boundary", ["wrap", "expand"])


def test_defaults():
    grid = fl.Grid(BOARD)
    assert (grid.rule, grid.boundary, grid.backend) == (fl.Rule("B3/S23"), "dead", "packed")
    assert (grid.shape, grid.generation, grid.verified, grid.metadata) == ((9, 70), 0, 0, {})
    assert (
        repr(grid) == f"<Grid B3/S23, shape (9, 70), boundary 'dead', generation 0, population {BOARD.sum()}>"
    )
    for plane in fl.pattern("glider"), fl.loads("3o!"):
        assert (plane.boundary, plane.shape) == ("expand", None)


@pytest.mark.parametrize(
    ("arguments", "boundary"),
    [
        ({"boundary": "torus"}, "wrap"),
        ({"boundary": ["mirror", "dead"]}, ("mirror", "dead")),
        ({"rule": "life:T70,9"}, "wrap"),
        ({"rule": "life:K70*,9"}, "K70*,9"),
    ],
)
def test_the_rule_and_boundary_of_a_grid_make_it_again(arguments, boundary):
    grid = fl.Grid(BOARD, **arguments)
    assert (str(grid.rule), grid.boundary) == ("B3/S23", boundary)
    assert fl.Grid(BOARD, rule=grid.rule, boundary=grid.boundary) == grid


@backends
@spaces
def test_population_bbox_and_coordinates_describe_the_cells(backend, boundary):
    board = np.pad(random_board((30, 90), 3), ((7, 3), (66, 5)))
    grid = fl.Grid(board, rule=BRAIN, boundary=boundary, backend=backend).step()
    want = fl.reference.step(board, rule=BRAIN)
    places = np.argwhere(want)
    top, left, bottom, right = (*places.min(axis=0).tolist(), *(places.max(axis=0) + 1).tolist())
    assert grid.population == len(places)
    assert grid.bbox == (top, left, bottom, right)
    assert {type(number) for number in (*grid.bbox, grid.population, grid.generation)} == {int}
    assert_array_equal(grid.coordinates(), places, strict=True)
    assert_array_equal(grid.to_numpy(), want if grid.shape else want[top:bottom, left:right], strict=True)


@backends
@spaces
def test_an_empty_grid(backend, boundary):
    grid = fl.Grid(np.pad([[1]], 1), boundary=boundary, backend=backend).step(3)
    assert (grid.population, grid.bbox, grid.generation) == (0, None, 3)
    assert grid.coordinates().shape == (0, 2)
    assert grid.to_numpy().shape == (grid.shape or (0, 0))


@backends
@spaces
def test_generations_add_up(backend, boundary):
    grid = fl.Grid(BOARD, boundary=boundary, backend=backend)
    whole = grid.copy().step(8)
    assert grid.step().step(0).step(np.int8(2)).step(5) is grid
    assert grid.generation == whole.generation == 8
    assert grid == whole


@pytest.mark.parametrize("generations", [-1, 1.5, "2", None, True])
def test_a_bad_generation_count_changes_nothing(generations):
    grid = fl.Grid(BOARD)
    with pytest.raises(fl.BoardError, match="generations"):
        grid.step(generations)
    assert grid.generation == 0
    assert grid == fl.Grid(BOARD)


@backends
def test_a_grid_shares_no_memory_with_arrays(backend):
    board = BOARD.copy()
    grid = fl.Grid(board, backend=backend)
    for array in board, grid.to_numpy(), np.asarray(grid), grid[:, :], grid.to_packed():
        array[...] = 0
    assert_array_equal(grid.to_numpy(), BOARD)
    assert np.asarray(grid, float).dtype == float
    with pytest.raises(ValueError, match="always a copy"):
        np.asarray(grid, copy=False)


@backends
@spaces
def test_a_random_grid_is_the_soup_of_its_seed(backend, boundary):
    grid = fl.Grid.random((40, 70), 0.3, boundary=boundary, backend=backend)
    assert grid.metadata["density"] == 0.3
    assert_array_equal(grid[0:40, 0:70], fl.soup((40, 70), 0.3, seed=grid.metadata["seed"]))


@backends
@pytest.mark.parametrize("width", [1, 7, 8, 63, 64, 65])
def test_packed_bits_are_those_of_packbits(backend, width):
    board = random_board((5, width))
    bits = np.packbits(board, axis=-1, bitorder="little")
    assert_array_equal(fl.Grid(board, backend=backend).to_packed(), bits, strict=True)
    padded_with_ones = ~np.packbits(board == 0, axis=-1, bitorder="little")
    grid = fl.Grid.from_packed(np.asfortranarray(padded_with_ones), width, backend=backend)
    assert grid.population == board.sum()
    assert_array_equal(grid.to_numpy(), board)


@spaces
def test_packed_states_have_a_plane_for_each_bit(boundary):
    grid = fl.Grid(random_board((40, 70), 3), rule=BRAIN, boundary=boundary).step()
    states, bits = grid.to_numpy(), grid.to_packed()
    assert_array_equal(bits, np.packbits([states & 1, states & 2], axis=-1, bitorder="little"))
    assert_array_equal(fl.Grid.from_packed(bits, states.shape[1], rule=BRAIN, boundary=boundary), states)


@pytest.mark.parametrize(
    ("bits", "width", "rule", "cause"),
    [
        (np.ones((2, 2), np.uint8), 17, None, "packs into 3 bytes"),
        (np.ones((2, 2), np.uint8), 0, None, "width must be at least 1"),
        (np.ones((2, 2), int), 16, None, "uint8 array"),
        (np.ones(2, np.uint8), 16, None, "uint8 array"),
        (np.ones((2, 2, 2), np.uint8), 16, None, "2 planes"),
        (np.ones((2, 2, 2), np.uint8), 16, BRAIN, "state 3"),
    ],
)
def test_bad_packed_bits_are_refused(bits, width, rule, cause):
    with pytest.raises(fl.BoardError, match=cause):
        fl.Grid.from_packed(bits, width, rule=rule)


@backends
@spaces
@pytest.mark.parametrize("duplicate", [fl.Grid.copy, copy.copy, copy.deepcopy])
def test_a_copy_is_independent(duplicate, backend, boundary):
    grid = fl.Grid(BOARD, boundary=boundary, backend=backend).step(3)
    grid.metadata["comments"] = ["kept"]
    cells, twin = grid.to_numpy(), duplicate(grid)
    assert twin == grid
    assert (twin.generation, twin.backend, twin.metadata) == (3, backend, grid.metadata)
    twin[0:9, 0:9] = 1
    twin.step().metadata["comments"].clear()
    assert (grid.generation, grid.metadata) == (3, {"comments": ["kept"]})
    assert_array_equal(grid.to_numpy(), cells)


def test_a_grid_made_from_a_grid_takes_what_the_arguments_do_not_say():
    source = fl.Grid.random((20, 30), seed=1, rule="highlife", boundary="wrap").step(5)
    grid = fl.Grid(source, backend="uint8")
    assert grid == source
    assert (grid.generation, grid.metadata, grid.backend) == (5, source.metadata, "uint8")
    assert fl.Grid(source, rule="life") == fl.Grid(source.to_numpy(), boundary="wrap")
    assert_array_equal(fl.Grid(source, boundary="expand").coordinates(), source.coordinates())


def test_a_plane_given_edges_becomes_its_bounding_box():
    plane = fl.pattern("glider").step(401)
    assert fl.Grid(plane, boundary="wrap") == fl.Grid(plane.to_numpy(), boundary="wrap")
    with pytest.raises(fl.BoardError, match="empty plane"):
        fl.Grid(fl.Grid([[0]], boundary="expand"), boundary="dead")


@backends
@spaces
def test_cells_are_checked_against_a_new_rule_as_an_array_would_be(backend, boundary):
    def grid(cells, rule):
        return fl.Grid(cells, rule=rule, boundary=boundary, backend=backend)

    for board in BOARD * 3, BOARD * 0:
        assert grid(grid(board, "/2/4"), "life") == grid(board, "life")
        assert grid(grid(board, "/2/4"), "/2/9") == grid(board, "/2/9")
    with pytest.raises(fl.BoardError, match="state 3"):
        grid(grid(BOARD * 3, "/2/4"), BRAIN)


def test_equal_grids_have_the_same_cells_place_rule_and_edges():
    blinker = fl.pattern("blinker")
    assert blinker == fl.pattern("blinker", backend="reference").step(2)
    assert blinker != fl.pattern("blinker").step()
    assert blinker != fl.pattern("blinker", rule="highlife")
    assert fl.pattern("glider") != fl.pattern("glider").step(4)
    grid, edited = fl.Grid(BOARD), fl.Grid(BOARD)
    edited[-1, -1] = 1 - edited[-1, -1]
    for other in edited, fl.Grid(BOARD, boundary="wrap"), fl.Grid(np.pad(BOARD, (0, 1))), blinker, "grid":
        assert grid != other


@pytest.mark.parametrize("use", [hash, iter])
def test_a_grid_is_neither_hashable_nor_iterable(use):
    with pytest.raises(TypeError):
        use(fl.Grid(BOARD))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"board": [BOARD, BOARD]}, "not a stack"),
        ({"rule": ["life", "highlife"]}, "a rule is a string"),
        ({"boundary": ("wrap", "expand")}, "cylinders"),
        ({"threads": 1.5}, "threads"),
        ({"max_memory": 0}, "max_memory"),
        ({"max_memory": "1GB"}, "max_memory"),
    ],
)
def test_a_bad_setting_is_named(arguments, cause):
    with pytest.raises(fl.FastlifeError, match=cause):
        fl.Grid(**{"board": BOARD, **arguments})


@backends
@spaces
def test_a_grid_that_cannot_fit_is_refused_at_once(backend, boundary):
    with pytest.raises(fl.LimitError, match="of memory is available"):
        fl.Grid.random((10**9, 10**9), boundary=boundary, backend=backend)
    with pytest.raises(fl.LimitError, match=r"max_memory is 1\.00MB"):
        fl.Grid.random((4000, 4000), boundary=boundary, backend=backend, max_memory=10**6)


def test_a_packed_board_fits_in_little_over_two_bits_a_cell():
    assert fl.Grid.random((2048, 2048), 1, max_memory=int(2048 * 2048 * 2.2 / 8)).population == 2048 * 2048


@spaces
def test_threads_take_turns_with_one_grid(boundary):
    grid = fl.Grid.random((300, 300), seed=1, boundary=boundary)
    want = grid.copy().step(4 * 20 * 3)
    threads = [threading.Thread(target=lambda: [grid.step(3) for _ in range(20)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert grid.generation == want.generation
    assert grid == want


@spaces
def test_a_progress_bar_is_shown_on_request_and_only_for_a_long_run(boundary, capsys, monkeypatch):
    grid = fl.Grid(BOARD, boundary=boundary)
    monkeypatch.setattr(_progress, "_DELAY_SECONDS", 3600)
    grid.step(200, progress=True)
    monkeypatch.setattr(_progress, "_DELAY_SECONDS", 0)
    grid.step(200)
    assert capsys.readouterr() == ("", "")
    grid.step(200, progress=True)
    shown = capsys.readouterr()
    assert "/200" in shown.err
    assert not shown.out
