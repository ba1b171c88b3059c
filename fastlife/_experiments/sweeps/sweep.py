"""The public function that runs a sweep into one table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._base import memory
from fastlife._base.progress import progress_bar
from fastlife._experiments.sweeps.plan import Sweep
from fastlife._rules import BoundaryArgument, Noise, Rule
from fastlife._run.deadline import time_limit


def sweep(
    rules: str | Rule | Iterable[str | Rule] = "Life",
    *,
    shape: tuple[int, int] | Iterable[tuple[int, int]] = (32, 32),
    densities: float | Iterable[float] = 0.5,
    count: int = 100,
    generations: int = 10_000,
    seed: int | None = 0,
    boundary: BoundaryArgument = "wrap",
    noise: Noise | Iterable[Noise | None] | None = None,
    backend: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    timeout: float | None = None,
) -> NDArray[Any]:
    """Run `count` soups for every rule, density, shape and noise, and return a row for each.

    Parameters
    ----------
    rules : Rule, str or a sequence of them
    shape : (int, int) or a sequence of them
    densities : float or a sequence of them
    count : int
        Soups for each combination. Every combination gets the same `count` seeds.
    generations : int
        The `max_generations` of `settle`.
    seed : int or None
        Determines the rows' seeds. With None they are drawn afresh.
    noise : Noise or a sequence of them, optional
        A soup's noise has the soup's seed, whatever seed is given here. A noisy soup is stepped for all
        the `generations`, and is not settled: its transient and period are -1.
    boundary, backend, threads, progress, timeout
        As in `step`, but a torus by default. For rules with a grid suffix, pass ``boundary=None``.

    Returns
    -------
    ndarray
        A structured array, ordered by rule, density, shape, noise and soup. Its fields are rule,
        density, seed, final_density (at `generations`), transient, period, and outcome: "died",
        "settled" or "changing". A sequence of shapes adds width and height, and noise adds update, birth
        and death. A row's board is ``soup(shape, density, seed=seed)``.

    Examples
    --------
    >>> rows = sweep(["life", "B/S"], shape=(16, 16), densities=[0.3], count=1, generations=5000, seed=1)
    >>> rows[["rule", "transient", "period", "outcome"]].tolist()[1]
    ('B/S', 1, 1, 'died')
    """
    plan = Sweep(rules, shape, densities, count, generations, seed, boundary, noise, backend, threads)
    memory.require(plan.total * plan.dtype.itemsize, f"a table of {plan.total:,} rows")
    table = np.empty(plan.total, plan.dtype)
    with time_limit(timeout), progress_bar(plan.total, progress, "soup") as report:
        for task, rows, _, _ in plan.batches():
            table[task.start : task.stop] = rows
            report(task.stop)
    return table
