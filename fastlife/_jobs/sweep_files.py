"""A sweep's rows as CSV or JSON Lines, and how many of them a file already holds.

    B3/S23,0.5,8071,    0.03125,412,2,settled,    32,32,wrap,10000
    head                findings                  tail

A row's head and tail are known without running it, and together they say exactly which board it was.
So a file needs nothing beside its rows to be told from another sweep's.
"""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastlife._base.errors import UsageError
from fastlife._experiments.fates.sweeps import MOST_ROWS, Sweep

CSV, JSON_LINES = "csv", "jsonl"
# More than the findings can take. A longer line is not ours, and is not read to its end.
_FINDINGS_BYTES = 200

_to_json = json.JSONEncoder(separators=(",", ":")).encode


class Table:
    def __init__(self, plan: Sweep, settings: Mapping[str, int | str], kind: str) -> None:
        self._plan, self._settings, self._kind = plan, settings, kind
        self._names = [*(plan.dtype.names or ()), *settings]
        self.header = self._text(self._names, [self._names]) if kind == CSV else ""

    def lines(self, rows: NDArray[np.void]) -> str:
        return self._text(self._names, ((*row, *self._settings.values()) for row in rows.tolist()))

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
        plan = self._plan
        tail = "," + self._text(list(self._settings), [self._settings.values()]).removeprefix("{")
        if self.header:
            yield self.header.encode(), b""
        for rule in plan.rules:
            for density in plan.densities.tolist():
                for seed in range(plan.first_seed, plan.first_seed + plan.count):
                    head = (
                        self._text(self._names[:3], [(rule, density, seed % MOST_ROWS)]).rstrip("}\n") + ","
                    )
                    yield head.encode(), tail.encode()

    def _text(self, names: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
        if self._kind == JSON_LINES:
            return "".join(_to_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)
        # Rules are in canonical notation, so no cell starts like a spreadsheet's formula.
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue()


def _refusal(file: BinaryIO, cause: str) -> UsageError:
    return UsageError(f"{file.name} is not from this sweep: {cause}; remove it, or name another file")
