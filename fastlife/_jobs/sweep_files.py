"""A sweep's rows and its mean series as text, and how much of either a file already holds.

    B3/S23,0.5,8071,    0.03125,412,2,settled,    32,32,wrap,10000
    head                findings                  tail

A line's head and tail are known without running anything, and together they say exactly which soups it is
about. The lines alone therefore tell one sweep's file from another's.
"""

from __future__ import annotations

import csv
import io
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

from fastlife._base.errors import UsageError
from fastlife._experiments.sweeps import means
from fastlife._experiments.sweeps.means import Sums
from fastlife._experiments.sweeps.plan import MOST_ROWS, NOISE_COLUMNS, Results, Sweep
from fastlife._jobs.search_files import TABLE, as_plain_text
from fastlife._rules.model.noise import effective

CSV, JSON_LINES = "csv", "jsonl"
# How the file of any sweep begins: with either header, or with a row in JSON.
OPENING = re.compile(
    rb'rule,density,(seed|generation),.*,generations\b|\{"rule":"[^"]*","density":[^,]*,"seed":'
)
# More bytes than the findings can take. A longer line is not ours, and is not read to its end.
_FINDINGS_BYTES = 200
_SOUP_COLUMNS = "rule", "density", "seed"
_FINDINGS_COLUMNS = "final_density", "transient", "period", "outcome"

_to_json = json.JSONEncoder(separators=(",", ":")).encode


class _Table:
    """Lines of a sweep, whose `boundary` is given as the command line spells it."""

    names: Sequence[str]

    def __init__(self, plan: Sweep, boundary: str, kind: str = CSV) -> None:
        self.plan, self._boundary, self._kind = plan, boundary, kind
        self._noise_columns = NOISE_COLUMNS if plan.has_noise else ()

    @property
    def header(self) -> str:
        return self._text(self.names, [self.names]) if self._kind == CSV else ""

    def _settings(self, number: int) -> dict[str, object]:
        """The columns that a combination has beside its rule and density."""
        _, _, (height, width), noise = self.plan.combination(number)
        chances = {name: getattr(noise, name) for name in self._noise_columns}
        ending = {"boundary": self._boundary, "generations": self.plan.generations}
        table = {TABLE: self.plan.table_digest(number)} if self.plan.has_tables else {}
        return {"width": width, "height": height, **chances, **table, **ending}

    def _heads(self, rule: str, density: float) -> Iterator[Mapping[str, object]]:
        """Yield the fields with which each line of a combination begins."""
        raise NotImplementedError

    def _expected(self) -> Iterator[tuple[bytes, bytes]]:
        """Yield the head and the tail of each line of the finished file."""
        if self.header:
            yield self.header.encode(), b""
        for number in range(self.plan.total // self.plan.count):
            (rule, density, _, _), tail = self.plan.combination(number), self._tail(self._settings(number))
            yield from ((self._head(fields), tail) for fields in self._heads(rule, density))

    def _whole_lines(self, path: str | None) -> Iterator[bytes]:
        """Yield each whole row of a file, if there is one. A file with any other line is refused."""
        if path is None or not os.path.exists(path):
            return
        if not os.path.isfile(path):
            raise UsageError(f"{path} is not an ordinary file; without -o the rows go to stdout")
        with open(path, "rb") as file:
            for number, (head, tail) in enumerate(self._expected(), start=not self.header):
                line = file.readline(len(head) + _FINDINGS_BYTES + len(tail))
                if line.startswith(head) and line.endswith(tail):
                    if number:
                        yield line
                    continue
                torn = line.rstrip(b"\0")  # After a power cut, what never reached the disk reads as zeros.
                if line.endswith(b"\n") or not (head.startswith(torn) or torn.startswith(head)):
                    raise _refusal(path, f"row {number} differs" if number else "its columns differ")
                while rest := file.read(1 << 16):
                    if rest.strip(b"\0"):
                        raise _refusal(path, f"row {number} is damaged")
                return
            if file.read(1):
                raise _refusal(path, "it has more rows than this sweep")

    def open_after(self, path: str, length: int) -> BinaryIO:
        """Open a file for more lines, after its header and `length` bytes of rows. The rest is cut off."""
        file = open(path, "ab")  # noqa: SIM115
        file.truncate(length and len(self.header.encode()) + length)
        if not length:
            file.write(self.header.encode())
        return file

    def _head(self, fields: Mapping[str, object]) -> bytes:
        return (self._text(list(fields), [fields.values()]).rstrip("}\n") + ",").encode()

    def _tail(self, fields: Mapping[str, object]) -> bytes:
        return ("," + self._text(list(fields), [fields.values()]).removeprefix("{")).encode()

    def _text(self, names: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
        if self._kind == JSON_LINES:
            return "".join(_to_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)
        if self.plan.has_tables:  # Only the name of a table can start like a spreadsheet's formula.
            rows = (map(as_plain_text, row) for row in rows)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()


class RowTable(_Table):
    """A line for each soup. The table counts the soups without noise that did not settle."""

    def __init__(self, plan: Sweep, boundary: str, kind: str) -> None:
        super().__init__(plan, boundary, kind)
        self.names = [*_SOUP_COLUMNS, *_FINDINGS_COLUMNS, *self._settings(0)]
        self.unsettled = 0

    def lines(self, results: Results) -> str:
        count, lines = self.plan.count, []
        rows = results.rows[[*_SOUP_COLUMNS, *_FINDINGS_COLUMNS]].tolist()
        for number, group in itertools.groupby(
            enumerate(rows, results.task.start), lambda row: row[0] // count
        ):
            settings, soups = self._settings(number).values(), [row for _, row in group]
            lines += [(*soup, *settings) for soup in soups]
            if not effective(self.plan.combination(number).noise):
                self.unsettled += sum(soup[-1] == "changing" for soup in soups)
        return self._text(self.names, lines)

    def held_by(self, path: str | None) -> tuple[int, int]:
        """How many rows a file holds, and their bytes."""
        rows = length = 0
        for line in self._whole_lines(path):
            if b"changing" in line and not effective(self.plan.combination(rows // self.plan.count).noise):
                self.unsettled += 1
            rows, length = rows + 1, length + len(line)
        return rows, length

    def _heads(self, rule: str, density: float) -> Iterator[Mapping[str, object]]:
        for seed in range(self.plan.first_seed, self.plan.first_seed + self.plan.count):
            yield {"rule": rule, "density": density, "seed": seed % MOST_ROWS}


class MeanTable(_Table):
    """A line for each combination and sampled generation."""

    def __init__(self, plan: Sweep, boundary: str) -> None:
        super().__init__(plan, boundary)
        self.names = ["rule", "density", "generation", "soups", *means.COLUMNS, *self._settings(0)]

    def lines(self, number: int, sums: Sums) -> str:
        (rule, density, shape, _), settings = self.plan.combination(number), self._settings(number).values()
        series = zip(self.plan.schedule, sums.means(shape[0] * shape[1]), strict=True)
        return self._text(
            self.names, ((rule, density, at, sums.soups, *found, *settings) for at, found in series)
        )

    def held_by(self, path: str | None) -> tuple[int, int]:
        """How many whole combinations a file holds, and their bytes."""
        whole, length = (0, 0), 0
        for count, line in enumerate(self._whole_lines(path), start=1):
            length += len(line)
            if count % len(self.plan.schedule) == 0:
                whole = count // len(self.plan.schedule), length
        return whole

    def identity(self, number: int) -> list[object]:
        """The values that tell the sums of a combination from those of any other sweep."""
        rule, density, _, _ = self.plan.combination(number)
        samples = [len(self.plan.schedule), self.plan.schedule[-1]]
        return [rule, density, self.plan.count, *samples, *self._settings(number).values()]

    def _settings(self, number: int) -> dict[str, object]:
        return super()._settings(number) | {"lag": self.plan.lag, "sweep_seed": self.plan.seed}

    def _heads(self, rule: str, density: float) -> Iterator[Mapping[str, object]]:
        for generation in self.plan.schedule:
            yield {"rule": rule, "density": density, "generation": generation, "soups": self.plan.count}


def _refusal(path: str, cause: str) -> UsageError:
    return UsageError(f"{path} is not from this sweep: {cause}; remove it, or name another file")
