"""`--until-stable` with a checkpoint."""

import itertools
import json
import os
import signal
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._experiments.fates import grid_cycles
from tests import fakes

TORUS = "soup --size 12x12 --boundary wrap --seed 1 --backend reference"


@pytest.fixture(autouse=True)
def short_probes(monkeypatch):
    monkeypatch.setattr(grid_cycles, "LONGEST_PROBE", 8)


def stopped_again_and_again(cli, line, passes):
    """The record of a job that is sent SIGTERM after every so many passes, and how often it started."""
    for starts in range(1, 200):
        count = itertools.count(1)
        with fakes.after_each_pass(
            lambda _, count=count: next(count) == passes and signal.raise_signal(signal.SIGTERM)
        ):
            status, out, errors = cli(f"{line} --checkpoint c.npz --json")
        if status == 0:
            return json.loads(out), starts
        assert (status, "the same command resumes" in errors[0]) == (128 + signal.SIGTERM, True)
    pytest.fail("the job does not advance")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        TORUS,
        "acorn -g 75 --backend reference",
        f"{TORUS} --populations p.csv",
        "diehard --backend reference",
    ],
)
def test_a_search_that_is_always_being_stopped_ends_as_an_unbroken_one(cli, source):
    line = f"run {source} --until-stable -o end.npz"
    whole = cli.json(line)
    files = {name: Path(name).read_bytes() for name in os.listdir()}
    record, starts = stopped_again_and_again(cli, line, 90)
    assert starts > 1
    assert (record["fate"], record["generation"]) == (whole["fate"], whole["generation"])
    assert fl.load("c.npz") == fl.load("end.npz")
    assert {name: Path(name).read_bytes() for name in os.listdir() if name != "c.npz"} == files


@pytest.mark.parametrize("source", ["r-pentomino", "gosper-gun", "glider", "diehard"])
@pytest.mark.parametrize("limit", [0, 130, 1200])
def test_the_run_ends_on_the_cells_of_its_generation(cli, source, limit):
    record = cli.json(f"run {source} --until-stable -g {limit} -o end.npz")
    lifespan = fl.settle(fl.pattern(source), limit).lifespan
    assert record["generation"] == record["stepped"] == (limit if lifespan < 0 else lifespan)
    assert fl.load("end.npz") == fl.pattern(source).step(record["generation"])


def test_a_run_is_stepped_once_and_a_higher_limit_goes_on_from_it(cli):
    line, reached = "run soup --size 64 --seed 1 -r B2/S --until-stable --checkpoint c.npz -g", []
    with fakes.after_each_pass(lambda engine: reached.append(engine.generation)):
        cli.json(f"{line} 500")
        assert reached == sorted(set(reached))
        reached.clear()
        assert cli.json(f"{line} 500")["stepped"] == len(reached) == 0
        assert cli.json(f"{line} 900")["resumed_from"] == 500 < min(reached)
    assert fl.load("c.npz") == fl.Grid.random((64, 64), seed=1, rule="B2/S").step(900)


def test_a_checkpoint_that_is_its_own_source_is_not_moved_past_the_lifespan(cli):
    cli.json(f"run {TORUS} -g 3 --checkpoint c.npz")
    record, starts = stopped_again_and_again(
        cli, "run c.npz --until-stable --to 100000 --backend reference", 60
    )
    assert starts > 1
    assert record["generation"] == cli.json(f"run {TORUS} --until-stable")["generation"]
    assert os.listdir() == ["c.npz"]


@pytest.mark.parametrize(
    ("source", "limit", "period"),
    [
        ("glider --size 9x11", 396, 396),  # The population never changes, so checksums find the period.
        ("glider --size 9x11", 300, None),
        ("soup --size 20 --seed 2 -r B2/S", 200, None),
    ],
)
def test_the_last_stage_resumes_from_where_it_was_stopped(cli, monkeypatch, source, limit, period):
    monkeypatch.setattr(grid_cycles, "MOST_COUNTS", 32)
    line = f"run --boundary wrap {source} --backend reference --until-stable -g {limit}"
    whole, reached = cli.json(line), []
    with fakes.at_generation(limit + 150, lambda: signal.raise_signal(signal.SIGTERM)):
        assert cli(f"{line} --checkpoint c.npz").status == 128 + signal.SIGTERM
    with fakes.after_each_pass(lambda engine: reached.append(engine.generation - limit)):
        record = cli.json(f"{line} --checkpoint c.npz")
    assert (record["fate"], record["fate"]["period"]) == (whole["fate"], period)
    assert period or not any(50 < offset < 150 for offset in reached)
    assert os.listdir() == ["c.npz"]
