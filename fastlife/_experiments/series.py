"""Takes a `Measure` of boards while they run, by the quickest way that each allows.

Small boards share the frames of a stack, and a large one is cut into bands for the same kernel. Where
that kernel cannot run, or samples are far apart, an ordinary run stops to be measured.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlife._arrays.ensemble import Ensemble, place
from fastlife._base import memory
from fastlife._base.arguments import as_count, quote
from fastlife._base.array_types import Integers
from fastlife._base.errors import LimitError
from fastlife._engines import Problem, population
from fastlife._engines.base.engine import as_series_value, changes
from fastlife._engines.stack.bands.bands import Bands
from fastlife._engines.stack.engine import StackEngine
from fastlife._engines.stack.measures import PARTNER, POPULATION, PREVIOUS, Measure, Tally
from fastlife._experiments.fates.findings import FARTHEST
from fastlife._planning.planner import steps_in_frames
from fastlife._run.hooks import Hook, Observations
from fastlife._run.meter import metered
from fastlife._run.run import Run

# Counting inside the kernel slows every generation. From this interval on, it is quicker to stop and count.
STOP_AND_COUNT = 64
# Weaving a board costs about what it saves in this many generations.
WEAVE_FROM = 256


def sampling(generations: Any, every: Any) -> tuple[int, int]:
    """The interval and the number of samples."""
    generations, every = as_count(generations, "generations"), as_count(every, "every", 1)
    if FARTHEST < every <= generations:
        raise LimitError(f"no run reaches a second sample at every={quote(every)}")
    return (every, generations // every + 1) if every <= generations else (1, 1)


class Series:
    """`length` samples of a measure of each board.

    A board's partner is the one at its place in `others` or, without those, itself `lag` generations on.
    """

    def __init__(
        self,
        boards: Ensemble,
        measure: Measure,
        every: int,
        length: int,
        others: Ensemble | None = None,
        lag: int = 0,
    ) -> None:
        self._boards, self._others, self._lag = boards, others or boards, lag
        self._measure, self._every, self._length = measure, every, length
        self._generations = measure.start + (length - 1) * every

    def take(self, progress: bool) -> Integers:
        """(..., T) counts, or for a measure of each cell, (..., H, W)."""
        boards, per_cell = self._boards, self._measure.per_cell
        # Time comes first in memory, since the kernel counts a whole batch of boards at each generation.
        shape = (boards.count, *boards.shape) if per_cell else (self._length, boards.count)
        memory.require(
            8 * math.prod(max(side, 1) for side in shape), "the heat map" if per_cell else "the series"
        )
        out = np.zeros(shape, np.int64)
        with metered(boards.count * (self._lag + self._generations), progress) as boards.meter:
            for indices, engine in self._parts() if self._length else ():
                if engine:
                    for batch in engine.batches(len(indices)):
                        self._in_stack(engine, indices[batch], out)
                    continue
                for index in indices.tolist():
                    self._alone(index, out[index] if per_cell else out[:, index])
        if per_cell:
            return out.reshape(*boards.leading, *boards.shape)
        return np.moveaxis(out.reshape(self._length, *boards.leading), 0, -1)

    def _parts(self) -> Iterable[tuple[Integers, StackEngine | None]]:
        """Those of the boards, unless all must be measured one by one."""
        boards = self._boards
        # A run steps one board faster than a stack does, and skips what is quiet or repeats.
        if self._others.originals or (boards.count == 1 and self._measure == POPULATION):
            return [(np.arange(boards.count), None)]
        return boards.parts()

    def _in_stack(self, engine: StackEngine, batch: Integers, out: Integers) -> None:
        boards, measure = self._boards, self._measure
        partners = self._others.cells(batch) if measure.against == PARTNER else None
        if self._lag and partners is not None:
            engine.load(partners, boards.codes[batch], boards.draws(batch))
            engine.step(self._lag)
            partners = engine.read()
        engine.load(boards.cells(batch), boards.codes[batch], boards.draws(batch, self._lag), partners)
        if measure.per_cell:
            heat = out[place(batch)]  # a view, unless the boards are scattered
            engine.heat(measure, self._generations, heat)
            out[place(batch)] = heat
        else:
            engine.count(measure, self._every, out, batch)

    def _alone(self, index: int, out: Integers) -> None:
        boards, measure = self._boards, self._measure
        if measure == POPULATION:  # which every engine observes
            count_populations(boards.run(index), self._every, out)
            return
        with boards.source(index) as (snapshot, options):
            problem, bands = Problem.of(snapshot), None
            if self._every < STOP_AND_COUNT and steps_in_frames(problem, options.backend):
                bands = Bands(
                    problem, snapshot.cells, options, self._lag if measure.against == PARTNER else None
                )
        partner = self._others.run(index).step(self._lag) if measure.against == PARTNER else None
        if bands:
            if partner:
                bands.write(0, 0, partner.cells(), run=1)
            del partner
            self._in_bands(bands, out)
        elif measure.per_cell:
            self._heat_of_run(boards.run(index), out)
        else:
            self._compare_runs(boards.run(index), partner, out)

    def _in_bands(self, bands: Bands, out: Integers) -> None:
        tally, meter = Tally.of(self._measure, self._every), self._boards.meter
        if self._generations >= WEAVE_FROM:
            bands.weave()
        counts = bands.new_counters(self._generations) if tally.per_cell else bands.new_counts(self._length)
        while True:
            before = bands.elapsed
            bands.advance(self._generations - before, [tally], counts)
            if meter:
                meter.add(bands.elapsed - before)
            if bands.elapsed == self._generations:
                break
        if tally.per_cell:
            bands.read_counters(counts, out)
        else:
            counts.sum(axis=1, out=out)

    def _compare_runs(self, run: Run, partner: Run | None, out: Integers) -> None:
        """Without a partner, each sample is compared with the generation after it."""
        first = run.generation
        if partner:
            partner.meter = None
        for sample in range(len(out)):
            run.step(first + sample * self._every - run.generation)
            if partner:
                other = partner.step(self._every if sample else 0).cells()
            else:
                other = run.cells().frozen()
                run.step(1)
            out[sample] = as_series_value(changes(run.cells(), other))

    def _heat_of_run(self, run: Run, out: Integers) -> None:
        box = run.cells().extent()
        before, after = np.zeros((2, *box.shape), np.uint8)
        for _ in range(self._generations):
            if self._measure.against == PREVIOUS:
                run.cells().read_states(box, before)
            run.step(1).cells().read_states(box, after)
            out += before != after


def count_populations(run: Run, every: int, out: NDArray[np.int64]) -> None:
    """Fill `out` with the population now and after every so many generations."""
    out[0] = as_series_value(run.cells().population())
    if every >= STOP_AND_COUNT:
        for sample in range(1, len(out)):
            out[sample] = as_series_value(run.step(every).cells().population())
    else:
        run.step((len(out) - 1) * every, _Sampler(run.generation, every, out))


class _Sampler(Hook):
    observables = (population,)

    def __init__(self, first: int, every: int, out: NDArray[np.int64]) -> None:
        self._first, self._every, self._out = first, every, out

    def after(self, run: Run, seen: Observations) -> None:
        counts, every = seen[population], self._every
        earliest = run.generation - self._first - len(counts) + 1  # the generation of counts[0]
        skipped = -earliest % every
        samples, start = counts[skipped::every], (earliest + skipped) // every
        self._out[start : start + len(samples)] = samples
