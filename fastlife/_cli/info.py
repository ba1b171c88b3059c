"""`fastlife info`."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from typing import Any

from fastlife._api.grid import Grid
from fastlife._base import memory
from fastlife._cells import Board, Box, Snapshot, Tiles, bands, enclosing
from fastlife._cli import values
from fastlife._cli.compiling import compile_notice
from fastlife._cli.report import Line, grid_lines, print_json, print_lines
from fastlife._cli.source import add_source_arguments, read_source_and_format
from fastlife._experiments.verdicts import describe_fate, fate_record
from fastlife._version import __version__

# The search for a fate goes further only while it stays within about a second: so many cell updates
# on a board, and live cells times generations on the plane.
_SEARCHES = (4, 16, 64, 256, 1024, 4096, 16384)
_BOARD_WORK, _PLANE_WORK = 1 << 32, 1 << 25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "-g",
        "--generations",
        type=values.count,
        metavar="N",
        help=f"how far to look for the fate (default: up to {_SEARCHES[-1]}, and less for a large pattern)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


@compile_notice()
def run(args: argparse.Namespace) -> int:
    source, kind = read_source_and_format(args)
    cells, rule = source.cells, source.rule
    if kind != "npz" and not isinstance(cells, Tiles):  # The survey of a mistyped size would never end.
        height, width = cells.shape
        memory.require(cells.layers * height * width // 8, f"a board of {height} x {width} cells")
    population, box = (cells.population(), cells.bbox()) if isinstance(cells, Tiles) else _survey(cells)
    record = {
        "format": kind,
        "generation": source.generation,
        "population": population,
        "rule": str(rule),
        "states": rule.states,
        "boundary": source.boundary.public,
        "shape": None if isinstance(cells, Tiles) else cells.shape,
        "bbox": box,
        "seed": source.metadata.get("seed"),
        "density": source.metadata.get("density"),
        "fate": _search(source, population, args),
        "metadata": source.metadata,
        "version": __version__,
    }
    if args.json:
        print_json(record)
    else:
        print_lines(_lines(record))
    return 0


def _survey(board: Board) -> tuple[int, Box | None]:
    """Population and bounding box, band by band, so that a checkpoint need not fit in memory."""
    population, box = 0, None
    for band in bands(board.shape, board.layers):
        cells = board.read(band)
        population += cells.population()
        if found := cells.bbox():
            box = enclosing([box, found.moved(band.top, 0)])
    return population, box


def _search(source: Snapshot, population: int, args: argparse.Namespace) -> dict[str, Any] | None:
    def look(generations: int) -> dict[str, Any]:
        return fate_record(Grid._from_snapshot(source, args.backend, args.threads), generations)

    if args.generations is not None:
        return look(args.generations) if args.generations else None
    cells, fate = source.cells, None
    for generations in _SEARCHES:
        size, budget = (
            (population, _PLANE_WORK) if isinstance(cells, Tiles) else (math.prod(cells.shape), _BOARD_WORK)
        )
        if size * generations * source.rule.radius**2 > budget:
            break
        fate = look(generations)
        if fate["kind"] or fate["lifespan"] is not None:
            break
        population = fate["population"]
    return fate


def _lines(record: dict[str, Any]) -> Iterator[Line]:
    yield "format", record["format"]
    yield from grid_lines(record)
    yield "fate", describe_fate(record["fate"]) if record["fate"] else "not looked for; -g N sets how far"
    for key, value in record["metadata"].items():
        if key not in ("seed", "density"):
            for item in value if isinstance(value, list) else [value]:
                yield (
                    "comment" if key == "comments" else key,
                    item if isinstance(item, str) else json.dumps(item),
                )
