"""The census of one pattern on the plane: runs the pattern until it has settled, or is known to be growing.

The run goes in stages, each as long as all before it. After each stage, a copy counts the population for a
window of generations. If those counts look settled, a survey tries to prove that the pattern has settled.
The *rhythm* of a window is the period with which the changes in its population repeat.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._engines.plane.engine import PackedPlane
from fastlife._experiments.objects.classifier import LONGEST_PERIOD, Classifier
from fastlife._experiments.objects.codes import GROWING
from fastlife._experiments.objects.survey import survey
from fastlife._run.run import Hook, Run
from fastlife._run.sampler import count_populations

# Generations in the first stage.
FIRST_STAGE = 128
# Populations that are sampled in a stage, to follow the peak and to catch an explosion early.
SAMPLES = 4
# A stage that starts before this generation is short, and has only one sample.
SAMPLED_AGE = 512
# Generations in a short window, which shows the periods of the common objects and guns.
SHORT_WINDOW = 128
# Generations in a long window, which is for the rarer periods.
LONG_WINDOW = LONGEST_PERIOD
# After a long window, the next waits until the pattern is this many times as old, as its survey is costly.
LONG_WINDOW_SPACING = 8
# The population is level while its peak rises by less than this factor.
LEVEL = 1.1
# Stages for which the population must be level to get a long window. A replicator's may be level for two.
LEVEL_STAGES = 3
# Stages for which a level population rules out growth without a rhythm.
STAGNANT_STAGES = 6
# From this generation on, the planner is told of the whole run, and so may try HashLife. Explosions and most
# soups, on which such a trial would be wasted, are over by then.
MATURE_AGE = 8192
# Growth without a rhythm is recognised only at a limit of this many generations or more. No soup of Life is
# known to take so long to settle.
OLD_AGE = 1 << 16
# The factor by which a population without a rhythm must pass its peak to count as growing.
OUTGROWN = 1.25
# The population has until this many times the limit to do so.
LOOK_AHEAD = 8
# A pattern has exploded, and is not followed further, once it has more than this many cells.
EXPLOSION_CELLS = 1 << 18
# A pattern that starts large must also have this many times its first population.
EXPLOSION_FACTOR = 16
# The most cells of a population with a rhythm, such as that of a few guns, which is cheap for HashLife.
RHYTHMIC_CELLS = 1 << 24


class _Window(NamedTuple):
    """The populations of a pattern's next generations."""

    counts: Integers
    end: Run  # a copy of the run, at the last of those generations
    rhythm: int  # the period of the differences between the counts, or 0

    @property
    def gain(self) -> int:
        """The cells gained in one `rhythm`."""
        return int(self.counts[-1] - self.counts[-1 - self.rhythm])


def census_of_plane(run: Run, classifier: Classifier, limit: int) -> Counter[str] | None:
    """Return the objects that `run` becomes, or None if it has neither settled nor grown by the `limit`."""
    ageing, next_long_window = _Ageing(run, limit), LONG_WINDOW
    while ageing.age < limit:
        if any(ageing.has_exploded() for _ in ageing.stage(limit)):
            return Counter([GROWING])
        if ageing.is_rising():
            # Tiles would take minutes to follow a gun to the default limit, so let the planner try HashLife.
            if run.options.backend in ("packed", "uint8"):
                run.options = run.options._replace(backend="auto")
        elif ageing.age < limit:
            is_long = ageing.age >= next_long_window and ageing.is_level(LEVEL_STAGES)
            next_long_window = LONG_WINDOW_SPACING * ageing.age if is_long else next_long_window
            window = ageing.window(LONG_WINDOW if is_long else SHORT_WINDOW)
            # Watching a generation costs far more than stepping it, so a young pattern is watched briefly.
            if (counts := _if_settled(run, window, classifier, ageing.age // 8)) is not None:
                return counts
    for length in SHORT_WINDOW, LONG_WINDOW:
        window = ageing.window(length)
        if (counts := _if_settled(run, window, classifier, LONGEST_PERIOD)) is not None:
            return counts
        if _keeps_rising(window) or (length == SHORT_WINDOW and ageing.will_outgrow()):
            return Counter([GROWING])
    return None


def census_if_settled(run: Run, classifier: Classifier) -> Counter[str] | None:
    """Return the objects of a plane or a board on which each cluster already repeats alone, or else None."""
    return _if_settled(run, _Ageing(run, 0).window(LONG_WINDOW), classifier, LONGEST_PERIOD)


class _Ageing(Hook):
    """Steps a run stage by stage, and keeps the peak of its population after each."""

    def __init__(self, run: Run, horizon: int) -> None:
        self._run, self._first, self._horizon, self._stop = run, run.generation, horizon, 0
        self._population = run.cells().population()
        self._peaks = [self._population]
        self._most_cells = max(EXPLOSION_CELLS, EXPLOSION_FACTOR * self._population)

    @property
    def age(self) -> int:
        return self._run.generation - self._first

    def before(self, run: Run, limit: int) -> int:
        return min(limit, self._stop - self.age)

    def stage(self, limit: int) -> Iterator[int]:
        """Run a stage that ends by the `limit`, and yield the population at each sample."""
        start = self.age
        end = min(max(FIRST_STAGE, 2 * start), limit)
        stride = 1 << (start // SAMPLES).bit_length() - 1 if start >= SAMPLED_AGE else end - start
        self._peaks.append(self._peaks[-1])
        while self.age < end:
            self._stop = min(self.age + stride, end)
            self._run.step((self._horizon if start >= MATURE_AGE else self._stop) - self.age, self)
            self._population = self._run.cells().population()
            self._peaks[-1] = max(self._peaks[-1], self._population)
            yield self._population

    def window(self, length: int) -> _Window:
        """Count the next populations on a copy. An explosion cuts the window short."""
        ahead, parts = self._run.copy(), [np.array([self._population])]
        if ahead.options.backend == "auto" and ahead.cells().is_tree and not ahead.cells().is_vast:
            # Tiles count a generation far faster than HashLife, and a window is too short for the planner.
            with contextlib.suppress(LimitError):
                ahead.switch(PackedPlane)
        most_cells = max(self._most_cells, 2 * self._population)
        for start in range(0, length, 4 * SHORT_WINDOW):
            if parts[-1][-1] <= most_cells:
                parts.append(count_populations(ahead, min(4 * SHORT_WINDOW, length - start))[1:])
        counts = np.concatenate(parts)
        return _Window(counts, ahead, _rhythm(counts))

    def is_rising(self) -> bool:
        """Say whether a mature pattern passed its peak in the last stage, and so is not worth a window."""
        return self.age > MATURE_AGE and not self.is_level(1)

    def is_level(self, stages: int) -> bool:
        return self._peaks[-1] <= LEVEL * self._peaks[-1 - stages]

    def has_exploded(self) -> bool:
        if self._most_cells < self._population <= RHYTHMIC_CELLS and self.age >= MATURE_AGE:
            lengths = SHORT_WINDOW, min(self.age // 16, LONG_WINDOW)
            if any(self.window(length).rhythm for length in lengths):
                self._most_cells = RHYTHMIC_CELLS
        return self._population > self._most_cells

    def will_outgrow(self) -> bool:
        """Say whether an old pattern goes on to pass its peak."""
        if self.age < OLD_AGE or self.is_level(STAGNANT_STAGES):
            return False
        end = LOOK_AHEAD * self.age
        ahead = _Ageing(self._run.copy(), end)
        ahead._first = self._first
        while ahead.age < end:
            if any(population > OUTGROWN * self._peaks[-1] for population in ahead.stage(end)):
                return True
        return False


def _if_settled(run: Run, window: _Window, classifier: Classifier, longest_watch: int) -> Counter[str] | None:
    """Return the objects of a run that has settled by the start of its `window`."""
    is_long = len(window.counts) > LONG_WINDOW
    watch = min(longest_watch, LONGEST_PERIOD) if is_long else 0
    if window.rhythm and not window.gain:
        # A turn or a flip keeps the population, so a period may be four times the rhythm. By the window's
        # end, the ships are further from the other objects.
        found = survey(window.end, classifier, max(watch, min(4 * window.rhythm, LONGEST_PERIOD)))
    elif is_long and not window.rhythm and _wavers(window.counts):
        found = survey(run, classifier, watch)
    else:
        return None
    return None if found.doubts or found.ships_may_hit else found.counts


def _wavers(counts: Integers) -> bool:
    """Say whether populations without a rhythm could be the sum of several long periods."""
    first, second = np.array_split(counts, 2)
    return not _rhythm(second) and bool(2 * abs(first.mean() - second.mean()) <= counts.std())


def _keeps_rising(window: _Window) -> bool:
    """Say whether the population rises in a rhythm, and does so for longer than any object's period."""
    if window.gain <= 0:
        return False
    laps = -(-LONGEST_PERIOD // window.rhythm)
    later = window.end.step(laps * window.rhythm).cells().population()
    return later == int(window.counts[-1]) + laps * window.gain


def _rhythm(counts: Integers) -> int:
    """Return the least period with which the differences of `counts` repeat three times or more, or 0."""
    series = np.diff(counts)
    for period in np.flatnonzero(series[1 : len(series) // 3 + 1] == series[:1]) + 1:
        if np.array_equal(series[period:], series[:-period]):
            return int(period)
    return 0
