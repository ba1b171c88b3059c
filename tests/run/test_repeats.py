"""Whole periods are skipped when the cells repeat in another place, or with an unusual period."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from fastlife._cells import LIMIT

tile_backends = pytest.mark.parametrize("backend", ["packed", "uint8"])


@tile_backends
@pytest.mark.parametrize("turns", range(4))
def test_a_ship_reaches_any_generation(backend, turns):
    glider = np.rot90(fl.pattern("glider").to_numpy(), turns)
    ours, theirs = (fl.Grid(glider, boundary="expand", backend=name) for name in (backend, "hashlife"))
    for generations in 10**15 + 1, 3, 10**6 + 2:
        assert ours.step(generations) == theirs.step(generations)
    assert ours.generation == theirs.generation


def test_a_period_is_guessed_from_the_populations():
    ship = fl.pattern("weekender", backend="uint8").step(2500)
    assert ship._run.cycle.period == 28
    assert (
        ship.step(10**12).coordinates() == fl.pattern("weekender").step(10**12 + 2500).coordinates()
    ).all()


@tile_backends
def test_ships_that_part_do_not_repeat(backend):
    grid = fl.pattern("glider", backend=backend)
    grid[-10:-7, -10:-7] = np.rot90(fl.pattern("glider").to_numpy(), 2)
    assert grid.copy().step(20_000) == fl.Grid(grid, backend="hashlife").step(20_000)


@tile_backends
@pytest.mark.parametrize("turns", [0, 2])
def test_a_skip_stops_at_the_edge_of_the_plane(backend, turns):
    glider = np.rot90(fl.pattern("glider").to_numpy(), turns)
    grid = fl.Grid(glider, boundary="expand", backend=backend)
    with pytest.raises(fl.LimitError, match="edge of the plane"):
        grid.step(2**70)
    assert LIMIT - 100 < max(map(abs, grid.bbox)) <= LIMIT
    assert grid == fl.Grid(glider, boundary="expand", backend="hashlife").step(grid.generation)


@pytest.mark.slow
@tile_backends
@pytest.mark.parametrize("measure", [fl.populations, fl.activity])
def test_the_counts_of_a_ship_are_replayed(backend, measure):
    ship = fl.pattern("lwss", backend=backend)
    counts = measure(ship, 300 * (10**9 + 1), every=10**9 + 1)
    assert_array_equal(counts[4:], counts[:-4])
    assert_array_equal(counts[:5], measure(fl.pattern("lwss"), 300 * (10**9 + 1), every=10**9 + 1)[:5])


def test_the_window_and_the_distance_of_a_ship_are_not_replayed():
    ship, block = fl.pattern("glider", backend="packed").step(10**6), fl.pattern("block", backend="packed")
    assert ship._run.cycle.moves
    frames = fl.history(ship, 480, every=120)
    assert_array_equal(frames, fl.history(fl.Grid(ship, backend="hashlife"), 480, every=120))
    other = ship.copy()
    other[250_000:250_003, 250_000:250_003] = 0
    other[250_010:250_012, 250_010:250_012] = block
    other.step(10**6)
    assert other._run.cycle
    distances = fl.distance(ship, other, 80, every=4)
    assert distances.min() < distances[0] == distances[-1]


def test_an_unusual_period_is_guessed_on_a_board():
    # Life, written with radius 2: a far corner has the weight 16, and its count changes no outcome.
    weights = "1000000000" + "0001010100" + "0001000100" + "0001010100" + "0000000000"
    glider = fl.pattern("glider", shape=(23, 23), boundary="wrap")
    wide = fl.Grid(glider, rule=f"R2,C2,S2-3,18-19,B3,19,NW{weights}").step(10**4)
    assert wide._run.cycle.period == 4 * 23
    assert_array_equal(wide.step(10**15).to_numpy(), glider.step((10**15 + 10**4) % 92).to_numpy())


def test_a_period_of_seven_is_found_without_a_guess():
    ship = fl.pattern("weekender", backend="packed").step(50_000)
    assert ship._run.cycle.period == 2520
    assert ship == fl.pattern("weekender", backend="hashlife").step(50_000)


def test_slow_generations_get_an_early_mark():
    empty = fl.Grid(np.zeros((200, 200)), rule="R5,C0,M1,S34..58,B34..45,NM").step(1000)
    assert empty._run.cycle.start < 1000
