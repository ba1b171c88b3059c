"""The moves between tiles and HashLife, judged by counted work and never by a clock."""

import itertools
from unittest import mock

import pytest

import fastlife as fl
from fastlife._engines.hashlife.engine import HashLife
from fastlife._engines.plane.engine import PackedPlane
from fastlife._planning import readiness, trials
from fastlife._run.run import Hook
from tests.engines.test_hashlife import soup


class Log(Hook):
    """Records the back end, the final generation and the work of each pass."""

    def __init__(self):
        self.passes = []

    def before(self, run, limit):
        self.work_before = run.engine.work
        return limit

    def after(self, run):
        self.passes.append((run.backend, run.generation, run.engine.work - self.work_before))

    @property
    def work(self):
        return sum(work for *_, work in self.passes)

    @property
    def stints(self):
        return [backend for backend, _ in itertools.groupby(backend for backend, *_ in self.passes)]


def follow(grid, *steps, startup=0.0):
    log = Log()
    with mock.patch.object(trials, "startup_seconds", lambda kind, _: startup if kind is HashLife else 0.0):
        for generations in steps:
            grid._run.step(generations, log)
    return log


def test_a_job_always_takes_the_same_path():
    first, second = (follow(soup(400, backend="auto"), 2**30) for _ in range(2))
    assert first.passes == second.passes
    assert first.stints[-2:] == ["packed", "hashlife"]


@pytest.mark.parametrize(
    ("name", "generations"), [("gosper-gun", 10**5), ("gosper-gun", 2**40), ("acorn", 5206), ("lidka", 10**9)]
)
def test_a_job_takes_at_most_twice_the_work_of_the_better_engine(name, generations):
    backends = ["auto", "hashlife"] + ["packed"] * (generations < 10**5)
    auto, *others = (follow(fl.pattern(name, backend=backend), generations).work for backend in backends)
    assert auto < 2 * min(others) + 0.005


@pytest.mark.parametrize(("side", "rule", "generations"), [(1024, "B3/S23", 6000), (256, "B34/S34", 3000)])
def test_chaos_loses_little_to_trials(side, rule, generations):
    auto, tiles = (follow(soup(side, rule, name, threads=1), generations) for name in ("auto", "packed"))
    assert auto.work < 1.15 * tiles.work


def test_many_short_steps_reach_hashlife():
    pieces = follow(fl.pattern("gosper-gun"), *[1000] * 100)
    assert pieces.stints == ["packed", "hashlife"]
    assert pieces.work < 0.03  # Tiles alone count 0.8.


def test_a_pattern_that_has_settled_soon_reaches_hashlife_despite_its_trails():
    pieces = follow(fl.pattern("acorn"), *[7000] * 10)
    assert max(generation for backend, generation, _ in pieces.passes if backend == "packed") < 25_000


def test_steps_shorter_than_a_jump_takes_to_start_stay_in_tiles():
    assert follow(fl.pattern("gosper-gun"), *[2] * 2000).stints == ["packed"]


def test_old_gains_do_not_keep_a_pattern_in_hashlife():
    grid = fl.pattern("acorn")
    assert follow(grid, 10**9).stints[-1] == "hashlife"
    grid[0:512, 0:512] = fl.soup((512, 512), seed=1)
    assert follow(grid, 1000).stints == ["hashlife", "packed"]


def test_only_a_long_run_waits_for_the_compiler():
    assert follow(fl.pattern("gosper-gun"), 20_000, startup=0.1).stints == ["packed"]
    long = follow(fl.pattern("gosper-gun"), 10**9, startup=0.1)
    assert long.stints == ["packed", "hashlife"]
    assert 0.025 < long.work < 0.04


def test_the_cache_remembers_that_an_engine_has_been_compiled(monkeypatch, tmp_path):
    monkeypatch.setenv("FASTLIFE_CACHE_DIR", str(tmp_path))
    problem = fl.pattern("glider", backend="hashlife")._run.problem
    for expected in HashLife.compile_seconds, readiness.LOAD_SECONDS:  # as in two processes
        monkeypatch.setattr(readiness, "_loaded", {})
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
    with mock.patch.object(trials, "startup_seconds", return_value=startup):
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
