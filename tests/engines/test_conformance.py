"""What every engine must do, in each of its spaces. Each row of the table is tested by being there."""

import pickle
import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._engines import Problem
from fastlife._engines.base.problem import BOARD, PLANE, SURFACE
from fastlife._planning.table import ENGINES
from fastlife._rules import resolve
from fastlife._run.sampler import count_populations
from fastlife.reference._arrays import step_board, step_interior
from tests import fakes
from tests.strategies import random_board, random_table

SHAPE = 21, 70
BOUNDARIES = {
    BOARD: ["dead", ("wrap", "mirror"), ("reflect", "wrap")],
    SURFACE: ["K70*,21"],
    PLANE: ["expand"],
}
RULES = ["B3/S23", "B2/S/C3", "B0123478/S01234", "R2,C2,S5-9,B7-8,NN"]
# One with a circuit, and one of 256 states that is too intricate to have one.
TABLES = [fl.Rule("WireWorld"), random_table(0, 256, "vonNeumann", "rotate4", lines=7, catches_all=True)]
# On the plane, the model is a board with this margin of background, which no test's pattern crosses.
MARGIN = 40


def cases(rules):
    for kind in ENGINES:
        for boundary in (each for space in kind.max_radius for each in BOUNDARIES[space]):
            for rule in rules:
                chosen, edges, _ = resolve(rule, boundary)
                if not kind.refusal(Problem(chosen._transition, edges, None if edges.unbounded else SHAPE)):
                    yield pytest.param((kind, rule, boundary), id=f"{kind.__name__}-{rule}-{boundary}")


every_rule = pytest.mark.parametrize("pair", list(cases(RULES + TABLES)), indirect=True)
life = pytest.mark.parametrize("pair", list(cases(RULES[:1])), indirect=True)


class Pair:
    """A grid on one engine, and an array that the reference steps beside it."""

    def __init__(self, kind, rule, boundary):
        self.kind, self.rule, self.boundary = kind, fl.Rule(rule), boundary
        board = random_board(SHAPE, self.rule.states)
        self.grid = fl.Grid(board, rule=rule, boundary=boundary)
        self.margin = MARGIN if boundary == "expand" else 0
        self.model, self.generation = np.pad(board, self.margin), 0

    def step_model(self, generations):
        transition, edges = self.rule._transition, resolve(self.rule, self.boundary)[1]
        for _ in range(generations):
            if self.margin:
                before, after = (np.uint8(transition.background(self.generation + n)) for n in (0, 1))
                self.model = step_interior(np.pad(self.model, self.rule.radius) ^ before, transition) ^ after
            else:
                self.model = step_board(self.model, transition, edges)
            self.generation += 1

    def step(self, generations, **options):
        self.grid.step(generations, **options)
        self.step_model(generations)

    def check(self, grid=None):
        grid = grid or self.grid
        places = np.argwhere(self.model) - self.margin
        assert isinstance(grid._run.engine, self.kind)
        assert (grid.generation, grid.population) == (self.generation, len(places))
        assert grid.bbox == ((*places.min(axis=0), *places.max(axis=0) + 1) if len(places) else None)
        assert_array_equal(grid.coordinates(), places)
        start, (height, width) = -self.margin, self.model.shape
        assert_array_equal(grid[start : start + height, start : start + width], self.model)

    def edit(self, top, left, states):
        height, width = states.shape
        self.grid[top : top + height, left : left + width] = states
        self.model[top + self.margin :, left + self.margin :][:height, :width] = states


@pytest.fixture
def pair(request):
    with fakes.table(request.param[0]):
        yield Pair(*request.param)


@every_rule
def test_cells_follow_the_reference(pair):
    for generations in 0, 1, 2, 9:
        pair.step(generations)
        pair.check()


@every_rule
def test_windows_and_edits_at_odd_and_even_generations(pair):
    for top, left in (0, 0), (5, 60), (17, 31):
        pair.step(1)
        pair.edit(top, left, random_board((4, 10), pair.rule.states, seed=left))
        pair.check()
        assert_array_equal(
            pair.grid[3:20:2, 69:2:-7], pair.model[pair.margin :, pair.margin :][3:20:2, 69:2:-7]
        )
    pair.step(4)
    pair.check()


@every_rule
def test_single_cells_and_lists_of_them(pair):
    rows, columns = np.random.default_rng(1).integers(0, SHAPE, (50, 2)).T
    model = rows + pair.margin, columns + pair.margin
    for state in sorted({0, 1, pair.rule.states // 2, pair.rule.states - 1}):
        pair.step(1)
        assert_array_equal(pair.grid[rows, columns], pair.model[model])
        pair.grid[rows, columns] = pair.model[model] = (np.arange(50) + state) % pair.rule.states
        pair.grid[20, 63] = pair.model[20 + pair.margin, 63 + pair.margin] = state
        pair.check()
    pair.step(2)
    pair.check()


@life
def test_an_edit_wakes_a_grid_that_has_died(pair):
    pair.edit(0, 0, np.zeros(SHAPE, np.uint8))
    pair.step(50)
    pair.check()
    pair.edit(9, 62, np.ones((1, 3), np.uint8))
    pair.step(3)
    pair.check()


@every_rule
@pytest.mark.parametrize("duplicate", [fl.Grid.copy, fl.Grid, lambda grid: pickle.loads(pickle.dumps(grid))])
def test_copies_and_pickles_go_on_alone(pair, duplicate):
    pair.step(3)
    twin = duplicate(pair.grid)
    assert twin == pair.grid
    pair.grid[0:9, 0:9] = 0
    assert twin != pair.grid
    pair.step_model(4)
    pair.check(twin.step(4))


@pytest.mark.slow
@every_rule
@pytest.mark.filterwarnings("ignore:.*under a B0 rule")
@pytest.mark.parametrize("extension", [".npz", ".rle"])
def test_a_run_goes_on_from_a_file(pair, extension, tmp_path):
    pair.step(3)
    pair.grid.save(tmp_path / f"grid{extension}")
    pair.step_model(2)
    pair.check(fl.load(tmp_path / f"grid{extension}").step(2))


@life
def test_a_shaded_picture_is_that_of_the_cells(pair):
    pair.step(3)
    picture = pair.grid.to_image(window=(0, 0, *SHAPE), size=16)
    with fakes.table(*ENGINES):
        board = fl.Grid(pair.model[pair.margin :, pair.margin :][: SHAPE[0], : SHAPE[1]], backend="reference")
    assert picture == board.to_image(size=16)


@every_rule
def test_populations_are_counted_at_every_generation(pair):
    counts = count_populations(pair.grid._run, 7)
    for count in counts[:-1]:
        assert count == np.count_nonzero(pair.model)
        pair.step_model(1)
    assert counts[-1] == np.count_nonzero(pair.model)
    pair.check()


@every_rule
def test_verification_passes_a_sound_run(pair):
    pair.step(7, verify=True)
    pair.check()
    assert pair.grid.verified > 0


@life
def test_verification_names_a_wrong_cell(pair):
    with fakes.wrong_cell(4, 66), pytest.raises(fl.VerificationError) as caught:
        fl.Grid(pair.grid).step(1, verify=True)
    assert (caught.value.generation, caught.value.cell) == (1, (4, 66))


@life
def test_ctrl_c_leaves_a_whole_generation(pair):
    with fakes.at_generation(5, lambda: signal.default_int_handler(signal.SIGINT, None)):
        grid = fl.Grid(pair.grid)
        with pytest.raises(KeyboardInterrupt):
            grid.step(10**30)
        pair.step_model(5)
        pair.check(grid)
        pair.step_model(2)
        pair.check(grid.step(2))


@life
def test_too_little_memory_is_refused(pair):
    with pytest.raises(fl.LimitError, match="max_memory"):
        fl.Grid(pair.grid, max_memory=100).step()
