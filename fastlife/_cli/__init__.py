"""The `fastlife` command."""

from __future__ import annotations

import argparse
import importlib
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from fastlife._base import startup
from fastlife._base.errors import UsageError
from fastlife._cli.messages import guarded
from fastlife._version import __version__

COMMANDS = {
    "run": "Step a pattern, a soup or a checkpoint, and save or draw the result.",
    "info": "Describe a file or a built-in pattern.",
    "watch": "Watch a run live in the terminal.",
    "sweep": "Settle seeded soups under many rules and densities, and give a row for each.",
    "census": "Count the objects that a pattern, or a search of soups, leaves.",
    "bench": "Measure this machine's speed.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if "--mpi" in words:  # known before parsing, so that a usage error is printed by one rank only
        from fastlife._cli.hosts import as_rank

        return guarded(lambda: as_rank(lambda: _dispatch(words)))
    return guarded(lambda: _dispatch(words))


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # No abbreviations: a flag added later would break the scripts that used them.
        super().__init__(allow_abbrev=False, **options)
        # Before Python 3.14, a value such as the window -8,-8,8,8 would be taken for a flag.
        self._negative_number_matcher = re.compile(r"-\.?[0-9]")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _dispatch(words: list[str]) -> int:
    parser = _Parser(prog="fastlife", description="Conway's Game of Life and its relatives.")
    parser.add_argument("--version", action="version", version=f"fastlife {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(command=module.run)
    startup.finish()
    try:
        args = parser.parse_args(words or ["--help"])
    except SystemExit:  # --help and --version; errors raise UsageError
        return 0
    return int(args.command(args))
