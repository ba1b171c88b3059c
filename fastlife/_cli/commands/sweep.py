"""`fastlife sweep`."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Generator

from fastlife._base.atomic import naming
from fastlife._base.errors import UsageError
from fastlife._base.progress import progress_bar
from fastlife._cli import values
from fastlife._cli.messages import SIGNALLED, say
from fastlife._cli.report import boundary_text
from fastlife._cli.source import STDIN, add_engine_arguments
from fastlife._experiments.fates.sweeps import Sweep
from fastlife._formats.common.contents import located
from fastlife._formats.common.streams import as_text
from fastlife._jit.notice import notice
from fastlife._jobs.locks import exclusive
from fastlife._jobs.sweep_files import CSV, JSON_LINES, Table
from fastlife._rules import Rule

_KINDS = {".csv": CSV, ".jsonl": JSON_LINES, ".ndjson": JSON_LINES}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-r", "--rule", action="append", default=[], help="as often as you like (default: Life)")
    add("--rules", metavar="FILE", help="more rules, one on each line; - for stdin")
    add("--size", type=values.shape, default="32x32", metavar="WxH", help="of each soup (default: 32x32)")
    add("--density", type=values.numbers, action="extend", metavar="D,...", help="from 0 to 1 (default: 0.5)")
    add("--count", type=values.positive, default=100, metavar="N", help="soups for each pair (default: 100)")
    add(
        "-g",
        "--generations",
        type=values.count,
        default=10_000,
        metavar="N",
        help="the longest that a soup may take to settle (default: 10000)",
    )
    add("--seed", type=int, default=0, metavar="N", help="determines every soup's seed (default: 0)")
    add("--boundary", type=values.boundary, metavar="B", help="as for run, but not expand (default: wrap)")
    add_engine_arguments(parser)
    add("-o", "--output", metavar="FILE", help="a .csv or .jsonl file, which the same command resumes")
    add("--format", choices=(CSV, JSON_LINES), help="default: as the file's extension says, or csv on stdout")


@notice.at_once()
def run(args: argparse.Namespace) -> int:
    kind = _kind(args)
    plan = Sweep(
        [*args.rule, *_listed_rules(args.rules)] or ["Life"],
        shape=args.size,
        densities=args.density or [0.5],
        count=args.count,
        generations=args.generations,
        seed=args.seed,
        boundary=args.boundary,
        backend=args.backend,
        threads=args.threads,
    )
    boundary, (height, width) = boundary_text(plan.boundary.public), plan.shape
    table = Table(
        plan, {"width": width, "height": height, "boundary": boundary, "generations": plan.generations}, kind
    )
    if args.output is None:
        print(table.header, end="")
        # A bar would be torn apart by rows on the same terminal.
        for lines in _batches(plan, table, 0, sys.stderr.isatty() and not sys.stdout.isatty()):
            print(lines, end="", flush=True)
        return 0
    if os.path.exists(args.output) and not os.path.isfile(args.output):
        raise UsageError(f"{args.output} is not an ordinary file; without -o the rows go to stdout")
    with exclusive(args.output), naming(args.output), open(args.output, "a+b") as file:
        file.seek(0)
        if done := table.resume(file):
            say(f"{args.output} already has {done} of the {plan.total} rows")
        try:
            with contextlib.closing(_batches(plan, table, done, sys.stderr.isatty())) as batches:
                for lines in batches:
                    file.write(lines.encode())
                    file.flush()
        except KeyboardInterrupt:
            say(f"interrupted; the same command resumes from the rows in {args.output}")
            return SIGNALLED + signal.SIGINT
    return 0


def _batches(plan: Sweep, table: Table, start: int, shown: bool) -> Generator[str, None, None]:
    with progress_bar(plan.total - start, shown, "soup") as report:
        done = 0
        for rows in plan.batches(start):
            yield table.lines(rows)
            report(done := done + len(rows))


def _kind(args: argparse.Namespace) -> str:
    if args.format or args.output is None:
        return str(args.format or CSV)
    if (kind := _KINDS.get(os.path.splitext(args.output)[1].lower())) is None:
        raise UsageError(f"{args.output}: the extension must be .csv or .jsonl, unless --format says which")
    return kind


def _listed_rules(path: str | None) -> list[Rule]:
    """Blank lines and those that start with # are skipped."""
    if path is None:
        return []
    rules = []
    with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as file:
        for number, line in enumerate(as_text(file), start=1):
            if (text := line.replace("\ufffd", " ").strip()) and not text.startswith("#"):
                with located(f"{path}: line {number}"):
                    rules.append(Rule(text))
    if not rules:
        raise UsageError(f"{path} lists no rules")
    return rules
