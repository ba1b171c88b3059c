"""Published results, and cases that other Life programs have got wrong, on the fast engines."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastlife as fl
from tests.strategies import EDGE_MODES, random_board

backends = pytest.mark.parametrize("backend", ["packed", "uint8"])


def numpy_soup(side):
    return np.random.default_rng(1).integers(0, 2, (side, side), dtype=np.uint8)


@pytest.mark.parametrize(
    ("name", "generation", "population"),
    [
        ("r-pentomino", 1103, 116),
        ("acorn", 4408, 1057),
        ("acorn", 5206, 633),
        ("diehard", 130, 0),
        ("lidka", 29055, 1625),
        ("gosper-gun", 100_000, 16713),
    ],
)
def test_methuselahs_and_the_gun(name, generation, population):
    assert fl.pattern(name).step(generation).population == population


@backends
@pytest.mark.parametrize(
    ("name", "period", "distances"),
    [("glider", 4, [1, 1]), ("loafer", 7, [0, 1]), ("weekender", 7, [0, 2]), ("copperhead", 10, [0, 1])],
)
def test_spaceship_speeds(name, period, distances, backend):
    ship = fl.pattern(name, backend=backend)
    start = ship.coordinates()
    (moved,) = np.unique(ship.step(101 * period).coordinates() - start, axis=0)
    assert sorted(abs(moved) / 101) == distances


@backends
def test_final_populations_of_solid_squares(backend):  # A099733
    squares = [fl.Grid(np.ones((side, side)), boundary="expand", backend=backend) for side in range(1, 7)]
    assert [square.step(1000).population for square in squares] == [0, 4, 12, 0, 24, 8]


@pytest.mark.parametrize(
    ("side", "generations", "backend", "on_a_torus", "with_dead_edges"),
    [
        (1024, 1000, "packed", 45_380, 44_094),
        (1024, 1000, "uint8", 45_380, 44_094),
        (4096, 256, "packed", 1_137_562, 1_136_307),
        (16384, 64, "packed", 29_707_184, 29_694_193),
    ],
)
def test_soups_on_a_board(side, generations, backend, on_a_torus, with_dead_edges):
    soup = numpy_soup(side)
    assert fl.Grid(soup, boundary="wrap", backend=backend).step(generations).population == on_a_torus
    assert fl.Grid(soup, backend=backend).step(generations).population == with_dead_edges


def test_a_soup_on_the_plane():
    grid = fl.Grid(numpy_soup(4096), boundary="expand")
    assert grid.step(1000).population == 743_521
    assert grid.step(9000).population == 505_101


def test_the_density_of_ash():
    # One soup of this size has a standard deviation of 0.0004.
    soups = [fl.Grid.random((1024, 1024), seed=seed, boundary="wrap") for seed in range(8)]
    density = np.mean([soup.step(15_000).population for soup in soups]) / 1024**2
    assert density == pytest.approx(0.0287, abs=0.0004)


@backends
def test_a_glider_circles_a_torus_of_side_32_in_128_generations(backend):
    start = fl.pattern("glider", shape=(32, 32), boundary="wrap", backend=backend)
    grid = start.copy()
    assert [generation for generation in range(1, 257) if grid.step() == start] == [128, 256]


@backends
@pytest.mark.parametrize(
    "shape", [(5, 67), (67, 5), (4, 63), (4, 64), (4, 65), (1, 1), (1, 2), (2, 1), (2, 2)]
)
def test_awkward_tori(shape, backend):
    for seed in range(4):
        board = random_board(shape, seed=seed)
        for generations in 1, 7:
            want = fl.reference.step(board, generations, boundary="wrap")
            assert_array_equal(fl.step(board, generations, boundary="wrap", backend=backend), want)


@pytest.mark.parametrize("boundary", EDGE_MODES)
def test_a_radius_larger_than_the_board(boundary):
    rule = fl.Rule(birth=range(1, 120, 2), survival=range(0, 120, 3), radius=5)
    board = random_board((3, 4))
    want = fl.reference.step(board, 2, rule=rule, boundary=boundary)
    assert_array_equal(fl.step(board, 2, rule=rule, boundary=boundary), want)


@backends
def test_rules_with_an_empty_side(backend):
    board = random_board((8, 70), density=0.2)
    assert_array_equal(
        fl.step(board, 3, rule="B2/S", backend=backend), fl.reference.step(board, 3, rule="B2/S")
    )
    assert not fl.step(board, rule="B/S", backend=backend).any()
    strobe = fl.Grid(np.zeros((5, 67)), rule="B0/S", boundary="wrap", backend=backend)
    assert [strobe.step(count).population for count in (1, 1, 1, 100, 101)] == [335, 0, 335, 335, 0]


@backends
def test_single_steps_and_thread_counts_change_nothing(backend):
    one, two = (fl.Grid.random((1100, 1100), seed=7, backend=backend, threads=count) for count in (1, 2))
    assert one == two
    for _ in range(70):
        one.step()
    assert one == two.step(70)


@backends
def test_reflect_is_a_quadrant_of_a_mirrored_torus(backend):
    board = random_board((150, 333))
    torus = np.block([[board, board[:, ::-1]], [board[::-1], board[::-1, ::-1]]])
    want = fl.step(torus, 200, boundary="wrap", backend=backend)[:150, :333]
    assert_array_equal(fl.step(board, 200, boundary="reflect", backend=backend), want)
