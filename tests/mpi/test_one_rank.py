"""The one test of MPI that is quick enough to run always."""

import fastlife as fl
from tests.mpi.launch import finish, needs_mpi, start


@needs_mpi
def test_a_job_of_one_rank_runs(tmp_path):
    line = "-m fastlife run soup --size 20x20 --seed 1 -g 9 --checkpoint c.npz --populations p.csv --mpi"
    status, _, errors = finish(start(1, tmp_path, *line.split()))
    assert status == 0, errors
    assert fl.load(tmp_path / "c.npz") == fl.Grid.random((20, 20), seed=1).step(9)
