"""`fastlife census`."""

from __future__ import annotations

import argparse
import signal
import sys

from fastlife._base.errors import UsageError
from fastlife._base.progress import progress_bar
from fastlife._cli import values
from fastlife._cli.hosts import host_of
from fastlife._cli.messages import SIGNALLED, say
from fastlife._cli.report import print_json
from fastlife._cli.source import add_source_arguments, read_options, read_source, source_claims
from fastlife._experiments.objects.census import take_census
from fastlife._experiments.objects.codes import common_name
from fastlife._experiments.objects.search import Search
from fastlife._experiments.objects.soups import ASYMMETRIC, SYMMETRIES
from fastlife._jit.notice import notice
from fastlife._jobs import search_files
from fastlife._jobs.claims import Kind
from fastlife._jobs.hosts import Host, Share
from fastlife._jobs.search_files import Record
from fastlife._jobs.signals import ENDING_SIGNALS, stop_on
from fastlife._run.run import Run
from fastlife._run.watching import watching

# The default for -g: the generations within which SOURCE must settle.
_MOST_GENERATIONS = 10**6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, required=False)
    add = parser.add_argument
    add("-g", "--generations", type=values.count, metavar="N", help="for SOURCE to settle in (default: 1e6)")
    add("-o", "--output", metavar="FILE", help="also save as .csv or .json, from which a search resumes")
    add("--json", action="store_true", help="print one JSON object")
    add = parser.add_argument_group("a search of Catagolue's soups, in place of SOURCE").add_argument
    add("--soups", type=values.count, metavar="N", help="how many")
    add("--root", metavar="TEXT", help="which determines them")
    add("--first", type=values.count, metavar="N", help="the index of the first (default: 0)")
    add("--symmetry", metavar="NAME", help=f"one of {', '.join(SYMMETRIES)} (default: {ASYMMETRIC})")
    add("--mpi", action="store_true", help="share the soups among the ranks of mpiexec")


@notice.at_once()
def run(args: argparse.Namespace) -> int:
    _check_options(args)
    if args.soups is None:
        with source_claims(args) as claims:
            claims.claim("-o", args.output, Kind.CENSUS)
            record, stopped_by = _count(args), 0
    else:
        host = host_of(args)
        threads = args.threads or host.threads
        symmetry = ASYMMETRIC if args.symmetry is None else args.symmetry
        search = host.everywhere(
            lambda: Search(args.root, args.first or 0, args.soups, args.rule, threads, symmetry)
        )
        with host.sharing(search.compute) as share:
            if share is None:
                return 0
            with source_claims(args) as claims:
                claims.claim("-o", args.output, Kind.SEARCH)
                record, stopped_by = _search(search, args, share)
    if args.json:
        print_json(record)
    else:
        _print_table(record)
    return stopped_by and SIGNALLED + stopped_by


def _check_options(args: argparse.Namespace) -> None:
    if args.output is not None and not args.output.lower().endswith(search_files.EXTENSIONS):
        raise UsageError(f"{args.output}: the extension must be .csv or .json")
    if args.soups is None:
        if args.source is None or args.root is not None or args.first is not None:
            raise UsageError("give either SOURCE, or --soups N with --root TEXT")
        if args.mpi or args.symmetry is not None:
            raise UsageError(f"{'--mpi' if args.mpi else '--symmetry'} goes only with --soups")
        return
    if args.root is None:
        raise UsageError("--soups needs --root TEXT, which determines the soups")
    others = args.source, args.size, args.boundary, args.density, args.seed, args.generations
    if any(value is not None for value in others) or args.invert or args.backend != "auto":
        raise UsageError(
            "--soups goes only with --root, --first, --symmetry, --rule, --threads, --mpi, -o and --json"
        )


def _count(args: argparse.Namespace) -> Record:
    source = read_source(args)
    limit = _MOST_GENERATIONS if args.generations is None else args.generations
    start = Run(source, read_options(args))
    with watching(limit, sys.stderr.isatty(), None) as start.hooks:
        counts = take_census(start, limit)
    names = {code: common_name(code, source.rule._transition) for code in counts}
    objects = [{"apgcode": code, "name": names[code], "count": count} for code, count in counts.items()]
    seed = source.metadata.get("seed")  # A file may hold anything under that name.
    record = {"rule": str(source.rule), "seed": seed if type(seed) is int else None, "objects": objects}
    if args.output:
        search_files.save(record, args.output)
    return record


def _search(search: Search, args: argparse.Namespace, share: Share) -> tuple[Record, int]:
    """Run the search, and return its results with the signal that stopped it early, or 0."""
    if args.output:
        search_files.resume(search, args.output)
    if start := search.done:
        say(f"{args.output} already has {start} of the {search.count} soups")
    with (
        stop_on(Host(), *ENDING_SIGNALS) as stop,
        progress_bar(search.count - start, sys.stderr.isatty(), "soup") as report,
    ):

        def goes_on(done: int) -> bool:
            report(done - start)
            return not stop.received

        search_files.run_search(search, args.output, goes_on, share)
    if search.done == search.count:
        return search_files.search_record(search), 0
    advice = f"; the same command resumes from {args.output}" if args.output else ""
    say(f"stopped by {signal.Signals(stop.received).name} after {search.done} soups{advice}")
    return search_files.search_record(search), stop.received


def _print_table(record: Record) -> None:
    columns = ["count", *(["first_soup"] if "root" in record else []), "name", "apgcode"]
    rows = [columns, *([str(row[column]) for column in columns] for row in record["objects"])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *numbers, name, code in rows:
        print(*map(str.rjust, numbers, widths), name.ljust(widths[-2]), code, sep="  ")
    if record.get("seed") is not None:
        print(f"seed {record['seed']}")
