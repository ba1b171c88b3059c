import json
import shlex
from typing import NamedTuple

import pytest

from fastlife._cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    errors: list[str]


class Command:
    """Runs command lines in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line):
        status = main(shlex.split(line))
        out, err = self._capsys.readouterr()
        return Outcome(status, out, [line for line in err.splitlines() if "compiling" not in line])

    def json(self, line):
        outcome = self(line + " --json")
        assert (outcome.status, outcome.errors) == (0, [])
        return json.loads(outcome.out)

    def refusal(self, line):
        """The one line with which bad input is refused."""
        outcome = self(line)
        assert (outcome.status, outcome.out, len(outcome.errors)) == (2, "", 1), outcome
        return outcome.errors[0]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """The `fastlife` command, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
