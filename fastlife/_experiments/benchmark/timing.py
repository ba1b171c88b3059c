"""One row of `fastlife bench`: a board is made, checked against the reference, and then timed."""

from __future__ import annotations

import math
import statistics
import time
from typing import Any, NamedTuple

from numba.core import event

from fastlife._api.sources import from_soup
from fastlife._base.errors import LimitError
from fastlife._cells import Soup
from fastlife._engines import Options
from fastlife._run.run import Run

# Part of the results' format: figures for another job could not be compared with earlier ones.
JOB: dict[str, Any] = {"rule": "B3/S23", "boundary": "wrap", "density": 0.5, "seed": 1}
ROUNDS = 5
# Finding how many generations fill a round takes about as long as one more round.
_SHARES = ROUNDS + 1


class Case(NamedTuple):
    shape: tuple[int, int]
    backend: str
    threads: int


def measure(case: Case, seconds: float) -> dict[str, Any]:
    """The case's record, from about `seconds` of timing. Raises VerificationError if a cell is wrong."""
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        try:
            soup = from_soup(Soup(case.shape, JOB["density"], JOB["seed"]), JOB["rule"], JOB["boundary"])
            run = Run(soup, Options(case.backend, case.threads))
        except LimitError as error:
            return {**case._asdict(), "skipped": str(error)}
        run.may_skip = False
        # A pass as deep as the timed ones, while the soup is dense enough to show any fault.
        run.step(run.engine.depth, verify=True)
        generations = _generations_in(run, seconds / _SHARES)
    updates = math.prod(case.shape) * generations
    rates = [updates / _seconds_to_step(run, generations) for _ in range(ROUNDS)]
    median = statistics.median(rates)
    return {
        **case._asdict(),
        "skipped": None,
        "updates_per_second": median,
        "spread": (max(rates) - min(rates)) / median,
        "rounds": rates,
        "generations": generations,
        "verified": run.verified,
        "compile_seconds": math.fsum(compiling),
    }


def _generations_in(run: Run, seconds: float) -> int:
    """As many whole passes as take about `seconds`, and at least one."""
    depth, passes = run.engine.depth, 1
    while (took := _seconds_to_step(run, passes * depth)) < seconds / 4:
        passes *= 2
    return depth * max(1, round(passes * seconds / took))


def _seconds_to_step(run: Run, generations: int) -> float:
    start = time.perf_counter()
    run.step(generations)
    return time.perf_counter() - start
