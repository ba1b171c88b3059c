"""One row of `fastlife bench`: a board is made, checked against the reference, and then timed."""

from __future__ import annotations

import math
import statistics
import time
from typing import Any, NamedTuple

from numba.core import event

from fastlife._base.errors import LimitError
from fastlife._cells import Soup
from fastlife._engines import Options
from fastlife._engines.sleep.engine import SleepingEngine
from fastlife._experiments.benchmark.load import processor_time
from fastlife._grid.sources import from_soup
from fastlife._run.run import Run
from fastlife._run.verification import Verifier

# The board that is timed. It is part of the results' format, as figures for another could not be compared.
JOB: dict[str, Any] = {"rule": "B3/S23", "boundary": "wrap", "density": 0.5, "seed": 1}
# Timings of each case, of which the median is reported.
ROUNDS = 5
# Generations that `measure_sleep` steps. By then nearly all of a soup is asleep.
SLEEP_GENERATIONS = 100_000
# Cells of the largest board for `measure_sleep`. A larger one would take more than a few seconds.
MOST_SLEEP_CELLS = 1 << 24
# Equal shares of a case's time. Finding how many generations fill a round takes about one more round.
_SHARES = ROUNDS + 1


class Case(NamedTuple):
    shape: tuple[int, int]
    backend: str
    threads: int


def measure(case: Case, seconds: float) -> dict[str, Any]:
    """Time a case for about `seconds`, computing every cell, and return its record.

    Raises VerificationError if a cell is wrong.
    """
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        try:
            run = _start(case)
        except LimitError as error:
            return {**case._asdict(), "skipped": str(error)}
        run.may_skip = False
        # Verify a pass as deep as the timed ones, while the soup is still dense enough to show any fault.
        _verify_a_pass(run)
        generations = _generations_in(run, seconds / _SHARES)
    updates = math.prod(case.shape) * generations
    with processor_time(case.threads) as load:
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
        **load,
    }


def measure_sleep(case: Case) -> dict[str, Any]:
    """Time a long run that skips quiet tiles, and return its record. Skipped cells count in its rate."""
    run = _start(case)
    # Compile both engines first, so that no compiling is timed and the run need not stay awake to avoid any.
    run.copy().step(run.engine.depth)
    trial = run.copy()
    trial.switch(SleepingEngine)
    _verify_a_pass(trial)
    with processor_time(case.threads) as load:
        seconds = _seconds_to_step(run, SLEEP_GENERATIONS)
    return {
        **case._asdict(),
        "generations": SLEEP_GENERATIONS,
        "population": run.cells().population(),
        "updates_per_second": math.prod(case.shape) * SLEEP_GENERATIONS / seconds,
        **load,
    }


def _verify_a_pass(run: Run) -> None:
    run.step(run.engine.depth, Verifier(run.generation, run.engine.depth))


def _start(case: Case) -> Run:
    soup = from_soup(Soup(case.shape, JOB["density"], JOB["seed"]), JOB["rule"], JOB["boundary"])
    return Run(soup, Options(case.backend, case.threads))


def _generations_in(run: Run, seconds: float) -> int:
    """Return the generations in as many whole passes as take about `seconds`, and at least one pass."""
    depth, passes = run.engine.depth, 1
    while (took := _seconds_to_step(run, passes * depth)) < seconds / 4:
        passes *= 2
    return depth * max(1, round(passes * seconds / took))


def _seconds_to_step(run: Run, generations: int) -> float:
    start = time.perf_counter()
    run.step(generations)
    return time.perf_counter() - start
