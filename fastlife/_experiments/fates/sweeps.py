"""Rules crossed with densities over seeded soups."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.ensemble import Ensemble
from fastlife._arrays.rules import RuleArray
from fastlife._base import memory
from fastlife._base.arguments import DRAWN_SEED_BITS, as_count, as_seed, as_shape, quote
from fastlife._base.errors import BoardError, LimitError, RuleError
from fastlife._base.progress import progress_bar
from fastlife._cells import soups
from fastlife._cells.random.soup import as_density
from fastlife._engines import Options
from fastlife._experiments.fates.findings import FINAL, PERIOD, TRANSIENT
from fastlife._experiments.fates.settle import find_all, pool_size
from fastlife._rules import BoundaryArgument, Rule
from fastlife._rules.model.boundary import WRAP

# Batches start at one frame of 32 x 32 boards and double while they take less than BATCH_SECONDS, so that
# progress shows and an interrupt loses little. A row does not depend on the batch that it is in.
FIRST_BATCH_CELLS, BATCH_SECONDS = 1 << 19, 0.5
# Bounds a batch when the rules' names are very long.
BATCH_BYTES = 16 << 20
MOST_ROWS = 1 << DRAWN_SEED_BITS


class Sweep:
    """The checked arguments of `sweep`, from which any of its `total` rows can be computed."""

    def __init__(
        self,
        rules: str | Rule | Iterable[str | Rule],
        *,
        shape: tuple[int, int],
        densities: float | Iterable[float],
        count: int,
        generations: int,
        seed: int | None,
        boundary: BoundaryArgument = "wrap",
        backend: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.shape, self.first_seed = as_shape(shape), _first_seed(as_seed(seed))
        self.count, self.generations = as_count(count, "count"), as_count(generations, "generations")
        listed = isinstance(densities, Iterable) and not isinstance(densities, str | np.ndarray)
        given = list(densities) if listed else np.ravel(np.array(densities, object))  # type: ignore[arg-type]
        self.densities = np.array([as_density(density) for density in given])
        self._rules = RuleArray(rules, boundary, self.shape, WRAP)
        if self._rules.codes.ndim > 1:
            raise RuleError(f"a sweep takes one rule or a flat list of them, not {quote(rules)}")
        self.boundary = self._rules.boundary
        if self.boundary.unbounded:
            raise BoardError("a sweep needs a bounded board, since a density has no meaning on the plane")
        self._codes, self._options = self._rules.codes.ravel(), Options.checked(backend, threads)
        self.total = len(self._codes) * len(self.densities) * self.count
        if self.total > MOST_ROWS:
            raise LimitError(
                f"a sweep has at most 2^{DRAWN_SEED_BITS} rows, but this has {quote(self.total)}"
            )
        memory.require(self.shape[0] * self.shape[1], "a soup of that shape")
        # An ensemble of no boards refuses the same settings as the real ones would.
        Ensemble(np.empty((0, *self.shape), np.uint8), self._rules, self._options, self._codes[:0])
        self.rules = [self._rules.text(code) for code in self._codes.tolist()]
        self.dtype = np.dtype(
            [
                ("rule", np.str_, max(map(len, self.rules), default=1)),
                ("density", np.float64),
                ("seed", np.int64),
                ("final_density", np.float64),
                ("transient", np.int64),
                ("period", np.int64),
                ("outcome", np.str_, len("changing")),
            ]
        )

    def batches(self, start: int = 0) -> Iterator[NDArray[np.void]]:
        """The rows from number `start` on, in order, a bounded number at a time."""
        most = max(1, min(pool_size(self.shape), BATCH_BYTES // self.dtype.itemsize))
        size = max(1, FIRST_BATCH_CELLS // (self.shape[0] * self.shape[1]))
        while start < self.total:
            began, stop = time.monotonic(), min(start + min(size, most), self.total)
            rows = self._rows(start, stop)
            start, size = stop, len(rows) * (2 if time.monotonic() - began < BATCH_SECONDS else 1)
            yield rows

    def _rows(self, start: int, stop: int) -> NDArray[np.void]:
        counts = len(self._codes), len(self.densities), self.count
        rule, density, soup = np.unravel_index(np.arange(start, stop), counts)
        rows = np.empty(stop - start, self.dtype)
        rows["rule"] = np.array(self.rules[rule[0] : rule[-1] + 1])[rule - rule[0]]
        rows["density"], rows["seed"] = self.densities[density], (self.first_seed + soup) % MOST_ROWS
        boards = soups(self.shape, rows["density"], rows["seed"])
        findings = find_all(Ensemble(boards, self._rules, self._options, self._codes[rule]), self.generations)
        rows["final_density"] = findings[:, FINAL] / (self.shape[0] * self.shape[1])
        rows["transient"], rows["period"] = findings[:, TRANSIENT], findings[:, PERIOD]
        died = (rows["period"] == 1) & (findings[:, FINAL] == 0)
        rows["outcome"] = np.select([died, rows["period"] > 0], ["died", "settled"], "changing")
        return rows


def _first_seed(seed: int) -> int:
    """Hashed, so that sweeps with neighbouring seeds share no soups."""
    digest = hashlib.sha256(seed.to_bytes(8, "little")).digest()
    return int.from_bytes(digest[: DRAWN_SEED_BITS // 8], "little")


def sweep(
    rules: str | Rule | Iterable[str | Rule] = "Life",
    *,
    shape: tuple[int, int] = (32, 32),
    densities: float | Iterable[float] = 0.5,
    count: int = 100,
    generations: int = 10_000,
    seed: int | None = 0,
    boundary: BoundaryArgument = "wrap",
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> NDArray[Any]:
    """Settle `count` soups for every rule and density, and return a row for each.

    Parameters
    ----------
    rules : Rule, str or a sequence of them
    shape : (int, int)
    densities : float or a sequence of them
    count : int
        Soups for each pair of a rule and a density. Every pair gets the same `count` seeds.
    generations : int
        The `max_generations` of `settle`.
    seed : int or None
        Determines the rows' seeds. With None they are drawn afresh.
    boundary, backend, threads, progress
        As in `step`, but a torus by default. For rules with a grid suffix, pass ``boundary=None``.

    Returns
    -------
    ndarray
        A structured array, ordered by rule, then density, then soup. Its fields are rule, density,
        seed, final_density (at `generations`), transient, period, and outcome: "died", "settled" or
        "changing". A row's board is ``soup(shape, density, seed=seed)``.

    Examples
    --------
    >>> rows = sweep(["life", "B/S"], shape=(16, 16), densities=[0.3], count=1, generations=5000, seed=1)
    >>> rows[["rule", "transient", "period", "outcome"]].tolist()[1]
    ('B/S', 1, 1, 'died')
    """
    settings = {"shape": shape, "densities": densities, "count": count, "generations": generations}
    plan = Sweep(rules, **settings, seed=seed, boundary=boundary, backend=backend, threads=threads)  # type: ignore[arg-type]
    memory.require(plan.total * plan.dtype.itemsize, f"a table of {plan.total:,} rows")
    table, done = np.empty(plan.total, plan.dtype), 0
    with progress_bar(plan.total, progress, "soup") as report:
        for rows in plan.batches():
            table[done : done + len(rows)] = rows
            done += len(rows)
            report(done)
    return table
