"""The moves between tiles and HashLife. The contest is given made-up times, and not those of a clock."""

from unittest import mock

import pytest

import fastlife as fl
from fastlife._engines import Job
from fastlife._engines.hashlife.engine import HashLife
from fastlife._engines.plane.engine import PackedPlane
from fastlife._planning import contest, readiness
from fastlife._run.run import Hook
from tests.engines.test_hashlife import soup

TILE_PACE, PASS_SECONDS = 1e-5, 0.002


def simulate(generations, pace_at, step=None, startup=0.0):
    """The seconds in all, and the back end of each stint, where HashLife takes `pace_at(generation)`."""
    runs = {name: fl.pattern("glider", backend=name)._run for name in ("packed", "hashlife")}
    judge, stints, done, total = contest.Contest(), ["packed"], 0, 0.0
    with mock.patch.multiple(
        contest,
        startup_seconds=lambda kind, _: startup if kind is HashLife else 0.0,
        note_ready=mock.DEFAULT,
        _measure_pace=lambda _: TILE_PACE,
    ):
        while done < generations:
            run, limit = runs[stints[-1]], min(step or generations, generations - done)
            pace = TILE_PACE if stints[-1] == "packed" else pace_at(done)
            taken = min(limit, max(1, int(PASS_SECONDS / pace)))
            done, total = done + taken, total + taken * pace
            judge.record(run.engine, taken, taken * pace)
            favoured = judge.reason_to_use(HashLife, Job.of(run.problem, run.options, limit), run.engine)
            if (name := "hashlife" if favoured else "packed") != stints[-1]:
                stints.append(name)
                judge.moved()
    return total, stints


def test_failed_trials_cost_a_bounded_share():
    seconds, stints = simulate(10**6, lambda _: 20 * TILE_PACE)
    assert stints.count("hashlife") > 3
    assert seconds < 1.4 * 10**6 * TILE_PACE


def test_a_quicker_challenger_stays():
    seconds, stints = simulate(10**8, lambda _: TILE_PACE / 1000)
    assert stints == ["packed", "hashlife"]
    assert seconds < 1.05 * 10**8 * TILE_PACE / 1000


def test_old_savings_do_not_keep_a_challenger_that_has_become_slower():
    seconds, stints = simulate(10**8 + 10**5, lambda done: TILE_PACE * (1e-4 if done < 10**8 else 20))
    assert stints[:3] == ["packed", "hashlife", "packed"]
    assert seconds < 1.5


def test_small_steps_stay_in_tiles():
    assert simulate(50_000, lambda _: TILE_PACE / 2, step=10)[1] == ["packed"]


def test_only_a_long_run_waits_for_the_compiler():
    assert simulate(500_000, lambda _: TILE_PACE / 1000, startup=4.0)[1] == ["packed"]
    seconds, stints = simulate(10**8, lambda _: TILE_PACE / 1000, startup=4.0)
    assert stints == ["packed", "hashlife"]
    assert 1.9 < seconds < 2.1


def test_the_cache_remembers_that_an_engine_has_been_compiled(monkeypatch, tmp_path):
    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path))
    problem = fl.pattern("glider", backend="hashlife")._run.problem
    for expected in HashLife.compile_seconds, readiness.LOAD_SECONDS:  # as in two processes
        monkeypatch.setattr(readiness, "_loaded", set())
        readiness._is_compiled.cache_clear()
        assert readiness.startup_seconds(HashLife, problem) == expected
        readiness.note_ready(HashLife, problem)
        assert readiness.startup_seconds(HashLife, problem) == 0
    readiness._is_compiled.cache_clear()


@pytest.mark.parametrize("rule", ["B3/S23", "B2/S/C3", "B0123478/S01234"])
def test_moving_to_and_fro_changes_no_cell(rule):
    class Shuttle(Hook):
        def before(self, run, limit):
            run.switch(PackedPlane if run.backend == "hashlife" else HashLife)
            return min(limit, 7)

    grid = soup(20, rule, "auto")
    grid._run.step(40, Shuttle())
    assert grid == soup(20, rule, "packed").step(40)


@pytest.mark.parametrize(
    ("level", "startup", "max_memory", "backend"),
    [
        (7, 0, None, "packed"),
        (12, 0, None, "hashlife"),
        (12, 4, None, "packed"),
        (12, 4, 10**6, "hashlife"),
        (40, 4, None, "hashlife"),
    ],
)
def test_a_tree_is_expanded_only_if_that_is_the_quicker_start(level, startup, max_memory, backend):
    text = "[M2]\n**$**$\n" + "".join(f"{k}{f' {k - 3}' * 4}\n" for k in range(4, level + 1))
    with mock.patch.object(contest, "startup_seconds", return_value=startup):
        assert fl.loads(text, max_memory=max_memory).backend == backend


def test_a_long_run_finds_its_way_to_hashlife():
    fl.pattern("glider", backend="hashlife").step()
    grid = fl.pattern("gosper-gun").step(10**9)
    assert (grid.population, grid.backend) == (166_666_713, "hashlife")


def test_tiles_take_over_when_the_table_has_no_room(monkeypatch):
    monkeypatch.setattr("fastlife._engines.hashlife.table.MOST_ROWS", 1024)
    grid = soup(600, backend="auto")
    grid._run.switch(HashLife)
    assert grid.step(3) == soup(600, backend="packed").step(3)
    assert grid.backend == "packed"
