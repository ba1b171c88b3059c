"""Plans a job: which engine steps it, how many boards at a time, and how its samples are taken.

Every engine that does not refuse the job estimates its costs, and the cheapest is chosen. The speed of
HashLife and of a sleeping board depends on the cells, so those two have no estimate. A run's scout chooses
them from what the run has seen.
"""

from __future__ import annotations

import functools
import logging
import math
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._cells import Cells
from fastlife._engines import Engine, Job, Measure, Options, Problem
from fastlife._engines.base.job import ENDLESS, PASS_SECONDS
from fastlife._engines.uint8.engine import Uint8Engine
from fastlife._planning import circuits
from fastlife._planning.scout import Scout
from fastlife._planning.table import capable
from fastlife._planning.trials import MOVE_SECONDS, Trials
from fastlife._planning.watch import Watch

logger = logging.getLogger("fastlife")

# Seconds for Python to set up a run, beyond what its engine takes.
RUN_SECONDS = 6e-5
# Seconds for one call of the byte kernel, which arrays that are stepped without a run pay each generation.
DIRECT_CALL_SECONDS = 3e-6
# Ctrl-C cannot stop arrays that are stepped without a run, so such a job takes at most this many seconds.
MOST_DIRECT_SECONDS = 0.1
# A packed grid of up to this many cells may be unpacked, to eight times the memory, to start a new rule.
MOST_UNPACKED_CELLS = 1 << 22
# Up to this many rules are taken to be compiled already, as a user comes back to them.
FEW_RULES = 8
# Seconds of Python that `find_cycle` adds to a run, for an engine that cannot search for repeats itself.
SEARCH_SECONDS = 4e-3
# `find_cycle` steps each generation about this many times.
SEARCH_LAPS = 2
# A stack is split only if its parts cost less than this share of the whole, since each part must start its
# search for repeats again.
SPLIT_SHARE = 0.75


class Plan(NamedTuple):
    engine: type[Engine]
    reason: str
    seconds: float = 0.0  # estimated, for the whole job
    batch: int = 1  # the boards that one engine holds
    as_stack: bool = False  # whether each batch is given to its engine as a Stack
    is_direct: bool = False  # whether the byte kernel can go from array to array, with no run round it
    is_interim: bool = False  # whether it steps bytes only until the rule is worth compiling


class History(NamedTuple):
    """What is known about a run beyond its job."""

    scout: Scout | None
    engine: Engine | None = None  # that has the cells, unless the run is only starting
    start: tuple[Cells, Options] | None = None  # the first engine's arguments, if the run is starting
    too_large: frozenset[type[Engine]] = frozenset()  # engines that did not fit in memory


def plan(job: Job, history: History | None = None) -> Plan:
    """The quickest way to do `job`, at its start or between two passes of its run."""
    if history is None:
        return _cheapest(job, None, frozenset(), circuits.wait_seconds(job.problem))  # type: ignore[arg-type]
    current = history.engine and type(history.engine)
    # A run plans often, each time with fewer generations to go. Rounding those lets it reuse its plans.
    rough = job._replace(generations=_rounded(job.generations), every=_rounded(job.every)) if current else job
    cheapest = _cheapest(rough, current, history.too_large, _wait_seconds(job, history))  # type: ignore[arg-type]
    scout = history.scout
    # The scout is not asked about a stack, whose plan counts in the kernel as a sleeping board cannot. Nor is
    # it asked about a run that is too short to repay compiling its rule, since no move would repay either.
    if scout is None or cheapest.as_stack or (cheapest.is_interim and not (current and current.rival)):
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


def is_brief(engine: Engine, generations: int) -> bool:
    """Whether `engine` steps `generations` in less time than moving its cells to another engine takes."""
    return engine.seconds_for(generations) < MOVE_SECONDS and circuits.is_settled(engine.problem)


def record_pass(scout: Scout, engine: Engine, generations: int, work: float) -> None:
    """Take note that a pass has stepped `generations`, and added `work` to `engine.work`."""
    # A scout compares other engines with the packed ones, so the pace of bytes would mislead it.
    if engine.backend != "uint8" or not engine.problem.transition.has_circuit:
        scout.record(engine, generations, work)
    circuits.note_pass(type(engine), engine.problem, work)


def new_scout(problem: Problem) -> Scout:
    return Watch(problem) if problem.shape else Trials()


def counts_in_kernel(kind: type[Engine], job: Job) -> bool:
    """Whether an engine should count the job's measure as it steps, and not stop for each sample."""
    costs = kind.costs(job)
    return costs.tally < costs.stop


def repays_splitting(job: Job, generations: int, periods: Integers) -> bool:
    """Whether to split a stack by the periods of its boards, with `generations` still to go.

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


def _rounded(generations: int) -> int:
    """`generations` with only its two highest bits."""
    dropped = max(0, generations.bit_length() - 2)
    return generations >> dropped << dropped


def _wait_seconds(job: Job, history: History) -> float:
    """The seconds of compiling that a packed engine must repay, given what the run has seen."""
    wait, engine = circuits.wait_seconds(job.problem), history.engine
    if not wait:
        return 0.0
    if history.start and (history.start[1].max_memory or history.start[0].is_vast):
        return 0.0  # Bytes might not fit.
    # Estimates for the plane do not know the pattern, but the pace so far does.
    is_slow = engine and engine.backend == "uint8" and engine.work * job.generations > wait * engine.elapsed
    return 0.0 if is_slow else wait


@functools.lru_cache(maxsize=64)
def _judged(problem: Problem, backend: str) -> list[type[Engine]]:
    """The capable engines that only a scout can choose. There are none if only one engine is capable."""
    engines = capable(problem, backend)
    return [kind for kind in engines if _needs_scout(kind)] if len(engines) > 1 else []


def _needs_scout(kind: type[Engine]) -> bool:
    return kind.sleeps or kind.rival is not None


@functools.lru_cache(maxsize=256)
def _cheapest(
    job: Job, current: type[Engine] | None, too_large: frozenset[type[Engine]], wait: float
) -> Plan:
    """The plan with the lowest estimate, among the engines that need no scout."""
    engines = capable(job.problem, job.backend)
    steady = [kind for kind in engines if not _needs_scout(kind) and kind not in too_large]
    plans = [_estimate(job, kind, kind is current, wait) for kind in steady or [current or engines[0]]]
    best, *others = sorted(plans, key=lambda each: each.seconds)
    best = best._replace(is_interim=bool(wait) and best.engine.backend == "uint8" and bool(others))
    if not others:
        return best._replace(reason=f"no other engine runs this with backend={job.backend!r}")
    ratio = others[0].seconds / best.seconds
    return best._replace(
        reason=f"the next best, {others[0].engine.__name__}, is estimated at {ratio:.2g} times the cost"
    )


def _estimate(job: Job, kind: type[Engine], has_started: bool, wait: float) -> Plan:
    """The plan that uses `kind`. `wait` is the time to compile the rule, for the engines that must."""
    batch = min(kind.batch(job), job.boards)
    costs = kind.costs(job._replace(boards=batch))
    counts = costs.tally < costs.stop
    if job.measure is Measure.REPEATS and not counts:
        counting = _estimate(job._replace(measure=Measure.POPULATION), kind, has_started, wait)
        return Plan(kind, "", SEARCH_LAPS * counting.seconds + job.boards * SEARCH_SECONDS)

    may_unpack = not job.problem.transition.has_circuit or (wait and job.cells <= MOST_UNPACKED_CELLS)
    if kind is Uint8Engine and job.is_packed and not may_unpack:
        costs = costs._replace(start=math.inf)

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
    if mixes_rules or kind.backend == "uint8":  # The engine takes its rules as data.
        compiling = 0.0
    else:
        compiling = (
            min(job.rules, job.boards) * circuits.TOTALISTIC_SECONDS if job.rules > FEW_RULES else wait
        )
    # A lone board whose population is counted needs no stack, and so is free to change its engine.
    is_compared = counts and job.measure not in (Measure.CELLS, Measure.POPULATION)
    as_stack = kind.takes_stacks and (batch > 1 or mixes_rules or is_compared)
    return Plan(kind, "", seconds * job.boards / batch + compiling, batch, as_stack, is_direct)
