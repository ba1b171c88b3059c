import re

import pytest

import fastlife as fl
from tests.mpi.launch import ROOT, finish, needs_mpi, start
from tests.mpi.scenarios import RANKS, SCENARIOS

pytestmark = [needs_mpi, pytest.mark.slow, pytest.mark.usefixtures("compiled")]


@pytest.fixture(scope="module")
def job(tmp_path_factory, compiled):
    return finish(start(RANKS, tmp_path_factory.mktemp("ranks"), "-m", "tests.mpi.scenarios"))


@pytest.mark.parametrize("name", [scenario.__name__ for scenario in SCENARIOS])
def test_scenario(job, name):
    _, passed, errors = job
    assert name in passed.split(), "\n".join(errors)


def test_the_manuals_script_runs_and_a_later_crash_of_one_rank_ends_the_job(tmp_path):
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/mpi.md").read_text(encoding="utf-8"), re.DOTALL)[
        1
    ]
    crash = "assert MPI.COMM_WORLD.rank == 0, 'a bug in the script'\ngrid.step(10**15)"
    status, out, errors = finish(start(2, tmp_path, "-u", "-c", script + crash))
    expected = fl.Grid.random((2048, 2048), seed=1, boundary="wrap", threads=1).step(1000)
    assert fl.load(tmp_path / "end.npz") == expected
    assert status != 0
    assert out.startswith(f"1000 {expected.population}")
    assert "a bug in the script" in "\n".join(errors)


def test_the_docstrings_examples_run(tmp_path):
    script = "import doctest, fastlife.mpi._grid as module; raise SystemExit(doctest.testmod(module).failed)"
    status, out, errors = finish(start(2, tmp_path, "-c", script))
    assert status == 0, (out, errors)
    assert fl.load(tmp_path / "job.npz").generation == 10
