"""`settle` and `census` of many patterns at once, against each pattern alone."""

import itertools

import numpy as np
import pytest

import fastlife as fl
from fastlife._engines.arena import batches, remains
from fastlife._experiments.fates import small
from tests.experiments.brute_force import cycle_on_the_plane, one_of
from tests.experiments.objects.scenes import scene

NAMES = [
    *("glider", "lwss", "loafer", "copperhead", "block"),
    *("pulsar", "pentadecathlon", "tumbler", "diehard", "pi-heptomino"),
]


def mixed_patterns():
    return [
        *(fl.pattern(name).step(1) for name in NAMES),
        *(fl.pattern(name).shifted(-(10**15), 31) for name in NAMES[:2]),
        *(fl.pattern(name).to_numpy() for name in NAMES),
        scene(("glider", 0, 0), ("glider", 0, 30)),
        scene(("glider", 0, 0), ("glider", 0, 10**6)),
        scene(("glider", 0, 0), ("lwss", -30, -30)),
        scene(("glider", 0, 0), ("block", 60, 90)),
        fl.loads("32b2o$30bo4bo$29bo$29bo5bo$29b6o4$b2o6b2o$o2bo4bo2bo$o2bo4bo2bo$o2bo4bo2bo$b2o6b2o!"),
        fl.Grid([[0]], boundary="expand"),
        [[1], [1], [1]],
    ]


def assert_same_fates(patterns, limit, rule=None):
    fates = fl.settle(patterns, limit, rule=rule, boundary="expand")
    for index, pattern in enumerate(patterns):
        assert one_of(fates, index) == fl.settle(pattern, limit, rule=rule, boundary="expand"), index


@pytest.mark.slow
@pytest.mark.parametrize("limit", [0, 130, 10**30])
def test_the_fates_of_grids_and_arrays(limit):
    assert_same_fates(mixed_patterns(), limit)


@pytest.mark.parametrize(
    ("rule", "count", "limit"),
    [
        (None, 20, 10_000),
        (None, 20, 300),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [(None, 1000, 50_000), ("HighLife", 200, 3000), ("B36/S245", 200, 3000)]
        ),
    ],
)
def test_the_fates_of_soups(rule, count, limit):
    assert_same_fates(np.array([fl.soup((12, 14), seed=seed) for seed in range(count)]), limit, rule)


@pytest.mark.parametrize("rule", ["B36/S125", "B2/S34H", "B2/S"])
def test_cycles_against_a_dictionary(rule):
    boards = [fl.soup((4, 4), seed=seed) for seed in range(12)]
    fates = fl.settle(boards, 20, rule=rule, boundary="expand")
    found = zip(fates.transient, fates.period, map(tuple, fates.displacement), strict=True)
    assert list(found) == [cycle_on_the_plane(board, 20, rule) for board in boards]


def test_small_patterns_need_no_run_of_their_own(monkeypatch):
    patterns = [fl.pattern(name) for name in NAMES]
    monkeypatch.setattr(small.Ensemble, "run", None)
    monkeypatch.setattr("fastlife._experiments.objects.census._start", None)
    assert fl.settle(patterns, 5000).period.tolist() == [4, 4, 7, 10, 1, 3, 15, 14, 1, 2]
    assert [counts.total() for counts in fl.census(patterns)] == [1] * 8 + [0, 13]


@pytest.mark.parametrize("threads", [1, 2])
def test_the_census_of_grids_and_arrays_over_many_batches(monkeypatch, threads):
    monkeypatch.setattr(small, "BATCH_TILES", 7)
    patterns = mixed_patterns()
    found = fl.census(patterns, boundary="expand", threads=threads)
    expected = [fl.census(pattern, boundary="expand") for pattern in patterns]
    assert [list(counts.items()) for counts in found] == [list(counts.items()) for counts in expected]


def test_results_are_nested_as_the_boards_are():
    stack = np.array([np.pad(np.ones((1, width)), ((3, 4), (2, 6 - width))) for width in (1, 2, 3, 4)] * 2)
    expected = [{}, {}, {"xp2_7": 1}, {"xs6_696": 1}]
    for boundary in "expand", "dead":
        assert fl.census(stack.reshape(2, 4, 8, 8), boundary=boundary) == [expected] * 2
        assert fl.census([stack[:4], stack[3]], boundary=boundary) == [expected, expected[3]]
        assert fl.census([], boundary=boundary) == fl.census(stack[:0], boundary=boundary) == []


def test_each_grid_keeps_its_rule_and_edges():
    replicator = "2b3o$bo2bo$o3bo$o2bo$3o!"
    grids = [fl.loads(replicator), fl.pattern("glider", shape=(8, 8), boundary="dead")]
    assert fl.census(grids) == [{"xp2_7": 8}, {"xs4_33": 1}]
    grids = [fl.Grid(np.ones((2, 2)), rule=rule, boundary="expand") for rule in ("B3/S23", "B36/S125")] * 8
    assert fl.census(grids) == [fl.census(grid) for grid in grids[:2]] * 8


def test_refusals_name_their_cause():
    patterns = [fl.pattern("block")] * 8 + [fl.pattern("acorn")]
    with pytest.raises(fl.LimitError, match="pattern 8 has not settled within 5,000"):
        fl.census(patterns, 5000)
    with pytest.raises(fl.BoardError, match="boundary='expand'"):
        fl.census([np.eye(3)] * 2)
    for call, bad in itertools.product((fl.census, fl.settle), (np.full((2, 2), np.nan), np.zeros((0, 2)))):
        with pytest.raises(fl.BoardError):
            call([np.eye(3)] * 8 + [bad], 100, boundary="expand")
    for call in fl.census, fl.settle:
        with pytest.raises(TimeoutError):
            call(patterns, 10**6, timeout=0)


def test_a_workers_memory_is_as_stated():
    arenas = sum(array.nbytes for array in batches.new_workspace(2))
    assert max(arenas, arenas // 2 + 8 * 4 * remains.MOST_KEYS) <= batches.WORKER_BYTES
