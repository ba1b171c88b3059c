"""Runs the table in `cases`. A wrong population fails; a missed target is only reported."""

import pytest

from bench.cases import GROUPS

ROUNDS = 5
# A rival is run again only while it has used less than this. Golly takes a minute over one case.
RIVAL_SECONDS = 5.0


@pytest.mark.parametrize(
    ("group", "case"),
    [
        pytest.param(group, case, id=f"{group}-{name}")
        for group, cases in GROUPS.items()
        for name, case in cases.items()
    ],
)
def test_case(benchmark, pytestconfig, group, case):
    ours, rival, target = case
    if group == "huge" and not pytestconfig.getoption("huge"):
        pytest.skip("needs --huge")
    if (path := ours.workload.path) and not path.exists():
        pytest.skip("needs Golly's patterns")
    benchmark.group = group
    rival_seconds, trials, outcomes = [], [], []

    def check_last_round():
        if outcomes:
            assert trials.pop().count(outcomes.pop()) == ours.workload.population

    def set_up():
        # The rival runs here, so that the two take turns and meet the same noise.
        check_last_round()
        if rival.available and sum(rival_seconds) < RIVAL_SECONDS:
            seconds, population = rival.measure()
            assert population == rival.workload.population
            rival_seconds.append(seconds)
        trials.append(ours.trial())

    benchmark.pedantic(
        lambda: outcomes.append(trials[-1].work()), setup=set_up, rounds=ROUNDS, warmup_rounds=1
    )
    check_last_round()
    if benchmark.enabled:
        rate = ours.updates / benchmark.stats["min"]
        benchmark.extra_info["rate"] = rate
        if rival_seconds:
            ratio = rate / (rival.updates / min(rival_seconds))
            benchmark.extra_info.update(rival=rival.name, ratio=ratio)
            if target:
                benchmark.extra_info.update(target=target, met="yes" if ratio >= target else "NO")
