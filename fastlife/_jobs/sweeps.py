"""Runs a sweep into its files, from wherever those have got to."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fastlife._base.atomic import atomic_write, naming
from fastlife._experiments.sweeps.means import Sums
from fastlife._jobs.hosts import Share
from fastlife._jobs.sweep_files import MeanTable, RowTable


class SweepJob:
    """Runs a sweep. Rows go to the file `output` or to stdout, and the mean series to the file `series`.

    A combination's lines of the series are written when its last soup is done. Until then its sums are kept
    in a hidden file beside the series, so that no finished soup is run again.
    """

    def __init__(
        self,
        rows: RowTable,
        output: str | None,
        means: MeanTable,
        series: str | None,
        files: contextlib.ExitStack,
    ) -> None:
        self._plan, self._rows, self._means = rows.plan, rows, means
        # Both files are checked before either is made or changed.
        self.rows_done, rows_length = rows.held_by(output)
        self._combination, series_length = means.held_by(series)
        self._rows_file = self._series_file = None
        self._sums: Sums | None = None  # of that combination so far
        if series is not None:
            self._series_file = files.enter_context(means.open_after(series, series_length))
            self._sums_path = Path(series).with_name(f".{Path(series).name[:200]}.sums")
            self._sums = self._saved_sums()
        if output is not None:
            self._rows_file = files.enter_context(rows.open_after(output, rows_length))
        else:
            print(rows.header, end="")

    @property
    def sums_done(self) -> int:
        if self._series_file is None:
            return self._plan.total
        return self._combination * self._plan.count + (self._sums.soups if self._sums else 0)

    @property
    def done(self) -> int:
        """How many soups need no more work."""
        return min(self.rows_done, self.sums_done)

    def run(self, share: Share) -> Iterator[int]:
        """Compute and write what is left. After each batch, yield how many soups are done."""
        for results in self._plan.batches(self.rows_done, self.sums_done, share):
            if results.task.wants_rows:
                _append(self._rows_file, self._rows.lines(results))
                self.rows_done = results.task.stop
            if results.task.wants_sums:
                self._add(results.sums)
            yield self.done

    def _add(self, batch: dict[int, Sums]) -> None:
        for number, sums in sorted(batch.items()):
            self._sums = self._sums.plus(sums) if self._sums else sums
            if self._sums.soups == self._plan.count:
                _append(self._series_file, self._means.lines(number, self._sums))
                self._combination, self._sums = number + 1, None
        if self._sums is None:
            self._sums_path.unlink(missing_ok=True)
            return
        with atomic_write(self._sums_path) as file:
            file.write(json.dumps([self._means.identity(self._combination), self._sums]).encode())

    def _saved_sums(self) -> Sums | None:
        """The saved sums of the unfinished combination, or None, in which case its soups are run again."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            identity, sums = json.loads(self._sums_path.read_bytes())
            is_unfinished = self._combination * self._plan.count < self._plan.total
            if is_unfinished and identity == self._means.identity(self._combination):
                return Sums(*sums)
        return None


def _append(file: BinaryIO | None, lines: str) -> None:
    if file is None:
        print(lines, end="", flush=True)
        return
    with naming(file.name):
        file.write(lines.encode())
        file.flush()
