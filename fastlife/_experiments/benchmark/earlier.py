"""Reads the JSON of an earlier `fastlife bench`. The file may come from anyone, so every field is checked."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from fastlife._base.errors import UsageError
from fastlife._experiments.benchmark.timing import Case

# The version changes only when a field goes or changes its meaning. Unknown fields are ignored.
FORMAT, FORMAT_VERSION = "fastlife-bench", 1
# Bytes that are read: room for thousands of rows. A larger file is not from a benchmark.
_MOST_BYTES = 4 << 20
# The highest count or rate: far past any real one, and small enough that ratios stay finite.
_MOST = 1e24


class Earlier(NamedTuple):
    machine: dict[str, Any]
    versions: dict[str, str]
    rates: dict[Case, float]

    def match(self, case: Case, all_threads: int) -> Case | None:
        """Return the earlier case that matches `case`. Runs on all threads match, whatever their number."""
        if case not in self.rates and case.threads == all_threads:
            case = case._replace(threads=self.machine["threads"])
        return case if case in self.rates else None


def read_earlier(path: str) -> Earlier:
    with open(path, "rb") as file:
        content = file.read(_MOST_BYTES)
    try:
        record = json.loads(content, parse_int=float)  # An int of a million digits would take minutes.
        if (record["format"], record["format_version"]) != (FORMAT, FORMAT_VERSION):
            raise ValueError(f"this fastlife reads only version {FORMAT_VERSION} of the format")
        machine, rates = record["machine"], {}
        for row in record["results"]:
            if not row.get("skipped"):
                (height, width), rate = row["shape"], _number(row["updates_per_second"])
                rates[Case((height, width), row["backend"], row["threads"])] = rate
        return Earlier(
            {name: str(machine[name]) for name in ("processor", "target")}
            | {name: int(_number(machine[name])) for name in ("vector_bits", "threads")},
            {name: str(record["versions"][name]) for name in ("fastlife", "Python", "Numba")},
            rates,
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UsageError(f"{path} is damaged, or not from fastlife bench -o FILE: {cause}") from None


def _number(value: Any) -> float:
    if not 1 <= value <= _MOST:
        raise ValueError("a count or a rate is impossible")
    return float(value)
