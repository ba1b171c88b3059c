"""The soup search beside apgsearch. That is not packaged, so its speed is scaled from a QuickLife run."""

import pytest

import fastlife as fl
from bench.contenders import Workload, quicklife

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
    benchmark.extra_info.update(rate=rate, rival="apgsearch, scaled", ratio=ratio, target=1.0)
