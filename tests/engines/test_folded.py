"""The packed engine's folded layout against the reference, cell for cell and generation by generation."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlife import Grid, Rule
from fastlife._base import memory
from fastlife._cells import Box
from fastlife._engines.dense import layouts
from fastlife._engines.dense.folded import plan
from fastlife._rules import resolve
from tests.engines.test_dense import LOPSIDED, check
from tests.strategies import EDGE_MODES, boundaries, radius_one_rules, random_board, shapes, surfaces


@pytest.fixture(scope="class")
def always_folded():
    with (
        mock.patch.object(layouts.Tiling, "cost", return_value=np.inf),
        mock.patch("fastlife._engines.dense.engine.layouts_for", layouts.Layouts),
    ):
        yield


def cramped(frame_lines):
    """Tiny caches and free threads, so that a modest board has many pieces, blocks and rounds."""
    limits = {
        "FRAME_LINES": frame_lines,
        "WORKER_LINES": 1,
        "THREADS_COST": 0,
        "ROUND_COST": 0,
        "MAX_DEPTH": 5,
    }
    return mock.patch.multiple(plan, data_caches=lambda: (1 << 10, 1 << 10), **limits)


@pytest.mark.usefixtures("always_folded")
class TestCells:
    @settings(max_examples=10)
    @given(shapes(40, 200), radius_one_rules(), boundaries())
    def test_any_rule_and_edges(self, shape, rule, boundary):
        check(shape, rule, boundary, (1, 7))

    @pytest.mark.parametrize("words", range(1, 65))
    def test_rows_of_each_number_of_words(self, words):
        for spare in (0, 1 + words % 62, 63):
            check((9, 64 * words - spare), "B3/S23", "wrap", (3,))

    @pytest.mark.parametrize("boundary", EDGE_MODES)
    @pytest.mark.parametrize("rule", ["B3/S23", LOPSIDED])
    def test_bands_that_are_full_short_or_empty(self, rule, boundary):
        for height in (1, 2, 7, 8, 9, 16, 17, 41, 49):
            check((height, height**2), rule, boundary, (1, 4))

    @settings(max_examples=60)
    @given(
        shapes(90, 400),
        st.sampled_from(["B3/S23", "345/2/4", "B03/S23", LOPSIDED]),
        boundaries(),
        st.integers(1, 17),
        st.integers(1, 4),
        st.integers(1, 100),
    )
    def test_any_pieces_and_rounds(self, shape, rule, boundary, generations, workers, frame_lines):
        with cramped(frame_lines):
            check(shape, rule, boundary, (generations, 2), workers)

    @settings(max_examples=80)
    @given(st.data(), shapes(30, 400), st.sampled_from(["B3/S23", "345/2/4", LOPSIDED]))
    def test_twisted_surfaces(self, data, shape, rule):
        check(shape, rule, data.draw(surfaces(shape)), (1, 70))

    def test_many_states_and_rounds(self):
        check((30, 150), "12/2/200", "wrap", (1, 140))

    @pytest.mark.parametrize("step", [-1, 1])
    def test_halos_last_a_full_round(self, step):
        """This rule slides the board a cell a generation, so a halo one row short would show."""
        rule = Rule(birth=[1], survival=[1], neighborhood=np.diag([1, 0, 0][::step]))
        board = random_board((3001, 2049))
        grid = Grid(board, rule=rule, boundary="wrap")
        assert len(grid._run.engine._layouts.folding.plan(300).frames) > 1
        assert (grid.step(300).to_numpy() == np.roll(board, 300 * step, (0, 1))).all()

    @pytest.mark.parametrize("shape", [(1, 1), (300, 100), (50, 4096)])
    def test_passes_stay_within_their_scratch(self, shape):
        engine = check(shape, "345/2/4", "wrap", (1,), workers=1)
        for depth in (1, 2, 64, 129):
            needed = engine._layouts.folding.plan(depth).scratch_words
            padded = memory.zeros((1, needed + 8192), np.uint64)
            padded[:] = 0xF00D
            engine._scratch = padded[:, 4096:]
            engine.advance(depth)
            assert (np.delete(padded, np.s_[4096 : 4096 + needed]) == 0xF00D).all()

    def test_a_stalled_pass_run_alone_gives_the_same_cells(self):
        with cramped(1000), mock.patch.object(plan.StallGuard, "run", lambda _, work: work(True)):
            engine = check((300, 1100), "B3/S23", "wrap", (20,))
        assert engine._layouts.folding.plan(20).workers == 2
        assert (150, 0) in engine.seams()

    def test_a_pass_interrupted_as_it_ends_changes_nothing(self):
        engine = check((40, 100), "B3/S23", "wrap", (1,))
        before, step = engine.cells().read(Box(0, 0, 40, 100)), engine._step_folded

        def interrupted(*arguments):
            step(*arguments)
            raise KeyboardInterrupt

        with mock.patch.object(engine, "_step_folded", interrupted), pytest.raises(KeyboardInterrupt):
            engine.advance(500)
        assert (engine.elapsed, engine.cells().read(Box(0, 0, 40, 100))) == (1, before)


@pytest.mark.parametrize(
    ("shape", "boundary", "generations", "is_folded"),
    [
        ((100, 100), "dead", 8, True),
        ((1025, 1025), "wrap", 1000, True),
        ((2049, 2049), "wrap", 1, False),
        ((100, 5000), "wrap", 1000, False),
        ((100, 100), "K100*,100", 1000, True),
        ((100, 100), "C100,100", 1000, False),
    ],
)
def test_small_and_ragged_boards_are_folded_for_passes_that_repay_it(shape, boundary, generations, is_folded):
    rule, boundary, _ = resolve("B3/S23", boundary, shape=shape)
    _, folding = layouts.Layouts(shape, rule._transition, boundary, 1).next_pass(generations)
    assert bool(folding) == is_folded
