"""Runs Python code in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import fastlife

ROOT = Path(fastlife.__file__).parent.parent
TIMEOUT_SECONDS = 240  # only so that a deadlock fails


def start(code, folder=ROOT, **environment):
    """A process that imports fastlife from `folder`."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    environment = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes)


def finish(process):
    """The words that a process printed. It must succeed."""
    try:
        printed, complaints = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    assert process.returncode == 0, complaints
    return printed.split()
