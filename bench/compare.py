"""Measure fastlife, other ways to run Life and the gate limit in one run, on tori."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import scipy

from bench import chart
from bench.contenders import (
    Contender,
    Workload,
    numba_bytes,
    numba_packed,
    numpy_rolls,
    one_call,
    quicklife,
    scipy_filter,
)
from bench.gate_limit import GateLimit
from fastlife._experiments.benchmark.machine import (
    describe_machine,
    describe_versions,
    machine_record,
    versions,
)
from fastlife._jit import thread_count

SIDES = (1024, 4096, 16384)
ROUNDS = 5
# A run so long has averaged out the noise, and to repeat it would take minutes.
LONG_SECONDS = 3.0
MOST_GENERATIONS = 4096


class Entrant(NamedTuple):
    """The slower programs get fewer cell updates, or the run would take hours."""

    contender: Callable[[Workload], Contender]
    threaded: bool
    updates: int
    least_generations: int = 1

    def on_torus(self, side: int) -> Contender:
        generations = min(max(self.updates // side**2, self.least_generations), MOST_GENERATIONS)
        return self.contender(Workload((side, side), generations))


ENTRANTS = (
    Entrant(one_call, True, 1 << 36),
    Entrant(numba_packed, True, 1 << 36),
    Entrant(numba_bytes, True, 1 << 32),
    # The one whose cost depends on the cells: a soup's first generations would be unfair to it.
    Entrant(quicklife, False, 1 << 30, least_generations=64),
    Entrant(numpy_rolls, False, 1 << 28),
    Entrant(scipy_filter, False, 1 << 25),
)


class Row(NamedTuple):
    """One program, with an item for each side."""

    threaded: bool
    contenders: list[Contender]
    seconds: list[list[float]]

    @property
    def name(self) -> str:
        return self.contenders[0].name

    @property
    def rates(self) -> list[float]:
        return [one.updates / min(times) for one, times in zip(self.contenders, self.seconds, strict=True)]


def main(words: list[str] | None = None) -> None:
    args = _parser().parse_args(words)
    gates = GateLimit()
    rows, limit = _measure(args.sides, args.rounds, gates)
    print(*_table(args.sides, rows, limit), "", *_notes(rows, args.rounds, gates), sep="\n")
    if args.chart:
        chart.draw(args.chart, args.sides, {row.name: row.rates for row in rows}, limit, _hardware())


def _parser() -> argparse.ArgumentParser:
    def side(text: str) -> int:
        if int(text) <= 0 or int(text) % 64:
            raise argparse.ArgumentTypeError("the packed baseline needs a positive multiple of 64")
        return int(text)

    def picture(text: str) -> Path:
        if Path(text).suffix not in (".png", ".svg") or not Path(text).parent.is_dir():
            raise argparse.ArgumentTypeError("must be a .png or .svg file in a folder that exists")
        return Path(text)

    parser = argparse.ArgumentParser("python -m bench.compare", description=__doc__)
    parser.add_argument("--sides", type=side, nargs="+", default=SIDES, metavar="N", help="of the tori")
    parser.add_argument("--rounds", type=int, default=ROUNDS, choices=range(1, 101), metavar="N")
    parser.add_argument("--chart", type=picture, metavar="FILE", help="draw the chart in this file")
    return parser


def _measure(sides: list[int], rounds: int, gates: GateLimit) -> tuple[list[Row], float]:
    """Programs take turns, so that a busy spell on the machine does not fall on one alone."""
    rows = [
        Row(entrant.threaded, [entrant.on_torus(side) for side in sides], [[] for _ in sides])
        for entrant in ENTRANTS
    ]
    for row in rows:
        if not row.contenders[0].available:
            print(f"{row.name} is not installed, and is left out", file=sys.stderr)
    rows = [row for row in rows if row.contenders[0].available]
    limit = 0.0
    for column, side in enumerate(sides):
        # Every program is held to fastlife's population, so all agree. This also compiles.
        workloads = {row.contenders[column].workload for row in rows}
        expected = {workload: one_call(workload).measure().population for workload in workloads}
        for number in range(rounds):
            print(f"{side}x{side}, round {number + 1} of {rounds}", file=sys.stderr)
            limit = max(limit, gates.measure())
            for row in rows:
                contender, times = row.contenders[column], row.seconds[column]
                if not times or min(times) < LONG_SECONDS:
                    times.append(_checked_seconds(contender, expected[contender.workload]))
    return rows, limit


def _checked_seconds(contender: Contender, expected: int) -> float:
    seconds, population = contender.measure()
    if population != expected:
        sys.exit(f"{contender.name} has {population} cells and fastlife {expected}: {contender.workload}")
    return seconds


def _table(sides: list[int], rows: list[Row], limit: float) -> Iterator[str]:
    def line(*cells: object) -> str:
        return f"| {' | '.join(map(str, cells))} |"

    threads = thread_count(None)
    yield line("10⁹ cell updates a second", "threads", *(f"{side}²" for side in sides))
    yield line("---", *["---:"] * (1 + len(sides)))
    yield line("Gate limit", threads, *[chart.figure(limit)] * len(sides))
    for row in rows:
        yield line(row.name, threads if row.threaded else 1, *map(chart.figure, row.rates))
    yield line("fastlife's share of the gate limit", "", *(f"{rate / limit:.0%}" for rate in rows[0].rates))


def _notes(rows: list[Row], rounds: int, gates: GateLimit) -> Iterator[str]:
    software = versions() | {"SciPy": scipy.__version__}
    if any(row.name == "QuickLife" for row in rows):
        banner = subprocess.run(["bgolly"], capture_output=True, text=True).stdout
        software["bgolly"] = re.findall(r"bgolly (\S+)", banner)[0]
    lengths = (
        f"{row.name} {'/'.join(str(one.workload.generations) for one in row.contenders)}" for row in rows
    )
    yield f"- Hardware: {_hardware()}."
    yield f"- Software: {describe_versions(software)}."
    yield f"- Best of {rounds} alternating rounds; a run of more than {LONG_SECONDS:g} s is not repeated."
    yield f"- Generations: {'; '.join(lengths)}. Every final population agrees with fastlife's."
    yield f"- The gate limit counts {gates.gates} logic instructions for {gates.cells_in_vector} cells."


def _hardware() -> str:
    return describe_machine(machine_record())


if __name__ == "__main__":
    main()
