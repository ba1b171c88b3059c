import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from PIL import Image

import fastlife as fl
from tests.mpi.launch import finish, needs_mpi, start

pytestmark = [needs_mpi, pytest.mark.slow, pytest.mark.usefixtures("compiled")]

SOUP = "run soup --size 90x61 --boundary wrap --mpi"
# The command, with a fault on rank 1 in the named method, and so many seconds of patience. The ranks write
# their errors to a file, since at an abort mpiexec drops any output that it has not yet passed on.
WITH_FAULT = """
import sys
from unittest import mock
from mpi4py import MPI
from fastlife._cli import hosts, main

sys.stderr = open("errors.txt", "a", encoding="utf-8")
hosts._PATIENCE_SECONDS, hosts._STAGGER_SECONDS = float(sys.argv[2]), 0
if MPI.COMM_WORLD.rank == 1:
    mock.patch(sys.argv[1], side_effect=MemoryError).start()
sys.exit(main(sys.argv[3:]))
"""


def fastlife(ranks, folder, line):
    return start(ranks, folder, "-m", "fastlife", *line.split())


def wait_for_a_later_checkpoint(job, path, generation):
    while not (path.exists() and fl.load(path).generation > generation):
        assert job.poll() is None, finish(job)
        time.sleep(0.01)


def test_a_job_survives_a_killed_rank_sigterm_and_changing_rank_counts(tmp_path):
    checkpoint = tmp_path / "c.npz"
    line = f"{SOUP} --checkpoint c.npz --every 50 --populations p.csv"

    job = fastlife(3, tmp_path, f"{line} --to 1e15")
    wait_for_a_later_checkpoint(job, checkpoint, 0)
    ranks = [child for child in psutil.Process(job.pid).children(True) if "--mpi" in child.cmdline()]
    ranks[-1].kill()
    assert finish(job)[0] != 0
    killed_at = fl.load(checkpoint).generation
    assert killed_at % 50 == 0

    job = fastlife(2, tmp_path, f"{line} --to 1e15")
    wait_for_a_later_checkpoint(job, checkpoint, killed_at)
    job.terminate()
    status, _, errors = finish(job)
    saved = fl.load(checkpoint)
    assert status == 128 + signal.SIGTERM
    assert [f"SIGTERM at generation {saved.generation};" in error for error in errors] == [True]

    last = saved.generation + 30
    status, out, errors = finish(
        fastlife(4, tmp_path, f"{line} --to {last} --verify --json -o e.rle -o e.png")
    )
    assert (status, errors) == (0, [])
    record = json.loads(out)
    grid = fl.Grid.random((61, 90), seed=record["seed"], boundary="wrap")
    rows = [f"0,{grid.population}", *(f"{count},{grid.step().population}" for count in range(1, last + 1))]
    assert (record["ranks"], record["resumed_from"]) == (4, saved.generation)
    assert record["population"] == grid.population
    assert record["verified"] >= 61 * 90 * 30
    assert fl.load(tmp_path / "e.rle") == fl.load(checkpoint) == grid
    assert (tmp_path / "p.csv").read_text(encoding="utf-8").split()[1:] == rows
    with Image.open(tmp_path / "e.png") as picture:
        assert np.array_equal(picture, grid.to_image())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_failed_series_saves_the_checkpoint_on_every_rank(tmp_path):
    line = f"{SOUP} --seed 1 --to 1e9 --checkpoint c.npz --populations /dev/full"
    status, _, errors = finish(fastlife(2, tmp_path, line))
    saved = fl.load(tmp_path / "c.npz")
    assert (status, len(errors)) == (2, 2)
    assert saved == fl.Grid.random((61, 90), seed=1, boundary="wrap").step(saved.generation)


def test_each_refusal_is_printed_once(tmp_path):
    causes = {
        f"{SOUP} -g many": "whole number",
        f"{SOUP} --until-stable": "--until-stable does not work with --mpi",
        f"{SOUP} -g 1 -o a.gif": "GIF does not work with --mpi",
        f"{SOUP} -g 1 -o absent/a.npz": "No such file",
        f"{SOUP} -g 1 --boundary expand": "plane",
        f"{SOUP} -g 1 --boundary C90,61": "surface C90,61",
        "run glider -g 1 --mpi": "plane",
        "run - -g 1 --mpi": "stdin does not work with --mpi",
    }
    script = "import sys, fastlife._cli as cli; assert {cli.main(a.split()) for a in sys.argv[1:]} == {2}"
    status, out, errors = finish(start(2, tmp_path, "-c", script, *causes))
    assert (status, out, len(errors)) == (0, "", len(causes)), errors
    assert all(cause in error for cause, error in zip(causes.values(), errors, strict=True))


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_launcher_from_another_mpi_is_refused(variable):
    # Its ranks each find themselves alone, and would all run the whole job into the same files.
    environment = {**os.environ, variable: "4"}
    command = [sys.executable, "-m", "fastlife", *f"{SOUP} -g 1".split()]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 2
    assert "cannot see each other" in result.stderr


@pytest.mark.parametrize(
    ("method", "patience"),
    [
        # Every rank raises this error. An impatient rank 1 would print it too, if rank 0 were late to end.
        ("fastlife._engines.dense.engine.DenseEngine.advance", "200"),
        # Rank 0 never learns of this error, so rank 1 must abort the job.
        ("fastlife.mpi._slabs.SlabEngine._exchange", "0.1"),
    ],
)
def test_a_failing_rank_ends_the_job_with_one_message(tmp_path, method, patience):
    line = f"{SOUP} -g 100 --backend packed"
    assert finish(start(2, tmp_path, "-c", WITH_FAULT, method, patience, *line.split()))[0] != 0
    errors = (tmp_path / "errors.txt").read_text(encoding="utf-8").splitlines()
    assert [each for each in errors if "compiling" not in each] == [
        "fastlife: error: out of memory (on rank 1)"
    ]
