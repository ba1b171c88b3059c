"""`fastlife bench`."""

from __future__ import annotations

import argparse
import itertools
import json
import math
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tqdm import tqdm

from fastlife._base.arguments import quote
from fastlife._base.atomic import atomic_write
from fastlife._base.progress import progress_bar
from fastlife._cli import values
from fastlife._cli.messages import say
from fastlife._cli.report import Line, print_json, print_lines
from fastlife._cli.source import claims_for
from fastlife._experiments.benchmark.earlier import FORMAT, FORMAT_VERSION, Earlier, read_earlier
from fastlife._experiments.benchmark.machine import (
    describe_machine,
    describe_threads,
    describe_versions,
    machine_record,
    versions,
)
from fastlife._experiments.benchmark.timing import JOB, MOST_SLEEP_CELLS, ROUNDS, Case, measure, measure_sleep
from fastlife._jit import thread_count
from fastlife._jit.notice import notice
from fastlife._jobs.claims import Kind
from fastlife._planning.watch import can_sleep

# The default sides, in cells. Packed boards of these sides fill about the first-level cache, the second, the
# third, and then main memory.
_SIDES = (256, 1024, 4096, 16384)
_BACKENDS = ("packed", "uint8")
# The default for --seconds, which all the cases share.
_SECONDS = 40
# The limit of --seconds: one day.
_MOST_SECONDS = 86_400

Record = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Repeat --size, --backend or --threads to measure every combination."
    add = parser.add_argument
    squares = f"default: squares of {', '.join(map(str, _SIDES))}"
    add("--size", type=values.shape, action="append", metavar="WxH", help=squares)
    add("--backend", choices=_BACKENDS, action="append", help="default: both")
    add("--threads", type=values.positive, action="append", metavar="N", help="default: one, and all")
    add("--seconds", type=_seconds, default=_SECONDS, metavar="S", help=f"to time for (default: {_SECONDS})")
    add("--compare", metavar="FILE", help="show the results beside earlier ones, from -o or --json")
    add("-o", "--output", metavar="FILE", help="also save the results as JSON")
    add("--json", action="store_true", help="print one JSON object")


@notice.at_once()
def run(args: argparse.Namespace) -> int:
    earlier = None if args.compare is None else read_earlier(args.compare)
    with claims_for(args.compare, Kind.BENCHMARK) as claims:
        claims.claim("-o", args.output, Kind.BENCHMARK)
        return _measure_all(args, earlier)


def _measure_all(args: argparse.Namespace, earlier: Earlier | None) -> int:
    cases = _cases(args)
    results = []
    with progress_bar(len(cases), sys.stderr.isatty(), "case") as report:
        for case in cases:
            results.append(measure(case, args.seconds / len(cases)) | _beside(earlier, case))
            report(len(results))
    sleeping = _measure_sleep(cases, results)
    if busy := [row for row in [*results, sleeping] if row and row.get("busy")]:
        say(_busy_warning(busy))
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": machine_record(),
        "versions": versions(),
        "job": JOB,
        "results": results,
        "sleeping": sleeping,
        "earlier": earlier and {"machine": earlier.machine, "versions": earlier.versions},
    }
    try:
        if args.json:
            print_json(record)
        else:
            _print_report(record)
    finally:  # The file is written even if printing fails.
        if args.output is not None:
            with atomic_write(args.output) as file:
                file.write(json.dumps(record, indent=1).encode() + b"\n")
    return 0


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= _MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"{quote(text)} is not a number above 0 and up to {_MOST_SECONDS}")
    return seconds


def _cases(args: argparse.Namespace) -> list[Case]:
    most = thread_count(None)
    wanted = args.threads or [1, most]
    if max(wanted) > most:
        say(f"warning: Numba has {describe_threads(most)} here, so no case uses more")
    shapes = args.size or [(side, side) for side in _SIDES]
    choices = itertools.product(shapes, args.backend or _BACKENDS, map(thread_count, wanted))
    return list(dict.fromkeys(itertools.starmap(Case, choices)))


def _measure_sleep(cases: list[Case], results: list[Record]) -> Record | None:
    """Measure sleeping on the packed case with the most cells and threads, of those that are fit for it."""
    fitting = [
        case
        for case, row in zip(cases, results, strict=True)
        if case.backend == "packed"
        and not row["skipped"]
        and can_sleep(case.shape)
        and math.prod(case.shape) <= MOST_SLEEP_CELLS
    ]
    if not fitting:
        return None
    return measure_sleep(max(fitting, key=lambda case: (math.prod(case.shape), case.threads)))


def _busy_warning(rows: list[Record]) -> str:
    seconds, ours, others = (
        math.fsum(row[name] for row in rows)
        for name in ("seconds", "processor_seconds", "other_processor_seconds")
    )
    return (
        f"warning: the machine was busy, so the rates marked * may be far too low: meanwhile fastlife had "
        f"{ours / seconds:.1f} processors on average, and other work had {others / seconds:.1f}"
    )


def _rate(row: Record) -> str:
    return tqdm.format_sizeof(row["updates_per_second"]) + "*" * bool(row["busy"])


def _beside(earlier: Earlier | None, case: Case) -> Record:
    if earlier and (match := earlier.match(case, thread_count(None))):
        return {"earlier": {"threads": match.threads, "updates_per_second": earlier.rates[match]}}
    return {"earlier": None}


def _print_report(record: Record) -> None:
    print_lines(_heading(record))
    header = ["size", "backend", "threads", "updates/s", "spread", "checked", "compile"]
    table = [header + ["earlier", "ratio"] * bool(record["earlier"]), *map(_cells, record["results"])]
    widths = [max(map(len, column)) for column in itertools.zip_longest(*table, fillvalue="")]
    print()
    for cells in table:
        print("  ".join(map(str.rjust, cells, widths)))
    if notes := list(_notes(record)):
        print()
        print_lines(notes)


def _heading(record: Record) -> Iterator[Line]:
    yield "processor", describe_machine(record["machine"])
    yield "system", record["machine"]["system"]
    yield "versions", describe_versions(record["versions"])
    yield "job", f"Life on a torus; every cell is computed, and a rate is the median of {ROUNDS} rounds"
    if earlier := record["earlier"]:
        yield "earlier", describe_machine(earlier["machine"])
        yield "", describe_versions(earlier["versions"])


def _cells(row: Record) -> list[str]:
    cells = ["{1}x{0}".format(*row["shape"]), row["backend"], str(row["threads"])]
    if row["skipped"]:
        return [*cells, "skipped"]
    rate = row["updates_per_second"]
    verified = tqdm.format_sizeof(row["verified"])
    cells += _rate(row), f"{row['spread']:.0%}", verified, f"{row['compile_seconds']:.2f} s"
    if earlier := row["earlier"]:
        before = earlier["updates_per_second"]
        threads = f" on {describe_threads(earlier['threads'])}" * (earlier["threads"] != row["threads"])
        cells += tqdm.format_sizeof(before) + threads, f"{rate / before:.2f}x"
    return cells


def _notes(record: Record) -> Iterator[Line]:
    if row := record["sleeping"]:
        height, width = row["shape"]
        case = f"{width}x{height} to generation {row['generations']:,} on {describe_threads(row['threads'])}"
        yield "sleeping", f"{_rate(row)} updates/s, with skipped cells counted: {case}"
    if any(row and row.get("busy") for row in [*record["results"], record["sleeping"]]):
        yield "*", "the machine was busy"
    for reason in dict.fromkeys(row["skipped"] for row in record["results"] if row["skipped"]):
        yield "skipped", reason
    if record["earlier"] and not any(row["earlier"] for row in record["results"]):
        yield "earlier", "has none of these cases"
