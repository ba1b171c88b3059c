"""The plane, against the reference's sets of cells and against Golly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._engines.plane import pool
from fastlife._engines.plane import pooled as plane
from fastlife._engines.reference.engine import as_mapping
from fastlife._run.sampler import count_populations
from fastlife.reference._sets import step_cells
from tests import fakes, golly, strategies
from tests.strategies import random_board

BRAIN = "B2/S/C3"
STROBING, ALWAYS_LIT = "B0123478/S01234", "B0123478/S01234678"
GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]])  # moves down and to the right
backends = pytest.mark.parametrize("backend", fakes.BACKENDS)
tile_backends = pytest.mark.parametrize("backend", ["packed", "uint8"])


def put(grid, top, left, board):
    grid[top : top + len(board), left : left + len(board[0])] = board
    return grid


def placed(board, top=0, left=0, **options):
    return put(fl.Grid([[0]], boundary="expand", **options), top, left, board)


def cells(grid):
    return as_mapping(grid._run.engine.cells())


def step_and_check(grid, generations):
    want = cells(grid)
    for generation in range(grid.generation, grid.generation + generations):
        want = step_cells(want, grid.rule._transition, generation)
    assert cells(grid.step(generations)) == want
    assert grid.population == len(want)
    if want:
        rows, columns = zip(*want, strict=True)
        assert grid.bbox == (min(rows), min(columns), max(rows) + 1, max(columns) + 1)


def tiles(grid):
    grid._run.engine.reserve()
    return grid._run.engine._pool.state[pool.TILES]


@pytest.mark.parametrize(
    "family",
    [strategies.totalistic_rules(), strategies.map_rules(), strategies.generations_rules()],
    ids=["totalistic", "map", "generations"],
)
@settings(max_examples=3)
@given(data=st.data())
def test_radius_one_rules_agree_with_the_reference(family, data):
    rule, corner = data.draw(family), data.draw(st.tuples(st.integers(-40, 8), st.integers(-40, 8)))
    for backend in "packed", "uint8":
        grid = placed(random_board((36, 36), rule.states), *corner, rule=rule, backend=backend)
        for generations in 1, 2, 3:
            step_and_check(grid, generations)


@settings(max_examples=12)
@given(rule=strategies.shaped_rules() | strategies.weighted_rules())
def test_wider_rules_agree_with_the_reference(rule):
    grid = placed(random_board((12, 12), rule.states), -5, -9, rule=rule)
    for generations in 1, 3:
        step_and_check(grid, generations)


@pytest.mark.parametrize("radius", [7, 8, 15, 16])
def test_a_radius_of_up_to_half_a_tile(radius):
    # Only the farthest corners count, so growth is as fast as the radius allows.
    weights = np.zeros((2 * radius + 1,) * 2, int)
    weights[:: 2 * radius, :: 2 * radius] = [[1, 2], [4, 8]]
    rule = fl.Rule(birth=[1, 2, 4, 8, 11], survival=[0, 3, 5], neighborhood=weights)
    grid = placed(random_board((9, 9)), -4, 27, rule=rule)
    for generations in 1, 1, 5:
        step_and_check(grid, generations)


@golly.needs_bgolly
@pytest.mark.parametrize("rule", ["B3/S23", STROBING, ALWAYS_LIT, "/2/3", "R5,C0,M1,S34..58,B34..45,NM"])
def test_absolute_positions_agree_with_golly(rule):
    board, top, left = random_board((40, 40), fl.Rule(rule).states, density=0.45), -1_000_013, 999_983
    want = golly.run_cells(golly.cells_of(board, top, left), rule, 61)
    assert want
    for backend in "auto", "uint8":
        assert cells(placed(board, top, left, rule=rule, backend=backend).step(61)) == want


@golly.needs_bgolly
@tile_backends
def test_an_acorns_gliders_end_where_gollys_do(backend):
    acorn = fl.pattern("acorn", backend=backend)
    want = golly.run_cells(cells(acorn), "B3/S23", 5207)
    assert cells(acorn.step(5207)) == want


@backends
@pytest.mark.parametrize(("rule", "lit"), [(STROBING, [0, 1, 0, 1]), (ALWAYS_LIT, [1, 1, 1, 1])])
def test_b0_lists_the_cells_that_differ_from_the_background(rule, lit, backend):
    board = np.pad(random_board((12, 12)), 5)
    grid = placed(board, rule=rule, backend=backend)
    for generation, background in enumerate(lit):
        literal = fl.reference.step(board ^ lit[0], generation, rule=rule, boundary="wrap")
        assert_array_equal(grid[0:22, 0:22] ^ background, literal)
        grid = grid.step().copy()  # a new engine, at each parity


@tile_backends
@pytest.mark.parametrize("asleep_for", [1000, 1001])
@pytest.mark.parametrize("corner", [-3, -2, -1, 0, 1])
def test_an_edit_wakes_what_it_touches(corner, asleep_for, backend):
    for name in "block", "blinker":
        for row, column, state in (-1, -1, 1), (0, 1, 0), (1, 2, 1), (2, 0, 1):
            grid = placed(fl.pattern(name).to_numpy(), corner, corner, backend=backend).step(asleep_for)
            grid[corner + row, corner + column] = state
            step_and_check(grid, 1)
            step_and_check(grid, 8)


@tile_backends
@given(
    st.lists(
        st.tuples(st.integers(-8, 4), st.integers(-8, 4), strategies.boards(max_rows=4), st.integers(0, 9)),
        max_size=6,
    )
)
def test_any_mix_of_edits_and_steps(backend, script):
    grid = placed([[0]], backend=backend)
    for top, left, board, generations in script:
        step_and_check(put(grid, top, left, board), generations)


@tile_backends
def test_a_cell_that_dies_at_once_does_not_come_back(backend):
    grid = placed([[0]], backend=backend)
    for _ in range(2):
        assert [put(grid, 5, 5, [[1]]).step().population, grid.step().population] == [0, 0]
        grid.step()


@tile_backends
def test_a_glider_wakes_the_still_life_that_it_hits(backend):
    grid = placed(GLIDER, -20, -20, backend=backend)
    step_and_check(put(grid, 0, 0, np.ones((2, 2))), 150)


@tile_backends
def test_ash_sleeps_through_any_number_of_generations(backend):
    grid = put(placed([[1, 1, 1]], -1, -1, backend=backend), 31, 31, np.ones((2, 2)))
    odd = grid.copy().step()
    assert grid.step(10**30 + 1) == odd
    assert grid.generation == 10**30 + 1
    step_and_check(put(grid, 28, 28, GLIDER), 21)


@backends
@pytest.mark.parametrize("place", [10**12, 2**60, -(2**60)])
def test_distance_costs_nothing(place, backend):
    grid = put(placed(GLIDER, backend=backend, max_memory=10**6), place, -place, GLIDER).step(201)
    near = placed(GLIDER, backend="reference").step(201).coordinates()
    assert sorted(grid.coordinates().tolist()) == sorted(
        [*near.tolist(), *np.add(near, [place, -place]).tolist()]
    )


@backends
@pytest.mark.parametrize("sign", [1, -1])
def test_the_edge_of_the_plane_is_an_error_and_never_a_wrap(sign, backend):
    start = sign * (2**62 - 200)
    grid = placed(GLIDER[::sign, ::sign], 0, start, backend=backend)
    for _ in range(2):
        with pytest.raises(fl.LimitError, match=r"2\^62"):
            grid.step(1000)
    assert grid.generation > 300
    near = placed(GLIDER[::sign, ::sign]).step(grid.generation)
    assert_array_equal(grid.coordinates(), np.add(near.coordinates(), [0, start]))
    with pytest.raises(fl.LimitError, match=r"2\^62"):
        grid[0, sign * (2**62 + 1)] = 1

    grid[:, :] = 0
    step_and_check(put(grid, 0, 0, GLIDER), 9)


def test_the_tiles_behind_a_glider_are_freed():
    grid = placed(GLIDER, max_memory=10**6).step(400_000)
    assert grid.bbox == (100_000, 100_000, 100_003, 100_003)
    assert tiles(grid) < 2 * plane.SPARE_TILES


@tile_backends
def test_the_tiles_of_a_pattern_that_has_died_are_freed(backend):
    grid = fl.Grid.random((1000, 1000), 0.001, seed=1, boundary="expand", backend=backend)
    assert tiles(grid) > 500
    assert grid.step(100).population == 0
    assert tiles(grid) == 1


@tile_backends
def test_tidying_at_any_moment_changes_nothing(backend, monkeypatch):
    monkeypatch.setattr(plane, "SPARE_TILES", 1)
    monkeypatch.setattr(plane, "TILES_PER_MOVE", 3)
    monkeypatch.setattr(plane, "VISITS_PER_TIDY", 1)
    grid = fl.pattern("r-pentomino", backend=backend)
    for generations in range(25):
        step_and_check(grid, generations)


@pytest.mark.slow
@backends
def test_runaway_growth_ends_in_a_limit_error_at_a_whole_generation(backend):
    seeds = random_board((8, 8))
    grid = placed(seeds, rule="B12/S", backend=backend, max_memory=600_000)
    with pytest.raises(fl.LimitError, match="max_memory is 600kB"):
        grid.step(10**9)
    reach = grid.generation
    assert reach > 10
    assert_array_equal(
        grid[-reach : 8 + reach, -reach : 8 + reach], fl.step(np.pad(seeds, reach), reach, rule="B12/S")
    )


def test_max_memory_counts_both_pools_of_a_move(monkeypatch):
    held = []

    def move_tiles(old, tiles, new, move=plane.move_tiles):
        held.append(sum(array.nbytes for array in (*old, *new)))
        move(old, tiles, new)

    monkeypatch.setattr(plane, "move_tiles", move_tiles)
    with pytest.raises(fl.LimitError, match="max_memory"):
        placed(random_board((8, 8)), rule="B12/S", backend="packed", max_memory=600_000).step(10**9)
    assert 400_000 < max(held) <= 600_000


def test_a_write_that_does_not_fit_changes_nothing():
    grid = placed(GLIDER, max_memory=10**6).step()
    with pytest.raises(fl.LimitError, match="max_memory"):
        grid[-1000:1000, -1000:1000] = 1
    assert grid == placed(GLIDER).step()


def test_a_pattern_that_fits_max_memory_goes_on_fitting(monkeypatch):
    monkeypatch.setattr(plane, "VISITS_PER_TIDY", 1)
    grid, pulsar = placed([[0]], max_memory=400_000), np.pad(fl.pattern("pulsar").to_numpy(), ((9, 10),) * 2)
    for row in range(20):
        put(grid, 32 * row, 0, np.tile(pulsar, 8))
    start = grid.to_numpy()
    assert_array_equal(grid.step(3).step(3).step(3).to_numpy(), start)


@tile_backends
@pytest.mark.parametrize("rule", ["life", BRAIN])
def test_thousands_of_awake_tiles_on_any_number_of_threads(rule, backend):
    board = np.pad(fl.soup((1600, 1600), 0.3, seed=1), 10)
    want = fl.step(board, 9, rule=rule, backend="uint8")
    for threads in 1, 2:
        grid = fl.Grid(board, rule=rule, boundary="expand", backend=backend, threads=threads)
        assert_array_equal(grid.step(9)[0:1620, 0:1620], want)


@tile_backends
@pytest.mark.parametrize(
    ("board", "rule", "generations"),
    [
        (np.kron(np.eye(2), np.ones((2, 2))), "life", 41),  # a beacon sleeps, with two populations
        (np.eye(9), "life", 11),
        (random_board((20, 20)), STROBING, 21),
        (random_board((20, 20), 3), BRAIN, 21),
        (random_board((1600, 1600)), "life", 5),
    ],
    ids=["beacon", "dying", "b0", "generations", "threaded"],
)
def test_a_census_counts_every_generation(board, rule, generations, backend):
    grid = placed(board, rule=rule, backend=backend)
    twin = grid.copy()
    for _ in range(2):  # from each parity
        counts = count_populations(grid._run, generations)[1:].tolist()
        assert counts == [twin.step().population for _ in range(generations)]
        assert grid.generation == twin.generation
        assert grid == twin


@tile_backends
@pytest.mark.parametrize("asleep_for", [10, 11])
def test_single_cells_wake_their_tiles_and_the_last_write_wins(asleep_for, backend):
    rows, columns, states = np.random.default_rng(1).integers(
        [[-35], [-35], [0]], [[35], [35], [3]], (3, 3000)
    )
    grid = placed(np.zeros((1, 1)), rule=BRAIN, backend=backend).step(asleep_for)
    grid[rows, columns] = states
    grid[2**40, -32] = grid[2**40 + 1, -32] = 1
    written = dict(zip(zip(rows.tolist(), columns.tolist(), strict=True), states.tolist(), strict=True))
    written |= {(2**40, -32): 1, (2**40 + 1, -32): 1}
    assert cells(grid) == {place: state for place, state in written.items() if state}
    step_and_check(grid, 3)
