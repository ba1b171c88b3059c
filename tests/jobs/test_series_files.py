"""A resumed job goes on from its own series, and leaves any other file alone."""

import errno
import os
from pathlib import Path

import pytest

import fastlife as fl
from fastlife._jobs import checkpoints
from fastlife._jobs.series_file import SeriesFile

SOUP = "run soup --size 20x20 --boundary wrap"


@pytest.fixture(params=["with checksums", "as first released"])
def start(request, cli):
    """Runs a command that leaves j.npz."""

    def run(line):
        cli.json(f"{line} --checkpoint j.npz")
        if request.param == "as first released":
            grid = fl.load("j.npz")
            del grid.metadata[checkpoints.SERIES]
            grid.save("j.npz")

    return run


def assert_refused(cli, line):
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert "lacks this job's" in cli.refusal(f"{line} --checkpoint j.npz")
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.parametrize("source", [f"{SOUP} --seed 1", "run j.npz"])
@pytest.mark.parametrize("every", ["1", "7", "10", "log"])
def test_a_job_goes_on_from_its_own_files(cli, start, source, every):
    files = f"--populations p.csv --series s.csv --series-every {every}"
    start(f"{SOUP} --seed 1 --to 30 {files}")
    for last in 30, 45, 70:
        cli.json(f"{source} --to {last} {files} --checkpoint j.npz")
    cli.json(f"{SOUP} --seed 1 --to 70 {files.replace('.csv', '2.csv')}")
    assert [Path(f"{name}.csv").read_text(encoding="utf-8") for name in "ps"] == [
        Path(f"{name}2.csv").read_text(encoding="utf-8") for name in "ps"
    ]


@pytest.mark.parametrize("source", [f"{SOUP} --seed 1", "run j.npz"])
def test_other_settings_and_other_jobs_are_refused(cli, start, source):
    start(f"{SOUP} --seed 1 --to 30 --series s.csv --series-every 5 --populations p.csv")
    cli.json(f"{SOUP} --seed 2 --to 30 --series s2.csv --series-every 5 --populations p2.csv")
    Path("cut.csv").write_text(
        "".join(Path("p.csv").read_text(encoding="utf-8").splitlines(keepends=True)[:20]), encoding="utf-8"
    )
    for options in [
        *(f"--populations p.csv --series s.csv --series-every {every}" for every in (1, 10, "log")),
        "--series s.csv --series-every 5 --lag 2",
        "--series s2.csv --series-every 5",
        "--populations p2.csv",
        "--populations cut.csv",
        "--populations s.csv",
    ]:
        assert_refused(cli, f"{source} --to 60 {options}")


def test_a_longer_lag_is_resumed_and_told_from_another(cli):
    for last in 20, 40:
        cli.json(f"{SOUP} --seed 1 --to {last} --series s.csv --lag 2 --checkpoint j.npz")
    cli.json(f"{SOUP} --seed 1 --to 40 --series whole.csv --lag 2")
    assert Path("s.csv").read_text(encoding="utf-8") == Path("whole.csv").read_text(encoding="utf-8")
    for lag in 1, 3:
        assert_refused(cli, f"{SOUP} --seed 1 --to 50 --series s.csv --lag {lag}")


def test_a_checkpoint_that_is_its_own_source_may_begin_a_series(cli):
    cli.json(f"{SOUP} --to 30 --checkpoint j.npz")
    for last in 30, 32, 34:
        cli.json(f"run j.npz --to {last} --checkpoint j.npz --populations p.csv")
    assert [row.split(",")[0] for row in Path("p.csv").read_text(encoding="utf-8").split()[1:]] == [
        *map(str, range(30, 35))
    ]


def test_a_failed_write_leaves_a_checkpoint_from_which_the_series_goes_on(cli, monkeypatch):
    cli.json(f"{SOUP} --seed 1 --to 5 --checkpoint j.npz --populations p.csv")
    line, add = "run j.npz --to 60 --checkpoint j.npz --every 10 --populations p.csv", SeriesFile.add

    def fill_disk(file, rows):
        if (rows := list(rows))[-1][0] > 25:
            raise OSError(errno.ENOSPC, "No space left", file.path)
        add(file, rows)

    with monkeypatch.context() as patch:
        patch.setattr(SeriesFile, "add", fill_disk)
        assert cli(line).status == 2
    assert cli.json(line)["resumed_from"] == 20
    cli.json(f"{SOUP} --seed 1 --to 60 --populations whole.csv")
    assert Path("p.csv").read_text(encoding="utf-8") == Path("whole.csv").read_text(encoding="utf-8")
