"""The generations at which samples are taken: a range, or any rising list."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

Schedule = Sequence[int]
LOG = "log"

# A logarithmic schedule has this many samples for each power of ten, which draws a smooth curve.
SAMPLES_PER_DECADE = 10


def shifted(schedule: Schedule, generations: int) -> Schedule:
    """The schedule with every sample that many `generations` later."""
    if isinstance(schedule, range):
        return range(schedule.start + generations, schedule.stop + generations, schedule.step)
    return [each + generations for each in schedule]


def usual_gap(schedule: Schedule) -> int:
    """The generations from one sample to the next: exactly for a range, and otherwise on average."""
    if isinstance(schedule, range):
        return schedule.step
    return (schedule[-1] - schedule[0]) // (len(schedule) - 1) if len(schedule) > 1 else 1


def as_ranges(schedule: Schedule) -> Iterator[range]:
    """Cut a schedule into the longest ranges. Each has at least three samples, or just one."""
    if isinstance(schedule, range):
        yield schedule
        return
    start = 0
    while start < len(schedule):
        first, stop = schedule[start], start + 2
        gap = schedule[start + 1] - first if stop <= len(schedule) else 0
        while stop < len(schedule) and schedule[stop] - schedule[stop - 1] == gap:
            stop += 1
        is_lone = stop - start < 3
        yield (
            range(first, first + 1, max(gap, usual_gap(schedule)))
            if is_lone
            else range(first, schedule[stop - 1] + 1, gap)
        )
        start = start + 1 if is_lone else stop


def logarithmic(last: int) -> list[int]:
    """The schedule 0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25 and so on, up to `last`."""
    # Whole decades are multiplied in as integers, since a float holds neither 10**400 nor all of 10**20.
    factors = [round(10 ** (15 + step / SAMPLES_PER_DECADE)) for step in range(SAMPLES_PER_DECADE)]
    samples = (
        (factor * 10**decade + 10**15 // 2) // 10**15 for decade in itertools.count() for factor in factors
    )
    return list(dict.fromkeys([0, *itertools.takewhile(lambda generation: generation <= last, samples)]))


def between(first: int, last: int, every: int | str) -> Schedule:
    """The generations from `first` to `last` that are multiples of `every`, or logarithmic if that is LOG."""
    if isinstance(every, str):
        return [generation for generation in logarithmic(last) if first <= generation <= last]
    return range(first + -first % every, last + 1, every)
