"""The checked arguments of a sweep, from which any of its rows can be computed on any process."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.rules import RuleArray
from fastlife._base import memory
from fastlife._base.arguments import DRAWN_SEED_BITS, as_count, as_seed, as_shape, quote
from fastlife._base.array_types import Integers
from fastlife._base.errors import BoardError, LimitError, RuleError
from fastlife._cells import soups
from fastlife._cells.random.soup import as_density
from fastlife._engines import Measure, Options
from fastlife._experiments.fates.findings import FINAL, PERIOD, TRANSIENT
from fastlife._experiments.fates.settle import POOL_CELLS, find_all, pool_size
from fastlife._experiments.measures import activity_of, series_of
from fastlife._experiments.sweeps.means import Sums
from fastlife._rules import BoundaryArgument, Noise
from fastlife._rules.model.boundary import WRAP, Shape
from fastlife._rules.model.noise import NO_NOISE, as_noise, effective
from fastlife._run.schedules import Schedule

# Cells in the first batch: 512 boards of 32 x 32, which the stack engine steps at once.
FIRST_BATCH_CELLS = 1 << 19
# Batches double while they take fewer seconds than this. Progress then shows, and an interrupt loses little.
BATCH_SECONDS = 0.25
# The rows of a batch, and each of its series, take at most this many bytes.
BATCH_BYTES = 16 << 20
# Rows in the largest sweep. Seeds have this many values, and every soup of a combination needs its own.
MOST_ROWS = 1 << DRAWN_SEED_BITS

SIZE_COLUMNS, NOISE_COLUMNS = ("width", "height"), ("update", "birth", "death")


class Combination(NamedTuple):
    rule: str
    density: float
    shape: Shape
    noise: Noise


class Task(NamedTuple):
    """Soups [start, stop) of the sweep, and what is wanted of them."""

    start: int
    stop: int
    wants_rows: bool
    wants_sums: bool


class Results(NamedTuple):
    task: Task
    rows: NDArray[np.void]
    sums: dict[int, Sums]  # by the number of the combination
    seconds: float


class Sweep:
    """The checked arguments of a sweep, which computes its rows in batches.

    Rows are ordered by rule, density, shape, noise and soup. A row does not depend on its batch. The series,
    if there is one, is sampled at the generations of `schedule`, and its activity has the given `lag`.
    """

    def __init__(
        self,
        rules: Any,
        shape: Any,
        densities: Any,
        count: int,
        generations: int,
        seed: int | None,
        boundary: BoundaryArgument = "wrap",
        noise: Any = None,
        backend: str = "auto",
        threads: int | None = None,
        schedule: Schedule = (),
        lag: int = 1,
    ) -> None:
        options = Options.checked(backend, threads)
        self.seed, self.schedule, self.lag, self._options = as_seed(seed), schedule, lag, options
        self.first_seed = _first_seed(self.seed)
        self.count, self.generations = as_count(count, "count"), as_count(generations, "generations")
        self.densities = [as_density(density) for density in _listed(densities)]
        self.noises = [as_noise(each) or NO_NOISE for each in _listed(noise)]
        is_one_shape = not (np.iterable(shape) and len(shape := list(shape)) and all(map(np.iterable, shape)))
        self.shapes = [as_shape(each) for each in ([shape] if is_one_shape else shape)]
        rules = list(rules) if isinstance(rules, Iterator) else rules
        self._rules = {each: RuleArray(rules, boundary, each, WRAP) for each in self.shapes}
        first = self._rules[self.shapes[0]]
        if first.codes.ndim > 1:
            raise RuleError(f"a sweep takes one rule or a flat list of them, not {quote(rules)}")
        self.boundary, self._codes = first.boundary, first.codes.ravel()
        if self.boundary.unbounded:
            raise BoardError("a sweep needs a bounded board, since a density has no meaning on the plane")
        self.rules = [first.text(code) for code in self._codes.tolist()]
        self._axes = len(self.rules), len(self.densities), len(self.shapes), len(self.noises), self.count
        self.total = math.prod(self._axes)
        if self.total > MOST_ROWS:
            raise LimitError(
                f"a sweep has at most 2^{DRAWN_SEED_BITS} rows, but this has {quote(self.total)}"
            )
        memory.require(200 * len(schedule), f"a series of {len(schedule):,} generations")
        for size, each in itertools.product(self.shapes, self.noises):
            memory.require(math.prod(size), "a soup of that shape")
            # An ensemble of no boards refuses the same settings as the real ones would.
            nothing = Ensemble(np.empty((0, *size), np.uint8), self._rules[size], options, self._codes[:0])
            nothing.set_noise(np.array(effective(each)), 0)
        self.has_noise, self.has_tables = noise is not None, any(rule._table for rule in first.others)
        self.dtype = np.dtype(
            [
                ("rule", np.str_, max(map(len, self.rules), default=1)),
                ("density", np.float64),
                ("seed", np.int64),
                ("final_density", np.float64),
                ("transient", np.int64),
                ("period", np.int64),
                ("outcome", np.str_, len("changing")),
                *((name, np.int64) for name in SIZE_COLUMNS if not is_one_shape),
                *((name, np.float64) for name in NOISE_COLUMNS if self.has_noise),
            ]
        )

    def combination(self, number: int) -> Combination:
        """The settings of rows [number * count, (number + 1) * count)."""
        rule, density, shape, noise = map(int, np.unravel_index(number, self._axes[:-1]))
        return Combination(self.rules[rule], self.densities[density], self.shapes[shape], self.noises[noise])

    def table_digest(self, number: int) -> str:
        """The start of the digest of a combination's rule table, or "" if its rule is no table."""
        code = int(self._codes[np.unravel_index(number, self._axes[:-1])[0]])
        table = self._rules[self.shapes[0]].rule(code)._table
        return table.diagram.digest[:16] if table else ""

    def batches(
        self,
        rows_from: int = 0,
        sums_from: int | None = None,
        share: Callable[[Iterator[Task]], Iterable[Results]] | None = None,
    ) -> Iterator[Results]:
        """Yield results in order: rows from soup `rows_from` on, and sums from soup `sums_from` on.

        `share` computes the tasks, if they are not to be computed in this process.
        """
        sums_from = self.total if sums_from is None else sums_from
        cells = FIRST_BATCH_CELLS

        def tasks() -> Iterator[Task]:
            start = min(rows_from, sums_from)
            while start < self.total:
                ends = [end for end in (rows_from, sums_from, self.total) if end > start]
                stop = self._end_of_batch(start, min(ends), cells)
                yield Task(start, stop, start >= rows_from, start >= sums_from)
                start = stop

        for results in share(tasks()) if share else map(self.compute, tasks()):
            taken = int(self._cells_of(results.task.start, results.task.stop).sum())
            if results.seconds < BATCH_SECONDS:
                cells = max(cells, 2 * taken)
            elif results.seconds > 8 * BATCH_SECONDS:
                cells = taken // 2
            yield results

    def compute(self, task: Task) -> Results:
        began, numbers = time.monotonic(), np.arange(task.start, task.stop)
        rule, density, shape, noise, soup = np.unravel_index(numbers, self._axes)
        rows, sums = np.empty(len(numbers), self.dtype), dict[int, Sums]()
        rows["rule"] = np.array(self.rules[rule[0] : rule[-1] + 1])[rule - rule[0]]
        rows["density"] = np.array(self.densities)[density]
        rows["seed"] = (self.first_seed + soup) % MOST_ROWS
        kinds = shape * len(self.noises) + noise
        for kind in np.unique(kinds).tolist():
            chosen = np.flatnonzero(kinds == kind)
            part, combinations = rows[chosen], numbers[chosen] // self.count
            sums |= self._compute_alike(task, part, self._codes[rule[chosen]], combinations)
            rows[chosen] = part
        return Results(task, rows, sums, time.monotonic() - began)

    def _compute_alike(
        self, task: Task, rows: NDArray[np.void], codes: Integers, combinations: Integers
    ) -> dict[int, Sums]:
        """Fill in `rows`, whose soups have one shape and one noise, and return their sums."""
        _, _, shape, noise = self.combination(int(combinations[0]))
        settings = dict(
            zip(SIZE_COLUMNS + NOISE_COLUMNS, (*shape[::-1], *dataclasses.astuple(noise)), strict=False)
        )
        for name in settings.keys() & (self.dtype.names or ()):
            rows[name] = settings[name]
        boards = Ensemble(
            soups(shape, rows["density"], rows["seed"]), self._rules[shape], self._options, codes
        )
        if effective(noise):
            boards.set_noise(
                np.array([dataclasses.replace(noise, seed=seed) for seed in rows["seed"].tolist()]), 0
            )

        # A noisy soup is not settled, so its last population comes from the run that takes its series.
        wanted = self.schedule if task.wants_sums else ()
        if boards.noise and self.generations not in wanted[-1:]:
            wanted = [*wanted, self.generations]
        populations = series_of(boards, Measure.POPULATION, wanted) if wanted else np.empty(0, np.int64)
        if boards.noise:
            final, rows["transient"], rows["period"] = populations[:, -1], -1, -1
            rows["outcome"] = np.where(final, "changing", "died")
            rows["final_density"] = final / math.prod(shape)
        elif task.wants_rows:
            findings = find_all(boards, self.generations)
            rows["transient"], rows["period"] = findings[:, TRANSIENT], findings[:, PERIOD]
            died = (rows["period"] == 1) & (findings[:, FINAL] == 0)
            rows["outcome"] = np.select([died, rows["period"] > 0], ["died", "settled"], "changing")
            rows["final_density"] = findings[:, FINAL] / math.prod(shape)
        if not task.wants_sums:
            return {}

        activities = activity_of(boards, self.schedule, self.lag)
        numbers, starts = np.unique(combinations, return_index=True)
        series = (np.split(each[:, : len(self.schedule)], starts[1:]) for each in (populations, activities))
        return {number: Sums.of(*each) for number, *each in zip(numbers.tolist(), *series, strict=True)}

    def _end_of_batch(self, start: int, limit: int, cells: int) -> int:
        """Return the end of a batch from soup `start` that has about `cells` cells, and fits in memory."""
        most = min(
            BATCH_BYTES // max(self.dtype.itemsize, 8 * len(self.schedule)),
            pool_size(min(self.shapes, key=math.prod)),
        )
        totals = self._cells_of(start, min(limit, start + max(1, most))).cumsum()
        return start + max(1, int(np.searchsorted(totals, min(cells, POOL_CELLS), "right")))

    def _cells_of(self, start: int, stop: int) -> Integers:
        """Return the number of cells in each of the soups [start, stop)."""
        shapes = np.unravel_index(np.arange(start, stop), self._axes)[2]
        return np.array([math.prod(shape) for shape in self.shapes], np.int64)[shapes]


def _listed(values: Any) -> list[Any]:
    """A user's sequence as a list, or one value as a list of one."""
    is_sequence = isinstance(values, Iterable) and not isinstance(values, str | np.ndarray)
    return list(values) if is_sequence else list(np.ravel(np.array(values, object)))


def _first_seed(seed: int) -> int:
    """The seed of a sweep's first soup: a hash, so that sweeps with neighbouring seeds share no soups."""
    digest = hashlib.sha256(seed.to_bytes(8, "little")).digest()
    return int.from_bytes(digest[: DRAWN_SEED_BITS // 8], "little")
