"""Sweeps and soup searches that ranks share."""

import os
import signal
import time

import psutil
import pytest

from tests.mpi.launch import finish, needs_mpi, start

pytestmark = [needs_mpi, pytest.mark.slow]

SWEEP = (
    "sweep --size 24,40 --update 0.8,1 --count 1500 -g 400 -o a.csv --series b.csv --series-every log --lag 2"
)
SEARCH = "census --soups 30000 --root k_fastlife -o a.csv"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[ab].csv")}


@pytest.fixture(scope="module", params=[SWEEP, SEARCH], ids=["sweep", "search"])
def job(request, tmp_path_factory):
    """A command, and the files and output that it gives without MPI."""
    folder, command = tmp_path_factory.mktemp("alone"), request.param.split()
    status, out, errors = finish(start(1, folder, "-m", "fastlife", *command))
    assert status == 0, errors
    return [*command, "--mpi"], files(folder), out


@pytest.mark.parametrize("ranks", [1, 3])
def test_any_number_of_ranks_writes_the_same_files(job, ranks, tmp_path):
    command, expected, printed = job
    status, out, errors = finish(start(ranks, tmp_path, "-m", "fastlife", *command))
    assert (status, out, files(tmp_path)) == (0, printed, expected), errors


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "silent"])
def test_a_lost_rank_ends_the_job_and_other_ranks_resume_it(job, number, tmp_path):
    command, expected, _ = job
    code = "from fastlife import _cli, mpi; mpi._sharing.PATIENCE_SECONDS = 3; exit(_cli.main())"
    running = start(3, tmp_path, "-c", code, *command)
    while len(files(tmp_path).get("a.csv", b"")) < 200 and running.poll() is None:
        time.sleep(0.01)
    children = psutil.Process(running.pid).children(recursive=True)
    os.kill(max(child.pid for child in children if "-c" in child.cmdline()), number)
    assert finish(running)[0] != 0
    status, _, errors = finish(start(2, tmp_path, "-m", "fastlife", *command))
    assert "already has" in errors[0]
    assert (status, files(tmp_path)) == (0, expected)


def test_an_error_on_rank_0_is_said_once_and_ends_the_job(job, tmp_path):
    (tmp_path / "a.csv").write_text("notes\n", encoding="utf-8")
    status, _, errors = finish(start(2, tmp_path, "-m", "fastlife", *job[0]))
    assert (status, len(errors)) == (2, 1)
