"""Each built-in pattern does what the literature says."""

import pytest

import fastlife as fl
from fastlife._base.errors import PatternError
from fastlife._formats import pattern, pattern_names
from fastlife._rules import LIFE
from fastlife.reference._sets import step_cells
from tests.formats.helpers import cells_of

# name: (cells, period, (rows, columns) moved in a period)
PERIODIC = {
    "block": (4, 1, (0, 0)),
    "beehive": (6, 1, (0, 0)),
    "loaf": (7, 1, (0, 0)),
    "boat": (5, 1, (0, 0)),
    "ship": (6, 1, (0, 0)),
    "tub": (4, 1, (0, 0)),
    "pond": (8, 1, (0, 0)),
    "eater": (7, 1, (0, 0)),
    "blinker": (3, 2, (0, 0)),
    "toad": (6, 2, (0, 0)),
    "beacon": (6, 2, (0, 0)),
    "clock": (6, 2, (0, 0)),
    "pulsar": (48, 3, (0, 0)),
    "figure-eight": (18, 8, (0, 0)),
    "koks-galaxy": (48, 8, (0, 0)),
    "tumbler": (16, 14, (0, 0)),
    "pentadecathlon": (12, 15, (0, 0)),
    "queen-bee-shuttle": (20, 30, (0, 0)),
    "glider": (5, 4, (1, 1)),
    "lwss": (9, 4, (0, -2)),
    "mwss": (11, 4, (0, -2)),
    "hwss": (13, 4, (0, -2)),
    "loafer": (20, 7, (0, -1)),
    "weekender": (36, 7, (-2, 0)),
    "copperhead": (28, 10, (-1, 0)),
}
# name: (cells, the generation at which it settles, population then)
METHUSELAHS = {
    "r-pentomino": (5, 1103, 116),
    "b-heptomino": (7, 148, 28),
    "pi-heptomino": (7, 173, 55),
    "thunderbird": (6, 243, 46),
    "diehard": (7, 130, 0),
    "acorn": (7, 5206, 633),
    "rabbits": (9, 17331, 1744),
    "lidka": (13, 29055, 1625),
}
# name: (cells, period)
GUNS = {"gosper-gun": (36, 30), "simkin-gun": (36, 120)}


def generations(name, count):
    history = [cells_of(pattern(name))]
    for _ in range(count):
        history.append(step_cells(history[-1], LIFE._transition))
    return [set(cells) for cells in history]


def test_every_pattern_is_tested():
    assert pattern_names() == (*PERIODIC, *METHUSELAHS, *GUNS)


@pytest.mark.parametrize("name", PERIODIC)
def test_still_lifes_oscillators_and_spaceships(name):
    count, period, (down, across) = PERIODIC[name]
    first, *between, last = generations(name, period)
    assert len(first) == count
    assert last == {(row + down, column + across) for row, column in first}
    assert first not in between


@pytest.mark.parametrize("name", METHUSELAHS)
def test_methuselahs(name):
    count, lifespan, population = METHUSELAHS[name]
    grid = fl.pattern(name)
    assert grid.population == count
    grid.step(lifespan - 2)
    history = [set(map(tuple, grid.step().coordinates().tolist())) for _ in range(50)]
    assert len(history[1]) == population
    # Once it has settled, the only cells that differ 24 generations later are those of its gliders.
    changed = [len(history[start] ^ history[start + 24]) for start in (0, 1, 25)]
    assert changed[0] != changed[1] == changed[2]


@pytest.mark.parametrize("name", GUNS)
def test_guns_add_a_glider_in_each_period(name):
    count, period = GUNS[name]
    history = generations(name, 3 * period)
    assert len(history[0]) == count
    assert history[0] <= history[period]
    assert [len(cells) for cells in history[::period]] == [count, count + 5, count + 10, count + 15]


@pytest.mark.parametrize("spelling", ["Gosper glider gun", "GOSPER_GUN", "gospergun"])
def test_names_forgive_case_and_punctuation(spelling):
    assert pattern(spelling).metadata["name"] == "gosper-gun"


def test_an_apgcode_is_a_name():
    assert pattern("xs4_33").cells == pattern("block").cells


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("gilder", "did you mean 'glider'"),
        ("gun", "'gosper-gun' or 'simkin-gun'"),
        ("", "block"),
        (3, "string"),
    ],
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(PatternError, match=advice):
        pattern(name)
