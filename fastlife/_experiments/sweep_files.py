"""A sweep's rows as CSV or JSON Lines, and how many of them a file already holds.

    B3/S23,0.5,8071,    0.03125,412,2,settled,    32,32,wrap,10000
    head                findings                  tail

A row's head and tail are known without running it, and together they say exactly which board it was.
So a file needs nothing beside its rows to be told from another sweep's.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastlife._cli.messages import UsageError
from fastlife._experiments.sweeps import MOST_ROWS, Sweep

CSV, JSON_LINES = "csv", "jsonl"
# More than the findings can take. A longer line is not ours, and is not read to its end.
_FINDINGS_BYTES = 200


class Table:
    def __init__(self, plan: Sweep, settings: Mapping[str, int | str], kind: str) -> None:
        self._plan = plan
        names = [*(plan.dtype.names or ()), *settings]
        # Rules are in canonical notation, so no cell holds a quote or starts like a spreadsheet's formula.
        self._text = functools.lru_cache(64)(_csv_text if kind == CSV else json.dumps)
        fields = ["%s" if kind == CSV else f'"{name}":%s' for name in names]
        opening, closing = ("", "\n") if kind == CSV else ("{", "}\n")
        self.header = ",".join(names) + "\n" if kind == CSV else ""
        self._head = opening + ",".join(fields[:3]) + ","
        self._findings = ",".join(fields[3:7]) + ","
        values = tuple(self._text(value) if isinstance(value, str) else value for value in settings.values())
        self._tail = ",".join(fields[7:]) % values + closing

    def lines(self, rows: NDArray[np.void]) -> str:
        text, template = self._text, self._head + self._findings + self._tail
        return "".join(
            template % (text(rule), *numbers, text(outcome)) for rule, *numbers, outcome in rows.tolist()
        )

    def resume(self, file: BinaryIO) -> int:
        """Leave `file` ready for its next row, and return how many it holds. Another's is left as it is."""
        rows = length = 0
        for head, tail in self._expected():
            line = file.readline(len(head) + _FINDINGS_BYTES + len(tail))
            if line.startswith(head) and line.endswith(tail):
                rows, length = rows + bool(tail), length + len(line)
                continue
            torn = line.rstrip(b"\0")  # After a power cut, what never reached the disk reads as zeros.
            if line.endswith(b"\n") or not (head.startswith(torn) or torn.startswith(head)):
                raise _refusal(file, f"row {rows + 1} differs" if tail else "its columns differ")
            while rest := file.read(1 << 16):
                if rest.strip(b"\0"):
                    raise _refusal(file, f"row {rows + 1} is damaged")
            break
        else:
            if file.read(1):
                raise _refusal(file, f"it has more than this sweep's {rows} rows")
        file.truncate(file.seek(length))
        if not length:
            file.write(self.header.encode())
        return rows

    def _expected(self) -> Iterator[tuple[bytes, bytes]]:
        """How each line starts and ends."""
        plan, tail = self._plan, f",{self._tail}".encode()
        if self.header:
            yield self.header.encode(), b""
        for rule in map(self._text, plan.rules):
            for density in plan.densities.tolist():
                for seed in range(plan.first_seed, plan.first_seed + plan.count):
                    yield (self._head % (rule, density, seed % MOST_ROWS)).encode(), tail


def _csv_text(text: str) -> str:
    return f'"{text}"' if "," in text else text


def _refusal(file: BinaryIO, cause: str) -> UsageError:
    return UsageError(f"{file.name} is not from this sweep: {cause}; remove it, or name another file")
