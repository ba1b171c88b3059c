"""Reads the JSON of an earlier `fastlife bench`, which may have come from anyone."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from fastlife._cli.messages import UsageError
from fastlife._experiments.benchmark.timing import Case

# The version changes only when a field goes or changes its meaning. Unknown fields are ignored.
FORMAT, FORMAT_VERSION = "fastlife-bench", 1
# Room for thousands of rows. A larger file is something else, and is not read to its end.
_MOST_BYTES = 4 << 20
_MOST_LETTERS = 200
# Far past any real count or rate, and small enough that ratios stay finite.
_MOST = 1e24


class Earlier(NamedTuple):
    machine: dict[str, Any]
    versions: dict[str, str]
    rates: dict[Case, float]

    def match(self, case: Case, all_threads: int) -> Case | None:
        """The same case or, if `case` has all of this machine's threads, that with all of the other's."""
        if case not in self.rates and case.threads == all_threads:
            case = case._replace(threads=self.machine["threads"])
        return case if case in self.rates else None


class _Damaged(Exception):
    """Carries the name of the field."""


def read_earlier(path: str) -> Earlier:
    record = _read_json(path)
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise UsageError(f"{path} is JSON, but not from fastlife bench")
    try:
        if (version := _count(record, "format_version")) != FORMAT_VERSION:
            raise UsageError(
                f"{path} has format version {version}, and this fastlife reads version {FORMAT_VERSION}"
            )
        machine, versions = _field(record, "machine", dict), _field(record, "versions", dict)
        return Earlier(
            {name: _text(machine, name) for name in ("processor", "target")}
            | {name: _count(machine, name) for name in ("vector_bits", "threads")},
            {name: _text(versions, name) for name in ("fastlife", "Python", "Numba")},
            {
                _case(row): _number(row, "updates_per_second")
                for row in _field(record, "results", list)
                if not (isinstance(row, dict) and row.get("skipped"))
            },
        )
    except _Damaged as name:
        raise UsageError(f'{path} is damaged: "{name}" is missing or has an impossible value') from None


def _read_json(path: str) -> Any:
    with open(path, "rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise UsageError(f"{path} is too large to be from fastlife bench")
    try:
        return json.loads(content, parse_int=float)  # An integer of a million digits is slow to read.
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is not JSON; save results with fastlife bench -o FILE") from None


def _case(row: Any) -> Case:
    sides = _field(row, "shape", list)
    if len(sides) != 2:
        raise _Damaged("shape")
    height, width = (_count({"shape": side}, "shape") for side in sides)
    return Case((height, width), _text(row, "backend"), _count(row, "threads"))


def _field(record: Any, name: str, kind: type) -> Any:
    if not isinstance(record, dict) or not isinstance(record.get(name), kind):
        raise _Damaged(name)
    return record[name]


def _text(record: Any, name: str) -> str:
    return str(_field(record, name, str)[:_MOST_LETTERS])


def _number(record: Any, name: str) -> float:
    if not 1 <= (number := _field(record, name, float)) <= _MOST:
        raise _Damaged(name)
    return float(number)


def _count(record: Any, name: str) -> int:
    if not (number := _number(record, name)).is_integer():
        raise _Damaged(name)
    return int(number)
