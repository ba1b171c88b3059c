"""Starts ranks on this machine. Mark every test that does so with `needs_mpi`."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The mpich wheel puts mpiexec beside Python, which need not be on the PATH.
MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
# Turns a hang into a failure, and leaves room to compile on a slow machine.
PATIENCE_SECONDS = 240

# In CI a missing MPI must fail the tests, so that they cannot silently stop running.
needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")) and not os.environ.get("CI"),
    reason="mpi4py and mpiexec are not installed",
)


def start(ranks, folder, *arguments):
    """A running job of `python *arguments` in `folder`."""
    return subprocess.Popen(
        [MPIEXEC, "-n", str(ranks), sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(job):
    """The job's status, its stdout, and the lines of its stderr."""
    try:
        out, err = job.communicate(timeout=PATIENCE_SECONDS)
    finally:
        job.terminate()
    return job.returncode, out, [line for line in err.splitlines() if "compiling" not in line]
