import numpy as np
import pandas
import pytest

import fastlife as fl
from fastlife._experiments.sweeps import plan as sweeps
from fastlife._experiments.sweeps.plan import Sweep
from tests.experiments import brute_force

SETTINGS = {"shape": (6, 7), "densities": [0.2, 0.5], "count": 8, "generations": 41, "seed": 1}
RULES = ["life", "B0/S", "b2s", "/2/3", "B3678/S34678"]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["auto", "uint8"])
def test_every_row_can_be_rerun_alone(backend):
    rows = fl.sweep(RULES, **SETTINGS, backend=backend)
    assert rows.dtype.names == ("rule", "density", "seed", "final_density", "transient", "period", "outcome")
    order = [(str(fl.Rule(rule)), density) for rule in RULES for density in (0.2, 0.5) for _ in range(8)]
    assert rows[["rule", "density"]].tolist() == order
    assert set(rows["outcome"]) == {"died", "settled", "changing"}
    for rule, density, seed, final_density, transient, period, outcome in rows.tolist():
        board = fl.soup((6, 7), density, seed=seed)
        fate = brute_force.fate(board, 41, rule=rule, boundary="wrap")
        final = np.count_nonzero(fl.reference.step(board, 41, rule=rule, boundary="wrap"))
        assert (final_density, transient, period) == (final / 42, fate.transient, fate.period)
        assert outcome == ("changing" if period < 0 else "died" if (period, final) == (1, 0) else "settled")


def test_batches_resume_from_any_row(monkeypatch):
    whole = fl.sweep(RULES, **SETTINGS)
    monkeypatch.setattr(sweeps, "FIRST_BATCH_CELLS", 1)
    plan = Sweep(RULES, **SETTINGS)
    assert plan.total == len(whole)
    for start in (0, 13, plan.total - 1):
        np.testing.assert_array_equal(
            np.concatenate([each.rows for each in plan.batches(start)]), whole[start:]
        )
    assert not list(plan.batches(plan.total))


def test_a_huge_sweep_streams():
    plan = Sweep("life", **{**SETTINGS, "count": 10**13})
    assert len(next(plan.batches(plan.total - 5)).rows) == 5
    with pytest.raises(fl.LimitError, match="rows"):
        fl.sweep("life", **{**SETTINGS, "count": 10**13})


def test_seeds_are_shared_within_a_sweep_and_not_between_sweeps():
    first, second = (fl.sweep(RULES, **{**SETTINGS, "seed": seed})["seed"].reshape(-1, 8) for seed in (1, 2))
    assert (first == first[0]).all()
    assert len({*first.flat, *second.flat}) == 16
    assert first[0, 0] == 72379705433980  # a seed gives the same rows in every release


def test_one_rule_one_density_and_no_rows():
    assert len(fl.sweep(fl.Rule("life"), **{**SETTINGS, "densities": 0.3})) == 8
    assert len(fl.sweep([], **SETTINGS)) == len(fl.sweep("life", **{**SETTINGS, "count": 0})) == 0


def test_a_suffix_gives_the_edges():
    by_suffix = fl.sweep("B3/S23:K7*,6", **SETTINGS, boundary=None)
    np.testing.assert_array_equal(by_suffix, fl.sweep("life", **SETTINGS, boundary="K7*,6"))


def test_pandas_reads_the_rows():
    table = pandas.DataFrame(fl.sweep(RULES, **SETTINGS))
    assert table.groupby("rule").size().to_dict() == {str(fl.Rule(rule)): 16 for rule in RULES}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"densities": [0.5, 2]}, "density"),
        ({"densities": "0.5"}, "density"),
        ({"count": -1}, "count"),
        ({"count": 10**30}, "at most"),
        ({"generations": 1.5}, "generations"),
        ({"shape": 5}, "shape"),
        ({"shape": (10**8, 10**8)}, "memory"),
        ({"seed": -1}, "seed"),
        ({"boundary": "expand"}, "bounded"),
        ({"backend": "gpu"}, "backend"),
    ],
)
def test_bad_settings_are_refused_before_any_row(change, words):
    with pytest.raises(fl.FastlifeError, match=words):
        Sweep(RULES, **{**SETTINGS, **change})


def test_a_sweep_crosses_shapes_and_noises_and_each_row_can_be_run_again_alone():
    shapes, noises = [(6, 9), (12, 5)], [fl.Noise(0.6, death=0.3), fl.Noise()]
    rows = fl.sweep(["life", "B2/S"], shape=shapes, noise=noises, densities=0.3, count=2, generations=20)
    assert rows.dtype.names[7:] == ("width", "height", "update", "birth", "death")
    assert rows[["height", "update"]].tolist()[:8:2] == [(6, 0.6), (6, 1.0), (12, 0.6), (12, 1.0)]
    for row in rows:
        board = fl.soup((row["height"], row["width"]), 0.3, seed=row["seed"])
        noise = fl.Noise(row["update"], row["birth"], row["death"], seed=row["seed"])
        last = fl.reference.step(
            board, 20, rule=row["rule"], boundary="wrap", noise=noise, first_generation=0
        )
        assert row["final_density"] == last.mean()
        if row["update"] < 1:
            assert row[["transient", "period", "outcome"]].tolist() == (
                -1,
                -1,
                "changing" if last.any() else "died",
            )
    plain = fl.sweep(["life", "B2/S"], shape=shapes[0], densities=0.3, count=2, generations=20)
    assert rows[list(plain.dtype.names)][[2, 3, 10, 11]].tolist() == plain.tolist()
