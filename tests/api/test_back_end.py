"""The calls that other programs make most: stacks, lists of grids, soups and tensors."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._cli import main
from tests import strategies
from tests.strategies import random_board


class Tensor:
    """What a framework's tensor looks like from outside."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def glider(**options):
    return fl.pattern("glider", shape=(8, 8), **{"boundary": "wrap", **options})


def test_a_list_of_grids_keeps_their_rules_and_edges():
    a, b = glider(), glider(rule="B36/S125")
    assert fl.settle([a, a], 100).period.tolist() == [32, 32]
    assert_array_equal(fl.step([[a], (b,)], 20)[:, 0], [fl.step(a, 20), fl.step(b, 20)])
    assert_array_equal(fl.populations([a, b], 30), [fl.populations(a, 30), fl.populations(b, 30)])
    assert_array_equal(fl.history([a, b], 30), [fl.history(a, 30), fl.history(b, 30)])
    assert_array_equal(fl.step([a, b], 20, rule="life"), [fl.step(a, 20)] * 2)


@pytest.mark.parametrize("other", [glider(boundary="dead"), glider().to_numpy()], ids=["grid", "array"])
def test_differing_edges_are_an_error_unless_the_call_names_some(other):
    with pytest.raises(fl.BoardError, match="'dead' and 'wrap': pass boundary="):
        fl.step([glider(), other])
    assert_array_equal(fl.step([glider(), other], 32, boundary="wrap"), [glider()] * 2)


def test_grids_on_the_plane_stay_there_except_in_step():
    names = ["glider", "r-pentomino", "acorn"]
    grids = [fl.pattern(name) for name in names]
    assert fl.settle(grids[:2], 2000).lifespan.tolist() == [0, 1103]
    assert fl.populations(grids, 5206, every=5206)[:, 1].tolist() == [5, 116, 633]
    assert fl.settle(grids[0], 10, rule=["life", "B/S"]).period.tolist() == [4, 1]
    with pytest.raises(fl.BoardError, match="stepped"):
        fl.step(grids[:2], 3)


@pytest.mark.parametrize("call", [fl.step, fl.step_inplace, fl.populations, fl.settle])
@pytest.mark.parametrize("shape", [(2, 5, 5, 1), (5, 5, 1)])
def test_a_last_axis_of_channels_is_refused(call, shape):
    with pytest.raises(fl.BoardError, match=r"pass board\[\.\.\., 0\]"):
        call(np.zeros(shape, np.uint8), 1)


@pytest.mark.parametrize("kind", [int, bool, float])
def test_a_mask_of_counts_is_refused(kind):
    with pytest.raises(fl.RuleError, match=r"not a mask: for this one, pass birth=\[3\]"):
        fl.Rule(birth=np.array([0, 0, 0, 1, 0, 0, 0, 0, 0], kind), survival=[2, 3])
    assert str(fl.Rule(birth=[0, 1], survival=[1])) == "B01/S1"


@settings(max_examples=25)
@given(st.data(), st.sampled_from(["life", "345/2/4", "B2-a/S12"]), st.integers(1, 4))
def test_small_stacks_of_any_dtype(data, rule, generations):
    shape = data.draw(strategies.shapes(9, 70).filter(lambda shape: shape[1] > 1))
    boundary = data.draw(strategies.boundaries() | strategies.surfaces(shape))
    dtype = data.draw(st.sampled_from([np.uint8, np.int64, np.float32]))
    boards = random_board((2, 3, *shape), fl.Rule(rule).states).astype(dtype)
    expected = fl.reference.step(boards, generations, rule=rule, boundary=boundary)
    assert_array_equal(
        fl.step(boards, generations, rule=rule, boundary=boundary), expected.astype(dtype), strict=True
    )
    fl.step(boards, generations, rule=rule, boundary=boundary, out=boards[::-1])
    assert_array_equal(boards[::-1], expected)


@pytest.mark.parametrize("backend", ["auto", "uint8"])
def test_a_count_for_each_board(backend):
    boards, rules, counts = random_board((4, 1, 9, 9)) * 7, ["life", "B36/S125"], [[0], [5], [16], [7]]
    result = fl.step(boards, counts, rule=rules, boundary="wrap", backend=backend, verify=True)
    for row, column in np.ndindex(4, 2):
        board = fl.reference.step(boards[row, 0] > 0, counts[row][0], rule=rules[column], boundary="wrap")
        assert_array_equal(result[row, column], board)
    assert_array_equal(fl.step(glider(), range(3)), fl.history(glider(), 2))


def test_the_transients_give_the_settled_boards():
    soups = fl.soup((600, 8, 8), seed=1)
    fates = fl.settle(soups, 2000, boundary="wrap")
    settled = fl.step(soups, fates.transient, boundary="wrap")
    assert not fl.settle(settled, 2000, boundary="wrap").transient.any()
    assert_array_equal(settled.sum(axis=(1, 2)), fates.population)
    table = pd.DataFrame(fates.to_records())
    assert list(table) == ["settled", "transient", "period", "lifespan", "population", "down", "across"]
    assert_array_equal(table["period"], fates.period)


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        ([3, -1], r"board \[1\].*not settled"),
        ([3, 0.5], r"board \[1\]"),
        ([True, True], r"board \[0\]"),
        ([1, 2, 3], "broadcast"),
        ([[1], [2, 3]], "broadcast"),
    ],
)
def test_a_bad_count_names_its_board(counts, cause):
    with pytest.raises(fl.BoardError, match=cause):
        fl.step(np.zeros((2, 3, 3)), counts)


@pytest.mark.parametrize("shape", [(5, 7, 70), (2, 3, 4, 32), (0, 3, 3), (3, 2100, 4100)])
def test_a_stack_with_one_seed_is_a_tall_soup(shape):
    stack = fl.soup(shape, 0.3, seed=9)
    assert stack.shape == shape
    assert not stack.size or np.array_equal(
        stack.ravel(), fl.soup((stack.size // shape[-1], shape[-1]), 0.3, seed=9).ravel()
    )


def test_seeds_and_densities_broadcast():
    stack = fl.soup((4, 9), [[0.2], [0.7]], seed=[5, 2**64 - 1, 5])
    assert_array_equal(stack, [[fl.soup((4, 9), d, seed=s) for s in (5, 2**64 - 1, 5)] for d in (0.2, 0.7)])
    assert_array_equal(fl.soup((2, 4, 9), np.array([0.2, 0.7]), seed=5)[1], fl.soup((8, 9), 0.7, seed=5)[4:])
    for arguments, cause in ({"seed": [1, 2]}, "broadcast"), ({"density": [0, 1, 2]}, "density"):
        with pytest.raises(fl.BoardError, match=cause):
            fl.soup((3, 4, 9), **arguments)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="DLPack gives read-only arrays")
@pytest.mark.parametrize("shape", [(9, 40), (3, 9, 40)])
@pytest.mark.parametrize("generations", [1, 300])
def test_tensors_are_written_in_place(shape, generations):
    board = random_board(shape).astype(np.float32)
    expected, out = fl.step(board, generations), np.empty(shape, np.int16)
    tensor = Tensor(out)
    assert fl.step(Tensor(board), generations, out=tensor) is tensor
    fl.step_inplace(Tensor(board), generations)
    assert_array_equal([out, board], [expected] * 2)
    out.flags.writeable = False
    with pytest.raises(fl.BoardError, match="read-only"):
        fl.step(board, out=Tensor(out))


def test_a_grid_is_exported_as_a_copy():
    assert_array_equal(np.from_dlpack(glider()), glider().to_numpy(), strict=True)
    with pytest.raises(BufferError, match="always a copy"):
        np.from_dlpack(glider(), copy=False)


def test_a_grid_from_coordinates():
    far = fl.pattern("acorn").step(300)
    far[-(2**61), 2**61] = 1
    assert fl.Grid.from_coordinates(far.coordinates()) == far
    pairs = (tuple(pair) for pair in glider().coordinates().tolist() * 2)
    assert fl.Grid.from_coordinates(pairs, shape=(8, 8), boundary="periodic") == glider()
    assert fl.Grid.from_coordinates([], rule="B2/S/C3:T5,4").shape == (4, 5)


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        ([(0, 0), (0, -1)], {"shape": (3, 3)}, r"\(0, -1\) is off a board"),
        ([(0, 0)], {"boundary": "wrap"}, "need a shape"),
        ([(0, 0)], {"boundary": "expand", "shape": (3, 3)}, "has no shape"),
        ([(0, 0.5)], {}, "pairs of integers"),
        ([(0, 0, 1)], {}, "pairs of integers"),
        (7, {}, "pairs of integers"),
    ],
)
def test_bad_coordinates_are_refused(cells, options, cause):
    with pytest.raises(fl.BoardError, match=cause):
        fl.Grid.from_coordinates(cells, **options)


def test_whole_floats_are_counts_while_they_are_exact():
    assert glider().step(1e3).step(np.float32(2)).generation == 1002
    for inexact in 1e23, float("inf"), float("nan"), 0.5:
        with pytest.raises(fl.BoardError, match="must be an integer"):
            glider().step(inexact)


def test_every_pattern_name_loads():
    assert {"glider", "acorn"} < set(fl.pattern_names())
    assert all(fl.pattern(name).population for name in fl.pattern_names())


def test_the_defaults_of_a_sweep_are_the_commands(capsys):
    assert main(["sweep", "--size", "32"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(table.iloc[:, :7], pd.DataFrame(fl.sweep()), check_dtype=False)


def test_an_output_whose_cells_overlap_is_refused():
    out = np.lib.stride_tricks.as_strided(np.zeros(4, np.uint8), (4, 4), (0, 1))
    with pytest.raises(fl.BoardError, match="overlap"):
        fl.step(np.ones((4, 4)), out=out)
