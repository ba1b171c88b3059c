"""Plans a job: which engine steps it, how many boards at a time, and how its samples are taken.

Every engine that does not refuse the job estimates its costs, and the cheapest is chosen. The speed of
HashLife and of a sleeping board depends on the cells, so those two have no estimate. A run's scout chooses
them from what the run has seen.
"""

from __future__ import annotations

import functools
import logging
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells import Cells
from fastlife._engines import Engine, Job, Measure, Options, Problem
from fastlife._engines.base.job import ENDLESS, PASS_SECONDS
from fastlife._engines.uint8.engine import Uint8Engine
from fastlife._planning.scout import Scout
from fastlife._planning.table import capable
from fastlife._planning.trials import Trials
from fastlife._planning.watch import Watch

logger = logging.getLogger("fastlife")

# Seconds for Python to set up a run, beyond what its engine takes.
RUN_SECONDS = 6e-5
# Without a run, each generation is a call of this many seconds. Arrays are stepped so while that is cheaper.
DIRECT_CALL_SECONDS = 3e-6
# Ctrl-C cannot stop arrays that are stepped without a run, so such a job takes at most this many seconds.
MOST_DIRECT_SECONDS = 0.1
# Seconds to compile the kernel for one more Life-like rule. The kernel of a stack takes its rules as data.
RULE_SECONDS = 0.05
# Up to this many rules are taken to be compiled already, as a user comes back to them.
FEW_RULES = 8
# Seconds of Python that `find_cycle` adds to a run, for an engine that cannot search for repeats itself.
SEARCH_SECONDS = 4e-3
# `find_cycle` steps each generation about this many times.
SEARCH_LAPS = 2
# A stack is split if its parts cost less than this share of it, since each part forgets its marks.
SPLIT_SHARE = 0.75


class Plan(NamedTuple):
    engine: type[Engine]
    reason: str
    seconds: float = 0.0  # estimated, for the whole job
    batch: int = 1  # the boards that one engine holds
    as_stack: bool = False  # whether each batch is given to its engine as a Stack
    is_direct: bool = False  # whether the byte kernel can go from array to array, with no run round it


class History(NamedTuple):
    """What is known about a run beyond its job."""

    scout: Scout | None
    engine: Engine | None = None  # that has the cells, unless the run is only starting
    start: tuple[Cells, Options] | None = None  # what the first engine will be given
    too_large: frozenset[type[Engine]] = frozenset()  # engines that did not fit in memory


def plan(job: Job, history: History | None = None) -> Plan:
    """The quickest way to do `job`, at its start or between two passes of its run."""
    if history is None:
        return _cheapest(job, None, frozenset())  # type: ignore[arg-type]
    current = history.engine and type(history.engine)
    cheapest = _cheapest(job, current, history.too_large)  # type: ignore[arg-type]
    scout = history.scout
    # Moving to a sleeping board would end the counting in the kernel, on which such a plan depends.
    if scout is None or cheapest.as_stack:
        return cheapest
    for kind in _judged(job.problem, job.backend):  # type: ignore[arg-type]
        if scout.judges(kind) and kind not in history.too_large:
            if history.engine:
                reason = scout.reason_to_use(kind, job, history.engine)
            else:
                reason = history.start and scout.reason_to_start(kind, job, *history.start)
            if reason:
                return Plan(kind, reason)
    return cheapest


def new_scout(problem: Problem) -> Scout:
    return Watch(problem) if problem.shape else Trials()


def counts_in_kernel(kind: type[Engine], job: Job) -> bool:
    """Whether an engine should count the job's measure as it steps, and not stop for each sample."""
    costs = kind.costs(job)
    return costs.tally < costs.stop


def repays_splitting(job: Job, generations: int, periods: Integers) -> bool:
    """Whether the boards of a stack that repeat should leave it, with `generations` still to go.

    `periods` has the period of each board, or 0 if none is known.
    """

    def seconds(boards: int, generations: int) -> float:
        return plan(job._replace(boards=boards, generations=min(generations, ENDLESS))).seconds

    groups = zip(*(each.tolist() for each in np.unique(periods, return_counts=True)), strict=True)
    apart = sum(seconds(boards, min(generations, period or generations)) for period, boards in groups)
    return apart < SPLIT_SHARE * seconds(job.boards, generations)


def forget_plans() -> None:
    """Drop the plans that were made from an earlier table of engines."""
    _cheapest.cache_clear()
    _judged.cache_clear()


def log_plan(event: str, job: Job, chosen: Plan) -> None:
    if logger.isEnabledFor(logging.DEBUG):
        shape = job.problem.shape
        boards = "{} board(s) of {} x {}".format(job.boards, *shape) if shape else "the plane"
        engine = f"{chosen.engine.__name__} (the {chosen.engine.backend} back end)"
        logger.debug("%s %s %s: %s", boards, event, engine, chosen.reason)


@functools.lru_cache(maxsize=64)
def _judged(problem: Problem, backend: str) -> list[type[Engine]]:
    """The engines that only a scout chooses. An engine that the user has asked for needs no scout."""
    engines = capable(problem, backend)
    return [kind for kind in engines if _needs_scout(kind)] if len(engines) > 1 else []


def _needs_scout(kind: type[Engine]) -> bool:
    return kind.sleeps or kind.rival is not None


@functools.lru_cache(maxsize=256)
def _cheapest(job: Job, current: type[Engine] | None, too_large: frozenset[type[Engine]]) -> Plan:
    engines = capable(job.problem, job.backend)
    steady = [kind for kind in engines if not _needs_scout(kind) and kind not in too_large]
    plans = [_estimate(job, kind, kind is current) for kind in steady or [current or engines[0]]]
    best, *others = sorted(plans, key=lambda each: each.seconds)
    if not others:
        return best._replace(reason=f"no other engine runs this with backend={job.backend!r}")
    ratio = others[0].seconds / best.seconds
    return best._replace(
        reason=f"the next best, {others[0].engine.__name__}, is estimated at {ratio:.2g} times the cost"
    )


def _estimate(job: Job, kind: type[Engine], has_started: bool) -> Plan:
    batch = min(kind.batch(job), job.boards)
    costs = kind.costs(job._replace(boards=batch))
    counts = costs.tally < costs.stop
    if job.measure is Measure.REPEATS and not counts:
        counting = _estimate(job._replace(measure=Measure.POPULATION), kind, has_started)
        return Plan(kind, "", SEARCH_LAPS * counting.seconds + job.boards * SEARCH_SECONDS)

    samples = max(1, job.generations // job.every)
    stepping = job.generations * costs.generation
    seconds = (0 if has_started else RUN_SECONDS + costs.start) + stepping
    if job.measure is Measure.DISTANCE:
        seconds *= 2
    seconds += samples * min(costs.tally, costs.stop)

    is_direct = False
    if (
        kind is Uint8Engine
        and job.measure is Measure.CELLS
        and not job.is_packed
        and job.generations == job.every
    ):
        direct = stepping + job.generations * (DIRECT_CALL_SECONDS - (PASS_SECONDS if batch > 1 else 0))
        is_prompt = direct < MOST_DIRECT_SECONDS or batch == job.generations == 1
        if is_direct := direct < seconds and is_prompt:
            seconds = direct

    mixes_rules = job.rules > 1 and kind.mixes_rules
    compiling = min(job.rules, job.boards) * RULE_SECONDS if job.rules > FEW_RULES and not mixes_rules else 0
    # A lone board whose population is counted needs no stack, and so is free to change its engine.
    is_compared = counts and job.measure not in (Measure.CELLS, Measure.POPULATION)
    as_stack = kind.takes_stacks and (batch > 1 or mixes_rules or is_compared)
    return Plan(kind, "", seconds * job.boards / batch + compiling, batch, as_stack, is_direct)
