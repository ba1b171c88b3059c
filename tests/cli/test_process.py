"""What only a real process shows."""

import os
import signal
import subprocess
import sys
import time

import pytest

import fastlife as fl
from tests.processes import ROOT

FASTLIFE = [sys.executable, "-m", "fastlife"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


def test_help_and_version(cli):
    assert cli("--version") == (0, f"fastlife {fl.__version__}\n", [])
    assert all(name in cli("").out for name in ("run", "info", "watch", "sweep", "bench"))
    for command in ("run", "info", "sweep"):
        assert cli(f"{command} --help").out.startswith(f"usage: fastlife {command}")


@pytest.mark.slow
def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    # A soup that is not stepped needs one small kernel.
    command = [*FASTLIFE, "run", "soup", "--size", "8x8", "-g", "0"]
    environment = {**os.environ, "FASTLIFE_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True) for _ in range(2)
    )
    assert first.stderr.count("compiling") == 1
    assert second.stderr == ""


@posix_only
def test_a_closed_pipe_is_quiet(cli):
    cli("sweep --count 1")  # compiles for both processes
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*FASTLIFE, "sweep", "--count", "1"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@posix_only
@pytest.mark.slow
def test_sigterm_leaves_a_right_checkpoint(tmp_path):
    start, checkpoint = fl.Grid.random((64, 64), seed=1, boundary="wrap"), tmp_path / "c.npz"
    start.copy().step()  # compiles for both processes
    line = "run soup --size 64x64 --seed 1 --boundary wrap --to 1e15 --every 100 --checkpoint"
    with subprocess.Popen([*FASTLIFE, *line.split(), checkpoint], stderr=subprocess.PIPE, text=True) as job:
        while not checkpoint.exists() and job.poll() is None:
            time.sleep(0.01)
        job.terminate()
        message = job.stderr.read()
    saved = fl.load(checkpoint)
    assert job.returncode == 128 + signal.SIGTERM
    assert f"at generation {saved.generation};" in message
    assert saved == start.step(saved.generation)


def test_progress_is_shown_only_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr("fastlife._base.progress._DELAY_SECONDS", 0)
    assert cli("run glider --size 9x9 -g 4").errors == []
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "gen/s" in "".join(cli("run glider --size 9x9 -g 4").errors)


def test_mpi_without_the_extra_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert "pip install mpi4py" in cli.refusal("run soup --size 9x9 -g 1 --mpi")


@posix_only
@pytest.mark.parametrize(("words", "status"), [("-m fastlife", 130), ("fastlife", 130), ("own.py", -2)])
def test_ctrl_c_while_importing_is_silent_but_only_in_the_command(tmp_path, words, status):
    (tmp_path / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)", encoding="utf-8")
    for script in "fastlife", "own.py":
        (tmp_path / script).write_text("from fastlife._cli import main", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, *words.split(), "info", "glider"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    )
    assert (done.returncode, b"Traceback" in done.stderr, done.stdout) == (status, status < 0, b"")
