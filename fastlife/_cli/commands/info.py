"""`fastlife info`."""

from __future__ import annotations

import argparse
import contextlib
import json
from collections.abc import Iterator
from typing import Any

from fastlife._base import memory
from fastlife._base.errors import RuleError
from fastlife._cells import Snapshot
from fastlife._cli import values
from fastlife._cli.report import Line, grid_lines, print_json, print_lines
from fastlife._cli.source import add_source_arguments, blaming_source, read_options, read_source_and_format
from fastlife._experiments.fates.verdicts import SEARCHES, describe_fate, fate_record, quick_fate_record
from fastlife._experiments.objects.census import code_if_periodic
from fastlife._experiments.objects.classifier import LONGEST_PERIOD
from fastlife._experiments.objects.codes import MOST_LETTERS, common_name
from fastlife._jit.notice import notice
from fastlife._rules.model.noise import to_record
from fastlife._version import __version__

# No apgcode spells more cells than this, since a letter holds at most five.
_MOST_NAMED_CELLS = 5 * MOST_LETTERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "-g",
        "--generations",
        type=values.count,
        metavar="N",
        help=f"how far to look for the fate (default: up to {SEARCHES[-1]}, and less for a large pattern)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


@notice.at_once()
def run(args: argparse.Namespace) -> int:
    source, kind = read_source_and_format(args)
    cells, rule = source.cells, source.rule
    if kind != "npz" and cells.shape:  # Counting the cells of a mistyped size would never end.
        height, width = cells.shape
        memory.require(cells.layers * height * width // 8, f"a board of {height} x {width} cells")
    population = cells.population()
    fate = _fate(source, population, args)
    code = _apgcode(source, fate)
    record = {
        "format": kind,
        "generation": source.generation,
        "population": population,
        "rule": str(rule),
        "states": rule.states,
        "boundary": source.boundary.public,
        "shape": cells.shape,
        "bbox": cells.bbox(),
        "seed": source.metadata.get("seed"),
        "density": source.metadata.get("density"),
        **to_record(source.noise),
        "fate": fate,
        "apgcode": code,
        "common_name": (code and common_name(code, rule._transition)) or None,
        "metadata": source.metadata,
        "version": __version__,
    }
    if args.json:
        print_json(record)
    else:
        print_lines(_lines(record))
    return 0


def _fate(source: Snapshot, population: int, args: argparse.Namespace) -> dict[str, Any] | None:
    with blaming_source(args):
        if args.generations is None:
            return quick_fate_record(source, read_options(args), population)
        return fate_record(source, read_options(args), args.generations) if args.generations else None


def _apgcode(source: Snapshot, fate: dict[str, Any] | None) -> str | None:
    if fate is None or fate["transient"] != 0 or not 0 < fate["population"] <= _MOST_NAMED_CELLS:
        return None
    with contextlib.suppress(RuleError):  # Most families of rules have no apgcodes.
        return code_if_periodic(source, min(fate["period"], LONGEST_PERIOD))
    return None


def _lines(record: dict[str, Any]) -> Iterator[Line]:
    yield "format", record["format"]
    yield from grid_lines(record)
    yield "fate", describe_fate(record["fate"]) if record["fate"] else "not looked for; -g N sets how far"
    name = record["common_name"]
    yield "apgcode", f"{record['apgcode']} ({name})" if name else record["apgcode"]
    for key, value in record["metadata"].items():
        if key not in ("seed", "density"):
            for item in value if isinstance(value, list) else [value]:
                yield (
                    "comment" if key == "comments" else key,
                    item if isinstance(item, str) else json.dumps(item),
                )
