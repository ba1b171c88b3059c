"""Every public call keeps to `max_memory`. A new call fails here until it is walked or listed as exempt."""

import contextlib
import copy
import gzip
import io
import pickle
import tracemalloc
from unittest import mock

import numpy as np
import pytest

import fastlife as fl
from fastlife._base import memory
from fastlife._run import repeats
from tests.project.test_interface import public_things

LIMIT = 4_000_000
# What the manual allows beyond the limit, and for reading a long text.
CONSTANT, TEXT_CONSTANT = 32_000_000, 150_000_000
LIMITED = {"max_memory": LIMIT}
GRIDS = {
    "board": lambda: fl.Grid.random((3900, 3900), seed=1, boundary="wrap", **LIMITED),
    "tree": lambda: fl.pattern("gosper-gun", backend="hashlife", **LIMITED).step(10**8),
}
WINDOW = 0, 0, 30_000, 30_000


def attribute(name):
    return lambda grid: getattr(grid, name)


def method(name, *arguments, **keywords):
    return lambda grid: getattr(grid, name)(*arguments, **keywords)


def with_itself(name):
    return lambda grid: getattr(grid, name)(grid)


def saving(extension):
    return method("save", f"grid.{extension}")


# For each public name, its calls on a grid.
WALKED = {
    **{f"Grid.{name}": [attribute(name)] for name in ("bbox", "population")},
    **{
        f"Grid.{name}": [method(name)]
        for name in (
            *("coordinates", "copy", "step", "stepped", "rotated", "transposed"),
            *("to_numpy", "to_packed", "to_rle", "__repr__", "__str__", "_repr_html_", "__copy__"),
        )
    },
    **{
        f"Grid.__{prefix}{name}__": [with_itself(f"__{prefix}{name}__")]
        for name in ("or", "and", "sub", "xor")
        for prefix in ("", "i")
    },
    "Grid": [fl.Grid, lambda grid: fl.Grid(grid, boundary="expand" if grid.shape else "wrap")],
    "Grid.__array__": [lambda grid: np.asarray(grid, float)],
    "Grid.__deepcopy__": [copy.deepcopy],
    "Grid.__dlpack__": [lambda grid: np.from_dlpack(grid, copy=True)],
    "Grid.__eq__": [with_itself("__eq__")],
    "Grid.__getitem__": [lambda grid: grid[0:30_000, 0:30_000]],
    "Grid.__reduce__": [pickle.dumps],
    "Grid.__setitem__": [method("__setitem__", np.s_[0:30_000, 0:30_000], 1)],
    "Grid.animate": [method("animate", 1), method("animate", 1, size=4000)],
    "Grid.cropped": [method("cropped", WINDOW)],
    "Grid.find": [lambda grid: grid.find(fl.Grid([[1]]), margin=0)],
    "Grid.fingerprint": [method("fingerprint")],
    "Grid.flipped": [method("flipped", 1)],
    "Grid.moved_to": [method("moved_to", 1, 1)],
    "Grid.save": [saving(extension) for extension in ("npz", "rle", "mc", "npy")],
    "Grid.shifted": [method("shifted", 1, 1)],
    "Grid.to_image": [method("to_image", shade="activity"), method("to_image", size=8000)],
    "activity": [lambda grid: fl.activity(grid, 2), lambda grid: fl.activity(grid, 2, lag=2)],
    "apgcode": [fl.apgcode],
    "census": [lambda grid: fl.census(grid, 8)],
    "distance": [lambda grid: fl.distance(grid, grid, 2)],
    "heat": [lambda grid: fl.heat(grid, 2)],
    "history": [lambda grid: fl.history(grid, 4)],
    "objects": [fl.objects],
    "populations": [lambda grid: fl.populations(grid, 10**7), lambda grid: fl.populations([grid] * 9, 1)],
    "settle": [lambda grid: fl.settle(grid, 8)],
    "step": [lambda grid: fl.step(grid, rule=["Life"] * 4), lambda grid: fl.step([grid] * 9)],
}
BIG = 20_000, 20_000
# For each public name that makes a grid, calls that would take far more than the limit.
MAKERS = {
    "Grid.from_coordinates": lambda: fl.Grid.from_coordinates([(0, 0)], shape=BIG, **LIMITED),
    "Grid.from_packed": lambda: fl.Grid.from_packed(
        np.broadcast_to(np.uint8(1), (20_000, 2500)), 20_000, boundary="expand", **LIMITED
    ),
    "Grid.random": lambda: fl.Grid.random(BIG, boundary="expand", **LIMITED),
    "load": lambda: fl.load(io.BytesIO(b"x=0,y=0\n" + b"999999o32$" * 99 + b"!"), **LIMITED),
    "loads": lambda: fl.loads("x=0,y=0\n99999999o!", **LIMITED),
    "pattern": lambda: fl.pattern("glider", shape=BIG, **LIMITED),
}
EXEMPT = {
    # These take neither a grid nor max_memory.
    *("kernel", "pattern_names", "soup", "soup_census", "step_inplace", "sweep", "reference", "__version__"),
    "catagolue_soup",
    # The oracle shares no code with what it checks, and takes a grid only as an array.
    "reference.step",
    # These return what the grid already knows.
    *(f"Grid.{name}" for name in ("backend", "boundary", "generation", "metadata", "noise", "rule", "shape")),
    *("Grid.verified", "Grid.__dlpack_device__"),
    # The first is walked as "Grid". A pickle is trusted, and its cells are in memory already.
    *("Grid.__init__", "Grid.__setstate__"),
}
# A rank of MPI holds its slab in a run like a grid's. The rest are no grids.
EXEMPT_CLASSES = "mpi.", "Fate", "Noise", "Rule"


@pytest.fixture(autouse=True)
def traceable(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "MAP_FROM", 1 << 60)  # tracemalloc does not see a mapping.
    monkeypatch.chdir(tmp_path)


def peak_of(call):
    tracemalloc.start()
    try:
        with contextlib.suppress(fl.LimitError, fl.BoardError, fl.PatternError):
            call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_every_public_call_is_walked_or_exempt():
    special = {
        f"Grid.{name}"
        for kind in fl.Grid.__mro__[:-1]
        for name, member in vars(kind).items()
        if callable(member) and name.startswith("_") and name.endswith("_")
    }
    names = {name for name in public_things() if not name.endswith(("Error", "Warning"))} | special
    assert {name for name in names if not name.startswith(EXEMPT_CLASSES)} == {*WALKED, *MAKERS, *EXEMPT}


@pytest.fixture(scope="module", params=GRIDS)
def grid(request):
    return GRIDS[request.param]()


@pytest.mark.filterwarnings("ignore::fastlife.FastlifeWarning")
@pytest.mark.parametrize("name", WALKED)
def test_a_call_on_a_grid_keeps_to_its_limit(grid, name):
    for call in WALKED[name]:
        first, second = grid.copy(), grid.copy()
        with contextlib.suppress(fl.LimitError, fl.BoardError, fl.PatternError):
            call(first)  # Compiling does not count.
        assert peak_of(lambda: call(second)) < LIMIT + CONSTANT  # noqa: B023


@pytest.mark.parametrize("name", MAKERS)
def test_a_grid_that_is_too_large_is_refused_within_the_limit(name):
    with pytest.raises(fl.LimitError, match=r"max_memory is 4\.00MB"):
        MAKERS[name]()
    assert peak_of(MAKERS[name]) < LIMIT + CONSTANT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "piece", "end"),
    [
        ("x=0,y=0\n", "o40b", "!"),
        ("x=0,y=0\n", "1024ob", "!"),
        ("x=1,y=1\no!\n", "ab\n", ""),
        ("", "#C ab\n", "o!"),
        ("", "0,", "1\n"),
        ("O\n", ".", "O\n"),
        ("[", "[0,1],", "[0,1]]"),
        ('#C fastlife: {"metadata": {"a": [', "{},", "{}]}}\no!"),
        ("xp2_", "yz1", ""),
    ],
)
def test_a_small_file_that_unpacks_to_much_text_is_refused_within_the_limit(start, piece, end):
    file = gzip.compress((start + piece * (20_000_000 // len(piece)) + end).encode(), 1)
    with pytest.raises(fl.LimitError):
        fl.loads(file, **LIMITED)
    assert peak_of(lambda: fl.loads(file, **LIMITED)) < LIMIT + TEXT_CONSTANT


def test_a_copy_may_have_a_higher_limit_and_a_limit_does_not_pass_to_the_left():
    grid = GRIDS["board"]()
    with pytest.raises(fl.LimitError, match=r"needs 15\.2MB, but max_memory is 4\.00MB"):
        grid.to_numpy()
    assert fl.Grid(grid, max_memory=10**8).to_numpy().sum() == grid.population
    world = fl.Grid.from_coordinates([], shape=(12_000, 12_000))
    assert (world | fl.pattern("glider", **LIMITED)).population == 5


def test_a_board_that_fills_its_limit_may_still_move_to_another_engine():
    grid = fl.pattern("acorn", shape=(11_000, 11_000), max_memory=32_000_000).step(20_000)
    assert grid._run.engine.sleeps


def test_a_run_goes_on_if_there_is_no_room_to_look_for_repeats(monkeypatch):
    monkeypatch.setattr("fastlife._run.repeats.new_mark", mock.Mock(side_effect=fl.LimitError))
    assert fl.pattern("blinker", shape=(64, 64)).step(100_001) == fl.pattern("blinker", shape=(64, 64)).step()
    assert repeats.new_mark.called


def test_a_tiny_limit_forbids_no_ordinary_call():
    grid = fl.pattern("glider", shape=(8, 8), max_memory=1000)
    assert fl.loads(grid.to_rle(), max_memory=1000) == grid
    assert max(grid.to_image().size) > 8
    assert grid.animate(4)._repr_html_()
    assert fl.populations(grid, 4).tolist() == [5] * 5


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 300_000), (300_000, 4)])
def test_a_thin_board_takes_little_more_than_a_square_one(shape):
    board = fl.soup(shape, seed=1)
    for call in lambda: fl.Grid(board, noise=fl.Noise(0.9)).step(), lambda: fl.heat(board, 3):
        call()
        assert peak_of(call) < 8 * board.size + 16_000_000
