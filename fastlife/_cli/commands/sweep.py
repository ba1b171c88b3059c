"""`fastlife sweep`."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import signal
import sys

from fastlife._base import memory
from fastlife._base.errors import UsageError
from fastlife._base.progress import progress_bar
from fastlife._cli import outputs, values
from fastlife._cli.hosts import host_of
from fastlife._cli.messages import SIGNALLED, say
from fastlife._cli.report import boundary_text
from fastlife._cli.source import STDIN, add_engine_arguments, claims_for
from fastlife._experiments.sweeps.plan import Sweep
from fastlife._formats.common.contents import located
from fastlife._formats.common.streams import as_text
from fastlife._jit.notice import notice
from fastlife._jobs.claims import Kind
from fastlife._jobs.hosts import Share
from fastlife._jobs.sweep_files import CSV, JSON_LINES, MeanTable, RowTable
from fastlife._jobs.sweeps import SweepJob
from fastlife._rules import Noise, Rule
from fastlife._run.schedules import LOG, between

_KINDS = {".csv": CSV, ".jsonl": JSON_LINES, ".ndjson": JSON_LINES}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-r", "--rule", type=values.rule, action="append", default=[], help="may be repeated (default: Life)")
    add("--rules", metavar="FILE", help="more rules, one on each line; - for stdin")
    add(
        "--size", type=values.shapes, action="extend", metavar="WxH,...", help="of the soups (default: 32x32)"
    )
    add("--density", type=values.numbers, action="extend", metavar="D,...", help="from 0 to 1 (default: 0.5)")
    add("--count", type=values.positive, default=100, metavar="N", help="of each kind (default: 100)")
    add(
        "-g",
        "--generations",
        type=values.count,
        default=10_000,
        metavar="N",
        help="the longest that a soup is run (default: 10000)",
    )
    add("--seed", type=int, default=0, metavar="N", help="determines every soup's seed (default: 0)")
    add("--boundary", type=values.boundary, metavar="B", help="as for run, but not expand (default: wrap)")
    add("--update", type=values.numbers, action="extend", metavar="P,...", help="noise, as for run")
    for name in ("--birth", "--death"):
        add(name, type=values.numbers, action="extend", metavar="P,...", help="likewise; all are crossed")
    add_engine_arguments(parser)
    add("--mpi", action="store_true", help="share the soups among the ranks of mpiexec")
    add("-o", "--output", metavar="FILE", help="a .csv or .jsonl file, which the same command resumes")
    add("--format", choices=(CSV, JSON_LINES), help="default: as the file's extension says, or csv on stdout")
    outputs.add_series_arguments(parser, "write the mean density and activity over time; resumes as -o does")


@notice.at_once()
def run(args: argparse.Namespace) -> int:
    kind, host = _kind(args), host_of(args)
    outputs.check_series_options(args)
    listed = host.once(lambda: _listed_rules(args.rules))
    plan = host.everywhere(
        lambda: _plan(args, [*args.rule, *listed] or ["Life"], args.threads or host.threads)
    )
    with host.sharing(plan.compute) as share:
        return _lead(plan, args, kind, share) if share else 0


def _plan(args: argparse.Namespace, rules: list[Rule | str], threads: int | None) -> Sweep:
    chances = itertools.product(args.update or [1.0], args.birth or [0.0], args.death or [0.0])
    if args.series and args.series_every != LOG:
        memory.require(args.generations // (args.series_every or 1), "a series of so many generations")
    return Sweep(
        rules,
        shape=args.size or (32, 32),
        densities=args.density or [0.5],
        count=args.count,
        generations=args.generations,
        seed=args.seed,
        boundary=args.boundary,
        noise=[Noise(*each, seed=0) for each in chances] if args.update or args.birth or args.death else None,
        backend=args.backend,
        threads=threads,
        schedule=between(0, args.generations, args.series_every or 1) if args.series else (),
        lag=args.lag or 1,
    )


def _lead(plan: Sweep, args: argparse.Namespace, kind: str, share: Share) -> int:
    """Hand out the soups, and write their results."""
    boundary = boundary_text(plan.boundary.public)
    rows = RowTable(plan, boundary, kind)
    # A bar would be torn apart by rows on the same terminal.
    has_bar = sys.stderr.isatty() and (args.output is not None or not sys.stdout.isatty())
    with claims_for(args.rules, Kind.RULES) as files:
        files.claim("-o", args.output, Kind.SWEEP)
        files.claim("--series", args.series, Kind.SWEEP)
        job = SweepJob(rows, args.output, MeanTable(plan, boundary), args.series, files)
        if job.rows_done:
            say(f"{args.output} already has {job.rows_done} of the {plan.total} rows")
        start = job.done
        try:
            with progress_bar(plan.total - start, has_bar, "soup") as report:
                for done in job.run(share):
                    report(done - start)
        except KeyboardInterrupt:
            if args.output is None:
                raise
            say(f"interrupted; the same command resumes from the rows in {args.output}")
            return SIGNALLED + signal.SIGINT
    if rows.unsettled:
        say(
            f"{rows.unsettled} of the {plan.total} soups did not settle within {plan.generations} "
            "generations; their transient and period are -1, so leave them out of any mean"
        )
    return 0


def _kind(args: argparse.Namespace) -> str:
    if args.format or args.output is None:
        return str(args.format or CSV)
    if (kind := _KINDS.get(os.path.splitext(args.output)[1].lower())) is None:
        raise UsageError(f"{args.output}: the extension must be .csv or .jsonl, unless --format says which")
    return kind


def _listed_rules(path: str | None) -> list[Rule]:
    """The rules in the file of --rules. Blank lines and lines that start with # are skipped."""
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
