"""Results on stdout, as one JSON object or as aligned lines."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fastlife._base.arguments import printable

Line = tuple[str, object]


def print_json(record: Mapping[str, Any]) -> None:
    """Print `record` as JSON. NaN and Infinity, which a file's metadata may hold, become null."""
    print(json.dumps(json.loads(json.dumps(record), parse_constant=lambda _: None)))


def print_lines(lines: Iterable[Line]) -> None:
    """Print each label with its value, unless the value is None."""
    for label, value in lines:
        if value is not None:
            print(f"{printable(label):<11} {printable(str(value))}")


def grid_lines(record: Mapping[str, Any]) -> Iterator[Line]:
    """The lines that `run` and `info` both print, with values in the form that the options take."""
    shape, box = record["shape"], record["bbox"]
    yield "rule", record["rule"]
    yield "boundary", boundary_text(record["boundary"])
    yield "size", shape and f"{shape[1]}x{shape[0]}"
    yield "seed", record["seed"]
    yield "density", record["density"]
    yield "noise", noise_text(record["noise"]) if "noise" in record else None
    yield "generation", record["generation"]
    yield "population", record["population"]
    yield "live cells", box and f"{box[3] - box[1]}x{box[2] - box[0]} from row {box[0]}, column {box[1]}"


def boundary_text(boundary: str | tuple[str, str]) -> str:
    """The boundary in the form that --boundary takes."""
    return boundary if isinstance(boundary, str) else ",".join(boundary)


def noise_text(noise: Mapping[str, Any]) -> str:
    """The noise as the command-line options that give it."""
    return "--update {update} --birth {birth} --death {death} --noise-seed {seed}".format_map(noise)
