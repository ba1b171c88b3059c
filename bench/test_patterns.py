"""The algebra of patterns beside lifelib (python-lifelib on PyPI, which compiles with g++) and NumPy."""

import random

import numpy as np
import pytest

import fastlife as fl
from bench.contenders import GOLLY_PATTERNS, soup
from bench.rounds import in_turns, seconds_of

GLIDERS = "bo$2bo$3o!", "bo$o$3o!", "3o$2bo$bo!"  # toward the south-east, south-west and north-east
COLLISIONS, GENERATIONS = 2000, 512
GALAXY = GOLLY_PATTERNS / "HashLife/metapixel-galaxy.mc.gz"


@pytest.fixture(scope="module")
def lifelib(request):
    if request.config.getoption("benchmark_disable"):
        pytest.skip("lifelib takes minutes to compile, which only a timed run repays")
    return pytest.importorskip("lifelib").load_rules("b3s23")


def against_lifelib(benchmark, load_ours, ours, load_theirs, theirs):
    """lifelib remembers its results, so each round loads anew. Loading is not timed."""
    rival_seconds, answers = [], set()

    def setup():
        loaded = load_theirs()
        rival_seconds.append(seconds_of(lambda: answers.add(theirs(loaded))))
        return (load_ours(),), {}

    assert {benchmark.pedantic(ours, setup=setup, rounds=3, warmup_rounds=1)} == answers
    benchmark.extra_info.update(
        rival="lifelib", ratio=min(rival_seconds) / benchmark.stats["min"], target=1.0
    )


def test_collisions_of_three_gliders(benchmark, lifelib):
    draw = random.Random(1)
    cases = [[draw.randrange(low, low + 9) for low in (0, 1, 10, 11, -4, -4)] for _ in range(COLLISIONS)]

    def ours(gliders):
        a, b, c = gliders
        starts = (a.stepped(i) | b.stepped(j).shifted(m, k) | c.shifted(r, n) for i, j, k, r, m, n in cases)
        return len({start.stepped(GENERATIONS).fingerprint() for start in starts})

    def theirs(gliders):
        a, b, c = gliders
        starts = (a[i] | b[j].shift(k, m) | c.shift(n, r) for i, j, k, r, m, n in cases)
        return len({start[GENERATIONS].digest() for start in starts})

    against_lifelib(
        benchmark,
        lambda: [fl.loads(text, threads=1) for text in GLIDERS],
        ours,
        lambda: list(map(lifelib.lifetree(n_layers=1).pattern, GLIDERS)),
        theirs,
    )


@pytest.mark.skipif(not GALAXY.exists(), reason="needs Golly's patterns")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            lambda grid: ((turned := grid.rotated()) | turned.shifted(1003, 2005)).population,
            lambda pattern: ((turned := pattern.transform("rccw")) | turned.shift(2005, 1003)).population,
        ),
        (
            lambda grid: len(grid.find(fl.pattern("block"))),
            lambda pattern: len(pattern.match("2o$2o!", halo="3o$3o$3o!").coords()),
        ),
    ],
    ids=["turn-shift-join", "find-blocks"],
)
def test_a_galaxy_of_metapixels(benchmark, lifelib, ours, theirs):
    against_lifelib(
        benchmark,
        lambda: fl.load(GALAXY),
        ours,
        lambda: lifelib.lifetree(n_layers=1).load(str(GALAXY)),
        theirs,
    )


def test_a_large_board_turns_shifts_and_joins(benchmark):
    board = soup((16384, 16384) if benchmark.enabled else (512, 512))
    grid, counts = fl.Grid(board, boundary="wrap"), set()
    population, ratio = in_turns(
        benchmark,
        lambda: (grid ^ grid.rotated().shifted(3, 5)).population,
        lambda: counts.add(np.count_nonzero(board ^ np.roll(np.rot90(board), (3, 5), (0, 1)))),
        rounds=2,
    )
    assert {population} == counts
    benchmark.extra_info.update(rival="NumPy", ratio=ratio, target=20)
