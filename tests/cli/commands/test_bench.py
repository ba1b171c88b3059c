import copy
import itertools
import json
import math
import statistics
import time
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._cli.commands import bench
from fastlife._experiments.benchmark import load, timing
from fastlife._jit import thread_count
from tests import fakes

QUICK = "bench --seconds 0.01 --size 96x40"
ONE_CASE = f"{QUICK} --backend packed --threads 1"
VAST = "--size 100000000x100000000"

# Version 1, as it must stay readable.
EARLIER = {
    "format": "fastlife-bench",
    "format_version": 1,
    "machine": {"processor": "Analytical Engine", "target": "brass", "vector_bits": 128, "threads": 4096},
    "versions": {"fastlife": "0.0.1", "Python": "3.11.0", "Numba": "0.68.0"},
    "results": [
        {"shape": [40, 96], "backend": "packed", "threads": 1, "skipped": None, "updates_per_second": 2e3},
        {"shape": [40, 96], "backend": "uint8", "threads": 4096, "skipped": None, "updates_per_second": 7e6},
        {"shape": [9, 9], "backend": "packed", "threads": 1, "skipped": "no room"},
    ],
}


def save_earlier(*path, value=None):
    """Write EARLIER to old.json, with the field at `path` replaced."""
    record = holder = copy.deepcopy(EARLIER)
    for key in path[:-1]:
        holder = holder[key]
    if path:
        holder[path[-1]] = value
    Path("old.json").write_text(json.dumps(record), encoding="utf-8")


def rows(out):
    """The table's header and rows, as words."""
    return [line.split() for line in out.split("\n\n")[1].splitlines()]


@pytest.fixture(autouse=True)
def load_is_not_judged(monkeypatch):
    """Tests may well run on a busy machine."""
    monkeypatch.setattr(load, "LEAST_SECONDS", math.inf)


@pytest.fixture
def nothing_runs(monkeypatch):
    monkeypatch.setattr(bench, "measure", lambda *_: pytest.fail("the benchmark started"))


def test_every_combination_is_checked_and_timed(cli):
    record = cli.json(f"{QUICK} --size 33x70 --size 96x40")
    assert (record["format"], record["format_version"], record["earlier"]) == ("fastlife-bench", 1, None)
    assert record["versions"]["fastlife"] == fl.__version__
    assert record["machine"]["processor"]
    assert record["machine"]["vector_bits"] in (128, 256, 512)
    assert [(row["shape"], row["backend"], row["threads"]) for row in record["results"]] == [
        (shape, backend, threads)
        for shape in ([40, 96], [70, 33])
        for backend in ("packed", "uint8")
        for threads in sorted({1, thread_count(None)})
    ]
    for row in record["results"]:
        rounds = row["rounds"]
        assert row["verified"] >= row["shape"][0] * row["shape"][1]
        assert row["updates_per_second"] == statistics.median(rounds)
        assert row["spread"] == pytest.approx((max(rounds) - min(rounds)) / statistics.median(rounds))
        assert row["compile_seconds"] >= 0


def test_a_rate_is_cells_times_generations_over_seconds(cli, monkeypatch):
    monkeypatch.setattr(
        "fastlife._experiments.benchmark.timing._seconds_to_step", lambda _, count: count / 1000
    )
    (row,) = cli.json(f"{ONE_CASE} --seconds 60")["results"]
    assert row["rounds"] == pytest.approx([96 * 40 * 1000] * 5)
    assert row["generations"] == pytest.approx(10_000, rel=0.02)


def test_the_table_names_the_machine_and_each_case(cli):
    status, out, errors = cli(f"{ONE_CASE} -o new.json")
    assert (status, errors) == (0, [])
    machine = json.loads(Path("new.json").read_text(encoding="utf-8"))["machine"]
    assert machine["processor"] in out
    assert f"{machine['vector_bits']}-bit vectors" in out
    assert f"fastlife {fl.__version__}" in out
    header, row = rows(out)
    assert header == ["size", "backend", "threads", "updates/s", "spread", "checked", "compile"]
    assert row[:3] == ["96x40", "packed", "1"]


def test_a_wrong_kernel_gives_no_figures(cli):
    with fakes.wrong_cell(3, 5):
        status, out, (error,) = cli(f"{ONE_CASE} -o new.json")
    assert (status, out) == (1, "")
    assert "disagree about cell (3, 5)" in error
    assert not Path("new.json").exists()


def test_a_size_that_does_not_fit_is_skipped(cli):
    status, out, _ = cli(f"{ONE_CASE} {VAST} -o new.json")
    assert status == 0
    assert rows(out)[2] == ["100000000x100000000", "packed", "1", "skipped"]
    assert "of memory is available" in out.splitlines()[-1]
    small, vast = cli.json(f"{ONE_CASE} {VAST} --compare new.json")["results"]
    assert small["earlier"]
    assert (vast["earlier"], "updates_per_second" in vast) == (None, False)


def test_too_many_threads_are_reported_as_those_that_ran(cli):
    status, out, (warning,) = cli(f"{QUICK} --backend packed --threads 100000 --json")
    assert status == 0
    assert "no case uses more" in warning
    assert [row["threads"] for row in json.loads(out)["results"]] == [thread_count(None)]


def test_results_compare_with_their_own_kind(cli):
    first = cli.json(ONE_CASE)
    Path("old.json").write_text(json.dumps(first), "utf-16")  # as PowerShell redirects it
    second = cli.json(f"{ONE_CASE} --compare old.json -o old.json")
    assert second["results"][0]["earlier"]["updates_per_second"] == first["results"][0]["updates_per_second"]
    assert json.loads(Path("old.json").read_text(encoding="utf-8")) == second


def test_the_table_gives_the_ratio_to_the_earlier_rate(cli):
    save_earlier()
    out = cli(f"{ONE_CASE} --compare old.json -o new.json").out
    rate = json.loads(Path("new.json").read_text(encoding="utf-8"))["results"][0]["updates_per_second"]
    assert "Analytical Engine, 4096 threads, 128-bit vectors" in out
    assert rows(out)[1][-2:] == ["2.00k", f"{rate / 2e3:.2f}x"]


def test_all_threads_compare_with_all_of_the_other_machines(cli):
    save_earlier()
    out = cli(f"{QUICK} --backend uint8 --compare old.json").out
    assert "7.00M on 4096 threads" in out.splitlines()[-1]
    assert out.count("7.00M on") == 1


def test_a_comparison_with_no_case_in_common_says_so(cli):
    save_earlier("results", value=[])
    assert "none of these cases" in cli(f"{ONE_CASE} --compare old.json").out


@pytest.mark.parametrize("path", [("machine", "processor"), ("machine", "target"), ("versions", "Numba")])
def test_an_earlier_files_text_stays_text(cli, path):
    save_earlier(*path, value="\x1b[2J\nforged\u202e\ud800")
    out = cli(f"{ONE_CASE} --compare old.json").out
    assert r"\x1b[2J\nforged\u202e\ud800" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\xfe\xfd",
        b'{"format": "fa',
        b"[" * 100_000,
        b"[1, 2]",
        b"9" * 5_000_000,
        b'{"population": 5}',
    ],
    ids=len,
)
@pytest.mark.usefixtures("nothing_runs")
def test_a_foreign_file_is_refused_before_the_run(cli, content):
    Path("old.json").write_bytes(content)
    assert "old.json is damaged, or not from fastlife bench" in cli.refusal("bench --compare old.json")


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format_version"], 2, "only version 1"),
        (["machine"], None, "damaged"),
        (["machine", "threads"], "many", "damaged"),
        (["versions"], {}, "'fastlife' is missing"),
        (["results", 0], "row", "damaged"),
        (["results", 0, "shape"], [40], "damaged"),
        (["results", 0, "shape"], [40, [96]], "damaged"),
        (["results", 0, "backend"], [], "damaged"),
        *(
            (["results", 0, "updates_per_second"], rate, "damaged")
            for rate in (0, -1, "fast", None, float("nan"), float("inf"), 10**400)
        ),
    ],
    ids=lambda value: str(value)[:40],
)
@pytest.mark.usefixtures("nothing_runs")
def test_a_damaged_file_is_refused_before_the_run(cli, path, value, cause):
    save_earlier(*path, value=value)
    assert cause in cli.refusal("bench --compare old.json")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *((f"--seconds {text}", "above 0") for text in ("0", "-1", "nan", "inf", "soon")),
        ("--size 1024x", "WIDTHxHEIGHT"),
        ("--threads 0", "at least 1"),
        ("--backend reference", "invalid choice"),
        ("--compare missing.json", "missing.json: No such file"),
        ("-o missing/new.json", "new.json: No such file"),
    ],
)
@pytest.mark.usefixtures("nothing_runs")
def test_a_bad_option_is_refused_before_the_run(cli, options, cause):
    assert cause in cli.refusal(f"bench {options}")


def test_timed_rounds_skip_nothing_and_the_sleeping_rate_is_apart(cli, monkeypatch):
    skipped, seconds_to_step = {}, timing._seconds_to_step

    def spy(run, generations):
        seconds = seconds_to_step(run, max(generations, 20_000) if not run.may_skip else generations)
        skipped[run.may_skip] = run.has_skipped
        return seconds

    monkeypatch.setattr(timing, "_seconds_to_step", spy)
    out = cli("bench --seconds 0.01 --size 64x64 --backend packed --threads 1 -o new.json").out
    record = json.loads(Path("new.json").read_text(encoding="utf-8"))
    assert skipped == {False: False, True: True}
    assert len(record["results"]) == 1
    expected = fl.Grid.random((64, 64), seed=1, boundary="wrap", backend="uint8").step(100_000)
    assert record["sleeping"]["population"] == expected.population
    assert "with skipped cells counted: 64x64 to generation 100,000 on 1 thread" in out


@pytest.mark.parametrize(
    ("threads", "ours", "others", "is_busy"),
    [
        (1, 1.0, 0.0, False),
        (1, 1.0, 3.0, False),
        (1, 0.1, 0.0, True),
        (4, 1.0, 0.1, False),
        (4, 2.0, 2.0, True),
    ],
)
def test_a_busy_machine_is_recorded_and_warned_of(cli, monkeypatch, threads, ours, others, is_busy):
    """In each second on four processors, so much goes to fastlife and so much to other work."""
    clocks = ((second, second * ours) for second in itertools.count())
    monkeypatch.setattr(load, "LEAST_SECONDS", 0.1)
    monkeypatch.setattr(load, "_clocks", lambda: next(clocks))
    monkeypatch.setattr(load, "_loads", lambda: [(ours + others) / 4] * 4)
    monkeypatch.setattr(timing, "processor_time", lambda _: load.processor_time(threads))
    status, out, errors = cli(f"{ONE_CASE} -o new.json")
    (row,) = json.loads(Path("new.json").read_text(encoding="utf-8"))["results"]
    assert (status, row["busy"], row["seconds"], row["processor_seconds"]) == (0, is_busy, 1, ours)
    assert row["other_processor_seconds"] == pytest.approx(others)
    assert ("*" in out, [f"fastlife had {ours} processors" in error for error in errors]) == (
        is_busy,
        [True] * is_busy,
    )


def test_processor_time_is_not_counted_while_waiting(monkeypatch):
    monkeypatch.setattr(load, "LEAST_SECONDS", 0.01)
    with load.processor_time(1) as record:
        time.sleep(0.1)
    assert record["processor_seconds"] < record["seconds"]
    assert record["busy"]
