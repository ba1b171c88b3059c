import numpy as np
import pytest

import fastlife as fl
from tests.experiments import brute_force
from tests.strategies import random_board

LIDKA = "bo$obo$bo8$8bo$6bobo$5b2obo2$4b3o!"
SOUTH_EAST = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)


def plane(*placed):
    grid = fl.Grid([[0]], boundary="expand")
    for top, left, cells in placed:
        grid[top : top + len(cells), left : left + len(cells[0])] = cells
    return grid


@pytest.mark.parametrize("rule", ["B3/S23", "B36/S125", "B0123478/S34678", "B017/S1", "345/3/4"])
def test_cycles_against_a_dictionary(rule):
    settled = 0
    for seed in range(12):
        board = random_board((4, 4), fl.Rule(rule).states, seed)
        fate = fl.settle(board, 20, rule=rule, boundary="expand")
        assert (fate.transient, fate.period, fate.displacement) == brute_force.cycle_on_the_plane(
            board, 20, rule
        )
        settled += fate.settled
    assert settled


@pytest.mark.parametrize(
    ("name", "period", "distances"),
    [("glider", 4, [1, 1]), ("loafer", 7, [0, 1]), ("weekender", 7, [0, 2]), ("copperhead", 10, [0, 1])],
)
def test_spaceships(name, period, distances):
    grid = fl.pattern(name)
    fate = fl.settle(grid, period)
    assert (fate.transient, fate.period, sorted(map(abs, fate.displacement))) == (0, period, distances)
    np.testing.assert_array_equal(grid.coordinates() + fate.displacement, grid.step(period).coordinates())
    assert not fl.settle(grid, period - 1).settled


@pytest.mark.parametrize(
    ("source", "lifespan", "population"),
    [("r-pentomino", 1103, 116), ("acorn", 5206, 633), (LIDKA, 29055, 1625)],
)
def test_methuselahs(source, lifespan, population):
    grid = fl.loads(source) if source == LIDKA else fl.pattern(source)
    for limit in (lifespan, lifespan + 1, 10**30):
        assert fl.settle(grid, limit) == fl.Fate(False, -1, -1, (0, 0), lifespan, population)
    early = fl.settle(grid, lifespan - 1)
    assert (early.lifespan, early.population) == (-1, grid.step(lifespan - 1).population)


def test_diehard():
    assert fl.settle(fl.pattern("diehard"), 131) == fl.Fate(True, 130, 1, (0, 0), 130, 0)


def test_a_gun_has_no_lifespan():
    gun = fl.pattern("gosper-gun")
    assert fl.settle(gun, 3000) == fl.Fate(False, -1, -1, (0, 0), -1, gun.step(3000).population)


def test_solid_squares():
    """OEIS A099733."""
    squares = np.array([np.pad(np.ones((side, side), np.uint8), (0, 6 - side)) for side in range(1, 7)])
    assert fl.settle(squares, 1000, boundary="expand").population.tolist() == [0, 4, 12, 0, 24, 8]


def test_a_ship_on_course_for_a_distant_block_has_not_escaped():
    grid = plane((0, 0, SOUTH_EAST), (5000, 5000, np.ones((2, 2))))
    assert fl.settle(grid, 1000).lifespan == -1
    fate = fl.settle(grid, 30_000)
    assert fate.lifespan > 19_980
    assert fate.population == grid.step(30_000).population


def test_a_ship_that_passes_by_is_no_change():
    grid = plane((0, 0, SOUTH_EAST), (100, 130, np.ones((2, 2))), (-(10**15), 0, SOUTH_EAST[::-1]))
    assert fl.settle(grid, 100) == fl.Fate(False, -1, -1, (0, 0), 0, 14)


def test_a_fleet_is_one_spaceship():
    grid = plane((0, 0, SOUTH_EAST), (10**12, -500, SOUTH_EAST))
    assert fl.settle(grid, 100) == fl.Fate(True, 0, 4, (1, 1), 0, 10)


@pytest.mark.parametrize("seed", range(8))
def test_a_soups_population_is_periodic_from_its_lifespan(seed):
    grid = fl.Grid.random((16, 16), seed=seed, boundary="expand")
    lifespan = fl.settle(grid, 50_000).lifespan
    counts = fl.populations(grid, lifespan + 2000)
    last_change = np.flatnonzero(counts[:-60] != counts[60:])[-1]
    assert last_change < lifespan <= last_change + 4


def test_a_graze_that_leaves_no_trace_ends_the_lifespan():
    """The spaceship's spark meets the pentadecathlon's in generation 58 alone."""
    grid = fl.loads("32b2o$30bo4bo$29bo$29bo5bo$29b6o4$b2o6b2o$o2bo4bo2bo$o2bo4bo2bo$o2bo4bo2bo$b2o6b2o!")
    assert fl.settle(grid, 10_000).lifespan == 59
