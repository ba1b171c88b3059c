"""The packed engine's strips against the reference, cell for cell and generation by generation."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlife import Grid, Rule
from fastlife._base import memory
from fastlife._cells import Bitmap, Box
from fastlife._engines.dense import layouts
from fastlife._engines.dense.engine import DenseEngine
from fastlife._engines.dense.strips import tiling
from fastlife._rules import resolve
from fastlife.reference._arrays import step_board
from tests import fakes
from tests.strategies import EDGE_MODES, boundaries, radius_one_rules, random_board, shapes, surfaces

# Each cell's next state is that of its neighbour to the north-west, so any slip at an edge or seam shows.
LOPSIDED = "MAP" + "A" * 42 + "D" + "/" * 42 + "w"


def check(shape, rule, boundary, runs, workers=2):
    rule, boundary, _ = resolve(rule, boundary, shape=shape)
    transition = rule._transition
    expected = random_board(shape, rule.states, seed=sum(shape)).astype(np.uint8)
    engine = fakes.start_engine(DenseEngine, expected, transition, boundary, workers)
    for generations in runs:
        end, counted, populations = engine.elapsed + generations, [], []
        while engine.elapsed < end:
            counted += engine.populations(end - engine.elapsed).tolist()
        for _ in range(generations):
            expected = step_board(expected, transition, boundary)
            populations.append(np.count_nonzero(expected))
        assert engine.cells().read(Box(0, 0, *shape)) == Bitmap.from_states(expected, transition.layers)
        assert counted == populations
        assert engine.cells().population() == populations[-1]  # which would count stray bits past the width
    return engine


@pytest.fixture(autouse=True, scope="module")
def never_folded():
    with (
        mock.patch.object(layouts, "can_fold", return_value=False),
        mock.patch("fastlife._engines.dense.engine.layouts_for", layouts.Layouts),
    ):
        yield


@pytest.fixture
def cramped():
    """Tiny caches and calls, so that a modest board has many strips, blocks and calls, and is streamed."""
    limits = {"CALL_LINES": 1 << 12, "WORKER_LINES": 1, "data_caches": lambda: (1 << 10, 1 << 10)}
    with mock.patch.multiple(tiling, **limits):
        yield


@settings(max_examples=15)
@given(shapes(40, 200), radius_one_rules(), boundaries())
def test_any_rule_and_edges(shape, rule, boundary):
    check(shape, rule, boundary, (1, 7))


@settings(max_examples=40)
@given(
    shapes(12, 9000),
    st.sampled_from(["B3/S23", LOPSIDED]),
    boundaries(),
    st.integers(1, 14),
    st.integers(1, 4),
)
def test_any_width(shape, rule, boundary, generations, workers):
    check(shape, rule, boundary, (generations,), workers)


@pytest.mark.parametrize("boundary", EDGE_MODES)
@pytest.mark.parametrize(
    "width",
    [1, 2, 63, 64, 65, 511, 512, 513, 1023, 1024, 1025, 1536, 2048, 2049, 3072, 4095, 4096, 4097, 7936, 8065],
)
def test_widths_round_each_word_line_and_strip(width, boundary):
    check((5, width), "B3/S23", boundary, (1, 8))


@pytest.mark.parametrize("boundary", EDGE_MODES)
@pytest.mark.parametrize("height", [1, 2, 3])
def test_boards_thinner_than_a_pass_is_deep(height, boundary):
    check((height, 600), LOPSIDED, boundary, (1, 2, 70))


@pytest.mark.parametrize("rule", ["B36/S23", "345/2/4", "B03/S23", "B2/S34H"])
@pytest.mark.parametrize("boundary", ["dead", "wrap", ("reflect", "mirror")])
def test_many_strips_blocks_calls_and_workers(cramped, rule, boundary):
    engine = check((90, 8200), rule, boundary, (1, 3, 8), workers=3)
    assert len(engine.seams()) > 3


@pytest.mark.slow
@pytest.mark.parametrize("rule", [LOPSIDED, "345/2/4"])
@pytest.mark.parametrize("boundary", ["dead", "wrap"])
def test_shallow_passes_over_very_long_rows(rule, boundary):
    check((21, 200_003), rule, boundary, (1, 5))


def test_a_shallow_pass_keeps_rows_whole_on_a_small_cache():
    shape = 64, 50_000
    rule, boundary, _ = resolve("B3/S23", "wrap", shape=shape)
    with mock.patch.object(tiling, "data_caches", return_value=(32 << 10, 32 << 20)):
        (runs,) = tiling.Tiling(shape, rule._transition, boundary, workers=1).plan(1).calls
    assert runs.shape[:2] == (1, 1)


@pytest.mark.parametrize("step", [-1, 1])
def test_halos_last_a_full_pass(step):
    """This rule slides the board a cell a generation, so a halo one cell short would show."""
    weights = np.diag([1, 0, 0][::step])
    board = random_board((700, 8001))
    grid = Grid(board, rule=Rule(birth=[1], survival=[1], neighborhood=weights), boundary="wrap")
    assert grid._run.engine.depth == 64
    assert (grid.step(64).to_numpy() == np.roll(board, 64 * step, (0, 1))).all()


@pytest.mark.parametrize("height", [1, 2, 3, 31, 32, 33, 70, 331])
def test_a_run_all_round_a_torus(height):
    check((height, 4100), "345/2/4" if height % 2 else "B3/S23", "wrap", (1, 2, 30), workers=1)


def test_many_states_in_woven_rows():
    check((30, 4200), "12/2/200", "wrap", (1, 9))


@settings(max_examples=80)
@given(
    st.data(),
    shapes(20, 140) | st.integers(1, 140).map(lambda side: (side, side)),
    st.sampled_from(["B3/S23", "345/2/4", LOPSIDED]),
    st.integers(1, 3),
)
def test_twisted_surfaces(data, shape, rule, workers):
    check(shape, rule, data.draw(surfaces(shape)), (3, 70), workers)


@pytest.mark.parametrize(
    "surface",
    ["K5000*,30", "K5000*+1,30", "K5000,30*+1", "C5000,30", "T5000+77,30", "T5000,30-7", "C1024,30", "S1100"],
)
def test_twisted_surfaces_of_many_strips(cramped, surface):
    shape = resolve("Life", surface)[2]
    assert check(shape, "345/2/4", surface, (3, 40), workers=3).depth >= tiling.DEEP


@pytest.mark.parametrize(
    ("rule", "surface", "is_deep"),
    [
        ("B2-a/S12", "S40", True),
        ("B2/S34H", "K40*,40", False),
        ("B2/S34H", "T40+3,40", True),
        (LOPSIDED, "C40,40", False),
        ("WireWorld", "K40,40*", False),
    ],
)
def test_only_a_symmetric_rule_has_deep_flipped_halos(rule, surface, is_deep):
    assert (check((40, 40), rule, surface, (9,)).depth > 1) == is_deep


def test_an_interrupted_pass_changes_nothing(cramped):
    engine = check((90, 8200), "B3/S23", "wrap", (1,))
    before = engine.cells().read(Box(0, 0, 90, 8200))
    with (
        mock.patch("fastlife._engines.dense.engine.run_pass", side_effect=[None, KeyboardInterrupt]),
        pytest.raises(KeyboardInterrupt),
    ):
        engine.advance(20)
    assert engine.elapsed == 1
    assert engine.cells().read(Box(0, 0, 90, 8200)) == before


@pytest.mark.parametrize("shape", [(300, 100), (900, 4096), (200, 20_000), (40, 200_003)])
def test_passes_stay_within_their_scratch(shape):
    engine = check(shape, "B3/S23", "wrap", (1,), workers=1)
    for depth in (1, 2, 5, 6, engine.depth):
        needed = engine._tiling.plan(depth).scratch_words
        engine._scratch = memory.zeros((1, needed + 4096), np.uint64)
        engine._scratch[0, needed:] = 0xF00D
        engine.advance(depth)
        assert (engine._scratch[0, needed:] == 0xF00D).all()


@pytest.mark.parametrize("width", [2048, 2101])
def test_large_boards_pack_unpack_and_count_as_numpy_does(width):
    board = random_board((4101, width)).astype(np.uint8) * np.uint8(128)
    board.flags.writeable = False
    grid = Grid(board)
    assert np.array_equal(grid.to_packed(), np.packbits(board, axis=1, bitorder="little"))
    assert np.array_equal(grid[7:, :], board[7:] != 0)
    assert grid.population == np.count_nonzero(board)


def test_a_stalled_pass_run_alone_gives_the_same_cells():
    with mock.patch.object(tiling.StallGuard, "run", lambda _, work: work(True)):
        engine = check((300, 1100), "B3/S23", "wrap", (20,))
    assert engine._tiling.plan(20).guard
