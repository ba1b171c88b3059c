"""The soup search beside apgsearch, and other censuses beside that search.

apgsearch is not packaged, so its speed is scaled from a QuickLife run.
"""

import numpy as np
import pytest

import fastlife as fl
from bench.contenders import Workload, quicklife
from bench.rounds import in_turns

SOUPS, ROUNDS = 20_000, 3
# On one Zen 3 core, apgluxe 5.2 searched 4,817 soups a second, and QuickLife took 0.096 s over Lidka.
APGSEARCH_SOUPS_PER_LIDKA = 460


def test_a_search_against_apgsearch(benchmark):
    lidka = quicklife(Workload("lidka", 29_055, boundary="expand"))
    if not lidka.available or not benchmark.enabled:
        pytest.skip("needs bgolly and a timed run")
    lidka_seconds = []
    table = benchmark.pedantic(
        lambda: fl.soup_census(SOUPS, root="k_fastlife", threads=1),
        setup=lambda: lidka_seconds.append(lidka.measure().seconds),
        rounds=ROUNDS,
        warmup_rounds=1,
    )
    assert 21.0 < table["count"].sum() / SOUPS < 22.5
    rate = SOUPS / benchmark.stats["min"]
    ratio = rate * min(lidka_seconds) / APGSEARCH_SOUPS_PER_LIDKA
    benchmark.extra_info.update(rate=rate, rival="apgsearch, scaled", ratio=ratio, target=1.25)


def search(count, root="k_fastlife", **settings):
    return fl.soup_census(count, root=root, threads=1, **settings)


def test_highlife_against_life(benchmark):
    table, ratio = in_turns(benchmark, lambda: search(1000, "u", rule="HighLife"), lambda: search(1000, "u"))
    assert table["count"][table["apgcode"] == "growing"].tolist() == [5]
    benchmark.extra_info.update(rival="as many soups of Life", ratio=ratio, target=0.1)


@pytest.mark.parametrize("kind", ["arrays", "grids"])
@pytest.mark.parametrize(("name", "target"), [("census", 0.7), ("settle", 0.4)])
def test_a_list_of_soups_against_their_search(benchmark, name, target, kind):
    soups = [fl.catagolue_soup(f"k_fastlife{index}") for index in range(5000)]
    patterns = soups if kind == "arrays" else [fl.Grid(soup, boundary="expand") for soup in soups]
    found, ratio = in_turns(
        benchmark,
        lambda: getattr(fl, name)(patterns, 10**6, boundary="expand", threads=1),
        lambda: search(len(soups)),
    )
    if name == "census":
        assert sum(counts.total() for counts in found) == search(len(soups))["count"].sum()
    else:
        assert found.lifespan[:3].tolist() == [
            fl.settle(each, 10**6, boundary="expand").lifespan for each in soups[:3]
        ]
    benchmark.extra_info.update(rival="a search of them", ratio=ratio, target=target)


def test_a_fleet_against_a_quarter_of_it(benchmark):
    glider = np.pad(fl.pattern("glider").to_numpy(), (0, 7))
    small, large = (fl.Grid(np.tile(glider, (side, side)), boundary="expand") for side in (100, 200))
    counts, ratio = in_turns(benchmark, lambda: fl.census(large), lambda: fl.census(small))
    assert counts == {"xq4_153": 40_000}
    benchmark.extra_info.update(rival="a quarter of the gliders, for each", ratio=4 * ratio, target=0.6)
