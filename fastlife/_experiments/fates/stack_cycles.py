"""The cycles of a stack of boards, by Brent's method with all the boards stepping together.

Each stage waits for the boards to have the cells again that they had when it began. A board that does has
shown its least period, and the rest are packed together again for a longer stage. Then a second run, of two
copies one period apart, finds where each cycle begins. Cells are compared, never populations or hashes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastlife._arrays.ensemble import Batch, Ensemble
from fastlife._base.array_types import Bytes, Integers
from fastlife._engines import Measure, Tally
from fastlife._engines.stack import repeats
from fastlife._engines.stack.repeats import DEADLINE, DELAY, MET, NEVER, WAITING
from fastlife._experiments.fates.findings import (
    FARTHEST,
    FINAL,
    LIFESPAN,
    PERIOD,
    POPULATION,
    TRANSIENT,
    unsettled,
)
from fastlife._run.run import Hook, Run

# Generations in the shortest stage. Packing the boards again costs about as much as stepping this many.
FIRST_STAGE = 64


class _Cycles(NamedTuple):
    """What the stages found. Each field has an entry for each board."""

    periods: Integers  # the least period, or 0 if the board was not seen to repeat
    on_cycle: Bytes  # the board at a generation that lies on its cycle
    on_cycle_at: Integers  # that generation
    before_cycle: Bytes  # the board at a generation no later than the start of its cycle
    before_cycle_at: Integers  # that generation


def find_cycles(ensemble: Ensemble, batch: Batch, limit: int, hooks: tuple[Hook, ...]) -> Integers:
    """The findings for each board of `batch`, which may have any number of them."""
    search, findings = _Search(ensemble, batch, hooks), unsettled(len(batch.indices))
    cycles = _find_periods(search, ensemble.cells(batch.indices), min(limit, FARTHEST), findings)
    settled = _find_transients(search, cycles, min(limit, FARTHEST), findings)
    _find_final_populations(search, cycles, settled, limit, findings)
    return findings


def _find_periods(search: _Search, boards: Bytes, limit: int, findings: Integers) -> _Cycles:
    """Run the stages, and return the cycles found. Note in `findings` any population at the `limit`."""
    periods, on_cycle_at, before_cycle_at = np.zeros((3, len(boards)), np.int64)
    cycles = _Cycles(periods, np.empty_like(boards), on_cycle_at, boards.copy(), before_cycle_at)
    active, current, previous = np.arange(len(boards)), boards, boards
    generation = previous_generation = 0
    while len(active):
        # A board that settles in time is on its cycle at the limit, with a period no longer than that.
        is_last = generation == limit
        length = limit if is_last else min(max(FIRST_STAGE, generation // 2), limit - generation)
        if is_last:
            findings[active, POPULATION] = findings[active, FINAL] = np.count_nonzero(current, axis=(1, 2))
        following = np.empty_like(current)
        met = search.chase(active, current, length, out=following)[:, MET]
        found = met != WAITING
        periods[active[found]], on_cycle_at[active[found]] = met[found], generation
        cycles.on_cycle[active[found]] = current[found]
        # If the stage before was long enough to show this period, it must have begun before the cycle did.
        late = found & (met <= generation - previous_generation)
        cycles.before_cycle[active[late]], before_cycle_at[active[late]] = previous[late], previous_generation
        if is_last:
            break
        active, current, previous = active[~found], following[~found], current[~found]
        previous_generation, generation = generation, generation + length
    return cycles


def _find_transients(search: _Search, cycles: _Cycles, limit: int, findings: Integers) -> Integers:
    """Find where each cycle begins, and return the boards whose first period ends by the `limit`."""
    cyclic = np.flatnonzero(cycles.periods)
    # Sort the boards, so that those which are stepped together have about as far to go.
    cyclic = cyclic[np.argsort((cycles.on_cycle_at - cycles.before_cycle_at + cycles.periods)[cyclic])]
    period, start = cycles.periods[cyclic], cycles.before_cycle_at[cyclic]
    records = search.chase(cyclic, cycles.before_cycle[cyclic], limit, delays=period, deadlines=limit - start)
    findings[cyclic, POPULATION] = findings[cyclic, FINAL] = records[:, repeats.POPULATION]
    in_time = records[:, MET] > 0
    settled: Integers = cyclic[in_time]
    findings[settled, TRANSIENT] = findings[settled, LIFESPAN] = (start + records[:, MET] - period)[in_time]
    findings[settled, PERIOD] = period[in_time]
    return settled


def _find_final_populations(
    search: _Search, cycles: _Cycles, settled: Integers, limit: int, findings: Integers
) -> None:
    """Set FINAL for each settled board whose phase at the `limit` is not the first of its cycle."""
    periods = cycles.periods[settled]
    phases = (limit % periods.astype(object)).astype(np.int64)
    steps = (phases - cycles.on_cycle_at[settled] - 1) % periods + 1  # from `on_cycle` to that phase
    is_in_other_phase = (phases - findings[settled, TRANSIENT]) % periods != 0
    order = np.argsort(steps)  # Boards that are stepped together then have about as far to go.
    boards, steps = settled[order][is_in_other_phase[order]], steps[order][is_in_other_phase[order]]
    records = search.chase(boards, cycles.on_cycle[boards], FARTHEST, deadlines=steps)
    findings[boards, FINAL] = records[:, repeats.POPULATION]


class _Search(NamedTuple):
    """Steps parts of one batch on the stack engine, which watches for repeats."""

    ensemble: Ensemble
    batch: Batch
    hooks: tuple[Hook, ...]

    def chase(
        self,
        chosen: Integers,
        boards: Bytes,
        generations: int,
        *,
        delays: Integers | int = NEVER,
        deadlines: Integers | int = NEVER,
        out: Bytes | None = None,
    ) -> Integers:
        """Step `boards` until each repeats, and return their records, which `stack/repeats.py` describes.

        `boards` are what the `chosen` boards of the batch have become. `out` gets the cells of the boards
        that are still WAITING after `generations`.
        """
        indices, job, plan = self.batch
        part = self.ensemble.later(indices[chosen], boards, 0)
        records = np.full((len(boards), 4), WAITING)
        records[:, DELAY], records[:, DEADLINE] = delays, deadlines
        start = 0
        while start < len(boards):
            stop = min(len(boards), start + plan.engine.batch(job._replace(boards=len(boards) - start)))
            run = part.start(Batch(np.arange(start, stop), job._replace(boards=stop - start), plan))
            run.may_skip = False
            run.step(generations, *self.hooks, _Chase(records[start:stop]))
            if out is not None:
                run.engine.read_boards(out[start:stop])
            start = stop
        return records


class _Chase(Hook):
    """Ends the loop once no board is waiting."""

    def __init__(self, records: Integers) -> None:
        self.tallies = [Tally(Measure.REPEATS, range(0), records)]

    def before(self, run: Run, limit: int) -> int:
        return limit if WAITING in self.tallies[0].out[:, MET] else 0
